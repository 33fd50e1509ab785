"""Reads source text with tree-sitter's grammars, each loaded when it is first needed.

A hunk is only a fragment, so its syntax tree is full of errors. Its comments are still found.
"""

import ast
import importlib
import re
import warnings
from collections.abc import Iterator, Sequence
from functools import cache

from tree_sitter import Language, Node, Parser

from pytest_patchverdict.patch._roles import suffix
from pytest_patchverdict.patch._types import Hunk, Line

# The parser's error recovery is worse than linear, so it is given no more than this at once.
_MAX_LINES = 400
_MAX_LINE_LENGTH = 400

_GRAMMARS = {
    ending: grammar
    for endings, grammar in [
        ("py pyi", "python.language"),
        ("js jsx mjs cjs", "javascript.language"),
        ("ts mts cts", "typescript.language_typescript"),
        ("tsx", "typescript.language_tsx"),
        ("go", "go.language"),
        ("rs", "rust.language"),
        ("java", "java.language"),
        ("c", "c.language"),
        ("h cc cpp cxx hh hpp hxx", "cpp.language"),  # a header may be either, and C++ holds more
        ("rb rake", "ruby.language"),
    ]
    for ending in endings.split()
}
_PREPROCESSED = ("c.language", "cpp.language")
_STRINGS = frozenset(
    {"string", "template_string", "regex", "string_literal", "raw_string_literal"}
    | {"interpreted_string_literal", "char_literal", "character_literal", "rune_literal"}
)
CONFLICT_MARKER = re.compile(r"(?:<{7}|>{7}|\|{7})(?: |$)|={7}$")


@cache
def _language(grammar: str) -> Language:
    package, _, function = grammar.partition(".")
    return Language(getattr(importlib.import_module(f"tree_sitter_{package}"), function)())


def syntax_tree(path: str, source: bytes) -> Node:
    return Parser(_language(_GRAMMARS[suffix(path)])).parse(source).root_node


def has_grammar(path: str) -> bool:
    return suffix(path) in _GRAMMARS


def parses(path: str, text: str | bytes) -> bool | None:
    """Whether a whole file is well formed, or None if we cannot tell.

    A grammar may lag behind its language, so blame a patch only if the file parsed before it.
    """
    if not has_grammar(path):
        return None
    source = text.encode(errors="replace") if isinstance(text, str) else text
    if suffix(path) not in ("py", "pyi"):
        if not syntax_tree(path, source).has_error:
            return True
        return None if _GRAMMARS[suffix(path)] in _PREPROCESSED else False  # macros mislead it
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(source)
    except IndentationError:
        return False
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        # The project's Python may be newer than ours. The grammar takes every version.
        return False if syntax_tree(path, source).has_error else None
    return True


def old_side(hunk: Hunk) -> list[Line]:
    return [line for line in hunk.lines if line.sign != "+"]


def new_side(hunk: Hunk) -> list[Line]:
    return [line for line in hunk.lines if line.sign != "-"]


def without_comments(path: str, hunk: Hunk) -> list[Line]:
    """The hunk's lines, with comments and conflict markers blanked out.

    The score reads these lines, and its weights count a comment in C, C++ or Ruby as code.
    """
    texts = {line: "" for line in hunk.lines if CONFLICT_MARKER.match(line.text)}
    marks = ("#",) if suffix(path) in ("py", "pyi") else ("//", "/*", "*/", " * ")
    if _GRAMMARS.get(suffix(path)) in (*_PREPROCESSED, "ruby.language"):
        return [Line(x.sign, "", x.number) if x in texts else x for x in hunk.lines]
    for side, own in ((old_side(hunk), "-"), (new_side(hunk), "+ ")):
        if any(mark in line.text for line in side if line.sign in own for mark in marks):
            texts |= {x: text for x, text in _uncommented(path, side) if x.sign in own}
    return [Line(x.sign, texts[x], x.number) if x in texts else x for x in hunk.lines]


def _uncommented(path: str, lines: Sequence[Line]) -> Iterator[tuple[Line, str]]:
    for chunk, root in _fragments(path, lines):
        rows: dict[int, bytes] = {}
        for node in reversed([leaf for leaf in _leaves(root) if "comment" in leaf.type]):
            (first, start), (last, end) = node.start_point, node.end_point
            for row in range(max(first, 1), min(last, len(chunk)) + 1):
                text = rows.get(row, chunk[row - 1].text.encode(errors="replace"))
                kept = text[:start] if row == first else b""
                is_clipped = len(chunk[row - 1].text) > _MAX_LINE_LENGTH
                rows[row] = kept + (text[end:] if row == last and not is_clipped else b"")
        for row, text in rows.items():
            yield chunk[row - 1], text.decode(errors="replace").rstrip()


def _fragments(path: str, lines: Sequence[Line]) -> Iterator[tuple[Sequence[Line], Node]]:
    """Each chunk of the lines with its tree, in which the chunk starts at row 1."""
    for start in range(0, len(lines) if has_grammar(path) else 0, _MAX_LINES):
        chunk = lines[start : start + _MAX_LINES]
        rows = ("" if CONFLICT_MARKER.match(x.text) else x.text[:_MAX_LINE_LENGTH] for x in chunk)
        text = "\n".join(rows)
        before, after = _cut_ends(suffix(path), text)
        yield chunk, syntax_tree(path, f"{before}\n{text}\n{after}\n".encode(errors="replace"))


def _cut_ends(ending: str, text: str) -> tuple[str, str]:
    """What opens and closes a long string or comment that the hunk's edges cut through."""
    if ending in ("py", "pyi"):
        quote, opening = '"""', r'(?:[:=(,\\]\s*|\A\s*(?=""".))[a-z]{0,2}"""(?![,)])'
    elif re.match(r"\s*\*(?: |/|\n)", text) and "*/" in f"{text}*/".partition("/*")[0]:
        is_open = "*/" in text or all(x.lstrip()[:1] == "*" for x in text.split("\n"))
        return "/*" * is_open, "*/" * (text.rfind("/*") >= text.rfind("*/") and is_open)
    elif ending in ("rs", "java") or text.count("`") % 2 == 0:
        return "", "*/" * bool(re.search(r"^\s*/\*", text.rpartition("*/")[2], re.MULTILINE))
    else:
        quote, opening = "`", r"[:=(,\w] ?`(?![,);])"
    first = text.find(quote)
    if first < 0:
        return "", ""
    found = re.search(opening, text[: first + 5])
    starts_inside = found is None
    return quote * starts_inside, quote * ((text.count(quote) + starts_inside) % 2)


def _leaves(root: Node) -> Iterator[Node]:
    pending = [root]
    while pending:
        node = pending.pop()
        if node.child_count and node.type not in _STRINGS and "comment" not in node.type:
            pending += node.children[::-1]
        elif node.end_byte > node.start_byte:
            yield node
