"""Chat messages with tool calls, in OpenAI's or Anthropic's form. OpenHands logs these too."""

import re
from collections.abc import Sequence

from pytest_patchverdict._errors import InputError
from pytest_patchverdict.cases import Attempt, Case
from pytest_patchverdict.readers._calls import ToolCall
from pytest_patchverdict.readers._join import Known, fingerprint, make_case
from pytest_patchverdict.readers._json import (
    Record,
    dig,
    embedded,
    first_string,
    identifier,
    record,
    records,
    string,
    text,
)
from pytest_patchverdict.readers._labels import as_label
from pytest_patchverdict.readers._records import Warn
from pytest_patchverdict.readers._run import Run, agent_name, issue_in, root_in
from pytest_patchverdict.readers._tools import steps_of

# A model without native tool calls writes them as text.
_FUNCTION = re.compile(r"<function=(\w+)>")
_PARAMETER = re.compile(r"<parameter=(\w+)>")
_TEXT_RESULT = re.compile(r"EXECUTION RESULT of \[\w+\]:\n?")
_FINAL_ARGUMENTS = ("message", "final_thought", "answer")
_AFTER_EXAMPLE = "END OF EXAMPLE"
_SAMPLE_NUMBER = re.compile(r"(?<=\d)_\d{1,3}$")  # SWE-Gym numbers its attempts in the id


def recognises(row: Record) -> bool:
    """A chat with no patch, and no call that we can read, may be anything."""
    messages = _messages(row)
    if not any("role" in message and "content" in message for message in messages):
        return False
    replies = (message for message in messages if message.get("role") == "assistant")
    has_calls = any(_asked_in(reply, text(reply, "content")) for reply in replies)
    return has_calls or "model_patch" in row or _is_openhands(row, messages, [])


def read(row: Record, warn: Warn) -> Run:
    messages = _messages(row)
    reply = records(row.get("fncall_response") or row.get("response"), "choices")[:1]
    messages += [record(choice, "message") for choice in reply]
    prompt = next((text(m, "content") for m in messages if m.get("role") == "user"), "")
    prompt = prompt.rpartition(_AFTER_EXAMPLE)[2]
    calls, last_words = calls_in(messages)
    is_final = "model_patch" in row or "git_patch" in record(row, "test_result")
    patch = string(row, "model_patch") or string(row, "test_result", "git_patch")
    graded = not dig(row, "test_result", "report", "error_eval")
    task_id = identifier(row, "instance_id")
    is_openhands = _is_openhands(row, messages, calls)
    model = string(row, "response", "model")
    agent = first_string(row, "agent", "model_name_or_path") or agent_name("", string(row, "model"))
    return Run(
        attempt=Attempt(
            issue=issue_in(prompt),
            patch=patch if is_final else None,
            steps=steps_of(calls, root_in(prompt), warn) if calls or is_openhands else None,
            final_message=last_words or None,
            exit_status=string(row, "exit_status") or None,
        ),
        agent=agent_name("openhands", model) if is_openhands else agent or agent_name("", model),
        task_id=_SAMPLE_NUMBER.sub("", task_id) if "__" in task_id else task_id,
        repo=string(row, "repo"),
        resolved=as_label(row.get("resolved")) if graded else None,
    )


def read_chat_row(row: Record, warn: Warn) -> Case:
    if not recognises(row):
        raise InputError("it holds no chat messages with tool calls")
    return make_case(read(row, warn), fingerprint([row]), None, Known())


def _is_openhands(row: Record, messages: Sequence[Record], calls: Sequence[ToolCall]) -> bool:
    system = next((text(each, "content") for each in messages if each.get("role") == "system"), "")
    return (
        not row.keys().isdisjoint(("fncall_messages", "test_result"))
        or "OpenHands" in system
        or any(call.tool in ("execute_bash", "execute_ipython_cell") for call in calls)
    )


def _messages(row: Record) -> list[Record]:
    fields = ("fncall_messages", "trajectory", "messages")
    return next(filter(None, (records(embedded(row.get(name))) for name in fields)), [])


def calls_in(messages: Sequence[Record]) -> tuple[list[ToolCall], str]:
    """With the agent's last words."""
    calls: list[ToolCall] = []
    # Converted logs reuse ids, so an id means the latest call that had it.
    by_id: dict[str, ToolCall] = {}
    last_words = ""
    for message in messages:
        content = text(message, "content")
        if message.get("role") == "assistant":
            said = _FUNCTION.split(content, maxsplit=1)[0].strip()
            asked = _asked_in(message, content)
            for call_id, call in asked:
                by_id[call_id] = call
                call.thought = said if call is asked[0][1] else ""
                if call.tool in ("finish", "submit"):
                    said = first_string(call.arguments, *_FINAL_ARGUMENTS) or said
                calls.append(call)
            last_words = said or last_words
        elif message.get("role") in ("tool", "function") or _TEXT_RESULT.match(content):
            answered = by_id.get(string(message, "tool_call_id")) or (calls[-1] if calls else None)
            if answered and answered.output is None:
                error = string(message, "error", "message")
                answered.take_result(_TEXT_RESULT.sub("", content, count=1) or error)
                answered.failed = bool(error)
        for block in records(message, "content"):
            if "tool_use_id" in block and (answered := by_id.get(string(block, "tool_use_id"))):
                answered.failed = block.get("is_error") is True
                answered.take_result(text(block, "content"))
    return calls, last_words


def written_call(content: str) -> ToolCall | None:
    if not (function := _FUNCTION.search(content)):
        return None
    _, *parts = _PARAMETER.split(content[function.end() :])
    values = (value.rpartition("</parameter>")[0] for value in parts[1::2])
    return ToolCall(name=function[1], arguments=dict(zip(parts[::2], values, strict=True)))


def _asked_in(message: Record, content: str) -> list[tuple[str, ToolCall]]:
    entries = records(embedded(message.get("tool_calls")))
    entries += [block for block in records(message, "content") if block.get("type") == "tool_use"]
    entries = entries or records([message.get("function_call")])
    if not entries and (call := written_call(content)):
        return [("", call)]
    return [(string(entry, "id"), _native_call(entry)) for entry in entries]


def _native_call(entry: Record) -> ToolCall:
    """OpenAI nests the name and the arguments under `function`; Inspect and Anthropic do not."""
    call = record(entry, "function") or entry
    name = first_string(call, "name", "function")
    arguments = record(embedded(call.get("arguments", call.get("input"))))
    if name == "bash_session":
        return ToolCall(name="bash", arguments={"command": string(arguments, "input")})
    return ToolCall(name=name, arguments=arguments)
