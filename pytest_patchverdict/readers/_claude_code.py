"""Claude Code: a saved session, or what `--output-format stream-json` prints."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from pytest_patchverdict.cases import Attempt
from pytest_patchverdict.readers._calls import SHELLS, ToolCall
from pytest_patchverdict.readers._json import Record, dig, record, records, string, text
from pytest_patchverdict.readers._records import Warn, read_records
from pytest_patchverdict.readers._run import Run, agent_name, issue_of
from pytest_patchverdict.readers._tools import steps_of, warn_of_rolled_back

_NOT_A_TASK = re.compile(
    r"<(?:command-|local-command|system-reminder|task-notification|bash-|ide_)"
    r"|\[Request interrupted|Caveat: |Warmup$"
)


def recognises(line: Record) -> bool:
    streamed = "session_id" in line and line.get("type") in ("system", "assistant", "user")
    return streamed or ("sessionId" in line and "type" in line)


def is_subagent(line: Record) -> bool:
    return line.get("isSidechain") is True


def read(lines: Sequence[Record], path: Path, warn: Warn) -> Iterator[Run]:
    own = [line for line in lines if not is_subagent(line)]
    live, dead = _split_by_rewinds(own or lines)
    delegated = [line for line in lines if own and is_subagent(line)]
    delegated += _subagent_lines(path, _first(lines, "sessionId"), warn) if own else []
    results = _results([*lines, *delegated])
    warn_of_rolled_back(_calls(dead, results), warn)
    in_order = sorted(live + delegated, key=_timestamp) if delegated else live
    calls = _calls(in_order, results)
    main = [line for line in live if not line.get("parent_tool_use_id")]
    replies = [line for line in main if line.get("type") == "assistant"]
    if not replies:
        return
    ending = next((line for line in reversed(main) if line.get("type") == "result"), {})
    said = filter(None, (text(line, "message", "content") for line in reversed(replies)))
    yield Run(
        attempt=Attempt(
            issue=issue_of(list(_prompts(main)), calls),
            patch=None,
            steps=steps_of(calls, _first(lines, "cwd"), warn),
            final_message=string(ending, "result") or next(said, None),
            exit_status=string(ending, "subtype") or None,
        ),
        agent=agent_name("claude-code", _first(replies, "message", "model")),
    )


def settle_exit_code(call: ToolCall) -> None:
    """Claude Code names a code only on failure. No error means 0, unless it says otherwise."""
    doubts = ("interrupted", "returnCodeInterpretation", "backgroundTaskId")
    unsure = call.failed or call.process or any(map(call.details.get, doubts))
    if call.tool in SHELLS and call.exit_code is None and not unsure:
        call.exit_code = None if call.arguments.get("run_in_background") else 0


def _split_by_rewinds(lines: Sequence[Record]) -> tuple[list[Record], list[Record]]:
    """The lines that lead to the last one, and those of branches that were abandoned."""
    linked = [line for line in lines if "parentUuid" in line and string(line, "uuid")]
    position = {string(line, "uuid"): index for index, line in enumerate(linked)}
    turns = [index for index, line in enumerate(linked) if line.get("type") == "assistant"]
    index, kept = max(turns, default=-1), set()
    while index >= 0:
        line = linked[index]
        kept |= {string(line, "uuid"), string(line, "message", "id")}
        # Where the parent's line is lost, or history was compacted, go on with the line before.
        index = min(position.get(string(line, "parentUuid"), index), index - 1)
    kept.discard("")
    live: list[Record] = []
    dead: list[Record] = []
    for line in lines:
        names = {string(line, "uuid"), string(line, "message", "id")}
        (dead if "parentUuid" in line and kept.isdisjoint(names) else live).append(line)
    return live, dead


def _subagent_lines(path: Path, session: str, warn: Warn) -> Iterator[Record]:
    files = [
        *(path.parent / path.stem).glob("subagents/*.jsonl"),
        *path.parent.glob("agent-*.jsonl"),
    ]
    for file in sorted(file for file in files if file != path and file.stat().st_size):
        for _, line in read_records(file, warn):
            if line.get("sessionId", session) != session:
                break
            yield line


def _results(lines: Iterable[Record]) -> dict[str, tuple[Record, Record]]:
    """By the call's id: the block, and the structured result beside it."""
    return {
        string(block, "tool_use_id"): (
            block,
            record(line, "toolUseResult") or record(line, "tool_use_result"),
        )
        for line in lines
        for block in records(line, "message", "content")
        if block.get("type") == "tool_result"
    }


def _calls(lines: Iterable[Record], results: dict[str, tuple[Record, Record]]) -> list[ToolCall]:
    calls: dict[str, ToolCall] = {}
    thoughts: list[str] = []
    for line in lines:
        for block in records(line, "message", "content") if line.get("type") == "assistant" else ():
            if block.get("type") != "tool_use":
                thoughts.append(string(block, "text") or string(block, "thinking"))
                continue
            call = ToolCall(name=string(block, "name"), arguments=record(block, "input"))
            call.thought, thoughts = "\n\n".join(filter(None, thoughts)), []
            if found := results.get(string(block, "id")):
                result, call.details = found
                call.failed = result.get("is_error") is True
                call.take_result(text(result, "content"))
                settle_exit_code(call)
            calls.setdefault(string(block, "id") or str(len(calls)), call)
    return list(calls.values())


def _prompts(lines: Iterable[Record]) -> Iterator[str]:
    for line in lines:
        if line.get("type") == "user" and not (line.get("isMeta") or line.get("isCompactSummary")):
            content = dig(line, "message", "content")
            parts = [text([part]) for part in (content if isinstance(content, list) else [content])]
            if said := "\n".join(part for part in parts if not _NOT_A_TASK.match(part)).strip():
                yield said


def _first(lines: Iterable[Record], *names: str) -> str:
    return next(filter(None, (string(line, *names) for line in lines)), "")


def _timestamp(line: Record) -> str:
    return string(line, "timestamp")
