"""What each agent sends to a hook, what it expects back, and where it keeps its hooks."""

from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._text import printable

NAME = "Patch Verdict"
# Every reason opens with this. Some agents echo a reason as a prompt, and that is how we know it.
SENT_BACK = f"{NAME} checked your work, and it is not ready."
SESSION_END = "SessionEnd"


class Agent(NamedTuple):
    title: str
    settings: str
    start_event: str
    stop_event: str
    default_timeout: int  # in seconds, when the settings name none
    after_install: str
    call_events: tuple[str, ...] = ()  # after a tool call, in an agent that may save no transcript


AGENTS = {
    "claude": Agent(
        "Claude Code",
        ".claude/settings.json",
        "UserPromptSubmit",
        "Stop",
        600,
        "It works from the next session.",
        ("PostToolUse", "PostToolUseFailure"),
    ),
    "codex": Agent(
        "Codex",
        ".codex/hooks.json",
        "UserPromptSubmit",
        "Stop",
        600,
        "Codex skips a new or changed hook until you trust it: type /hooks there.",
        ("PostToolUse",),
    ),
    "gemini": Agent(
        "Gemini CLI",
        ".gemini/settings.json",
        "BeforeAgent",
        "AfterAgent",
        60,
        "It works from the next session, in a folder that you trust.",
    ),
    "cursor": Agent(
        "Cursor",
        ".cursor/hooks.json",
        "beforeSubmitPrompt",
        "stop",
        60,
        "It works from the next chat, in a workspace that you trust.",
    ),
}
_START_EVENTS = {agent.start_event for agent in AGENTS.values()}
_STOP_EVENTS = {"", *(agent.stop_event for agent in AGENTS.values())}
_WAKE_UPS = ("system", "poll_event")  # Claude Code's prompts that carry on with the same task


class HookReply(NamedTuple):
    reason: str = ""  # for the agent, which is sent back
    note: str = ""  # for the user


class Payload(Struct, kw_only=True):
    """The four agents' fields together. No name has two meanings."""

    agent: str = ""
    hook_event_name: str = ""
    session_id: str | None = None
    conversation_id: str | None = None
    cwd: str | None = None
    workspace_roots: list[str] | None = None
    transcript_path: str | None = None
    prompt: str | None = None
    source: str | None = None
    last_assistant_message: str | None = None
    prompt_response: str | None = None
    stop_hook_active: bool | None = None
    loop_count: int | None = None
    status: str | None = None
    background_tasks: list[dict[str, object]] | None = None
    tool_name: str = ""
    tool_input: object = None
    tool_response: object = None
    error: object = None

    @property
    def transcript(self) -> Path | None:
        path = Path(self.transcript_path or "").expanduser()
        return path if path.is_file() else None

    @property
    def ends_call(self) -> bool:
        return self.hook_event_name in AGENTS[self.agent].call_events

    @property
    def session(self) -> str:
        return self.conversation_id or self.session_id or self.transcript_path or self.folder

    @property
    def folder(self) -> str:
        return self.cwd or next(iter(self.workspace_roots or ()), ".")

    @property
    def starts_task(self) -> bool:
        is_echo = (self.prompt or "").lstrip().startswith(SENT_BACK)
        return self.hook_event_name in _START_EVENTS and not is_echo

    @property
    def is_wake_up(self) -> bool:
        is_notice = (self.prompt or "").lstrip().startswith("<task-notification>")
        return is_notice or self.source in _WAKE_UPS

    @property
    def ends_task(self) -> bool:
        return self.hook_event_name in _STOP_EVENTS

    @property
    def was_cut_short(self) -> bool:
        return self.status not in (None, "completed")

    def answer(self, reply: HookReply) -> dict[str, object]:
        """Codex refuses a reply that has any field which it does not know."""
        reason, note = printable(reply.reason), printable(reply.note)
        if self.agent == "cursor":
            if self.hook_event_name == AGENTS["cursor"].start_event:
                return {"continue": True}
            return {"followup_message": reason} if reason else {}
        if reason:
            return {"decision": "block", "reason": reason}
        return {"systemMessage": note} if note else {}


def read_payload(data: bytes, agent: str | None) -> Payload:
    try:
        payload = msgspec.json.decode(data.decode("utf-8-sig"), type=Payload, strict=False)
    except ValueError as error:
        raise InputError(f"the agent's payload cannot be read ({error})") from None
    # Cursor also runs the hooks in Claude Code's settings, so the payload outranks --agent.
    if payload.workspace_roots is not None or payload.loop_count is not None:
        payload.agent = "cursor"
    else:
        by_event = {each.stop_event: name for name, each in reversed(AGENTS.items())}
        payload.agent = agent or by_event.get(payload.hook_event_name, "claude")
    return payload
