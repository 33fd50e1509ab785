"""What a project needs that git does not hold, taken from the user's checkout."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from pytest_patchverdict.patch import GitError, git
from pytest_patchverdict.proof._sandbox import Access, stamps
from pytest_patchverdict.proof._tree import LINK, Tree
from pytest_patchverdict.proof._types import Blob, Edits

# An ignored file may well be a secret, so only those that look generated are taken.
_GENERATED = re.compile(
    r"(?:.*/)?(?:[^/]+\.(?:so|node|mo)|Cargo\.lock|go\.work(?:\.sum)?|\.cargo/config(?:\.toml)?"
    r"|[^/]*(?:version|generated|_pb2|_pb2_grpc|[._]pb|[._]gen)_*\.(?:py|[cm]?[jt]s|go|rs)"
    r"|[^/]+\.egg-info/[^/]+)"
)
_LOOKED_INTO = (".egg-info", ".cargo", "generated", "gen")
_WRITTEN_BY_TOOLS = (".cache", ".vite", ".vite-temp", ".vitest", ".tmp")
_INSTALLED = ("**/*.so", "_version.py", "version.py")
_COMPILED = (".so", ".node")


def work_trees(repository: Path) -> list[Path]:
    """The checkout, and the main one if this is a linked work tree, which seldom has packages."""
    common = repository / git(repository, "rev-parse", "--git-common-dir").rstrip("\n")
    main = common.resolve().parent
    return [repository, main] if common.name == ".git" and main != repository else [repository]


class Borrowed:
    """Small files are copied. A folder is linked, and mounted read-only."""

    def __init__(self, folders: list[Path], base: Tree, mounts: Iterable[Path]) -> None:
        self.edits: Edits = {}
        self.access = Access()
        self._base = base
        self._folders = {posixpath.dirname(path) for path in base}
        for folder in list(self._folders):
            while folder := posixpath.dirname(folder):
                self._folders.add(folder)
        packages = [posixpath.dirname(x) for x in base if posixpath.basename(x) == "package.json"]
        for top in folders:
            for package in {"", *packages}:
                self._add_node_modules(top, posixpath.join(package, "node_modules"))
            for name in _ignored(top):
                self._add_ignored(top, name)
            for path in mounts:
                if path.is_relative_to(top) and path != top:
                    self._link(path.relative_to(top).as_posix(), path)
        self.access.state = [stamps(path) for path in self.access.mounts]

    @property
    def has_compiled_code(self) -> bool:
        return any(name.endswith(_COMPILED) for name in self.edits)

    def add_installed(self, folder: str, installed: Path) -> None:
        """What the build added to an installed copy of one of the project's Python packages."""
        for file in (file for pattern in _INSTALLED for file in installed.glob(pattern)):
            self._copy(f"{folder}/{file.relative_to(installed).as_posix()}", file)

    def _add_ignored(self, top: Path, name: str) -> None:
        path = top / name
        if path.name == "vendor" and path.is_dir():
            self._link(name, path)
        elif path.name.endswith(_LOOKED_INTO) and path.is_dir():
            for file in path.rglob("*"):
                inner = file.relative_to(top).as_posix()
                if path.name != ".cargo" or _GENERATED.fullmatch(inner):
                    self._copy(inner, file)
        elif _GENERATED.fullmatch(name):
            self._copy(name, path)

    def _add_node_modules(self, top: Path, name: str) -> None:
        """One link for each package, so that a workspace's own lead into the copy."""
        if name in self._folders or not (top / name).is_dir():
            return
        real = (top / name).resolve()
        self.access.mounts.append(real)
        for entry in _packages(real):
            inner = f"{name}/{entry.relative_to(real).as_posix()}"
            target = entry.resolve()
            if target.is_relative_to(top) and "node_modules" not in target.relative_to(top).parts:
                way = os.path.relpath(target, (top / inner).parent)
                self._add(inner, Blob(os.fsencode(way), LINK))
            else:
                self._add(inner, Blob(os.fsencode(entry), LINK))
        self._folders.add(name)

    def _link(self, name: str, path: Path) -> None:
        if self._add(name, Blob(os.fsencode(path), LINK)):
            self.access.mounts.append(path)

    def _copy(self, name: str, path: Path) -> None:
        if path.is_file() and not path.is_symlink():
            with suppress(OSError):
                self._add(name, Blob(path.read_bytes()))

    def _add(self, name: str, blob: Blob) -> bool:
        is_free = not (name in self._base or name in self._folders or name in self.edits)
        if is_free and name.isprintable():
            self.edits[name] = blob
        return is_free


def _ignored(top: Path) -> list[str]:
    try:
        listed = git(top, "ls-files", "-zoi", "--exclude-standard", "--directory")
    except GitError:  # a bare repository
        return []
    return [name.rstrip("/") for name in listed.split("\0") if name]


def _packages(node_modules: Path) -> Iterator[Path]:
    for entry in sorted(node_modules.iterdir()):
        if entry.name.startswith("@") and entry.is_dir():
            yield from sorted(entry.iterdir())
        elif entry.name not in _WRITTEN_BY_TOOLS:
            yield entry
