"""Finds the project's Python, and asks it where it lives and what it has installed."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from pytest_patchverdict._errors import InputError
from pytest_patchverdict.patch import GitError, git
from pytest_patchverdict.proof._sandbox import Access, is_inside, stamps
from pytest_patchverdict.proof.runners._runner import Project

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
        for entry in (x for x in map(Path, self.path) if not is_inside(x.resolve(), hidden)):
            is_private = any(folder.is_relative_to(entry) for folder in private)
            paths += [x.parent for x in entry.glob("*/__init__.py")] if is_private else [entry]
        packages = (Path(x) for x in self.path if x.endswith(("site-packages", "dist-packages")))
        return Access(
            [path for path in paths if path.is_absolute() and path.exists()],
            [Path(self.executable).parent],
            {"PYTHONHASHSEED": "0", "PYTHONUSERBASE": self.user_base, "MPLBACKEND": "agg"},
            (self.executable, self.version, self.path, list(map(stamps, packages))),
        )


def find_interpreter(project: Project, root: str, wanted: set[str]) -> Interpreter:
    """`wanted` has the names in the project's manifests, to choose among general interpreters."""
    if project.python or project.wrapper:
        return named_interpreter(project.python, project.wrapper)
    for top in project.work_trees:
        for folder in (Path(root), *Path(root).parents):
            for name in _ENVIRONMENTS:
                python = top / folder / name / "bin/python"
                if python.exists() and not _is_committed(top, folder / name, project):
                    return describe((str(python),))
    prefixes = filter(None, map(os.environ.get, ("VIRTUAL_ENV", "CONDA_PREFIX")))
    others = [*(f"{prefix}/bin/python" for prefix in prefixes), sys.executable, "python3"]
    found = []
    for program in dict.fromkeys(filter(None, map(shutil.which, others))):
        if program == sys.executable or not is_inside(Path(program).absolute(), project.work_trees):
            try:
                found.append(describe((program,)))
            except InputError:
                continue
    return max(found, key=lambda each: (len(wanted & each.installed().keys()), each.has("pytest")))


def named_interpreter(python: str | None, wrapper: Sequence[str]) -> Interpreter:
    return describe((*wrapper, os.path.expanduser(python or sys.executable)))  # noqa: PTH111


def _is_committed(top: Path, folder: Path, project: Project) -> bool:
    """We start the interpreter outside the sandbox, so it must not come with the code."""
    if any(f"{folder}/".startswith(f"{x}/") or x.startswith(f"{folder}/") for x in project.changed):
        return True
    try:
        return bool(git(top, "ls-files", "--", str(folder), GIT_LITERAL_PATHSPECS="1"))
    except GitError:
        return True


def describe(command: tuple[str, ...]) -> Interpreter:
    """Run `command`, which ends with the interpreter. None of a patch's code is involved."""
    name = " ".join(command)
    variables = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    with tempfile.TemporaryDirectory(prefix="patchverdict-") as folder:
        try:
            done = subprocess.run(
                [*(word.replace("{dir}", folder) for word in command), "-c", _DESCRIBE],
                env=variables,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=120,
            )
            last_line = done.stdout.rstrip().rpartition(b"\n")[2]
            interpreter = msgspec.json.decode(last_line, type=Interpreter)
        except OSError as error:
            raise InputError(f"replay cannot start {command[0]}: {error.strerror}") from None
        except subprocess.TimeoutExpired:
            raise InputError(f"replay got no answer from {name}") from None
        except msgspec.DecodeError:
            said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise InputError(f"{name} did not answer as Python 3.6 or later. {said}") from None
    if interpreter.version < (3, 6):
        raise InputError(f"{name} is older than Python 3.6, which replay needs")
    return interpreter


def _links(path: Path) -> Iterator[Path]:
    """Each hop from a virtual environment's `python` to the real one."""
    for _ in range(_MAX_LINKS):
        yield path
        if not path.is_symlink():
            break
        path = Path(os.path.normpath(path.parent / path.readlink()))
    yield path.resolve()
