"""What a file imports, and which of its imports a patch may have left without a target."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from pytest_patchverdict.patch import syntax_tree
from pytest_patchverdict.proof._tree import Tree

_IMPORTED = re.compile(r"""(?:\bfrom|\brequire\(|\bimport\(?)\s*["']([^"'\n]+)["']""")
_PACKAGE = re.compile(r"(?:@[\w.-]+/)?\w[\w.-]*(?=/|$)")


def module_of(path: str) -> str:
    bare = re.sub(r"(?:\.d)?\.[cm]?[jt]sx?$", "", posixpath.normpath(path))
    return re.sub(r"(?:^|/)index$", "", bare) or "."


def imported(path: str, text: str) -> set[str]:
    """Packages by their names, and files as modules of the repository."""
    return {resolved(path, name) for name in _IMPORTED.findall(text)}


def doubtful_imports(
    paths: Sequence[str], tree: Tree, base: Tree, suffixes: tuple[str, ...]
) -> dict[str, list[str]]:
    """By file, those that name no file of the tree, though they may name an installed package.

    What the base commit imports without having it is built, optional or an alias.
    """
    now, before = _modules(tree), _modules(base)
    found = {
        path: [x for x in _needed(path, tree) if not _is_among(path, x, now)] for path in paths
    }
    texts = base.texts(x for x in base if x.endswith(suffixes)) if any(found.values()) else {}
    usual = {x for path, text in texts.items() for x in imported(path, text)} - before
    usual |= {owner[0] for x in usual if (owner := _PACKAGE.match(x)) and owner[0] not in before}
    usual |= {posixpath.basename(x) for x in now}  # a compiler may take any folder as a root
    return {path: [x for x in names if _key(path, x) not in usual] for path, names in found.items()}


def resolved(path: str, name: str) -> str:
    is_relative = name.startswith(".")
    return module_of(posixpath.join(posixpath.dirname(path), name)) if is_relative else name


def _key(path: str, name: str) -> str:
    owner = _PACKAGE.match(name)
    return owner[0] if owner else resolved(path, name)


def _modules(tree: Tree) -> set[str]:
    """Tools may add any ending to a name."""
    folders = {posixpath.dirname(path) or "." for path in tree}
    stems = {re.sub(r"(?<=[^/])\.[^/]*$", "", path) for path in tree}
    return {*tree, *map(module_of, tree), *folders, *stems}


def _is_among(path: str, name: str, modules: set[str]) -> bool:
    if not name.startswith("."):
        return not _PACKAGE.match(name)
    wanted = resolved(path, name.partition("?")[0])
    return wanted in modules or "node_modules" in wanted


def _needed(path: str, tree: Tree) -> Iterator[str]:
    """Without types, and what a `try` may do without."""
    is_script = re.search(r"\.[cm]?[jt]sx?$", path)
    pending = [syntax_tree(path, tree.content(path))] if is_script else []
    while pending:
        node = pending.pop()
        text = node.text or b""
        if node.type == "try_statement" or text.startswith((b"import type ", b"export type ")):
            continue
        pending += node.named_children
        source = node.child_by_field_name("source")
        if node.type == "call_expression" and re.match(rb"(?:require|import)\s*\(", text):
            callee, given = node.children[0], node.children[-1].named_children
            source = given[0] if given and callee.text in (b"require", b"import") else None
        if source and source.type == "string":
            yield (source.text or b"")[1:-1].decode(errors="replace")
