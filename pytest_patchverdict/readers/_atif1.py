"""ATIF 1.x. The tools keep their own agent's names and conventions."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from pytest_patchverdict.cases import Attempt
from pytest_patchverdict.readers._calls import SHELLS, ToolCall
from pytest_patchverdict.readers._claude_code import take_result as take_claude_result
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
from pytest_patchverdict.readers._labels import reward_label
from pytest_patchverdict.readers._mini import FORMAT_ERROR, shell_result
from pytest_patchverdict.readers._records import Warn
from pytest_patchverdict.readers._run import Run, agent_name, issue_of, root_in
from pytest_patchverdict.readers._tools import steps_of

_VERSION = re.compile(r"ATIF-v1|\w+-converted-1")
# Converted runs put the exit code before the output, and any other tool where a command would be.
_EXIT_CODE = re.compile(r"\(exit code (-?\d{1,9})\) ?")
_OTHER_TOOL = re.compile(r"\[([A-Za-z][\w.-]*)\] (\{.*)", re.DOTALL)
_MINI_RESULT = re.compile(r'<returncode>|\{\s*"returncode"|\{\s*"output".*"returncode"', re.DOTALL)
_MARKED_FAILED = "[error] tool reported failure"
# Harbor repeats Claude Code's structured result after the text.
_REPEATED = re.compile(r"(?:\A|\n\n)\[(?:stdout|stderr|metadata|error)\]")


def recognises(document: Record) -> bool:
    inner = record(document, "trajectory") or document
    return _VERSION.match(string(inner, "schema_version")) is not None


def is_wrapped(document: Record) -> bool:
    return "schema_version" in record(document, "trajectory")


def read(document: Record, warn: Warn) -> Run:
    if is_wrapped(document):
        return replace(
            read(record(document, "trajectory"), warn),
            task_id=identifier(document, "task_name"),
            resolved=reward_label(document.get("reward")),
        )
    if name := string(document, "continued_trajectory_ref"):
        warn(f"the run goes on in {name:.200}, which was not found")
    steps = _own_steps(document)
    main = [step for step in steps if not dig(step, "extra", "is_sidechain")]
    prompts: list[str] = []
    for step in main:
        if step.get("source") == "agent" and prompts:
            break
        prompts += [text(step, "message")] if step.get("source") == "user" else []
    calls = list(_calls(document))
    said = (text(step, "message") for step in reversed(main) if step.get("source") == "agent")
    folders = (string(step, "extra", "cwd") for step in steps)
    root = next(filter(None, folders), "") or root_in("".join(prompts))
    return Run(
        attempt=Attempt(
            issue=issue_of(prompts, calls),
            patch=None,
            steps=steps_of(calls, root, warn),
            final_message=next((x for x in said if x and not x.startswith("Executed ")), None),
        ),
        agent=agent_name(
            string(document, "agent", "name"), string(document, "agent", "model_name")
        ),
    )


def _own_steps(document: Record) -> list[Record]:
    return [step for step in records(document, "steps") if not step.get("is_copied_context")]


def _calls(document: Record) -> Iterator[ToolCall]:
    """A subagent's calls come at the step that refers to it, or else at the end."""
    subagents = {
        string(each, "trajectory_id") or str(number): each
        for number, each in enumerate(records(document, "subagent_trajectories"))
    }
    steps = _own_steps(document)
    named = {
        string(result, "source_call_id"): result
        for step in steps
        for result in records(step, "observation", "results")
    }
    for step in steps:
        yield from _calls_of_step(step, named)
        for result in records(step, "observation", "results"):
            for reference in records(result, "subagent_trajectory_ref"):
                yield from _calls(subagents.pop(string(reference, "trajectory_id"), {}))
    for subagent in subagents.values():
        yield from _calls(subagent)


def _calls_of_step(step: Record, named: dict[str, Record]) -> Iterator[ToolCall]:
    asked = records(step, "tool_calls")
    results = records(step, "observation", "results")
    here = {string(result, "source_call_id"): result for result in results}
    unnamed = [result for result in results if not result.get("source_call_id")]
    # A terminal agent sends several commands and gets one screen back, which the last one keeps.
    unnamed = [*[{}] * (len(asked) - len(unnamed)), *unnamed]
    for number, entry in enumerate(asked):
        call = ToolCall(
            name=first_string(entry, "function_name", "tool_name"),
            arguments=record(embedded(entry.get("arguments"))),
            thought="" if number else text(step, "message").partition("Executed ")[0],
        )
        if other := _OTHER_TOOL.match(string(call.arguments, "keystrokes")):
            call.name, call.arguments = other[1], record(embedded(other[2]))
            if not call.arguments and other[2].strip() != "{}":
                call.name, call.arguments = f"{other[1]} (cut off)", {"input": other[2]}
        call_id = string(entry, "tool_call_id") or "unnamed"
        result = here.get(call_id) or named.get(call_id) or unnamed[number]
        if not result and "keystrokes" in call.arguments:
            result = _screen_part(call.command, unnamed[-1])
        extra = record(step, "extra") | record(result, "extra")
        _take_result(call, text(result, "content") if "content" in result else None, extra)
        yield call


def _screen_part(command: str, screen: Record) -> Record:
    """What a terminal shows between the command's echo and the next prompt."""
    before, found, after = text(screen, "content").partition(f" {command}\n")
    user = before.rpartition("\n")[2].partition(":")[0]
    return {"content": after.partition(f"\n{user}:")[0]} if found and user else {}


def _take_result(call: ToolCall, output: str | None, extra: Record) -> None:
    if "tool_result_metadata" in extra or "tool_result_is_error" in extra:
        call.details = record(extra, "tool_result_metadata", "tool_use_result")
        flags = (extra.get("tool_result_is_error"), dig(extra, "tool_result_metadata", "is_error"))
        call.failed = True in flags
        take_claude_result(call, _REPEATED.split(output or "", maxsplit=1)[0])
    elif output is None:
        return
    elif output.startswith(FORMAT_ERROR):
        call.name, call.failed = "no_action", True
    elif call.tool in SHELLS and _MINI_RESULT.match(output):
        call.output, call.exit_code = shell_result({"content": output})
    elif code := _EXIT_CODE.match(output):
        call.output, call.exit_code = output[code.end() :], int(code[1])
        call.failed = call.tool not in SHELLS and call.exit_code != 0
    else:
        is_marked = output.startswith("<tool_use_error>") or output.endswith(_MARKED_FAILED)
        call.failed = is_marked or (call.tool == "bash" and output.startswith("Exit code "))
        call.take_result(output)
