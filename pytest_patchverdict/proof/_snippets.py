"""Turns the code in an issue into something that runs."""

import ast
import builtins
import re
import sys
import textwrap
import typing
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pytest_patchverdict.patch import is_test_path, syntax_tree
from pytest_patchverdict.proof._bench import Bench
from pytest_patchverdict.proof._source import parse_python, test_functions
from pytest_patchverdict.proof._types import Blob, Edits, Job
from pytest_patchverdict.proof.runners._cargo import CargoRunner
from pytest_patchverdict.proof.runners._go import GoRunner
from pytest_patchverdict.proof.runners._node import NodeRunner
from pytest_patchverdict.proof.runners._python import PythonRunner

_MAX_ISSUE_LENGTH = 30_000
_MAX_STATEMENTS = 60
_MAX_PROGRAMS = 2
_FENCE = re.compile(r"^[ \t]*```.*$", re.MULTILINE)
_PROMPT = re.compile(r"^[ \t]*(?:>>>|In \[\d*\]:)(?: |$)", re.MULTILINE)
_CONTINUED = re.compile(r"^[ \t]*\.\.\.:?(?: |$)")
_INDENTED = re.compile(r"(?:^(?:    |\t).*\n?)+", re.MULTILINE)
_USUAL_NAMES = {"pytest": "pytest", "np": "numpy", "pd": "pandas", "plt": "matplotlib.pyplot"}
_ES_IMPORT = re.compile(
    r"""import\s*(?:(\w+)\s*,?\s*)?(?:\*\s*as (\w+)|(\{.*\}))?\s*(?:from)?\s*(["'].*["'])""", re.S
)


class Snippet(NamedTuple):
    job: Job
    files: Edits  # put into the copy for this job alone


def issue_snippets(issue: str, bench: Bench, sources: Sequence[str]) -> list[Snippet]:
    """In the language of the first changed source file."""
    issue = issue[:_MAX_ISSUE_LENGTH].replace("\r\n", "\n").encode(errors="replace").decode()
    runner = bench.runners.of(sources[0]) if sources else None
    blocks = [textwrap.dedent(block) for block in _FENCE.split(issue)[1::2]]
    if isinstance(runner, PythonRunner):
        return _in_python(list(_python_blocks(issue)), runner)
    if isinstance(runner, NodeRunner):
        code = tuple(x for block in blocks for x in _javascript_statements(block))
        job = Job(kind="snippet", files=(runner.path("issue.js"),), code=code[:_MAX_STATEMENTS])
        return [Snippet(job, {})] if any("(" in statement for statement in code) else []
    programs = {}
    for number, block in enumerate(blocks, 1):
        if isinstance(runner, GoRunner) and "func main(" in block:
            text = block if "package main" in block else f"package main\n{block}"
            programs[runner.path(f"from_the_issue_{number}/main.go")] = text
        elif isinstance(runner, CargoRunner) and ";" in block:
            text = block if "fn main(" in block else f"fn main() {{\n{block}\n}}"
            programs[runner.path(f"examples/from_the_issue_{number}.rs")] = text
    return [
        Snippet(Job(kind="script", files=(path,)), {path: Blob(text.encode())})
        for path, text in list(programs.items())[:_MAX_PROGRAMS]
    ]


def _javascript_statements(block: str) -> Iterator[str]:
    """Each is run in a `try` of its own, so all declarations become `var`."""
    block = re.sub(r"(?m)^> ", "", block)
    for node in syntax_tree("issue.js", block.encode()).named_children:
        text = (node.text or b"").decode()
        if node.has_error or node.type in ("labeled_statement", "export_statement"):
            return  # people paste the output under the code
        if node.type == "import_statement" and (found := _ES_IMPORT.match(text)):
            default, whole, named, name = found.groups()
            targets = [
                default and f"{{default: {default}}}",
                whole,
                named and named.replace(" as ", ": "),
            ]
            loads = (f"var {x} = await patchverdict.load({name})" for x in targets if x)
            yield "; ".join(loads)
        elif node.type == "expression_statement":
            yield f"patchverdict.show(({text.rstrip(';')}\n))"
        elif node.type != "comment":
            text = re.sub(r"^(?:const|let)\b", "var", text)
            yield re.sub(r"^((?:class|async function|function) (\w+))", r"var \2 = \1", text)


def _in_python(blocks: list[str], runner: PythonRunner) -> list[Snippet]:
    tests = [block for block in blocks if test_functions(block)]
    snippets = []
    for number, block in enumerate(tests[:_MAX_PROGRAMS], 1):
        path = runner.path(f"test_from_the_issue_{number}.py")
        text = f"import pytest\n{block}\n" if "pytest." in block else block
        snippets.append(Snippet(Job(files=(path,)), {path: Blob(text.encode())}))
    modules = [module for x in blocks if x not in tests and (module := parse_python(x))]
    nodes = [node for module in modules for node in module.body][:_MAX_STATEMENTS]
    if any(isinstance(part, ast.Call) for node in nodes for part in ast.walk(node)):
        code, files = tuple(map(ast.unparse, nodes)), (runner.path("issue.py"),)
        job = Job(kind="snippet", files=files, prelude=_prelude(nodes, runner), code=code)
        snippets.append(Snippet(job, {}))
    return snippets


def _python_blocks(issue: str) -> Iterator[str]:
    for index, part in enumerate(_FENCE.split(issue)):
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
    return next((text for n in starts if parse_python(text := "\n".join(lines[:n]))), "")


def _prelude(nodes: Sequence[ast.stmt], runner: PythonRunner) -> tuple[str, ...]:
    """Imports to try for the names that the snippet takes for granted. A later one wins."""
    parts = [part for node in nodes for part in ast.walk(node)]
    names = {part.id for part in parts if isinstance(part, ast.Name)} - set(dir(builtins))
    names -= {x.asname or x.name for x in parts if isinstance(x, ast.alias)}
    packages, homes = list(runner.packages), _homes(runner) if names else {}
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


def _homes(runner: PythonRunner) -> dict[str, list[str]]:
    """For each class and function that only one module of the project defines, that module."""
    base, folders = runner.project.base, tuple(f"{x}/" for x in runner.packages.values())
    paths = (x for x in base if x.endswith(".py") and x.startswith(folders) and not is_test_path(x))
    found: dict[str, list[str]] = {}
    for path, text in base.texts(paths).items():
        for name in re.findall(r"\n(?:class|def) (\w+)", f"\n{text}"):
            found.setdefault(name, []).extend(filter(None, [runner.module_name(path)]))
    return {name: modules for name, modules in found.items() if len(modules) == 1}
