"""Finds the tests of the changed modules, and puts the others in the order of their nearness."""

import posixpath
import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import takewhile
from pathlib import PurePosixPath

from pytest_patchverdict.proof._bench import Bench
from pytest_patchverdict.proof._change import PatchParts
from pytest_patchverdict.proof._rust import has_edited_examples
from pytest_patchverdict.proof._source import WORD
from pytest_patchverdict.proof._types import SUITE
from pytest_patchverdict.proof.runners._cargo import DOCUMENTATION
from pytest_patchverdict.proof.runners._choice import language_of

_NAMED_BY_FOLDER = ("__init__", "index", "mod", "lib", "main", "tests", "test")
_FILLERS = {"test", "tests", "spec", "src", "lib", "unit", ""}
_DEFINED = re.compile(r"\b(?:def|class|func|fn|function) (?:\(.*?\) )?(\w{4,})")
_TEST_NAME = re.compile(r"(?:(?:^|/)test_\w+|[._](?:test|spec))\.\w+$")
_MAX_CLUES = 30
_MAX_USERS = 10


class NearbyTests:
    """Each list holds files of tests, as the patch leaves them."""

    def __init__(self, bench: Bench, patch: PatchParts, issue: str) -> None:
        self._runners, self._patch, self._issue = bench.runners, patch, issue

    @cached_property
    def _texts(self) -> dict[str, str]:
        """Of every test file in the languages that the patch touches."""
        patch = self._patch
        languages = {language_of(path) for path in (*patch.source, *patch.tests)} - {None}
        among = [x for x in patch.tree if x not in patch.scratch and language_of(x)]
        among = [path for path in among if not languages or language_of(path) in languages]
        files = self._runners.test_files(patch.tree, among)
        return dict.fromkeys(files, "") | patch.tree.texts(files)

    @cached_property
    def in_other_languages(self) -> list[str]:
        """Known by their names alone, as no toolchain is asked about them."""
        patch = self._patch
        touched = {language_of(path) for path in (*patch.source, *patch.tests)} | {None}
        if SUITE in self._texts or touched == {None}:
            return []
        return [x for x in patch.tree if _TEST_NAME.search(x) and language_of(x) not in touched]

    @cached_property
    def edited(self) -> list[str]:
        """Those that the patch adds or edits, and those that use a helper or data that it does."""
        patch = self._patch
        if SUITE in self._texts:
            return [SUITE] if patch.tests else []
        own = [
            x for x in self._texts if x in patch.tests or (x in patch.edits and x not in patch.base)
        ]
        users = [user for path in self.support for user in self._users(path)]
        crates = self._runners.grouped(self._documented)
        examples = [
            x for x in self._texts if x.endswith(DOCUMENTATION) and self._runners.of(x) in crates
        ]
        return list(dict.fromkeys([*own, *examples, *users[:_MAX_USERS]]))

    @cached_property
    def _documented(self) -> list[str]:
        """The Rust files in whose documentation the patch edits an example."""
        base, tests = self._patch.base, self._patch.tests
        return [
            path
            for path, blob in tests.items()
            if path.endswith(".rs") and blob and (old := base.blob(path))
            if has_edited_examples(old.content, blob.content)
        ]

    @cached_property
    def support(self) -> list[str]:
        """The changed files that serve tests and hold none."""
        known = {*self._texts, *self.deleted, *self._documented}
        others = (path for path in self._patch.tests if path not in known)
        return [path for path in others if posixpath.basename(path) != "Cargo.toml"]

    @cached_property
    def deleted(self) -> list[str]:
        gone = [path for path in self._patch.tests if path not in self._texts]
        had = [] if SUITE in self._texts else self._runners.test_files(self._patch.base, gone)
        return [path for path in had if path not in self._texts]

    def _users(self, path: str) -> list[str]:
        file = PurePosixPath(path)
        owners = [x for x in self._texts if _stem(x) == _stem(path) and file.suffix != ".py"]
        for word in (file.name.partition(".")[0], *reversed(file.parts[:-1])):
            if word not in (*_FILLERS, "conftest", "__init__") and not owners:
                pattern = re.compile(rf"\b{re.escape(word)}\b")
                owners = [x for x, text in self._texts.items() if pattern.search(text)]
                owners = owners or [x for x in self._texts if f"/{word}/" in x]
        return sorted(owners, key=lambda x: -len(posixpath.commonprefix([x, path])))

    @cached_property
    def of_modules(self) -> list[str]:
        if SUITE in self._texts:
            return [SUITE]
        return sorted({x for own in self.by_module.values() for x in own}, key=self._order)

    @cached_property
    def by_module(self) -> dict[str, list[str]]:
        """Those named for each changed module, or else those that import it directly."""
        if SUITE in self._texts:
            return {}
        found = {}
        for source in self._patch.code:
            runner, language = self._runners.of(source), language_of(source)
            same = {x: y for x, y in self._texts.items() if language_of(x) is language}
            same = {x: y for x, y in same.items() if not (runner and runner.has_only_examples(x))}
            named = [x for x in same if self._runners.of(x) is runner and _is_named_for(x, source)]
            best = max((_shared_folders(x, source) for x in named), default=0)
            named = [x for x in named if _shared_folders(x, source) == best]
            found[source] = named or (runner.importers(source, same) if runner else [])
        return found

    @cached_property
    def others(self) -> list[str]:
        taken = {*self.edited, *self.of_modules}
        return sorted((path for path in self._texts if path not in taken), key=self._order)

    def _order(self, path: str) -> tuple[float, str]:
        return -self.nearness[path], path

    @cached_property
    def nearness(self) -> dict[str, float]:
        """By rare names that a test shares with the change, and by where it lies."""
        scores = dict.fromkeys(self._texts, 0.0)
        for word, weight in _clues(self._patch, self._issue):
            users = [path for path, text in self._texts.items() if word in text]
            for path in users:
                scores[path] += weight / len(users)
        total, sources = sum(scores.values()) or 1, self._patch.code
        return {
            path: score / total + max((_likeness(path, x) for x in sources), default=0)
            for path, score in scores.items()
        }


def _clues(patch: PatchParts, issue: str) -> Sequence[tuple[str, float]]:
    clues: Counter[str] = Counter()
    for hunk in patch.hunks:
        above = "\n".join(patch.tree.text(hunk.path).split("\n")[: hunk.line])
        around = [*_DEFINED.findall(above)[-1:], *re.findall(r"(?m)^class (\w+)", above)[-1:]]
        clues.update(dict.fromkeys([*around, *_DEFINED.findall(hunk.old + hunk.new)], 10))
        clues.update(dict.fromkeys(WORD.findall(hunk.old + hunk.new), 3))
    clues.update(dict.fromkeys(re.findall(r"\b\w+(?:_|[a-z][A-Z])\w+", issue[:5000]), 1))
    return [(word, weight) for word, weight in clues.most_common() if len(word) > 3][:_MAX_CLUES]


def _words(name: str) -> list[str]:
    return [x.removesuffix("s") for x in re.split(r"[\W_]+", name.lower()) if x not in _FILLERS]


def _stem(path: str) -> list[str]:
    """The words that a file is known by: `tests/test_big_box.py` gives big and box."""
    file = PurePosixPath(re.sub(r"(?:\.\w+\.snap|\.\w+)$", "", path))
    return _words(file.parent.name if file.name in _NAMED_BY_FOLDER else file.name)


def _is_named_for(test: str, source: str) -> bool:
    if source.endswith(".go") and posixpath.dirname(test) != posixpath.dirname(source):
        return False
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
