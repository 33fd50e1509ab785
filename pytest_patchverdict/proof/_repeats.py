"""The one rule for flaky tests: an outcome that decides anything must repeat."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from pytest_patchverdict.proof._results import Comparison, Job, Run, TestResult, job_for, steady
from pytest_patchverdict.proof._tree import Edits
from pytest_patchverdict.proof._workspace import SHORT_SECONDS, Workspace

FLAKY = TestResult("unknown", "flaky", "its outcome varies")


class Experiment(NamedTuple):
    """Code that is not the patch's, to run without the source change and with it."""

    name: str
    job: Job
    files: Edits  # put into the copy for this job alone


def differing(run: Run, again: Run, tests: Sequence[str]) -> list[str]:
    """Those that came out otherwise the second time. What did not finish says nothing."""

    def outcome(result: TestResult) -> tuple[bool, str]:
        return result.is_red, steady(result.output)

    known = (x for x in tests if again.of(x).is_red or again.of(x).status == "passed")
    return [test for test in known if outcome(run.of(test)) != outcome(again.of(test))]


def repeat(
    workspace: Workspace,
    edits: Edits,
    run: Run,
    tests: Sequence[str],
    seconds: float,
    times: int = 1,
) -> None:
    """Run these tests again, and mark in `run` those whose outcome varies."""
    for number in range(1, times + 1):
        if tests := [test for test in tests if run.of(test).cause != "flaky"]:
            again = workspace.run(edits, job_for(tests, number), seconds)
            if odd := differing(run, again, tests):  # it may need the tests before it in its group
                whole = replace(job_for(odd, number), only=())
                odd = differing(run, workspace.run(edits, whole, seconds), odd)
            run.tests |= dict.fromkeys(odd, FLAKY)


def compare(
    workspace: Workspace,
    experiment: Experiment,
    patched: Edits,
    seconds: float = SHORT_SECONDS,
) -> Comparison:
    """`patched` holds the source change and the experiment's files."""
    name, job, files = experiment
    before, after = workspace.run(files, job, seconds), workspace.run(patched, job, seconds)
    comparison = Comparison(name=name, job=job, before=before, after=after)
    tests = comparison.tests
    is_output_new = job.kind == "script" and steady(before.output) != steady(after.output)
    if is_output_new or differing(before, after, tests):
        for edits, run in ((files, before), (patched, after)):
            if not run.problem:
                again = workspace.run(edits, replace(job, repeat=1), seconds)
                run.tests |= dict.fromkeys(differing(run, again, tests), FLAKY)
                if steady(again.output) != steady(run.output):
                    before.output = after.output = ""
    return comparison
