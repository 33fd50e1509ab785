"""Codex CLI's rollout files."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pytest_patchverdict.cases import Attempt
from pytest_patchverdict.readers._calls import ToolCall
from pytest_patchverdict.readers._json import (
    Record,
    embedded,
    first_string,
    integer,
    record,
    string,
    text,
)
from pytest_patchverdict.readers._records import Warn
from pytest_patchverdict.readers._run import Run, agent_name, issue_of
from pytest_patchverdict.readers._tools import steps_of, warn_of_rolled_back

_LINE_TYPES = ("session_meta", "response_item", "event_msg", "turn_context")
_CALLS = ("function_call", "custom_tool_call", "local_shell_call")
_INJECTED = ("<environment_context", "<user_instructions", "# AGENTS.md", "<turn_aborted", "<skill")


@dataclass
class _Turn:
    prompt: str = ""
    calls: list[ToolCall] = field(default_factory=list)
    last_words: str = ""
    ending: str | None = None


def recognises(line: Record) -> bool:
    return line.get("type") in _LINE_TYPES and "payload" in line


def read(lines: Sequence[Record], path: Path, warn: Warn) -> Iterator[Run]:
    payloads = [record(line, "payload") for line in lines]
    rollout = _Rollout(warn)
    for payload in payloads:
        rollout.take(payload)
    for payload in payloads:  # a result can come before its call, or in a later turn
        if call := rollout.by_id.get(string(payload, "call_id")):
            _take_result(call, payload)
    turns = rollout.turns
    calls = [call for turn in turns for call in turn.calls]

    def first(*names: str) -> str:
        return next(filter(None, (string(payload, *names) for payload in payloads)), "")

    yield Run(
        attempt=Attempt(
            issue=issue_of([turn.prompt for turn in turns if turn.prompt], calls),
            patch=None,
            steps=steps_of(calls, first("cwd"), warn),
            final_message=turns[-1].last_words or None,
            exit_status=turns[-1].ending,
        ),
        agent=agent_name("codex", first("model")),
        base_commit=first("git", "commit_hash"),
    )


class _Rollout:
    def __init__(self, warn: Warn) -> None:
        self.turns = [_Turn()]
        self.by_id: dict[str, ToolCall] = {}
        self._warn = warn
        self._thought = ""

    def take(self, payload: Record) -> None:
        kind, turn = payload.get("type"), self.turns[-1]
        if prompt := _prompt(payload):
            # One prompt is recorded both as an item and as an event.
            if prompt != turn.prompt or turn.calls or turn.last_words:
                self.turns.append(_Turn(prompt))
        elif kind in _CALLS:
            call = self.by_id[string(payload, "call_id")] = _call(payload)
            call.thought, self._thought = self._thought, ""
            turn.calls.append(call)
        elif kind == "agent_message" or payload.get("role") == "assistant":
            turn.last_words = self._thought = string(payload, "message") or text(payload, "content")
        elif kind in ("task_complete", "turn_aborted"):
            turn.last_words = string(payload, "last_agent_message") or turn.last_words
            turn.ending = "completed" if kind == "task_complete" else "aborted"
        elif kind == "thread_rolled_back":
            kept = max(1, len(self.turns) - (integer(payload, "num_turns") or 1))
            warn_of_rolled_back((c for each in self.turns[kept:] for c in each.calls), self._warn)
            del self.turns[kept:]


def _prompt(payload: Record) -> str:
    said = ""
    if payload.get("type") == "user_message":
        said = string(payload, "message")
    elif payload.get("role") == "user":
        said = text(payload, "content")
    elif string(payload, "item", "type") == "UserMessage":
        said = text(payload, "item", "content")
    return "" if said.lstrip().startswith(_INJECTED) else said.strip()


def _call(payload: Record) -> ToolCall:
    arguments = record(embedded(payload.get("arguments"))) or record(payload, "action")
    call = ToolCall(
        name=string(payload, "name") or "local_shell",
        arguments=arguments or {"input": first_string(payload, "input", "arguments")},
    )
    match arguments.get("command"):
        case ["apply_patch", str(patch)]:
            return ToolCall(name="apply_patch", arguments={"input": patch})
    return call


def _take_result(call: ToolCall, payload: Record) -> None:
    kind = string(payload, "type")
    if kind == "patch_apply_end":
        call.details, call.failed = payload, payload.get("success") is False
    elif kind.endswith("_output"):
        output = text(payload, "output")
        wrapped = record(embedded(output)) if output.startswith("{") else {}
        if "metadata" in wrapped:  # older versions
            call.output = string(wrapped, "output")
            call.exit_code = integer(wrapped, "metadata", "exit_code")
            call.failed = call.tool == "apply_patch" and bool(call.exit_code)
        else:
            call.take_result(output)
