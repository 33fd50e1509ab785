"""mypy, pyright and ruff, on the files and with the options that the project gives them."""

import os
import re
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from pytest_patchverdict._errors import InputError
from pytest_patchverdict.proof.languages._language import Checker
from pytest_patchverdict.proof.languages.python._environments import task_environments
from pytest_patchverdict.proof.languages.python._interpreter import described, is_inside
from pytest_patchverdict.proof.languages.python._layout import Layout
from pytest_patchverdict.proof.sandboxes import Access


class _Tool(NamedTuple):
    name: str
    files: tuple[str, ...]  # its own settings
    words: str  # ours; PYTHON stands for the project's interpreter
    options: str  # a pattern for the project's options that decide what is an error


_PYRIGHT = _Tool("pyright", ("pyrightconfig.json",), "--pythonpath PYTHON", r"(?:-p|--project) \S+")
_TOOLS = (
    _Tool(
        "mypy",
        ("mypy.ini", ".mypy.ini"),
        "--no-pretty --cache-dir=/dev/null --python-executable PYTHON",
        r"(?:-p|-m|--(?:package|module|config-file|exclude|follow-imports|python-version"
        r"|(?:en|dis)able-error-code))[ =]\S+"
        r"|--(?:strict|ignore|(?:no-)?(?:warn|implicit|strict)|(?:dis)?allow|check|explicit)[\w-]*",
    ),
    _PYRIGHT,
    _PYRIGHT._replace(name="basedpyright"),
    _Tool(
        "ruff",
        ("ruff.toml", ".ruff.toml"),
        "check --no-fix --no-cache --force-exclude --output-format=concise",
        r"--(?:(?:extend-)?(?:select|ignore|exclude)|config|target-version)[ =]\S+|--preview",
    ),
)
_SHARED = ("pyproject.toml", "setup.cfg")
_NAMES_FILES = re.compile(r"^(?:files|packages|modules) *=", re.MULTILINE)
# The copy comes last on the path, so that no file of a patch can stand in for the tool.
_START = (
    "import os, runpy, sys; sys.path += os.environ['PYTHONPATH'].split(os.pathsep)[1:]; "
    "runpy.run_module(sys.argv.pop(1), run_name='__main__', alter_sys=True)"
)


def checkers_of(project: Layout, paths: Sequence[str]) -> Iterator[Checker]:
    for tool in _TOOLS:
        runs = list(_runs(project, tool, paths))
        if runs and (found := _find(project, tool.name)):
            start, python, access = found
            own = [python if word == "PYTHON" else word for word in tool.words.split()]
            for words, files in runs:
                named = [PurePosixPath(x.rpartition("=")[2]).name for x in words if "." in x]
                named = [x for x in named if x.endswith((".toml", ".ini", ".cfg", ".json"))]
                settings = (*tool.files, *_SHARED, *named)
                command = [*start, *own, *words]
                yield Checker(tool.name, command, files, settings, _without_warnings, access)


def _runs(
    project: Layout, tool: _Tool, paths: Sequence[str]
) -> Iterator[tuple[list[str], list[str]]]:
    """For each run: its words, and the changed files to add."""
    settings, commands = _settings(project, tool), _commands(project, tool)
    hooks = list(_hooks(project, tool.name))
    for options, targets in commands.items():
        names_files = _NAMES_FILES.search(settings) or {"-p", "-m", "--package"} & set(options)
        targets = targets or ([] if names_files else _default_targets(project, tool))
        yield [*options, *targets], []
    for hook, is_checked in () if commands else hooks:
        said = " ".join(map(str, hook.get("args", ["--ignore-missing-imports"])))
        options, targets = _arguments(project, tool, said)
        files = list(filter(is_checked, paths))
        if hook.get("pass_filenames") is False:
            yield [*options, *targets], []
        elif files:
            yield [*options, *targets], files
    only_formats = tool.name == "ruff" and not re.search("lint|select|ignore", settings)
    only_formats = only_formats and re.search("ruff[ -]format", _all_tasks(project)) is not None
    if settings and not (commands or hooks or only_formats):
        targets = [] if _NAMES_FILES.search(settings) else _default_targets(project, tool)
        yield targets, []


def _all_tasks(project: Layout) -> str:
    return "\n".join([*project.tasks, project.repository.base.text(".pre-commit-config.yaml")])


def _default_targets(project: Layout, tool: _Tool) -> list[str]:
    """The others look through the project by themselves."""
    if tool.name != "mypy":
        return []
    return [project.local(x) for x in list(project.packages.values()) or project.source_folders[:1]]


def _settings(project: Layout, tool: _Tool) -> str:
    """Ruff alone also reads those of the folders above."""
    section = re.compile(rf"^\[(?:tool\.)?{tool.name}\b.*?(?=^\[|\Z)", re.MULTILINE | re.DOTALL)
    depth = len(PurePosixPath(project.root).parts) if tool.name == "ruff" else 0
    texts = []
    for up in ("../" * n for n in range(depth + 1)):
        texts += [f"{text}\n" for name in tool.files if (text := project.file(up + name))]
        texts += [x for name in _SHARED for x in section.findall(project.file(up + name))]
    return "".join(texts)


def _commands(project: Layout, tool: _Tool) -> dict[tuple[str, ...], list[str]]:
    """The files and folders that the project's own commands check, by their options."""
    name = r"""ruff["',\s]+check""" if tool.name == "ruff" else tool.name
    found: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for said in project.calls(name):
        options, targets = _arguments(project, tool, said)
        if options or targets or tool.name == "ruff":  # a bare name may be a dependency's
            found[options] += targets or ["."] * (tool.name == "ruff")
    return {options: list(dict.fromkeys(targets)) for options, targets in found.items()}


def _arguments(project: Layout, tool: _Tool, said: str) -> tuple[tuple[str, ...], list[str]]:
    """Other options only choose what is printed or fixed. A variable's value is not known."""
    option = re.compile(rf"(?<!\S)(?:{tool.options})(?!\S)")
    options = [x for each in option.findall(said) if not {*"${"} & {*each} for x in each.split()]
    return tuple(options), list(filter(project.holds_python, option.sub("", said).split()))


def _hooks(project: Layout, name: str) -> Iterator[tuple[dict[str, Any], Callable[[str], bool]]]:
    """pre-commit's, each with the test of which files it is given."""
    text = project.repository.base.text(".pre-commit-config.yaml")
    if name not in text:
        return
    import yaml

    with suppress(yaml.YAMLError, LookupError, TypeError, AttributeError, re.error):
        config = yaml.safe_load(text)
        for hook in (hook for source in config["repos"] for hook in source["hooks"]):
            if hook["id"] in (name, f"{name}-check"):
                wanted = [re.compile(x.get("files", "")) for x in (config, hook)]
                unwanted = [re.compile(x.get("exclude", "^$")) for x in (config, hook)]
                yield hook, _matching(wanted, unwanted)


def _matching(
    wanted: list[re.Pattern[str]], unwanted: list[re.Pattern[str]]
) -> Callable[[str], bool]:
    return lambda path: all(x.search(path) for x in wanted) > any(x.search(path) for x in unwanted)


def _without_warnings(output: str) -> str:
    return re.sub(r"(?m)^.*:\d+ - warning: .*", "", output)


def _find(project: Layout, name: str) -> tuple[list[str], str, Access] | None:
    """How to start a tool, the Python whose packages it should see, and what it needs."""
    repository, python = project.repository, project.interpreter
    access = Access(variables={"PYRIGHT_PYTHON_IGNORE_WARNINGS": "1"})
    if "pyright" in name and repository.sandbox.shares_host and (node := shutil.which("node")):
        access |= Access([Path(node).resolve()], [Path(node).resolve().parent])
    for each in [python] if python.has(name) else task_environments(project):
        if each.has(name):
            access |= Access(each.access(repository, repository.work_trees).mounts)
            return [each.executable, "-I", "-c", _START, name], each.executable, access
    program = repository.sandbox.shares_host and shutil.which(name)
    if not program or is_inside(Path(program).absolute(), repository.work_trees):
        return None
    real = Path(program).resolve()
    with real.open("rb") as file:
        first = file.readline(500)
    if not (script := re.match(rb"#!(/\S*python[\d.]*)\s", first)):
        needs = real.parent if real.suffix == ".js" else real
        return (
            None if b"sh\n" in first else ([str(real)], python.executable, access | Access([needs]))
        )
    with suppress(InputError):
        own = described(repository, os.fsdecode(script[1]))
        access |= Access(own.access(repository, repository.work_trees).mounts)
        return [own.executable, "-I", "-c", _START, name], python.executable, access
    return None
