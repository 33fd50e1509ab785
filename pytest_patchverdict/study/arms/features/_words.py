"""Splitting code and prose into comparable pieces, in the same way for every language."""

import keyword
import re
from collections.abc import Iterable, Sequence

Tokens = tuple[str, ...]

_TOKEN = re.compile(r"\w+|[^\w\s]")
_STEM = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}")
_STEM_LENGTH = 5

# fmt: off
KEYWORDS = frozenset(keyword.kwlist) | {
    "self", "cls", "this", "null", "nil", "true", "false", "new", "var", "let", "mut", "const",
    "func", "fn", "function", "pub", "public", "protected", "private", "static", "final", "void",
    "int", "str", "string", "String", "bool", "boolean", "len", "isinstance", "instanceof",
    "throw", "throws", "catch", "switch", "case", "err",
}
_FILLER = {
    "the", "and", "for", "not", "with", "when", "that", "this", "from", "does", "doesn", "should",
    "are", "can", "has", "have", "was", "but", "self", "none", "true", "false", "return", "def",
    "class", "import", "use", "using", "src", "main", "java", "com", "org",
}
# fmt: on


def tokenise(text: str) -> Tokens:
    """Spacing and the kind of quotation mark are lost."""
    return tuple(_TOKEN.findall(text.replace("'", '"')))


def runs_of(length: int, lines: Iterable[Sequence[str]]) -> set[Tokens]:
    """Every run of this many tokens that lies within one line."""
    return {
        run for line in lines for run in zip(*(line[at:] for at in range(length)), strict=False)
    }


def names_in(lines: Iterable[Tokens]) -> set[str]:
    tokens = set().union(*lines) - KEYWORDS
    return {token for token in tokens if len(token) > 2 and token.isidentifier()}


def is_compound(name: str) -> bool:
    """Written in snake_case or camelCase, so surely code and not a word of prose."""
    return "_" in name.strip("_") or (name[1:] != name[1:].lower() and not name.isupper())


def stems(texts: Iterable[str]) -> set[str]:
    """The beginnings of the words inside names, so that `parseLines` meets "parser"."""
    words = {word.lower() for word in _STEM.findall(" ".join(texts))}
    return {word[:_STEM_LENGTH] for word in words - _FILLER}
