"""Finds the environment in which a project's tests run, without starting the tool that made it."""

import base64
import hashlib
import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._options import flag
from pytest_patchverdict.patch import GitError, git
from pytest_patchverdict.proof._results import SetupError
from pytest_patchverdict.proof.languages._language import Language, Repository
from pytest_patchverdict.proof.languages.python._interpreter import (
    Interpreter,
    described,
    is_inside,
    normal_name,
)

_BESIDE = (".venv", "venv", ".env", "env", ".conda", ".pixi/envs/default")
_FOR_TESTS = re.compile(r"py(?:py)?\d*\b|\d\.\d|test|unit")
_CONDA_NAME = re.compile(r"""^name: *["']?(\w[\w.-]*)""", re.MULTILINE)
_CONDA_FILES = ("environment.yml", "environment.yaml", "environment-dev.yml", "ci/environment.yml")
# An image need not activate the environment that it made for its project.
_IN_IMAGE = """
command -v python || command -v python3
for each in /opt/*/envs/* /root/*/envs/* /usr/local/envs/* /opt/venv /venv /.venv "$VIRTUAL_ENV"
do [ -n "$each" ] && [ -x "$each/bin/python" ] && echo "$each/bin/python"
done
"""


def find_interpreter(project: Language, name: str, manifests: str) -> Interpreter:
    """The project's own environment, or else the one that best fits its name and manifests."""
    repository = project.repository
    if named := repository.settings.python:
        return described(repository, str(named))
    wanted = set(map(normal_name, re.findall(r"[\w.-]+", manifests)))

    def fit(interpreter: Interpreter) -> tuple[bool, int, bool]:
        installed = interpreter.installed().keys()
        return name in installed, len(wanted & installed), interpreter.has("pytest")

    for found in _on_host(project) if repository.sandbox.shares_host else _in_image(repository):
        if found:
            return max(found, key=fit)
    raise SetupError(f"no Python was found; name one with {flag('python')}")


def task_environments(project: Language) -> list[Interpreter]:
    """Those of tox and nox."""
    if not project.repository.sandbox.shares_host:
        return []
    prefixes = (x for folder in _folders(project) for x in sorted(folder.glob(".[tn]ox/[!.]*")))
    return _working(project.repository, prefixes)


def _in_image(repository: Repository) -> Iterator[list[Interpreter]]:
    lines = repository.ask(["/bin/sh", "-c", _IN_IMAGE]).output.splitlines()
    programs = [line for line in lines if line.startswith("/")]
    yield _answering(repository, (x for x in programs if x.endswith("/testbed/bin/python")))
    yield _answering(repository, programs)


def _on_host(project: Language) -> Iterator[list[Interpreter]]:
    """Groups of interpreters, from the surest on."""
    repository = project.repository
    for folder in _folders(project):
        for name in filter(None, (os.environ.get("UV_PROJECT_ENVIRONMENT"), *_BESIDE)):
            yield _working(repository, [Path(os.path.normpath(folder / name))])
        yield _working(repository, _kept_elsewhere(folder))
    texts = "\n".join(map(project.file, _CONDA_FILES))
    yield _working(repository, (x for name in _CONDA_NAME.findall(texts) for x in _conda(name)))
    for_tests = [
        interpreter
        for interpreter in task_environments(project)
        if _FOR_TESTS.match(Path(interpreter.prefixes[0]).name) or interpreter.has("pytest")
    ]
    yield for_tests + _answering(repository, _general(repository))


def _folders(project: Language) -> list[Path]:
    """The project's folder and those above it, in each of the user's work trees."""
    root = Path(project.root)
    return [top / x for top in project.repository.work_trees for x in (root, *root.parents)]


def _kept_elsewhere(folder: Path) -> Iterator[Path]:
    """Poetry and Hatch name an environment by a hash of the folder. Pipenv leaves a note in it."""
    mark = base64.urlsafe_b64encode(hashlib.sha256(os.fsencode(folder)).digest()).decode()[:8]
    data = _folder("XDG_DATA_HOME", ".local/share")
    poetry = [_folder("XDG_CACHE_HOME", ".cache"), Path.home() / "Library/Caches"]
    poetry = [*(x / "pypoetry" for x in poetry), _folder("POETRY_CACHE_DIR", ".cache/pypoetry")]
    chosen = _folder("POETRY_VIRTUALENVS_PATH", ".virtualenvs")
    for store in (chosen, *(x / "virtualenvs" for x in poetry)):
        yield from sorted(store.glob(f"*-{mark}-py*"), reverse=True)
    for store in (data, Path.home() / "Library/Application Support"):
        yield from sorted(store.glob(f"hatch/env/virtual/*/{mark}/*"))
    for store in (data / "virtualenvs", _folder("WORKON_HOME", ".virtualenvs")):
        notes = store.glob("*/.project")
        yield from (x.parent for x in notes if x.read_bytes().strip() == os.fsencode(folder))


def _conda(name: str) -> Iterator[Path]:
    stores = [Path(x) for x in os.environ.get("CONDA_ENVS_PATH", "").split(os.pathsep) if x]
    stores += [_folder("MAMBA_ROOT_PREFIX", "micromamba") / "envs", Path.home() / ".conda/envs"]
    stores += [Path(x).parent.parent / "envs" for x in [os.environ.get("CONDA_EXE")] if x]
    yield from (store / name for store in stores)
    with suppress(OSError):
        known = os.fsdecode((Path.home() / ".conda/environments.txt").read_bytes())
        yield from (path for path in map(Path, known.splitlines()) if path.name == name)


def _folder(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / default)


def _general(repository: Repository) -> list[str]:
    prefixes = filter(None, map(os.environ.get, ("VIRTUAL_ENV", "CONDA_PREFIX")))
    others = [*(f"{prefix}/bin/python" for prefix in prefixes), sys.executable, "python3"]
    found = filter(None, map(shutil.which, others))
    programs = (Path(os.path.normpath(Path(x).absolute())) for x in found)  # `uv venv ../env`
    by_folder = {x.parent: x for x in reversed(list(programs))}
    return [
        str(program)
        for program in reversed(by_folder.values())
        if str(program) == sys.executable or not _comes_with_code(program.parents[1], repository)
    ]


def _working(repository: Repository, prefixes: Iterable[Path]) -> list[Interpreter]:
    present = (x for x in prefixes if (x / "bin/python").exists())
    trusted = (x for x in present if not _comes_with_code(x, repository))
    return _answering(repository, (str(x / "bin/python") for x in trusted))


def _answering(repository: Repository, programs: Iterable[str]) -> list[Interpreter]:
    found = []
    for program in programs:
        with suppress(InputError):
            found.append(described(repository, program))
    return found


def _comes_with_code(prefix: Path, repository: Repository) -> bool:
    """We start the interpreter outside the sandbox, so neither commit nor patch may bring it."""
    if not is_inside(prefix, repository.work_trees):
        return False
    top = next(x for x in repository.work_trees if prefix.is_relative_to(x))
    folder = prefix.relative_to(top)
    if any(folder.is_relative_to(x) or Path(x).is_relative_to(folder) for x in repository.changed):
        return True
    try:
        above = any(str(x) in repository.base for x in folder.parents)  # a committed link
        return above or bool(git(top, "ls-files", "--", str(folder), GIT_LITERAL_PATHSPECS="1"))
    except GitError:
        return True
