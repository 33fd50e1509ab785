"""The agent has stopped: judge what it changed, and decide whether to send it back."""

import gc
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from pytest_patchverdict._errors import InputError
from pytest_patchverdict.cases import Attempt
from pytest_patchverdict.hook import _objections as objections
from pytest_patchverdict.hook._agents import NAME, HookReply, Payload
from pytest_patchverdict.hook._before import inferred_start, is_merging, noted_start
from pytest_patchverdict.hook._long_task import abridged
from pytest_patchverdict.hook._objections import Objection
from pytest_patchverdict.hook._proof import prove
from pytest_patchverdict.hook._task import HookTask, Memory
from pytest_patchverdict.patch import Snapshot, WorkingTree, working_tree
from pytest_patchverdict.readers import Run, read_run
from pytest_patchverdict.render import one_line
from pytest_patchverdict.study.arms import Checkout

MAX_BLOCKS = 2
_WAIT_FOR_TRANSCRIPT = 2.0  # seconds; Claude Code may write its last lines after it calls us


def judge_stop(
    payload: Payload, memory: Memory, settings: Mapping[str, Any], deadline: float
) -> HookReply:
    if is_merging(memory.top):
        return HookReply()
    ends = time.monotonic() + deadline
    with working_tree(memory.top, lambda _: None, memory.store) as tree:
        with _without_collector():
            stop = _WorkAtStop(payload, memory.task(), tree)
        patience = time.monotonic() + _WAIT_FOR_TRANSCRIPT
        while stop.may_be_early and stop.transcript_grows_by(patience):
            stop = _WorkAtStop(payload, memory.task(), tree)
        found, note = list(stop.objections), ""
        if (settings["prove"] or settings["provider"]) and objections.owes_working_code(
            stop.subject
        ):
            try:
                failures, note = stop.proof(settings, ends - time.monotonic())
            except (InputError, OSError):
                if not found:
                    raise
            else:
                found += failures
    return _reply(found, note, stop, memory)


def _reply(found: list[Objection], note: str, stop: "_WorkAtStop", memory: Memory) -> HookReply:
    if not found:
        return HookReply(note=note)
    task, payload = stop.task, stop.payload
    if stop.turn != task.turn and not payload.stop_hook_active:
        task = replace(task, blocks=0, told=[])
    has_answered = stop.said != task.said
    fresh = [x for x in found if not (x.may_be_explained and has_answered and x.fact in task.told)]
    # Cursor counts for itself, and may call two copies of the hook for one stop.
    blocks = task.blocks if payload.loop_count is None else payload.loop_count
    if blocks >= MAX_BLOCKS or not fresh:
        facts = " ".join(one_line(objection.fact) for objection in found[:3])
        return HookReply(note=f"{NAME} let the agent stop, but please check this. {facts}")
    told = [*task.told, *(objection.fact for objection in fresh)]
    memory.save(replace(task, turn=stop.turn, blocks=blocks + 1, said=stop.said, told=told))
    return HookReply(reason=objections.reason_for(fresh))


class _WorkAtStop:
    """The task's work, as the files and the transcript show it at this moment."""

    def __init__(self, payload: Payload, task: HookTask, tree: WorkingTree) -> None:
        self.payload, self.task, self._tree = payload, task, tree
        self._transcript = Path(payload.transcript_path or "").expanduser()
        self._size = self._transcript.stat().st_size
        run = _read_transcript(self._transcript) if payload.transcript_path else None
        attempt = run.last_task() if run else Attempt(issue=task.prompt, patch=None)
        self.turn = f"{len(run.turns)} {run.turns[-1].started}" if run and run.turns else ""
        self._recorded = (attempt.final_message or "").strip()
        self.said = (payload.last_assistant_message or payload.prompt_response or "").strip()
        self.said = self.said or self._recorded
        now = tree.on_disk()
        self._start = self._find_start(run, now)
        patch = tree.diff(self._start, now)
        attempt = replace(attempt, patch=patch.text, patch_encoding=patch.patch_encoding)
        attempt = replace(attempt, final_message=self._last_words() or None, exit_status=None)
        self.subject = abridged(attempt)
        self.objections: list[Objection] = []
        if not (run and run.interrupted):
            self.objections += objections.in_findings(self.subject)
            if run and self._changed_nothing(run, now):
                self.objections += objections.in_missing_fix(self.subject)

    @property
    def may_be_early(self) -> bool:
        is_behind = not (self._recorded and self.said.endswith(self._recorded))
        return is_behind and any(objection.rests_on_record for objection in self.objections)

    def transcript_grows_by(self, moment: float) -> bool:
        while time.monotonic() < moment:
            time.sleep(0.05)
            if self._transcript.stat().st_size != self._size:
                return True
        return False

    def proof(self, options: Mapping[str, Any], seconds: float) -> tuple[list[Objection], str]:
        checkout = Checkout(self._tree.top, self._tree.commit(self._start))
        return prove(self.subject.attempt, checkout, options, self._tree.top, seconds)

    def _find_start(self, run: Run | None, now: Snapshot) -> Snapshot:
        # What changed while the agent only read files, or before it was cut short, is not judged.
        if run and (run.interrupted or all(step.read for step in run.last_task().steps or ())):
            return now
        if noted := noted_start(self.task, self._tree.top):
            return noted
        if run:
            return inferred_start(self._tree, now, run, Path(self.payload.folder))
        if self._tree.paths(self._tree.committed("HEAD"), now):
            raise InputError(
                "there is no transcript and no record of how the task began, so its changes "
                "cannot be told from yours. `patchverdict hook --install` sets up that record."
            )
        return now

    def _last_words(self) -> str:
        """Gemini CLI sends all that it has said in the task, with what it has since taken back."""
        if self.payload.prompt_response is None:
            return self.said
        if self._recorded and self.said.endswith(self._recorded):
            return self._recorded
        return self.said.removeprefix(self.task.said) or self.said

    def _changed_nothing(self, run: Run, now: Snapshot) -> bool:
        """In the session's first task, where "fixed" cannot speak of earlier work."""
        patch = self.subject.facts.patch
        if len(run.turns) > 1 or patch.with_role("source") or patch.with_role("test"):
            return False
        changed = self._tree.paths(self._tree.committed("HEAD"), now)
        return set(changed) <= {change.path for change in patch.files}


def _read_transcript(path: Path) -> Run:
    """A line that is lost may be the very test run that the agent speaks of."""
    problems: list[str] = []
    run = read_run(path, problems.append, last_task=True)
    if lost := [problem for problem in problems if "skipped this" in problem]:
        raise InputError(lost[0])
    return run


@contextmanager
def _without_collector() -> Iterator[None]:
    """A transcript becomes a great many objects, and searching them for cycles finds none."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
