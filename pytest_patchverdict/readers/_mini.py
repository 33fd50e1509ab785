"""mini-swe-agent 1 and 2 (`*.traj.json`), whose only tool is the shell."""

import re
from collections import deque

from msgspec import Struct

from pytest_patchverdict.cases import Attempt
from pytest_patchverdict.readers._json import (
    Record,
    dig,
    embedded,
    first_string,
    identifier,
    integer,
    record,
    records,
    string,
    text,
)
from pytest_patchverdict.readers._records import Warn
from pytest_patchverdict.readers._run import Run, agent_name, image_in, issue_in
from pytest_patchverdict.readers._steps import StepLog

_OPENING_FENCE = re.compile(r"```(?:bash|mswea_bash_command)[ \t\r]*\n")
_RETURN_CODE = re.compile(r"<returncode>(-?[0-9]{1,9})</returncode>")
_OUTPUT_TAG = re.compile(r"</?output(?:_head|_tail)?>\n?")
FORMAT_ERROR = "Please always provide EXACTLY ONE action"
# The default prompt, unlike the benchmark's, has the agent work in place and submit no patch.
_ASKS_FOR_NO_PATCH = "Do not combine it with any other command"


class _MiniAction(Struct):
    command: str
    thought: str = ""
    result: Record | None = None


def recognises(document: Record) -> bool:
    if string(document, "trajectory_format").startswith("mini-swe-agent"):
        return True
    # A variant of SWE-agent may keep its messages beside its trajectory.
    is_chat = "messages" in document and "trajectory" not in document
    return is_chat and "submission" in record(document, "info")


def read(document: Record, warn: Warn) -> Run:
    messages = records(document, "messages")
    prompt = next((text(m, "content") for m in messages if m.get("role") == "user"), "")
    log = StepLog()
    thought = ""
    for action in _actions(messages):
        thought = action.thought or thought
        log.think(action.thought)
        output, exit_code = shell_result(action.result)
        if action.command and not (output or "").startswith(FORMAT_ERROR):
            log.command(action.command, output, exit_code)
        else:
            log.tool("no_action", output, failed=True)
    status = string(document, "info", "exit_status")
    model = string(document, "info", "config", "model", "model_name")
    return Run(
        attempt=Attempt(
            issue=issue_in(prompt),
            patch=_patch(string(document, "info", "submission"), status, prompt),
            steps=tuple(log.steps),
            final_message=thought or None,
            exit_status=status or None,
        ),
        agent=agent_name("mini-swe-agent", model),
        image=image_in(record(document, "info", "config", "environment")),
        task_id=identifier(document, "instance_id"),
    )


def thought_and_command(reply: str) -> tuple[str, str]:
    """Version 1 writes its command in a fenced block."""
    thought, *blocks = _OPENING_FENCE.split(reply, maxsplit=1)
    command, closed, _ = "".join(blocks).partition("\n```")
    return thought.strip().removeprefix("THOUGHT:").strip(), command.strip() if closed else ""


def shell_result(message: Record | None) -> tuple[str | None, int | None]:
    if message is None:
        return None, None
    extra = record(message, "extra")
    if "returncode" in extra and "raw_output" in extra:
        parts = (string(extra, "raw_output"), string(extra, "exception_info"))
        return "\n".join(filter(None, parts)), integer(extra, "returncode")
    shown = text(message, "content") or text(message, "output")
    if shown.startswith("{") and "returncode" in (fields := record(embedded(shown))):
        parts_shown = (string(fields, name) for name in ("output", "output_head", "output_tail"))
        return "\n".join(filter(None, parts_shown)), integer(fields, "returncode")
    code = _RETURN_CODE.search(shown)
    start = _OUTPUT_TAG.search(shown)
    if code is None or start is None or start.start() < code.start():
        return shown, int(code[1]) if code else None
    if start[0].startswith("<output>"):
        return shown[start.end() :].rstrip().removesuffix("</output>"), int(code[1])
    return _OUTPUT_TAG.sub("", shown[start.start() :]), int(code[1])


def _actions(messages: list[Record]) -> list[_MiniAction]:
    actions: list[_MiniAction] = []
    by_id: dict[str, _MiniAction] = {}
    waiting: deque[_MiniAction] = deque()
    for message in messages:
        if message.get("role") == "assistant" or message.get("object") == "response":
            asked = _asked_in(message)
            actions.extend(action for _, action in asked)
            by_id.update((call_id, action) for call_id, action in asked if call_id)
            waiting = deque(action for _, action in asked)
        elif (call_id := first_string(message, "tool_call_id", "call_id")) in by_id:
            by_id[call_id].result = message
        elif waiting and message.get("role") != "exit":
            action = waiting.popleft()
            action.result = action.result or message
    return actions


def _asked_in(message: Record) -> list[tuple[str, _MiniAction]]:
    """The commands of one reply, each with the id that its result will carry."""
    parts = [message, *records(message, "output")]
    thought, fenced = thought_and_command("\n".join(text(part, "content") for part in parts))
    asked = [
        (string(action, "tool_call_id"), _MiniAction(string(action, "command")))
        for action in records(message, "extra", "actions")
    ] or [
        (
            string(call, "id"),
            _MiniAction(string(embedded(dig(call, "function", "arguments")), "command")),
        )
        for call in records(message, "tool_calls")
    ]
    asked = asked or [("", _MiniAction(fenced))]
    asked[0][1].thought = thought
    return asked


def _patch(submission: str, status: str, prompt: str) -> str | None:
    if "\n@@ " in submission or "diff --git " in submission:
        return submission
    if _ASKS_FOR_NO_PATCH in prompt:
        return None
    # After a crash, the field holds the error's text.
    return submission if status.lower() in ("submitted", "") else ""
