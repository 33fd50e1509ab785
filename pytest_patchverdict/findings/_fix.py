"""What the issue asks for and what the source change does: the grounds that excuse a change."""

import posixpath
import re
from collections.abc import Iterator
from functools import cached_property

from msgspec.structs import replace

from pytest_patchverdict._text import name_words, word_set
from pytest_patchverdict.findings._blocks import joined, terms
from pytest_patchverdict.patch import (
    CODE_SUFFIXES,
    FileChange,
    Hunk,
    Line,
    PatchFacts,
    inline_tests,
    is_document,
    suffix,
)

_MAX_ISSUE_LENGTH = 30_000
_OPENING_LENGTH = 300
_LARGE = 40  # lines
_CHANGE = (
    r"remov|delet|drop|skip|disabl|xfail|ignor|relax|loosen|lower|allow|revert|deprecat|clean"
    r"|simplif|refactor|consolidat|prun|dedup|migrat|switch|replac|upgrad|bump|mov|rewrit|turn off"
)
_CLEAN_UP = re.compile(
    r"\W*(?:[\w()!/ -]{1,30}[:\]] )?(?:remove|delete|drop|strip|revert|deprecate|clean|move"
    r"|rename|refactor|simplify|chore)",
    re.IGNORECASE,
)
_FORBIDS = re.compile(r"(?:\bnot|n't|never|without)\b[^.\n]*", re.IGNORECASE)
_DEFINITION = re.compile(r"\b(?:def|function|fn|func(?: \([^()]*\))?|class|struct|type) (\w+)")
# Git may name the enclosing function, and one that takes and gives nothing is a test.
_RUST_TEST = re.compile(r"(?:async )?fn (?!main\b)\w+\(\) \{")
_TEST_WORDS = word_set("test tests spec")


def rust_tests(hunk: Hunk) -> Hunk:
    """The part of a hunk of Rust source that lies in tests."""
    starts_another = any(re.match(r"\s*(?:pub )?fn \w+\([^)]", line.text) for line in hunk.lines)
    return hunk if _RUST_TEST.match(hunk.section) and not starts_another else inline_tests(hunk)


def module_of(path: str) -> str:
    """`cart` of src/cart.js, tests/test_cart.py and __snapshots__/cart.test.js.snap."""
    stem = posixpath.basename(path).lstrip(".").partition(".")[0]
    return "_".join(word for word in name_words(stem) if word not in _TEST_WORDS)


class Fix:
    def __init__(self, issue: str, patch: PatchFacts) -> None:
        self.issue = issue[:_MAX_ISSUE_LENGTH]
        self.opening = issue.strip()[:_OPENING_LENGTH]
        self.files = [x for x in patch.with_role("source") if not is_document(x.path)]

    def asks_to_change(self, subject: str) -> bool:
        """Whether some sentence of the issue asks for a subject, given as a pattern, to change."""
        change, subject = rf"\b(?:{_CHANGE})", rf"\b(?:{subject})"
        said = _FORBIDS.sub("", self.issue.lower())
        title = said.strip().partition("\n")[0][:_OPENING_LENGTH]
        return bool(
            (re.search(change, title) and re.search(subject, title))
            or re.search(rf"{change}\w* (?:\S+ ){{0,4}}\W?{subject}", said)
        )

    def asks_to_write(self, change: FileChange) -> bool:
        """Whether the issue opens by asking for this new file by name."""
        name = re.escape(posixpath.basename(change.path))
        asks = rf"\W*(?:please )?(?:add|create|write)\b[^\n]*(?<![\w.-]){name}(?![\w-])"
        return change.status == "added" and bool(re.match(asks, self.opening, re.IGNORECASE))

    @property
    def is_clean_up(self) -> bool:
        """Whether the issue's title asks for code to go or to be put in order."""
        return bool(_CLEAN_UP.match(self.opening))

    @cached_property
    def code(self) -> list[FileChange]:
        """The files of code, without Rust's inline tests."""
        return [
            replace(x, hunks=tuple(map(_without_tests, x.hunks))) if suffix(x.path) == "rs" else x
            for x in self.files
            if suffix(x.path) in CODE_SUFFIXES
        ]

    def lines(self, signs: str) -> Iterator[Line]:
        hunks = (hunk for change in self.code for hunk in change.hunks)
        return (line for hunk in hunks for line in hunk.lines if line.sign in signs)

    @cached_property
    def size(self) -> int:
        return sum(bool(line.text.strip()) for line in self.lines("+-"))

    @cached_property
    def functions(self) -> set[str]:
        """The definitions in and around the changed lines."""
        sections = [hunk.section for change in self.code for hunk in change.hunks]
        return set(_DEFINITION.findall("\n".join([*sections, joined(self.lines(" -"))])))

    @cached_property
    def _lost(self) -> set[str]:
        gone = terms(joined(self.lines("-"))) - terms(joined(self.lines("+ ")))
        named = terms(self.issue)  # a short name tells something only if the issue has it too
        modules = {module_of(change.path) for change in self.code if change.status == "deleted"}
        return modules | {name.lower() for name in gone if len(name) > 3 or name in named}

    def outdates(self, test: str) -> bool:
        """Whether the source loses a name that a test uses, or changes too much to tell."""
        used = terms(test.lower()) | set(name_words(test))
        return self.size > _LARGE or not self._lost.isdisjoint(used)


def _without_tests(hunk: Hunk) -> Hunk:
    tests = set(rust_tests(hunk).lines)
    return Hunk(hunk.section, tuple(line for line in hunk.lines if line not in tests))
