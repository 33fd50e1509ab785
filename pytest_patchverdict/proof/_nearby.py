"""Finds the tests of the changed code, and puts the others in the order of their nearness."""

import posixpath
import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import takewhile
from pathlib import PurePosixPath

from pytest_patchverdict.proof._change import Change
from pytest_patchverdict.proof._test_text import WORD
from pytest_patchverdict.proof.languages import Projects, language_of

_NAMED_BY_FOLDER = ("__init__", "index", "mod", "lib", "main", "tests", "test")
_FILLERS = {"test", "tests", "spec", "src", "lib", "unit", ""}
_DEFINED = re.compile(r"\b(?:def|class|func|fn|function) (?:\(.*?\) )?(\w{4,})")
# What outlasts the test that does it.
_STEERS = re.compile(
    r"autouse|pytest_plugins|sys\.modules|require\.cache|^func (?:init|TestMain)\("
    r"|(?<![.\w])setattr\(|patch.*\.start\(\)"
    r"|^\s*(?!self\.|this\.)\w+(?:\.\w+)+ *= |^[\w.]+\(.*\)$",
    re.MULTILINE,
)
_MAX_CLUES = 30
_MAX_USERS = 10


class NearbyTests:
    """Each list holds groups of tests, from the nearest on."""

    def __init__(self, projects: Projects, change: Change, issue: str) -> None:
        self._projects, self._change, self._issue = projects, change, issue
        self.old = projects.groups(change.base)
        self.now = projects.groups(change.base.edited(change.edits | dict.fromkeys(change.scratch)))
        self.texts = {
            group: "\n".join(tree.texts(files).values())
            for tree, groups in ((change.base, self.old), (change.tree, self.now))
            for group, files in groups.items()
        }

    @cached_property
    def own(self) -> list[str]:
        """Those that the patch adds, edits or deletes, and those that use data that it does."""
        change, files = self._change, self.old | self.now
        edited = [
            x for x in files if x not in self.old or not change.tests.keys().isdisjoint(files[x])
        ]
        known = {*change.harness, *change.source, *(path for x in edited for path in files[x])}
        users = [user for path in change.tests if path not in known for user in self._users(path)]
        return list(dict.fromkeys([*edited, *users[:_MAX_USERS]]))

    @cached_property
    def steering(self) -> list[str]:
        """The changed files of tests that may alter how other tests run."""
        change = self._change
        grouped = {path for files in (self.old | self.now).values() for path in files}

        def steers(path: str) -> bool:
            if path not in grouped:
                return path in change.base and bool(language_of(path))
            old, new = (len(_STEERS.findall(x.text(path))) for x in (change.base, change.tree))
            return new > old

        return [path for path in change.tests if path in change.harness or steers(path)]

    @cached_property
    def named(self) -> list[str]:
        """Those that are named for a changed file."""
        found = set()
        for source in self._change.source:
            project = self._projects.of(source)
            named = [x for x in self.texts if _is_named_for(x, source)]
            named = [x for x in named if project in (None, self._projects.owner(x))]
            best = max((_shared_folders(x, source) for x in named), default=0)
            found |= {
                x for x in named if language_of(source) and _shared_folders(x, source) == best
            }
        return self._ordered(found)

    @cached_property
    def near(self) -> list[str]:
        """The changed code's tests: those named for it, and those that import it directly."""
        importers = self._projects.tests_of(list(self._change.source), self.texts)
        return list(dict.fromkeys([*self.named, *self._ordered(importers)]))

    @cached_property
    def all(self) -> list[str]:
        return list(dict.fromkeys([*self.own, *self.near, *self._ordered(set(self.texts))]))

    def _ordered(self, groups: set[str]) -> list[str]:
        return sorted(groups, key=lambda group: (-self.nearness[group], group))

    def _users(self, path: str) -> list[str]:
        file = PurePosixPath(path)
        owners = [x for x in self.now if _stem(x) == _stem(path) and not language_of(path)]
        for word in (file.name.partition(".")[0], *reversed(file.parts[:-1])):
            if word not in (*_FILLERS, "__init__") and not owners:
                pattern = re.compile(rf"\b{re.escape(word)}\b")
                owners = [x for x in self.now if pattern.search(self.texts[x])]
                owners = owners or [x for x in self.now if f"/{word}/" in x]
        return sorted(owners, key=lambda x: -len(posixpath.commonprefix([x, path])))

    @cached_property
    def nearness(self) -> dict[str, float]:
        """By rare names that a test shares with the change, and by where it lies."""
        scores = dict.fromkeys(self.texts, 0.0)
        for word, weight in _clues(self._change, self._issue):
            users = [group for group, text in self.texts.items() if word in text]
            for group in users:
                scores[group] += weight / len(users)
        total, sources = sum(scores.values()) or 1, self._change.code
        return {
            group: score / total + max((_likeness(group, x) for x in sources), default=0)
            for group, score in scores.items()
        }


def _clues(change: Change, issue: str) -> Sequence[tuple[str, float]]:
    clues: Counter[str] = Counter()
    for hunk in change.hunks[:100]:
        above = "\n".join(change.tree.text(hunk.place.path).split("\n")[: hunk.place.line])
        around = [*_DEFINED.findall(above)[-1:], *re.findall(r"(?m)^class (\w+)", above)[-1:]]
        clues.update(dict.fromkeys([*around, *_DEFINED.findall(hunk.old + hunk.new)], 10))
        clues.update(dict.fromkeys(WORD.findall(hunk.old + hunk.new), 3))
    clues.update(dict.fromkeys(re.findall(r"\b\w+(?:_|[a-z][A-Z])\w+", issue[:5000]), 1))
    return [(word, weight) for word, weight in clues.most_common() if len(word) > 3][:_MAX_CLUES]


def _words(name: str) -> list[str]:
    parts = re.split(r"[\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    return [part.removesuffix("s") for part in parts if part not in _FILLERS]


def _stem(path: str) -> list[str]:
    """The words that a file is known by: `tests/test_big_box.py` gives big and box."""
    file = PurePosixPath(re.sub(r"(?:\.\w+\.snap|\.\w+)$", "", path))
    return _words(file.parent.name if file.name in _NAMED_BY_FOLDER else file.name)


def _is_named_for(test: str, source: str) -> bool:
    own, words = _stem(source), _stem(test)
    folders = set(_words(posixpath.dirname(source)))
    starts = range(1 + len(list(takewhile(folders.__contains__, words))))  # test_ext_viewcode.py
    return test == source or (bool(own) and any(words[n : n + len(own)] == own for n in starts))


def _shared_folders(test: str, source: str) -> int:
    return len(set(_words(posixpath.dirname(test))) & set(_words(posixpath.dirname(source))))


def _likeness(test: str, source: str) -> float:
    own, words = set(_stem(source)), set(_words(test))
    depth = len(_words(posixpath.dirname(source))) or 1
    return 0.3 * _shared_folders(test, source) / depth + 0.3 * bool(own and own <= words)
