"""Running an agent program as a provider, through the login that the user already has.

Each request starts the program in an empty folder: the prompt holds text that a stranger wrote.
"""

import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
from msgspec import Struct

from pytest_patchverdict.providers._routes import Route
from pytest_patchverdict.providers._types import Prompt
from pytest_patchverdict.providers._wire import MAX_REPLY_BYTES, NoResponseError, Response

SYSTEM_PROMPT = "You have no tools. Reply from what the message holds."
MAX_TURNS = 4
_POLL_SECONDS = 0.1


class Launch(Struct):
    """The body of a request to a program."""

    arguments: list[str]
    stdin: str
    files: dict[str, str] = {}  # to put in its folder


class ProgramTransport:
    def __init__(self, route: Route) -> None:
        self._route = route
        self._lock = threading.Lock()
        self._running: set[subprocess.Popen[bytes]] = set()
        self._closed = False

    def post(self, body: bytes, on_sent: Callable[[], None]) -> Response:
        launch = msgspec.json.decode(body, type=Launch)
        with TemporaryDirectory(prefix="patchverdict-") as name:
            scratch = Path(name)
            with self._start(launch, scratch) as process:
                try:
                    on_sent()
                    output, errors = self._wait(process, scratch)
                finally:
                    with self._lock:
                        self._running.discard(process)
                    _kill(process)
            if self._closed and process.returncode:
                raise NoResponseError("interrupted", "the client was closed")
            tool_calls = self.tool_calls(scratch)
        said = errors.decode(errors="replace").strip() or f"exit status {process.returncode}"
        kept = output if len(output) <= MAX_REPLY_BYTES else None
        return Response(None, {}, kept, said, tool_calls)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for process in self._running:
                _kill(process)

    def prepare(self, scratch: Path) -> dict[str, str]:
        """The variables to add for one run, which may keep files in this folder."""
        return {}

    def tool_calls(self, scratch: Path) -> int:
        """How many the run has made so far, for a program whose output does not tell."""
        return 0

    def _start(self, launch: Launch, scratch: Path) -> subprocess.Popen[bytes]:
        # Our stop hook keeps quiet under the first variable, should the program run it after all.
        variables = os.environ | {"PATCHVERDICT_JUDGING": "1"}
        variables.pop("CLAUDECODE", None)  # its presence tells Claude Code that it runs in itself
        folder, prompt = scratch / "work", scratch / "prompt"
        with self._lock:
            if self._closed:
                raise NoResponseError("interrupted", "the client was closed")
            try:
                folder.mkdir()
                prompt.write_bytes(launch.stdin.encode())
                for name, text in launch.files.items():
                    (folder / name).write_text(text, encoding="utf-8")
                with prompt.open("rb") as stdin:
                    process = subprocess.Popen(
                        [self._route.program, *launch.arguments],
                        stdin=stdin,
                        stdout=subprocess.PIPE,
                        stderr=subprocess.PIPE,
                        cwd=folder,
                        env=variables | self.prepare(scratch),
                        start_new_session=True,
                    )
            except OSError as error:
                raise NoResponseError("connection", f"cannot start: {error.strerror}") from None
            self._running.add(process)
        return process

    def _wait(self, process: subprocess.Popen[bytes], scratch: Path) -> tuple[bytes, bytes]:
        give_up = time.monotonic() + self._route.deadline
        while time.monotonic() < give_up:
            with suppress(subprocess.TimeoutExpired):
                return process.communicate(timeout=_POLL_SECONDS)
            if self.tool_calls(scratch) >= MAX_TURNS - 1:  # each is followed by a paid turn
                _kill(process)
        raise NoResponseError("timeout", f"no reply within {self._route.deadline:g} s")


def _kill(process: subprocess.Popen[bytes]) -> None:
    """With all that it started: both programs can be scripts that start the real one."""
    with suppress(OSError):
        os.killpg(process.pid, signal.SIGKILL)


def as_one_message(prompt: Prompt) -> str:
    """A program takes one message, so a conversation is written out in it."""
    if len(prompt.messages) == 1:
        return prompt.messages[0].content
    turns = [f"<{each.role}>\n{each.content}\n</{each.role}>" for each in prompt.messages]
    return "\n\n".join([*turns, "Write the assistant's next message, without the tags."])
