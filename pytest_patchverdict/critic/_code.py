"""Chooses the code that a reviewer would open, within a number of characters."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from itertools import groupby
from typing import NamedTuple

from pytest_patchverdict.critic._asking import quoted
from pytest_patchverdict.patch import is_test_path
from pytest_patchverdict.proof import (
    WORD,
    Change,
    Tree,
    Workspace,
    definitions,
    excerpt,
    language_of,
    nearest_test,
    ranked,
    texts_of,
    weighed,
)

_MAX_FILES = 15  # that are split into parts
_PART_LINES = 70
_OPENING_LINES = 30
_AROUND_LINES = 12
_LONGEST_LINE = 400
_EXAMPLE_CHARACTERS = 4_000
_SHARE_OF_BEST = 0.15  # of the score; a part below it is hardly related
_TELLING_LINE = 16  # characters


class Part(NamedTuple):
    """A definition, or a stretch of a long one. Lines count from 0, and `end` is not its own."""

    path: str
    start: int
    end: int
    name: str = ""


class Example(NamedTuple):
    """Where a new file of tests goes, and what its neighbour looks like."""

    near: str
    text: str

    def path(self, label: str) -> str:
        language = language_of(self.near)
        assert language is not None
        return language.new_test_path(self.near, label)


class Code:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._texts = tree.texts(x for x in tree if language_of(x) and not is_test_path(x))
        self._lines: dict[str, list[str]] = {}
        self._shown: set[tuple[str, int]] = set()

    def around(self, change: Change, issue: str, most: int) -> str:
        """The changed functions, then their callers, namesakes, and code with the same lines."""
        hunks = [hunk for hunk in change.hunks if hunk.place.path in self._texts]
        parts = {path: list(self._parts(path)) for path in {hunk.place.path for hunk in hunks}}
        changed: list[Part] = []
        for place, _, new, _ in hunks:
            path, first, last = place.path, place.line - 1, place.line + new.count("\n")
            changed += [x for x in parts[path] if x.start < last and first < x.end]
            changed.append(Part(path, max(0, first - _AROUND_LINES), last + _AROUND_LINES))
        openings = [Part(path, 0, _OPENING_LINES) for path in sorted(parts)]
        names = {part.name for part in changed if part.name[:2] not in ("", "__")}
        lines = (line.strip() for hunk in hunks for line in hunk.old.splitlines())
        gone = {line for line in lines if len(line) >= _TELLING_LINE}
        about = "\n".join([issue, *sorted(names), *(hunk.old + hunk.new for hunk in hunks)])
        clues = weighed(about, self._texts.values())
        clues |= {name: 3 * clues[name] for name in names & clues.keys()}
        twins = [path for path, text in self._texts.items() if any(x in text for x in gone)]
        users = [path for path, text in self._texts.items() if any(f"{x}(" in text for x in names)]
        paths = [*sorted(parts), *twins[:4], *users[:6], *ranked(about, self._texts, clues)]

        def boost(text: str) -> float:
            return 1 + 3 * any(x in text for x in gone) + 2 * any(f"{x}(" in text for x in names)

        related = self._related(paths, clues, boost, known=changed)
        whole = [Part(path, 0, len(self._lines_of(path))) for path in sorted(parts)]
        return self._show([*changed, *openings, *related, *whole], most)

    def about(self, issue: str, most: int) -> str:
        clues = weighed(issue, self._texts.values())
        paths = self.ranked(issue)
        related = self._related(paths, clues, lambda text: 1)
        openings = [Part(path, 0, _OPENING_LINES) for path in paths[:1]]
        small = [
            Part(x, 0, len(self._lines_of(x))) for x in paths[:1] if len(self._texts[x]) < most / 2
        ]
        return self._show([*small, *openings, *related], most)

    def named(self, wanted: Iterable[str], most: int) -> str:
        """Each is a file's path, a definition's name, or both with `::` between."""
        parts: list[Part] = []
        for entry in wanted:
            path, _, name = (f"{entry}::" if entry in self._tree else entry).rpartition("::")
            name = (WORD.findall(name) or [""])[-1]
            pattern = re.compile(rf"\b{name}\b")
            found = (x for x, text in self._texts.items() if name in text and pattern.search(text))
            for file in (
                [path] if path in self._tree and language_of(path) else [*found][:60] * bool(name)
            ):
                parts += self._parts(file, name)
        return self._show(parts, most)

    def ranked(self, about: str) -> list[str]:
        return ranked(about, self._texts, weighed(about, self._texts.values()))

    def _related(
        self,
        paths: Iterable[str],
        clues: Mapping[str, float],
        boost: Callable[[str], float],
        known: Collection[Part] = (),
    ) -> list[Part]:
        scores = {}
        for rank, path in enumerate(list(dict.fromkeys(paths))[:_MAX_FILES]):
            for part in (part for part in self._parts(path) if part not in known):
                text = "\n".join(self._lines_of(path)[part.start : part.end])
                shared = sum(clues.get(word, 0) for word in sorted(set(WORD.findall(text))))
                score = (shared + 4 * clues.get(part.name, 0)) * boost(text)
                scores[part] = score / (200 + len(text)) ** 0.3 / (2 + rank) ** 0.5
        least = _SHARE_OF_BEST * max(scores.values(), default=0)
        return sorted((x for x in scores if scores[x] > least), key=lambda x: -scores[x])

    def _parts(self, path: str, name: str = "") -> Iterator[Part]:
        """Of the whole file, or of the definitions of that name."""
        source = self._tree.content(path)
        found = definitions(path, source)
        for key, each in found.items():
            if name and name not in (word for title in key for word in WORD.findall(title)[-1:]):
                continue
            inner = [
                x.start
                for x in found.values()
                if each.is_container and each.start < x.start < each.end
            ]
            start, end = (
                source.count(b"\n", 0, x) for x in (each.start, min(inner, default=each.end))
            )
            end += not inner
            for first in range(start, end, _PART_LINES):
                yield Part(path, first, min(end, first + _PART_LINES), each.name)
        for first in () if found or name else range(0, len(self._lines_of(path)), _PART_LINES):
            yield Part(path, first, first + _PART_LINES)

    def _lines_of(self, path: str) -> list[str]:
        if path not in self._lines:
            lines = self._tree.text(path).replace("\r\n", "\n").split("\n")
            self._lines[path] = [line[:_LONGEST_LINE] for line in lines]
        return self._lines[path]

    def _show(self, parts: Iterable[Part], most: int) -> str:
        """As many as fit, file by file. No line is shown twice."""
        chosen: dict[str, set[int]] = {}
        for path, start, end, _ in parts:
            lines = self._lines_of(path)
            new = [n for n in range(start, min(end, len(lines))) if (path, n) not in self._shown]
            if new and (size := 60 + sum(len(lines[n]) + 1 for n in new)) <= most:
                most -= size
                chosen.setdefault(path, set()).update(new)
                self._shown.update((path, n) for n in new)
        return "\n".join(self._file(path, numbers) for path, numbers in chosen.items())

    def _file(self, path: str, numbers: set[int]) -> str:
        lines, pieces = self._lines_of(path), []
        numbers |= {n for n in range(min(numbers), max(numbers)) if not lines[n].strip()}
        for is_shown, run in groupby(range(len(lines)), numbers.__contains__):
            stretch = list(run)
            if is_shown and (text := "\n".join(lines[n] for n in stretch)).strip():
                pieces.append(f"[from line {stretch[0] + 1}]\n{text}")
        return quoted("code", "\n".join(pieces), f'path="{path}"')


def example_for(workspace: Workspace, about: str, sources: list[str]) -> Example | None:
    """None where no test can be written, for want of source in a language that we run."""
    if not sources:
        return None
    tests = {
        x: y for x, y in texts_of(workspace)[1].items() if language_of(x) is language_of(sources[0])
    }
    near = nearest_test(about, tests, sources[:3])
    if near is None:
        return Example(sources[0], "")
    text = excerpt(tests[near], weighed(about, tests.values()), _EXAMPLE_CHARACTERS)
    return Example(near, quoted("existing_test", text, f'path="{near}"'))
