"""What the hook remembers of a task between its calls, in the user's cache folder.

A task lasts until its work has been checked. So it can hold several requests: one sent in
mid-turn, after an interruption, or in answer to the agent's question.
"""

import hashlib
import os
import shutil
import time
from collections.abc import Iterable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._files import read_json, write_json
from pytest_patchverdict._secrets import mask
from pytest_patchverdict.hook._agents import Payload
from pytest_patchverdict.hook._call_log import CallLog
from pytest_patchverdict.patch import (
    GitError,
    Snapshot,
    WorkingTree,
    git,
    git_path,
    head_of,
    top_folder,
    working_tree,
)

_UNUSED_SECONDS = 7 * 24 * 3600


class Request(Struct, kw_only=True):
    prompt: str  # empty for a wake-up
    time: float
    files: Snapshot | None = None  # as they stood then
    changed: dict[str, float] = {}  # the files changed since the request before, and when
    idle_since: float | None = None  # when the agent stopped, if it had


class HookTask(Struct, kw_only=True):
    task_version: Literal[2] = 2
    requests: list[Request] = []
    top: str | None = None  # the repository of the first request
    head: str | None = None
    moves: int = 0  # how often HEAD had moved by then
    branches: list[str] = []  # their commits then
    is_open: bool = False
    idle_since: float | None = None
    turn: str = ""  # tells one request in the transcript from the next
    blocks: int = 0
    said: str = ""  # the agent's closing words when it was last sent back
    told: list[str] = []  # what it was sent back for
    failing: Snapshot | None = None  # the files on which tests last failed, in any task

    @property
    def issue(self) -> str:
        return "\n\n".join(dict.fromkeys(x.prompt for x in self.requests if x.prompt))


class Memory:
    """One for each session, wherever the agent goes."""

    def __init__(self, payload: Payload) -> None:
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        self._folder = cache.absolute() / "patchverdict" / "hook"
        self._folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        self._file = self._folder / f"{_hashed(payload.session)}.json"
        self._notes = self._file.with_suffix(".notes")
        self.calls = CallLog(self._file.with_suffix(".jsonl"), payload)

    def tree(self, top: Path) -> AbstractContextManager[WorkingTree]:
        return working_tree(top, lambda _: None, self._store(top))

    def note_request(self, prompt: str | None, folder: Path) -> None:
        """None is a wake-up, which goes on with the last task. The user may have edited since."""
        task, is_first = self.task(), not self._file.exists()
        if prompt is None and not (task.requests and task.idle_since):
            return
        task.is_open |= prompt is None
        # If the rest fails, an older snapshot must not stand in for this one.
        self._file.unlink(missing_ok=True)
        if not (task.is_open and task.top and Path(task.top).exists()):
            self.calls.path.unlink(missing_ok=True)
            task = replace(_new_task(folder), failing=task.failing)
        elif prompt and self.calls.path.exists():
            self.calls.add_request(prompt)
        request = Request(prompt=mask(prompt or ""), time=time.time(), idle_since=task.idle_since)
        if task.top:
            with self.tree(Path(task.top)) as tree:
                request.files = tree.on_disk()
                if before := task.requests and task.requests[-1].files:
                    paths = tree.paths(before, request.files)
                    request.changed = {path: changed_at(tree.top / path) for path in paths}
        task.requests.append(request)
        task.idle_since, task.blocks = None, task.blocks if prompt is None else 0
        self.save(task)
        if is_first:
            # git renews an object's time whenever a snapshot needs it again.
            _forget_unused([*self._folder.glob("*/objects/??/*"), *self._folder.iterdir()])

    def note_call(self) -> None:
        if not self.calls.path.exists():
            self.calls.add_request(self.task().issue)
        self.calls.add_call()

    def keep_note(self, note: str) -> None:
        """An agent that runs from a script shows the user none."""
        with self._notes.open("ab") as file:
            file.write(f"{note}\n".encode(errors="replace"))

    def end_session(self) -> str:
        """Gives the notes that were kept."""
        notes = self._notes.read_text("utf-8") if self._notes.exists() else ""
        for path in (self._notes, self.calls.path):
            path.unlink(missing_ok=True)
        return notes

    def task(self) -> HookTask:
        with suppress(InputError):
            return read_json(self._file, HookTask)
        return HookTask()

    def save(self, task: HookTask) -> None:
        write_json(self._file, task)

    def _store(self, top: Path) -> Path:
        """All sessions and worktrees of a repository share one, so a file is kept once."""
        store = self._folder / _hashed(str(common_folder(top)))
        store.mkdir(exist_ok=True, mode=0o700)
        store.touch()
        return store


def _new_task(folder: Path) -> HookTask:
    try:
        top = top_folder(folder)
    except GitError:
        return HookTask(is_open=True)
    moves, branches = len(head_moves(top)), git(top, "rev-parse", "--branches").split()
    return HookTask(top=str(top), head=head_of(top), moves=moves, branches=branches, is_open=True)


def _forget_unused(paths: Iterable[Path]) -> None:
    for path in paths:
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > _UNUSED_SECONDS:
                (shutil.rmtree if path.is_dir() else os.unlink)(path)


def _hashed(name: str) -> str:
    return hashlib.sha256(os.fsencode(name)).hexdigest()[:16]


def common_folder(top: Path) -> Path:
    """The git folder that all worktrees of the repository share."""
    return git_path(top, "--git-common-dir").resolve()


def changed_at(path: Path) -> float:
    """For a deleted file, the time of its folder. Moving a file renews only its ctime."""
    for each in (path, *path.parents):
        with suppress(OSError):
            status = each.lstat()
            return max(status.st_mtime, status.st_ctime)
    return 0


def head_moves(top: Path) -> list[tuple[str, str]]:
    """Each commit that HEAD moved to, with git's words for how, from the newest."""
    try:
        lines = git(top, "reflog", "--no-show-signature", "--format=%H %gs", "HEAD", "--")
    except GitError:  # there is no commit yet
        return []
    return [(commit, how) for commit, _, how in (x.partition(" ") for x in lines.splitlines())]
