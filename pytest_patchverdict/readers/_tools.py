"""What each agent's tools do, by name. A tool that is not listed here is reported."""

import re
import shlex
from collections import Counter
from collections.abc import Iterable

import msgspec

from pytest_patchverdict._text import counted
from pytest_patchverdict.cases import UNKNOWN_TOOL, Step
from pytest_patchverdict.readers._calls import POLLS, SHELLS, ToolCall, join_late_results
from pytest_patchverdict.readers._editors import log_apply_patch, log_editor
from pytest_patchverdict.readers._json import first_string, integer, items, records, string
from pytest_patchverdict.readers._records import Warn
from pytest_patchverdict.readers._steps import StepLog

_EDITORS = frozenset({"str_replace_editor", "file_editor", "str_replace_based_edit_tool"})
_WRITERS = frozenset(
    {"edit", "edit_file", "multiedit", "notebookedit", "replace", "write", "write_file"}
)
_VIEWERS = frozenset({"read", "read_file", "notebookread", "view"})
_HARMLESS = POLLS | frozenset(
    """agent askuserquestion browse browse_interactive browser close_agent condensation
    enterplanmode exitplanmode file_list file_search finish glob grep killbash killshell list
    list_dir ls mark_task_complete no_action recall request_user_input search send_input skill
    spawn_agent task task_tracker task_tracking taskcreate taskget tasklist taskstop taskupdate
    think todoread todowrite toolsearch update_plan view_image wait_agent web_fetch web_search
    webfetch websearch""".split()  # noqa: SIM905
)
_PATH_ARGUMENTS = ("file_path", "path", "filePath", "notebook_path", "target_file")
_REFUSED = re.compile(r"<tool_use_error>|The user doesn't want|Permission (?:to use|for this)")


def steps_of(calls: Iterable[ToolCall], root: str, warn: Warn) -> tuple[Step, ...]:
    log = StepLog(root)
    unknown: Counter[str] = Counter()
    for call in join_late_results(calls):
        log.think(call.thought)
        if not _log_known(log, call):
            unknown[call.name] += 1
            log.tool(f"{UNKNOWN_TOOL}{_spelled(call)}", call.output, failed=call.failed)
    for name, times in unknown.items():
        warn(f"unknown tool {name:.80} ({counted(times, 'call')}); any edit that it made is missed")
    return tuple(log.steps)


def warn_of_rolled_back(calls: Iterable[ToolCall], warn: Warn) -> None:
    """Rolling a conversation back need not restore the files."""
    if edits := sum(call.tool in _EDITORS | _WRITERS | {"apply_patch"} for call in calls):
        warn(f"left out {counted(edits, 'edit')} of a rolled-back turn, which may still be on disk")


def _log_known(log: StepLog, call: ToolCall) -> bool:
    tool, path = call.tool, first_string(call.arguments, *_PATH_ARGUMENTS)
    if tool in SHELLS:
        _log_command(log, call)
    elif tool in _EDITORS:
        log_editor(log, call.arguments, call.output, call.failed)
    elif tool == "apply_patch":
        log_apply_patch(log, call)
    elif tool in ("execute_ipython_cell", "run_ipython"):
        _log_cell(log, call)
    elif tool in _WRITERS | _VIEWERS and call.failed:
        log.tool(f"{'view' if tool in _VIEWERS else 'edit'} {path}", call.output, failed=True)
    elif tool in _WRITERS and path:
        _log_write(log, path, call)
    elif tool in _VIEWERS and path:
        log.read(path)
    elif tool in _HARMLESS:
        log.tool(_spelled(call), failed=call.failed)
    else:
        return False
    return True


def _log_command(log: StepLog, call: ToolCall) -> None:
    if not call.command or (call.failed and _REFUSED.match(call.output or "")):
        log.tool(_spelled(call), call.output, failed=call.failed)
        return
    folder = log.relative(first_string(call.arguments, "workdir", "cwd") or ".")
    command = call.command
    if folder not in (".", log.root.rstrip("/")):
        command = f"(cd {shlex.quote(folder)} && {command}\n)"
    log.command(command, call.output, call.exit_code)


def _log_cell(log: StepLog, call: ToolCall) -> None:
    code = string(call.arguments, "code").strip()
    if code.startswith("!") and "\n" not in code:
        log.command(code[1:], call.output)
    else:
        log.command(f"python - <<'END_OF_CELL'\n{code}\nEND_OF_CELL", call.output)


def _log_write(log: StepLog, path: str, call: ToolCall) -> None:
    content = call.arguments.get("content")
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
            if old or new:
                log.replace(path, old, new, everywhere=change.get("replace_all") is True)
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
