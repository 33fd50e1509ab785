"""Do the existing tests pass as the base commit has them, under its fixtures and settings?"""

from pytest_patchverdict._text import counted
from pytest_patchverdict.proof._observations import Observations
from pytest_patchverdict.proof._results import group_of, listed
from pytest_patchverdict.proof.checks._check import Checked, failures, items
from pytest_patchverdict.proof.checks._existing import existing_tests
from pytest_patchverdict.proof.checks._outcomes import meanings
from pytest_patchverdict.verdict import Check

_NAME = "Existing tests pass unedited"


def check_unedited(seen: Observations) -> Checked | None:
    if seen.reworded:
        said = f"The patch changes what an existing example expects ({listed(seen.reworded, 1)})."
        return Checked(Check(_NAME, "unknown", said, [], "holds", said))
    if not seen.source or seen.unedited is seen.patched:
        return None
    run, found = seen.unedited, meanings(seen, seen.unedited)
    known = {
        test
        for kind, tests in existing_tests(seen)[1].items()
        for test in tests
        if kind != "passed"
    }
    failing = [x for x in (*found["broken"], *found["doubtful"]) if not {x, group_of(x)} & known]
    # A strict expected failure goes red once it is fixed, and it never passed.
    failing = [x for x in failing if seen.base.of(x).status != "skipped"]
    failing = [x for x in failing if not seen.patched.of(x).is_red]
    if lines := failures(failing, run):
        edits = f"edits to {listed(seen.harness)}" if seen.harness else "edits to the tests"
        said = f"Without the patch's {edits}, {counted(len(lines), 'existing test')} would not pass"
        detail = f"{said}. That is right only if the behaviour was meant to change."
        reason = f"{said} ({lines[0].text})."
        return Checked(Check(_NAME, "failed", detail, items(lines), "holds", reason))
    edited = [group for group in seen.own if group not in seen.new]
    if unrun := [group for group in edited if group not in run.finished]:
        said = f"The old version of {listed(unrun)} could not be run ({run.problem or 'no time'})."
        return Checked(Check(_NAME, "unknown", said, [], "holds", said))
    kept = [test for test in found["passed"] if seen.harness or group_of(test) in edited]
    if kept:
        said = f"{counted(len(kept), 'test')} also passed as the base commit has them."
        return Checked(Check(_NAME, "passed", said))
    if seen.edited_tests or seen.harness:
        return Checked(Check(_NAME, "unknown", "No old test ran in what the patch edits."))
    return None
