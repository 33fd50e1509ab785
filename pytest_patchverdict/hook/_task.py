"""What the hook remembers of a task between its calls, in the user's cache folder."""

import hashlib
import os
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal

from msgspec import Struct

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._files import read_json, write_json
from pytest_patchverdict.patch import GitError, Snapshot, git, head_of, working_tree

_UNUSED_SECONDS = 7 * 24 * 3600


class HookTask(Struct, kw_only=True):
    task_version: Literal[1] = 1
    prompt: str = ""
    files: Snapshot | None = None  # as they stood when the user asked
    head: str | None = None
    moves: int = 0  # how often HEAD had moved by then
    turn: str = ""  # tells one request in the transcript from the next
    blocks: int = 0
    said: str = ""  # the agent's closing words when it was last sent back
    told: list[str] = []  # what it was sent back for


class Memory:
    """One for each session in each repository."""

    def __init__(self, top: Path, session: str) -> None:
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        name = hashlib.sha256(os.fsencode(f"{top}\0{session}")).hexdigest()[:16]
        self.top = top
        self._folder = cache.absolute() / "patchverdict" / "hook" / name
        self._folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        self._file = self._folder / "task.json"
        self.store = self._folder / "git"

    def begin(self, prompt: str) -> None:
        # If the rest fails, an older snapshot must not stand in for this one.
        self._file.unlink(missing_ok=True)
        with working_tree(self.top, lambda _: None, self.store) as tree:
            files = tree.on_disk()
        head, moves = head_of(self.top), len(head_moves(self.top))
        self.save(HookTask(prompt=prompt, files=files, head=head, moves=moves))
        for other in self._folder.parent.iterdir():
            with suppress(OSError):
                if time.time() - other.stat().st_mtime > _UNUSED_SECONDS:
                    shutil.rmtree(other)

    def task(self) -> HookTask:
        with suppress(InputError):
            return read_json(self._file, HookTask)
        return HookTask()

    def save(self, task: HookTask) -> None:
        write_json(self._file, task)


def head_moves(top: Path) -> list[tuple[str, str]]:
    """Each commit that HEAD moved to, with git's words for how, from the newest."""
    try:
        lines = git(top, "reflog", "--no-show-signature", "--format=%H %gs", "HEAD", "--")
    except GitError:  # there is no commit yet
        return []
    return [(commit, how) for commit, _, how in (x.partition(" ") for x in lines.splitlines())]
