"""What a reader finds in an agent's own record, and the issue inside a scaffold's prompt."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from pytest_patchverdict.cases import Attempt
from pytest_patchverdict.readers._calls import ToolCall
from pytest_patchverdict.readers._json import first_string, string

# The issue may quote a marker, so it runs from the first opening to the last closing.
_WRAPPERS = (
    ("<issue_description>", ("</issue_description>",)),
    ("<pr_description>", ("</pr_description>",)),
    ("<problem_statement>", ("</problem_statement>",)),
    ("<issue>", ("</issue>",)),
    ("\nISSUE:\n", ("\nINSTRUCTIONS:", "\nINSTRUCTION:", "\n(Open file: ")),
    ("--- BEGIN ISSUE ---", ("--- END ISSUE ---",)),
    ("\nTask Description:\n", ("\nCurrent terminal state:",)),
    ("Please solve this issue:", ("\nYou can execute bash commands",)),
)
_LEAD_IN = "Consider the following PR description:"
_UPLOADED = re.compile(r"<uploaded_files>\s*(/[^\s<]*)")

_TASK_FILE = re.compile(r"\b(?:task|problem|issue)\.(?:md|txt)$", re.IGNORECASE)
_OPENING_CALLS = 5


class Turn(NamedTuple):
    """One request of the user's in a conversation."""

    prompt: str
    first_step: int  # an index into the attempt's steps
    started: str = ""  # an ISO time, where the format has one
    last_words: str = ""


class Run(Struct, frozen=True, kw_only=True):
    attempt: Attempt
    agent: str
    task_id: str = ""
    part: str = ""  # tells it from the other tasks in its file, if that names no instance
    repo: str = ""
    base_commit: str = ""
    image: str = ""
    resolved: bool | None = None
    cwd: str = ""
    turns: tuple[Turn, ...] = ()
    step_times: tuple[str, ...] = ()  # when each step ended, as an ISO time or ""
    interrupted: bool = False  # the user or a fault stopped the last turn
    rolled_back: bool = False  # the record holds calls that the user took back

    def last_task(self) -> Attempt:
        """The last request, with only what was done since."""
        if not self.turns:
            return self.attempt
        turn = self.turns[-1]
        return replace(
            self.attempt,
            issue=issue_in(turn.prompt),
            steps=(self.attempt.steps or ())[turn.first_step :],
            final_message=turn.last_words or None,
        )


def agent_name(scaffold: str, model: str) -> str:
    """Such as "codex/gpt-5". The model's provider prefix says nothing about the agent."""
    return "/".join(filter(None, (scaffold, model.rpartition("/")[2])))


def image_in(row: object) -> str:
    """The container image, under the names that data sets and scaffolds give it."""
    return first_string(row, "image_name", "docker_image", "image")


def issue_in(prompt: str) -> str:
    """The prompt itself when it has no wrapper that we know."""
    padded = f"\n{prompt}"
    found = [(padded.find(opening), opening, closings) for opening, closings in _WRAPPERS]
    for start, opening, closings in sorted(found):
        body = padded[start + len(opening) :]
        end = next((body.rfind(closing) for closing in closings if closing in body), None)
        if start >= 0 and end is not None:
            return body[:end].strip().removeprefix(_LEAD_IN).strip()
    return prompt.strip()


def root_in(prompt: str) -> str:
    match = _UPLOADED.search(prompt)
    return match[1] if match else ""


def issue_of(prompts: Sequence[str], calls: Sequence[ToolCall]) -> str:
    """What the user wrote, followed by the task file that it points to."""
    parts = [issue_in(prompt) for prompt in prompts]
    for call in calls[:_OPENING_CALLS]:
        name = _TASK_FILE.search((string(call.arguments, "file_path") or call.command)[-200:])
        if name and not call.failed and (not parts or name[0] in parts[0]):
            parts.insert(1, string(call.details, "file", "content") or call.output or "")
            break
    return "\n\n".join(filter(None, map(str.strip, parts)))
