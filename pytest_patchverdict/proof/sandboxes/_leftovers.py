"""Finds what services wrote, so that each run's services start with no data."""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pytest_patchverdict.proof.sandboxes._sandbox import FOLDERS

_NOT_SEARCHED = (".git", "node_modules", "__pycache__")


class Leftovers:
    """All that appears while the services start is theirs.

    A file that appears later at the top of the copy, as Redis's dump does, may be the command's
    report. So it stays until the next run, and goes then unless it has changed.
    """

    def __init__(self, work: Path) -> None:
        self._work = work
        self._before = {entry.path for entry in self._entries()}
        self._early: set[str] = set()
        self._late: dict[str, int] = {}
        self._has_started = False

    def note_start(self) -> None:
        self._early = {entry.path for entry in self._entries()} - self._before
        self._has_started = True

    def remove_early(self) -> None:
        if not self._has_started:
            self.note_start()
        for entry in self._entries():
            if entry.path in self._early:
                remove(Path(entry.path))
            elif entry.path not in self._before and self._is_file_at_top(entry):
                self._late[entry.path] = entry.stat().st_ctime_ns

    def remove_late(self) -> None:
        for name, changed in self._late.items():
            with suppress(OSError):
                if os.lstat(name).st_ctime_ns == changed:
                    Path(name).unlink()

    def _is_file_at_top(self, entry: os.DirEntry[str]) -> bool:
        is_at_top = Path(entry.path).parent == self._work / "copy"
        return is_at_top and entry.is_file(follow_symlinks=False)

    def _entries(self) -> Iterator[os.DirEntry[str]]:
        """No link is followed, so that nothing outside is ever removed."""
        folders = [str(self._work / name) for name in FOLDERS]
        while folders:
            with suppress(OSError):
                for entry in list(os.scandir(folders.pop())):
                    if entry.name not in _NOT_SEARCHED:
                        if entry.is_dir(follow_symlinks=False):
                            folders.append(entry.path)
                        yield entry


def remove(path: Path) -> None:
    try:
        path.unlink()
    except OSError:
        shutil.rmtree(path, ignore_errors=True)
