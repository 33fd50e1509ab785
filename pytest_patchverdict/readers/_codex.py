"""Codex CLI: its rollout files, and the events that `codex exec --json` prints."""

import heapq
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from pytest_patchverdict._errors import InputError
from pytest_patchverdict.readers._calls import SCRIPT, ToolCall
from pytest_patchverdict.readers._json import (
    Record,
    embedded,
    first_string,
    integer,
    items,
    record,
    records,
    string,
    text,
)
from pytest_patchverdict.readers._records import Warn, read_records
from pytest_patchverdict.readers._run import Run, agent_name
from pytest_patchverdict.readers._session import Session, likely_folder

_LINE_TYPES = ("session_meta", "response_item", "event_msg", "turn_context")
_HOSTED_CALLS = ("web_search_call", "tool_search_call", "image_generation_call")
_INJECTED = re.compile(
    r"\s*(?:# AGENTS\.md|<(?:environment_context|user_instructions|INSTRUCTIONS|turn_aborted|skill"
    r"|subagent_notification|recommended_plugins|user_shell_command|goal_context|codex_internal))"
)
_QUIET_ITEMS = ("reasoning", "todo_list", "plan", "web_search", "error")


def recognises(line: Record) -> bool:
    kind = string(line, "type")
    is_event = kind == "thread.started" or (kind.startswith("item.") and "item" in line)
    return is_event or (kind in _LINE_TYPES and "payload" in line)


def read(lines: Sequence[Record], path: Path, warn: Warn, last_task: bool = False) -> Iterator[Run]:
    session = Session(warn)
    if not any("payload" in line for line in lines):
        _take_events(session, lines)
        yield session.run("codex", likely_folder(session.calls))
        return
    payloads = [record(line, "payload") for line in lines]
    subagents = list(_subagent_threads(lines, path, warn))
    _take_threads(session, [lines, *subagents])
    for call in () if subagents else session.calls:
        if call.tool == "spawn_agent":  # so it counts as a tool whose effects are unknown
            call.name += " without its rollout"
    if last_task:  # parsing the scripts takes most of the time
        session.forget_earlier_calls()

    def first(*names: str) -> str:
        return next(filter(None, (string(payload, *names) for payload in payloads)), "")

    yield session.run(
        agent_name("codex", first("model")), first("cwd"), first("git", "commit_hash")
    )


def _subagent_threads(lines: Sequence[Record], path: Path, warn: Warn) -> Iterator[list[Record]]:
    """A subagent has a rollout of its own, which names its parent. It may have subagents too."""
    if not any(_starts_subagent(record(line, "payload")) for line in lines):
        return
    # Rollouts are filed by date and named by time, and none is older than its parent's.
    path = path.absolute()
    is_filed = re.search(r"/\d{4}/\d\d/\d\d$", path.parent.as_posix())
    files = path.parents[3].glob("*/*/*/*.jsonl") if is_filed else path.parent.glob("*.jsonl")
    later = (file for file in files if file != path and file.parent >= path.parent)
    children = defaultdict(list)
    for file in sorted(later):
        with suppress(InputError):
            about = record(next(read_records(file, lambda _: None), ("", {}))[1], "payload")
            spawn = record(about, "source", "subagent", "thread_spawn")
            parent = string(about, "parent_thread_id") or string(spawn, "parent_thread_id")
            children[parent].append((string(about, "id"), file))
    threads = [string(lines[0], "payload", "id")]
    children.pop("", None)
    for thread in threads:
        for child, file in children.pop(thread, ()):
            threads.append(child)
            yield [line for _, line in read_records(file, warn)]


def _starts_subagent(payload: Record) -> bool:
    item = string(payload, "item", "type")
    return payload.get("name") == "spawn_agent" or item.startswith(("SubAgent", "CollabAgent"))


def _take_threads(session: Session, threads: Sequence[Sequence[Record]]) -> None:
    """The first is the main one. A subagent's may open with a copy of its parent's history."""
    rollouts = [_Rollout(session, is_main=lines is threads[0]) for lines in threads]
    seen: set[str] = set()
    entries = []
    for rollout, lines in zip(rollouts, threads, strict=True):
        own = [line for line in lines if not seen or _identity(line) not in seen]
        entries.append([(string(line, "timestamp"), rollout, line) for line in own])
        if threads[1:]:
            seen |= set(filter(None, map(_identity, own)))
    for time, rollout, line in heapq.merge(*entries, key=lambda entry: entry[0]):
        rollout.take(record(line, "payload"), time)
    for rollout in rollouts:
        rollout.finish()


def _identity(line: Record) -> str:
    return string(line, "payload", "call_id") or string(line, "payload", "item", "id")


class _Rollout:
    def __init__(self, session: Session, *, is_main: bool) -> None:
        self._session = session
        self._is_main = is_main
        self._by_id: dict[str, ToolCall] = {}
        self._results: list[tuple[Record, str]] = []
        self._reports: list[tuple[ToolCall, ToolCall]] = []
        self._script: ToolCall | None = None  # the latest of this turn

    def take(self, payload: Record, time: str) -> None:
        kind, item = string(payload, "type"), record(payload, "item")
        if kind.endswith("_call") and kind not in _HOSTED_CALLS:
            call = self._by_id[string(payload, "call_id")] = _call(payload)
            call.ended = time
            self._script = call if call.tool == SCRIPT else self._script
            self._session.do(call)
        elif kind.endswith("_output"):
            self._results.append((payload, time))
        elif kind in ("item_completed", "patch_apply_end") and not _role(item):
            self._take_report(item or payload, time)
        elif self._is_main:
            self._take_conversation(payload, time)

    def finish(self) -> None:
        for payload, time in self._results:  # a result can come before its call, or in a later turn
            if call := self._by_id.get(string(payload, "call_id")):
                _take_result(call, payload)
                call.ended = time
        for call, report in self._reports:
            call.take_report(report)

    def _take_conversation(self, payload: Record, time: str) -> None:
        session, kind, item = self._session, string(payload, "type"), record(payload, "item")
        if kind == "user_message" or "user" in (payload.get("role"), _role(item)):
            session.ask(_prompt(item or payload), time)
        elif kind == "agent_message" or "assistant" in (payload.get("role"), _role(item)):
            if "author" not in payload:  # which marks a message from another agent
                session.say(string(payload, "message") or text(item or payload, "content"))
        elif kind in ("task_complete", "turn_complete", "turn_aborted"):
            session.interrupted, self._script = kind == "turn_aborted", None
            ending = "aborted" if session.interrupted else "completed"
            session.end(ending, string(payload, "last_agent_message"))
        elif kind == "thread_rolled_back":
            session.roll_back(integer(payload, "num_turns") or 1)

    def _take_report(self, item: Record, time: str) -> None:
        """Codex's own account of a command or an edit, whether a call or a script asked for it."""
        if (report := _reported(item)) is None:
            return
        report.ended = time
        call = self._by_id.get(first_string(item, "call_id", "id"))
        if call and call.tool != SCRIPT:
            self._reports.append((call, report))
        elif script := call or self._script:
            script.reports.append(report)
        else:
            self._session.do(report)


def _take_events(session: Session, lines: Sequence[Record]) -> None:
    """An item is printed as it starts and as it ends. The prompt is not printed."""
    running: dict[str, ToolCall] = {}
    for line in lines:
        kind, item = string(line, "type"), record(line, "item")
        what = first_string(item, "type", "item_type")
        if kind in ("turn.completed", "turn.failed"):
            failure = string(line, "error", "message")[:300] or "failed"
            session.end("completed" if kind == "turn.completed" else failure)
        elif what in ("agent_message", "assistant_message"):
            session.say(string(item, "text"))
        elif what == "reasoning":
            session.think(string(item, "text"))
        elif what and what not in _QUIET_ITEMS:
            report = _reported(item) or ToolCall(name=string(item, "tool") or what)
            if call := running.pop(string(item, "id"), None):
                call.take_report(report)
            else:
                session.do(call := report)
            if kind != "item.completed":
                running[string(item, "id")] = call


def _role(item: Record) -> str | None:
    return {"UserMessage": "user", "AgentMessage": "assistant"}.get(string(item, "type"))


def _prompt(message: Record) -> str:
    parts = [text([part]) for part in items(message, "content")] or [
        first_string(message, "message", "content")
    ]
    return "\n".join(part for part in parts if part and not _INJECTED.match(part))


def _call(payload: Record) -> ToolCall:
    arguments = record(embedded(payload.get("arguments"))) or record(payload, "action")
    match arguments.get("command"):
        case ["apply_patch", str(patch)]:
            return ToolCall(name="apply_patch", arguments={"input": patch})
    return ToolCall(
        name=string(payload, "name") or string(payload, "type").removesuffix("_call"),
        arguments=arguments or {"input": first_string(payload, "input", "arguments")},
    )


def _reported(item: Record) -> ToolCall | None:
    kind = first_string(item, "type", "item_type").lower().replace("_", "")
    status = item.get("status")
    if kind in ("filechange", "patchapplyend"):
        named = {string(x, "path"): {"type": x.get("kind")} for x in records(item, "changes")}
        return ToolCall(
            name="apply_patch",
            details={"changes": record(item, "changes") or named},
            failed=item.get("success") is False or status in ("failed", "declined"),
        )
    if kind != "commandexecution" or item.get("interaction_input") is not None:
        return None
    folder = unquote(re.sub(r"^file://(?:/(?=[A-Za-z]:))?", "", string(item, "cwd")))
    printed = string(item, "aggregated_output") or string(item, "stdout") + string(item, "stderr")
    arguments = {"command": _unwrapped(item.get("command")), "workdir": folder}
    return ToolCall(
        name="exec_command",
        arguments=arguments if "command" in item else item,
        output=None if status == "in_progress" else printed,
        exit_code=integer(item, "exit_code"),
        refused=status == "declined",
    )


def _unwrapped(command: object) -> object:
    """The words of `bash -lc '...'`, so that the script inside is taken for the command."""
    if isinstance(command, str) and re.match(r"\S*sh -l?c ", command):
        try:
            return shlex.split(command)
        except ValueError:
            return command
    return command


def _take_result(call: ToolCall, payload: Record) -> None:
    output = text(payload, "output")
    wrapped = record(embedded(output)) if output.startswith("{") else {}
    if "metadata" in wrapped:  # older versions
        call.output = string(wrapped, "output")
        call.exit_code = integer(wrapped, "metadata", "exit_code")
        call.failed = call.tool == "apply_patch" and bool(call.exit_code)
    elif call.tool == SCRIPT and call.output is not None:  # a script may send notices
        call.output += f"\n{output}"
    else:
        call.take_result(output)
        call.printed = [text([part]) for part in items(payload, "output")[1:]]
