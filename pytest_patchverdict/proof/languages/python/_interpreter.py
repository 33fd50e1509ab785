"""Asks a Python where it lives and what it has installed."""

import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from importlib.resources import files
from pathlib import Path
from typing import cast

import msgspec

from pytest_patchverdict._errors import InputError
from pytest_patchverdict.proof.languages._language import Repository
from pytest_patchverdict.proof.sandboxes import Access

# A prefix can be a folder such as ~/.local, which holds more than Python.
_PREFIX_PARTS = ("bin", "include", "lib", "lib64", "pyvenv.cfg", "share/zoneinfo", "ssl/cacert.pem")
_CONDA_PARTS = ("share", "libexec", "compiler_compat", "*-conda-*")
_DISTRIBUTION = re.compile(r"([^-]+)-([^-]+?)(?:-py.*)?\.(?:dist|egg)-info")
_MAX_LINKS = 40


def normal_name(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


class LocalInstall(msgspec.Struct, frozen=True):
    name: str
    path: str  # the folder or archive that it was installed from
    packages: dict[str, list[str]]  # those that were copied, with the names of their modules


class Interpreter(msgspec.Struct, frozen=True):
    executable: str
    version: tuple[int, int, int]
    prefixes: list[str]
    path: list[str]
    user_base: str
    editable: dict[str, str]  # the paths of the modules that a link or an import finder serves
    local: list[LocalInstall]
    meson_builds: list[str]  # the build folders of editable installs
    spare_setuptools: str
    names: list[str]  # of all that is directly on its path

    def installed(self) -> dict[str, str]:
        """The version of each distribution."""
        matches = filter(None, map(_DISTRIBUTION.fullmatch, reversed(self.names)))
        return {normal_name(match[1]): match[2] for match in matches}

    def has(self, module: str) -> bool:
        return module in self.names or f"{module}.py" in self.names

    def access(self, repository: Repository, checkouts: Sequence[Path]) -> Access:
        return Access(
            self._mounts(checkouts) if repository.sandbox.shares_host else [],
            [Path(self.executable).parent],
            {"PYTHONHASHSEED": "0", "PYTHONUSERBASE": self.user_base, "MPLBACKEND": "agg"},
        )

    def _mounts(self, hidden: Sequence[Path]) -> list[Path]:
        prefixes = {Path(prefix) for prefix in self.prefixes}
        prefixes |= {link.parent.parent for link in _links(Path(self.executable))}
        paths = [prefix / part for prefix in prefixes for part in _PREFIX_PARTS]
        for prefix in (x for x in prefixes if (x / "conda-meta").is_dir()):
            paths += [path for part in _CONDA_PARTS for path in prefix.glob(part)]
        # An editable install puts the user's checkout, unpatched and with its secrets, on the path.
        private = [*hidden, Path.home(), Path.cwd()]
        served = [x.removesuffix("/__init__.py") for x in self.editable.values()]
        entries = map(Path, [*self.path, *served, *(f"{x}.py" for x in served)])
        for entry in (x for x in entries if not is_inside(x.resolve(), hidden)):
            is_private = any(folder.is_relative_to(entry) for folder in private)
            paths += [x.parent for x in entry.glob("*/__init__.py")] if is_private else [entry]
        return [path for path in paths if path.is_absolute() and path.exists()]


def is_inside(path: Path, folders: Sequence[Path]) -> bool:
    return any(map(path.is_relative_to, folders))


def described(repository: Repository, python: str) -> Interpreter:
    """Raises InputError."""
    if python in repository.known:
        return cast(Interpreter, repository.known[python])
    script = (files("pytest_patchverdict.proof.guest") / "describe.py").read_text()
    words = [
        python,
        "-S",
        "-c",
        f"import sys; del sys.path[0]\n{script}",
        *map(str, repository.work_trees),
    ]
    said = _ask(words) if repository.sandbox.shares_host else repository.ask(words).output
    last_line = said.rstrip().rpartition("\n")[2]
    try:
        interpreter = msgspec.json.decode(last_line, type=Interpreter)
    except msgspec.DecodeError:
        raise InputError(f"{python} did not answer as Python 3.6 or later. {last_line}") from None
    repository.known[python] = interpreter
    return interpreter


def _ask(words: Sequence[str]) -> str:
    variables = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    try:
        done = subprocess.run(words, env=variables, input=b"", capture_output=True, timeout=120)
    except OSError as error:
        raise InputError(f"{words[0]} cannot be started: {error.strerror}") from None
    except subprocess.TimeoutExpired:
        raise InputError(f"{words[0]} gave no answer") from None
    return (done.stderr if done.returncode else done.stdout).decode(errors="replace")


def _links(path: Path) -> Iterator[Path]:
    """Each hop from a virtual environment's `python` to the real one."""
    for _ in range(_MAX_LINKS):
        yield path
        if not path.is_symlink():
            break
        path = Path(os.path.normpath(path.parent / path.readlink()))
    yield path.resolve()
