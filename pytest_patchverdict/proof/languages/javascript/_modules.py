"""The packages of a repository, and the user's `node_modules`, lent to the copy link by link."""

import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pytest_patchverdict.proof._ignored import Borrowed
from pytest_patchverdict.proof._tree import LINK, Blob, Tree
from pytest_patchverdict.proof.languages.javascript._scripts import read_manifest, table

DEPENDENCIES = ("dependencies", "devDependencies", "peerDependencies")
_WRITTEN_BY_TOOLS = (".cache", ".vite", ".vite-temp", ".vitest", ".tmp")
_BUILT = re.compile(r"\b(dist|build|lib|out|esm|cjs)/")
_LOCAL = ("file:", "link:", "portal:", "workspace:")


class Packages:
    def __init__(self, base: Tree) -> None:
        self._base = base
        paths = [x for x in base if posixpath.basename(x) == "package.json"]
        base.texts(paths)  # read in one go
        folders = sorted({"", *map(posixpath.dirname, paths)}, key=lambda x: (-len(x), x))
        self.manifests: dict[str, dict[str, Any]] = {x: read_manifest(base, x) for x in folders}
        self.folders = {str(y["name"]): x for x, y in self.manifests.items() if "name" in y}

    def built(self, folder: str) -> set[str]:
        """The folders that hold the package's entry points, and that only its build makes."""
        manifest = self.manifests.get(folder, {})
        entries = str([manifest.get(key) for key in ("main", "exports", "bin")])
        names = _BUILT.findall(entries) if "build" in table(manifest, "scripts") else []
        made = {posixpath.join(folder, name) for name in names}
        return {x for x in made if not any(path.startswith(f"{x}/") for path in self._base)}

    def builds(self, user: str, missed: Sequence[str], known: Sequence[str]) -> list[str]:
        """The packages to build, in order, for one whose tests could not import these modules."""

        def is_missed(folder: str) -> bool:
            ways = [*self.built(folder), str(self.manifests.get(folder, {}).get("name"))]
            return any(
                name == (folder or ".") or any(f"/{way}/" in f"/{name}/" for way in ways)
                for name in missed
            )

        every = [x for x in (*self._used_by(user), user) if self.built(x)]
        wanted = [x for x in every if x in known or is_missed(x)]
        needed = {*wanted, *(used for x in wanted for used in self._used_by(x))}
        return [x for x in every if x in needed]

    def source_users(self, paths: Sequence[str]) -> list[str]:
        """The packages that import these files' packages as they stand, with no build between."""
        homes = {
            next(x for x in self.manifests if path.startswith(x and f"{x}/")) for path in paths
        }
        names = {self.manifests[x].get("name") for x in homes if not self.built(x)}
        return [x for x, y in self.manifests.items() if names.intersection(table(y, *DEPENDENCIES))]

    def _used_by(self, folder: str) -> list[str]:
        """The repository's other packages that it depends on, each after those that it needs."""
        met, ordered = {folder}, []

        def visit(user: str) -> None:
            for name in table(self.manifests.get(user, {}), *DEPENDENCIES):
                if (used := self.folders.get(name, folder)) not in met:
                    met.add(used)
                    visit(used)
                    ordered.append(used)

        visit(folder)
        return ordered

    def lend(self, top: Path, work_trees: Sequence[Path], borrowed: Borrowed) -> None:
        """The repository's own packages lead into the copy, wherever they were installed from."""
        wanted = [table(x, *DEPENDENCIES) for x in self.manifests.values()]
        local = {x for each in wanted for x, source in each.items() if source.startswith(_LOCAL)}
        for package in self.manifests:
            folder = posixpath.join(package, "node_modules")
            if not borrowed.is_free(folder) or not (top / folder).is_dir():
                continue
            real = (top / folder).resolve()
            borrowed.access.mounts.append(real)
            for entry in _entries(real):
                name = entry.relative_to(real).as_posix()
                own = self._own(name, entry.resolve(), work_trees, name in local)
                way = os.path.relpath(top / (own or ""), (top / folder / name).parent)
                if own is None:
                    is_command = name.startswith(".bin/") and entry.is_symlink()
                    way = str(entry.readlink() if is_command else entry)
                borrowed.add(f"{folder}/{name}", Blob(os.fsencode(way), LINK))

    def _own(self, name: str, real: Path, work_trees: Sequence[Path], is_local: bool) -> str | None:
        """Where the repository has what was installed under that name."""
        inside = [real.relative_to(x) for x in work_trees if real.is_relative_to(x)]
        if inside and "node_modules" not in inside[0].parts:
            return inside[0].as_posix()
        return self.folders.get(name) if is_local or "node_modules" not in real.parts else None


def _entries(node_modules: Path) -> Iterator[Path]:
    for entry in sorted(node_modules.iterdir()):
        if entry.name.startswith(("@", ".bin")) and entry.is_dir():
            yield from sorted(entry.iterdir())
        elif entry.name not in _WRITTEN_BY_TOOLS:
            yield entry
