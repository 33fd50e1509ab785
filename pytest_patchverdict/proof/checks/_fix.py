"""Which tests fail without the source change, and pass with it?"""

from typing import NamedTuple

from pytest_patchverdict._text import counted
from pytest_patchverdict.patch import is_document
from pytest_patchverdict.proof._checklist import (
    ProofCheck,
    fail,
    failure_line,
    failure_lines,
    named,
    sentence,
)
from pytest_patchverdict.proof._new_names import is_not_compiling, uses_new_name
from pytest_patchverdict.proof._source import definition, function_of
from pytest_patchverdict.proof._trial import Trial, files_of
from pytest_patchverdict.proof._types import LOAD_CAUSES, SUITE, file_of, name_of, shown
from pytest_patchverdict.proof.checks._blame import Blame, finding_at

_NAME = "A test shows the fix"


class Witnesses(NamedTuple):
    """The tests that failed without the source change and passed with it."""

    steady: list[str]  # and did both again
    varying: list[str]


def find_witnesses(trial: Trial, blame: Blame) -> Witnesses:
    patch, passed = trial.patch, trial.after.having("passed")
    if not patch.source or blame.own:
        return Witnesses([], [])
    found = [x for x in passed if file_of(x) in trial.near and _fails_before(trial, x)]
    if not found and not blame.broken:
        trial.base(files_of(passed))  # the suite may have had a failing test all along
        found = [x for x in passed if file_of(x) not in trial.near and _fails_before(trial, x)]
    if found := [test for test in found if name_of(test)] or found:
        trial.bench.progress("Running the tests that show the fix again")
    present = [test for test in found if not _comes_with_its_source(trial, test)]
    varying = set(present) - set(trial.repeating(patch.tests, present, "failed"))
    steady = trial.repeating(patch.edits, [x for x in found if x not in varying], "passed")
    # A test that the patch leaves alone may have been mended by its edits to other tests.
    mended = {x for x in varying if patch.tests and file_of(x) not in trial.nearby.edited}
    settled = {*steady, *mended}
    return Witnesses(steady, [test for test in found if test not in settled])


def _comes_with_its_source(trial: Trial, test: str) -> bool:
    """As Rust's inline tests in a new file do. Without the change they are simply not there."""
    return file_of(test) in trial.patch.source and file_of(test) not in trial.bench.base


def _fails_before(trial: Trial, test: str) -> bool:
    was = trial.before(test)
    if _comes_with_its_source(trial, test):
        return uses_new_name(trial.patch, test, None)
    is_unlisted = file_of(test) == SUITE and (test == SUITE or test not in trial.without_fix.tests)
    is_unbuilt = is_unlisted and is_not_compiling(was)
    if is_unbuilt or (was.status == "failed" and was.cause in LOAD_CAUSES):
        # It may have failed to load at the base commit too, through no doing of the patch's tests.
        is_old = not trial.is_new(test) and trial.base(()).of(test).cause in LOAD_CAUSES
        return is_old or uses_new_name(trial.patch, test, was)
    if is_unlisted and test != SUITE:
        return trial.base(()).tests.get(test, was).status == "failed" and not trial.patch.tests
    return was.status == "failed" or (was.cause == "timeout" and name_of(test) != "")


def check_fix(trial: Trial, blame: Blame, witnesses: Witnesses) -> ProofCheck:
    if lines := failure_lines(blame.own, trial.after):
        said = f"{len(lines):,} of the patch's own tests {fail(lines)}."
        reason = f"{said} {lines[0]}"
        findings = finding_at(trial, blame.own[0], "own_tests_fail", reason)
        return ProofCheck(_NAME, "failed", said, lines, rejects=reason, findings=findings)
    added = [x for x in trial.after.having("passed") if name_of(x) and trial.is_added(x)]
    idle = [test for test in added if trial.before(test).status == "passed"]
    remarks = [f"New, and passes without the change too: {named(idle, 5)}"] if idle else []
    unsure = failure_lines([x for x in blame.doubtful if trial.is_added(x)], trial.after)
    why = f"one of the patch's own tests does not pass here ({unsure[0]})" if unsure else None
    if witnesses.steady:
        lines = [failure_line(x, trial.before(x), "before: ") for x in witnesses.steady]
        said = (
            f"{counted(len(lines), 'test')} {fail(lines)} without the source change "
            f"and {'passes' if len(lines) == 1 else 'pass'} with it"
        )
        if why:
            return ProofCheck(_NAME, "unknown", f"{said}, but {why}.", lines, remarks, holds=why)
        return ProofCheck(_NAME, "passed", f"{said}.", lines, remarks, proves=said)
    if why:
        return ProofCheck(_NAME, "unknown", sentence(why), unsure[1:], holds=why)
    return _without_witness(trial, witnesses.varying, remarks)


def _without_witness(trial: Trial, varying: list[str], remarks: list[str]) -> ProofCheck:
    own = [x for x in trial.after.having("passed") if file_of(x) in trial.nearby.edited]
    # A test's parameters may differ from run to run, as the time of day does.
    ran = set(map(function_of, trial.without_fix.having("passed")))
    own = [x for x in own if x in trial.without_fix.tests or function_of(x) not in ran]
    written = [test for test in own if _is_written(trial, test)]
    if all(map(is_document, trial.patch.source)):
        why = "it changes only tests or documents, so there is no fix to show"
    elif varying:
        why = f"the outcome of {shown(varying[0])} could not be repeated"
    elif unknown := [x for x in own if trial.before(x).status != "passed"]:
        cause = trial.before(unknown[0]).error or trial.without_fix.problem or "they did not run"
        why = f"the patch's tests say nothing without the source change ({cause})"
    elif skipped := [x for x in trial.after.having("skipped") if trial.is_added(x)]:
        why = f"the patch's test is skipped here: {named(skipped)}"
    elif written:
        why = "every test that the patch adds or edits passes without the fix too"
        findings = finding_at(trial, written[0], "vacuous_test", sentence(why))
        return ProofCheck(_NAME, "failed", sentence(why), (), remarks, lacks=why, findings=findings)
    elif not trial.after.having("passed"):
        failing = [name for name, test in trial.after.tests.items() if test.error]
        causes = [*failure_lines(failing, trial.after), trial.after.problem]
        cause = next(filter(None, causes), "none was found; give a test command")
        why = f"no test could be run ({cause})"
    else:
        why = "no test fails without the source change and passes with it"
    return ProofCheck(_NAME, "unknown", sentence(why), remarks=remarks, lacks=why)


def _is_written(trial: Trial, test: str) -> bool:
    if test == SUITE or trial.is_new(test):
        return True
    old, new = (tree.text(file_of(test)) for tree in (trial.bench.base, trial.patch.tree))
    return definition(old, test) != definition(new, test)
