"""A run as a tree of this machine's processes, which we count, weigh and end."""

import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_patchverdict.proof.sandboxes._sandbox import (
    TOO_MANY_PROCESSES,
    TOO_MUCH_MEMORY,
    Limits,
    SandboxError,
)

if TYPE_CHECKING:
    import psutil

_POLITE_SECONDS = 1
_DYING_SECONDS = 5
# Our end of standard input closes when we die, however that happens, and that ends the group.
_TIED_TO_US = 'exec 3<&0 </dev/null; { read -r _ <&3; kill -9 0; } & exec "$@" 3<&-'


class Process:
    """For a command whose children cannot outlive it."""

    def __init__(
        self,
        command: Sequence[str],
        variables: Mapping[str, str],
        limits: Limits,
        cwd: str | None = None,
    ) -> None:
        self._limits = limits
        self._messages = tempfile.TemporaryFile()  # noqa: SIM115
        try:
            self._process = subprocess.Popen(
                command,
                env=variables,
                cwd=cwd,
                stdin=subprocess.PIPE,
                stdout=self._messages,
                stderr=self._messages,
                start_new_session=True,
            )
        except OSError as error:
            self._messages.close()
            raise SandboxError(f"the sandbox did not start: {error}") from None
        # Waiting with a timeout polls, and so notices the end late. Joining a thread does not.
        self._waiter = threading.Thread(target=self._process.wait, daemon=True)
        self._waiter.start()

    def wait(self, seconds: float) -> bool:
        self._waiter.join(seconds)
        return not self._waiter.is_alive()

    def limit_passed(self) -> str | None:
        """The kernel's limits count neither root's processes nor the memory of several."""
        family, most = self._family(), self._limits.memory
        if len(family) > self._limits.processes:
            return TOO_MANY_PROCESSES
        is_over = _memory(family) > most and _memory(family, exact=True) > most
        return TOO_MUCH_MEMORY if is_over else None

    def listeners(self) -> list[str]:
        return []

    def stop(self) -> str:
        if self._waiter.is_alive():
            self._kill()
        assert self._process.stdin
        self._process.stdin.close()
        with self._messages:
            self._messages.seek(0)
            return self._messages.read(self._limits.output).decode(errors="replace")

    def _family(self) -> set["psutil.Process"]:
        import psutil

        with suppress(psutil.Error):
            if self._waiter.is_alive():
                return set(psutil.Process(self._process.pid).children(recursive=True))
        return set()

    def _kill(self) -> None:
        import psutil

        family, end = self._family(), time.monotonic() + _DYING_SECONDS
        with suppress(OSError):
            os.killpg(self._process.pid, signal.SIGKILL)
        while family and time.monotonic() < end:
            for member in family:
                with suppress(psutil.Error):
                    member.kill()
            time.sleep(0.002)
            family = set(filter(_is_alive, family | self._family()))
        self._waiter.join()


class LooseProcess(Process):
    """For a command whose children can leave it, as a daemon does.

    They are known by a variable that they inherit, or, as servers write over their variables, by
    the script, which it leaves open in them.
    """

    def __init__(
        self,
        wrapper: Sequence[str],
        script: Path,
        variables: Mapping[str, str],
        limits: Limits,
        cwd: str | None = None,
    ) -> None:
        import psutil

        self._script = str(script.resolve())
        self._strangers = set(psutil.pids())
        self._members: set[psutil.Process] = set()
        inner = ["env", "-i", f"PATCHVERDICT_RUN={self._script}", "/bin/sh", str(script)]
        super().__init__(
            ["/bin/sh", "-c", _TIED_TO_US, "sh", *wrapper, *inner], variables, limits, cwd
        )

    def listeners(self) -> list[str]:
        """On a network that others use too, only the family's own sockets count."""
        import psutil

        found = []
        for member in self._family():
            with suppress(psutil.Error):
                tcp = (each for each in member.net_connections("tcp") if not each.raddr)
                found += [str(each.laddr) for each in tcp if each.status == psutil.CONN_LISTEN]
                found += [str(each.laddr) for each in member.net_connections("unix") if each.laddr]
        return found

    def stop(self) -> str:
        if self.wait(0):
            self._ask_to_end()
        self._kill()
        return super().stop()

    def _ask_to_end(self) -> None:
        """A killed server would leave its shared memory on the machine."""
        import psutil

        family, end = self._family(), time.monotonic() + _POLITE_SECONDS
        for member in family:
            with suppress(psutil.Error):
                member.terminate()
        while any(map(_is_alive, family)) and time.monotonic() < end:
            time.sleep(0.002)

    def _family(self) -> set["psutil.Process"]:
        import psutil

        self._members = set(filter(_is_alive, self._members)) | super()._family()
        pids = set(psutil.pids())
        self._strangers &= pids  # a number may be used again
        for pid in pids - self._strangers - {member.pid for member in self._members}:
            with suppress(psutil.Error):
                process = psutil.Process(pid)
                if process.environ().get("PATCHVERDICT_RUN") == self._script or any(
                    file.path == self._script and file.fd == 9 for file in process.open_files()
                ):
                    self._members.add(process)
        return set(self._members)


def _memory(family: set["psutil.Process"], *, exact: bool = False) -> int:
    """The quick sum counts a page once for each process that shares it, as forked workers do."""
    import psutil

    total = 0
    for member in family:
        with suppress(psutil.Error):
            used = member.memory_info().rss
            with suppress(psutil.AccessDenied):
                used = getattr(member.memory_full_info(), "pss", used) if exact else used
            total += used
    return total


def _is_alive(process: "psutil.Process") -> bool:
    import psutil

    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
