"""What a run did, as plain data. Steps are numbered from 1."""

from typing import Literal

from msgspec import Struct

from pytest_patchverdict.patch import Role

Outcome = Literal["passed", "failed", "unknown"]
# Why a test run's outcome is unknown, where the record says.
Doubt = Literal["no_tests", "masked", "not_started", "unreadable"]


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

    @property
    def since_last_edit(self) -> tuple[Action, ...]:
        """From the step of the last edit on, which may also have run something."""
        return self.actions[self.last_source_edit.step - 1 if self.last_source_edit else 0 :]
