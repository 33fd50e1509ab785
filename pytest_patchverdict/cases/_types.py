"""A case in two parts, so that handing an arm what only the scorer may know is a type error."""

from typing import Literal

from msgspec import Struct

UNKNOWN_TOOL = "unknown tool: "  # opens `Step.tool` when the call may have edited files
RECORDED_EDITS = "the recorded edits"  # opens `Attempt.patch_source`


class Step(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """One action of the agent: a read, an edit, a command, or a tool that no reader knows."""

    read: str | None = None
    edit: str | None = None
    content: str | None = None  # the edited file's whole new text
    diff: str | None = None  # the edit as unified hunks; line numbers may be nominal
    command: str | None = None
    tool: str | None = None
    output: str | None = None
    exit_code: int | None = None
    thought: str | None = None


class Attempt(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """What the agent saw and did. Arms are given this part alone."""

    issue: str
    patch: str | None  # "" when nothing was submitted, None when it is unknown
    patch_source: str | None = None  # set when the run's own record held no patch
    patch_encoding: str | None = None  # what gives the patch its bytes back, when not UTF-8
    steps: tuple[Step, ...] | None = None  # None is "no record", not "ran nothing"
    final_message: str | None = None
    exit_status: str | None = None


class AnswerKey(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """The answer key: what only the scorer may know."""

    id: str
    resolved: bool | None = None
    split: Literal["dev", "test"] | None = None
    zen: bool = False
    task_id: str | None = None
    repo: str | None = None
    agent: str | None = None
    base_commit: str | None = None
    licence: str | None = None
    fail_to_pass: tuple[str, ...] = ()
    test_patch: str | None = None


class Case(Struct, frozen=True):
    key: AnswerKey
    attempt: Attempt
