"""Nets a series of diffs, such as `git format-patch` writes, into one change for each file."""

import difflib
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from pytest_patchverdict.patch._types import FileChange, Hunk, Line

_MAX_FILE_LENGTH = 100_000  # lines
_MAX_ALIGNED_LINES = 2000
_CONTEXT = 3


class _MisfitError(Exception):
    """A diff does not follow from the one before it."""


def netted(changes: Sequence[FileChange]) -> list[FileChange]:
    """Changes of one file that do not follow from each other are left as they are."""
    histories: list[list[FileChange]] = []
    by_path: dict[str, list[FileChange]] = {}
    for change in changes:
        history = by_path.pop(change.old_path or change.path, [])
        if not history:
            histories.append(history)
        history.append(change)
        by_path[change.path] = history
    net = []
    for history in histories:
        try:
            net += history if len(history) == 1 else _net_change(history)
        except _MisfitError:
            net += history
    return net


def _net_change(history: list[FileChange]) -> list[FileChange]:
    first, last = history[0], history[-1]
    old_path = first.old_path or first.path
    if first.status == "added" and last.status == "deleted":
        return []
    file = _PartlyKnownFile()
    for change in history:
        file.apply(change)
    net = replace(
        last,
        status="modified",
        old_path=None,
        binary=any(change.binary for change in history),
        hunks=tuple(file.hunks()),
    )
    if first.status == "added":
        return [replace(net, status="added")]
    if last.status == "deleted":
        return [replace(net, status="deleted", path=old_path)]
    if old_path != last.path:
        return [replace(net, status="renamed", old_path=old_path)]
    return [net] if net.hunks or not all(change.hunks for change in history) else []


class _PartlyKnownFile:
    """A file of which only the lines in some hunks are known."""

    def __init__(self) -> None:
        self.length = 0  # of the old file, as far as any hunk reached
        self.old: dict[int, str] = {}
        self.sections: dict[int, str] = {}
        self.rows: list[int | str] = []  # an old line's index, or a new line's text

    def apply(self, change: FileChange) -> None:
        if change.status == "added" and self.rows:
            raise _MisfitError
        shift = 0
        for hunk in change.hunks:
            head = hunk.lines[0]
            at = max(head.number - 1 + (shift if head.sign == "-" else 0), 0)
            self._reach(at + sum(line.sign != "+" for line in hunk.lines))
            for line in hunk.lines:
                if line.sign == "+":
                    self.rows.insert(at, line.text)
                else:
                    self._learn(self.rows[at], line.text, hunk.section)
                if line.sign == "-":
                    del self.rows[at]
                at += line.sign != "-"
                shift += (line.sign == "+") - (line.sign == "-")

    def _reach(self, length: int) -> None:
        if length > _MAX_FILE_LENGTH:
            raise _MisfitError
        missing = max(length - len(self.rows), 0)
        self.rows += range(self.length, self.length + missing)
        self.length += missing

    def _learn(self, row: int | str, text: str, section: str) -> None:
        if isinstance(row, int):
            self.sections.setdefault(row, section)
            row = self.old.setdefault(row, text)
        if row != text:
            raise _MisfitError

    def hunks(self) -> Iterator[Hunk]:
        """Each stretch of known lines is compared with what has become of it."""
        old_start = new_start = 0
        unknown = [
            x for x in enumerate(self.rows) if isinstance(x[1], int) and x[1] not in self.old
        ]
        for new_end, row in [*unknown, (len(self.rows), self.length)]:
            old_end = int(row)
            old = [self.old[index] for index in range(old_start, old_end)]
            new = [self.old[x] if isinstance(x, int) else x for x in self.rows[new_start:new_end]]
            if old != new:
                for lines in _compared(old, new, old_start, new_start):
                    yield Hunk(self.sections.get(old_start, ""), tuple(lines))
            old_start, new_start = old_end + 1, new_end + 1


def _compared(old: list[str], new: list[str], old_at: int, new_at: int) -> Iterator[list[Line]]:
    matcher = difflib.SequenceMatcher(None, old, new, len(old) + len(new) > _MAX_ALIGNED_LINES)
    for group in matcher.get_grouped_opcodes(_CONTEXT):
        lines = []
        for tag, old_from, old_to, new_from, new_to in group:
            if tag != "equal":
                lines += [Line("-", old[n], old_at + n + 1) for n in range(old_from, old_to)]
            lines += [
                Line(" " if tag == "equal" else "+", new[n], new_at + n + 1)
                for n in range(new_from, new_to)
            ]
        yield lines
