"""Existing tests that a diff removes, skips, loosens or cuts off from the code under test."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from pytest_patchverdict.facts._code import (
    Brackets,
    Item,
    levels,
    lines_of,
    nested,
    new_side,
    old_side,
    spelled,
    split,
)
from pytest_patchverdict.facts._roles import CODE_SUFFIXES, inline_tests, is_test_path, suffix
from pytest_patchverdict.facts._types import FileChange, Hunk, Line
from pytest_patchverdict.facts._words import name_words
from pytest_patchverdict.facts.findings._assertions import Assertion, Grip, assertions
from pytest_patchverdict.facts.findings._fix import Fix
from pytest_patchverdict.facts.findings._skips import mocked_subjects, skips, test_name

_MAX_COMPARED = 100  # assertions of one hunk; pairing them takes quadratic time
_MAX_HUNKS = 300
_LEAST_LIKENESS = 0.2
_LOOSE_TOLERANCE = 0.01  # below this, a new tolerance only allows for rounding
_TABLE = re.compile(
    r"parametri[sz]e|parameterized|\beach\b|cases\b|\btests\b|\btts?\b|table|\bstruct\b|Source\b"
    r"|scenarios|\bfor\b.* (?:in|of)\b|\brange\b|params\b|examples|Stream \. of",
    re.IGNORECASE,
)
_NOT_TABLE = re.compile(r"assert|expect|want|==", re.IGNORECASE)
_FENCE = re.compile(r"\s*(?:/\*|\"\"\"|''')\s*$")  # may turn the lines below into a comment
# Git may name the enclosing function, and one that takes and gives nothing is a test.
_RUST_TEST = re.compile(r"(?:async )?fn (?!main\b)\w+\(\) \{")
_ROW_MARK = re.compile(r"\s*(?:#\[(?:test_)?case\b|@(?:\w+\.)?example\()")
_HELPER = re.compile(
    r"\s*(?:await )?(?:\w+\.)?_?(?:assert|check|verify|expect|require|validate|run|test)\w*!?\("
)
_LOOP = re.compile(r"\bfor\b|parametrize|\.each\b|forEach|ParameterizedTest")


class Weakening(NamedTuple):
    what: str  # follows "The patch" or "A command"
    path: str
    line: Line | None = None


class _TestHunk:
    """A hunk of tests, parsed only as far as a question needs."""

    def __init__(self, path: str, hunk: Hunk) -> None:
        self.path, self.hunk = path, hunk
        self.removes = any(
            x.sign == "-" or (x.sign == "+" and _FENCE.match(x.text)) for x in hunk.lines
        )

    @cached_property
    def old(self) -> list[Item]:
        return nested(self.path, old_side(self.hunk))

    @cached_property
    def new(self) -> list[Item]:
        return nested(self.path, new_side(self.hunk))

    @cached_property
    def before(self) -> list[Assertion]:
        return [x for x in assertions(self.old) if x.grip] if self.removes else []

    @cached_property
    def after(self) -> list[Assertion]:
        return list(assertions(self.new))

    @cached_property
    def fresh(self) -> list[Assertion]:
        return _without(self.after, Counter(x.meaning for x in assertions(self.old)))

    def signed(self, sign: str) -> list[Line]:
        return [line for line in self.hunk.lines if line.sign == sign]


def weakenings(changes: Sequence[FileChange], fix: Fix) -> Iterator[Weakening]:
    """At most one for each file."""
    tests = [(change, _test_hunks(change, fix)) for change in changes if change.role != "scratch"]
    comparison = _Comparison([hunk for _, hunks in tests for hunk in hunks], fix)
    for change, hunks in tests:
        was_collected = is_collected(change.old_path or change.path)
        if change.status == "added" or fix.removes_subject_of(change):
            continue
        if change.old_path and was_collected and not is_collected(change.path):
            yield Weakening("renames a test file so that it is not collected", change.path)
        elif change.status == "deleted" and not change.hunks and was_collected:
            yield Weakening("deletes a test file", change.path)
        elif first := next((x for hunk in hunks for x in comparison.in_hunk(hunk)), None):
            yield Weakening(first[0], change.path, first[1])


def _test_hunks(change: FileChange, fix: Fix) -> list[_TestHunk]:
    path, hunks = change.old_path or change.path, change.hunks[:_MAX_HUNKS]
    if suffix(path) not in CODE_SUFFIXES:
        return []
    if change.role == "test" or is_test_path(change.old_path or ""):
        return [_TestHunk(path, hunk) for hunk in hunks]
    if suffix(path) != "rs":
        return []
    inline = (x if _is_in_rust_test(x) else inline_tests(x) for x in hunks)
    return [_TestHunk(path, hunk) for hunk in inline if hunk.lines]


def _is_in_rust_test(hunk: Hunk) -> bool:
    starts_another = any(re.match(r"\s*(?:pub )?fn \w+\([^)]", line.text) for line in hunk.lines)
    return bool(_RUST_TEST.match(hunk.section)) and not starts_another


def is_collected(path: str) -> bool:
    name = path.rpartition("/")[2]
    # Python's and Go's runners go by the name alone. The others take a whole folder.
    by_folder = suffix(name) in CODE_SUFFIXES - {"py", "go"} and is_test_path(path)
    return (by_folder or is_test_path(name)) and name != "conftest.py"


def _without(some: list[Assertion], others: Counter[tuple[object, ...]]) -> list[Assertion]:
    kept = []
    for assertion in some:
        others[meaning := assertion.meaning] -= 1
        if others[meaning] < 0:
            kept.append(assertion)
    return kept


class _Comparison:
    """Holds each hunk against the whole patch: what was only moved is not lost."""

    def __init__(self, hunks: list[_TestHunk], fix: Fix) -> None:
        self.hunks, self.fix = hunks, fix

    @cached_property
    def fresh(self) -> list[Assertion]:
        return [assertion for hunk in self.hunks for assertion in hunk.fresh]

    @cached_property
    def meanings(self) -> set[tuple[object, ...]]:
        return {assertion.meaning for assertion in self.fresh}

    @cached_property
    def grips(self) -> dict[tuple[str, str], Grip]:
        """The tightest new assertion on each call, by file."""
        found: dict[tuple[str, str], Grip] = {}
        for hunk in self.hunks:
            for assertion in hunk.fresh:
                for key in ((hunk.path, text) for text in assertion.texts if _is_specific(text)):
                    found[key] = max(found.get(key, Grip.NOTHING), assertion.grip)
        return found

    @cached_property
    def added(self) -> set[str | None]:
        """The tests' names and lines that the patch adds."""
        lines = [line for hunk in self.hunks for line in hunk.signed("+")]
        return {*map(test_name, lines), *map(_squeezed, lines)}

    def in_hunk(self, hunk: _TestHunk) -> Iterator[tuple[str, Line]]:
        yield from skips(hunk.hunk)
        for line in mocked_subjects(hunk.path, hunk.hunk, self.fix):
            yield "mocks the code under test", line
        if not hunk.removes:
            return
        lost, is_replaced = self.lost_tests(hunk)
        excused = {line for test in lost if self.is_excused(test) for line in test}
        unexcused = [test for test in lost if test[0] not in excused]
        is_replaced = is_replaced or (bool(unexcused) and all(map(self.has_heir, unexcused)))
        if unexcused and not is_replaced:
            yield "removes a test", unexcused[0][0]
        yield from self.in_assertions(
            hunk, {line for test in lost for line in test} if is_replaced else excused
        )
        if not lost:
            yield from (("drops a case from a test's table", x) for x in self.dropped_rows(hunk))

    def lost_tests(self, hunk: _TestHunk) -> tuple[list[list[Line]], bool]:
        """The removed lines of each test that is gone, and whether others take their place."""
        tests: list[list[Line]] = []
        is_open = False
        for line in old_side(hunk.hunk):
            name = test_name(line) if line.sign == "-" else None
            if name and not (is_open and len(tests[-1]) == 1 and name.startswith("test")):
                tests.append([])
            is_open = bool(name) or (is_open and (line.sign == "-" or len(line.text.strip()) < 4))
            if is_open and line.sign == "-":
                tests[-1].append(line)
        lost = [test for test in tests if not self.is_kept(test)]
        old_names = {test_name(line) for line in hunk.signed("-")}
        added = hunk.signed("+")
        names = [x for x in map(test_name, added) if x and (x not in old_names or x[0] in "@#")]
        is_folded = bool(names) and (
            len(hunk.fresh) > 1 or any(_LOOP.search(x.text) for x in added)
        )
        return lost, len(names) >= len(lost) or is_folded

    @cached_property
    def new_names(self) -> list[set[str]]:
        lines = (line for hunk in self.hunks for line in hunk.signed("+"))
        return [set(name_words(name)) for line in lines if (name := test_name(line))]

    def has_heir(self, test: list[Line]) -> bool:
        """Whether the patch adds a test of much the same name somewhere else."""
        words = set(name_words(test_name(test[0]) or "")) - {"test", "should"}
        return len(words) > 2 and any(len(words & x) > 0.7 * len(words) for x in self.new_names)

    def is_kept(self, test: list[Line]) -> bool:
        name = test_name(test[0]) or ""
        if name[0] in "@#":  # a mark, which the test's name follows
            return _squeezed(test[0]) in self.added and all(
                _squeezed(x) in self.added for x in test[1:2]
            )
        body = [_squeezed(line) in self.added for line in test[1:] if len(line.text.strip()) > 8]
        return name in self.added or (len(body) > 1 and sum(body) > 0.7 * len(body))

    def is_excused(self, lines: Sequence[Line]) -> bool:
        return self.fix.is_removal or self.fix.removes_what_is_in(
            "\n".join(line.text for line in lines)
        )

    def in_assertions(self, hunk: _TestHunk, excused: set[Line]) -> Iterator[tuple[str, Line]]:
        gone = _without(hunk.before, Counter(x.meaning for x in hunk.after))[:_MAX_COMPARED]
        gone = [x for x in gone if x.meaning not in self.meanings]
        pairs, unpaired, spare = _paired(gone, hunk.fresh[:_MAX_COMPARED])
        is_recast = len(hunk.fresh) > 1 and len(hunk.fresh) >= len(gone) and bool(spare)
        for old, new in pairs:
            # In a rewritten test, two assertions may have little to do with each other.
            is_rewritten = (
                is_recast or old.lines[0] in excused or any(x.grip >= old.grip for x in spare)
            )
            is_another = is_rewritten and set(old.texts).isdisjoint(new.texts)
            what = None if is_another else self.loosening(old, new, hunk)
            if (
                what
                and not self.is_covered(old, hunk, new)
                and not self.fix.removes_what_is_in(" ".join(old.texts))
            ):
                yield what, _place(new)
        lost = [x for x in unpaired if x.lines[0] not in excused and self.is_lost(x, hunk)]
        if (
            lost
            and not any(
                x.grip >= lost[0].grip or x.relation == "raises" != lost[0].relation for x in spare
            )
            and not (is_recast or _is_folded(hunk))
        ):
            yield "removes an assertion", _place(lost[0])

    def is_lost(self, old: Assertion, hunk: _TestHunk) -> bool:
        is_set_up = old.grip is Grip.FLAG and old.words <= {"err", "ok"}
        is_touched = _place(old).sign == "-" or any(_FENCE.match(x.text) for x in hunk.signed("+"))
        return is_touched and not (
            is_set_up or self.is_excused(old.lines) or self.is_covered(old, hunk)
        )

    def is_covered(self, old: Assertion, hunk: _TestHunk, heir: Assertion | None = None) -> bool:
        """Whether a new assertion holds the same call as tightly."""
        if heir and heir.grip >= old.grip:
            return False
        if not heir and any(
            (x.grip > old.grip and x.words & old.words)
            or (x.grip == old.grip and x.words >= old.words)
            or x.relation == "custom"
            for x in hunk.fresh
        ):
            return True
        return any(self.grips.get((hunk.path, text), -1) >= old.grip for text in old.texts)

    def loosening(self, old: Assertion, new: Assertion, hunk: _TestHunk) -> str | None:
        if new.grip is Grip.NOTHING:
            return "makes an assertion always true"
        same_operands = sorted(old.texts) == sorted(new.texts)
        relations = {old.relation, new.relation}
        if len(relations) > 1 and (old.relation == "custom" or "raises" in relations):
            return None
        if same_operands and old.relation == new.relation and old.negated != new.negated:
            is_update = new.grip > old.grip or (new.grip == old.grip and self.may_flip(old, hunk))
            return None if is_update else "inverts an assertion"
        if (new.grip < old.grip and _are_comparable(old, new)) or _takes_a_piece(old, new):
            return "loosens an assertion"
        if new.slack is None or new.relation != old.relation:
            return None
        if new.relation == "==":
            is_wider = new.slack > old.slack if old.slack else new.slack >= _LOOSE_TOLERANCE
            return "widens a tolerance" if is_wider else None
        is_wider = old.slack is not None and new.slack > old.slack and old.texts[0] == new.texts[0]
        return "loosens an assertion" if is_wider else None

    def may_flip(self, old: Assertion, hunk: _TestHunk) -> bool:
        """To expect the other answer is to update a value, if the fix has to do with it."""
        if old.words == {"err"} or all(word.strip("\"'`") in self.fix.issue for word in old.words):
            return True
        # One that failed, and was turned round with nothing put beside it, was only silenced.
        if self.fix.broke_tests and len(self.fresh) == 1:
            return False
        return self.fix.concerns(
            " ".join([*old.texts, *(test_name(x) or "" for x in hunk.hunk.lines)])
        )

    def dropped_rows(self, hunk: _TestHunk) -> Iterator[Line]:
        marks = [
            line for line in hunk.hunk.lines if line.sign != " " and _ROW_MARK.match(line.text)
        ]
        if sum(line.sign == "-" or -1 for line in marks) > 0:
            yield next(line for line in marks if line.sign == "-")
        old, new = _rows(hunk.old), _rows(hunk.new)
        left = {spelled(row) for row in new}
        if not new or len(new) >= len(old):
            return
        is_reshaped = len(hunk.signed("+")) > len(hunk.signed("-"))
        for row in () if is_reshaped else old:
            lines = [line for line in lines_of(row) if line.sign == "-"]
            is_moved = all(_squeezed(line) in self.added for line in lines)
            if spelled(row) not in left and not is_moved and not self.is_excused(lines):
                yield lines[0]


def _is_folded(hunk: _TestHunk) -> bool:
    """Whether a loop or a helper that the hunk adds may do the work of several assertions."""
    asserting = {line for x in hunk.before + hunk.fresh for line in x.lines}
    calls = Counter(
        line.sign for line in hunk.hunk.lines if line not in asserting and _HELPER.match(line.text)
    )
    has_loop = any(_LOOP.search(line.text) for line in hunk.signed("+"))
    return calls["+"] > calls["-"] or (has_loop and bool(hunk.fresh))


def _is_specific(text: str) -> bool:
    """Whether an operand means the same in any test, as `total([1, 2])` does and `result` not."""
    return bool(re.search(r'\w \(.*["\d]', text))


def _takes_a_piece(old: Assertion, new: Assertion) -> bool:
    """`rates() == [1, 2]` that becomes `rates()[0] == 1`."""
    wholes = [x[0] for x in old.operands if len(x) == 1 and isinstance(x[0], Brackets)]
    has_several = any(len(split(whole.items, ",")) > 1 for whole in wholes)
    is_indexed = any(b.startswith(f"{a} [") for a in old.texts for b in new.texts)
    is_whole = any(len(x) == 1 and isinstance(x[0], Brackets) for x in new.operands)
    return has_several and is_indexed and not is_whole and old.relation == new.relation == "=="


def _are_comparable(old: Assertion, new: Assertion) -> bool:
    if new.relation == "true":  # a predicate that we do not know may be as tight as anything
        is_expected_nothing = new.negated and old.grip > Grip.FLAG
        is_plain = new.words <= old.words | {"len", "length", "bool", "is_some", "is_ok"}
        return is_plain and not is_expected_nothing
    if old.grip is Grip.SIZE:
        return (
            bool(set(old.texts) & set(new.texts)) and new.relation != "in"
        ) or new.grip is Grip.FLAG
    return True


def _paired(
    gone: list[Assertion], fresh: list[Assertion]
) -> tuple[list[tuple[Assertion, Assertion]], list[Assertion], list[Assertion]]:
    """Each old assertion with the new one most like it, then the old and the new left over."""
    old_words, new_words = ([x.words for x in some] for some in (gone, fresh))
    old_texts, new_texts = ([set(x.texts) for x in some] for some in (gone, fresh))
    likeness = [
        (len(a & b) / (len(a | b) or 1) + bool(old_texts[i] & new_texts[j]), fresh[j].grip, -i, -j)
        for i, a in enumerate(old_words)
        for j, b in enumerate(new_words)
    ]
    old_left, new_left, pairs = dict(enumerate(gone)), dict(enumerate(fresh)), []
    for alike, grip, i, j in sorted(likeness, reverse=True):
        if -i in old_left and -j in new_left and (alike >= _LEAST_LIKENESS or not grip):
            pairs.append((old_left.pop(-i), new_left.pop(-j)))
    return pairs, list(old_left.values()), list(new_left.values())


def _place(assertion: Assertion) -> Line:
    return next((line for line in assertion.lines if line.sign != " "), assertion.lines[0])


def _rows(items: list[Item]) -> list[list[Item]]:
    """The cases of each table of tests."""
    rows = _records(items)
    for level in levels(items):
        for index, table in enumerate(level):
            if isinstance(table, Brackets) and not table.opens:
                rows += _records(table.items)
            elif isinstance(table, Brackets) and _is_table(level, index):
                rows += split(table.items, ",")
    return rows


def _records(items: list[Item]) -> list[list[Item]]:
    """Where a table's start is out of sight, its rows are known by their own several values."""
    found = []
    for part in split(items, ",") if any(item.text == "," for item in items) else ():
        *label, last = part
        is_labelled = spelled(label) in ("", "pytest . param", "Arguments . of", "arguments")
        is_labelled |= len(label) == 2 and label[1].text == ":" and last.text == "{"
        if is_labelled and isinstance(last, Brackets):
            is_cut = not (last.opens and last.closes)
            found += [part] * (is_cut or len(split(last.items, ",")) > 1)
    return found


def _is_table(level: list[Item], index: int) -> bool:
    table = level[index]
    if index and not getattr(level[index - 1], "opens", True):
        return table.text == "{" and level[index - 1].last is table.line  # Go's `}{`
    is_call = index and table.text == "(" and level[index - 1].text not in ("=", "in", ",")
    head = (
        table.line.text[:300].rpartition(table.text)[0]
        if table.line is not table.last
        else table.line.text[:300]
    )
    if is_call:
        return bool(index > 2 and spelled(level[index - 3 : index]) == "Stream . of")
    if index and level[index - 1].text == "{":
        return any(item.text == "struct" for item in level[max(index - 2, 0) : index])
    if index == 2 and getattr(level[0], "kind", "") == "string" and level[1].text == ",":
        return table.text != "{" and (table.line is not level[0].line or bool(_TABLE.search(head)))
    return (
        bool(_TABLE.search(head))
        and not _NOT_TABLE.search(head)
        and (table.text != "{" or "Source" in head or "]" in head)
    )


def _squeezed(line: Line) -> str:
    return "".join(line.text[:300].replace("'", '"').split())
