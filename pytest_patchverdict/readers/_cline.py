"""Cline: a task's `api_conversation_history.json`, or a session's `*.messages.json`."""

import re
import shlex
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from pytest_patchverdict.readers._calls import ToolCall
from pytest_patchverdict.readers._editors import search_blocks
from pytest_patchverdict.readers._json import (
    Record,
    embedded,
    first_string,
    identifier,
    integer,
    items,
    record,
    records,
    string,
    text,
)
from pytest_patchverdict.readers._records import Warn
from pytest_patchverdict.readers._run import Run, agent_name
from pytest_patchverdict.readers._session import Session, likely_folder
from pytest_patchverdict.readers._steps import hunk, split_lines

HISTORY = "api_conversation_history.json"  # in a folder of its task's own
OTHER_FILES = ("ui_messages.json", "task_metadata.json", "context_history.json", "settings.json")

_OWN_TOOLS = re.compile(r"execute_command|replace_in_file|write_to_file|attempt_completion")
_WRITTEN_CALL = re.compile(r"<([a-z]+_[a-z_]+)>\s*(?=<\w+>)")
_PARAMETER = re.compile(r"<(\w+)>")
_RESULT = re.compile(r"\[([a-z_]+)(?: (?s:.*?))?\] Result:\n?")
_REQUEST = re.compile(r"<(task|feedback|user_message|user_input)\b[^>\n]*>")
_FOLDER = re.compile(r"# Current Work\w+ Directory \((.+)\) Files")
_FINAL_TEXT = re.compile(r"<final_file_content path=.*>\n((?s:.*))\n</final_file_content>")
_ALTERED = re.compile(r"The user made the following updates|applied the following auto-formatting")
_EXIT_CODE = re.compile(r"(?:exit code:?|exited with code) (-?[0-9]{1,9})", re.IGNORECASE)
_OUTPUT = re.compile(r"^Output:\n", re.MULTILINE)
_FAILURES = (
    "The user denied",
    "The tool execution failed",
    "Command execution blocked",
    "Access to ",
    "Skipping tool",
    "Tool [",
)
_CONCLUSIONS = ("attempt_completion", "submit_and_exit", "plan_mode_respond")


def recognises(row: Record) -> bool:
    messages = records(row, "messages")
    if row.keys() >= {"version", "sessionId", "messages"}:
        return row.get("agent") == "lead"
    asked = next((text(each, "content") for each in messages if each.get("role") == "user"), "")
    if not _REQUEST.match(asked.lstrip()):
        return False
    used = (call.name for message in messages for _, call in _calls_in(message))
    return "<environment_details>" in asked or any(map(_OWN_TOOLS.fullmatch, used))


def read(row: Record, warn: Warn) -> Run:
    messages = records(row, "messages")
    session = Session(warn)
    for message, answer in zip(messages, [*messages[1:], {}], strict=False):
        if message.get("role") == "user":
            session.ask(_request_in(message))
        elif message.get("role") == "assistant":
            _take_reply(session, message, answer)
    opening = text(messages[0], "content") if messages else ""
    folder = _FOLDER.search(opening)
    models = (first_string(each.get("modelInfo"), "modelId", "id") for each in messages)
    # Roo Code and its like keep the same file, and name their mode with a slug.
    scaffold = "cline-fork" if "<slug>" in opening else "cline"
    run = session.run(
        agent_name(scaffold, next(filter(None, models), "")),
        folder[1] if folder else likely_folder(session.calls),
    )
    return replace(run, task_id=identifier(row, "instance_id"))


def _take_reply(session: Session, message: Record, answer: Record) -> None:
    said = _WRITTEN_CALL.split(text(message, "content"), maxsplit=1)[0]
    thought, _, said = said.rpartition("</thinking>")
    session.say(said.strip())
    session.think(thought.replace("<thinking>", "").strip())
    by_id = {string(block, "tool_use_id"): block for block in records(answer, "content")}
    written = _written_results(answer)
    for call_id, call in _calls_in(message):
        block = by_id.get(call_id) if call_id else None
        result = block.get("content") if block else next(written, None)
        call.failed = bool(block and block.get("is_error"))
        if call.name in _CONCLUSIONS:
            session.conclude(first_string(call.arguments, "result", "summary", "response").strip())
        else:
            for each in _translated(call, result):
                session.do(each)


def _calls_in(message: Record) -> list[tuple[str, ToolCall]]:
    if message.get("role") != "assistant":
        return []
    native = [
        (string(block, "id"), ToolCall(name=string(block, "name"), arguments=_arguments(block)))
        for block in records(message, "content")
        if block.get("type") == "tool_use"
    ]
    said = text(message, "content").rpartition("</thinking>")[2]
    return native or [
        ("", ToolCall(name=name, arguments=dict(_elements(body, _PARAMETER))))
        for name, body in _elements(said, _WRITTEN_CALL)
    ]


def _arguments(block: Record) -> Record:
    return record(embedded(block.get("input"))) or {"input": block.get("input")}


def _elements(markup: str, opening: re.Pattern[str]) -> Iterator[tuple[str, str]]:
    """A file's text may hold any tag, so `content` runs to its last closing tag."""
    start = 0
    while tag := opening.search(markup, start):
        find = markup.rfind if tag[1] == "content" else markup.find
        if (start := find(f"</{tag[1]}>", tag.end())) < 0:
            return
        yield tag[1], markup[tag.end() : start].strip("\n")


def _written_results(message: Record) -> Iterator[str]:
    """Older versions put a result's heading and its text in two blocks."""
    texts = _texts(message)
    for block, following in zip(texts, [*texts[1:], ""], strict=False):
        if heading := _RESULT.match(block):
            yield block[heading.end() :] or following
        elif block.startswith(_FAILURES[-2:]):
            yield block


def _texts(message: Record) -> list[str]:
    blocks = records(message, "content")
    return [text(x, "content") or string(x, "text") for x in blocks] or [string(message, "content")]


def _request_in(message: Record) -> str:
    """What the user typed. A file or a command's output may hold the same tags."""
    texts, requests = _texts(message), []
    for before, block in zip(["", *texts], texts, strict=False):
        heading = _RESULT.match(block) or _RESULT.fullmatch(before)
        is_output = heading and heading[1] not in _CONCLUSIONS
        if not is_output and (tag := _REQUEST.search(block[:600])):
            requests.append(block[tag.end() :].rpartition(f"</{tag[1]}>")[0].strip())
    is_answer = any(block.get("type") == "tool_result" for block in records(message, "content"))
    if is_answer and not any("The user has provided feedback" in block[:200] for block in texts):
        return ""
    is_plain = "id" in message and not requests  # a session's own messages need no tag
    return "\n\n".join(texts if is_plain else requests)


def _translated(call: ToolCall, result: object) -> Iterator[ToolCall]:
    """As calls of the tools that other agents have too."""
    decoded = embedded(result)
    parts = [part for part in records(decoded) or records([decoded]) if "success" in part]
    if call.name in ("run_commands", "read_files"):
        yield from _each_of(call, parts, text(result))
        return
    said = "\n".join(map(_said, parts)) or text(result)
    said = said[heading.end() :] if (heading := _RESULT.match(said)) else said
    call.output = None if result is None else said
    call.failed |= said.startswith(_FAILURES) or any(not part["success"] for part in parts)
    path, given = call.path or string(call.arguments, "absolutePath"), call.arguments
    final = _FINAL_TEXT.search(said) if _ALTERED.search(said.partition("<final_file")[0]) else None
    if call.name == "execute_command":
        status, *output = _OUTPUT.split(said, maxsplit=1)
        code = _EXIT_CODE.search(status[:400]) if status.startswith("Command ") else None
        call.name, call.exit_code, call.refused = "bash", code and int(code[1]), call.failed
        call.output = output[0] if output else call.output
    elif call.name in ("write_to_file", "replace_in_file"):
        blocks = [block[1:] for block in search_blocks(string(given, "diff"))]
        call.arguments = {"path": path, "edits": [_edit(*block) for block in blocks]}
        if final or "content" in given:
            content = final[1] if final else string(given, "content")
            hunks = (hunk(split_lines(old), split_lines(new)) for old, new in blocks)
            call.details = {"diff": "".join(hunks)}
            call.arguments["content"] = content.removesuffix("\n") + "\n"
        call.name, call.failed = "edit", call.failed or result is None
    elif call.name == "editor":
        old, new = string(given, "old_text"), string(given, "new_text")
        call.name, call.arguments = "edit", {"path": path, **_edit(old, new)}
        if (line := integer(given, "insert_line")) is not None:
            call.name = "text_editor"
            call.arguments |= {"command": "insert", "insert_line": line - 1, "new_str": f"{new}\n"}
    yield call


def _edit(old: str, new: str) -> Record:
    return {"old_string": old, "new_string": new}


def _each_of(call: ToolCall, parts: Sequence[Record], said: str) -> Iterator[ToolCall]:
    """One call reads several files or runs several commands, and has a result for each."""
    names = ("commands", "files", "file_paths", "paths", "input")
    given = next(filter(None, map(call.arguments.get, names)), call.arguments)
    for number, entry in enumerate(items(given) or [given]):
        part = parts[number] if number < len(parts) else {}
        failed = call.failed or part.get("success") is False
        output = _said(part) or said or None
        if call.name == "read_files":
            arguments = record(entry) or {"path": entry}
            yield ToolCall(name="read", arguments=arguments, output=output, failed=failed)
            continue
        command = string(entry) or first_string(entry, "command", "cmd")
        command = f"{command} {shlex.join(map(str, items(entry, 'args')))}"
        code = _EXIT_CODE.search(string(part, "error"))
        yield ToolCall(
            name="bash",
            arguments={"command": command},
            output=output,
            exit_code=0 if part.get("success") else code and int(code[1]),
            failed=failed,
            refused=call.failed and not parts,
        )


def _said(part: Record) -> str:
    return text(part, "result") or string(part, "error")
