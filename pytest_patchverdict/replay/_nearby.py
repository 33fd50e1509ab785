"""Finds the existing tests that are most likely to exercise a change."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from pytest_patchverdict.facts import FileChange, is_test_path
from pytest_patchverdict.replay._python import test_functions
from pytest_patchverdict.replay._types import Job

_MAX_FILES = 3
_SHARE_OF_BEST = 0.2  # of the score; a file below it is hardly related
_SECONDS_FOR_A_FILE = 0.8
_COMMON_SHARE = 0.2  # a name that is in more of the test files than this points to none
_NAME = re.compile(r"[A-Za-z_]\w{3,}")
_DEFINED = re.compile(r"\b(?:def|class) (\w+)")


def nearby_jobs(tree: Path, changes: Sequence[FileChange], issue: str) -> list[Job]:
    """`changes` are those of all the attempts, so a file that many edit counts for more."""
    texts = {
        name: path.read_text("utf-8", "replace")
        for path in sorted(tree.glob("**/*test*.py"))
        if is_test_path(name := path.relative_to(tree).as_posix())
        and not path.is_symlink()
        and path.is_file()
    }
    texts = {name: text for name, text in texts.items() if "def test" in text}
    names = {name: set(_NAME.findall(text)) for name, text in texts.items()}
    spread = Counter(word for words in names.values() for word in words)
    clues = _clues(changes, issue)
    telling = {
        word: weight / spread[word]
        for word, weight in clues.items()
        if 0 < spread[word] <= max(_COMMON_SHARE * len(texts), 2)
    }
    total = sum(telling.values()) or 1
    scores = {
        name: sum(_likeness(name, change.path) for change in changes) / len(changes)
        + sum(telling[word] for word in sorted(names[name] & telling.keys())) / total
        for name in texts
    }
    enough = _SHARE_OF_BEST * max(scores.values(), default=0)
    chosen = sorted((x for x in scores if scores[x] > enough), key=lambda name: -scores[name])
    return [_job(name, texts[name], clues) for name in chosen[:_MAX_FILES]]


def _clues(changes: Sequence[FileChange], issue: str) -> dict[str, float]:
    clues = dict.fromkeys(sorted(set(_NAME.findall(issue[:5000]))), 0.1)
    for hunk in (hunk for change in changes for hunk in change.hunks):
        changed = " ".join(line.text for line in hunk.lines if line.sign != " ")
        around = " ".join([hunk.section, *(line.text for line in hunk.lines)])
        for weight, words in ((0.3, _NAME.findall(changed)), (1, _DEFINED.findall(around))):
            for word in sorted(set(words)):
                clues[word] = clues.get(word, 0) + weight / len(changes)
    return clues


def _likeness(test: str, source: str) -> float:
    """How far a test file is named and placed after a source file."""
    test_path, source_path = PurePosixPath(test), PurePosixPath(source)
    module = source_path.parent if source_path.stem == "__init__" else source_path
    words = set(re.split(r"[_/]", str(test_path.with_suffix("")))) - {"test", "tests", ""}
    own = set(module.stem.split("_")) - {""}
    folders = {part.strip("_s") for part in module.parent.parts[1:]}
    in_folder = len(folders & {word.strip("s") for word in words}) / (len(folders) or 1)
    if not own <= words:
        return 0.3 * in_folder
    return 0.5 + 0.5 * in_folder + 0.5 * len(own) / len(test_path.stem.split("_"))


def _job(name: str, text: str, clues: dict[str, float]) -> Job:
    tests = {test: set(_NAME.findall(body)) for test, body in test_functions(text).items()}
    spread = Counter(word for words in tests.values() for word in words)

    def relevance(test: str) -> float:
        words = sorted(tests[test] | set(test.split("_")) | {test.removeprefix("test_")})
        return sum(clues.get(word, 0) / (spread[word] + 1) for word in words)

    order = sorted(tests, key=lambda test: -relevance(test))
    return Job(kind="tests", target=name, select=tuple(order), budget=_SECONDS_FOR_A_FILE)
