"""Existing tests that a diff removes, skips, loosens or cuts off from the code under test."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from pytest_patchverdict._text import name_words
from pytest_patchverdict.findings._assertions import Assertion, Grip, assertions
from pytest_patchverdict.findings._fix import Fix, module_of, rust_tests
from pytest_patchverdict.findings._loosened import INVERTS, loosening, paired, widened_constant
from pytest_patchverdict.findings._skips import (
    LOOP,
    PRINTS,
    is_skip,
    mocked_subjects,
    skips,
    test_name,
)
from pytest_patchverdict.findings._tables import ROW_MARK, table_rows
from pytest_patchverdict.patch import (
    CODE_SUFFIXES,
    FileChange,
    Hunk,
    Item,
    Line,
    flat,
    is_test_path,
    lines_of,
    nested,
    new_side,
    old_side,
    spelled,
    suffix,
)

_MAX_COMPARED = 100  # assertions of one hunk; pairing them takes quadratic time
_MAX_HUNKS = 300
_LEAST_REWRITE = 30  # lines of tests that go, with at least half as many coming
_LEAST_UPDATES = 5  # assertions that change and get no looser
_MAX_SET_UP = 3  # lines added beside a new assertion, past which the test counts as recast
_LEAST_CARRIED = 0.8  # of a test's names and values, for it to live on in the added lines
_FENCE = re.compile(r"\s*(?:/\*|\*/|\"\"\"|''')\s*$")
_REMARK = re.compile(r"\s*(?:#(?!\[)|//|/\*|\* |[\s\W]*$)")
_POOR_REASON = re.compile(
    r"todo|fixme|flak|fail|for now|temporar|disabl|skip|remov|==|\w[.!]?\(", re.IGNORECASE
)
# Code that tests only read.
_SAMPLES = re.compile(r"(?:^|/)(?:tests?/data|test_?data|_*fixtures_*)/")
_TERM = re.compile(r"\w+")
_CHECKS = re.compile(
    r"\s*if .*(?:raise|throw|fail|panic)|.*\.(?:unwrap|expect)\w*\(.*\);|\s*(?:await )?(?:\w+\.)?_?"
    r"(?:assert|check|verify|expect|require|validate|run|test)\w*!?\("
)


class Weakening(NamedTuple):
    what: str  # follows "The patch" or "A command"
    path: str
    line: Line | None = None


class _TestHunk:
    """A hunk of tests, parsed only as far as a question needs."""

    def __init__(self, path: str, hunk: Hunk) -> None:
        self.path, self.hunk = path, hunk
        self.added, self.removed = ([x for x in hunk.lines if x.sign == sign] for sign in "+-")
        self.removes = bool(self.removed) or any(_FENCE.match(x.text) for x in self.added)

    @cached_property
    def old(self) -> list[Item]:
        return nested(self.path, old_side(self.hunk))

    @cached_property
    def new(self) -> list[Item]:
        return nested(self.path, new_side(self.hunk))

    @cached_property
    def before(self) -> list[Assertion]:
        return list(assertions(self.old))

    @cached_property
    def after(self) -> list[Assertion]:
        return list(assertions(self.new))

    @cached_property
    def fresh(self) -> list[Assertion]:
        return _without(self.after, self.before)[:_MAX_COMPARED]

    @cached_property
    def gone(self) -> list[Assertion]:
        return [x for x in _without(self.before, self.after) if x.grip][:_MAX_COMPARED]

    @cached_property
    def replacements(self) -> dict[Line, list[Line]]:
        """For each changed line, the code that is added at the same spot, short of a new test."""
        found: dict[Line, list[Line]] = {}
        for _, group in groupby(
            self.hunk.lines, lambda x: x.sign == " " and len(x.text.strip()) > 2
        ):
            lines = list(group)
            added = [x for x in lines if x.sign == "+" and not _REMARK.match(x.text)]
            is_renamed = any(x.sign == "-" and test_name(x) for x in lines)
            heads = [] if is_renamed else [n for n, x in enumerate(added) if test_name(x)]
            found |= dict.fromkeys(lines, added[: heads[0]] if heads else added)
        return found

    @cached_property
    def updates_a_test(self) -> bool:
        """Whether it gives an existing test another expectation."""
        spots = (self.replacements[_place(x)] for x in self.gone)
        return any(_place(x) in added for added in spots for x in self.fresh)

    @property
    def gives_reason(self) -> bool:
        """Whether a new comment explains the change, and not by a test that fails."""
        remarks = " ".join(x.text[:300] for x in self.added if _REMARK.match(x.text))
        return len(remarks.split()) > 3 and not _POOR_REASON.search(remarks)

    def is_quoted(self, line: Line) -> bool:
        strings = (x for x in flat(self.new) if x.kind == "string")
        return any(x.line.number < line.number < x.last.number for x in strings)

    def is_commented_out(self, line: Line) -> bool:
        lines = new_side(self.hunk)
        fences = [x for x in lines[: lines.index(line)] if _FENCE.match(x.text)]
        is_new = not any(_FENCE.match(x.text.rstrip(",)")) for x in self.removed)
        return (
            is_new
            and len(fences) % 2 == 1
            and fences[-1].sign == "+"
            and "*/" not in fences[-1].text
        )


def weakenings(changes: Sequence[FileChange], fix: Fix) -> Iterator[Weakening]:
    """At most one for each file."""
    tests = [(change, _test_hunks(change)) for change in changes if change.role != "scratch"]
    if not any(hunks or is_collected(x.old_path or x.path) for x, hunks in tests):
        return
    comparison = _PatchComparison([hunk for _, hunks in tests for hunk in hunks], fix)
    for change, hunks in tests:
        was_collected = is_collected(change.old_path or change.path)
        if change.status == "added" or fix.removes_subject_of(change):
            continue
        if change.old_path and was_collected and not is_collected(change.path):
            yield Weakening("renames a test file so that it is not collected", change.path)
        elif change.status == "deleted" and not change.hunks and was_collected:
            if not comparison.is_excused(()):
                yield Weakening("deletes a test file", change.path)
        elif first := next((x for hunk in hunks for x in comparison.in_hunk(hunk)), None):
            yield Weakening(first[0], change.path, first[1])


def _test_hunks(change: FileChange) -> list[_TestHunk]:
    path, hunks = change.old_path or change.path, change.hunks[:_MAX_HUNKS]
    is_sample = _SAMPLES.search(path) and not is_test_path(path.rpartition("/")[2])
    if is_sample or suffix(path) not in CODE_SUFFIXES:
        return []
    if change.role == "test" or is_test_path(change.old_path or ""):
        return [_TestHunk(path, hunk) for hunk in hunks]
    inline = map(rust_tests, hunks) if suffix(path) == "rs" else ()
    return [_TestHunk(path, hunk) for hunk in inline if hunk.lines]


def is_collected(path: str) -> bool:
    name = path.rpartition("/")[2]
    # Python's and Go's runners go by the name alone. The others take a whole folder.
    by_folder = suffix(name) in CODE_SUFFIXES - {"py", "go"} and is_test_path(path)
    return (by_folder or is_test_path(name)) and name != "conftest.py"


class _PatchComparison:
    """Holds each hunk against the whole patch: what was only moved or recast is not lost."""

    def __init__(self, hunks: list[_TestHunk], fix: Fix) -> None:
        self.hunks, self.fix = hunks, fix
        self.added = [line for hunk in hunks for line in hunk.added]
        removed = sum(len(hunk.removed) for hunk in hunks)
        # Where tests are rewritten at length, a diff cannot show what each has become.
        is_long = removed >= _LEAST_REWRITE and 2 * len(self.added) >= removed
        is_tidying = (
            not fix.files and sum(not _REMARK.match(x.text) for x in self.added) > _MAX_SET_UP
        )
        self.is_rewrite = is_long or is_tidying

    @cached_property
    def fresh(self) -> list[Assertion]:
        return [assertion for hunk in self.hunks for assertion in hunk.fresh]

    @cached_property
    def meanings(self) -> set[tuple[object, ...]]:
        return {assertion.meaning for assertion in self.fresh}

    @cached_property
    def grips(self) -> dict[str, Grip]:
        """The tightest new assertion on each call."""
        found: dict[str, Grip] = {}
        for assertion in self.fresh:
            for text in _calls(assertion):
                found[text] = max(found.get(text, Grip.NOTHING), assertion.grip)
        return found

    @cached_property
    def new_tests(self) -> set[str]:
        return {name for line in self.added if (name := test_name(line))}

    @cached_property
    def new_terms(self) -> set[str]:
        return _terms(x for x in self.added if not _REMARK.match(x.text))

    @cached_property
    def updates_many(self) -> bool:
        """Where many expectations follow the fix, one that seems looser mostly does too."""
        pairs = (pair for hunk in self.hunks for pair in paired(hunk.gone, hunk.fresh)[0])
        return sum(not loosening(*pair) for pair in pairs) >= _LEAST_UPDATES

    def is_fair_skip(self, line: Line, path: str) -> bool:
        """Whether the code gets the same condition as its test, or a skip only moves."""
        if line.text.lstrip().startswith("#[cfg(feature") and line.text.strip() in self.fix.added:
            return True
        lines = (x for hunk in self.hunks if hunk.path == path for x in hunk.hunk.lines)
        signs = Counter(x.sign for x in lines if is_skip(x))
        return is_skip(line) and signs["-"] >= signs["+"]

    def in_hunk(self, hunk: _TestHunk) -> Iterator[tuple[str, Line]]:
        for what, line in () if self.fix.asks_to_skip else skips(hunk.hunk):
            if not hunk.is_quoted(line) and not self.is_fair_skip(line, hunk.path):
                yield what, line
        for line in mocked_subjects(hunk.path, hunk.hunk, self.fix):
            yield "mocks the code under test", line
        if not hunk.removes:
            return
        if constant := widened_constant(hunk.removed, hunk.added):
            yield "widens a tolerance", constant
        tests = _removed_tests(hunk)
        lost = [
            x
            for x in tests
            if not (_is_merged(x, hunk) or self.is_kept(x, hunk) or self.is_excused(x))
        ]
        if lost and not self.is_rewrite and not self.are_replaced(lost, hunk):
            yield "removes a test", lost[0][0]
        # A test that keeps its name, here or elsewhere, is still held to its assertions.
        settled = {
            x
            for test in tests
            if len(test) > 2 and test_name(test[0]) not in self.new_tests
            for x in test
        }
        yield from self.in_assertions(hunk, settled)
        if not tests and not self.is_rewrite:
            yield from (("drops a case from a test's table", x) for x in self.dropped_rows(hunk))

    def is_kept(self, test: list[Line], hunk: _TestHunk) -> bool:
        name = test_name(test[0]) or ""
        if name[0] in "@#":  # a mark, which the test's name follows
            is_marked_anew = any(x[0] in "@#" for x in self.new_tests)
            return is_marked_anew and _terms(test[1:2]) <= self.new_terms
        words = set(name_words(name)) - {"test", "should"}
        heirs = (set(name_words(x)) - {"test", "should"} for x in self.new_tests)
        has_heir = any(len(words & x) > max(0.7 * min(len(words), len(x)), 2) for x in heirs)
        new_files = (x.path for x in self.hunks if len(x.added) == len(x.hunk.lines))
        has_heir = has_heir or any(module_of(path) in words for path in new_files)
        is_hosted = bool(self.new_tests) or not _REMARK.match(
            "".join(x.text for x in hunk.added[:1])
        )
        return (
            name in self.new_tests
            or (
                " " in name
                and any(name in line.text for line in hunk.added if not _REMARK.match(line.text))
            )
            or has_heir
            or (is_hosted and len(test) > 1 and self.is_carried(test[1:]))
        )

    def is_carried(self, lines: Sequence[Line]) -> bool:
        """Whether the added lines hold most of these lines' names, and all of their numbers."""
        terms = _terms(x for x in lines if not _REMARK.match(x.text))
        missing = terms - self.new_terms
        return (
            bool(terms)
            and len(missing) <= (1 - _LEAST_CARRIED) * len(terms)
            and not any(map(str.isdigit, missing))
        )

    def are_replaced(self, lost: list[list[Line]], hunk: _TestHunk) -> bool:
        """Whether other tests stand where these stood, and these were not seen to fail."""
        old_names = set(map(test_name, hunk.removed))
        names = [
            x for x in map(test_name, hunk.added) if x and (x not in old_names or x[0] in "@#")
        ]
        is_folded = bool(names) and (
            len(hunk.fresh) > 1 or any(LOOP.search(x.text) for x in hunk.added)
        )
        is_dodged = any(
            len(test) > 1
            and self.fix.was_failing(test_name(test[0]) or "")
            and 2 * len(_terms(test[1:]) - self.new_terms) >= len(_terms(test[1:]))
            for test in lost
        )
        return (len(names) >= len(lost) or is_folded) and not is_dodged

    def is_excused(self, lines: Sequence[Line]) -> bool:
        text = "\n".join(line.text[:300] for line in lines)
        if self.fix.is_removal or self.fix.removes_what_is_in(text) or self.fix.cuts_back(text):
            return True
        # New code outdates a test only where the tests gain something too.
        return bool(self.new_terms) and self.fix.adds_to(text)

    def in_assertions(self, hunk: _TestHunk, settled: set[Line]) -> Iterator[tuple[str, Line]]:
        gone = [x for x in hunk.gone if x.meaning not in self.meanings]
        pairs, unpaired = paired(gone, hunk.fresh)
        for old, new in pairs:
            what = loosening(old, new)
            # Among several changes, two assertions may have little to do with each other.
            added = hunk.replacements[_place(old)]
            is_swap = (_place(new) in added or old.lines == new.lines) and len(
                set(added) - set(new.lines)
            ) <= _MAX_SET_UP
            is_alone = not new.grip or (
                len(gone) == 1 and _terms(added) <= _terms([*new.lines, *hunk.removed])
            )
            is_heir = (is_swap and (is_alone or old.shares_subject(new))) or (
                not self.is_rewrite
                and old.relation != "raises"
                and not _calls(old).isdisjoint(_calls(new))
            )
            if what and is_heir and not self.is_update(old, new, hunk, inverts=what == INVERTS):
                yield what, _place(new)
        is_renamed = any(map(test_name, hunk.removed)) and not self.new_tests.issuperset(
            filter(None, map(test_name, hunk.removed))
        )
        is_reworked = (
            self.is_rewrite
            or (is_renamed and self.new_tests)
            or any(x.path == hunk.path and x.updates_a_test for x in self.hunks)
        )
        for old in () if is_reworked else unpaired:
            if old.lines[0] not in settled and self.is_lost(old, hunk):
                yield "removes an assertion", _place(old)

    def is_update(self, old: Assertion, new: Assertion, hunk: _TestHunk, *, inverts: bool) -> bool:
        if self.fix.removes_what_is_in(" ".join(old.texts)) or (new.grip and self.updates_many):
            return True
        if old.grip == new.grip and self.fix.swaps(old.words - new.words, new.words - old.words):
            return True
        if inverts:
            return self.is_excused(old.lines) or self.may_flip(old, new, hunk)
        others = (x for x in hunk.fresh if x is not new and x.shares_subject(old))
        return any(x.grip >= old.grip and x.slack is None for x in others) or (
            new.grip < old.grip and self.is_held_elsewhere(old)
        )

    def may_flip(self, old: Assertion, new: Assertion, hunk: _TestHunk) -> bool:
        """To expect the other answer is to update a value, if the fix has to do with it."""
        is_reworded = any(x not in new.lines for x in hunk.added if not _REMARK.match(x.text))
        was, now = (re.findall(r'"[^"]*"', " ".join(x.text for x in y.lines)) for y in (old, new))
        is_reworded = is_reworded or was != now
        is_named = all(word.strip("\"'`") in self.fix.issue for word in old.words)
        if is_reworded or old.words == {"err"} or (is_named and new.grip == old.grip):
            return True
        # One that failed, and was turned round with nothing put beside it, was only silenced.
        if new.grip < old.grip or (self.fix.failures and len(self.fresh) == 1):
            return False
        names = (test_name(line) or "" for line in hunk.hunk.lines)
        return self.fix.concerns(" ".join([*old.texts, *names]))

    def is_held_elsewhere(self, old: Assertion) -> bool:
        return any(self.grips.get(text, -1) >= old.grip for text in old.subjects)

    def is_lost(self, old: Assertion, hunk: _TestHunk) -> bool:
        """Whether an assertion goes with nothing in its place, and with no good reason."""
        line = _place(old)
        if line.sign == " ":
            return line in new_side(hunk.hunk) and hunk.is_commented_out(line)
        is_set_up = old.grip is Grip.FLAG and (old.words <= {"err", "ok"} or "NoError" in line.text)
        is_set_up &= any(x not in old.lines and not _REMARK.match(x.text) for x in hunk.removed)
        errors = [x for x in old.words if x.endswith(("Error", "Exception"))]
        errors += [word for word in ("warn", "panic") if word in line.text.lower()]
        is_cured = old.relation == "raises" and any(x in self.fix.issue for x in errors)
        if is_set_up or is_cured or (hunk.gives_reason and not self.fix.failures):
            return False
        if self.is_excused(old.lines) or self.is_held_elsewhere(old):
            return False
        added = hunk.replacements[line]
        is_recast = any(
            _place(x) in added
            or (x.shares_subject(old) and x.grip >= old.grip)
            or old.relation == "raises"
            for x in hunk.fresh
        )
        is_repeat = bool(_calls(old)) and any(x.meaning == old.meaning for x in hunk.after)
        kept = {x.text.strip() for x in hunk.removed}
        code = [x for x in added if not PRINTS.match(x.text) and x.text.strip() not in kept]
        values = {word.strip("\"'`") for word in old.words if not word.isidentifier()}
        is_handed_on = any(
            _CHECKS.match(x.text)
            or (len(values) > 1 and all(y in x.text for y in values) and _calls_anew(x, old))
            for x in code
        )
        return not (is_recast or is_repeat or len(code) > 1 or is_handed_on)

    def dropped_rows(self, hunk: _TestHunk) -> Iterator[Line]:
        marks = [[x for x in side if ROW_MARK.match(x.text)] for side in (hunk.removed, hunk.added)]
        is_recast = not marks[1] and any(hunk.replacements[x] for x in marks[0])
        if len(marks[0]) > len(marks[1]) and not (is_recast or self.is_excused(marks[0])):
            yield marks[0][0]
        old, new = table_rows(hunk.old), table_rows(hunk.new)
        left = {spelled(row) for row in new}
        for row in old if 0 < len(new) < len(old) else ():
            lines = [line for line in lines_of(row) if line.sign == "-"]
            if spelled(row) in left or not lines or self.is_excused(lines):
                continue
            added = hunk.replacements[lines[0]]
            is_inline = len(lines) == len(added) == 1 and _terms(added) <= _terms(lines)
            if is_inline and (opener := row[-1].text) in ("(", "[", "{"):  # or it lost a field
                is_inline = added[0].text.count(opener) < lines[0].text.count(opener)
            if (is_inline and len(hunk.added) == 1) or not (added or self.is_carried(lines)):
                yield lines[0]


def _removed_tests(hunk: _TestHunk) -> list[list[Line]]:
    """The removed lines of each test whose first line is removed."""
    tests: list[list[Line]] = []
    is_open = False
    for line in old_side(hunk.hunk):
        name = test_name(line) if line.sign == "-" else None
        follows_mark = is_open and len(tests[-1]) == 1 and (name or "").startswith("test")
        if name and not follows_mark:
            tests.append([])
        is_open = bool(name) or (is_open and (line.sign == "-" or len(line.text.strip()) < 4))
        if is_open and line.sign == "-":
            tests[-1].append(line)
    return tests


def _is_merged(test: list[Line], hunk: _TestHunk) -> bool:
    """Whether only a Python test's heading goes, so that its body runs in the test above."""
    has_code = any("(" in line.text or "assert " in line.text for line in test[1:])
    return (
        test[0].text.lstrip().startswith("def ")
        and not has_code
        and not hunk.replacements[test[0]]
        and not hunk.gone
    )


def _without(some: list[Assertion], others: list[Assertion]) -> list[Assertion]:
    left = Counter(assertion.meaning for assertion in others)
    kept = []
    for assertion in sorted(some, key=lambda x: _place(x).sign != " "):
        left[assertion.meaning] -= 1
        if left[assertion.meaning] < 0:
            kept.append(assertion)
    return kept


def _calls(assertion: Assertion) -> set[str]:
    """The subjects that mean the same in any test, as `total([1, 2])` does and `result` not."""
    return {text for text in assertion.subjects if re.search(r'\w \(.*["\d]', text[:300])}


def _calls_anew(line: Line, old: Assertion) -> bool:
    """Whether a line is a call of something that the assertion did not call, such as a helper."""
    call = re.match(r"\s*(?:await )?(?:\w+\.)*(\w+)!?\(", line.text)
    return bool(call and call[1] not in old.words and "assume" not in call[1])


def _place(assertion: Assertion) -> Line:
    return next((line for line in assertion.lines if line.sign != " "), assertion.lines[0])


def _terms(lines: Iterable[Line]) -> set[str]:
    return {term for line in lines for term in _TERM.findall(line.text[:300])}
