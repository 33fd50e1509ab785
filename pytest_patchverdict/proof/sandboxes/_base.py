"""A run as every sandbox makes it: write a script, have it started, and watch its journal."""

import math
import os
import shlex
import signal
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from functools import cache
from pathlib import Path
from typing import Protocol

from pytest_patchverdict.proof.sandboxes._journal import Journal
from pytest_patchverdict.proof.sandboxes._leftovers import Leftovers, remove
from pytest_patchverdict.proof.sandboxes._sandbox import (
    FOLDERS,
    OPENING_SECONDS,
    TIMED_OUT,
    TOO_LARGE_A_FILE,
    TOO_MANY_PROCESSES,
    TOO_MUCH_MEMORY,
    TOO_MUCH_OUTPUT,
    Access,
    Ended,
    SandboxError,
    Setup,
)

_STARTING_LOOK_SECONDS = 0.02
_LOOK_SECONDS = 0.5  # each look reads the whole table of processes
_KILLED = 128 + signal.SIGKILL
_LINES_SHOWN = 10
_NEVER_LISTENED = "never listened on a port or a socket"


class Running(Protocol):
    def wait(self, seconds: float) -> bool:
        """Whether it has ended. Returns as soon as it does."""

    def limit_passed(self) -> str | None: ...

    def listeners(self) -> list[str]:
        """The addresses that it listens on, where the script cannot tell that for itself."""

    def stop(self) -> str:
        """End every process. Returns what the sandbox itself printed."""


class BaseSandbox(ABC):
    shares_host = True
    is_confined = True
    is_private = True
    takes_image = False

    def __init__(self, setup: Setup, inside: Path | None = None, tmp: Path | None = None) -> None:
        self._setup = setup
        self.inside = inside or setup.work
        self.copy = self.inside / "copy"
        self._tmp = tmp or self.inside / "tmp"
        self._leftovers: Leftovers | None = None

    @staticmethod  # noqa: B027
    def check(name: str) -> None:
        """Raises InputError, with the remedy, if this sandbox cannot be had."""

    @staticmethod
    def repository_in(name: str, image: str, folder: Path) -> Path | None:
        return None

    def _prepare(self, mounts: Sequence[Path]) -> None:  # noqa: B027
        """Start what outlasts a run."""

    @abstractmethod
    def _start(self, script: Path, mounts: Sequence[Path], has_services: bool) -> Running:
        """Have sh run that script, whose path is as the sandbox sees it."""

    def close(self) -> None:  # noqa: B027
        pass

    def run(
        self,
        words: Sequence[str],
        *,
        folder: str,
        access: Access,
        seconds: float,
        services: Sequence[str] = (),
        deadline: float = math.inf,
    ) -> Ended:
        work, access = self._setup.work, access | self._setup.asked
        self._make_folders()
        self._prepare(access.mounts)
        if self._leftovers:
            self._leftovers.remove_late()
        self._leftovers = Leftovers(work) if services else None
        with closing(_RunFiles(work, len(services))) as files:
            inside = self.inside / files.folder.name
            files.append("script", self._script(inside, words, folder, access, services))
            running = self._start(inside / "script", access.mounts, bool(services))
            try:
                limit = self._watch(running, files, seconds, deadline)
            finally:
                messages = running.stop()
                self._make_folders()
                if self._leftovers:
                    self._leftovers.remove_early()
            journal = files.journal()
            if "started" not in journal.steps and time.monotonic() < deadline:
                outcome = _NEVER_LISTENED if limit else "ended before the tests began"
                files.raise_for_service(services, journal.number("service"), outcome)
                raise failure("the sandbox did not start" + " in time" * bool(limit), messages)
            ended = self._ended(journal, files, limit)
            if not ended.limit:
                files.raise_for_service(
                    services, journal.number("died"), "failed while the tests ran"
                )
            return ended

    def _make_folders(self) -> None:
        """A link that the code left in the place of one would lead our own writing elsewhere."""
        for folder in (self._setup.work / name for name in FOLDERS):
            if folder.is_symlink() or folder.is_file():
                folder.unlink()
            folder.mkdir(parents=True, exist_ok=True)

    def _host_path(self) -> str:
        return os.pathsep.join(filter(None, (os.environ.get("PATH"), os.defpath)))

    def _path(self) -> str:
        """The end of PATH, as a word of the script."""
        return shlex.quote(self._host_path())

    def _script(
        self, run: Path, words: Sequence[str], folder: str, access: Access, services: Sequence[str]
    ) -> str:
        """The variables are in a file, since a command line shows in the list of processes."""
        values = {
            "run": run,
            "copy": self.copy,
            "folder": self.copy / folder,
            "host_network": "" if self.is_private else _host_network(),
            "file_blocks": self._setup.limits.file_size // 512,
        }
        variables = {"HOME": self.inside / "home", "TMPDIR": self._tmp, **access.variables}
        programs = "".join(f"{shlex.quote(str(path))}:" for path in access.programs)
        starts = [f"start_service {n} {shlex.quote(each)}" for n, each in enumerate(services)]
        lines = [
            _guest(),
            *(f"{name}={shlex.quote(str(value))}" for name, value in values.items()),
            "enter() {",
            f'export PATH={programs}{self._path()} LANG="${{LANG:-C.UTF-8}}"',
            "export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1",
            *(f"export {name}={shlex.quote(str(value))}" for name, value in variables.items()),
            'cd "$1"; }',
            "start_services() {",
            *starts,
            "await_go; }" if services else ":; }",
            f"main {shlex.join(words)}; exit\n",
        ]
        return "\n".join(lines)

    def _watch(
        self, running: Running, files: "_RunFiles", seconds: float, deadline: float
    ) -> str | None:
        """The limit that was passed. The command's time begins when all else has started."""
        limits, step, since = self._setup.limits, None, time.monotonic()
        while "started" not in (steps := files.journal().steps):
            if running.wait(_STARTING_LOOK_SECONDS):
                return None
            if steps.get("service") != step:
                step, since = steps.get("service"), time.monotonic()
            if "listening" in steps and self._leftovers and not files.size("go"):
                self._leftovers.note_start()
                files.append("go", "go")
            elif step and not self.is_private:
                files.add_listeners(running.listeners())
            patience = limits.start_seconds if step else OPENING_SECONDS
            if time.monotonic() > min(since + patience, deadline):
                return TIMED_OUT
        end = min(time.monotonic() + seconds, deadline)
        while not running.wait(max(min(_LOOK_SECONDS, end - time.monotonic()), 0)):
            if files.size("output") > limits.output:
                return TOO_MUCH_OUTPUT
            if limit := running.limit_passed():
                return limit
            if time.monotonic() >= end:
                return TIMED_OUT
        return None

    def _ended(self, journal: Journal, files: "_RunFiles", limit: str | None) -> Ended:
        status, most = journal.number("ended"), self._setup.limits.output
        passed = {
            TOO_MUCH_OUTPUT: files.size("output") > most,
            TOO_MUCH_MEMORY: journal.growth("oom_kill"),
            TOO_MANY_PROCESSES: journal.growth("max"),
            TOO_LARGE_A_FILE: status == 128 + signal.SIGXFSZ,
        }
        limit = next((name for name in passed if passed[name]), limit)
        status = _KILLED if status is None else status
        silent = files.age("output") if limit == TIMED_OUT else 0
        return Ended(status, files.read("output", most), limit, journal.refused, silent)


class _RunFiles:
    """Opened before the code runs, and not by name after, as it may put links in their place."""

    def __init__(self, work: Path, services: int) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="run-", dir=work))
        names = ["script", "journal", "output"]
        if services:
            names += ["go", "listeners", *(f"service{number}" for number in range(services))]
        self._stack = ExitStack()
        self._stack.callback(remove, self.folder)
        self._files = {
            name: self._stack.enter_context((self.folder / name).open("a+b", buffering=0))
            for name in names
        }
        self._listeners: set[str] = set()

    def append(self, name: str, text: str) -> None:
        self._files[name].write(text.encode(errors="surrogateescape"))

    def add_listeners(self, addresses: list[str]) -> None:
        self.append("listeners", "listens\n" * len(set(addresses) - self._listeners))
        self._listeners.update(addresses)

    def size(self, name: str) -> int:
        return os.fstat(self._files[name].fileno()).st_size

    def age(self, name: str) -> float:
        return time.time() - os.fstat(self._files[name].fileno()).st_mtime

    def read(self, name: str, most: int = 1 << 24, *, last: bool = False) -> str:
        size = self.size(name)
        start = max(size - most, 0) if last else 0
        return os.pread(self._files[name].fileno(), min(size, most), start).decode(errors="replace")

    def journal(self) -> Journal:
        return Journal(self.read("journal"))

    def raise_for_service(self, services: Sequence[str], number: int | None, outcome: str) -> None:
        if number is not None and number < len(services):
            printed = self.read(f"service{number}", 1 << 12, last=True)
            raise failure(f"the service `{services[number]}` {outcome}", printed)

    def close(self) -> None:
        self._stack.close()


def failure(what: str, printed: str) -> SandboxError:
    lines = printed.strip().splitlines()[-_LINES_SHOWN:]
    return SandboxError("\n".join([what + ":" * bool(lines), *lines]))


@cache
def _guest() -> str:
    return Path(__file__).with_name("run.sh").read_text()


def _host_network() -> str:
    with suppress(OSError):
        return str(Path("/proc/self/ns/net").readlink())
    return ""
