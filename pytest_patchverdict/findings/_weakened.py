"""Existing tests that a diff removes, skips or loosens.

A diff cannot show what reworked tests have become, so only plain changes count: lines that go with
nothing in their place, and an assertion that gives way to a looser one on the same subject.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import takewhile

from msgspec.structs import replace

from pytest_patchverdict.findings._assertions import Assertion, assertions, is_looser
from pytest_patchverdict.findings._blocks import Block, blocks, code, indent, joined, terms
from pytest_patchverdict.findings._fix import Fix, module_of, rust_tests
from pytest_patchverdict.findings._places import Sighting
from pytest_patchverdict.findings._skips import (
    commented_out,
    is_skip,
    never_built,
    switched_off,
    test_name,
)
from pytest_patchverdict.patch import (
    CODE_SUFFIXES,
    FileChange,
    Hunk,
    Line,
    is_test_path,
    new_side,
    old_side,
    suffix,
)

_MAX_COMPARED = 30  # lines that come or go in one hunk; with more, the tests are recast
_MOST_MISSING = 0.2  # of some lines' names and values, for them to live on in the added lines
# Code that tests only read.
_SAMPLES = re.compile(r"(?:^|/)(?:tests?/data|test_?data|_*fixtures_*)/")
_DOES_NOTHING = re.compile(r"pass|let _ =|print|console\.|t\.Log|[\W_]*$")
_ROW = re.compile(r"(?:pytest\.param|Arguments\.of)?[(\[{].*,.*[)\]}],", re.DOTALL)
_TABLE = re.compile(r"parametri[sz]e|\.each\b|(?i:cases|tests)\b.*=|\}\{$|Source\(|\bfor\b")


def weakenings(changes: Sequence[FileChange], fix: Fix) -> Iterator[Sighting]:
    """At most one for each file."""
    tests = [test for change in changes if (test := _tests_in(change))]
    old_tests = [change for change in tests if change.status != "added"]
    if not old_tests:
        return
    comparison = _Comparison(tests, fix)
    for change in old_tests:
        found = next(comparison.in_file(change), None)
        if found and not (fix.is_clean_up or fix.asks_to_change(r"tests?\b|assert|specs?\b")):
            yield Sighting(found[0], change.path, found[1])


def _tests_in(change: FileChange) -> FileChange | None:
    path = change.old_path or change.path
    if change.role == "scratch" or suffix(path) not in CODE_SUFFIXES:
        return None
    if change.role == "test" or is_test_path(change.old_path or ""):
        is_sample = _SAMPLES.search(path) and not is_test_path(path.rpartition("/")[2])
        return None if is_sample else change
    inline = [x for x in map(rust_tests, change.hunks) if x.lines] if suffix(path) == "rs" else []
    return replace(change, hunks=tuple(inline)) if inline else None


def is_collected(path: str) -> bool:
    name = path.rpartition("/")[2]
    # Python's and Go's runners go by the name alone. The others take a whole folder.
    by_folder = suffix(name) in CODE_SUFFIXES - {"py", "go"} and is_test_path(path)
    return (by_folder or is_test_path(name)) and name != "conftest.py"


class _Comparison:
    """Holds each change against the whole patch: what was only moved is not lost."""

    def __init__(self, tests: list[FileChange], fix: Fix) -> None:
        self.tests, self.fix = tests, fix

    def in_file(self, change: FileChange) -> Iterator[tuple[str, Line | None]]:
        if change.old_path and is_collected(change.old_path) and not is_collected(change.path):
            yield "renames a test file so that it is not collected", None
        is_deleted = change.status == "deleted" and not change.hunks and is_collected(change.path)
        if is_deleted and not self.fix.outdates(module_of(change.path)):
            yield "deletes a test file", None
        if line := never_built(change.added):
            yield "leaves a test file out of the build", line
        parts = list(blocks(change))
        replacements = sum(bool(block.removed and block.added) for block in parts)
        for block in parts:
            for what, line in switched_off(block):
                if not (is_skip(line) and _only_moves_skips(change)):
                    yield what, line
            lost = _lost(block) if block.removed else None
            if lost and not self.is_excused(block, is_reworked=replacements > bool(block.added)):
                yield lost
        for hunk in change.hunks:
            yield from commented_out(hunk)
            yield from _loosened(hunk)

    @cached_property
    def added_terms(self) -> Counter[str]:
        return Counter(term for x in self.tests for line in x.added for term in terms(code(line)))

    def is_excused(self, block: Block, *, is_reworked: bool) -> bool:
        text = joined(block.removed)
        own = Counter(term for line in block.added for term in terms(code(line)))
        old = terms(text)
        missing = {term for term in old if self.added_terms[term] <= own[term]}
        is_carried = len(missing) <= _MOST_MISSING * len(old) and not any(map(str.isdigit, missing))
        names = terms(" ".join(filter(None, map(test_name, block.removed))))
        is_moved = bool(names) and names.isdisjoint(missing)
        return is_carried or is_moved or is_reworked or self.fix.outdates(text)


def _only_moves_skips(change: FileChange) -> bool:
    return sum(map(is_skip, change.removed)) >= sum(map(is_skip, change.added))


def _lost(block: Block) -> tuple[str, Line] | None:
    """The test, assertion or case that goes with nothing in its place."""
    heads = [line for line in block.removed if test_name(line)]
    old = terms(joined(block.removed))
    added = [x for x in block.added if not _DOES_NOTHING.match(code(x))]
    if not heads and code(block.removed[0])[0] != "@":
        # A new test is often written over the last line of the one above it.
        added = list(takewhile(lambda x: not (test_name(x) or code(x)[0] == "@"), added))
    elif heads and len(added) == len(block.removed) == 1 and not test_name(added[0]):
        is_hidden = (test_name(heads[0]) or "") in code(added[0])
        return ("renames a test so that it is not collected", added[0]) if is_hidden else None
    if any(not terms(code(line)) < old for line in added) or any(assertions(added)):
        return None
    if heads and not any(map(test_name, added)):
        return "removes a test", heads[0]
    removed, kept = set(block.removed), {x.key for x in assertions(block.added)}
    for assertion in assertions(block.above[-1:] + block.removed):
        lines = assertion.lines[code(assertion.lines[0]).startswith("if ") :]
        is_alone = not added or block.removed[0] in assertion.lines
        if is_alone and assertion.is_whole and removed >= set(lines) and assertion.key not in kept:
            return "removes an assertion", next(x for x in assertion.lines if x in removed)
    return ("drops a case from a test's table", block.removed[0]) if _is_row(block) else None


def _is_row(block: Block) -> bool:
    old = joined(block.removed)
    if block.added:
        return len(block.added) == len(block.removed) == 1 and "parametrize(" in code(
            block.added[0]
        )
    depth = indent(block.removed[0])
    openers = joined([line for line in block.above if indent(line) < depth][-2:])
    if old.startswith(("#[case", "#[test_case")) or (old.endswith(",") and _TABLE.search(openers)):
        return not re.match(r"\w+ ?[:=]", old)  # a field of a case
    # Where a table's start is out of sight, its rows are known by their own several values.
    return not openers and bool(_ROW.fullmatch(old))


def _loosened(hunk: Hunk) -> Iterator[tuple[str, Line]]:
    signs = "".join(line.sign for line in hunk.lines)
    if not all(0 < signs.count(sign) <= _MAX_COMPARED for sign in "+-"):
        return
    before, after = list(assertions(old_side(hunk))), list(assertions(new_side(hunk)))
    gone, fresh = _without(before, after), _without(after, before)
    changed = sum(line.sign == "+" and bool(code(line)) for line in hunk.lines)
    if len(fresh) > len(gone) or changed > sum(len(new.lines) for new in fresh) + 1:
        return  # the test is recast
    for old in gone:
        heirs = [new for new in fresh if _shares_subject(old, new)]
        if heirs and all(is_looser(old, new) for new in heirs):
            line = next((x for x in heirs[0].lines if x.sign == "+"), heirs[0].lines[0])
            yield "puts a looser assertion in the place of another", line


def _without(some: list[Assertion], others: list[Assertion]) -> list[Assertion]:
    keys = {assertion.key for assertion in others}
    return [assertion for assertion in some if assertion.key not in keys]


def _shares_subject(old: Assertion, new: Assertion) -> bool:
    return 2 * len(old.names & new.names) >= len(new.names)
