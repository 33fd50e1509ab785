"""The places where a patch changes code, and where a probe can tell that a test got there."""

import difflib
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from pytest_patchverdict.proof._definitions import is_function, parsed, text_of
from pytest_patchverdict.proof._observations import Place

if TYPE_CHECKING:
    from tree_sitter import Node

_BLOCKS = frozenset(
    {"block", "statement_block", "statement_list", "compound_statement", "body_statement"}
    | {"then", "switch_block_statement_group", "case_statement"}
)
# Code that is entered by a jump would pass a probe before its label by.
_LABELS = frozenset({"case_statement", "labeled_statement", "switch_label"})
_MAX_DIFFED_LINES = 20_000


class Site(NamedTuple):
    """A statement in a function, or an expression that is a function's whole body."""

    path: str
    start: int  # in bytes
    end: int | None = None  # of an expression


class Hunk(NamedTuple):
    place: Place
    old: str
    new: str
    sites: frozenset[Site] = frozenset()  # none where it lies outside any function


def hunks_of(path: str, old: bytes, new: bytes) -> Iterator[Hunk]:
    """Without those that change only comments, docstrings or blank lines."""
    before, after = old.splitlines(True), new.splitlines(True)
    roots = parsed(path, old), parsed(path, new)
    if b"\0" in new or max(len(before), len(after)) > _MAX_DIFFED_LINES:
        yield Hunk(Place(path, 1), "", "")
        return
    for group in difflib.SequenceMatcher(None, before, after).get_grouped_opcodes():
        steps = [step for step in group if step[0] != "equal"]
        sites, is_code = set[Site](), not (roots[0] and roots[1])
        for _, old_start, old_end, start, end in steps if roots[0] and roots[1] else ():
            assert roots[0] and roots[1]
            gone = list(_tokens(roots[0], old_start, old_end))
            nodes = _changed_nodes(roots[1], gone, start, end)
            is_code |= bool(nodes)
            sites |= {site for node in nodes if (site := _site(path, node))}
        if is_code:
            removed = b"".join(x for step in steps for x in before[step[1] : step[2]])
            added = b"".join(x for step in steps for x in after[step[3] : step[4]])
            texts = removed.decode(errors="replace"), added.decode(errors="replace")
            yield Hunk(Place(path, steps[0][3] + 1), *texts, frozenset(sites))


def function_entries(path: str, source: bytes) -> Iterator[Site]:
    root = parsed(path, source)
    pending = [root] if root else []
    while pending:
        node = pending.pop()
        pending += node.named_children
        if is_function(node) and (site := _site(path, node)):
            yield site


def _changed_nodes(root: "Node", gone: list["Node"], start: int, end: int) -> list["Node"]:
    """The new tokens in these rows. Where some were only removed, the node around the gap."""
    come = list(_tokens(root, start, end))
    old, new = list(map(text_of, gone)), list(map(text_of, come))
    if old == new:
        is_moved = come and gone[0].start_point.column != come[0].start_point.column
        return come[:1] if is_moved else []
    head = _common_length(old, new)
    tail = _common_length(old[head:][::-1], new[head:][::-1])
    if middle := come[head : len(come) - tail]:
        return middle
    following = come[head:] or [next(_tokens(root, end, root.end_point.row + 1), root)]
    preceding = come[:head] or list(_tokens(root, max(0, start - 20), start)) or [root]
    around = root.descendant_for_byte_range(preceding[-1].start_byte, following[0].end_byte) or root
    return [following[0] if around.type in _BLOCKS and _scope(around) else around]


def _common_length(one: list[str], other: list[str]) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((n for n, (left, right) in pairs if left != right), min(len(one), len(other)))


def _tokens(root: "Node", first: int, end: int) -> Iterator["Node"]:
    """Those that touch the rows from `first` up to `end`."""
    pending = [root] if first < end else []
    while pending:
        node = pending.pop()
        if node.start_point.row >= end or node.end_point.row < first or _is_remark(node):
            continue
        if node.child_count and "string" not in node.type:
            pending += node.children[::-1]
        elif text_of(node).strip():
            yield node


def _is_remark(node: "Node") -> bool:
    is_lone_string = node.type == "expression_statement" and node.named_child_count == 1
    return "comment" in node.type or (is_lone_string and node.named_children[0].type == "string")


def _scope(node: "Node") -> "Node | None":
    """The function that holds the node, unless a class lies between them."""
    above = node.parent
    while above and not is_function(above) and "class" not in above.type:
        above = above.parent
    return above if above and is_function(above) else None


def _site(path: str, node: "Node | None") -> Site | None:
    """The statement that holds the node. For a function's heading, its first statement."""
    while node:
        function = node.child_by_field_name("definition") or node  # past its decorators
        if is_function(function):
            return _entry(path, function)
        if node.type == ":" and node.prev_sibling and node.prev_sibling.type in _LABELS:
            node = node.prev_sibling
        if node.type in _LABELS:
            return _site(path, _after_label(node))
        if node.parent and _is_case_value(node, node.parent):
            return _site(path, node.parent)
        is_statement = node.is_named and node.type not in _BLOCKS
        if is_statement and node.parent and node.parent.type in _BLOCKS and (scope := _scope(node)):
            return None if _is_compile_time(scope) else Site(path, node.start_byte)
        node = node.parent
    return None


def _after_label(label: "Node") -> "Node | None":
    """The first statement that a case leads to. A named label may be a loop's, so it has none."""
    if label.type == "labeled_statement":
        return None
    inner = label.named_children if label.type == "case_statement" else []
    own = (x for x in inner if not _is_remark(x) and not _is_case_value(x, label))
    node = next(own, label.next_named_sibling)
    while node and _is_remark(node):
        node = node.next_named_sibling
    return node


def _is_case_value(node: "Node", parent: "Node") -> bool:
    return parent.type == "case_statement" and node == parent.child_by_field_name("value")


def _entry(path: str, function: "Node") -> Site | None:
    body = function.child_by_field_name("body")
    if body is None or _is_compile_time(function):
        return None
    if body.type not in _BLOCKS:
        return Site(path, body.start_byte, body.end_byte)
    first = next((child for child in body.named_children if not _is_remark(child)), None)
    return first and Site(path, first.start_byte)


def _is_compile_time(function: "Node") -> bool:
    heading = text_of(function).partition("(")[0]
    return "const fn" in heading or "constexpr" in heading
