"""mypy, pyright and ruff, where the base commit configures them and they are installed."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from pytest_patchverdict.proof.languages._language import Checker
from pytest_patchverdict.proof.languages.python._interpreter import find_tool

if TYPE_CHECKING:
    from pytest_patchverdict.proof.languages.python._project import PythonProject

_SHARED = ("pyproject.toml", "setup.cfg")
_OWN_SETTINGS = {
    "mypy": ("mypy.ini", ".mypy.ini"),
    "ruff": ("ruff.toml", ".ruff.toml"),
}


def checkers_of(project: "PythonProject", paths: Sequence[str]) -> Iterator[Checker]:
    for name, own in _OWN_SETTINGS.items():
        texts = [project.file(file) for file in _SHARED]
        section = re.compile(rf"^\[(?:tool\.)?{name}\b.*?(?=^\[|\Z)", re.MULTILINE | re.DOTALL)
        settings = "".join(
            [*map(project.file, own), *(x for y in texts for x in section.findall(y))]
        )
        if settings and (tool := find_tool(project.repository, project.interpreter, name)):
            words, access = tool
            if name == "ruff":
                options = [
                    "check",
                    "--no-fix",
                    "--no-cache",
                    "--force-exclude",
                    "--output-format=concise",
                ]
                files = paths
            else:
                options = ["--no-pretty", "--cache-dir=/dev/null"]
                options += ["--python-executable", project.interpreter.executable]
                is_listed = re.search(r"^(?:files|packages|modules) *=", settings, re.MULTILINE)
                files = () if is_listed else [x for x in paths if project.is_in_package(x)]
                if not (is_listed or files):
                    continue
            yield Checker(name, [*words, *options], files, (*own, *_SHARED), access=access)
