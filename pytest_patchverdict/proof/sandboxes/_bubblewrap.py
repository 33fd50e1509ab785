"""bubblewrap: new namespaces for each run, which show only the system and the toolchain."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._options import flag
from pytest_patchverdict.proof.sandboxes._base import BaseSandbox
from pytest_patchverdict.proof.sandboxes._process import Process
from pytest_patchverdict.proof.sandboxes._sandbox import FOLDERS, INSIDE, Setup
from pytest_patchverdict.proof.sandboxes._view import layers, system_folders

# As process 1, our shell is seen to end only when all that it started has ended.
_CONFINEMENT = (
    "--unshare-all --as-pid-1 --die-with-parent --new-session --cap-drop ALL --hostname localhost"
)
_OWN_FOLDERS = (
    "--proc /proc --dev /dev --tmpfs /dev/shm "
    "--tmpfs /run --symlink /run /var/run --dir /run/postgresql"
)
_AS_NOBODY = "--unshare-user --uid 65534 --gid 65534"


class Bubblewrap(BaseSandbox):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup, INSIDE, tmp=Path("/tmp"))
        self._views: dict[tuple[Path, ...], list[str]] = {}

    @staticmethod
    def check(name: str) -> None:
        other_ways = (
            f"Or give {flag('image')} to use a container, or {flag('sandbox')}=none to run a patch "
            "that you trust with all your rights."
        )
        if shutil.which("bwrap") is None:
            raise InputError(
                "running a patch needs a sandbox, and bwrap is not on the PATH. On Linux, install "
                "it with `sudo apt-get install bubblewrap` or `conda install -c conda-forge "
                "bubblewrap`. On macOS, install srt with `npm install -g "
                f"@anthropic-ai/sandbox-runtime`. {other_ways}"
            )
        command = _command(_view([], []), ["/bin/sh", "-c", ":"])
        done = subprocess.run(command, env={}, capture_output=True, text=True, errors="replace")
        if done.returncode:
            raise InputError(
                f"bubblewrap cannot start here: {done.stderr.strip()}\nIt needs user namespaces, "
                f"which some containers and AppArmor profiles forbid. Allow them. {other_ways}"
            )

    def _start(self, script: Path, mounts: Sequence[Path], has_services: bool) -> Process:
        work, key = self._setup.work, tuple(mounts)
        if key not in self._views:
            self._views[key] = _view(mounts, self._setup.hidden)
        options = ["--ro-bind", str(Path(__file__).with_name("gai.conf")), "/etc/gai.conf"]
        options += ["--bind", str(work / "tmp"), "/tmp", *self._views[key]]
        # A mount point cannot be swapped for a link, which the next run would follow.
        for name in ("", *FOLDERS):
            options += ["--bind", str(work / name), str(INSIDE / name)]
        if has_services and not _is_listed_user():
            options += _AS_NOBODY.split()
        command = _command(options, ["/bin/sh", str(script)])
        return Process(command, {"PATH": self._host_path()}, self._setup.limits)


def _command(options: list[str], inner: list[str]) -> list[str]:
    start = [shutil.which("bwrap") or "bwrap", *_CONFINEMENT.split(), *_OWN_FOLDERS.split()]
    return [*start, *options, "--remount-ro", "/dev", "--remount-ro", "/", *inner]


def _view(mounts: Sequence[Path], hidden: Sequence[Path]) -> list[str]:
    options, sealed = [], []
    for path, is_shown in layers([*system_folders(), *mounts], hidden).items():
        if is_shown and path.is_symlink() and path in system_folders():
            options += ["--symlink", str(path.resolve()), str(path)]  # mounts are most of the cost
        elif is_shown:
            options += ["--ro-bind-try", str(path), str(path)]
        else:
            options += ["--tmpfs", str(path)]
            sealed += ["--remount-ro", str(path)]
    return options + sealed


def _is_listed_user() -> bool:
    """Postgres refuses root, and a user whom /etc/passwd does not name."""
    return os.geteuid() != 0 and f":x:{os.geteuid()}:".encode() in Path("/etc/passwd").read_bytes()
