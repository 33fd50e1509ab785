"""Finds the project's Python, and asks it where it lives and what it has installed."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import cast

import msgspec

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._options import flag
from pytest_patchverdict.patch import GitError, git
from pytest_patchverdict.proof._results import SetupError
from pytest_patchverdict.proof.languages._language import Repository
from pytest_patchverdict.proof.sandboxes import Access

_DESCRIBE = """
import sys
del sys.path[0]
import json, os, site
def listed(folder):
    return os.listdir(folder) if os.path.isdir(folder) else []
print()
print(json.dumps({
    "executable": sys.executable,
    "version": sys.version_info[:3],
    "prefixes": [sys.prefix, sys.base_prefix],
    "path": sys.path,
    "user_base": site.getuserbase(),
    "editable": {
        name: path
        for module, finder in list(sys.modules.items()) if module.startswith("__editable__")
        for name, path in getattr(finder, "MAPPING", {}).items()
    },
    "names": [name for folder in sys.path for name in listed(folder)],
}))
"""
_ENVIRONMENTS = (".venv", "venv", ".env", "env", ".conda", ".pixi/envs/default")
# A prefix can be a folder such as ~/.local, which holds more than Python.
_PREFIX_PARTS = ("bin", "include", "lib", "lib64", "pyvenv.cfg", "share/zoneinfo", "ssl/cacert.pem")
_DISTRIBUTION = re.compile(r"([^-]+)-([^-]+?)(?:-py.*)?\.(?:dist|egg)-info")
_MAX_LINKS = 40


def normal_name(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


class Interpreter(msgspec.Struct, frozen=True):
    executable: str
    version: tuple[int, int, int]
    prefixes: list[str]
    path: list[str]
    user_base: str
    editable: dict[str, str]  # the paths of the packages that an import finder serves
    names: list[str]  # of all that is directly on its path

    def installed(self) -> dict[str, str]:
        """The version of each distribution."""
        matches = filter(None, map(_DISTRIBUTION.fullmatch, reversed(self.names)))
        return {normal_name(match[1]): match[2] for match in matches}

    def has(self, module: str) -> bool:
        return module in self.names or f"{module}.py" in self.names

    def access(self, hidden: Sequence[Path]) -> Access:
        prefixes = {Path(prefix) for prefix in self.prefixes}
        prefixes |= {link.parent.parent for link in _links(Path(self.executable))}
        paths = [prefix / part for prefix in prefixes for part in _PREFIX_PARTS]
        # An editable install puts the user's checkout, unpatched and with its secrets, on the path.
        private = [*hidden, Path.home(), Path.cwd()]
        for entry in (x for x in map(Path, self.path) if not _is_inside(x.resolve(), hidden)):
            is_private = any(folder.is_relative_to(entry) for folder in private)
            paths += [x.parent for x in entry.glob("*/__init__.py")] if is_private else [entry]
        return Access(
            [path for path in paths if path.is_absolute() and path.exists()],
            [Path(self.executable).parent],
            {"PYTHONHASHSEED": "0", "PYTHONUSERBASE": self.user_base, "MPLBACKEND": "agg"},
        )


def find_interpreter(repository: Repository, root: str, wanted: set[str]) -> Interpreter:
    """`wanted` has the names in the project's manifests, to choose among general interpreters."""
    if named := repository.settings.python:
        return _described(repository, str(named))
    if repository.sandbox.shares_host:
        for top in repository.work_trees:
            for folder in (Path(root), *Path(root).parents):
                for name in _ENVIRONMENTS:
                    python = top / folder / name / "bin/python"
                    if python.exists() and not _is_committed(top, folder / name, repository):
                        return _described(repository, str(python))
    found = []
    for program in _general(repository):
        with suppress(InputError):
            found.append(_described(repository, program))
    if not found:
        raise SetupError(f"no Python was found; name one with {flag('python')}")
    return max(found, key=lambda each: (len(wanted & each.installed().keys()), each.has("pytest")))


def find_tool(
    repository: Repository, interpreter: Interpreter, name: str
) -> tuple[list[str], Access] | None:
    """How to start a tool of the project's environment, or else one that is on the PATH."""
    if interpreter.has(name):
        return [interpreter.executable, "-I", "-m", name], Access()
    program = repository.sandbox.shares_host and shutil.which(name)
    if not program or _is_inside(Path(program).absolute(), repository.work_trees):
        return None
    real = Path(program).resolve()
    with real.open("rb") as file:
        python = re.match(rb"#!(/\S*python[\d.]*)\s", file.readline(500))
    if not python:
        return [str(real)], Access([real])
    own = _described(repository, os.fsdecode(python[1]))
    return [own.executable, "-I", "-m", name], Access(own.access(repository.work_trees).mounts)


def _general(repository: Repository) -> list[str]:
    if not repository.sandbox.shares_host:
        return ["python", "python3"]
    prefixes = filter(None, map(os.environ.get, ("VIRTUAL_ENV", "CONDA_PREFIX")))
    others = [*(f"{prefix}/bin/python" for prefix in prefixes), sys.executable, "python3"]
    programs = (Path(x).absolute() for x in filter(None, map(shutil.which, others)))
    by_folder = {x.parent: x for x in reversed(list(programs))}
    return [
        str(program)
        for program in reversed(by_folder.values())
        if str(program) == sys.executable or not _is_inside(program, repository.work_trees)
    ]


def _is_inside(path: Path, folders: Sequence[Path]) -> bool:
    return any(map(path.is_relative_to, folders))


def _is_committed(top: Path, folder: Path, repository: Repository) -> bool:
    """We start the interpreter outside the sandbox, so it must not come with the code."""
    if any(
        f"{folder}/".startswith(f"{x}/") or x.startswith(f"{folder}/") for x in repository.changed
    ):
        return True
    try:
        return bool(git(top, "ls-files", "--", str(folder), GIT_LITERAL_PATHSPECS="1"))
    except GitError:
        return True


def _described(repository: Repository, python: str) -> Interpreter:
    """None of a patch's code is involved."""
    if python in repository.known:
        return cast(Interpreter, repository.known[python])
    words = [python, "-c", _DESCRIBE]
    said = _ask(words) if repository.sandbox.shares_host else repository.ask(words).output
    last_line = said.rstrip().rpartition("\n")[2]
    try:
        interpreter = msgspec.json.decode(last_line, type=Interpreter)
    except msgspec.DecodeError:
        raise InputError(f"{python} did not answer as Python 3.6 or later. {last_line}") from None
    if interpreter.version < (3, 6):
        raise InputError(f"{python} is older than Python 3.6, which the proof needs")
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
