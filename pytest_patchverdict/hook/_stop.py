"""The agent has stopped: judge what it changed, and decide whether to send it back."""

import gc
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._secrets import mask
from pytest_patchverdict.hook import _objections as objections
from pytest_patchverdict.hook._agents import NAME, HookReply, Payload
from pytest_patchverdict.hook._objections import Objection
from pytest_patchverdict.hook._places import (
    branches_left,
    is_made_since,
    other_worktrees,
    places_of_work,
)
from pytest_patchverdict.hook._task import HookTask, Memory, common_folder
from pytest_patchverdict.hook._transcript import Transcript
from pytest_patchverdict.hook._work import Work
from pytest_patchverdict.patch import GitError, Snapshot, top_folder
from pytest_patchverdict.providers import StopError
from pytest_patchverdict.render import one_line

MAX_BLOCKS = 2
_WAIT_FOR_TRANSCRIPT = 2.0  # seconds; Claude Code may write its last lines after it calls us


def judge_stop(
    payload: Payload, memory: Memory, options: Mapping[str, Any], seconds: float
) -> HookReply:
    ends = time.monotonic() + seconds
    task = replace(memory.task(), idle_since=time.time())
    # A fault from here on is told to the user, and must not come back with every later request.
    memory.save(replace(task, is_open=payload.was_cut_short))
    if payload.was_cut_short:
        return HookReply()
    if memory.calls.path.exists():
        memory.calls.add_last_words()
    with ExitStack() as trees:
        with _without_collector():
            stop = _Stop(payload, task, memory, trees)
        patience = time.monotonic() + _WAIT_FOR_TRANSCRIPT
        while stop.may_be_early and stop.transcript_grows_by(patience):
            trees.close()
            stop = _Stop(payload, task, memory, trees)
        if stop.record and stop.record.run.interrupted:
            memory.save(replace(task, is_open=True))
            return HookReply()
        if options["prove"] or options["provider"]:
            stop.prove(options, ends)
        reply, task = _reply(stop, task)
    memory.save(replace(task, failing=stop.failing))
    if not task.is_open:
        memory.calls.path.unlink(missing_ok=True)
    return reply


def _reply(stop: "_Stop", task: HookTask) -> tuple[HookReply, HookTask]:
    found, payload, notes = stop.objections, stop.payload, list(dict.fromkeys(stop.notes))
    if stop.unchecked:
        why = "; ".join(one_line(x).removesuffix(".") for x in dict.fromkeys(stop.unchecked))
        notes.append(f"{NAME} left some of this work unchecked: {why}.")
    if not found:
        return HookReply(note=" ".join(notes)), replace(task, is_open=stop.is_unfinished)
    if not task.requests and stop.turn != task.turn and not payload.stop_hook_active:
        task = replace(task, blocks=0, told=[])
    said = mask(stop.said)
    has_answered = said != task.said
    explained = task.told if has_answered else []
    fresh = [x for x in found if not (x.may_be_explained and mask(x.fact) in explained)]
    # Cursor counts for itself, and may call two copies of the hook for one stop.
    blocks = task.blocks if payload.loop_count is None else payload.loop_count
    if blocks >= MAX_BLOCKS or not fresh:
        facts = " ".join(one_line(objection.fact) for objection in found[:3])
        notes.insert(0, f"{NAME} let the agent stop, but please check this. {facts}")
        return HookReply(note=" ".join(notes)), replace(task, is_open=False)
    told = [*task.told, *(mask(objection.fact) for objection in fresh)]
    task = replace(task, turn=stop.turn, blocks=blocks + 1, said=said, told=told)
    return HookReply(objections.reason_for(fresh)), replace(task, is_open=True, idle_since=None)


class _Stop:
    """All of the task's work at this moment, and what there is to say about it."""

    def __init__(self, payload: Payload, task: HookTask, memory: Memory, trees: ExitStack) -> None:
        self.payload, self._task = payload, task
        self.notes: list[str] = []
        self.unchecked: list[str] = []  # why some of the work could not be checked
        self._path = payload.transcript or memory.calls.path
        self._size = _size(self._path)
        self.record, missing = self._read_transcript()
        turns = self.record.run.turns if self.record else ()
        self.turn = f"{len(turns)} {turns[-1].started}" if turns else ""
        self._recorded = ((self.record and self.record.attempt.final_message) or "").strip()
        self.said = (payload.last_assistant_message or payload.prompt_response or "").strip()
        self.said = self.said or self._recorded
        self._home = self._find_home()
        places = places_of_work(self._home, Path(payload.folder), self.record)
        if not places:
            raise InputError(f"{payload.folder} is in no git repository")
        works = [
            Work(trees.enter_context(memory.tree(top)), task, self.record, self._last_words(), how)
            for top, how in places.items()
        ]
        self.unchecked += [why for work in works for why in work.unchecked]
        left = branches_left(task, self.record)
        self.unchecked += [f"the branch {name} is not checked out" for name in left]
        self._works = [work for work in works if work.subject.facts.patch.files] or works[:1]
        self._done = [work for work in self._works if self._is_called_done(work)]
        self.objections = list({x.fact: x for x in self._objections()}.values())
        if missing and (self.unchecked or self._shows_work()):
            self.unchecked.append(f"{missing}, so what the agent ran is unknown")

    @property
    def is_unfinished(self) -> bool:
        """Whether code has changed that the agent has neither called done nor given up."""
        pending = (work.subject for work in self._works if work not in self._done)
        return any(objections.changes_code(x) and not objections.owns_up(x) for x in pending)

    @property
    def failing(self) -> Snapshot | None:
        """The files on which the tests last failed, unless the agent stood by its work even so."""
        work = self._works[0]
        if not ((run := work.subject.facts.run) and run.last_test):
            return self._task.failing
        is_excused = objections.claims_success(work.subject) and not self.objections
        has_failed = run.last_test.outcome == "failed" and not run.edited_after_tests
        return work.now if has_failed and not is_excused else None

    @property
    def may_be_early(self) -> bool:
        is_behind = not (self._recorded and self.said.endswith(self._recorded))
        return is_behind and any(objection.rests_on_record for objection in self.objections)

    def transcript_grows_by(self, moment: float) -> bool:
        while time.monotonic() < moment:
            time.sleep(0.05)
            if _size(self._path) != self._size:
                return True
        return False

    def prove(self, options: Mapping[str, Any], ends: float) -> None:
        from pytest_patchverdict.hook._proof import prove  # the engine is slow to import

        for work in (x for x in self._works if objections.changes_code(x.subject)):
            home = self._home or work.top
            if work not in self._done:
                self.unchecked.append("the agent does not say that it is done, so nothing was run")
            elif common_folder(work.top) != common_folder(home):
                self.unchecked.append(f"{work.top} is another repository, so nothing was run there")
            else:
                try:
                    seconds = ends - time.monotonic()
                    found, note = prove(work.subject.attempt, work.checkout, options, home, seconds)
                except Exception as error:  # what was found without the proof still counts
                    is_known = isinstance(error, InputError | OSError | StopError)
                    self.unchecked.append(str(error) if is_known else repr(error))
                else:
                    self.objections += found
                    self.notes.append(note)

    def _objections(self) -> Iterator[Objection]:
        for work in self._works:
            for each in objections.in_findings(work.subject, is_called_done=work in self._done):
                if each.path and work.is_users(each.path):
                    self.notes.append(f"{NAME} takes this change for yours. {one_line(each.fact)}")
                else:
                    yield each
            if self.record:
                failed = work.now == self._task.failing
                yield from objections.in_claim_without_code(work.subject, failed_before=failed)
            if work.changed_nothing:
                yield from objections.in_missing_fix(work.subject)
            self.unchecked += objections.beyond_checking(work.subject)
            if self._waits(work) and objections.changes_code(work.subject):
                self.notes.append(f"{NAME} will finish its check when the background task ends.")

    def _is_called_done(self, work: Work) -> bool:
        is_aside = work.is_set_aside and not objections.claims_success(work.subject)
        return objections.owes_working_code(work.subject) and not (is_aside or self._waits(work))

    def _waits(self, work: Work) -> bool:
        return objections.waits_for(self.payload.background_tasks or (), work.subject)

    def _shows_work(self) -> bool:
        subject, requests = self._works[0].subject, self._task.requests
        began = requests[0].time if requests else 0
        is_elsewhere = any(is_made_since(top, began) for top in other_worktrees(self._home))
        return bool(subject.facts.patch.files) or objections.claims_success(subject) or is_elsewhere

    def _read_transcript(self) -> tuple[Transcript | None, str]:
        """Or why there is none. The files can be judged all the same."""
        if not self._path.is_file():
            return None, "no transcript is saved"
        try:
            return Transcript(self._path, self._task, Path(self.payload.folder)), ""
        except InputError as error:
            return None, f"the transcript cannot be read ({error})"

    def _find_home(self) -> Path | None:
        """The repository in which the task began. The agent may have left it since."""
        for folder in (self._task.top, self.record and self.record.root, self.payload.folder):
            with suppress(GitError):
                if folder:
                    return top_folder(Path(folder))
        return None

    def _last_words(self) -> str:
        """Gemini CLI sends all that it has said in the task, with what it has since taken back."""
        if self.payload.prompt_response is None:
            return self.said
        if self._recorded and self.said.endswith(self._recorded):
            return self._recorded
        return mask(self.said).removeprefix(self._task.said) or self.said


def _size(path: Path) -> int:
    return path.stat().st_size if path.is_file() else 0


@contextmanager
def _without_collector() -> Iterator[None]:
    """A transcript becomes a great many objects, and searching them for cycles finds none."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
