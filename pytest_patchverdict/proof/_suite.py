"""Runs the project's tests with the patch, and at the base commit only those that did not pass."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate

from msgspec.structs import replace

from pytest_patchverdict._text import counted
from pytest_patchverdict.proof._change import Change
from pytest_patchverdict.proof._nearby import NearbyTests
from pytest_patchverdict.proof._observations import Observations
from pytest_patchverdict.proof._repeats import FLAKY, repeat
from pytest_patchverdict.proof._results import (
    Job,
    Run,
    TestResult,
    group_of,
    groups_of,
    job_for,
    name_of,
    steady,
)
from pytest_patchverdict.proof._test_text import TestText
from pytest_patchverdict.proof._tree import Edits
from pytest_patchverdict.proof._workspace import SHORT_SECONDS, Workspace
from pytest_patchverdict.proof.sandboxes import TIMED_OUT

_FIRST_CHARACTERS = 40_000  # of tests, up to which the first run is filled with the next nearest
_SMALL_CHARACTERS = 600_000  # of tests, in a suite that is tried whole first
_AMPLE_SECONDS = 60  # with less, the nearest tests must have their turn first
_QUICK_SECONDS = 10  # a suite that looks this short is run at once
_INSTANT_SECONDS = 1  # for a job this short, running at the base commit is as cheap as listing
_HOPEFUL = 3  # the estimate counts the runner's start many times, so it is often this much too long
_MAX_BATCH = 200  # groups


class _Side:
    """A tree with the source change, and the jobs that have been run on it."""

    def __init__(self, edits: Edits, groups: Sequence[str], run: Run) -> None:
        self.edits, self.groups, self.run = edits, groups, run
        self.jobs: list[tuple[Job, Run]] = []
        self.settled: set[str] = set()

    def job_of(self, test: str) -> Job:
        return next(
            job for job, run in reversed(self.jobs) if run.of(test) != TestResult("unknown")
        )


class Suite:
    def __init__(
        self, workspace: Workspace, change: Change, nearby: NearbyTests, seen: Observations,
        budget: float,
    ) -> None:  # fmt: skip
        self._workspace, self._nearby, self._seen = workspace, nearby, seen
        self.budget, self._spent = budget, 0.0
        self._patched = _Side(
            change.edits, [x for x in nearby.all if x in nearby.now], seen.patched
        )
        self._unedited = self._patched
        if change.source and change.source != change.edits:
            old = [group for group in nearby.all if group in nearby.old]
            self._unedited = _Side(change.source, old, seen.unedited)
        elif change.source:
            seen.unedited = seen.patched
        self._whole_sides = list(
            dict.fromkeys([self._patched, self._unedited][: 1 + bool(seen.harness)])
        )
        self._pace = 0.0  # seconds for a character of tests
        self._listed: set[Job] = set()
        self._running_whole: Job | None = None
        self._noise = 0  # connections that are refused even when nothing fails

    @property
    def seconds(self) -> float:
        """For a run that is outside the budget."""
        return max(self.budget, SHORT_SECONDS)

    def run_nearest(self) -> None:
        """With the whole patch. A suite that looks short is run whole at once."""
        side, nearby = self._patched, self._nearby
        is_small = self._size(side.groups) < _SMALL_CHARACTERS and self._left() >= _AMPLE_SECONDS
        if not is_small:
            self._workspace.progress("Running the tests of the changed code")
            self._run(side, self._nearest(side, _FIRST_CHARACTERS), self._left())
        if is_small or self._estimate(side.groups) < min(_QUICK_SECONDS, self._left()):
            self._run_whole(side)
        # The project's own command may pass a new file over, or spend the time on far tests.
        self.run_groups([*nearby.own, *(nearby.near if is_small else ())])

    def run_groups(self, groups: Sequence[str]) -> None:
        """With the whole patch, and outside the budget. None is tried twice."""
        side = self._patched
        tried = side.run.finished.union(*(job.targets for job, _ in side.jobs if not job.is_whole))
        if due := [x for x in dict.fromkeys(groups) if x in self._nearby.now and x not in tried]:
            self._workspace.progress("Running the patch's own tests")
            self._run(side, due, min(self.seconds, self._workspace.seconds_left / 2))

    def run_unedited(self, is_proof: bool) -> None:
        """The nearest tests as the base commit has them. A score needs no others."""
        if self._seen.source and (self._unedited is not self._patched or not is_proof):
            self._workspace.progress("Running the changed code's tests as they were")
            groups = self._nearest(self._unedited, 0 if is_proof else _FIRST_CHARACTERS)
            ran = self._run(self._unedited, groups, self.seconds / 2 if is_proof else self._left())
            if not ran.problem:  # a whole run may have met no test in an edited group
                passed_over = [x for x in groups if x not in ran.finished]
                self._run(self._unedited, passed_over, self.seconds / 2)

    def list_ahead(self) -> None:
        """The base commit's tests, if the whole suite is still running in the other copy."""
        if job := self._running_whole:
            self._list([(job, Run(seconds=_INSTANT_SECONDS))])

    def _nearest(self, side: _Side, characters: int) -> list[str]:
        nearby = self._nearby
        wanted = {*nearby.own, *(nearby.named or nearby.near[:2])}
        sizes = accumulate(len(nearby.texts[group]) for group in side.groups)
        return [
            x
            for x, size in zip(side.groups, sizes, strict=True)
            if x in wanted or size < characters
        ]

    def run_all(self) -> None:
        """Each project's suite as it runs it, or else as much as fits, from the nearest on."""
        for side in self._whole_sides:
            self._run_whole(side)
            self._run_batches(side)

    def settle(self) -> None:
        """Find out what the base commit makes of every test that has not passed."""
        sides = list(dict.fromkeys([self._patched, self._unedited]))
        self._list([pair for side in sides for pair in side.jobs])
        for side in sides:
            if suspects := [x for x in self._not_passed(side) if x not in side.settled]:
                side.settled.update(suspects)
                self._run_at_base(side, suspects)
                self._confirm(side, suspects)
            for job, run in side.jobs:
                if run.faults - self._seen.base.faults:
                    self._repeat_at_base(job)
        self._note_left_out()

    def _left(self, share: float = 0.6) -> float:
        """Under a time limit, the share keeps some back for the runs that explain this one."""
        return min(self.budget - self._spent, self._workspace.seconds_left * share)

    def _estimate(self, groups: Sequence[str]) -> float:
        return self._pace * self._size(groups)

    def _size(self, groups: Sequence[str]) -> int:
        return sum(len(self._nearby.texts[group]) + 1 for group in groups)

    @contextmanager
    def _on_budget(self) -> Iterator[None]:
        """Building counts too, since a far project's build can take longer than all the rest."""
        spent, start = self._spent, time.monotonic()
        yield
        self._spent = spent + time.monotonic() - start

    def _run(self, side: _Side, groups: Sequence[str], seconds: float) -> Run:
        """A project whose groups are all asked for is run whole."""
        projects, ran = self._workspace.projects, Run()
        for every in projects.running(Job(targets=tuple(side.groups))).values():
            if chosen := sorted(set(every).intersection(groups)):
                job = Job(targets=tuple(chosen), is_whole=len(chosen) == len(every))
                if job.is_whole and side is self._patched:
                    self._running_whole = job
                run = self._workspace.run(side.edits, job, seconds - ran.seconds)
                if job is self._running_whole:
                    self._running_whole = None
                side.jobs.append((job, run))
                if job.is_whole and not run.problem:  # in its own order, which overrules ours
                    kept = {*job.targets, *groups_of(run.tests)}
                    side.run.tests = {
                        x: y for x, y in side.run.tests.items() if group_of(x) not in kept
                    }
                    run.finished -= set(self._seen.new) - set(groups_of(run.tests))
                    run.finished -= set(self._seen.own) - set(groups_of(run.tests))
                ran.add(run)
        side.run.add(ran)
        if side in self._whole_sides and groups:
            self._spent += ran.seconds
            self._pace = ran.seconds / self._size(groups)
        return ran

    def _run_whole(self, side: _Side) -> None:
        for groups in self._workspace.projects.running(Job(targets=tuple(side.groups))).values():
            is_done = any(job.is_whole and job.targets[0] in groups for job, _ in side.jobs)
            is_near_done = side.run.finished >= set(self._seen.near)
            seconds = self._left() * (1 if is_near_done else 0.75)
            if not is_done and seconds > 0 and self._estimate(groups) < _HOPEFUL * seconds:
                self._workspace.progress("Running the whole suite")
                with self._on_budget():
                    self._run(side, groups, seconds)
            elif not is_done:
                return  # its nearest tests come before any farther project's

    def _run_batches(self, side: _Side) -> None:
        """A group that stops the runner is not tried again, so that the others get their turn."""
        tried = {group_of(x) for x, y in side.run.tests.items() if y.cause in ("crash", "timeout")}
        tried |= {x for job, run in side.jobs if not run.problem for x in job.targets}
        while (left := self._left()) > 0:
            waiting = [x for x in side.groups if x not in side.run.finished and x not in tried]
            if not waiting:
                return
            # Some runners report only at their end, so a batch should fit the time that is left.
            most = min(len(waiting), _MAX_BATCH, max(1, len(side.groups) - 1))
            size = next(
                (n for n in range(most, 1, -1) if self._estimate(waiting[:n]) < left / 2), 1
            )
            self._workspace.progress(f"Running the suite: {counted(len(waiting), 'file')} to go")
            with self._on_budget():
                run = self._run(side, waiting[:size], left)
            crashed = {group_of(x) for x, y in run.tests.items() if y.cause == "crash"}
            tried |= crashed.intersection(waiting[:size]) or set(waiting[:size])

    def _list(self, jobs: Sequence[tuple[Job, Run]]) -> None:
        old, base = self._nearby.old, self._seen.base
        for job, run in sorted(jobs, key=lambda pair: not pair[0].is_whole):
            reached = {*run.finished, *groups_of(run.tests)}
            is_whole = job.is_whole and run.problem != TIMED_OUT
            owners = set(map(self._workspace.projects.owner, job.targets))
            every = (x for x in old if self._workspace.projects.owner(x) in owners)
            targets = every if is_whole else (x for x in job.targets if x in old and x in reached)
            is_instant = run.seconds < _INSTANT_SECONDS
            wanted = Job(targets=tuple(sorted(targets)), is_whole=is_whole)
            is_known = base.finished >= set(wanted.targets) and not is_whole
            if wanted.targets and wanted not in self._listed and not is_known:
                self._listed.add(wanted)
                self._workspace.progress("Listing the base commit's tests")
                job = wanted if is_instant else replace(wanted, kind="list")
                listed = self._workspace.run({}, job, self.seconds)
                self._noise = max(self._noise, listed.refused * (not listed.having("failed")))
                base.add(listed)

    def _not_passed(self, side: _Side) -> list[str]:
        others = [x for x, y in side.run.tests.items() if y.status != "passed" or y.error]
        unloaded = {name for name in others if not name_of(name)}
        inside = [x for x in self._seen.base.tests if group_of(x) in unloaded and name_of(x)]
        missing = self._seen.missing_from(side.run)
        return list(
            dict.fromkeys([*others, *(x for x in inside if x not in side.run.tests), *missing])
        )

    def _run_at_base(self, side: _Side, suspects: Sequence[str]) -> None:
        """A failing test is run with the rest of its group, which it may need."""
        base = self._seen.base
        unrun = [test for test in suspects if base.of(test).status == "listed"]
        failing = {group_of(test) for test in suspects if side.run.of(test).status == "failed"}
        unrun += [test for test in base.having("listed") if group_of(test) in failing]
        if unrun:
            self._workspace.progress(f"Running {counted(len(unrun), 'test')} at the base commit")
            base.add(self._workspace.run({}, job_for(dict.fromkeys(unrun)), self.seconds))
        for test in suspects:
            was, now = base.of(test), side.run.of(test)
            is_other = was.status == now.status == "failed" and steady(was.error) != steady(
                now.error
            )
            if is_other or (was.status, now.status) == ("passed", "skipped"):
                self._repeat_at_base(side.job_of(test))

    def _repeat_at_base(self, job: Job) -> None:
        """The same tests in the same order."""
        job = replace(job, targets=tuple(x for x in job.targets if x in self._nearby.old))
        self._seen.base.add(self._workspace.run({}, job, self.seconds))

    def _confirm(self, side: _Side, suspects: Sequence[str]) -> None:
        """A failure that would count against the patch must repeat, alone and with no server."""
        seen, run, workspace = self._seen, side.run, self._workspace
        tests = [x for x in suspects if x in run.tests and run.of(x).is_red]
        is_offline = run.refused > self._noise  # then an old failure may be for want of a server
        near = [x for x in tests if is_offline and group_of(x) in seen.near]
        tests = [x for x in tests if seen.is_new(x) or self._passed_at_base(x) or x in near]
        if side is not self._patched:
            tests = [x for x in tests if not seen.patched.of(x).is_red]
        if not tests:
            return
        workspace.progress(f"Running {counted(len(tests), 'failing test')} again")
        is_hanging = any(run.of(test).cause == "timeout" for test in tests)
        # A slow test is not a hanging one, so it gets longer than the base commit needed.
        patience = min(self.budget, SHORT_SECONDS) + 2 * seen.base.seconds
        seconds = patience if is_hanging else self.seconds
        alone = workspace.run(side.edits, job_for(tests, 1), seconds)
        if alone.problem == TIMED_OUT and not alone.tests:  # the runner is slow to start
            alone = workspace.run(side.edits, job_for(tests, 1), self.seconds)
        for test in tests:
            if alone.of(test).status == "passed" and run.of(test).status == "failed":
                self._explain_order(side, test)
            elif alone.of(test).status == "passed":
                run.tests[test] = alone.of(test)  # the budget only happened to end in it
            elif alone.refused > self._noise and run.of(test).status == "failed":
                self._blame_network(side, test, len(tests))
        failing = [test for test in tests if run.of(test).status == "failed"]
        repeat(workspace, side.edits, run, failing, self.seconds, times=2)
        old = [x for x in failing if name_of(x) and seen.base.of(x).status == "passed"]
        repeat(workspace, {}, seen.base, old, self.seconds)
        for test in (x for x in failing if run.of(x).cause == "assertion"):
            if TestText(self._nearby.texts.get(group_of(test), "")).is_timed(test):
                error = f"{run.of(test).error[:200]}, by a clock that a busy machine upsets"
                run.tests[test] = TestResult("unknown", "environment", error)

    def _passed_at_base(self, test: str) -> bool:
        base = self._seen.base
        inside = () if name_of(test) or test in base.tests else groups_of(base.having("passed"))
        return base.of(test).status == "passed" or test in inside

    def _explain_order(self, side: _Side, test: str) -> None:
        job = side.job_of(test)
        again = self._workspace.run(side.edits, replace(job, repeat=9), self.seconds)
        if again.of(test).status == "passed":
            side.run.tests[test] = FLAKY
        else:
            side.run.tests[test] = replace(side.run.of(test), status="unknown", cause="order")
            self._repeat_at_base(job)

    def _blame_network(self, side: _Side, test: str, among: int) -> None:
        """Among a few failing tests, each is asked by itself."""
        if 1 < among <= 5:
            alone = self._workspace.run(side.edits, job_for([test], 1), self.seconds)
            if alone.refused <= self._noise:
                return
        failure = side.run.of(test)
        error = f"{failure.error[:200]}, after a connection that found no server"
        side.run.tests[test] = replace(failure, status="unknown", cause="environment", error=error)

    def _note_left_out(self) -> None:
        seen, workspace = self._seen, self._workspace
        is_late = workspace.seconds_left * 0.6 < self.budget - self._spent
        late = (
            "the time limit was reached" if is_late else f"the budget of {self.budget:g} s ran out"
        )
        seen.left_out, seen.out_of_time = {}, set()
        for side in self._whole_sides:
            problems = {x: run.problem for job, run in side.jobs for x in job.targets}
            for group in (x for x in side.groups if x not in side.run.finished):
                if why := problems.get(group, TIMED_OUT):
                    seen.left_out[group] = late if why == TIMED_OUT else why
                    seen.out_of_time |= {group} if why == TIMED_OUT else set()
