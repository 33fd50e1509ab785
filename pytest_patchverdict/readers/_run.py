"""What a reader finds in an agent's own record, before it is joined with tasks and labels."""

from msgspec import Struct

from pytest_patchverdict.cases import Attempt


class Run(Struct, frozen=True, kw_only=True):
    attempt: Attempt
    agent: str
    task_id: str = ""
    repo: str = ""
    base_commit: str = ""
    resolved: bool | None = None


def agent_name(scaffold: str, model: str) -> str:
    """Such as "codex/gpt-5". The model's provider prefix says nothing about the agent."""
    return "/".join(filter(None, (scaffold, model.rpartition("/")[2])))
