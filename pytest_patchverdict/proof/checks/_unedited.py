"""Which existing tests pass only because the patch edited them?"""

from pytest_patchverdict._text import counted
from pytest_patchverdict.proof._checklist import ProofCheck, fail, failure_lines, sentence
from pytest_patchverdict.proof._failures import listed
from pytest_patchverdict.proof._trial import Trial
from pytest_patchverdict.proof._types import SUITE, file_of
from pytest_patchverdict.proof.checks._blame import Blame

_NAME = "Existing tests pass unedited"


def check_unedited(trial: Trial, blame: Blame) -> ProofCheck:
    if not trial.old_files or not trial.patch.source:
        what = "source" if trial.old_files else "existing file of tests"
        return ProofCheck(_NAME, "passed", f"The patch edits no {what}.")
    base, old = trial.base(trial.old_files), trial.unedited
    passed = [x for x in base.having("passed") if file_of(x) in trial.old_files]
    passed = [x for x in passed if x != SUITE or len(passed) == 1]
    failing = [x for x in passed if old.of(x).status == "failed"]
    failing = [x for x in failing if not {x, file_of(x)} & {*blame.broken, *blame.flaky}]
    trial.repeating(trial.patch.source, failing, "failed")
    if failing := [test for test in failing if test not in trial.varying]:
        places = dict.fromkeys(x if x in old.tests else file_of(x) for x in failing)
        lines = failure_lines(list(places), old)
        why = (
            f"{counted(len(failing), 'existing test')} that the patch edits or removes "
            f"{fail(failing)} as first written"
        )
        said = f"{sentence(why)} That is right only if the behaviour was meant to change."
        return ProofCheck(_NAME, "failed", said, lines, holds=f"{why} ({lines[0]})")
    if unrun := [x for x in trial.old_files if x not in old.finished & base.finished]:
        cause = old.problem or base.problem or "the runner passed it over"
        why = f"the old version of {listed(unrun)} could not be run ({cause})"
        return ProofCheck(_NAME, "unknown", sentence(why), holds=why)
    if kept := [test for test in passed if old.of(test).status == "passed"]:
        said = f"In the edited files, {counted(len(kept), 'test')} also passed as first written."
        return ProofCheck(_NAME, "passed", said)
    return ProofCheck(_NAME, "unknown", "No old test passed in the files that the patch edits.")
