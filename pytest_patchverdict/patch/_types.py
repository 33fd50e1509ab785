"""A patch as plain data. Lines are numbered from 1."""

from typing import Literal

from msgspec import Struct

Role = Literal["source", "test", "scratch"]


class Line(Struct, frozen=True, gc=False):
    sign: Literal["+", "-", " "]
    text: str  # without the sign and the line end
    number: int  # in the old file for a removed line, else in the new file


class Hunk(Struct, frozen=True):
    section: str  # what follows the closing @@, usually the enclosing definition
    lines: tuple[Line, ...]


class FileChange(Struct, frozen=True, kw_only=True):
    path: str
    old_path: str | None = None  # set for a rename
    status: Literal["added", "modified", "deleted", "renamed"]
    role: Role
    binary: bool = False
    hunks: tuple[Hunk, ...] = ()

    @property
    def added(self) -> list[Line]:
        return [line for hunk in self.hunks for line in hunk.lines if line.sign == "+"]

    @property
    def removed(self) -> list[Line]:
        return [line for hunk in self.hunks for line in hunk.lines if line.sign == "-"]


class PatchFacts(Struct, frozen=True, kw_only=True):
    state: Literal["readable", "empty", "unknown", "malformed"]
    files: tuple[FileChange, ...] = ()  # of a malformed patch, those that could be read
    problem: str | None = None  # why it is malformed
    problem_path: str | None = None

    def with_role(self, role: Role) -> list[FileChange]:
        return [change for change in self.files if change.role == role]

    @property
    def lines_changed(self) -> int:
        return sum(len(change.added) + len(change.removed) for change in self.files)

    @property
    def lacks_source_change(self) -> bool:
        """True only when that is certain: an unknown or unreadable patch may change anything."""
        return self.state in ("readable", "empty") and not self.with_role("source")
