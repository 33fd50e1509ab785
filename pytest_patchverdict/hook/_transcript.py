"""The part of the agent's transcript that belongs to the task, with the time of each step."""

import os
from bisect import bisect_left
from contextlib import suppress
from datetime import datetime
from functools import cache
from itertools import accumulate
from pathlib import Path

from msgspec.structs import replace

from pytest_patchverdict._errors import InputError
from pytest_patchverdict.cases import Step
from pytest_patchverdict.hook._task import HookTask, Request
from pytest_patchverdict.readers import read_run

_RESOLUTION = 0.001  # agents cut their times down to milliseconds


class Transcript:
    """`folder` is where the agent worked, for a transcript that does not say."""

    def __init__(self, path: Path, task: HookTask, folder: Path) -> None:
        problems: list[str] = []
        run = self.run = read_run(path, problems.append, last_task=len(task.requests) < 2)
        # A line that is lost may be the very test run that the agent speaks of.
        if lost := [problem for problem in problems if "skipped this" in problem]:
            raise InputError(lost[0])
        self.root = (Path(run.cwd) if run.cwd and Path(run.cwd).is_dir() else folder).resolve()
        self.attempt = run.last_task()
        self.started = _seconds(run.turns[-1].started) if run.turns else 0
        self.began = task.requests[0].time if task.requests else self.started
        steps = run.attempt.steps or ()
        ended = list(accumulate(map(_seconds, run.step_times), max))
        self._ended = ended if any(ended) else []
        self._first = len(steps) - len(self.attempt.steps or ())
        if task.requests[1:]:
            if self._ended:
                self._first = min(self._first, bisect_left(self._ended, task.requests[0].time))
            self.attempt = replace(self.attempt, issue=task.issue, steps=steps[self._first :])
        self.steps = self.attempt.steps or ()

    def step_at(self, moment: float) -> int | None:
        """The index of the task's step that was under way then, or else came next."""
        if not self._ended:
            return None
        return bisect_left(self._ended, moment - _RESOLUTION) - self._first

    def idle_before(self, request: Request) -> float | None:
        """Since when the agent had done nothing. None for a request that it got in mid-turn."""
        following = bisect_left(self._ended, request.time)
        if not self._ended or all(turn.first_step != following for turn in self.run.turns):
            return None
        return self._ended[following - 1] + _RESOLUTION if following else 0

    def steps_in(self, top: Path) -> list[Step]:
        """With their paths as that repository's diff has them."""
        if top == self.root:
            return list(self.steps)

        @cache
        def placed(path: str | None) -> str | None:
            return path and (from_top(self.root / path, top) or str(self.root / path))

        return [replace(x, edit=placed(x.edit), read=placed(x.read)) for x in self.steps]


def from_top(path: Path, top: Path) -> str | None:
    path = Path(os.path.realpath(path.parent), path.name)
    return path.relative_to(top).as_posix() if path.is_relative_to(top) else None


def _seconds(time: str) -> float:
    with suppress(ValueError):
        return datetime.fromisoformat(time).timestamp()
    return 0
