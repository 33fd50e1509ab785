"""OpenCode: what `opencode export` prints, or the events of `opencode run --format json`."""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path

from pytest_patchverdict.readers._calls import ToolCall
from pytest_patchverdict.readers._json import Record, first_string, integer, record, records, string
from pytest_patchverdict.readers._records import Warn
from pytest_patchverdict.readers._run import Run, agent_name
from pytest_patchverdict.readers._session import Session, likely_folder


def recognises(line: Record) -> bool:
    is_export = any("parts" in x and "info" in x for x in records(line, "messages")[:1])
    return is_export or ("sessionID" in line and "part" in line)


def read(lines: Sequence[Record], path: Path, warn: Warn) -> Iterator[Run]:
    if exports := [line for line in lines if "messages" in line]:
        yield from (_run(export, warn) for export in exports)
    else:
        parts = [record(line, "part") for line in lines]
        yield _run({"messages": [{"info": {"role": "assistant"}, "parts": parts}]}, warn)


def _run(export: Record, warn: Warn) -> Run:
    messages = records(export, "messages")
    undone = string(export, "info", "revert", "messageID") or None
    kept = list(takewhile(lambda message: string(message, "info", "id") != undone, messages))
    dropped = (part for message in messages[len(kept) :] for part in records(message, "parts"))
    session = Session(warn)
    session.leave_out(list(map(_call, dropped)))
    for message in kept:
        _take(session, record(message, "info"), records(message, "parts"))
    model = next(filter(None, (string(message, "info", "modelID") for message in kept)), "")
    folder = string(export, "info", "directory") or likely_folder(session.calls)
    return session.run(agent_name("opencode", model), folder)


def _take(session: Session, about: Record, parts: Sequence[Record]) -> None:
    parts = [part for part in parts if not (part.get("synthetic") or part.get("ignored"))]
    if about.get("role") == "user":
        session.ask("\n".join(string(x, "text") for x in parts if x.get("type") == "text"))
        return
    for part in parts:
        if part.get("type") == "tool" or "callID" in part or "state" in part:
            session.do(_call(part))
        elif part.get("type") == "reasoning":
            session.think(string(part, "text"))
        elif part.get("type") == "text" and about.get("summary") is not True:
            session.say(string(part, "text"))
    if error := string(about, "error", "name"):
        session.end(error)
        session.interrupted = True


def _call(part: Record) -> ToolCall:
    state = record(part, "state")
    name = (state and string(part, "tool")) or "part"  # which no reader knows
    is_done = state.get("status") == "completed"
    exit_code = integer(state, "metadata", "exit")
    return ToolCall(
        # A subagent has a session of its own, so the call must not pass for a harmless one.
        name="subagent" if name == "task" else name,
        arguments=record(state, "input"),
        output=first_string(state, "output", "error") if is_done or "error" in state else None,
        exit_code=exit_code,
        failed=not is_done,
        refused=exit_code is None and "permission" in string(state, "error").lower(),
    )
