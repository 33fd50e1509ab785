"""Lends the user's `node_modules` to the copy, one link for each package."""

import os
import posixpath
from collections.abc import Iterator, Sequence
from pathlib import Path

from pytest_patchverdict.proof._ignored import Borrowed
from pytest_patchverdict.proof._tree import LINK, Blob

_WRITTEN_BY_TOOLS = (".cache", ".vite", ".vite-temp", ".vitest", ".tmp")


def lend(top: Path, package: str, work_trees: Sequence[Path], borrowed: Borrowed) -> None:
    """A workspace's own packages lead into the copy, whichever work tree they were linked to."""
    name = posixpath.join(package, "node_modules")
    if not borrowed.is_free(name) or not (top / name).is_dir():
        return
    real = (top / name).resolve()
    borrowed.access.mounts.append(real)
    for entry in _packages(real):
        inner, target = f"{name}/{entry.relative_to(real).as_posix()}", entry.resolve()
        own = [target.relative_to(x) for x in work_trees if target.is_relative_to(x)]
        is_own = own and "node_modules" not in own[0].parts
        way = os.path.relpath(top / own[0], (top / inner).parent) if is_own else entry
        borrowed.add(inner, Blob(os.fsencode(way), LINK))


def _packages(node_modules: Path) -> Iterator[Path]:
    for entry in sorted(node_modules.iterdir()):
        if entry.name.startswith("@") and entry.is_dir():
            yield from sorted(entry.iterdir())
        elif entry.name not in _WRITTEN_BY_TOOLS:
            yield entry
