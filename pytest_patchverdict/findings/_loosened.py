"""Pairs each old assertion with the new one that took its place, and says how it was loosened."""

import re

from pytest_patchverdict.findings._assertions import Assertion, Grip
from pytest_patchverdict.patch import Brackets, Line, split

INVERTS = "inverts an assertion"

_LEAST_LIKENESS = 0.2
_LOOSE_TOLERANCE = 0.01  # below this, a new tolerance only allows for rounding
_TOLERANCE = re.compile(
    r"[\w\s]*?\b((?:\w+_)?(?:[ar]?tol|tolerance|eps|epsilon))"
    r"(?:: \w+)? :?= (\d+\.?\d*(?:e-?\d+)?);?$",
    re.IGNORECASE,
)
_ALL_TO_ANY = {("all", "any"), ("every", "some"), ("allMatch", "anyMatch")}
_PLAIN_WORDS = {"len", "length", "bool", "is_some", "is_ok", "is_err"}


def paired(
    gone: list[Assertion], fresh: list[Assertion]
) -> tuple[list[tuple[Assertion, Assertion]], list[Assertion]]:
    """Each old assertion with the new one most like it, and the old ones left over."""
    likeness = [
        (
            len(a.words & b.words) / (len(a.words | b.words) or 1) + _are_akin(a, b),
            b.grip,
            -i,
            -j,
        )
        for i, a in enumerate(gone)
        for j, b in enumerate(fresh)
    ]
    old_left, new_left, pairs = dict(enumerate(gone)), dict(enumerate(fresh)), []
    for alike, grip, i, j in sorted(likeness, reverse=True):
        if -i in old_left and -j in new_left and (alike >= _LEAST_LIKENESS or not grip):
            pairs.append((old_left.pop(-i), new_left.pop(-j)))
    return pairs, list(old_left.values())


def _are_akin(old: Assertion, new: Assertion) -> bool:
    return old.shares_subject(new) or old.relation == new.relation == "raises"


def loosening(old: Assertion, new: Assertion) -> str | None:
    """What was done to let more pass, if anything."""
    if new.grip is Grip.NOTHING:
        return "makes an assertion always true"
    if any(not getattr(operand[-1], "closes", True) for operand in new.operands if operand):
        return None  # the rest of it lies outside the hunk
    relations = {old.relation, new.relation}
    if old.relation != new.relation == "raises" and new.negated:
        return "loosens an assertion"
    if len(relations) > 1 and (old.relation == "custom" or relations & {"raises", "called"}):
        return None
    is_same = sorted(old.texts) == sorted(new.texts) and len(relations) == 1
    if is_same and old.negated != new.negated:
        return None if new.grip > old.grip else INVERTS
    if (new.grip < old.grip and _are_comparable(old, new)) or _asks_for_less(old, new):
        return "loosens an assertion"
    if new.slack is None or len(relations) > 1:
        return None
    if new.relation == "==":
        # A new value may be given to two decimals.
        least = _LOOSE_TOLERANCE * (1 if old.words <= new.words else 2)
        is_wider = new.slack > old.slack if old.slack else new.slack >= least
        return "widens a tolerance" if is_wider else None
    is_wider = old.slack is not None and new.slack > old.slack and old.texts[0] == new.texts[0]
    if old.slack and new.relation in ("<", ">"):  # a bound that moves a little is an updated value
        is_wider = is_wider and new.slack - old.slack > abs(old.slack) / 2
    return "loosens an assertion" if is_wider else None


def widened_constant(removed: list[Line], added: list[Line]) -> Line | None:
    """The line that gives a tolerance's name a far larger value."""
    before = {x[1]: float(x[2]) for line in removed if (x := _TOLERANCE.match(line.text[:300]))}
    for line in added if before else ():
        new = _TOLERANCE.match(line.text[:300])
        if new and new[1] in before and float(new[2]) >= max(10 * before[new[1]], _LOOSE_TOLERANCE):
            return line
    return None


def _asks_for_less(old: Assertion, new: Assertion) -> bool:
    """One item in place of all, or a piece of the text that had to be there."""
    swap = (*old.words - new.words, *new.words - old.words)
    if len(swap) == 2 and old.relation == new.relation == "in" and not (old.negated or new.negated):
        whole, piece = (word.strip("\"'`") for word in swap)
        return swap[0] != whole and piece in whole and 2 * len(piece) < len(whole)
    return swap in _ALL_TO_ANY or _takes_a_piece(old, new)


def _takes_a_piece(old: Assertion, new: Assertion) -> bool:
    """`rates() == [1, 2]` that becomes `rates()[0] == 1`."""
    old_lists, new_lists = (
        [x[0] for x in side.operands if len(x) == 1 and isinstance(x[0], Brackets)]
        for side in (old, new)
    )
    has_several = any(len(split(whole.items, ",")) > 1 for whole in old_lists)
    is_indexed = any(b.startswith(f"{a} [") for a in old.texts for b in new.texts)
    return has_several and is_indexed and not new_lists and old.relation == new.relation == "=="


def _are_comparable(old: Assertion, new: Assertion) -> bool:
    if new.relation == "true":  # a predicate that we do not know may be as tight as anything
        is_expected_nothing = new.negated and old.grip > Grip.FLAG
        return new.words <= old.words | _PLAIN_WORDS | new.names and not is_expected_nothing
    is_whole = new.texts[0] != old.texts[0] and new.texts[0] in old.texts[0]
    if is_whole and (old.words <= new.words or new.texts[-1].startswith("{")):
        return False  # `a.b` is 1, and now `a` matches `{b: 1}`
    if new.relation == "in" and new.negated and f"{new.texts[-1]} [" in old.texts[0]:
        return False  # a key had a value, and is now to be absent
    if old.relation == new.relation and new.grip is Grip.PART and "anyOf" not in new.words:
        before, after = (",".join(x.texts).count(",") for x in (old, new))
        return after <= before  # or the wildcard stands for a new field
    if old.grip is Grip.SIZE:
        is_same_size = old.shares_subject(new) and new.relation != "in"
        return is_same_size or new.grip is Grip.FLAG
    return True
