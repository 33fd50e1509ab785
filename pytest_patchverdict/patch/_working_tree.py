"""The change in a git working tree, read without touching its index or its objects.

The files are stored as git trees in a repository of our own, and compared there. It has no
attributes and no settings, so none of the user's can hide a change.
"""

import os
import re
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from pytest_patchverdict._files import MIB, Decoded, decode
from pytest_patchverdict.patch._git import (
    GitError,
    git,
    git_bytes,
    git_path,
    objects_kept_in,
    resolve_commit,
)

# A tree by its folder: "" for the repository itself, and "path/" for an edited submodule.
Snapshot = dict[str, str]

MAX_UNTRACKED_BYTES = 16 * MIB

_SUBMODULE = "160000"
_TRUSTING_NOTHING = (
    *("core.ignoreStat=false", "core.trustctime=true", "core.checkStat=default"),
    *("core.untrackedCache=false", "core.sparseCheckout=false", "index.sparse=false"),
    *("core.splitIndex=false", "core.safecrlf=false", "core.fsync=none"),
    f"core.hooksPath={os.devnull}",
)
# These store a file in another form, which changes whenever the file does.
_STORAGE_FILTER = re.compile(r"filter\.(?:lfs|annex|crypt|git-crypt.*)")
# The files by which virtual environments, package managers and build tools mark their own folders.
_INSTALLED = re.compile(
    r"(.+/)(?:pyvenv\.cfg|conda-meta/history|CACHEDIR\.TAG)"
    r"|((?:.+/)?node_modules/)\.(?:package-lock\.json|modules\.yaml|yarn-[\w.]+|bin/.+)"
)
_NO_SETTINGS = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_COUNT": "0",
    "GIT_CONFIG_PARAMETERS": "",
    "GIT_ATTR_NOSYSTEM": "1",
}


def top_folder(inside: Path) -> Path:
    return git_path(inside, "--show-toplevel")


@contextmanager
def working_tree(
    top: Path, warn: Callable[[str], None], store: Path | None = None
) -> Iterator["WorkingTree"]:
    """Snapshots last as long as `store` does. By default it is a temporary folder."""
    with tempfile.TemporaryDirectory() as scratch:
        store = store or Path(scratch)
        if not (store / "HEAD").exists():
            kind = git(top, "rev-parse", "--show-object-format").strip()
            git(top, "init", "--bare", "--template=", f"--object-format={kind}", str(store))
        with objects_kept_in(store / "objects", top):
            yield WorkingTree(top, store, Path(scratch), warn)


class WorkingTree:
    def __init__(self, top: Path, store: Path, scratch: Path, warn: Callable[[str], None]) -> None:
        self.top = top
        self._store = store
        self._scratch = scratch
        self._warn = warn

    def committed(self, revision: str) -> Snapshot:
        """Before the first commit, HEAD has no files."""
        if revision == "HEAD" and head_of(self.top) is None:
            return {"": git(self.top, "mktree").strip()}
        return {"": resolve_commit(self.top, revision)}

    def holds(self, snapshot: Snapshot, path: Path) -> bool:
        path = path.resolve()
        return path.is_relative_to(self.top) and bool(
            git(self.top, "ls-tree", snapshot[""], "--", str(path))
        )

    def staged(self) -> Snapshot:
        # `git commit -a` gives its hooks an index of their own.
        index = os.environ.get("GIT_INDEX_FILE") or git_path(self.top, "--git-path", "index")
        return {"": _Index(self.top, self._scratch, self.top / index).tree()}

    def on_disk(self) -> Snapshot:
        """With untracked files, and without ignored ones."""
        return self._on_disk("")

    def changed(self, snapshot: Snapshot, files: Mapping[str, bytes | str]) -> Snapshot:
        """With each of these files given new contents, or put back as it is in a commit."""
        index = _Index(self.top, self._scratch)
        index.git("read-tree", snapshot[""])
        now = index.entries()
        commits = {source for source in files.values() if isinstance(source, str)}
        listed = {commit: self._entries(commit) for commit in commits}
        lines = []
        for path, source in files.items():
            if isinstance(source, str):
                entry = listed[source].get(path, f"0 {'0' * len(source)}")
            else:
                blob = git_bytes(self.top, "hash-object", "-w", "--stdin", given=source).decode()
                entry = f"{now[path].split()[0]} {blob.strip()}"
            lines.append(f"{entry}\t{path}")
        index.git("update-index", "-z", "--index-info", given=lines)
        return snapshot | {"": index.tree()}

    def paths(self, before: Snapshot, after: Snapshot) -> list[str]:
        """The files that differ, outside submodules."""
        return _fields(self._compare("-z", "--name-only", before[""], after[""]))

    def contents(self, snapshot: Snapshot, path: str) -> bytes:
        return git_bytes(self.top, "cat-file", "blob", f"{snapshot['']}:{path}", given=b"")

    def commit(self, snapshot: Snapshot) -> str:
        """A commit of the snapshot, on top of HEAD. Only this process can see it."""
        head = head_of(self.top)
        if head and not self.paths({"": head}, snapshot):
            return head
        who = "Patch Verdict <> 0 +0000"
        tree = git(self.top, "rev-parse", f"{snapshot['']}^{{tree}}").strip()
        parent = f"parent {head}\n" if head else ""
        text = f"tree {tree}\n{parent}author {who}\ncommitter {who}\n\nBefore the task\n"
        words = ("hash-object", "-w", "-t", "commit", "--stdin")
        return git_bytes(self.top, *words, given=text.encode()).decode().strip()

    def diff(
        self,
        before: Snapshot,
        after: Snapshot,
        left_out: Iterable[Path] = (),
        warn: Callable[[str], None] | None = None,
    ) -> Decoded:
        """Whole enough for `git apply`: with binary files, modes and links."""
        files, warn = [path.resolve() for path in left_out], warn or self._warn
        parts = []
        for folder in sorted(before.keys() | after.keys()):
            here = self.top / folder
            old, new = (side.get(folder) or head_of(here) or "" for side in (before, after))
            inside = [path.relative_to(here) for path in files if path.is_relative_to(here)]
            # git would not put a submodule's folder before the names in a rename.
            options = ["--patch", "--binary", "--no-renames" if folder else "--find-renames"]
            options += [f"--src-prefix=a/{folder}", f"--dst-prefix=b/{folder}"]
            excluded = [f":(exclude,literal){path.as_posix()}" for path in inside]
            parts.append(self._compare(*options, old, new, "--", *excluded))
        moved = re.findall(rb"^\+\+\+ b/(.*)\n@@.*\n(?:-.*\n)?\+Subproject ", parts[0], re.M)
        for name in moved:
            warn(f"the submodule {os.fsdecode(name)} has new commits, which are not read")
        if moved and parts[1:]:  # git could not apply both in one patch
            warn("edits inside submodules are not read until the moved one is committed")
            del parts[1:]
        return decode(b"".join(parts))

    def _compare(self, *words: str) -> bytes:
        no_attributes = ("-c", f"core.attributesFile={os.devnull}")
        command = ("--git-dir=.", *no_attributes, "diff-tree", "-r", *words)
        return git_bytes(self._store, *command, given=b"", **_NO_SETTINGS)

    def _entries(self, tree: str) -> dict[str, str]:
        rows = _fields(git_bytes(self.top, "ls-tree", "-rz", tree, given=b""))
        return {path: about for about, _, path in (row.partition("\t") for row in rows)}

    def _on_disk(self, folder: str) -> Snapshot:
        here = self.top / folder
        index = _Index(here, self._scratch, git_path(here, "--git-path", "index"))
        entries = index.entries()
        index.forget_promises()
        changed = _fields(index.git("diff-files", "-z", "--name-only", "--ignore-submodules=dirty"))
        untracked = _fields(index.git("ls-files", "-z", "--others", "--exclude-standard"))
        installed = _installed_folders(untracked, entries)
        for name in installed:
            self._warn(f"{folder}{name} is untracked and was made by a tool, so it is not read")
        new = [x for x in untracked if not x.startswith(installed) and self._is_read(folder + x)]
        update = ("update-index", "-z", "--add", "--remove", "--replace", "--stdin")
        index.git(*update, given=[*changed, *new])
        snapshot = {folder: index.tree()}
        for path, entry in entries.items():
            if entry.startswith(_SUBMODULE) and (here / path / ".git").exists():
                snapshot |= self._submodule(f"{folder}{path}/")
        return snapshot

    def _submodule(self, folder: str) -> Snapshot:
        with ExitStack() as stack:
            try:
                stack.enter_context(objects_kept_in(self._store / "objects", self.top / folder))
                clean = git(self.top / folder, "rev-parse", "HEAD^{tree}").strip()
            except GitError as error:
                self._warn(f"the submodule {folder} is not read ({error})")
                return {}
            return {name: tree for name, tree in self._on_disk(folder).items() if tree != clean}

    def _is_read(self, untracked: str) -> bool:
        if untracked.endswith("/"):
            self._warn(f"{untracked} is a git repository of its own, so it is not read")
            return False
        with suppress(FileNotFoundError):
            if (self.top / untracked).lstat().st_size <= MAX_UNTRACKED_BYTES:
                return True
            limit = MAX_UNTRACKED_BYTES // MIB
            self._warn(f"{untracked} is untracked and over {limit} MiB, so it is not read")
        return False


class _Index:
    """A copy of a repository's index, or an empty one."""

    def __init__(self, repository: Path, scratch: Path, original: Path | None = None) -> None:
        self._repository = repository
        self._file = Path(tempfile.mkdtemp(dir=scratch), "index")
        if original and original.exists():
            shutil.copy2(original, self._file)
        names = git(repository, "config", "-z", "--list", "--name-only").split("\0")
        filters = {name.rpartition(".")[0] for name in names if name.startswith("filter.")}
        settings = [*_TRUSTING_NOTHING]
        for name in filters:
            if not _STORAGE_FILTER.fullmatch(name):
                settings += [f"{name}.clean=", f"{name}.process=", f"{name}.required=false"]
        self._options = [word for setting in settings for word in ("-c", setting)]
        self._may_be_sparse = "core.sparsecheckout" in names

    def git(self, *words: str, given: Collection[str] = ()) -> bytes:
        lines = os.fsencode("".join(f"{line}\0" for line in given))
        index = {"GIT_INDEX_FILE": str(self._file)}
        return git_bytes(self._repository, *self._options, *words, given=lines, **index)

    def entries(self) -> dict[str, str]:
        rows = _fields(self.git("ls-files", "-z", "--stage"))
        return {path: about for about, _, path in (row.partition("\t") for row in rows)}

    def forget_promises(self) -> None:
        """Have git look at the files that it was told never change."""
        rows = [(row[0], row[2:]) for row in _fields(self.git("ls-files", "-z", "-v"))]
        assumed = [path for tag, path in rows if tag.islower()]
        skipped = [path for tag, path in rows if tag in "Ss"]
        if self._may_be_sparse:
            skipped = [path for path in skipped if os.path.lexists(self._repository / path)]
        for flag, paths in (("--no-assume-unchanged", assumed), ("--no-skip-worktree", skipped)):
            if paths:
                self.git("update-index", "-z", flag, "--stdin", given=paths)

    def tree(self) -> str:
        return self.git("write-tree", "--missing-ok").decode().strip()


def _installed_folders(untracked: Iterable[str], tracked: Collection[str]) -> tuple[str, ...]:
    """The outermost ones. A marker cannot hide a folder that git already knows."""
    marked = {found[1] or found[2] for found in map(_INSTALLED.fullmatch, untracked) if found}
    folders: tuple[str, ...] = ()
    for name in sorted(marked):
        if not name.startswith(folders) and not any(path.startswith(name) for path in tracked):
            folders += (name,)
    return folders


def head_of(repository: Path) -> str | None:
    with suppress(GitError):
        return resolve_commit(repository, "HEAD")
    return None


def _fields(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]
