"""Rust keeps tests in its source files: items marked as such, and examples in documentation."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from pytest_patchverdict.patch import syntax_tree

if TYPE_CHECKING:
    from tree_sitter import Node

_MAX_LENGTH = 1_000_000
_FOR_TESTS = re.compile(
    rb"""#\[(?:cfg\(\s*(?:all\((?:(?:[^()]|\([^()]*\))*?,)?\s*)?test\b"""
    rb"|(?:\w+::)*(?:rs)?test(?:_case)?\b)"
)
_EXAMPLE = re.compile(rb"```.*?```", re.DOTALL)
_DOCUMENTATION = re.compile(rb"^[ \t]*//[/!].*", re.MULTILINE)
_Span = tuple[int, int]
_Key = tuple[bytes, ...]
_TESTS, _DOCS = b"tests", b"docs"


class _TestGroup(NamedTuple):
    """The tests directly in one file, module or `impl`, or the documentation of one item."""

    spans: list[_Span]
    end: int  # where others can go

    def text(self, source: bytes) -> bytes:
        return b"".join(source[start:end].rstrip() + b"\n" for start, end in self.spans)


def with_tests_of(source: bytes, other: bytes) -> bytes:
    """A module or item that only one of the two versions has keeps what it has."""
    return _filled(source, [(slot, text) for _, slot, text in _differing(source, other)])


def _differing(source: bytes, other: bytes) -> Iterator[tuple[_Key, _TestGroup, bytes]]:
    theirs = _slots(other)
    for key, slot in _slots(source).items():
        own = slot.text(source)
        text = theirs[key].text(other) if key in theirs else own
        if own != text and (key[-1] == _TESTS or _EXAMPLE.findall(own) != _EXAMPLE.findall(text)):
            yield key, slot, text


def _filled(source: bytes, fillings: list[tuple[_TestGroup, bytes]]) -> bytes:
    changes = []
    for slot, text in fillings:
        changes += [(x, y, b"\n" * source.count(b"\n", x, y)) for x, y in slot.spans]
        changes += [(slot.end, slot.end, b"\n" + text)] if text else []
    for start, end, text in sorted(changes, reverse=True):
        source = source[:start] + text + source[end:]
    return source


def _slots(source: bytes) -> dict[_Key, _TestGroup]:
    """By the names that lead to each. One that cannot be told from its twin is left out."""
    if len(source) > _MAX_LENGTH:
        return {}
    found = list(_slots_in(syntax_tree("any.rs", source), source, (), len(source)))
    counts = Counter(key for key, _ in found)
    return {key: slot for key, slot in found if counts[key] == 1}


def _slots_in(
    body: "Node", source: bytes, key: _Key, end: int
) -> Iterator[tuple[_Key, _TestGroup]]:
    tests: list[_Span] = []
    about_all: list[_Span] = []
    above: list[Node] = []
    for node in body.named_children:
        if source.startswith(b"//!", node.start_byte):
            about_all.append(node.byte_range)
        elif node.type == "attribute_item" or "comment" in node.type:
            above += [] if source.startswith(b"/*!", node.start_byte) else [node]
        elif node.type != "ERROR" and any(_FOR_TESTS.match(source, x.start_byte) for x in above):
            tests.append((above[0].start_byte, node.end_byte))
            above = []
        else:
            inner, name = node.child_by_field_name("body"), node.child_by_field_name("name")
            heading = source[node.start_byte : (inner or node).start_byte].split()
            own = (*key, node.type.encode(), *([name.text or b""] if name else heading))
            docs = [x.byte_range for x in above if source.startswith(b"///", x.start_byte)]
            if name or inner:
                yield (*own, _DOCS), _TestGroup(docs, node.start_byte)
            if inner and inner.type == "declaration_list":
                yield from _slots_in(inner, source, own, inner.end_byte - 1)
            above = []
    yield (*key, _TESTS), _TestGroup(tests, end)
    if about_all:
        yield (*key, b"!", _DOCS), _TestGroup(about_all, about_all[-1][1])
