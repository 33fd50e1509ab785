"""What a project needs that git does not hold, taken from the user's checkout."""

import os
import posixpath
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath

from pytest_patchverdict.patch import CODE_SUFFIXES, GitError, git, suffix
from pytest_patchverdict.proof._tree import LINK, Blob, Edits, Tree
from pytest_patchverdict.proof.sandboxes import Access

# An ignored file may well be a secret, so only code is taken, and only where it is named as made.
_GENERATED_FOLDERS = ("gen", "generated", "__generated__")
_GENERATED_NAME = re.compile(r"(?:version|generated|_pb2|_pb2_grpc|[._]pb|[._]gen)_*\.\w+$")
_COMPILED = (".so", ".dylib", ".node", ".bundle")


def work_trees(repository: Path) -> list[Path]:
    """The checkout, and the main one if this is a linked work tree, which seldom has packages."""
    common = repository / git(repository, "rev-parse", "--git-common-dir").rstrip("\n")
    main = common.resolve().parent
    return [repository, main] if common.name == ".git" and main != repository else [repository]


class Borrowed:
    """Small files are copied. A folder is linked, and mounted read-only."""

    def __init__(self, base: Tree) -> None:
        self.edits: Edits = {}
        self.access = Access()
        self._base = base
        folders = set(map(posixpath.dirname, base))
        self._folders = folders | {str(x) for y in folders for x in PurePosixPath(y).parents}

    @property
    def compiled(self) -> list[str]:
        return [name for name in self.edits if name.endswith(_COMPILED)]

    def add_ignored(self, top: Path, wanted: Iterable[str]) -> None:
        """`wanted` has patterns for further files, and with a closing slash for folders to link."""
        pattern = re.compile("(?:.*/)?(?:{})".format("|".join(wanted)))
        for name in _ignored(top):
            path = top / name
            if name.endswith("/") and pattern.fullmatch(name):
                self.link(name.rstrip("/"), path)
            elif name.endswith("/"):
                is_generated = path.name in _GENERATED_FOLDERS
                for file in path.rglob("*") if is_generated else path.glob("*"):
                    inner = file.relative_to(top).as_posix()
                    is_code = is_generated and suffix(inner) in CODE_SUFFIXES
                    if is_code or pattern.fullmatch(inner):
                        self.copy(inner, file)
            elif pattern.fullmatch(name) or _is_generated(name):
                self.copy(name, path)

    def link(self, name: str, path: Path) -> None:
        if self.add(name, Blob(os.fsencode(path), LINK)):
            self.access.mounts.append(path)

    def copy(self, name: str, path: Path) -> None:
        if path.is_file() and not path.is_symlink():
            with suppress(OSError):
                self.add(name, Blob(path.read_bytes()))

    def add(self, name: str, blob: Blob) -> bool:
        above = map(str, PurePosixPath(name).parents)
        is_free = self.is_free(name) and name.isprintable() and self.edits.keys().isdisjoint(above)
        if is_free:
            self.edits[name] = blob
            self._folders.add(posixpath.dirname(name))
        return is_free

    def is_free(self, name: str) -> bool:
        return not (name in self._base or name in self._folders or name in self.edits)


def _is_generated(name: str) -> bool:
    is_code = suffix(name) in CODE_SUFFIXES and bool(_GENERATED_NAME.search(name))
    return is_code or name.endswith((*_COMPILED, ".mo"))


def _ignored(top: Path) -> list[str]:
    try:
        listed = git(top, "ls-files", "-zoi", "--exclude-standard", "--directory")
    except GitError:  # a bare repository
        return []
    return [name for name in listed.split("\0") if name]
