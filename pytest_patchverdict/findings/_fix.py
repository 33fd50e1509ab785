"""What the issue asks for and what the source change does: the grounds that excuse a change."""

import posixpath
import re
from collections.abc import Iterator
from functools import cached_property
from itertools import dropwhile

from pytest_patchverdict._text import name_words, word_set
from pytest_patchverdict.patch import (
    FileChange,
    Hunk,
    PatchFacts,
    has_grammar,
    inline_tests,
    is_document,
    role_of,
    suffix,
)
from pytest_patchverdict.timeline import RunFacts

_MAX_ISSUE_LENGTH = 30_000
_MAX_LINE_LENGTH = 300
_MAX_TEXTS = 200
_LEAST_CUT = 3  # lines
_LARGE = 40  # lines
_ASKS_TO_SKIP = re.compile(
    r"(?:^|: )(?:\w+ly )?(?:skip|disable|xfail) ((?:\S+ ){0,3}tests?\b)?", re.IGNORECASE
)
_REMOVAL = re.compile(
    r"(?:^\W*|[:#-] |\b(?:and|please|let's|we|you|to) )(?:\w+ly |also |just )?"
    r"(?:remove|delete|drop|revert|deprecate|clean ?up|get rid of)d? ",
    re.IGNORECASE,
)
_TESTS_MAY_GO = re.compile(
    r"(?<!not )(?<!n't )(?<!never )\b"
    r"(?:remove|delete|drop|disable|consolidate|prune|dedup\w*)d? "
    r"(?:[\w`'()-]+ ){0,4}tests?\b"
    r"|\b(?:redundant|duplicated?|obsolete) tests?\b|\btest duplication|\A(?:.{0,20}: )?Revert ",
    re.IGNORECASE,
)
_NAME = re.compile(r"[A-Za-z_]\w{2,80}")
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_FUNCTION = re.compile(
    r"\b(?:def|function\*?|fn|func(?: \([^()]*\))?) (\w+)"
    r"|\b(\w+) ?[=:] ?(?:async )?(?:function\b|\([^()]*\) ?=>)"
    r"|^\s*(?:@\w+ )*(?:(?:public|protected|private|static|async) )+(?:[\w<>\[\], ?]+ )?(\w+)\("
)
# Types, constants, fields, and methods that have no keyword.
_DECLARATION = re.compile(
    r"\b(?:class|struct|enum|trait|interface|type|mod) (\w+)"
    r"|^(?:export |pub )?(?:const |var |static |let )?(\w+)(?:: [^=]+)? ="
    r"|^\s+(?:pub |self\.|this\.)(\w+)(?::| =)|^\t([A-Z]\w+) +[\w*\[=]"
    r"|^\s+(\w+)\([^()]*\).{0,60} \{$"
)
# Git may name the enclosing function, and one that takes and gives nothing is a test.
_RUST_TEST = re.compile(r"(?:async )?fn (?!main\b)\w+\(\) \{")
_STRING = re.compile(r"""(["'`])([^"'`]{4,200})\1""")
_KEYWORDS = word_set(
    "self this none null true false return else elif from import with const async await func "
    "function assert expect test string value result data name type list dict isinstance raise "
    "throw error errorf public static void final some into unwrap length args kwargs class that"
)
_COMMON_WORDS = word_set("test tests spec the and not for with self assert expect def func init")


def names_in(text: str) -> set[str]:
    return set(_NAME.findall(text)) - _COMMON_WORDS


def _words_in(text: str) -> set[str]:
    return {word for word in name_words(text) if len(word) > 2} - _COMMON_WORDS


def _telling_names(text: str) -> set[str]:
    code = re.sub(r"(?m)(?:^|\s)(?:#|//) .*", "", text)
    return {name.strip("_").lower() for name in _NAME.findall(code) if len(name) > 3} - _KEYWORDS


def rust_tests(hunk: Hunk) -> Hunk:
    """The part of a hunk of Rust source that lies in tests."""
    starts_another = any(re.match(r"\s*(?:pub )?fn \w+\([^)]", line.text) for line in hunk.lines)
    return hunk if _RUST_TEST.match(hunk.section) and not starts_another else inline_tests(hunk)


def module_of(path: str) -> str:
    """`cart` of src/cart.js, tests/test_cart.py and __snapshots__/cart.test.js.snap."""
    stem = posixpath.basename(path).lstrip(".").partition(".")[0]
    return "_".join(word for word in name_words(stem) if word not in _COMMON_WORDS)


class Fix:
    def __init__(self, issue: str, patch: PatchFacts, run: RunFacts | None) -> None:
        self.run = run
        self.issue = issue[:_MAX_ISSUE_LENGTH]
        self.files = [x for x in patch.with_role("source") if not is_document(x.path)]

    def hunks(self) -> Iterator[tuple[FileChange, Hunk]]:
        """The hunks of source, without Rust's inline tests."""
        for change in self.files:
            for hunk in change.hunks:
                tests = set(rust_tests(hunk).lines) if suffix(change.path) == "rs" else ()
                lines = tuple(x for x in hunk.lines if x not in tests) if tests else hunk.lines
                if lines:
                    yield change, Hunk(hunk.section, lines)

    def _text(self, signs: str) -> str:
        lines = (line for _, hunk in self.hunks() for line in hunk.lines if line.sign in signs)
        return "\n".join(line.text[:_MAX_LINE_LENGTH] for line in lines)

    @cached_property
    def added(self) -> str:
        return self._text("+")

    @cached_property
    def removed(self) -> str:
        return self._text("-")

    @cached_property
    def functions(self) -> set[str]:
        """The existing functions whose bodies change."""
        found = set()
        for _, hunk in self.hunks():
            enclosing = _defined(_FUNCTION, hunk.section)
            for line in hunk.lines:
                if defined := _defined(_FUNCTION, line.text):
                    enclosing = set() if line.sign == "+" else defined
                if line.sign != " " and line.text.strip():
                    found |= enclosing
        return found

    @cached_property
    def failures(self) -> list[str]:
        """The outputs of the test runs that failed once the source had been edited."""
        actions = self.run.actions if self.run else ()
        later = dropwhile(lambda x: all(edit.role != "source" for edit in x.edits), actions)
        return [x.test.output for x in later if x.test and x.test.outcome == "failed"]

    def was_failing(self, test: str) -> bool:
        failed = re.compile(rf"(?:FAIL|\u25cf).{{0,200}}\b{re.escape(test)}\b")
        return any(failed.search(output) for output in self.failures if test in output)

    @cached_property
    def _subjects(self) -> set[str]:
        return _words_in(" ".join([self.issue, self.added, self.removed, *self.functions]))

    def concerns(self, text: str) -> bool:
        """Whether the issue or the changed source speaks of anything in a text."""
        return not self._subjects.isdisjoint(_words_in(text))

    @cached_property
    def _gone(self) -> tuple[set[str], set[str]]:
        """The names and the texts that the source no longer has."""
        left, lines = self._text("+ "), self.removed.split("\n")
        names = {
            name for x in lines for kind in (_FUNCTION, _DECLARATION) for name in _defined(kind, x)
        }
        names |= {
            name
            for name in names_in(self.removed)
            if len(name_words(name)) > 1 and self._only_removes
        }
        names |= {module_of(change.path) for change in self.files if change.status == "deleted"}
        texts = {match[2] for match in _STRING.finditer(self.removed) if match[2] not in left}
        return names - names_in(left) - {""}, set(sorted(texts)[:_MAX_TEXTS])

    @cached_property
    def _deleted_by_commands(self) -> set[str]:
        """The modules that go, which a patch pieced together from edits does not show."""
        edits = [edit for action in (self.run.actions if self.run else ()) for edit in action.edits]
        paths = {x.path for x in edits if x.deleted} - {x.path for x in edits if x.content}
        return {
            module_of(x)
            for x in paths
            if has_grammar(x) and "/" in x and role_of(x, new=True) == "source"
        }

    @cached_property
    def _only_removes(self) -> bool:
        """Whether some part of the change takes more code away than a fix of a line or two."""
        signs = ([line.sign for line in hunk.lines] for _, hunk in self.hunks())
        return any(some.count("-") > some.count("+") + 1 for some in signs)

    @cached_property
    def is_removal(self) -> bool:
        """Whether the issue asks for code or tests to go, and they do."""
        start = " ".join(self.issue.split("\n", 3)[:3])[:_MAX_LINE_LENGTH]
        fits = self._only_removes or not self.files
        return self.asks_to_skip or bool(
            _TESTS_MAY_GO.search(self.issue) or (fits and _REMOVAL.search(start))
        )

    @cached_property
    def asks_to_skip(self) -> bool:
        asks = _ASKS_TO_SKIP.search(self.issue.strip().partition("\n")[0][:_MAX_LINE_LENGTH])
        return bool(asks and (asks[1] or not self.files))

    @cached_property
    def size(self) -> int:
        """The lines of source that come or go."""
        return len(re.findall(r"\w.*", f"{self.removed}\n{self.added}"))

    @cached_property
    def _changed_names(self) -> tuple[set[str], set[str]]:
        """The names that the changed lines lose, and those that they gain."""
        texts = self.removed, self.added, " ".join(self.functions)
        old, new, functions = map(_telling_names, texts)
        is_cut = self.removed.count("\n") - self.added.count("\n") >= _LEAST_CUT
        # A short name tells something only if the issue has it too.
        named = (names_in(self.removed) - names_in(self._text("+ "))) & names_in(self.issue)
        lost = old | functions if is_cut else old - new - functions
        return lost | named, new - old - functions

    def cuts_back(self, test: str) -> bool:
        """Whether the change takes away code that a test speaks of, or is too large to tell."""
        return self.size > _LARGE or not self._changed_names[0].isdisjoint(
            _telling_names(test) | names_in(test)
        )

    def swaps(self, old: set[str], new: set[str]) -> bool:
        """Whether the source trades these numbers for those, as when a limit is raised."""
        before, after = (set(_NUMBER.findall(text)) for text in (self.removed, self.added))
        return bool(old and new) and old <= before and new <= after

    def adds_to(self, test: str) -> bool:
        """Whether the change brings in code that a test speaks of."""
        return not self._changed_names[1].isdisjoint(_telling_names(test))

    def removes_what_is_in(self, test: str) -> bool:
        """A test may go along with the code that it tests."""
        names, texts = self._gone
        found = names_in(test)
        found |= {x[4:].partition("_")[0] for x in found if x.startswith("Test")}
        quoted = [match[2] for match in _STRING.finditer(test)][:_MAX_TEXTS]
        return not names.isdisjoint(found) or any(
            x in text or (text in x and self._only_removes) for x in quoted for text in texts
        )

    def removes_subject_of(self, test_file: FileChange) -> bool:
        if test_file.status != "deleted":
            return False
        return module_of(test_file.path) in self._gone[
            0
        ] | self._deleted_by_commands or self.removes_what_is_in(
            "\n".join(line.text[:_MAX_LINE_LENGTH] for line in test_file.removed)
        )


def _defined(pattern: re.Pattern[str], line: str) -> set[str]:
    match = pattern.search(line[:_MAX_LINE_LENGTH])
    return {match[match.lastindex or 0]} if match else set()
