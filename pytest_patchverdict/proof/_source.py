"""Reads tests out of source text, which may be broken or written for another version."""

import ast
import re
import symtable
import warnings

from pytest_patchverdict.proof._types import name_of

WORD = re.compile(r"[A-Za-z_$]\w*")
_MAX_LENGTH = 1_000_000
_TEST_FUNCTION = re.compile(r"^[ \t]*(?:async )?(?:def|func) ((?:test|Test|Example)\w*)\(", re.M)
_TITLE = re.compile(r"""\b(?:it|test|t\.test)[.\w]*\(\s*(["'`])(.+?)\1""")


def parse_python(source: str) -> ast.Module | None:
    if len(source) > _MAX_LENGTH:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def top_level_names(source: str) -> set[str]:
    """What other Python modules could import from this one."""
    try:
        with warnings.catch_warnings(action="ignore"):
            symbols = symtable.symtable(source[:_MAX_LENGTH], "", "exec").get_symbols()
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return set()
    return {x.get_name() for x in symbols if x.is_assigned() or x.is_imported()}


def function_of(test: str) -> str:
    """A test's name without its parameters or subtests."""
    is_go = test.partition("::")[0].endswith(".go")
    return "::".join(test.split("::")[:1] + re.split(r"/" if is_go else r"\[", name_of(test))[:1])


def test_functions(text: str) -> dict[str, str]:
    """The text of each test in Python or Go, by name."""
    tests: dict[str, str] = {}
    for found in _TEST_FUNCTION.finditer(text):
        tests[found[1]] = tests.get(found[1], "") + _block(text, found.start())
    return tests


def changed_tests(path: str, old: str, new: str) -> tuple[str, ...]:
    """The tests that the new text adds or rewrites. Empty where that cannot be told."""
    before = test_functions(old)
    return tuple(f"{path}::{x}" for x, body in test_functions(new).items() if before.get(x) != body)


def definition(text: str, test: str) -> str:
    """The test's own lines, or nothing when they cannot be found."""
    blocks = definitions(text, function_of(test).rpartition("::")[2])
    titles = [x for x in _TITLE.finditer(text) if re.sub(r" #\d+$", "", test).endswith(x[2])]
    longest = max(titles, key=lambda title: len(title[2]), default=None)
    return blocks or (_block(text, longest.start()) if longest else "")


def definitions(text: str, name: str) -> str:
    """Of the functions, classes and variables of that name."""
    kinds = r"\b(?:def|func|fn|function|class|const|let|var) +"
    pattern = rf"{kinds}{re.escape(name)}\b|^{re.escape(name)} *="
    return "".join(_block(text, found.start()) for found in re.finditer(pattern, text, re.M))


def _block(text: str, position: int) -> str:
    """The line at that position, with the decorators above it and all that is indented under it."""
    start = text.rfind("\n", 0, position) + 1
    first, *rest = text[start : start + 50_000].split("\n")
    indent = re.sub(r"\S.*", "", first, flags=re.DOTALL)
    inner = re.compile(rf"{indent}(?:[ \t]|[)\]}}])|\s*$")
    length = next((n for n, line in enumerate(rest) if not inner.match(line)), len(rest))
    above = text[max(0, start - 5000) : start].rpartition("\n\n")[2]
    marks = re.search(rf"^{indent}(?:@|#\[).*", above, re.MULTILINE | re.DOTALL)
    return (marks[0] if marks else "") + "\n".join([first, *rest[:length]]).rstrip() + "\n"
