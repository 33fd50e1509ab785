"""The runs that a proof rests on: one patch's tests, on the four trees that it gives.

The trees are the base commit, the whole patch, its tests without its source change, and its source
change with the tests as they were.
"""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property

from pytest_patchverdict._text import counted
from pytest_patchverdict.patch import is_document
from pytest_patchverdict.proof._bench import Bench
from pytest_patchverdict.proof._change import PatchParts
from pytest_patchverdict.proof._failures import listed
from pytest_patchverdict.proof._nearby import NearbyTests
from pytest_patchverdict.proof._source import function_of
from pytest_patchverdict.proof._types import (
    SUITE,
    TIMED_OUT,
    Edits,
    Job,
    JobResult,
    Status,
    TestResult,
    file_of,
    name_of,
)
from pytest_patchverdict.proof.runners._cargo import DOCUMENTATION

DEFAULT_BUDGET = 120
_COMPILED_FROM = (".c", ".cc", ".cpp", ".h", ".hpp", ".pyx", ".pxd", ".rs", ".f90")
_WARY_REPEATS = 6
_FOR_HUNKS = 0.2  # of the budget, at most, is kept from the wider suite
_MAX_DEPENDANTS = 20  # files
_MAX_BATCH = 200  # files
_LEAST_SECONDS = 10  # allowed for tests that have been seen to end
SLOWER = 4  # times as long as they took then


def files_of(tests: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(file_of, tests)))


class Trial:
    def __init__(self, bench: Bench, patch: PatchParts, issue: str) -> None:
        self.bench, self.patch = bench, patch
        self.nearby = NearbyTests(bench, patch, issue)
        self.budget = bench.settings.budget or bench.repository_settings.budget or DEFAULT_BUDGET
        self.spent = 0.0  # of the budget
        self.left_out: dict[str, str] = {}  # why, by file
        self.varying: set[str] = set()  # tests seen to pass and to fail on one tree
        self._base, self._asked_of_base = JobResult(), set[str]()
        self._took: dict[str, float] = {}  # by file, the seconds of the run that it was in

    @cached_property
    def near(self) -> list[str]:
        """The files whose tests must all run."""
        return list(dict.fromkeys([*self.nearby.edited, *self.nearby.of_modules]))

    @cached_property
    def loads(self) -> tuple[JobResult, JobResult]:
        """The changed code, before and after. Before matters only if something fails after."""
        self.bench.progress("Loading the changed code")
        groups = self.bench.runners.grouped(self.patch.code).items()
        users = [x for runner, paths in groups for x in runner.dependants(paths, self.patch.tree)]
        files = dict.fromkeys([*self.patch.code, *users[:_MAX_DEPENDANTS]])
        job = Job(kind="loads", files=tuple(files))
        after = self.bench.run(self.patch.edits, job)
        is_clean = len(after.having("passed")) == len(after.tests)
        return after if is_clean else self.bench.run({}, job), after

    @cached_property
    def unfit(self) -> str | None:
        """Why the copy is not all that the patch would make of the project."""
        bench, patch = self.bench, self.patch
        runners = bench.runners.grouped([*patch.code, *self.near])
        if lacking := sorted({x for runner in runners for x in runner.lacking(patch.tree)}):
            return f"the environment lacks the patch's dependencies: {listed(lacking)}"
        if unknown := [path for path in patch.left_out if not is_document(path)]:
            return f"the new content of {listed(unknown)} is not at hand"
        compiled = [path for path in patch.source if path.endswith(_COMPILED_FROM)]
        is_built = bench.repository_settings.build_command or bench.runners.command
        if compiled and bench.borrowed.has_compiled_code and not is_built:
            return f"nothing compiles {listed(compiled)} again; set a build command"
        return None

    @cached_property
    def after(self) -> JobResult:
        """The whole patch: its own tests, then its modules', then as many others as fit."""
        result = JobResult()
        self.base(self.near)  # first, as later runs reuse what it compiles
        if new := [path for path in self.near if not self.existed(path)]:
            self.bench.progress("Running the patch's own tests")
            self._run_batch(new, max(self.budget, self.bench.settings.limits.seconds), result)
        if old := [path for path in self.near if self.existed(path)]:
            self.bench.progress("Running the tests of the changed modules")
            self.spent += self._run_batch(old, self.budget, result)
        waiting, end = self.nearby.others, self.budget
        if (most := self.bench.settings.limits.test_files) is not None:
            waiting = waiting[: max(0, most - len(self.near))]
            self.left_out |= dict.fromkeys(self.nearby.others[len(waiting) :], "too many files")
        if len(self.patch.hunks) > 1:
            end -= min(_FOR_HUNKS * self.budget, len(self.patch.hunks) * result.seconds)
        while waiting and (left := min(end - self.spent, self.bench.seconds_left / 2)) > 0:
            # Some runners report only at their end, so a batch should fit the time that is left.
            each = result.seconds / len(self._took) if self._took else left / 20
            size = min(max(1, int(left / 2 / max(each, 0.001))), _MAX_BATCH)
            self.bench.progress(
                f"Running the rest of the suite: {counted(len(waiting), 'file')} to go"
            )
            batch, waiting = waiting[:size], waiting[size:]
            self.spent += self._run_batch(batch, left, result)
            if TIMED_OUT in map(self.left_out.get, batch):
                break
        self.left_out |= dict.fromkeys(waiting, TIMED_OUT)
        return result

    def _run_batch(self, files: Sequence[str], seconds: float, result: JobResult) -> float:
        ran = self.bench.run(self.patch.edits, Job(files=tuple(files)), seconds)
        result.add(ran)
        self._took |= dict.fromkeys(files, ran.seconds)
        unfinished = [path for path in files if path not in ran.finished]
        self.left_out |= dict.fromkeys(unfinished, ran.problem or "the runner passed it over")
        crashed = {file_of(name) for name, test in ran.tests.items() if test.cause == "crash"}
        if crashed & set(files) and (others := [x for x in unfinished if x not in crashed]):
            for path in others:
                del self.left_out[path]
            return ran.seconds + self._run_batch(others, seconds - ran.seconds, result)
        return ran.seconds

    def existed(self, file: str) -> bool:
        return file == SUITE or file.removesuffix(DOCUMENTATION) in self.bench.base

    def is_new(self, test: str) -> bool:
        file = file_of(test)
        base = self.base([file])
        was = base.of(file)
        is_listed = file in base.finished and was.status in ("unknown", "passed") and not was.error
        return not self.existed(file) or (is_listed and test not in base.tests)

    def is_added(self, test: str) -> bool:
        """The same, without running more at the base commit than the changed modules' tests."""
        return file_of(test) in self.near and self.is_new(test)

    def before(self, test: str) -> TestResult:
        """The test's outcome without the source change."""
        is_edited = file_of(test) in self.nearby.edited
        return (self.without_fix if is_edited else self.base(())).of(test)

    def base(self, files: Iterable[str]) -> JobResult:
        """The base commit's results so far, which then include those of these files."""
        unasked = sorted(set(files) - self._asked_of_base)
        if wanted := list(filter(self.existed, unasked)):
            self.bench.progress(f"Running {counted(len(wanted), 'test file')} at the base commit")
            self._asked_of_base.update(wanted)
            seconds = max(self.budget, self.bench.settings.limits.seconds)
            seconds = min(seconds, self.bench.seconds_left / 2)  # the patch must have its turn
            self._base.add(self.bench.run({}, Job(files=tuple(wanted)), seconds))
        return self._base

    @cached_property
    def without_fix(self) -> JobResult:
        """The files of tests that the patch edits, without its source change."""
        if not self.patch.source or not self.nearby.edited:
            return self.after if self.nearby.edited else JobResult()
        self.bench.progress("Running the patch's tests without its source change")
        present = [x for x in self.nearby.edited if self.existed(x) or x in self.patch.tests]
        return self.run(self.patch.tests, present)

    @cached_property
    def old_files(self) -> list[str]:
        """The existing files of tests whose outcome the patch's edits to tests may change."""
        touched = self.near if self.nearby.support else self.nearby.edited
        return [path for path in (*touched, *self.nearby.deleted) if self.existed(path)]

    @cached_property
    def unedited(self) -> JobResult:
        """Those files as they were, against the new source."""
        if not self.patch.source or not self.old_files:
            return self.base(self.old_files)
        self.bench.progress("Running the old tests against the new source")
        return self.run(self.patch.source, self.old_files)

    @cached_property
    def old_tests(self) -> JobResult:
        """Every test as the base commit has it, against the new source."""
        kept = {x: y for x, y in self.after.tests.items() if file_of(x) not in self.old_files}
        result = JobResult(tests=kept, finished=self.after.finished - set(self.old_files))
        if self.old_files:
            result.add(self.unedited)
        return result

    def run(
        self, edits: Edits, tests: Sequence[str], repeat: int = 0, most: float = math.inf
    ) -> JobResult:
        """Tests or whole files, with time to spare for what they took under the whole patch."""
        files = files_of(tests)
        took = sum({self._took.get(path, self.budget) for path in files})
        seconds = max(min(_LEAST_SECONDS, self.bench.settings.limits.seconds), SLOWER * took)
        only = tuple(tests) if all(map(name_of, tests)) else ()
        return self.bench.run(edits, Job(files=files, only=only, repeat=repeat), min(seconds, most))

    def repeating(
        self, edits: Edits, tests: Sequence[str], status: Status, times: int = 1
    ) -> list[str]:
        """Those that have this outcome so many more times. Once any varies, it takes more."""
        number, needs_file = 0, False
        while tests and times:
            number += 1
            again = self.run(edits, files_of(tests) if needs_file else tests, number)
            odd = [test for test in tests if not _agrees(again, test, status)]
            may_need_file = odd and number == 1 and again.problem != TIMED_OUT
            if may_need_file and not _ran_whole(again, odd, self.after):
                needs_file = True
                again.add(self.run(edits, files_of(odd), number))
                odd = [test for test in tests if not _agrees(again, test, status)]
            varied = {test for test in odd if again.of(test).status in ("passed", "failed")}
            self.varying |= varied
            times = _WARY_REPEATS if varied else times - 1
            tests = [test for test in tests if _agrees(again, test, status)]
        return list(tests)

    @cached_property
    def vanished(self) -> list[str]:
        """Tests that passed, and that the patch stops from running without editing them away."""
        base, now = self.base(self.near), self.old_tests
        ran = Counter(function_of(x) for x, test in now.tests.items() if test.status != "skipped")
        passed = [x for x in base.having("passed") if file_of(x) in self.near and name_of(x)]
        had = Counter(map(function_of, passed))
        return [
            test
            for test in passed
            if ran[function_of(test)] < had[function_of(test)] and file_of(test) in now.finished
            if now.of(test).status == "skipped"
            or (not now.of(test).error and test not in now.tests)
            if not file_of(test).endswith(DOCUMENTATION)
        ]


def _agrees(result: JobResult, test: str, status: Status) -> bool:
    found = result.of(test)
    return found.status == status or (status == "failed" and found.cause == "timeout")


def _ran_whole(result: JobResult, tests: Sequence[str], whole: JobResult) -> bool:
    files = files_of(tests)
    return all(name in result.tests for name in whole.tests if file_of(name) in files)
