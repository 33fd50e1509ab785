"""The copy of the repository in which code runs, and the folders around it.

It stays in the cache folder between runs, because build tools reuse their work only at one path,
and because git moves a large copy from one tree to the next in a moment.
"""

import os
import shutil
import stat
import time
from collections.abc import Iterator
from concurrent.futures import Executor, Future, wait
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from pytest_patchverdict.patch import GitError, git
from pytest_patchverdict.proof._tree import ObjectStore, fields, plain_git
from pytest_patchverdict.proof._types import digest

_GUEST = Path(__file__).with_name("guest")
_VERSION = "replay-2"
_UNUSED_SECONDS = 14 * 24 * 3600
_BYTE_CODE = "__pycache__"


def guest_fingerprint() -> str:
    files = (*_GUEST.glob("*.*"), *_GUEST.with_name("runners").glob("*.py"))
    files += (_GUEST.with_name("_failures.py"),)
    return digest([path.read_bytes() for path in sorted(files)])


def cache_folder(root: Path | None, repository: Path) -> Path:
    """The repository's own. Those of others that have long gone unused are removed."""
    root = root or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "patchverdict"
    folder = root.resolve() / _VERSION / digest(os.fsencode(repository))[:16]
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    os.utime(folder)
    for other in folder.parent.iterdir():
        with suppress(OSError):
            if time.time() - other.stat().st_mtime > _UNUSED_SECONDS:
                remove(other)
    return folder


@contextmanager
def free_place(cache: Path) -> Iterator[Path]:
    """A folder for a copy that no other process is using."""
    for number in count():
        lock = FileLock(cache / f"{number}.lock", blocking=False)
        with suppress(Timeout):
            lock.acquire()
            break
    try:
        (cache / str(number)).mkdir(exist_ok=True)
        yield cache / str(number)
    finally:
        lock.release()


def remove(path: Path) -> None:
    """Whatever is there, though a test may have taken away our rights to it. Follows no link."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    path.chmod(0o700)
    for folder, names, _ in os.walk(path):
        for inner in (Path(folder, name) for name in names):
            if not inner.is_symlink():
                inner.chmod(0o700)
    shutil.rmtree(path)


class WorkingCopy:
    """`work` is all that the sandbox may write to, so nothing in it is trusted afterwards."""

    def __init__(self, place: Path, store: ObjectStore, repository: Path, commit: str) -> None:
        self.work = place / "work"
        self._files = self.work / "copy"
        self._store = store
        self._history = _short_history(place / "history" / commit, repository, commit)
        self._byte_code_list = store.folder / "byte-code"
        self._byte_code: set[str] = set()
        with suppress(OSError):
            self._byte_code = set(fields(self._byte_code_list.read_bytes()))
        self._tree = ""
        self._beginning: list[Future[None]] = []
        self._built: set[str] = set()
        self.builds: set[object] = set()  # those whose output is in the copy

    def begin(self, tree: str, background: Executor) -> None:
        """A large repository's first copy takes a while, in which the patch can be read."""
        if not self._files.exists():
            self._beginning = [background.submit(self._check_out, tree)]

    def check_out(self, tree: str) -> None:
        """Leave this tree in the copy, and nothing that earlier tests wrote."""
        wait(self._beginning)  # what went wrong there will go wrong again here
        self._check_out(tree)

    def _check_out(self, tree: str) -> None:
        if tree != self._tree:
            self._tree, self._built, self.builds = tree, set(), set()
        self._clear_surroundings()
        try:
            self._reset(tree)
        except OSError:  # an interrupted run, or a test, left something that git cannot mend
            for path in (self._files, *self._store.folder.glob("index*")):
                remove(path)
            self._files.mkdir()
            self.builds = set()
            self._reset(tree)
        shutil.copytree(self._history, self._files / ".git")

    def keep_build(self, build: object) -> None:
        self.builds.add(build)
        self._built = set(self._untracked().values())

    def keep_byte_code(self) -> None:
        """After a run of the base commit. What a patch's run compiled is never used again."""
        with suppress(OSError):
            self._byte_code = {x for x in self._untracked().values() if _BYTE_CODE in x}
            self._byte_code_list.write_bytes(os.fsencode("\0".join([*self._byte_code, ""])))

    def read(self, name: str, limit: int) -> str:
        """A plain file that the sandbox left in `work`, or nothing."""
        path = self.work / name
        with suppress(OSError):
            if path.resolve() == path and stat.S_ISREG(path.stat().st_mode):
                with path.open("rb") as file:
                    return file.read(limit).decode(errors="replace")
        return ""

    def written(self) -> list[str]:
        """The files that the last run added to the copy."""
        return [path for path, stamp in self._untracked().items() if stamp not in self._built]

    def _clear_surroundings(self) -> None:
        self.work.mkdir(exist_ok=True)
        self.work.chmod(0o700)
        for path in self.work.iterdir():
            if path.name not in ("copy", "cache") or path.is_symlink() or not path.is_dir():
                remove(path)
        for name in ("copy", "cache", "home", "tmp"):
            (self.work / name).mkdir(exist_ok=True)
        shutil.copytree(_GUEST, self.work / "guest/patchverdict_guest")

    def _reset(self, tree: str) -> None:
        remove(self._files / ".git")
        differing = fields(self._store.git("diff-index", "-z", "--name-only", tree, at=self._files))
        # Python trusts byte-code by size and whole seconds, which a quick edit may not change.
        stale = {path.removesuffix(".py") for path in differing}
        if differing:
            self._store.git("read-tree", "--reset", "-u", tree, at=self._files)
        for top in self._untracked_tops():
            stamps = self._stamps(top)
            unwanted = [
                path
                for path, stamp in stamps.items()
                if stamp not in self._built
                if stamp not in self._byte_code or _source_of(path) in stale
            ]
            for path in [top] if len(unwanted) == len(stamps) else unwanted:
                remove(self._files / path)

    def _untracked(self) -> dict[str, str]:
        return {x: y for top in self._untracked_tops() for x, y in self._stamps(top).items()}

    def _untracked_tops(self) -> list[str]:
        """Files, and whole folders."""
        if self._files.is_symlink():
            return []
        return fields(self._store.git("ls-files", "-zo", "--directory", at=self._files))

    def _stamps(self, top: str) -> dict[str, str]:
        """Each file with its name and the time of its last change, which no program can set."""
        if not top.endswith("/"):
            return {top: f"{top} {os.lstat(f'{self._files}/{top}').st_ctime_ns}"}
        with suppress(PermissionError), os.scandir(f"{self._files}/{top}") as entries:
            names = [x.name + "/" * x.is_dir(follow_symlinks=False) for x in entries]
            return {x: y for name in names for x, y in self._stamps(top + name).items()}
        return {}


def _source_of(byte_code: str) -> str:
    return byte_code.replace(f"{_BYTE_CODE}/", "").rsplit(".cpython-")[0]


def _short_history(folder: Path, repository: Path, commit: str) -> Path:
    """One empty commit under the nearest tag, for code that asks git for its version.

    The real history is not shown, since it may hold the fix.
    """
    if not folder.exists():
        tag = "v0.0.0"
        with suppress(GitError):
            tag = git(repository, "describe", "--tags", "--abbrev=0", commit).strip()
        remove(folder.parent)
        draft = folder.with_name("draft")
        draft.mkdir(parents=True)
        plain_git(draft, "init", "--template=")
        who = "x <x> 1700000000 +0000\ndata 0\n"
        stream = f"commit refs/heads/master\nmark :1\ncommitter {who}"
        stream += f"tag {tag}\nfrom :1\ntagger {who}"
        plain_git(draft, "fast-import", "--quiet", given=os.fsencode(stream))
        (draft / ".git").rename(folder)
    return folder
