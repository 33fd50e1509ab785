"""The copy of the repository in which code runs, and the folders around it.

It stays in the cache folder between proofs, because build tools reuse their work only at one path,
and because git moves a large copy from one tree to the next in a moment. No outcome is kept there:
an outcome depends on more than we can see.
"""

import os
import re
import shutil
import stat
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from pytest_patchverdict.patch import GitError, git
from pytest_patchverdict.proof._results import digest
from pytest_patchverdict.proof._tree import ObjectStore, fields, plain_git

_GUEST = Path(__file__).with_name("guest")
_UNUSED_SECONDS = 14 * 24 * 3600
_MAX_READ = 64 << 20


def cache_root() -> Path:
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return home.resolve() / "patchverdict/proof-1"


def cache_folder(repository: Path, image: str | None) -> Path:
    """The repository's own. Those of others that have long gone unused are removed."""
    folder = cache_root() / digest(os.fsencode(repository), image)[:16]
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    os.utime(folder)
    for other in folder.parent.iterdir():
        with suppress(OSError):
            if time.time() - other.stat().st_mtime > _UNUSED_SECONDS:
                remove(other)
    return folder


@contextmanager
def free_place(cache: Path) -> Iterator[Path]:
    """A folder that no other process is using."""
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
    """`work` is all that the sandbox may write to, so nothing in it is trusted afterwards.

    `byte_code` names the folders whose files a later run of this proof may use again.
    """

    def __init__(
        self, work: Path, store: ObjectStore, history: Path, byte_code: Collection[str]
    ) -> None:
        self.work, self._files = work, work / "copy"
        self._store, self._history, self._byte_code = store, history, byte_code
        self._index = store.folder / f"index-{work.name}"
        self._tree = ""
        self._built: list[str] = []
        self.builds: set[object] = set()  # those whose output is in the copy
        self._clear_surroundings()
        remove(work / "scratch")  # which lasts from run to run, and not from proof to proof

    def check_out(self, tree: str) -> None:
        """Leave this tree in the copy, and nothing that earlier tests wrote."""
        is_first = not self._tree
        if tree != self._tree:
            self._tree, self._built, self.builds = tree, [], set()
        self._clear_surroundings()
        try:
            self._reset(() if is_first else self._byte_code)
        except OSError:  # an interrupted run, or a test, left something that git cannot mend
            for path in (self._files, self._index, Path(f"{self._index}.lock")):
                remove(path)
            self._files.mkdir()
            self._built, self.builds = [], set()
            self._reset(())
        shutil.copytree(self._history, self._files / ".git")
        shutil.copytree(_GUEST, self.work / "guest/patchverdict_guest")

    def keep_build(self, build: object) -> None:
        """One that rewrites the tree's own files must be done again after each reset."""
        self._built = self._git("ls-files", "-zo", "--directory")
        if not self._git("diff-files", "-z", "--name-only"):
            self.builds.add(build)

    def read(self, name: str) -> str:
        """A plain file that the sandbox left in `work`, or nothing."""
        path = self.work / name
        with suppress(OSError):
            if path.resolve() == path and stat.S_ISREG(path.stat().st_mode):
                with path.open("rb") as file:
                    return file.read(_MAX_READ).decode(errors="replace")
        return ""

    def written_since(self, start: float, suffix: str) -> list[str]:
        """The texts of such files that the tree does not hold."""
        names = [name for name in self._git("ls-files", "-zo") if name.endswith(suffix)]
        fresh = (name for name in names if (self._files / name).lstat().st_ctime >= start)
        return [self.read(f"copy/{name}") for name in fresh]

    def marks(self) -> set[int]:
        with suppress(OSError):
            return {int(x.name) for x in (self.work / "marks").iterdir() if x.name.isdecimal()}
        return set()

    def close(self) -> None:
        """What tests wrote may hold the values of the user's variables."""
        with suppress(OSError):
            self._clear_surroundings()
            self._built = []
            if self._tree:
                self._reset(())

    def _clear_surroundings(self) -> None:
        """The folders that a container has mounted must stay the same folders."""
        self.work.mkdir(exist_ok=True)
        self.work.chmod(0o700)
        for path in list(self.work.iterdir()):
            is_folder = path.is_dir() and not path.is_symlink()
            if not (is_folder and path.name in ("copy", "cache", "scratch", "home", "tmp")):
                remove(path)
            elif path.name in ("home", "tmp"):
                path.chmod(0o700)
                for inner in list(path.iterdir()):
                    remove(inner)
        for name in ("copy", "cache", "home", "tmp", "marks"):
            (self.work / name).mkdir(exist_ok=True)

    def _reset(self, byte_code: Collection[str]) -> None:
        remove(self._files / ".git")
        if differing := self._git("diff-index", "-z", "--name-only", self._tree):
            self._git("read-tree", "--reset", "-u", self._tree)
        kept = [*byte_code, *("/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", x) for x in self._built)]
        self._git("clean", "-ffdxq", *(f"--exclude={pattern}" for pattern in kept))
        # Python trusts byte-code by size and whole seconds, which a quick edit may not change.
        for file in (self._files / path for path in differing):
            for folder in (file.parent / name for name in byte_code):
                if folder.is_dir() and folder.resolve() == folder:
                    for stale in [x for x in folder.iterdir() if x.name.startswith(file.stem)]:
                        remove(stale)
                    with suppress(OSError):
                        os.removedirs(folder)

    def _git(self, *words: str) -> list[str]:
        return fields(self._store.git(*words, at=self._files, GIT_INDEX_FILE=str(self._index)))


def short_history(folder: Path, repository: Path, commit: str) -> Path:
    """One empty commit under the nearest tag, for code that asks git for its version.

    The real history is not shown, since it may hold the fix.
    """
    tag = "v0.0.0"
    with suppress(GitError):
        tag = git(repository, "describe", "--tags", "--abbrev=0", commit).strip()
    remove(folder)
    folder.mkdir()
    plain_git(folder, "init", "--template=")
    who = "x <x> 1700000000 +0000\ndata 0\n"
    stream = f"commit refs/heads/master\nmark :1\ncommitter {who}tag {tag}\nfrom :1\ntagger {who}"
    plain_git(folder, "fast-import", "--quiet", given=os.fsencode(stream))
    return folder / ".git"
