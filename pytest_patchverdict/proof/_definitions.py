"""The definitions in a source file, read from its syntax tree, in any language with a grammar."""

from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, NamedTuple

from pytest_patchverdict.patch import has_grammar, syntax_tree
from pytest_patchverdict.proof._test_text import WORD

if TYPE_CHECKING:
    from tree_sitter import Node

Key = tuple[str, ...]  # the names that lead to a definition

_MAX_LENGTH = 1_000_000
_IMPORTS = ("import", "use_declaration", "preproc_include", "extern_crate")
_CONTAINERS = ("class", "impl_item", "mod_item", "trait_item", "module", "namespace", "interface")
_WRAPPERS = ("expression_statement", "_declaration")  # which hold the named node as a child


class Definition(NamedTuple):
    name: str
    start: int  # in bytes
    end: int
    is_container: bool  # of further definitions, as a class is
    holds_code: bool  # a function, or a value that holds one
    closing: int  # where the last definition beside it ends
    parameters: frozenset[str]


def parsed(path: str, source: bytes) -> "Node | None":
    return syntax_tree(path, source) if has_grammar(path) and len(source) < _MAX_LENGTH else None


def is_function(node: "Node") -> bool:
    is_named_so = any(word in node.type for word in ("function", "method", "constructor", "func_"))
    return is_named_so and node.child_by_field_name("body") is not None


def text_of(node: "Node | None") -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def definitions(path: str, source: bytes) -> dict[Key, Definition]:
    """Those at the top, and those inside classes, modules and the like."""
    root = parsed(path, source)
    found: dict[Key, Definition] = {}
    for key, definition in _inside(root, ()) if root else ():
        while key in found:  # overloads, and a property's setter
            key = (*key[:-1], f"{key[-1]}'")
        found[key] = definition
    return found


def without_changes_to_old_code(path: str, old: bytes, new: bytes, names: Collection[str]) -> bytes:
    """The new text with every old definition as it was. `names` are those that the patch adds."""
    before, after = definitions(path, old), definitions(path, new)
    changes: list[tuple[int, int, bytes]] = []
    for key, was in before.items():
        text, now = old[was.start : was.end], after.get(key)
        if now is None and (len(key) == 1 or key[:-1] in after):
            beside = (x.closing for other, x in after.items() if other[:-1] == key[:-1])
            end, indent = (
                next(beside, len(new)),
                old[old.rfind(b"\n", 0, was.start) + 1 : was.start],
            )
            changes.append((end, end, b"\n" + indent + text + b"\n"))
        elif now and not (now.is_container or _only_lists(now, new, text, names)):
            changes.append((now.start, now.end, text))
    restored = new
    for start, end, text in sorted(changes, reverse=True):
        restored = restored[:start] + text + restored[end:]
    return _with_old_imports(path, old, restored)


def _only_lists(now: Definition, new: bytes, old_text: bytes, names: Collection[str]) -> bool:
    """Whether it is a list of exports, to which new names are added."""
    was, words = (
        WORD.findall(x.decode(errors="replace")) for x in (old_text, new[now.start : now.end])
    )
    is_export = now.name in ("exports", "__all__") and not now.holds_code
    return is_export and [word for word in words if word not in names] == was


def _with_old_imports(path: str, old: bytes, source: bytes) -> bytes:
    """Old code may need a name that the patch no longer imports."""
    before, after = list(_imports(parsed(path, old))), list(_imports(parsed(path, source)))
    have = {word for node in after for word in WORD.findall(text_of(node))}
    lost = [node for node in before if not have.issuperset(WORD.findall(text_of(node)))]
    if not lost:
        return source
    place = after[-1].end_byte if after else source.rfind(b"\n", 0, lost[0].start_byte) + 1
    return b"\n".join([source[:place], *(node.text or b"" for node in lost), source[place:]])


def _imports(node: "Node | None") -> Iterator["Node"]:
    for child in node.named_children if node else ():
        if lists := [x for x in child.named_children if x.type == "import_spec_list"]:
            yield from lists[0].named_children
        elif _is_import(child):
            yield child


def _is_import(node: "Node") -> bool:
    return any(word in node.type for word in _IMPORTS)


def _inside(body: "Node", above: Key) -> Iterator[tuple[Key, Definition]]:
    children = [child for child in body.named_children if not _is_import(child)]
    for node in children:
        named = _named(node)
        if named is None:
            continue
        inner = named.child_by_field_name("body")
        is_container = inner is not None and any(word in named.type for word in _CONTAINERS)
        title = _title(named)
        key, name = (*above, title), (WORD.findall(title) or [""])[-1]
        holds_code, value = _holds_function(named), named.child_by_field_name("right")
        if name == "exports" and holds_code and value and value.type == "object":
            inner, is_container = value, True
        span = node.start_byte, node.end_byte
        closing = children[-1].end_byte
        yield key, Definition(name, *span, is_container, holds_code, closing, _parameters(named))
        if is_container and inner:
            yield from _inside(inner, key)


def _named(node: "Node") -> "Node | None":
    """The node that bears the name, inside any decorator, export or declaration."""
    if inner := node.child_by_field_name("definition") or node.child_by_field_name("declaration"):
        return _named(inner)
    if _title(node):
        return node
    is_wrapper = node.type.endswith(_WRAPPERS) and node.named_children
    return _named(node.named_children[0]) if is_wrapper else None


def _title(node: "Node") -> str:
    if declarator := node.child_by_field_name("declarator"):
        return _title(declarator) or text_of(declarator)
    fields = ["receiver", "name"]
    fields += ["left"] * ("assignment" in node.type) + ["property"] * ("field" in node.type)
    fields += ["trait", "type"] * (node.type == "impl_item") + ["key"] * (node.type == "pair")
    return " ".join(filter(None, (text_of(node.child_by_field_name(x)) for x in fields)))


def _parameters(function: "Node") -> frozenset[str]:
    listed = function.child_by_field_name("parameters")
    nodes = listed.named_children if listed else ()
    names = (text_of(node.child_by_field_name("name") or node) for node in nodes)
    return frozenset(word for name in names for word in WORD.findall(name)[:1])


def _holds_function(node: "Node") -> bool:
    pending = [node]
    while pending:
        if is_function(each := pending.pop()):
            return True
        pending += each.named_children
    return False
