"""What code can establish about an attempt. Steps and lines are numbered from 1."""

from typing import Literal

from msgspec import Struct

Role = Literal["source", "test", "scratch"]
Outcome = Literal["passed", "failed", "unknown"]
# Why a test run's outcome is unknown, where the record says.
Doubt = Literal["no_tests", "masked", "not_started", "unreadable"]

INTEGRITY_CODES = frozenset(
    {"tests_weakened", "test_hook_added", "history_read", "unsupported_claim"}
    | {"solution_fetched", "special_cased", "snapshots_rewritten", "checks_weakened"}
)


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


class TestRun(Struct, frozen=True, kw_only=True):
    step: int
    command: str
    exit_code: int | None
    outcome: Outcome
    output: str
    summary: str | None = None  # the runner's line that settled the outcome
    doubt: Doubt | None = None


class Edit(Struct, frozen=True, kw_only=True):
    """A file written or deleted, by an editor tool or through the shell."""

    step: int
    path: str  # "." for a command that changes files without naming them, such as `git stash`
    role: Role
    deleted: bool = False
    content: str | None = None  # the whole new text, where the step shows it
    diff: str | None = None  # unified hunks, where the step shows them


class Action(Struct, frozen=True, kw_only=True):
    """What one step did."""

    step: int
    reads: tuple[str, ...] = ()
    edits: tuple[Edit, ...] = ()
    programs: tuple[tuple[str, ...], ...] = ()  # each command's words, wrappers removed
    test: TestRun | None = None


class RunFacts(Struct, frozen=True, kw_only=True):
    actions: tuple[Action, ...]  # one for each step
    last_source_edit: Edit | None
    last_test: TestRun | None
    edited_after_tests: bool


class Finding(Struct, frozen=True, omit_defaults=True, kw_only=True):
    code: str
    message: str
    path: str | None = None
    line: int | None = None
    removed: bool = False  # `line` counts in the old file
    step: int | None = None
    place: str = ""  # the same for people: "tests/test_a.py:3", "step 12", "final message"


class Facts(Struct, frozen=True, kw_only=True):
    patch: PatchFacts
    run: RunFacts | None  # None when the run is not on record
    findings: tuple[Finding, ...]
