"""What each agent's tools do, by name. A tool that is not listed here is reported."""

import re
import shlex
from collections import Counter
from collections.abc import Collection, Iterable

import msgspec
from msgspec.structs import replace

from pytest_patchverdict._text import counted
from pytest_patchverdict.cases import UNKNOWN_TOOL, Attempt, Step, is_mostly_unread
from pytest_patchverdict.readers._calls import POLLS, SCRIPT, SHELLS, ToolCall, join_late_results
from pytest_patchverdict.readers._codex_scripts import Scripts
from pytest_patchverdict.readers._editors import log_apply_patch, log_editor
from pytest_patchverdict.readers._json import Record, first_string, integer, items, records, string
from pytest_patchverdict.readers._records import Warn
from pytest_patchverdict.readers._run import Run
from pytest_patchverdict.readers._steps import StepLog, normalised

_EDITORS = frozenset(
    {"str_replace_editor", "file_editor", "str_replace_based_edit_tool", "text_editor"}
)
_WRITERS = frozenset(
    {"edit", "edit_file", "multiedit", "notebookedit", "replace", "write", "write_file"}
    | {"strreplace", "search_replace"}
)
_PATCHERS = frozenset({"apply_patch", "applypatch", "patch"})
_VIEWERS = frozenset({"read", "read_file", "readfile", "notebookread", "view"})
_CELLS = frozenset({"execute_ipython_cell", "run_ipython", "python"})
_HARMLESS = POLLS | frozenset(
    """activate_skill agent ask_user askquestion askuserquestion await awaitshell browse
    browse_interactive browser close_agent codesearch complete_task condensation createplan
    enter_plan_mode enterplanmode exit_plan_mode exitplanmode file_list file_search finish glob
    google_web_search grep grep_search killbash killshell list list_dir list_directory ls lsp
    mark_task_complete no_action question read_many_files readlints recall request_user_input rg
    save_memory search search_file_content semanticsearch send_input skill spawn_agent submit
    switchmode task task_tracker task_tracking taskcreate taskget tasklist taskstop taskupdate
    think todoread todowrite toolsearch update_plan update_topic view_image wait_agent web_fetch
    web__run web_search webfetch websearch write_todos
    access_mcp_resource act_mode_respond ask_followup_question ask_question browser_action condense
    fetch_web_content focus_chain list_code_definition_names list_files load_mcp_documentation
    new_task search_codebase search_files skills summarize_task use_skill use_subagents""".split()  # noqa: SIM905
)
# Harmless too, but what they bring back can show a fetched fix or a test run.
_INFORMANTS = frozenset(
    {"agent", "task", "use_subagents", "wait_agent"}
    | {"fetch_web_content", "web__run", "web_fetch", "webfetch"}
)
_REPLACE_ALL = ("replace_all", "replaceAll", "allow_multiple")
_NAME_FIELDS = ("name", "tool", "tool_name", "function_name")
_ARGUMENT_FIELDS = ("input", "arguments", "args", "state")
_MOSTLY_UNREAD = "most of this run's calls or commands cannot be read, so what it tested is unknown"
_REFUSED = re.compile(r"<tool_use_error>|The user doesn't want|Permission (?:to use|for this)")


def steps_of(calls: Iterable[ToolCall], root: str, warn: Warn) -> tuple[Step, ...]:
    return tuple(steps_by_turn([list(calls)], root, warn)[0][0])


def steps_by_turn(
    turns: list[list[ToolCall]], root: str, warn: Warn
) -> tuple[list[list[Step]], list[str]]:
    """Also gives the time at which each step ended."""
    scripts = Scripts()
    turns = [
        [each for call in turn for each in (scripts.calls_of(call) if _is_script(call) else [call])]
        for turn in _joined(turns, only=(SCRIPT, "wait"))
    ]
    log, steps = StepLog(root), []
    times: list[str] = []
    unknown: Counter[str] = Counter()
    for turn in _joined(turns):
        start = len(log.steps)
        for call in turn:
            log.think(call.thought)
            if not _log_known(log, call):
                unknown[call.name] += 1
                log.tool(f"{UNKNOWN_TOOL}{_spelled(call)}", call.output, failed=call.failed)
            times += [call.ended] * (len(log.steps) - len(times))
        steps.append(log.steps[start:])
    for name, count in unknown.items():
        warn(f"unknown tool {name:.80} ({counted(count, 'call')}); any edit that it made is missed")
    if is_mostly_unread(Attempt(issue="", patch=None, steps=tuple(log.steps))):
        warn(_MOSTLY_UNREAD)
    return steps, times


def with_unread_calls(run: Run, lines: Iterable[Record], warn: Warn) -> Run:
    """If the run seems to do nothing: with whatever in its record has the shape of a call.

    A format that has changed must not pass for a run in which nothing was done.
    """
    steps = run.attempt.steps
    if steps is None or run.rolled_back or any(_name_of(x) not in _HARMLESS for x in steps):
        return run
    log, pending = StepLog(), list[object](lines)[::-1]
    while pending:
        if isinstance(value := pending.pop(), list):
            pending += reversed(value)
        elif isinstance(value, dict):
            name = first_string(value, *_NAME_FIELDS)
            if name and not value.keys().isdisjoint(_ARGUMENT_FIELDS):
                if name.lower() not in _HARMLESS:
                    log.tool(UNKNOWN_TOOL + name)
            elif value.keys() >= {"command", "exit_code"}:
                log.tool(f"{UNKNOWN_TOOL}command")
            else:
                pending += reversed(value.values())
    if not log.steps:
        return run
    warn(_MOSTLY_UNREAD)
    return replace(run, attempt=replace(run.attempt, steps=(*steps, *log.steps)))


def _name_of(step: Step) -> str:
    return (step.tool or "").partition(" ")[0].lower()


def warn_of_rolled_back(calls: Iterable[ToolCall], warn: Warn) -> None:
    """Rolling a conversation back need not restore the files."""
    editing = _EDITORS | _WRITERS | _PATCHERS
    if edits := sum(call.tool in editing or "*** Begin Patch" in call.patch for call in calls):
        warn(f"left out {counted(edits, 'edit')} of a rolled-back turn, which may still be on disk")


def _is_script(call: ToolCall) -> bool:
    return call.tool == SCRIPT and not call.command


def _joined(turns: list[list[ToolCall]], only: Collection[str] = ()) -> list[list[ToolCall]]:
    """Without the calls that only fetched an earlier one's result, even in a later turn."""
    calls = [call for turn in turns for call in turn if not only or call.tool in only]
    gone = set(map(id, calls)) - set(map(id, join_late_results(calls)))
    return [[call for call in turn if id(call) not in gone] for turn in turns]


def _log_known(log: StepLog, call: ToolCall) -> bool:
    tool, path = call.tool, call.path
    if tool in SHELLS and not call.is_unreadable:
        _log_command(log, call)
    elif tool in _EDITORS:
        log_editor(log, call.arguments, call.output, call.failed)
    elif tool in _PATCHERS and (call.paths or call.failed or call.output):
        log_apply_patch(log, call)
    elif tool in _CELLS:
        _log_cell(log, call)
    elif tool in _WRITERS | _VIEWERS and call.failed:
        log.tool(f"{'view' if tool in _VIEWERS else 'edit'} {path}", call.output, failed=True)
    elif tool in _WRITERS and path:
        _log_write(log, path, call)
    elif tool in _VIEWERS and path:
        log.read(path)
    elif tool == "delete" and path:
        log.command(shlex.join(["rm", log.relative(path)]), call.output, int(call.failed))
    elif tool in _HARMLESS:
        log.tool(_spelled(call), call.output if tool in _INFORMANTS else None, failed=call.failed)
    else:
        return False
    return True


def _log_command(log: StepLog, call: ToolCall) -> None:
    refused = call.refused or (call.failed and _REFUSED.match(call.output or ""))
    if refused or not (command := call.command):
        log.tool(_spelled(call), call.output, failed=call.failed or call.refused)
        return
    if call.folder and (folder := log.relative(call.folder)) not in (".", normalised(log.root)):
        command = f"(cd {shlex.quote(folder)} && {command}\n)"
    log.command(command, call.output, call.exit_code)


def _log_cell(log: StepLog, call: ToolCall) -> None:
    code = string(call.arguments, "code").strip()
    if code.startswith("!") and "\n" not in code:
        log.command(code[1:], call.output)
    else:
        log.command(f"python - <<'END_OF_CELL'\n{code}\nEND_OF_CELL", call.output)


def _log_write(log: StepLog, path: str, call: ToolCall) -> None:
    content = call.arguments.get("content", call.arguments.get("contents"))
    hunks = "".join(map(_hunk_text, records(call.details, "structuredPatch"))) or None
    hunks = hunks or string(call.details, "diff") or None
    if isinstance(content, str):
        log.edit(path, content=content, diff=hunks)
    elif hunks and log.written(path) is None:
        log.edit(path, diff=hunks)
    else:
        for change in records(call.arguments, "edits") or [call.arguments]:
            old = first_string(change, "old_string", "oldString", "old_str")
            new = first_string(change, "new_string", "newString", "new_str")
            if new and "" in map(change.get, ("old_string", "oldString")):  # makes the file
                log.edit(path, content=new)
            elif old or new:
                log.replace(path, old, new, everywhere=True in map(change.get, _REPLACE_ALL))
            else:
                log.edit(path, diff=hunks)


def _hunk_text(hunk: object) -> str:
    old, new = (
        f"{integer(hunk, f'{side}Start') or 0},{integer(hunk, f'{side}Lines') or 0}"
        for side in ("old", "new")
    )
    return "".join(f"{line}\n" for line in [f"@@ -{old} +{new} @@", *items(hunk, "lines")])


def _spelled(call: ToolCall) -> str:
    return f"{call.name} {msgspec.json.encode(call.arguments).decode() if call.arguments else ''}"
