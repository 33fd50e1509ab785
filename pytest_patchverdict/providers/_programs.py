"""Claude Code and Codex as providers, through the login that the user already has.

Each request starts the program in an empty folder, with its tools and hooks off: the prompt holds
text that a stranger wrote.
"""

import os
import signal
import subprocess
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

from pytest_patchverdict.providers._failures import Failure, program_failure
from pytest_patchverdict.providers._format import Format
from pytest_patchverdict.providers._routes import Route
from pytest_patchverdict.providers._types import NoAnswerError, Prompt, Reply, ReportedUsage
from pytest_patchverdict.providers._wire import (
    MAX_REPLY_BYTES,
    ModelId,
    NoResponseError,
    Response,
    Tokens,
    decode,
    encode,
    read_usage,
)

_SYSTEM_PROMPT = "You have no tools. Reply from what the message holds."
# These are on by default. `apps` reaches the accounts that the user has connected.
_CODEX_FEATURES = (
    *("shell_tool", "hooks", "apps", "plugins", "multi_agent"),
    *("browser_use", "computer_use", "image_generation", "view_image"),
)
_CODEX_WORDS = {"agent_message", "reasoning", "todo_list", "error"}  # any other item is a tool


class _Launch(Struct):
    """The body of a request to a program."""

    arguments: list[str]
    stdin: str
    files: dict[str, str] = {}  # to put in its folder
    variables: dict[str, str] = {}


class ProgramTransport:
    def __init__(self, route: Route) -> None:
        self._route = route
        self._lock = threading.Lock()
        self._running: set[subprocess.Popen[bytes]] = set()
        self._closed = False

    def post(self, body: bytes, on_sent: Callable[[], None]) -> Response:
        launch = msgspec.json.decode(body, type=_Launch)
        deadline = self._route.deadline
        with TemporaryDirectory(prefix="patchverdict-") as folder:
            with self._start(launch, Path(folder)) as process:
                try:
                    on_sent()
                    output, errors = process.communicate(launch.stdin.encode(), deadline)
                except subprocess.TimeoutExpired:
                    raise NoResponseError("timeout", f"no reply within {deadline:g} s") from None
                finally:
                    with self._lock:
                        self._running.discard(process)
                    _kill(process)
            if self._closed and process.returncode:
                raise NoResponseError("interrupted", "the client was closed")
        said = errors.decode(errors="replace").strip() or f"exit status {process.returncode}"
        return Response(None, {}, output if len(output) <= MAX_REPLY_BYTES else None, said)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for process in self._running:
                _kill(process)

    def _start(self, launch: _Launch, folder: Path) -> subprocess.Popen[bytes]:
        # Our stop hook keeps quiet under the first variable, should the program run it after all.
        variables = os.environ | {"PATCHVERDICT_JUDGING": "1"} | launch.variables
        variables.pop("CLAUDECODE", None)  # its presence tells Claude Code that it runs in itself
        with self._lock:
            if self._closed:
                raise NoResponseError("interrupted", "the client was closed")
            try:
                for name, text in launch.files.items():
                    (folder / name).write_text(text, encoding="utf-8")
                process = subprocess.Popen(
                    [self._route.program, *launch.arguments],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    cwd=folder,
                    env=variables,
                    start_new_session=True,
                )
            except OSError as error:
                raise NoResponseError("connection", f"cannot start: {error.strerror}") from None
            self._running.add(process)
        return process


def _kill(process: subprocess.Popen[bytes]) -> None:
    """With all that it started: both programs can be scripts that start the real one."""
    with suppress(OSError):
        os.killpg(process.pid, signal.SIGKILL)


def _as_one_message(prompt: Prompt) -> str:
    """A program takes one message, so a conversation is written out in it."""
    if len(prompt.messages) == 1:
        return prompt.messages[0].content
    turns = [f"<{each.role}>\n{each.content}\n</{each.role}>" for each in prompt.messages]
    return "\n\n".join([*turns, "Write the assistant's next message, without the tags."])


class _ModelUsage(Struct, rename="camel"):
    output_tokens: Tokens = 0


class _ClaudeResult(Struct):
    type: Literal["result"]
    subtype: str = "success"
    is_error: bool = False
    result: str | None = None
    errors: list[str] = []
    structured_output: dict[str, Raw] | None = None
    models: dict[ModelId, _ModelUsage] = msgspec.field(name="modelUsage", default_factory=dict)


class ClaudeCode(Format):
    def encode(self, prompt: Prompt) -> bytes:
        arguments = [
            *("-p", "--output-format", "json", "--model", self.route.model),
            *("--tools=", "--strict-mcp-config", "--safe-mode", "--no-session-persistence"),
            *("--system-prompt", _SYSTEM_PROMPT),
            *(("--json-schema", encode(prompt.schema).decode()) if prompt.schema else ()),
        ]
        limit = {"CLAUDE_CODE_MAX_OUTPUT_TOKENS": str(prompt.max_output_tokens)}
        return encode(_Launch(arguments, _as_one_message(prompt), variables=limit))

    def failure(self, response: Response) -> Failure | None:
        try:
            result = decode(_last_message(response.body or b""), _ClaudeResult)
        except NoAnswerError:
            return program_failure("claude", response.stderr)
        if result.subtype in ("error_max_turns", "error_max_structured_output_retries"):
            return Failure("malformed", f"claude gave no usable answer ({result.subtype})")
        if result.is_error or result.subtype != "success":
            complaint = result.result or "; ".join(result.errors) or result.subtype
            return program_failure("claude", complaint)
        return None

    def usage(self, body: bytes) -> ReportedUsage:
        return read_usage(_last_message(body))

    def parse(self, body: bytes) -> Reply:
        result = decode(_last_message(body), _ClaudeResult)
        # A small model may be listed too, for the program's own chores.
        models = sorted(result.models, key=lambda name: -result.models[name].output_tokens)
        own = [name for name in models if self.route.is_requested_model(name)]
        structured = result.structured_output
        text = msgspec.json.encode(structured).decode() if structured else result.result or ""
        return Reply(model=[*own, *models, self.route.model][0], text=text)


def _last_message(output: bytes) -> bytes:
    """With `verbose` in the user's settings, Claude Code prints a list that ends in the result."""
    with suppress(NoAnswerError, IndexError):
        return bytes(decode(output, list[Raw])[-1])
    return output


class _CodexItem(Struct):
    type: str = ""
    text: str = ""


class _CodexProblem(Struct):
    message: str = ""


class _CodexUsage(Struct):
    cached_input_tokens: Tokens = 0
    cache_write_input_tokens: Tokens = 0


class _CodexEvent(Struct):
    type: str
    item: _CodexItem = msgspec.field(default_factory=_CodexItem)
    message: str = ""
    error: _CodexProblem | None = None
    usage: _CodexUsage | None = None


class Codex(Format):
    """Codex has no switch for all of its tools, so an answer that used one is thrown away."""

    def encode(self, prompt: Prompt) -> bytes:
        arguments = [
            *("exec", "--json", "--model", self.route.model),
            *("--sandbox", "read-only", "--skip-git-repo-check"),
            *("--ephemeral", "--ignore-user-config"),
            *(word for feature in _CODEX_FEATURES for word in ("--disable", feature)),
            *("--config", 'web_search="disabled"'),
            *(("--output-schema", "schema.json") if prompt.schema else ()),
            "-",
        ]
        files = {"schema.json": encode(prompt.schema).decode()} if prompt.schema else {}
        return encode(_Launch(arguments, _as_one_message(prompt), files))

    def failure(self, response: Response) -> Failure | None:
        events = [event for event, _ in _events(response.body or b"")]
        # An `error` event before a completed turn is only a connection that came back.
        if any(event.type == "turn.completed" for event in events):
            return None
        complaints = [(event.error or event).message for event in reversed(events)]
        return program_failure("codex", next(filter(None, complaints), response.stderr))

    def usage(self, body: bytes) -> ReportedUsage:
        for event, line in _events(body):
            if event.usage:
                read, written = msgspec.structs.astuple(event.usage)
                return replace(read_usage(line), cache_read_tokens=read, cache_write_tokens=written)
        return ReportedUsage()

    def parse(self, body: bytes) -> Reply:
        items = [event.item for event, _ in _events(body) if event.type == "item.completed"]
        if used := {item.type for item in items} - _CODEX_WORDS:
            raise NoAnswerError(f"codex used a tool ({min(used)}) although tools were off", "tool")
        texts = [item.text for item in items if item.type == "agent_message"]
        # Its events do not name the model.
        return Reply(model=self.route.model, text=texts[-1] if texts else "")


def _events(output: bytes) -> Iterator[tuple[_CodexEvent, bytes]]:
    for line in output.splitlines():
        with suppress(NoAnswerError):
            yield decode(line, _CodexEvent), line
