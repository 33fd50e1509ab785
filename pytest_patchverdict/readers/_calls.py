"""A tool call with its result, as every tool-calling agent records one in some form."""

import re
import shlex
from collections.abc import Iterable

from msgspec import Struct

from pytest_patchverdict.readers._json import Record, dig, first_string, identifier, items, record

SHELLS = frozenset(
    {"bash", "bash_command", "exec_command", "execute_bash", "local_shell", "run", "run_command"}
    | {"run_shell_command", "run_terminal_cmd", "shell", "shell_command", "terminal"}
    | {"bash_run", "powershell"}
)
POLLS = frozenset({"bashoutput", "taskoutput", "wait", "write_stdin"})
SCRIPT = "exec"  # Codex's tool that runs JavaScript

_COMMAND_ARGUMENTS = ("command", "cmd", "keystrokes")
_PATH_ARGUMENTS = ("file_path", "path", "filePath", "notebook_path", "target_file", "absolute_path")
_FOLDER_ARGUMENTS = ("workdir", "cwd", "working_directory", "dir_path", "directory")
_PATCHED_FILE = re.compile(r"\*\*\* (?<!.\*\*\* )\w+ File: (.+)")  # at the start of a line
_SHELL_FLAGS = ("-lc", "-c", "-Command")
_CELL = re.compile(r"Script running with cell ID (\S+)")

_CODEX_HEADER = re.compile(r"(?:[A-Z][\w ]{0,40}[: ][^\n]{0,80}\n){1,6}?Output:\n?")
_EXIT_CODE = re.compile(
    r"(?:Process exited with code|Exit code:?|<exit_code>) ?(-?[0-9]{1,9})", re.IGNORECASE
)
_RUNNING = re.compile(
    r"Process running with session ID (\w+)|Command running in background with ID: (\w+)"
)
_OPENHANDS_CODE = re.compile(
    r"\[(?:Command finished|The command completed) with exit code (-?[0-9]{1,9})"
)
_OPENHANDS_FOOTER = re.compile(
    r"\[(?:Python [Ii]nterpreter: |The command completed with|Current working directory: "
    r"|Command finished with exit code|The command has no new output)"
)
_FOOTER_CHARS = 600


class ToolCall(Struct, kw_only=True):
    name: str
    arguments: Record = {}
    thought: str = ""
    output: str | None = None  # None when no result was recorded
    exit_code: int | None = None
    failed: bool = False  # the harness marked the result as an error
    details: Record = {}  # the harness's own structured result
    process: str | None = None  # set while a command goes on in the background
    refused: bool = False  # the user or the harness did not let it run
    ended: str = ""  # an ISO time: of its result, or else of the call
    printed: list[str] = []  # a script's output, piece by piece
    reports: "list[ToolCall]" = []  # what the harness says that a script did

    @property
    def tool(self) -> str:
        return self.name.lower().removeprefix("functions.")

    @property
    def command(self) -> str:
        for name in _COMMAND_ARGUMENTS:
            if isinstance(value := self.arguments.get(name), str):
                return value.strip()
            if words := [word for word in items(value) if isinstance(word, str)]:
                flags = [word for word in words[1:-1] if word != "-NoProfile"]
                is_wrapped = len(flags) == 1 and flags[0] in _SHELL_FLAGS
                return words[-1].strip() if is_wrapped else shlex.join(words)
        return ""

    @property
    def is_unreadable(self) -> bool:
        """A shell call whose command is under a name that we do not know."""
        if not self.arguments.keys().isdisjoint(_COMMAND_ARGUMENTS) or self.tool not in SHELLS:
            return False
        return any(self.arguments.values()) or bool(self.output and not self.failed)

    @property
    def path(self) -> str:
        return first_string(self.arguments, *_PATH_ARGUMENTS)

    @property
    def paths(self) -> list[str]:
        """Every file that it names, in a patch too."""
        patched = _PATCHED_FILE.findall(self.patch) or record(self.details, "changes")
        return [path.strip() for path in (self.path, *patched) if path]

    @property
    def patch(self) -> str:
        return first_string(self.arguments, "input", "patch", "patchText")

    @property
    def folder(self) -> str:
        return first_string(self.arguments, *_FOLDER_ARGUMENTS)

    def take_report(self, report: "ToolCall") -> None:
        """The harness's own account outranks the text that the model was shown."""
        self.details, self.failed, self.refused = report.details, report.failed, report.refused
        if report.output is not None:
            self.output, self.exit_code, self.process = report.output, report.exit_code, None

    def take_result(self, output: str) -> None:
        """Takes the exit code from wherever the harness wrote it into the text."""
        output = output.removeprefix("OBSERVATION:\n")
        self.output = output
        if self.tool in (SCRIPT, "wait") and output.startswith("Script "):
            cell = _CELL.match(output)
            self.process = cell[1] if cell else None
            return
        if self.tool not in SHELLS | POLLS:
            return
        header = _CODEX_HEADER.match(output)
        opening = header[0] if header else output[:200]
        if running := _RUNNING.search(opening):
            self.process = running[1] or running[2]
        has_header = header and (running or _EXIT_CODE.search(opening))
        code = (_EXIT_CODE.search if header or self.tool in POLLS else _EXIT_CODE.match)(opening)
        if code and (header or self.failed or self.tool in POLLS):
            self.exit_code = int(code[1])
        if header and has_header:
            self.output = output[header.end() :]
        elif codes := _OPENHANDS_CODE.findall(output[-_FOOTER_CHARS:]):
            self.exit_code = int(codes[-1])
            footer = _OPENHANDS_FOOTER.search(output, max(0, len(output) - _FOOTER_CHARS))
            self.output = output[: footer.start()] if footer else output


def join_late_results(calls: Iterable[ToolCall]) -> list[ToolCall]:
    """Give a long command the output and the exit code that later calls fetched for it."""
    kept: list[ToolCall] = []
    running: dict[tuple[bool, str], ToolCall] = {}  # scripts are numbered apart from commands
    foreground = None  # OpenHands has one terminal, and names no process
    for call in calls:
        tool, started = call.tool, None
        if tool in POLLS:
            names = ("session_id", "bash_id", "task_id", "cell_id")
            process = next(filter(None, (identifier(call.arguments, name) for name in names)), "")
            started = running.get(("cell_id" in call.arguments, process))
            if foreground and not started and _has_printed(foreground, process):
                started = running[False, process] = foreground
        elif foreground and tool in SHELLS and _is_keystrokes(call):
            started = foreground
        if started is None:
            kept.append(call)
            if call.process:
                running[tool == SCRIPT, call.process] = call
            if tool in SHELLS:
                foreground = call if call.exit_code in (None, -1) else None
            continue
        is_open = started.exit_code in (None, -1)
        if is_open or tool in POLLS:
            started.output = "\n".join(filter(None, (started.output, call.output)))
            started.printed = [*started.printed, *call.printed]
        if is_open:
            started.exit_code = call.exit_code
    return kept


def _has_printed(command: ToolCall, process: str) -> bool:
    """A script may pass on the number of a command's process in any words that it likes."""
    return bool(process) and process in re.findall(r"\w+", (command.output or "")[-100:])


def _is_keystrokes(call: ToolCall) -> bool:
    is_input = str(dig(call.arguments, "is_input")).lower() == "true"
    is_key = call.command.lower() in ("", "c-c", "c-d", "c-z", "ctrl+c")
    return is_input or (is_key and not call.is_unreadable)
