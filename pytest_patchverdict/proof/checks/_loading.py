"""Does the patch apply, and does the patched code still parse, build and load?"""

from pytest_patchverdict._options import flag
from pytest_patchverdict.proof._loads import load_verdict
from pytest_patchverdict.proof._observations import Observations
from pytest_patchverdict.proof._results import group_of, listed
from pytest_patchverdict.proof.checks._check import Checked, sentence
from pytest_patchverdict.verdict import Check, Item

_NAME = "Applies and loads"


def check_loading(seen: Observations) -> Checked:
    if seen.applied is False or seen.is_empty:
        said = sentence(seen.problem or "the patch does not apply")
        return Checked(Check(_NAME, "failed", said, [], "rejects", said))
    if seen.problem:
        said = f"Nothing ran: {seen.problem.removesuffix('.')}."
        return Checked(Check(_NAME, "unknown", said, [], "holds", said))
    verdict, notes = load_verdict(seen.loads), [Item(note) for note in seen.notes]
    if seen.withheld:
        notes.append(Item(f"It reads {listed(seen.withheld)}, which only {flag('env')} passes on."))
    if verdict.failure and (verdict.is_syntax or not (seen.unfit or seen.withheld)):
        does = "parses" if verdict.is_syntax else "builds or loads"
        said = f"The patched code no longer {does} ({verdict.failure})."
        return Checked(Check(_NAME, "failed", said, notes, "rejects", said))
    doubt = verdict.failure or verdict.new_doubt
    if why := seen.unfit or (doubt and f"it may not load ({doubt})"):
        said = f"The patch applies, but {why}."
        return Checked(Check(_NAME, "unknown", said, notes, "holds", said))
    tried = set(map(group_of, seen.loads.after.tests))
    tried.update(seen.extensions if seen.patched.having("passed") else ())
    untried = listed(path for path in seen.code if path not in tried)
    if why := verdict.doubt or (untried and f"nothing here builds or loads {untried}"):
        said = f"It applies, but not all of the changed code was loaded ({why})."
        return Checked(Check(_NAME, "unknown", said, notes))
    does = "builds or loads" if verdict.loaded or seen.extensions else "parses"
    said = (
        f"It applies, and the changed code {does}." if tried else "It applies, and changes no code."
    )
    return Checked(Check(_NAME, "passed", said, notes))
