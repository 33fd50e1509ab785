"""Cursor's agent transcripts, which record each call and never its result."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from pytest_patchverdict.readers._calls import ToolCall
from pytest_patchverdict.readers._json import Record, dig, record, records, string, text
from pytest_patchverdict.readers._records import Warn
from pytest_patchverdict.readers._run import Run
from pytest_patchverdict.readers._session import Session, likely_folder


def recognises(line: Record) -> bool:
    said = dig(line, "message", "content")
    return "content" not in line and "role" in line and isinstance(said, list | str)


def read(lines: Sequence[Record], path: Path, warn: Warn) -> Iterator[Run]:
    session = Session(warn)
    for line in lines:
        blocks = records(line, "message", "content")
        said = text(line, "message", "content")
        if line.get("role") == "user":
            session.ask(_query(said))
        elif line.get("role") == "assistant":
            session.say(said.strip().removesuffix("[REDACTED]").strip())  # hidden reasoning
        for block in [*blocks, line]:
            if block.get("type") == "tool_use":
                session.do(_call(block))
            elif block.get("type") == "turn_ended":
                session.end(string(block, "status"))
                session.interrupted = block.get("status") in ("aborted", "error")
    # A project's transcripts are kept in a folder that is named after its path.
    projects = set(map(_letters, path.absolute().parts[:-2]))
    folder = likely_folder(
        session.calls, lambda folder: folder.count("/") > 1 and _letters(folder) in projects
    )
    yield session.run("cursor", folder)


def _query(said: str) -> str:
    _, is_tagged, rest = said.partition("<user_query>")
    return (rest.rpartition("</user_query>")[0] or rest) if is_tagged else said


def _call(block: Record) -> ToolCall:
    name = string(block, "name")
    arguments = record(block, "input") or {"input": string(block, "input")}
    # What a subagent did is not in this file, so the call must not pass for a harmless one.
    return ToolCall(name="Subagent" if name == "Task" else name, arguments=arguments)


def _letters(path: str) -> str:
    return re.sub(r"[\W_]", "", path).lower()
