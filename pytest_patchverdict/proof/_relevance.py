"""Ranks a repository's files, and parts of them, by how much they have to do with some text."""

import math
import posixpath
import re
import sys
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise

from pytest_patchverdict.patch import is_test_path
from pytest_patchverdict.proof._workspace import Workspace
from pytest_patchverdict.proof.languages import language_of

Texts = Mapping[str, str]  # by path

_NAME = re.compile(r"[A-Za-z_]\w{2,}")
_DEFINED = re.compile(
    r"\b(?:def|class|fn|func(?: \([^)\n]*\))?|function|struct|enum|trait|type|interface) +(\w+)"
)
_KEPT_TEXTS = 8192  # each file is ranked several times for one patch
_BLOCK_LINES = 30
_LONGEST_LINE = 300
_SHARE_OF_BEST = 0.3  # of the score; a file below it is hardly related


def texts_of(workspace: Workspace) -> tuple[Texts, Texts]:
    """The base commit's source files and its files of tests."""
    base = workspace.base
    tests = (path for files in workspace.projects.groups(base).values() for path in files)
    sources = (path for path in base if language_of(path) and not is_test_path(path))
    return base.texts(sources), base.texts(filter(is_test_path, tests))


def ranked(about: str, texts: Texts, clues: Mapping[str, float]) -> list[str]:
    """The paths that are related to that text at all, from the most related on."""
    scores = {path: _relevance(path, text, clues, about) for path, text in texts.items()}
    least = _SHARE_OF_BEST * max(scores.values(), default=0)
    return sorted((x for x in scores if scores[x] >= least), key=lambda x: (-scores[x], x))


def nearest_test(about: str, tests: Texts, sources: Sequence[str] = ()) -> str | None:
    """The file of tests that shares most with that text, or is named for one of the sources."""
    clues = weighed(about, tests.values())

    def nearness(path: str) -> float:
        named_for = sum(_is_named_for(path, x) / rank for rank, x in enumerate(sources, 1))
        return (1 + 4 * named_for) * (1 + _relevance(path, tests[path], clues, about))

    return max(sorted(tests), key=nearness, default=None)


def excerpt(text: str, clues: Mapping[str, float], most: int) -> str:
    """The opening, which has the imports, and then the blocks of lines that match best."""
    if len(text) <= most:
        return text
    lines = [line[:_LONGEST_LINE] for line in text.splitlines()]
    blocks = ["\n".join(lines[at : at + _BLOCK_LINES]) for at in range(0, len(lines), _BLOCK_LINES)]
    own = [_matches(block, clues) for block in blocks]
    # A definition runs on past the block that names it.
    scores = [math.inf, *(now + before / 2 for before, now in pairwise(own))]
    kept, size = set[int](), 0
    for index in sorted(range(len(blocks)), key=lambda index: -scores[index]):
        size += len(blocks[index])
        if size > most and kept:
            break
        kept.add(index)
    shown = (
        block if index in kept else "[lines left out]"
        for index, block in enumerate(blocks)
        if index in kept or index - 1 in kept
    )
    return "\n".join(shown)


def weighed(about: str, texts: Iterable[str]) -> dict[str, float]:
    """The fewer files hold a word, the better it points to them."""
    words = set(_NAME.findall(about))
    holders = [words & _names(text)[0] for text in texts]
    spread = Counter(word for held in holders for word in held)
    return {word: math.log(1 + len(holders) / spread[word]) ** 2 for word in sorted(spread)}


@lru_cache(maxsize=_KEPT_TEXTS)
def _names(text: str) -> tuple[frozenset[str], frozenset[str]]:
    """Those that it uses, and those that it defines."""
    return frozenset(map(sys.intern, set(_NAME.findall(text)))), frozenset(_DEFINED.findall(text))


def _matches(text: str, clues: Mapping[str, float]) -> float:
    used, defined = _names(text)
    return sum(weight * (1 + 4 * (x in defined)) for x, weight in clues.items() if x in used)


def _relevance(path: str, text: str, clues: Mapping[str, float], issue: str) -> float:
    """A long file matches by chance. One that the issue names, as in a traceback, does not."""
    module = path.rpartition(".")[0].split("/")[-2:]
    is_named = "/".join(module) in issue or ".".join(module) in issue
    return (1 + 2 * is_named) * (1 + _matches(text, clues)) / math.pow(1000 + len(text), 0.3)


def _is_named_for(test: str, source: str) -> bool:
    return posixpath.basename(source).partition(".")[0].strip("_") in test
