"""Runs a command confined, and ends it when it passes a limit."""

import os
import shlex
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from pytest_patchverdict._errors import InputError
from pytest_patchverdict.proof._settings import Limits, ReplaySettings
from pytest_patchverdict.proof._types import TIMED_OUT

_OTHER_WAYS = (
    "Where it cannot run, as on macOS, give the sandbox option a wrapper command such as "
    "`docker run --rm --network none -v {dir}:{dir} IMAGE`, or `none` to run a patch that you "
    "trust with all your rights."
)
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store")
# /etc also holds passwords and private keys, so only what programs need is shown.
_SYSTEM_SETTINGS = (
    "alternatives fonts group hosts java* ld.so.* localtime mime.types nsswitch.conf os-release "
    "passwd protocols python3* services ssl/certs ssl/openssl.cnf timezone"
)
_INSIDE = Path("/patchverdict")  # short, and with no hidden folder in it, which some tests mind
_POLL_SECONDS = 0.5  # each look reads the whole table of processes


@dataclass
class Access:
    """What a toolchain needs to see."""

    mounts: list[Path] = field(default_factory=list)  # read-only
    programs: list[Path] = field(default_factory=list)  # for the front of PATH
    variables: dict[str, str] = field(default_factory=dict)
    state: object = None  # changes when a package is installed, upgraded or removed

    def __or__(self, other: "Access") -> "Access":
        return Access(
            self.mounts + other.mounts,
            self.programs + other.programs,
            self.variables | other.variables,
            (self.state, other.state),
        )


@dataclass(frozen=True)
class Ended:
    status: int
    output: str  # both streams, as they came
    limit: str | None = None  # the one that was passed
    report: str = ""  # what the runner wrote to the file that it was given


class Sandbox:
    """bubblewrap, the user's wrapper command, or nothing. Never another than the one asked for."""

    def __init__(self, settings: ReplaySettings) -> None:
        self._bubblewrap = settings.sandbox == "bwrap"
        self.wrapper = [] if settings.sandbox in ("bwrap", "none") else _split(settings.sandbox)
        self.asked = _asked_for(settings)
        if self._bubblewrap:
            _try_bubblewrap()

    def inside(self, work: Path) -> Path:
        """Where the code that runs sees that folder."""
        return _INSIDE if self._bubblewrap else work

    def run(
        self,
        words: Sequence[str],
        *,
        work: Path,
        folder: str,
        hidden: Path,
        access: Access,
        seconds: float,
        limits: Limits,
    ) -> Ended:
        """Run in `folder` of the copy, with `work` to write in and with `hidden` unseen."""
        inside, access = self.inside(work), access | self.asked
        programs = [*map(str, access.programs), os.environ.get("PATH", ""), os.defpath]
        variables = {
            "PATH": os.pathsep.join(programs),
            "HOME": str(inside / "home"),
            "TMPDIR": "/tmp" if self._bubblewrap else str(inside / "tmp"),
            "LANG": "C.UTF-8",
            "OMP_NUM_THREADS": "1",
            "OPENBLAS_NUM_THREADS": "1",
        } | access.variables
        bounds = f"ulimit -c 0; ulimit -d {limits.memory >> 10}; ulimit -f {limits.file_size >> 9}"
        script = f'{{ {bounds}; }} 2>/dev/null; cd "$0" && exec "$@"'
        command = ["/bin/sh", "-c", script, str(inside / "copy" / folder), *words]
        if self._bubblewrap:
            private = str(work / "tmp")
            mounts = ["--bind", private, "/tmp", "--tmpfs", "/dev/shm"]
            mounts += _read_only(access.mounts, hidden)
            command = _bubblewrap([*mounts, "--bind", str(work), str(inside)], command)
        elif self.wrapper:  # it may need the user's settings, which the code must not see
            assignments = (f"{name}={value}" for name, value in variables.items())
            wrapper = (word.replace("{dir}", str(work)) for word in self.wrapper)
            command, variables = [*wrapper, "env", "-i", *assignments, *command], dict(os.environ)
        return _supervise(command, variables, seconds, limits)


def _split(wrapper: str) -> list[str]:
    try:
        words = shlex.split(wrapper)
    except ValueError as error:
        raise InputError(f"the sandbox command cannot be read: {error}") from None
    if not words:
        raise InputError("the sandbox is empty; use `bwrap`, a wrapper command, or `none`")
    if shutil.which(words[0]) is None:
        raise InputError(f"replay cannot start {words[0]}: there is no such program")
    return words


def _asked_for(settings: ReplaySettings) -> Access:
    access = Access([Path(path).expanduser().absolute() for path in settings.mounts])
    for path in access.mounts:
        if not path.exists():
            raise InputError(f"{path}: there is nothing to mount")
    for entry in settings.env:
        name, has_value, value = entry.partition("=")
        if not name or not (has_value or name in os.environ):
            raise InputError(f"the variable {name!r} is not set; give it as NAME=VALUE")
        access.variables[name] = value if has_value else os.environ[name]
    access.state = [(path, stamps(path)) for path in access.mounts], access.variables
    return access


def stamps(folder: Path) -> list[tuple[bytes, float]]:
    """Changes when the file does, or something directly in the folder."""
    with suppress(OSError):
        entries = folder.iterdir() if folder.is_dir() else [folder]
        kept = (x for x in entries if x.name not in ("__pycache__", ".cache", ".vite"))
        return sorted((os.fsencode(entry.name), entry.lstat().st_mtime) for entry in kept)
    return []


def _try_bubblewrap() -> None:
    if shutil.which("bwrap") is None:
        raise InputError(
            "running a patch needs bubblewrap, and bwrap is not on the PATH. On Linux, install it "
            "with `sudo apt-get install bubblewrap` or `conda install -c conda-forge bubblewrap`. "
            + _OTHER_WAYS
        )
    command = _bubblewrap(_read_only([], Path.cwd()), ["/bin/sh", "-c", ":"])
    done = subprocess.run(command, env={}, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise InputError(
            f"bubblewrap cannot start here: {done.stderr.strip()}\nIt needs user namespaces, which "
            f"some containers and AppArmor profiles forbid. Allow them if you can. {_OTHER_WAYS}"
        )


def _bubblewrap(mounts: list[str], inner: list[str]) -> list[str]:
    confinement = ["--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
    devices = ["--proc", "/proc", "--dev", "/dev"]
    sealed = ["--remount-ro", "/dev", "--remount-ro", "/"]
    return [shutil.which("bwrap") or "bwrap", *confinement, *devices, *mounts, *sealed, *inner]


def _read_only(wanted: Iterable[Path], hidden: Path) -> list[str]:
    system = [Path(folder) for folder in _SYSTEM]
    system += [path for name in _SYSTEM_SETTINGS.split() for path in Path("/etc").glob(name)]
    options = [word for path in system for word in ("--ro-bind-try", str(path), str(path))]
    private = [Path.home().resolve(), Path.cwd(), hidden]
    covered = [path for path in private if path.is_dir() and is_inside(path.parent, system)]
    options += [word for path in covered for word in ("--tmpfs", str(path))]
    shown: list[Path] = []
    for path in sorted(set(wanted)):
        if not is_inside(path, shown) and (is_inside(path, covered) or not is_inside(path, system)):
            options += ["--ro-bind-try", str(path), str(path)]
            shown.append(path)
    return options


def is_inside(path: Path, folders: Iterable[Path]) -> bool:
    return any(path.is_relative_to(folder) for folder in folders)


def _supervise(
    command: Sequence[str], variables: Mapping[str, str], seconds: float, limits: Limits
) -> Ended:
    with tempfile.TemporaryFile() as output:
        process = psutil.Popen(
            command,
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        family: set[psutil.Process] = set()
        try:
            limit = _watch(process, family, output.fileno(), time.monotonic() + seconds, limits)
        finally:
            with suppress(OSError):
                os.killpg(process.pid, 9)
            for member in family:
                with suppress(psutil.Error):
                    member.kill()
            status = process.wait()
        output.seek(0)
        data = output.read(limits.output + 1)
    limit = limit or ("too much output" if len(data) > limits.output else None)
    return Ended(int(status or 0), data.decode(errors="replace"), limit)


def _watch(
    process: psutil.Popen, family: set[psutil.Process], output: int, end: float, limits: Limits
) -> str | None:
    """The kernel cannot hold these: no limit counts root's processes, or the memory of several."""
    while True:
        with suppress(psutil.TimeoutExpired):
            process.wait(_POLL_SECONDS)
            return None
        with suppress(psutil.Error):
            family.update(process.children(recursive=True))
        family -= {member for member in family if not member.is_running()}
        if os.fstat(output).st_size > limits.output:
            return "too much output"
        if len(family) > limits.processes:
            return "too many processes"
        if sum(map(_own_memory, (*family, process))) > limits.memory:
            return "too much memory"
        if time.monotonic() > end:
            return TIMED_OUT


def _own_memory(process: psutil.Process) -> int:
    try:
        return process.memory_info().rss
    except psutil.Error:
        return 0
