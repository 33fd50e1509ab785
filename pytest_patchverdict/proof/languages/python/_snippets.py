"""Turns the Python in an issue into something that runs."""

import ast
import builtins
import re
import sys
import textwrap
import typing
import warnings
from collections.abc import Iterator, Sequence

from pytest_patchverdict.patch import is_test_path
from pytest_patchverdict.proof._results import Job
from pytest_patchverdict.proof._test_text import changed_tests
from pytest_patchverdict.proof._tree import Blob, Edits
from pytest_patchverdict.proof.languages._reports import FENCE
from pytest_patchverdict.proof.languages.python._layout import Layout

_MAX_STATEMENTS = 60
_MAX_PROGRAMS = 2
_PROMPT = re.compile(r"^[ \t]*(?:>>>|In \[\d*\]:)(?: |$)", re.MULTILINE)
_CONTINUED = re.compile(r"^[ \t]*\.\.\.:?(?: |$)")
_INDENTED = re.compile(r"(?:^(?:    |\t).*\n?)+", re.MULTILINE)
_USUAL_NAMES = {"pytest": "pytest", "np": "numpy", "pd": "pandas", "plt": "matplotlib.pyplot"}


def snippets_of(issue: str, project: Layout) -> list[tuple[Job, Edits]]:
    blocks = list(_python_blocks(issue))
    tests = [block for block in blocks if changed_tests("", "", block)]
    snippets: list[tuple[Job, Edits]] = []
    for number, block in enumerate(tests[:_MAX_PROGRAMS], 1):
        path = project.path(f"test_from_the_issue_{number}.py")
        text = f"import pytest\n{block}\n" if "pytest." in block else block
        snippets.append((Job(targets=(path,)), {path: Blob(text.encode())}))
    modules = [module for x in blocks if x not in tests and (module := _parsed(x))]
    nodes = [node for module in modules for node in module.body][:_MAX_STATEMENTS]
    if any(isinstance(part, ast.Call) for node in nodes for part in ast.walk(node)):
        code, files = tuple(map(ast.unparse, nodes)), (project.path("issue.py"),)
        job = Job(kind="snippet", targets=files, prelude=_prelude(nodes, project), code=code)
        snippets.append((job, {}))
    return snippets


def _parsed(source: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _python_blocks(issue: str) -> Iterator[str]:
    for index, part in enumerate(FENCE.split(issue)):
        if _PROMPT.search(part):
            yield from _typed(part)
        elif index % 2:
            yield _longest_code(textwrap.dedent(part))
        else:
            yield from (textwrap.dedent(block) for block in _INDENTED.findall(part))


def _typed(session: str) -> list[str]:
    """What was typed at a console's prompts, without what it printed."""
    entries: list[str] = []
    is_open = False
    for line in session.split("\n"):
        if prompt := _PROMPT.match(line):
            typed = line[prompt.end() :]
            if typed[:1].isspace() and entries:
                entries[-1] += f"\n{typed}"
            else:
                entries.append(typed)
            is_open = True
        elif is_open and (more := _CONTINUED.match(line)):
            entries[-1] += f"\n{line[more.end() :]}"
        else:
            is_open = False
    return entries


def _longest_code(block: str) -> str:
    """People paste the output under the code, in the same block."""
    lines = block.split("\n")[:200]
    starts = (n for n in range(len(lines), 0, -1) if n == len(lines) or lines[n][:1] != " ")
    return next((text for n in starts if _parsed(text := "\n".join(lines[:n]))), "")


def _prelude(nodes: Sequence[ast.stmt], project: Layout) -> tuple[str, ...]:
    """Imports to try for the names that the snippet takes for granted. A later one wins."""
    parts = [part for node in nodes for part in ast.walk(node)]
    names = {part.id for part in parts if isinstance(part, ast.Name)} - set(dir(builtins))
    names -= {x.asname or x.name for x in parts if isinstance(x, ast.alias)}
    packages, homes = list(project.packages), _homes(project) if names else {}
    imports = []
    for name in sorted(names):
        modules = [*(["typing"] if name in typing.__all__ else []), *homes.get(name, ()), *packages]
        imports += [f"from {module} import {name}" for module in modules]
        if name in _USUAL_NAMES:
            imports.append(f"import {_USUAL_NAMES[name]} as {name}")
        elif name in packages or (name in sys.stdlib_module_names and name != "antigravity"):
            imports.insert(0, f"import {name}")
        elif len(name) == 1:  # issues in algebra assume that letters are symbols
            imports += [f"from {package}.abc import {name}" for package in packages]
    return tuple(imports)


def _homes(project: Layout) -> dict[str, list[str]]:
    """For each class and function that only one module of the project defines, that module."""
    base, folders = project.repository.base, tuple(f"{x}/" for x in project.packages.values())
    paths = (x for x in base if x.endswith(".py") and x.startswith(folders) and not is_test_path(x))
    found: dict[str, list[str]] = {}
    for path, text in base.texts(paths).items():
        for name in re.findall(r"\n(?:class|def) (\w+)", f"\n{text}"):
            found.setdefault(name, []).extend(filter(None, [project.module_name(path)]))
    return {name: modules for name, modules in found.items() if len(modules) == 1}
