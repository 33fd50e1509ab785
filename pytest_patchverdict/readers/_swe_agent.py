"""SWE-agent 0.x and 1.x (`*.traj`), and variants such as CodeR.

Its own commands, such as `open` and `edit`, are written as shell text among the real ones.
"""

import itertools
import posixpath
import re
from itertools import pairwise

from pytest_patchverdict.cases import Attempt
from pytest_patchverdict.readers._editors import is_refusal, log_editor
from pytest_patchverdict.readers._json import Record, embedded, record, records, string, text
from pytest_patchverdict.readers._records import Warn
from pytest_patchverdict.readers._run import Run, agent_name, image_in, issue_in, root_in
from pytest_patchverdict.readers._steps import StepLog, split_lines

_VIEWERS = frozenset({"open", "goto", "scroll_up", "scroll_down", "set_cursors"})
_EDITORS = frozenset({"edit", "insert", "append"})
_SEARCHES = frozenset({"search_dir", "search_file", "find_file", "filemap"})
# CodeR's roles hand over to each other with these.
_HANDOVERS = frozenset({"plan", "succeed", "fail"})
_ADDED_SEARCH = re.compile(r"rover_search_\w+|(stackoverflow|similar_issue)_search")

_WINDOW = re.compile(r"^\[File: (.{1,1000}) \(\d+ lines total\)\]", re.MULTILINE)
_NUMBERED = re.compile(r"^([0-9]{1,9}):(.*)", re.MULTILINE)
_RANGE = re.compile(r"edit +([0-9]{1,9}):([0-9]{1,9})\b")
_END_OF_EDIT = re.compile(r"^end_of_edit[ \t\r]*$", re.MULTILINE)
_REFUSED_EDIT = re.compile(r"Your proposed edit|Usage: |No file open|Your edit was not applied")
# `shlex` is quadratic in the length of a word, and here a word is often a whole file.
_PIECE = re.compile(
    r"""'([^']*+)'|"((?:[^"\\]|\\.)*+)"|\\(.)|([^\s'"\\]++)|\s++|['"\\]""", re.DOTALL
)


def recognises(document: Record) -> bool:
    if "attempts" in document:
        return any("trajectory" in attempt for attempt in records(document, "attempts"))
    if isinstance(document.get("trajectory"), list) and "info" in document:
        return True
    return any(
        "action" in step and "observation" in step for step in records(document, "trajectory")
    ) or any("action" in message and "role" in message for message in records(document, "history"))


def read(document: Record, warn: Warn) -> Run:
    if "trajectory" not in document and (attempts := records(document, "attempts")):
        document = attempts[-1] | document
    history = [message for message in records(document, "history") if not message.get("is_demo")]
    prompt = next((text(m, "content") for m in history if m.get("role") == "user"), "")
    steps = records(document, "trajectory") or _steps_in(history)
    steps = [step for step in steps if not _is_forced_exit(step)]
    folders = (string(embedded(step.get("state")), "working_dir") for step in steps)
    log = StepLog(root_in(prompt) or next(folders, ""))
    shell = SweShell(log)
    for step in steps:
        log.think(string(step, "thought"))
        shell.run(string(step, "action"), string(step, "observation"))
    settings = embedded(document.get("replay_config"))
    return Run(
        attempt=Attempt(
            issue=issue_in(prompt),
            patch=string(document, "info", "submission"),
            steps=tuple(log.steps),
            final_message=(string(steps[-1], "thought").strip() or None) if steps else None,
            exit_status=string(document, "info", "exit_status") or None,
        ),
        agent=agent_name("swe-agent", string(settings, "agent", "model", "name")),
        task_id=string(settings, "problem_statement", "id"),
        base_commit=string(record(settings, "env", "repo"), "base_commit").removeprefix("HEAD"),
        image=image_in(record(settings, "env", "deployment")),
    )


def _steps_in(history: list[Record]) -> list[Record]:
    return [
        message | {"observation": text(reply, "content")}
        for message, reply in pairwise([*history, {}])
        if message.get("role") == "assistant"
    ]


def _is_forced_exit(step: Record) -> bool:
    """The scaffold records its own stop as if the agent had chosen it."""
    action = string(step, "action").strip()
    return string(step, "thought").startswith("Exit due to") and action[:5] in ("", "exit_")


class SweShell:
    """Follows the open file and the lines shown of it, since an edit names neither."""

    def __init__(self, log: StepLog) -> None:
        self._log = log
        self._open_file = ""
        self._shown: dict[int, str] = {}

    def run(self, action: str, output: str | None) -> None:
        action = action.strip()
        name = action.split(maxsplit=1)[0] if action else ""
        if name == "str_replace_editor":
            log_editor(self._log, _editor_arguments(action), output)
        elif name in _VIEWERS:
            self._view(action, output)
        elif name == "create":
            self._create(action, output)
        elif name in _EDITORS:
            self._edit(action, output)
        elif name in _SEARCHES or _ADDED_SEARCH.fullmatch(name):
            self._log.tool(action, output)
        elif name == "submit" or name in _HANDOVERS:
            self._log.tool(name)
        elif name:
            self._log.command(action, output)
        else:
            self._log.tool("no_action", output, failed=True)

    def _see(self, output: str | None) -> bool:
        """Takes in the window that a command printed, if it printed one."""
        window = _WINDOW.search(output or "")
        if window is None:
            return False
        if window[1] != self._open_file:
            self._open_file, self._shown = window[1], {}
        for number, line in _NUMBERED.findall(window.string, window.end()):
            self._shown[int(number)] = line.removesuffix("\r")
        return True

    def _view(self, action: str, output: str | None) -> None:
        if self._see(output) or (not output and self._take_named_file(action)):
            self._log.read(self._open_file)
        else:
            self._log.tool(action, output, failed=bool(output))

    def _create(self, action: str, output: str | None) -> None:
        opened = self._see(output) if output else self._take_named_file(action)
        if opened and not is_refusal(output):
            self._log.edit(self._open_file, content="")
        else:
            self._log.tool(action, _without_window(output), failed=True)

    def _take_named_file(self, action: str) -> bool:
        words = _words(action)
        if len(words) < 2 or words[0] not in ("open", "create"):
            return False
        self._open_file, self._shown = posixpath.normpath(words[1]), {}
        return True

    def _edit(self, action: str, output: str | None) -> None:
        shown, self._shown = self._shown, {}
        refused = _REFUSED_EDIT.search(_without_window(output))
        if refused or not (self._see(output) if output else self._open_file):
            self._shown = shown
            path = self._open_file and self._log.relative(self._open_file)
            self._log.tool(f"edit {path}", _without_window(output), failed=True)
        elif span := _RANGE.match(action):
            start, end = max(int(span[1]), 1), int(span[2])
            body, *after = _END_OF_EDIT.split(action.partition("\n")[2], maxsplit=1)
            old = [line for number, line in sorted(shown.items()) if start <= number <= end]
            self._log.splice(self._open_file, start, end, old, split_lines(body))
            if after and after[0].strip():
                self._log.command(after[0].strip(), output)
        else:
            self._edit_by_text(_words(action))

    def _edit_by_text(self, words: list[str]) -> None:
        """The editor of SWE-agent 1: `edit OLD NEW [ALL]` and `insert TEXT [LINE]`."""
        path = self._open_file
        match words:
            case ["edit", old, new, *everywhere]:
                self._log.replace(path, old, new, everywhere=everywhere in (["True"], ["true"]))
            case ["insert", new, line] if re.fullmatch(r"[0-9]{1,9}", line):
                self._log.splice(path, int(line) + 1, int(line), [], split_lines(new))
            case ["insert", new]:
                last = len(split_lines(self._log.written(path) or ""))
                self._log.splice(path, last + 1, last, [], split_lines(new))
            case _:
                self._log.edit(path)


def _without_window(output: str | None) -> str:
    return (output or "").partition("[File: ")[0].strip()


def _editor_arguments(action: str) -> Record:
    words = _words(action)[1:]
    arguments: Record = dict(zip(("command", "path"), words, strict=False))
    for flag, value in itertools.pairwise(words):
        if flag in ("--file_text", "--old_str", "--new_str", "--insert_line"):
            arguments.setdefault(flag[2:], value)
    return arguments


def _words(action: str) -> list[str]:
    words: list[list[str]] = [[]]
    for piece in _PIECE.finditer(action):
        if piece.lastindex == 2:
            words[-1].append(re.sub(r'\\(["\\$`])', r"\1", piece[2]))
        elif piece.lastindex:
            words[-1].append(piece[piece.lastindex])
        elif piece[0].isspace():
            words.append([])
    return ["".join(pieces) for pieces in words if pieces]
