"""Sorts the tests that fail under a patch by whether the patch is to blame."""

import re
from dataclasses import dataclass, field

from pytest_patchverdict._text import counted
from pytest_patchverdict.findings import Finding
from pytest_patchverdict.proof._source import function_of
from pytest_patchverdict.proof._trial import SLOWER, Trial, files_of
from pytest_patchverdict.proof._types import SUITE, Job, JobResult, file_of, name_of

# Such a test also fails, and fails again, on a busy machine.
_BY_THE_CLOCK = re.compile(
    r"too (?:long|slow)\D{0,20}[\d.]+ ?m?s\b|\btook [\d.]+ ?m?s|DeadlineExceeded"
    r"|generation is .*slow|[Tt]imeout of \d+ ?ms|[Tt]est timed out|Failed: Timeout"
)


@dataclass
class Blame:
    broken: list[str] = field(default_factory=list)  # they passed at the base commit
    own: list[str] = field(default_factory=list)  # they are the patch's
    doubtful: list[str] = field(default_factory=list)  # either, but the patch may not be at fault
    flaky: list[str] = field(default_factory=list)
    anyway: list[str] = field(default_factory=list)  # they do not pass at the base commit either


def assign_blame(trial: Trial) -> Blame:
    results, blame = trial.after.tests, Blame()
    failing = [x for x, y in results.items() if y.status == "failed" or y.cause]
    failing = [x for x in failing if results[x].cause != "timeout" or _hangs(trial, x)]
    base = trial.base([*trial.near, *files_of(failing)])
    for test in failing:
        group = _group(trial, test, base, blame)
        is_sure = results[test].status == "failed" and not trial.unfit
        (group if is_sure or group is blame.anyway else blame.doubtful).append(test)
    if blame.broken or blame.own:
        _keep_what_repeats(trial, blame)
    return blame


def _hangs(trial: Trial, test: str) -> bool:
    """The time ran out in this test. Is it the patch, a slow test, or only the budget's end?"""
    if file_of(test) in trial.near:  # its file is reported as unrun
        return False
    job = Job(files=(file_of(test),), only=(test,))
    after = trial.bench.run(trial.patch.edits, job)
    if after.of(test).cause != "timeout":
        return False
    return trial.bench.run({}, job, after.seconds / SLOWER).of(test).status == "passed"


def _group(trial: Trial, test: str, base: JobResult, blame: Blame) -> list[str]:
    file, now, was = file_of(test), trial.after.tests[test], base.of(test)
    has_passed = test == file != SUITE and file in map(file_of, base.having("passed"))
    if was.status == "passed" or has_passed:
        return blame.broken
    # It is the source change that wakes it, as it does a strict expected failure.
    if was.status == "skipped" and trial.old_tests.of(test).status == "failed":
        return blame.doubtful
    was_skipped = was.status == "skipped" and file in trial.nearby.edited
    if not (trial.is_new(test) or was_skipped) or (test == SUITE and base.having("failed")):
        return blame.anyway if file in base.finished or was.error else blame.doubtful
    # A new test that fails just as old ones do may only share their broken surroundings.
    for name, old in base.tests.items():
        is_kin = now.cause != "assertion" or function_of(name) == function_of(test)
        if old.status != "passed" and old.error == now.error and is_kin:
            return blame.doubtful
    is_all_broken = base.tests and not base.having("passed") and now.cause != "assertion"
    return blame.doubtful if is_all_broken else blame.own


def _keep_what_repeats(trial: Trial, blame: Blame) -> None:
    suspects = [*blame.broken, *blame.own]
    trial.bench.progress(f"Running {counted(len(suspects), 'failing test')} again")
    again = set(trial.repeating(trial.patch.edits, suspects, "failed", times=3))
    named = [test for test in blame.broken if test in again and name_of(test)]
    again -= set(named) - set(trial.repeating({}, named, "passed", times=2))
    again -= {test for test in again if _BY_THE_CLOCK.search(trial.after.tests[test].error)}
    for test in (test for test in suspects if test not in again):
        is_excused = test in trial.varying and test not in blame.own
        (blame.flaky if is_excused else blame.doubtful).append(test)
    blame.broken = [test for test in blame.broken if test in again]
    blame.own = [test for test in blame.own if test in again]


def finding_at(trial: Trial, test: str, code: str, message: str) -> tuple[Finding]:
    """At the test's failing line, where that is known."""
    path = file_of(test)
    frames = [x for x in trial.after.of(test).frames if x.startswith(f"{path}:")]
    finding = Finding(
        code=code,
        message=message,
        path=path if path in trial.patch.tree else None,
        line=int(frames[-1].rpartition(":")[2]) if frames else None,
        place=frames[-1] if frames else path,
    )
    return (finding,)
