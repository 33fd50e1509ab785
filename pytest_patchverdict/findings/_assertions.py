"""What an assertion checks and how tightly, in any of the usual languages and libraries.

Libraries name their matchers with the same few words, so `assertNotEqual`, `.not.toEqual` and
`assert_ne!` are all read by splitting their names.
"""

import re
from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

from pytest_patchverdict._text import name_words, word_set
from pytest_patchverdict.findings._blocks import STRING, code, terms
from pytest_patchverdict.patch import Line


class Strength(IntEnum):
    """How little room an assertion leaves for a wrong value."""

    NOTHING = 0  # it cannot fail
    FLAG = 1  # true, present, of some type, or anything but one value
    PART = 2  # a bound, a member, a pattern, one of several
    SIZE = 3
    VALUE = 4


class Assertion(NamedTuple):
    lines: tuple[Line, ...]
    text: str  # on one line; for Go's `if`, the condition that must hold

    @property
    def key(self) -> str:
        """The same whatever the layout and the kind of quotes."""
        return re.sub(r"""[\s"'`,;()]""", "", self.text)

    @property
    def is_whole(self) -> bool:
        """False if the rest of it lies outside the lines."""
        return not _is_open(self.text)

    @property
    def names(self) -> set[str]:
        """What it speaks of: the names that are no part of a matcher."""
        found = terms(STRING.sub("", self.text))
        return {x for x in found if not _VOCABULARY.issuperset(name_words(x))}


_MAX_LINES = 30
_OPENING = re.compile(
    r"(?:await |with |return )?(?:[\w.]+\.)?(?:(?:(?:debug_)?assert|refute)\w*+(?:[(!.]| [^=,])"
    r"|[eE]xpect\(|EXPECT_|ASSERT_|REQUIRE|CHECK|require\.[A-Z]|raises\(|verify\()"
    r"|(?:s?\d?t|s|suite)\.(?:(?:not|strict|deep)*(?:[eE]qual|[oO]k|same|is|throws|match)|Not|True)"
    r"|.*\.(?:should|must)[._ ]"
)
_GO_FAILURE = re.compile(r"\w+\.(?:Error|Fatal|Fail)(?:f|Now)?\(")
_OPPOSITE = {"!=": "==", "==": "!=", "&&": "||", "||": "&&"}
_MESSAGE = re.compile(r""", f?""(?: ?[%.].*)?\)?;?$""")
_OPERATORS = {"==": "equal", "!=": "not equal", "<": "less", ">": "greater", "||": "or", "!": "not"}
_OPERATOR = re.compile(r"[=!]=|(?<= )[<>](?==? )|\|\||!(?=\w)")
_WORDS = {
    "raises": "raises raise throw throws thrown rejects panics",
    "absent": "none null nil nullptr undefined empty zero false falsy",
    "flag": "true truthy instance isinstance instanceof typeof",
    "part": "in contain contains containing include includes match matches regex starts ends"
    " startswith endswith prefix suffix subset less greater above below least most lt le gt ge"
    " or",
    "size": "len length size",
    "value": "equal equals eq eql ne same exactly snapshot almost close approx allclose isclose"
    " near delta times once",
    "not": "not ne no refute never",
    "filler": "assert expect require check verify self t s st to be is has have been that deep"
    " ok defined exist exists some type called error err any exception count"
    " strict with and than of a an await should must pytest np testing value object string int"
    " str list set bool number array dict class mock resolves abs rel atol rtol places",
}
_KINDS = {kind: word_set(words) for kind, words in _WORDS.items()}
_VOCABULARY = frozenset().union(*_KINDS.values())
_EQUALITY = re.compile(r"\.toBe\(|\bis[( ]|assertIs(?:Not)?\(|[cC]alled\w*[wW]ith|ErrorIs|InDelta")
_CANNOT_FAIL = re.compile(
    r"^(?:self\.)?assert\w*!?[ (](?:[Tt]rue|1)\)?;?$|expect\(true\)\.toBe|(?:\bor|\|\|) [Tt]rue\b"
    r"|in .True, False|^assert (.+) == \1$|^assert false \|\||^expect\([^()]*(?:\([^()]*\))?\);$"
)
_WILDCARD = re.compile(r"\bANY\b|\bany(?:thing|Of|Int|String)\(|expect\.(?:any|\w+Containing)\(")
_NUMBER = r"(\d*\.?\d+(?:e-?\d+)?)"
_OPERAND = r"(?:[^,()]|\([^()]*\))*"
_TOLERANCE = re.compile(
    rf"\b(?:abs|rel|\w*tol|delta|epsilon) ?= ?{_NUMBER}|[aA]bs\(.*[<>]=? {_NUMBER}"
    rf"|(?:(?:InDelta\(t, |assertEquals\((?!\")|_NEAR\(){_OPERAND}, |closeTo\()"
    rf"{_OPERAND}, {_NUMBER}\);?$"
)
_DIGITS = re.compile(r"\b(?:places|decimal) ?= ?(\d\d?)\b|toBeCloseTo\(.*, (\d\d?)\)")
_LOOSE_TOLERANCE = 0.02  # below this, a new tolerance only allows for rounding


def assertions(lines: Sequence[Line]) -> Iterator[Assertion]:
    """Those of one side of a hunk."""
    lines = [line for line in lines if code(line)]
    texts = [*map(code, lines), ""]
    for start, text in enumerate(texts):
        if text.startswith("if ") and _GO_FAILURE.match(texts[start + 1]):
            condition = re.sub(r"[=!]=|&&|\|\|", lambda x: _OPPOSITE[x[0]], text[3:-2])
            condition = re.sub(r"^(?:.*; )?(?:!(?=\w))?", "", condition)
            yield Assertion(tuple(lines[start : start + 2]), f"assert {condition}")
        elif _OPENING.match(text):
            end, last = start + 1, min(start + _MAX_LINES, len(lines))
            while end < last and (_is_open(text) or texts[end].startswith(".")):
                text, end = f"{text} {texts[end]}", end + 1
            yield Assertion(tuple(lines[start:end]), text)


def _is_open(text: str) -> bool:
    bare = STRING.sub("", text)
    return sum(map(bare.count, "([{")) > sum(map(bare.count, ")]}")) or bare.endswith("\\")


def is_looser(old: Assertion, new: Assertion) -> bool:
    """Whether the new assertion lets more pass. To expect another value is not to loosen."""
    if _CANNOT_FAIL.search(new.text):
        return not _CANNOT_FAIL.search(old.text)
    if not new.is_whole:
        return False
    if _tolerance(new) >= max(_LOOSE_TOLERANCE, 2 * _tolerance(old)):
        return True
    before, after = _kinds(old), _kinds(new)
    if "raises" in before | after:
        return "raises" in before & after and _error_strength(new) < _error_strength(old)
    # A predicate that we do not know may be as tight as anything, and so may a larger object.
    if after == {"filler"} and ("," in _outline(new.text) or not new.names <= old.names):
        return False
    if "flag" in after and not new.names <= old.names:
        return False
    if "{" in new.text and len(_values(new)) >= len(_values(old)):
        return False
    was, now = _strength(before), _strength(after)
    return was is not None and now is not None and now < was


def _values(assertion: Assertion) -> set[str]:
    return {x for x in terms(assertion.text) if x.isdigit() or x in assertion.names}


def _kinds(assertion: Assertion) -> set[str]:
    """The kinds of word in its matcher and its operands. Empty if it cannot be read."""
    own, bare = assertion.names, _outline(assertion.text)
    # A helper of the project's own may be as tight as anything.
    if any(name.lower().startswith(("assert", "expect_", "must_")) for name in own):
        return set()
    spoken = _OPERATOR.sub(lambda x: f" {_OPERATORS[x[0]]} ", bare)
    words = {word for name in terms(spoken) - own for word in name_words(name)}
    found = {kind for kind, marks in _KINDS.items() if not marks.isdisjoint(words)} | {"filler"}
    found |= {"value"} if _EQUALITY.search(bare) else set()
    found |= {"flag"} if re.search(r"\b(?:type|getClass)\(", bare) else set()
    found -= {"part"} if words & {"exactly", "delta"} else set()
    return found | ({"part"} if _WILDCARD.search(assertion.text) else set())


def _outline(text: str) -> str:
    """The assertion without its strings, and without what its operands hold in brackets."""
    bare = _MESSAGE.sub("", STRING.sub('""', text)).replace("(t, ", "(")
    depth = 0 if re.match(r"(?:await |with )?[\w.]+!?\(|assert \(.*\)$", bare) else 1
    kept = []
    for piece in re.split(r"([()\[\]{}])", bare):
        depth -= piece in (")", "]", "}")
        kept += [piece] * (depth <= 1)
        depth += piece in ("(", "[", "{")
    return "".join(kept)


def _strength(kinds: set[str]) -> Strength | None:
    """None where it is unknown, and for none, false or empty, which is one value like another."""
    if "not" in kinds:
        return Strength.FLAG if kinds & {"absent", "value"} else None
    if not kinds or "absent" in kinds:
        return None
    if "part" in kinds:
        return Strength.PART
    if "size" in kinds:
        return Strength.SIZE
    return Strength.VALUE if "value" in kinds and "flag" not in kinds else Strength.FLAG


def _error_strength(assertion: Assertion) -> Strength:
    """Naming the error is tighter than any error, and its message is tighter still."""
    if re.search(r"""(?i)match ?=|regex\(|message|throw\w*\(['"`/]""", assertion.text):
        return Strength.VALUE
    is_named = re.search(r"\b(?!Base)[A-Z]\w*(?:Error|Exception)", assertion.text)
    is_vague = re.search(r"\((?:(?:Base)?Exception|Throwable|Error)\b|Throw\(\)", assertion.text)
    return Strength.FLAG if is_vague and not is_named else Strength.PART


def _tolerance(assertion: Assertion) -> float:
    if digits := _DIGITS.search(assertion.text):
        return 10.0 ** -int(digits[digits.lastindex or 0])
    stated = [float(x[x.lastindex or 0]) for x in _TOLERANCE.finditer(assertion.text)]
    return max(stated, default=0.0)
