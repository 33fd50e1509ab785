"""Claude Code: a saved session, or what `--output-format stream-json` prints."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._files import read_text
from pytest_patchverdict.readers._calls import SHELLS, ToolCall
from pytest_patchverdict.readers._json import Record, dig, record, records, string, text
from pytest_patchverdict.readers._records import Warn, read_records
from pytest_patchverdict.readers._run import Run, agent_name
from pytest_patchverdict.readers._session import Session

_INTERRUPTED = "[Request interrupted"
_NOT_A_TASK = re.compile(
    r"<(?:command-|local-command|system-reminder|task-notification|bash-|ide_)"
    r"|\[Request interrupted|Caveat: |Warmup$"
)
_PREVIEW = "<persisted-output>"
_SAVED_AS = re.compile(r"Full output saved to: [^\n]*[/\\]([\w-]+\.txt)")
_LINE_NUMBER = re.compile(r"^ *\d+[→\t]", re.MULTILINE)
_TASK_OUTPUT = re.compile(r"[/\\](\w+)\.output\b")
_ONLY_SHOWS = re.compile(r"(?:sleep \d+ *(?:&&|;) *)?(?:cat|tail|head) [^;&\n]*")


def recognises(line: Record) -> bool:
    streamed = "session_id" in line and line.get("type") in ("system", "assistant", "user")
    return streamed or ("sessionId" in line and "type" in line)


def read(lines: Sequence[Record], path: Path, warn: Warn) -> Iterator[Run]:
    own = [line for line in lines if line.get("isSidechain") is not True]
    live, dead = _split_by_rewinds(own or lines)
    replies = [line for line in live if line.get("type") == "assistant" and _is_main(line)]
    if not replies:
        return
    if not any("content" in record(line, "message") for line in replies):  # another agent's log
        raise InputError(f"{path}: not a run in any known format")
    delegated = list(_delegated(lines, live, path, warn)) if own else []
    results = _Results([*lines, *delegated], path.parent / path.stem / "tool-results")
    session = Session(warn)
    session.leave_out([results.call(block) for line in dead for block in _uses(line)])
    prompts = _prompts([line for line in live if line.get("type") == "user" and _is_main(line)])
    aside = set(map(id, delegated))
    for line in sorted(live + delegated, key=_timestamp) if delegated else live:
        is_main = _is_main(line) and id(line) not in aside
        if prompt := prompts.get(id(line)):
            session.ask(prompt, _timestamp(line))
        _take(session, line, results, is_main)
    yield session.run(
        agent_name("claude-code", _first(replies, "message", "model")), _first(lines, "cwd")
    )


def take_result(call: ToolCall, shown: str) -> None:
    """Claude Code names a code only on failure. No error means 0, unless it says otherwise."""
    whole = "\n".join(filter(None, (string(call.details, name) for name in ("stdout", "stderr"))))
    call.take_result(whole if whole and shown.startswith(_PREVIEW) else shown)
    call.process = string(call.details, "backgroundTaskId") or call.process
    doubts = ("interrupted", "returnCodeInterpretation")
    unsure = call.failed or call.process or any(map(call.details.get, doubts))
    if call.tool in SHELLS and call.exit_code is None and not unsure:
        call.exit_code = None if call.arguments.get("run_in_background") else 0


def _take(session: Session, line: Record, results: "_Results", is_main: bool) -> None:
    kind = line.get("type")
    if kind == "assistant":
        for block in records(line, "message", "content"):
            if block.get("type") != "tool_use":
                session.think(string(block, "text") or string(block, "thinking"))
            elif results.is_new(block):
                session.do(results.call(block, _timestamp(line)))
        if is_main:
            session.conclude(text(line, "message", "content"))
    elif kind == "tool_call" and line.get("subtype") == "started":
        # Another agent's stream, in the same envelope. Its calls must not pass for none.
        session.do(ToolCall(name=" ".join(record(line, "tool_call"))))
    elif kind == "result" and is_main:
        session.end(string(line, "subtype"), string(line, "result"))
    elif kind == "user" and is_main and text(line, "message", "content").startswith(_INTERRUPTED):
        session.interrupted = True
    elif is_main and string(line, "attachment", "type") == "queued_command":
        said = text(line, "attachment", "prompt")
        if dig(line, "attachment", "commandMode") in (None, "prompt") and not _NOT_A_TASK.match(
            said
        ):
            session.add_to_request(said)


class _Results:
    """Results can come in any order, and those of a background command much later."""

    def __init__(self, lines: Iterable[Record], saved: Path) -> None:
        self._saved = saved  # the folder of outputs that were too large for the session's file
        self._by_id: dict[str, tuple[Record, Record]] = {}
        self._exit_codes: dict[str, int] = {}  # by background task
        self._processes: set[str] = set()
        self._seen: set[str] = set()
        for line in lines:
            for block in records(line, "message", "content"):
                if block.get("type") == "tool_result":
                    self._by_id.setdefault(string(block, "tool_use_id"), (block, line))
            if line.get("type") != "assistant":
                self._take_notice(line)

    def is_new(self, use: Record) -> bool:
        name = string(use, "id")
        is_new = not name or name not in self._seen
        self._seen.add(name)
        return is_new

    def call(self, use: Record, time: str = "") -> ToolCall:
        call = ToolCall(name=string(use, "name"), arguments=record(use, "input"), ended=time)
        if found := self._by_id.get(string(use, "id")):
            result, line = found
            details = line.get("toolUseResult") or line.get("tool_use_result")
            call.ended = _timestamp(line)
            call.details, call.failed = record(details), result.get("is_error") is True
            take_result(call, self._whole(call, text(result, "content"), details))
        if call.process:
            self._processes.add(call.process)
            call.exit_code = self._exit_codes.get(call.process)
        return (self._processes and self._as_poll(call)) or call

    def _whole(self, call: ToolCall, shown: str, details: object) -> str:
        if not shown.startswith(_PREVIEW) or call.tool not in SHELLS:
            return shown
        if name := _SAVED_AS.search(shown[:1000]):
            with suppress(InputError):
                return read_text(self._saved / name[1])
        return details.removeprefix("Error: ") if isinstance(details, str) else shown

    def _as_poll(self, call: ToolCall) -> ToolCall | None:
        """Reading a background command's output file is fetching its result."""
        shows = call.tool in SHELLS and _ONLY_SHOWS.fullmatch(call.command)
        task = _TASK_OUTPUT.search(call.command if shows else call.path * (call.tool == "read"))
        if not task or task[1] not in self._processes or call.failed:
            return None
        output = (call.output or "") if shows else _LINE_NUMBER.sub("", call.output or "")
        return ToolCall(name="taskoutput", arguments={"task_id": task[1]}, output=output)

    def _take_notice(self, line: Record) -> None:
        said = text(line, "message", "content") or string(line, "content")
        said = said or string(line, "attachment", "prompt")
        if not said and "subtype" not in line:
            return
        notices = [
            (_inside(notice, "task-id"), _inside(notice, "summary"))
            for notice in said.split("<task-notification>")[1:]
        ]
        if line.get("subtype") == "task_notification":
            notices.append((string(line, "task_id"), string(line, "summary")))
        for task, summary in notices:
            if codes := re.findall(r"exit code (\d{1,9})", summary):
                self._exit_codes[task] = int(codes[-1])


def _split_by_rewinds(lines: Sequence[Record]) -> tuple[list[Record], list[Record]]:
    """The lines on the way to the last reply or after it, and those of abandoned branches."""
    linked = [line for line in lines if "parentUuid" in line and string(line, "uuid")]
    position = {string(line, "uuid"): index for index, line in enumerate(linked)}
    turns = [index for index, line in enumerate(linked) if line.get("type") == "assistant"]
    index = max(turns, default=-1)
    kept = {string(line, "uuid") for line in linked[index + 1 :]}
    while index >= 0:
        line = linked[index]
        kept |= {string(line, "uuid"), string(line, "message", "id")}
        # Where the parent's line is lost, or history was compacted, go on with the line before.
        index = min(position.get(string(line, "parentUuid"), index), index - 1)
    kept.discard("")
    live: list[Record] = []
    dead: list[Record] = []
    for line in lines:
        is_kept = "parentUuid" not in line or string(line, "uuid") in kept
        (live if is_kept or string(line, "message", "id") in kept else dead).append(line)
    return live, dead


def _delegated(
    lines: Sequence[Record], live: Sequence[Record], path: Path, warn: Warn
) -> Iterator[Record]:
    """What subagents did: marked in this file, in files of their own, or in progress reports."""
    yield from (line for line in lines if line.get("isSidechain") is True)
    session = _first(lines, "sessionId")
    files = [
        *(path.parent / path.stem).glob("subagents/*.jsonl"),
        *path.parent.glob("agent-*.jsonl"),
    ]
    for file in sorted(file for file in files if file != path and file.stat().st_size):
        for _, line in read_records(file, warn):
            if line.get("sessionId", session) != session:
                break
            yield line
    reports = [line for line in lines if line.get("type") == "progress"]
    uses = {string(use, "id") for line in live for use in _uses(line)} if reports else ()
    for line in reports:
        if string(line, "parentToolUseID") in uses:
            yield from records([dig(line, "data", "message")])


def _prompts(lines: Sequence[Record]) -> dict[int, str]:
    """What the user asked for in each of their lines, by the line's identity."""
    prompts = {}
    for line, following in zip(lines, [*lines[1:], {}], strict=False):
        content = dig(line, "message", "content")
        if line.get("isMeta") or line.get("isCompactSummary") or not text(content):
            continue
        parts = [text([part]) for part in (content if isinstance(content, list) else [content])]
        asked = [
            _slash_command(part, following) if part.startswith("<command-") else part
            for part in parts
            if part.startswith("<command-") or not _NOT_A_TASK.match(part)
        ]
        prompts[id(line)] = "\n".join(asked)
    return prompts


def _slash_command(said: str, following: Record) -> str:
    """Its arguments, or else the prompt that it stands for. One such as /model is no task."""
    expansion = text(following, "message", "content")
    is_expanded = following.get("isMeta") and not _NOT_A_TASK.match(expansion)
    if not is_expanded and (said.startswith("<command-name>") or "<local-command" in expansion):
        return ""
    return _inside(said, "command-args").strip() or (expansion if is_expanded else "")


def _inside(said: str, tag: str) -> str:
    return said.partition(f"<{tag}>")[2].rpartition(f"</{tag}>")[0]


def _uses(line: Record) -> list[Record]:
    return [x for x in records(line, "message", "content") if x.get("type") == "tool_use"]


def _is_main(line: Record) -> bool:
    return not line.get("parent_tool_use_id")


def _first(lines: Iterable[Record], *names: str) -> str:
    return next(filter(None, (string(line, *names) for line in lines)), "")


def _timestamp(line: Record) -> str:
    return string(line, "timestamp")
