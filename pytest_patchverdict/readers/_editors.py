"""Ways to edit that several agents share: `str_replace_editor`, `apply_patch` and SEARCH blocks."""

import re
import shlex
from collections.abc import Iterator

from pytest_patchverdict.readers._calls import ToolCall
from pytest_patchverdict.readers._json import Record, dig, first_string, integer, record, string
from pytest_patchverdict.readers._steps import StepLog, split_lines

_REFUSALS = (
    "error",
    "invalid ",
    "no replacement was performed",
    "no edit history",
    "file already exists",
    "the path ",
    "the parent directory ",
    "parameter `",
    "ran into ",
    "unrecognized command",
    "usage: ",
    "traceback ",
    "your proposed edit",
)
_FOLDER_LISTING = "Here's the files and directories"

_FILE = re.compile(r"\*\*\* (?<!.\*\*\* )(Add|Update|Delete) File: (.+)\n?")
_MOVE = re.compile(r"\*\*\* Move to: (.+)")
_HUNK_START = re.compile(r"^@@.*\n", re.MULTILINE)
_FAILURE = re.compile(r"apply_patch verification failed|patch rejected|Exit code: [1-9]|[Ee]rror")

_SEARCH = re.compile(r"[<-]{3,} SEARCH>?")
_REPLACE = re.compile(r"[>+]{3,} REPLACE>?")


def search_blocks(reply: str) -> Iterator[tuple[str, str, str]]:
    """The file that is named above each block, the lines to find, and those to put there."""
    path = named = divider = ""
    sides: list[list[str]] = []
    for line in split_lines(reply.replace("\r\n", "\n")):
        mark = line.strip()
        if _SEARCH.fullmatch(mark):
            path, named, sides = named or path, "", [[]]
            divider = "=" * (len(mark) - len(mark.lstrip("<-")))
        elif not sides:
            if not mark.startswith(("```", "<")):
                named = mark.strip("#*`: ") if " " not in mark.strip("#*`: ") else ""
        elif len(sides) == 1 and mark in (divider, "======="):
            sides.append([])
        elif len(sides) == 2 and _REPLACE.fullmatch(mark):
            yield path, "".join(sides[0]), "".join(sides[1])
            sides = []
        else:
            sides[-1].append(f"{line}\n")


def is_refusal(output: str | None) -> bool:
    return (output or "").lstrip()[:40].lower().startswith(_REFUSALS)


def log_editor(log: StepLog, arguments: Record, output: str | None, failed: bool = False) -> None:
    action = string(arguments, "command")
    path = first_string(arguments, "path", "file_path")
    new = first_string(arguments, "new_str", "insert_text")
    if failed or not path or is_refusal(output):
        verb = "view" if action == "view" else "edit"
        log.tool(f"{verb} {path and log.relative(path)}", output, failed=True)
    elif action == "view" and (output or "").startswith(_FOLDER_LISTING):
        log.tool(f"view {log.relative(path)}")
    elif action == "view":
        log.read(path)
    elif action == "create":
        log.edit(path, content=string(arguments, "file_text"))
    elif action == "str_replace":
        log.replace(path, string(arguments, "old_str"), new)
    elif action == "insert":
        after = max(integer(arguments, "insert_line") or 0, 0)
        log.splice(path, after + 1, after, [], split_lines(new))
    else:
        log.edit(path)


def log_apply_patch(log: StepLog, call: ToolCall) -> None:
    changes = record(call.details, "changes") or _changes_in(call.patch)
    if call.failed or not changes or _FAILURE.match(call.output or ""):
        log.tool(f"edit {' '.join(changes)}", call.output, failed=True)
        return
    for path, change in changes.items():
        if string(change, "type") == "add":
            log.edit(
                path,
                content=string(change, "content") if dig(change, "content") is not None else None,
            )
        elif string(change, "type") == "delete":
            log.command(shlex.join(["rm", log.relative(path)]), "", 0)
        else:
            if target := string(change, "move_path"):
                log.command(shlex.join(["mv", log.relative(path), log.relative(target)]), "", 0)
            log.edit(target or path, diff=string(change, "unified_diff") or None)


def _changes_in(patch: str) -> Record:
    """In the shape that Codex itself reports once it has applied them."""
    _, *parts = _FILE.split(patch.replace("\r\n", "\n"))
    changes: Record = {}
    for verb, path, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        move = _MOVE.match(body)
        changes[path.strip()] = {
            "type": verb.lower(),
            "content": "".join(f"{line[1:]}\n" for line in split_lines(body) if line[:1] == "+"),
            "unified_diff": "".join(map(_numbered, _HUNK_START.split(body))),
            "move_path": move and move[1].strip(),
        }
    return changes


def _numbered(hunk: str) -> str:
    lines = [line or " " for line in split_lines(hunk) if not line.startswith("***")]
    old, new = (sum(line[0] != other for line in lines) for other in "+-")
    return "\n".join([f"@@ -1,{old} +1,{new} @@", *lines, ""]) if lines else ""
