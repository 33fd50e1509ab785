"""The files of a commit, with or without edits, kept in a git store of our own.

The store borrows the objects of the user's repository and never writes to it. It has none of the
user's git settings, so no attribute in a patch can start a program.
"""

import os
import re
import subprocess
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from pytest_patchverdict.patch import GitError, git
from pytest_patchverdict.proof._results import digest

LINK, SUBMODULE = "120000", "160000"
Entries = dict[str, tuple[str, str]]  # the mode and the object, by path

_OPTIONS = ("core.compression=0", "core.fsync=none", "gc.auto=0", f"core.hooksPath={os.devnull}")


class Blob(NamedTuple):
    content: bytes
    mode: str = "100644"  # as git writes it


Edits = dict[str, Blob | None]  # by path; None deletes


def edits_digest(edits: Edits) -> str:
    return digest([(os.fsencode(path), edits[path]) for path in sorted(edits)])


def plain_git(folder: Path, *words: str, given: bytes = b"", **variables: str) -> bytes:
    """git without anyone's settings."""
    isolated = {
        "PATH": os.environ.get("PATH", os.defpath),
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_LITERAL_PATHSPECS": "1",
        "LC_ALL": "C",
    }
    options = [word for option in _OPTIONS for word in ("-c", option)]
    command = ["git", "-C", str(folder), *options, *words]
    done = subprocess.run(command, input=given, env=isolated | variables, capture_output=True)
    if done.returncode:
        said = re.findall(r"^(?:error|fatal): (.*)", done.stderr.decode(errors="replace"), re.M)
        raise GitError(said[0] if said else f"git {words[0]} failed")
    return done.stdout


def fields(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]


class ObjectStore:
    def __init__(self, folder: Path, repository: Path) -> None:
        self.folder = folder
        self.missing_submodules: list[str] = []
        self._repository = repository
        self._contents: dict[str, bytes] = {}
        self._lenders: list[str] = []
        self._writing = threading.Lock()
        if not (folder / "HEAD").exists():
            kind = git(repository, "rev-parse", "--show-object-format").strip()
            plain_git(folder.parent, "init", "--bare", f"--object-format={kind}", folder.name)
        self._borrow_from(repository)

    def git(self, *words: str, given: bytes = b"", at: Path | None = None, **more: str) -> bytes:
        """`at` is the work tree, for a command that needs one."""
        place = {"GIT_DIR": str(self.folder)} | ({"GIT_WORK_TREE": str(at)} if at else {})
        return plain_git(at or self.folder, *words, given=given, **place, **more)

    def entries(self, tree: str) -> Entries:
        rows = (row.partition("\t") for row in fields(self.git("ls-tree", "-rz", tree)))
        return {path: (about[:6], about.rpartition(" ")[2]) for about, _, path in rows}

    def contents(self, objects: Iterable[str]) -> dict[str, bytes]:
        """Holds at least these."""
        if wanted := [name for name in set(objects) if name not in self._contents]:
            data, start = self.git("cat-file", "--batch", given="\n".join(wanted).encode()), 0
            for name in wanted:
                end = data.index(b"\n", start)
                if not (size := data[start:end].rpartition(b" ")[2]).isdigit():
                    raise GitError(f"the checkout lacks the object {name}; is it a partial clone?")
                self._contents[name] = data[end + 1 : end + 1 + int(size)]
                start = end + 2 + int(size)
        return self._contents

    def write(self, tree: str, edits: Edits) -> str:
        """The name of that tree with these edits."""
        commands = []
        for path, blob in sorted(edits.items(), key=lambda edit: edit[1] is not None):
            if blob is None:
                commands.append(b"D %s\n" % _quoted(path))
            else:
                sizes = blob.mode.encode(), _quoted(path), len(blob.content), blob.content
                commands.append(b"M %s inline %s\ndata %d\n%s\n" % sizes)
        return self._changed(tree, commands)

    def with_submodules(self, tree: str) -> tuple[str, Entries]:
        """The tree with the files of each submodule that is at hand in place of its link."""
        entries, commands = self.entries(tree), []
        for path, (mode, commit) in entries.items():
            if mode == SUBMODULE and (found := self._submodule(path, commit)):
                commands.append(b"M 040000 %s %s\n" % (found.encode(), _quoted(path)))
            elif mode == SUBMODULE and path not in self.missing_submodules:
                self.missing_submodules.append(path)
        return self.with_submodules(self._changed(tree, commands)) if commands else (tree, entries)

    def _submodule(self, path: str, commit: str) -> str | None:
        with suppress(GitError):
            if (self._repository / path / ".git").exists():
                self._borrow_from(self._repository / path)
            return self.git("rev-parse", "--verify", f"{commit}^{{tree}}").decode().strip()
        return None

    def _changed(self, tree: str, commands: list[bytes]) -> str:
        if not commands:
            return tree
        start = b'commit refs/heads/x\ncommitter x <x> 0 +0000\ndata 0\nM 040000 %s ""\n'
        stream = b"".join([start % tree.encode(), *commands, b'ls ""\n'])
        with self._writing:
            return self.git("fast-import", "--quiet", "--force", given=stream).split()[2].decode()

    def _borrow_from(self, repository: Path) -> None:
        objects = repository / git(repository, "rev-parse", "--git-path", "objects").rstrip("\n")
        self._lenders.append(f"{_quoted(str(objects)).decode()}\n")
        (self.folder / "objects/info/alternates").write_text("".join(self._lenders))


def _quoted(path: str) -> bytes:
    return b'"%s"' % re.sub(rb"[^\w./-]", lambda x: b"\\%03o" % x[0][0], os.fsencode(path))


class Tree:
    """The base commit's files, as some edits leave them."""

    def __init__(self, store: ObjectStore, entries: Entries, edits: Edits | None = None) -> None:
        self._store, self._entries, self._edits = store, entries, edits or {}

    def edited(self, edits: Edits) -> "Tree":
        return Tree(self._store, self._entries, self._edits | edits)

    def __contains__(self, path: str) -> bool:
        if path in self._edits:
            return self._edits[path] is not None
        return path in self._entries and self._entries[path][0] != SUBMODULE

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    @cached_property
    def _paths(self) -> list[str]:
        # A name that is not UTF-8 is checked out like any other, but cannot be reported.
        return sorted(x for x in {*self._entries, *self._edits} if x in self and x.isprintable())

    def blob(self, path: str) -> Blob | None:
        if path in self._edits or path not in self:
            return self._edits.get(path)
        mode, name = self._entries[path]
        return Blob(self._store.contents([name])[name], mode)

    def content(self, path: str) -> bytes:
        """Empty for a file that is not there."""
        blob = self.blob(path)
        return blob.content if blob else b""

    def text(self, path: str) -> str:
        return self.content(path).decode("utf-8-sig", "replace")

    def texts(self, paths: Iterable[str]) -> dict[str, str]:
        """Faster than one at a time."""
        paths = [path for path in paths if path in self]
        self._store.contents(self._entries[x][1] for x in paths if x not in self._edits)
        return {path: self.text(path) for path in paths}
