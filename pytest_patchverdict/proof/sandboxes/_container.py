"""Docker and Podman: one container serves every run, and the engine holds its limits."""

import os
import select
import shutil
import subprocess
import tempfile
import uuid
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._options import flag
from pytest_patchverdict.proof.sandboxes._base import BaseSandbox, failure
from pytest_patchverdict.proof.sandboxes._engine import (
    Image,
    ask,
    bind,
    copy_repository,
    find_image,
    mount,
    repository_path,
)
from pytest_patchverdict.proof.sandboxes._sandbox import (
    FOLDERS,
    INSIDE,
    OPENING_SECONDS,
    SandboxError,
    Setup,
)
from pytest_patchverdict.proof.sandboxes._view import layers

_THREADS_FOR_EACH_PROCESS = 8  # the engine's limit counts threads too
_STOP_SECONDS = 30


class Docker(BaseSandbox):
    shares_host = False
    takes_image = True
    _empty: tuple[str, ...] = ("type=tmpfs",)

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup, INSIDE, tmp=Path("/tmp"))
        if not setup.image:
            raise SandboxError(f"{setup.name} needs an image; give {flag('image')}")
        self._image = find_image(setup.name, setup.image)
        self.copy = repository_path(self._image) or self.copy
        self._container: _Container | None = None
        self._mounts: set[Path] = set()
        self._mounted: object = None

    @staticmethod
    def check(name: str) -> None:
        if shutil.which(name) is None:
            raise InputError(f"{name} is not on the PATH. An image needs Docker or Podman.")
        try:
            ask([name, "version"], f"{name} does not answer; start its engine")
        except SandboxError as error:
            raise InputError(str(error)) from None

    @staticmethod
    def repository_in(name: str, image: str, folder: Path) -> Path | None:
        return copy_repository(find_image(name, image), folder)

    def close(self) -> None:
        if self._container:
            self._container.close()
            self._container = None

    def _path(self) -> str:
        return '"$PATH"'

    def _prepare(self, mounts: Sequence[Path]) -> None:
        self._mounts = self._mounts | set(mounts)
        if not (self._container and self._container.is_alive() and self._mounted == self._state()):
            self.close()
            (self._setup.work / "tmp").chmod(0o1777)
            self._container = _Container(self._image, self._options(), self._setup.work)
            self._mounted = self._state()

    def _start(self, script: Path, mounts: Sequence[Path], has_services: bool) -> "_Container":
        assert self._container
        self._container.start(script)
        return self._container

    def _state(self) -> object:
        """A container loses a mount when its folder, or the one that it covers, is removed."""
        work = self._setup.work
        covered = [
            work / path.relative_to("/") for path in self._mounts if self._tmp in path.parents
        ]
        paths = [work, *(work / name for name in FOLDERS), *covered, *self._mounts]
        return {path: path.exists() and path.stat().st_ino for path in paths}

    def _options(self) -> list[str]:
        work, limits = self._setup.work, self._setup.limits
        folders = {INSIDE / name: work / name for name in ("", *FOLDERS)}
        folders |= {self._tmp: work / "tmp", self.copy: work / "copy"}
        options = [bind(source, target) for target, source in folders.items()]
        for path, is_shown in layers(self._mounts, self._setup.hidden).items():
            if path not in folders:
                empty = mount(*self._empty, f"target={path}")
                options.append(bind(path, path, "readonly") if is_shown else empty)
        return [
            *options,
            f"--memory={limits.memory}",
            f"--memory-swap={limits.memory}",
            f"--shm-size={limits.memory}",
            f"--pids-limit={limits.processes * _THREADS_FOR_EACH_PROCESS}",
        ]


class Podman(Docker):
    _empty = ("type=tmpfs", "notmpcopyup")  # or it fills the new folder with what that covers


class _Container:
    """Talks to container.sh, which spares each run the third of a second that `exec` takes."""

    def __init__(self, image: Image, options: list[str], work: Path) -> None:
        self._engine, self._name = image.engine, f"patchverdict-{uuid.uuid4().hex[:12]}"
        self._messages = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        script = Path(__file__).with_name("container.sh").read_text()
        options = ["--interactive", f"--name={self._name}", *options]
        self._client = subprocess.Popen(
            image.command(options, script, str(INSIDE), image.user),
            bufsize=0,
            cwd=work,  # Podman leaves a file named oom here when memory runs out
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._messages,
            start_new_session=True,  # so that it lives to remove the container after Ctrl-C
        )
        self._is_busy, self._has_ended = True, False
        if not self.wait(OPENING_SECONDS) or self._has_ended:
            messages = self._read_messages()
            self.close()
            raise failure("the container did not start", messages)

    def is_alive(self) -> bool:
        return not self._has_ended and self._client.poll() is None

    def start(self, script: Path) -> None:
        self._messages.truncate(0)
        self._is_busy = True
        self._send(str(script))

    def wait(self, seconds: float) -> bool:
        answers = self._client.stdout
        assert answers
        if self._is_busy and select.select([answers], [], [], seconds)[0]:
            self._is_busy, self._has_ended = False, not answers.readline()
        return not self._is_busy

    def limit_passed(self) -> str | None:
        return None

    def listeners(self) -> list[str]:
        return []

    def stop(self) -> str:
        if self._is_busy:
            self._send("")
            if not self.wait(_STOP_SECONDS):
                self._remove()
        return self._read_messages()

    def close(self) -> None:
        with self._messages, self._client:
            assert self._client.stdin
            self._client.stdin.close()
            if not self._has_ended and self._is_busy:
                self._remove()
            try:
                self._client.wait(_STOP_SECONDS)
            except subprocess.TimeoutExpired:
                self._remove()

    def _remove(self) -> None:
        self._has_ended = True
        for words in (["kill"], ["rm", "--force", "--volumes"]):
            with suppress(SandboxError):
                ask([self._engine, *words, self._name], "")
        self._client.kill()

    def _send(self, line: str) -> None:
        assert self._client.stdin
        with suppress(BrokenPipeError):
            self._client.stdin.write(f"{line}\n".encode())

    def _read_messages(self) -> str:
        return os.pread(self._messages.fileno(), 1 << 16, 0).decode(errors="replace")
