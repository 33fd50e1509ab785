"""Does the patched code still parse, build and load?"""

from pytest_patchverdict.proof._checklist import ProofCheck
from pytest_patchverdict.proof._failures import load_verdict
from pytest_patchverdict.proof._trial import Trial

LOADS = "Applies and loads"


def check_loading(trial: Trial) -> ProofCheck:
    verdict, notes = load_verdict(*trial.loads), [*trial.patch.notes, *trial.bench.notes]
    if verdict.failure and (verdict.is_syntax or not trial.unfit):
        does = "parses" if verdict.is_syntax else "builds or loads"
        said = f"The patched code no longer {does} ({verdict.failure})."
        return ProofCheck(LOADS, "failed", said, notes, rejects=said)
    if trial.unfit or verdict.lacks_package:
        why = trial.unfit or f"the environment lacks what the patch needs ({verdict.doubt})"
        return ProofCheck(LOADS, "unknown", f"It applies, but {why}.", notes, holds=why)
    if verdict.new_failure:
        why = f"a new file does not build or load ({verdict.new_failure})"
        return ProofCheck(LOADS, "unknown", f"It applies, but {why}.", notes, holds=why)
    if verdict.doubt:
        said = f"It applies, but not all of the changed code could be loaded ({verdict.doubt})."
        return ProofCheck(LOADS, "unknown", said, notes)
    does = "builds or loads" if verdict.loaded else "parses"
    said = f"It applies, and the changed code {does}." if trial.loads[1].tests else "It applies."
    return ProofCheck(LOADS, "passed", said, notes)
