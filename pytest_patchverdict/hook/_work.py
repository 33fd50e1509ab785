"""The task's work in one working tree, as the files and the transcript show it."""

from msgspec.structs import replace

from pytest_patchverdict.cases import Attempt
from pytest_patchverdict.hook._before import inferred_start, is_merging, noted_start
from pytest_patchverdict.hook._long_task import abridged
from pytest_patchverdict.hook._task import HookTask, changed_at
from pytest_patchverdict.hook._transcript import Transcript
from pytest_patchverdict.hook._unknown_tools import with_effects
from pytest_patchverdict.hook._users_edits import is_users_edit
from pytest_patchverdict.patch import Snapshot, WorkingTree
from pytest_patchverdict.proof import Checkout


class Work:
    """With `by_time`, a file that changed during the task is the agent's work."""

    def __init__(
        self, tree: WorkingTree, task: HookTask, record: Transcript | None, said: str, by_time: bool
    ) -> None:
        self.top = tree.top
        self.unchecked: list[str] = []  # why some of it cannot be checked
        self._tree, self._task, self._record = tree, task, record
        self._is_whole = record and said.endswith((record.attempt.final_message or "\0").strip())
        self.now = tree.on_disk()
        self._start = self._find_start(by_time)
        patch = tree.diff(self._start, self.now, warn=self.unchecked.append)
        attempt = Attempt(
            issue=task.issue,
            patch=patch.text,
            patch_encoding=patch.patch_encoding,
            final_message=said or None,
        )
        if record:
            paths = tree.paths(self._start, self.now)
            times = {path: record.step_at(changed_at(self.top / path)) for path in paths}
            changed_in = {path: step for path, step in times.items() if step is not None}
            steps = tuple(with_effects(record.steps_in(self.top), changed_in))
            attempt = replace(attempt, issue=record.attempt.issue, steps=steps)
        self.subject = abridged(attempt)

    @property
    def checkout(self) -> Checkout:
        return Checkout(self.top, self._tree.commit(self._start))

    @property
    def changed_nothing(self) -> bool:
        """In the session's first task, where "fixed" cannot speak of earlier work."""
        patch = self.subject.facts.patch
        if not self._record or len(self._record.run.turns) > 1 or self.unchecked:
            return False
        if patch.with_role("source") or patch.with_role("test"):
            return False
        changed = self._tree.paths(self._tree.committed("HEAD"), self.now)
        return set(changed) <= {change.path for change in patch.files}

    @property
    def is_set_aside(self) -> bool:
        """The user has since asked for something else, which needed no edit and no test."""
        requests, record, run = self._task.requests, self._record, self.subject.facts.run
        asked = [request for request in requests[1:] if request.prompt]
        if not (asked and record and run and asked[-1].files == self.now):
            return False
        since = len(record.run.last_task().steps or ())
        return not any(action.test for action in run.actions[::-1][:since])

    def is_users(self, path: str) -> bool:
        record = self._record
        step = record.step_at(changed_at(self.top / path)) if record and self._is_whole else None
        return record is not None and step is not None and is_users_edit(path, record.steps, step)

    def _find_start(self, by_time: bool) -> Snapshot:
        tree, record = self._tree, self._record
        if record and self._is_whole and all(step.read for step in record.steps):
            return self.now  # what changed while the agent only read files is someone else's
        if is_merging(self.top):
            self.unchecked.append("a merge or a rebase is under way")
            return self.now
        noted = noted_start(self._task, tree, record)
        if noted and noted.is_exact:
            return noted.files
        if record:
            may_write = by_time and any(step.command or step.tool for step in record.steps)
            began = self._began(record) if may_write else None
            return inferred_start(tree, self.now, record, noted, began, self._doubt)
        if noted or tree.paths(tree.committed("HEAD"), self.now):
            self._doubt(str(self.top))
        return self.now

    def _began(self, record: Transcript) -> float | None:
        """A transcript's times may be cut down to seconds."""
        times = [request.time for request in self._task.requests[-1:]]
        return min([*times, *[record.started + 1] * bool(record.started)], default=None)

    def _doubt(self, place: str) -> None:
        self.unchecked.append(f"the agent's changes in {place} cannot be told from yours")
