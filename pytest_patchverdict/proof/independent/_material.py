"""Chooses what a writer of tests is shown, from the issue and the base commit alone."""

import math
import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from pytest_patchverdict.patch import is_test_path
from pytest_patchverdict.proof._bench import Bench
from pytest_patchverdict.proof.runners._choice import language_of

Texts = Mapping[str, str]  # by path

_NAME = re.compile(r"[A-Za-z_]\w{2,}")
_DEFINED = re.compile(
    r"\b(?:def|class|fn|func(?: \([^)\n]*\))?|function|struct|enum|trait|type|interface) +(\w+)"
)
_SOURCE_FILES = 3
_SOURCE_CHARACTERS = 9_000  # of each file
_TEST_CHARACTERS = 6_000
_BLOCK_LINES = 30
_LONGEST_LINE = 300
_SHARE_OF_BEST = 0.3  # of the score; a file below it is hardly related


class Material(NamedTuple):
    sources: dict[str, str]  # excerpts by path, the most relevant first
    neighbour: str | None  # the path of a file of tests, if the project has any
    example: str = ""  # an excerpt of it


def texts_of(bench: Bench, wanted: Callable[[str], object]) -> tuple[Texts, Texts]:
    """The base commit's source files and its files of tests, of those that are wanted."""
    paths = [path for path in bench.base if language_of(path) and wanted(path)]
    tests = [path for path in paths if is_test_path(path)]
    if not bench.runners.command:
        tests = bench.runners.test_files(bench.base, tests)
    return bench.base.texts(x for x in paths if not is_test_path(x)), bench.base.texts(tests)


def choose_material(issue: str, sources: Texts, tests: Texts) -> Material:
    clues = _weighed(issue, sources.values())
    scores = {path: _relevance(path, text, clues, issue) for path, text in sources.items()}
    ranked = sorted(scores, key=lambda path: (-scores[path], path))[:_SOURCE_FILES]
    chosen = [path for path in ranked if scores[path] >= _SHARE_OF_BEST * scores[ranked[0]]]
    excerpts = {path: excerpt(sources[path], clues, _SOURCE_CHARACTERS) for path in chosen}
    tests = {x: y for x, y in tests.items() if language_of(x) is language_of(chosen[0])}
    neighbour = nearest_test(issue, tests, chosen)
    example = excerpt(tests[neighbour], clues, _TEST_CHARACTERS) if neighbour else ""
    return Material(excerpts, neighbour, example)


def nearest_test(about: str, tests: Texts, sources: Sequence[str] = ()) -> str | None:
    """The file of tests that shares most with that text, or is named for one of the sources."""
    clues = _weighed(about, tests.values())

    def nearness(path: str) -> float:
        named_for = sum(_is_named_for(path, x) / rank for rank, x in enumerate(sources, 1))
        return (1 + 4 * named_for) * (1 + _relevance(path, tests[path], clues, about))

    return max(sorted(tests), key=nearness, default=None)


def new_test_path(near: str, label: str) -> str:
    """Beside that file, and named so that the runner of its language finds it."""
    folder, name = posixpath.split(near)
    endings, label = name.partition(".")[2], re.sub(r"\W", "_", label)
    if endings == "rs":  # only the crate's tests folder needs no `mod` line
        crate = re.sub(r"(?:^|/)(?:src|tests)(?:/.*)?$", "", folder)
        return posixpath.join(crate, "tests", f"{label}.rs")
    if endings == "go":
        return posixpath.join(folder, f"{label}_test.go")
    folder = folder if is_test_path(near) else "tests"
    if endings == "py":
        is_suffixed = name.endswith("_test.py")
        return posixpath.join(folder, f"{label}_test.py" if is_suffixed else f"test_{label}.py")
    return posixpath.join(folder, f"{label}.{endings if is_test_path(near) else 'test.' + endings}")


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


def _weighed(about: str, texts: Iterable[str]) -> dict[str, float]:
    """The fewer files hold a word, the better it points to them."""
    words = set(_NAME.findall(about))
    holders = [words.intersection(_NAME.findall(text)) for text in texts]
    spread = Counter(word for held in holders for word in held)
    return {word: math.log(1 + len(holders) / spread[word]) ** 2 for word in sorted(spread)}


def _matches(text: str, clues: Mapping[str, float]) -> float:
    used, defined = set(_NAME.findall(text)), set(_DEFINED.findall(text))
    return sum(weight * (1 + 4 * (x in defined)) for x, weight in clues.items() if x in used)


def _relevance(path: str, text: str, clues: Mapping[str, float], issue: str) -> float:
    """A long file matches by chance. One that the issue names, as in a traceback, does not."""
    module = path.rpartition(".")[0].split("/")[-2:]
    is_named = "/".join(module) in issue or ".".join(module) in issue
    return (1 + 2 * is_named) * (1 + _matches(text, clues)) / math.pow(1000 + len(text), 0.3)


def _is_named_for(test: str, source: str) -> bool:
    return posixpath.basename(source).partition(".")[0].strip("_") in test
