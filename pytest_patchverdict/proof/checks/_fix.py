"""Does a test fail without the source change, pass with it, and run changed code?"""

from pytest_patchverdict._options import flag
from pytest_patchverdict._text import counted
from pytest_patchverdict.proof._observations import Flaw, Observations
from pytest_patchverdict.proof._results import PASSED_BY_STATUS, function_of, listed
from pytest_patchverdict.proof.checks._check import (
    Checked,
    fail,
    failures,
    finding_at,
    items,
    outcome,
    sentence,
)
from pytest_patchverdict.proof.checks._outcomes import is_own, meanings
from pytest_patchverdict.verdict import Check, Item

_NAME = "A test shows the fix"
FLAWS: dict[Flaw, str] = {
    "new name": "fails beforehand only for want of a new name that the issue does not ask for",
    "reads source": "reads the source's text in place of running it",
    "runs no change": "runs none of the changed code",
    "runs no project code": "never calls the project's code",
    "own harness": "passes only under the patch's own edits to the tests' settings",
    "flaky": "does not give the same outcome each time",
    "bystander": "fails beforehand only because its file does not load",
}


def check_fix(seen: Observations) -> Checked:
    found, run = meanings(seen, seen.patched), seen.patched
    if failing := [test for test in found["broken"] if is_own(seen, test)]:
        lines = failures(failing, run)
        said = f"{len(lines):,} of the patch's own tests {fail(lines)}."
        reason = f"{said} {lines[0].text}"
        finding = finding_at(failing[0], run.of(failing[0]), "own_tests_fail", reason)
        return Checked(Check(_NAME, "failed", said, items(lines), "rejects", reason), [finding])
    unsure = [test for test in (*found["doubtful"], *found["cannot run"]) if is_own(seen, test)]
    if lines := failures(unsure, run):
        said = f"One of the patch's own tests was not seen to pass ({_doubt(seen, lines[0])})."
        return Checked(Check(_NAME, "unknown", said, items(lines[1:]), "holds", said))
    before = seen.without_fix
    idle = [x for x in found["passed"] if seen.is_new(x) and before.of(x).status == "passed"]
    remarks = [Item(f"New, and passes without the change too: {listed(idle)}")] if idle else []
    if lines := [Item(f"{x} (before: {outcome(before.of(x))})") for x in seen.shown_by]:
        said = (
            f"{counted(len(lines), 'test')} {fail(lines)} without the source change "
            f"and {'passes' if len(lines) == 1 else 'pass'} with it"
        )
        reason = f"{said}, and no test that ran broke."
        return Checked(Check(_NAME, "passed", f"{said}.", items(lines) + remarks, "shows", reason))
    written = [test for test in found["passed"] if test in seen.written]
    # A test's parameters may differ from run to run, as the time of day does.
    passing = set(map(function_of, before.having("passed")))
    if (
        written
        and seen.source
        and not (seen.flaws or seen.unfit)
        and passing >= set(map(function_of, written))
    ):
        said = "Every test that the patch adds or edits passes without the fix too."
        finding = finding_at(written[0], run.of(written[0]), "vacuous_test", said)
        return Checked(Check(_NAME, "failed", said, remarks, "lacks", said), [finding])
    said = sentence(_why_not_shown(seen))
    return Checked(Check(_NAME, "unknown", said, remarks, "lacks", said))


def _doubt(seen: Observations, line: Item) -> str:
    is_green = seen.patched.of(line.test or "") == PASSED_BY_STATUS
    return "only an exit status says so, and the patch adds an exit" if is_green else line.text


def _why_not_shown(seen: Observations) -> str:
    run, before = seen.patched, seen.without_fix
    if not seen.source:
        return "it changes only tests, their settings or documents, so there is no fix to show"
    for flaw, words in FLAWS.items():
        if tests := [test for test, its in seen.flaws.items() if its == flaw]:
            names = f" ({listed(seen.unasked)})" if flaw == "new name" and seen.unasked else ""
            return f"no test shows the fix: {tests[0]} {words}{names}"
    own = [test for test in run.having("passed") if test in seen.written]
    if unknown := [test for test in own if before.of(test).status != "passed"]:
        cause = before.problem or outcome(before.of(unknown[0]))
        return f"the patch's tests say nothing without the source change ({cause})"
    if skipped := [test for test in run.having("skipped") if is_own(seen, test)]:
        return f"the patch's test is skipped here: {listed(skipped, 3)}"
    if any(each.having("passed") or each.having("failed") for each in (run, seen.unedited)):
        return "no test fails without the source change and passes with it"
    causes = [*(x.text for x in failures(run.tests, run)), run.problem, seen.unedited.problem]
    unfound = (
        f"none was found; name the command that runs them, as in {flag('test_command')} 'make test'"
    )
    return f"no test could be run ({next(filter(None, causes), unfound)})"
