"""Turns tree-sitter's view of a command line into statements and plain words."""

import re
from dataclasses import dataclass, field
from functools import cache

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

# The parser's error recovery is worse than linear, so it is given no more than this at once.
MAX_SCRIPT_CHARACTERS = 50_000

_OPERATORS = {"|": "|", "|&": "|", "&&": "&&", "||": "||", "&": "&"}
_CHAINS = frozenset({"list", "pipeline", "redirected_statement", "ERROR"})
_REDIRECTS = frozenset({"file_redirect", "herestring_redirect", "heredoc_redirect"})
_QUOTED = re.compile(
    r"""\$'(?P<ansi>(?:[^'\\]|\\.)*+)'|'(?P<single>[^']*+)'"""
    r"""|"(?P<double>(?:[^"\\]|\\.)*+)"|\\(?P<escaped>.)""",
    re.DOTALL,
)
_ESCAPE_IN_DOUBLE_QUOTES = re.compile(r'\\([$`"\\])|\\\n')
_ESCAPE = re.compile(r"\\([ntr'\"\\])")


@dataclass(slots=True)
class Statement:
    node: Node
    redirects: list[Node] = field(default_factory=list)
    operator: str = ";"  # what joins it to the next statement


@cache
def _language() -> Language:
    return Language(tree_sitter_bash.language())


def parse(script: str) -> Node:
    source = script[:MAX_SCRIPT_CHARACTERS].encode(errors="replace")
    return Parser(_language()).parse(source).root_node


def statements(parent: Node) -> list[Statement]:
    """A node's statements in a row.

    The tree binds ``a && b > log | c`` otherwise than the shell does, so only its order is kept.
    """
    found: list[Statement] = []
    pending = parent.children[::-1]
    while pending:
        node = pending.pop()
        kind = node.type
        if kind in _CHAINS:
            if node.child_count and node.children[0].type in _REDIRECTS:
                found.append(Statement(node.children[0]))  # "> file" with no program
            pending += node.children[::-1]
        elif kind in _REDIRECTS and found:
            found[-1].redirects.append(node)
        elif kind in _OPERATORS and found:
            found[-1].operator = _OPERATORS[kind]
        elif node.is_named and kind != "comment":
            found.append(Statement(node))
    return found


def source_of(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def word_of(node: Node) -> str:
    """The word without its quoting. Variables and substitutions stay as they were typed."""
    return _QUOTED.sub(_unquoted, source_of(node))


def _unquoted(match: re.Match[str]) -> str:
    if match["double"] is not None:
        return _ESCAPE_IN_DOUBLE_QUOTES.sub(r"\1", match["double"])
    if match["ansi"] is not None:
        return expand_escapes(match["ansi"])
    return match["single"] or match["escaped"] or ""


def expand_escapes(text: str) -> str:
    return _ESCAPE.sub(lambda m: {"n": "\n", "t": "\t", "r": "\r"}.get(m[1], m[1]), text)


_MARKER = re.compile(r"""(?<!<)<<(-?)[ \t]{0,8}\\?(['"]?)([A-Za-z_][\w.-]{0,60})\\?\2""")


def lift_heredocs(script: str, documents: dict[str, str]) -> str:
    """The script without its here-documents, which are added to ``documents`` by new names.

    tree-sitter-bash misreads what follows the marker on its line (``<<EOF 2>&1 | tail``), and the
    documents are most of the text. Each becomes an ordinary input redirection.
    """
    if "<<" not in script:
        return script
    lines = script.split("\n")
    last_seen = {line.strip().rstrip("'\""): number for number, line in enumerate(lines)}
    kept = []
    position = 0
    while position < len(lines):
        line, copied = lines[position], 0
        position += 1
        closing_quotes = ""
        for marker in _MARKER.finditer(line):
            strip_tabs, _, word = marker.groups()
            if last_seen.get(word, -1) < position and "EOF" not in word:
                continue  # a shift in quoted code, such as 1 << n
            end = _end_of_document(lines, position, word)
            body = [row.lstrip("\t") if strip_tabs else row for row in lines[position:end]]
            name = f"/dev/heredoc/{len(documents)}"
            documents[name] = "".join(f"{row}\n" for row in body)
            kept.append(f"{line[copied : marker.start()]}< {name}")
            closing_quotes += lines[end].strip().removeprefix(word) if end < len(lines) else ""
            copied, position = marker.end(), end + 1
        kept.append(f"{line[copied:]}{closing_quotes}\n")
    return "".join(kept)


def _end_of_document(lines: list[str], start: int, word: str) -> int:
    for number in range(start, len(lines)):
        if lines[number].strip().rstrip("'\"") == word:
            return number
    return len(lines)
