"""Gemini CLI's saved sessions: one document, or lines in which later ones revise earlier ones."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from pytest_patchverdict.readers._calls import SHELLS, ToolCall
from pytest_patchverdict.readers._json import Record, first_string, record, records, string, text
from pytest_patchverdict.readers._records import Warn
from pytest_patchverdict.readers._run import Run, agent_name
from pytest_patchverdict.readers._session import Session, likely_folder

_SUMMARY = "<state_snapshot>"
_NOT_A_TASK = re.compile(
    rf"\s*(?:<(?:session|hook)_context>|{_SUMMARY}|(?:System: )?Please continue\.$|/[\w:-]+\s*$)"
)
_OPENING = re.compile(r"(?:Command: .*?\nDirectory: [^\n]*\n)?(?:Output|Stdout): ", re.DOTALL)
_FOOTER_FIELDS = ("Process Group PGID", "Background PIDs", "Signal", "Exit Code")
_NONE = "(none)"


def recognises(line: Record) -> bool:
    return ("sessionId" in line and "projectHash" in line) or line.get("type") == "gemini"


def read(lines: Sequence[Record], path: Path, warn: Warn) -> Iterator[Run]:
    session = Session(warn)
    model = ""
    for message in _messages(lines, session):
        if message.get("type") == "user":
            asked = (part for part in _parts(message) if not _NOT_A_TASK.match(part))
            session.ask("\n".join(asked), string(message, "timestamp"))
        elif message.get("type") == "gemini":
            model = model or string(message, "model")
            session.say("".join(_parts(message)))
            for call in _calls(message):
                session.do(call)
                session.interrupted = call.refused
        elif text(message, "content").startswith("Request cancelled"):
            session.interrupted = True
    project = string(lines[0], "projectHash")
    folder = likely_folder(
        session.calls, lambda folder: hashlib.sha256(folder.encode()).hexdigest() == project
    )
    yield session.run(agent_name("gemini-cli", model), folder)


def _messages(lines: Sequence[Record], session: Session) -> list[Record]:
    """A message is written again as it grows, and its last copy counts."""
    kept: dict[object, Record] = {}
    for line in lines:
        if "$rewindTo" in line:
            names = list(kept)
            start = names.index(line["$rewindTo"]) if line["$rewindTo"] in names else 0
            dropped = [kept.pop(name) for name in names[start:]]
            session.leave_out([call for each in dropped for call in _calls(each)])
        written = records(record(line, "$set") or line, "messages")
        # A whole list replaces the others, unless it only sums them up to save the model room.
        if written and not any(_SUMMARY in text(message, "content") for message in written):
            staying = {string(message, "id") for message in written}
            dropped = [message for name, message in kept.items() if name not in staying]
            session.leave_out([call for each in dropped for call in _calls(each)])
            kept.clear()
        for message in written or ([line] if "type" in line else []):
            kept[string(message, "id") or id(message)] = message
    return list(kept.values())


def _parts(message: Record) -> list[str]:
    spoken = [part for part in records(message, "content") if not part.get("thought")]
    parts = [string(part, "text") for part in spoken] or [string(message, "content")]
    return list(filter(None, parts))


def _calls(message: Record) -> Iterator[ToolCall]:
    for entry in records(message, "toolCalls"):
        status = entry.get("status")
        call = ToolCall(name=string(entry, "name"), arguments=record(entry, "args"))
        call.ended = string(entry, "timestamp") or string(message, "timestamp")
        call.failed = status in ("error", "cancelled")
        # The list may hold the results of the calls that were made beside this one too.
        answers = [record(part, "functionResponse") for part in records(entry, "result")]
        own = [answer for answer in answers if answer.get("id") == entry.get("id")] or answers
        response = record(own[0], "response") if own else {}
        if "output" in response or "error" in response:
            output = first_string(response, "output", "error")
            if output.startswith("<untrusted_context>\n"):
                output = output.partition("\n")[2].removesuffix("\n</untrusted_context>")
            call.output = output
            if call.tool in SHELLS:
                _take_shell_result(call, output)
        call.refused = status == "cancelled"
        yield call


def _take_shell_result(call: ToolCall, output: str) -> None:
    """Current versions leave out every field that is empty, and an exit code of 0."""
    fields = {}
    rest, _, line = output.rstrip().rpartition("\n")
    for name in _FOOTER_FIELDS:
        if line.startswith(f"{name}: "):
            output, fields[name] = rest, line.removeprefix(f"{name}: ")
            rest, _, line = output.rstrip().rpartition("\n")
    opening = _OPENING.match(output)
    if re.fullmatch(r"-?\d{1,9}", code := fields.get("Exit Code", "")):
        call.exit_code = int(code)
    elif opening and not (call.failed or code) and fields.get("Signal", _NONE) == _NONE:
        call.exit_code = 0
    output = output[opening.end() if opening else 0 :].removesuffix(f"\nError: {_NONE}")
    call.output = "" if output == "(empty)" else output
