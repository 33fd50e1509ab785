"""Which existing tests break, and which were not run?"""

from collections import defaultdict

from pytest_patchverdict._text import counted
from pytest_patchverdict.proof._checklist import ProofCheck, fail, failure_lines, named
from pytest_patchverdict.proof._failures import listed
from pytest_patchverdict.proof._trial import Trial, files_of
from pytest_patchverdict.proof._types import SUITE, TIMED_OUT, file_of, name_of
from pytest_patchverdict.proof.checks._blame import Blame, finding_at

_NAME = "Existing tests still pass"
_MAX_FILES = 20


def check_existing(trial: Trial, blame: Blame) -> ProofCheck:
    passed = [x for x in trial.after.having("passed") if not trial.is_added(x)]
    passed = [x for x in passed if name_of(x)] or passed
    remarks = _remarks(trial, blame)
    if blame.broken:
        lines = failure_lines(blame.broken, trial.after)
        count = counted(len(lines), "existing test")
        if whole := [test for test in blame.broken if not name_of(test)]:
            kind = "existing test or file" if whole != blame.broken else "file"
            count = counted(len(lines), kind) if whole != [SUITE] else "The test command"
        said = f"{count} that passed now {fail(lines)}"
        reason = f"{said}: mend the code or update the test. {lines[0]}"
        findings = finding_at(trial, blame.broken[0], "tests_broken", f"{said}. {lines[0]}")
        return ProofCheck(_NAME, "failed", f"{said}.", lines, remarks, reason, findings=findings)
    unsure = failure_lines([x for x in blame.doubtful if not trial.is_added(x)], trial.after)
    if why := _gap(trial, blame, unsure, passed):
        said = f"{counted(len(passed), 'existing test')} passed, but {why}."
        return ProofCheck(_NAME, "unknown", said, unsure[1:], remarks, holds=why)
    if not passed:
        return ProofCheck(_NAME, "unknown", "No existing test ran.", remarks=remarks)
    where = "" if SUITE in trial.near else f" in {counted(len(files_of(passed)), 'file')}"
    is_partial = trial.left_out or trial.nearby.in_other_languages or _unloaded(blame)
    which = " that ran" if is_partial else ""
    said = f"{counted(len(passed), 'test')}{where} passed, and none{which} broke."
    said = "The test command passes." if passed == [SUITE] else said
    return ProofCheck(_NAME, "passed", said, remarks=remarks)


def _gap(trial: Trial, blame: Blame, unsure: list[str], passed: list[str]) -> str | None:
    """What stops us from saying that the changed modules' tests all ran and none broke."""
    if unrun := [path for path in trial.near if path in trial.left_out]:
        why = _why_left_out(trial, unrun[0])
        return f"tests of the changed code were left unrun in {listed(unrun)} ({why})"
    if unsure:
        return f"a test fails, and the patch may not be the cause ({unsure[0]})"
    # A file that never loaded here, such as one for an optional extra, leaves a gap only where
    # its module has no other.
    ran = set(files_of(passed))
    untested = (own for own in trial.nearby.by_module.values() if ran.isdisjoint(own))
    needed = {*trial.nearby.edited, *(path for own in untested for path in own)}
    unloaded = [path for path in _unloaded(blame) if path in needed]
    has_run = any(file_of(x) in trial.near for x in trial.after.having("passed"))
    dead = [x for x in blame.anyway if file_of(x) in trial.near and not has_run]
    if lines := failure_lines(unloaded or dead, trial.after):
        return f"the environment cannot run the changed code's tests ({lines[0]})"
    if trial.vanished:
        return f"tests that passed no longer run: {named(trial.vanished)}"
    return None


def _unloaded(blame: Blame) -> list[str]:
    return [test for test in blame.anyway if not name_of(test) and test != SUITE]


def _why_left_out(trial: Trial, file: str) -> str:
    if (why := trial.left_out[file]) != TIMED_OUT:
        return why
    is_late = trial.bench.seconds_left < trial.budget - trial.spent
    why = "the time limit was reached" if is_late else f"the budget of {trial.budget:g} s ran out"
    stopped = (name for name, test in trial.after.tests.items() if test.cause == "timeout")
    running = [name for name in stopped if file_of(name) == file]
    return f"{why} in {name_of(running[0])}" if running else why


def _remarks(trial: Trial, blame: Blame) -> list[str]:
    by_cause = defaultdict(list)
    for file in trial.left_out:
        by_cause[_why_left_out(trial, file)].append(file)
    remarks = [
        f"{counted(len(files), 'file')} left out ({why}): {listed(files, _MAX_FILES)}"
        for why, files in by_cause.items()
    ]
    if foreign := trial.nearby.in_other_languages:
        count = counted(len(foreign), "file")
        remarks.append(f"{count} left out (in a language that is not changed): {listed(foreign)}")
    if unloaded := _unloaded(blame):
        remarks.append(
            f"{counted(len(unloaded), 'file')} left out (not loading at the base commit either): "
            + listed([*failure_lines(unloaded[:1], trial.after), *unloaded[1:]], _MAX_FILES)
        )
    excuses = {
        "they do not pass at the base commit either": [
            test for test in blame.anyway if test not in unloaded
        ],
        "their outcome varies": blame.flaky,
    }
    return remarks + [f"Not counted, as {why}: {named(x)}" for why, x in excuses.items() if x]
