"""Which changed hunks does no test need? Each is undone in turn."""

import re
from collections import defaultdict
from collections.abc import Sequence

from pytest_patchverdict._text import counted
from pytest_patchverdict.findings import Finding
from pytest_patchverdict.proof._change import SourceHunk
from pytest_patchverdict.proof._checklist import ProofCheck
from pytest_patchverdict.proof._failures import listed
from pytest_patchverdict.proof._trial import Trial, files_of
from pytest_patchverdict.proof._types import LOAD_CAUSES, TIMED_OUT, file_of

_NAME = "Every change is tested"
_SETTINGS = re.compile(r"(?:\.(?:toml|cfg|ini|txt|json|ya?ml|lock|mod|sum|pyi|d\.ts)|rc|ignore)$")
_NEEDED, _UNTESTED = "needed", "untested"
_UNBUILT = "Unknown, as the code does not build or load without it"
_LATE = "Not tried, for want of time"
_UNNOTICED = "can be undone, and no test of the changed modules notices."


def check_hunks(trial: Trial, proving: Sequence[str]) -> ProofCheck:
    if len(trial.patch.hunks) <= 1:
        return ProofCheck(_NAME, "passed", "A test fails when the one changed hunk is undone.")
    # Nobody expects a test of a version number or a linter's settings.
    hunks = [x for x in trial.patch.hunks if not _SETTINGS.search(x.path)] or trial.patch.hunks
    by_outcome: dict[str, list[SourceHunk]] = defaultdict(list)
    for number, hunk in enumerate(hunks, 1):
        trial.bench.progress(f"Undoing hunk {number} of {len(hunks)}")
        by_outcome[_undo(trial, hunk, proving)].append(hunk)
    places = {why: [hunk.place for hunk in found] for why, found in by_outcome.items()}
    remarks = [f"{why}: {listed(places[why])}" for why in (_UNBUILT, _LATE) if why in places]
    if untested := by_outcome[_UNTESTED]:
        message = f"This hunk {_UNNOTICED}"
        findings = tuple(
            Finding(
                code="untested_change", message=message, path=x.path, line=x.line, place=x.place
            )
            for x in untested
        )
        said = f"{len(untested):,} of {counted(len(hunks), 'hunk')} {_UNNOTICED}"
        return ProofCheck(_NAME, "failed", said, places[_UNTESTED], remarks, findings=findings)
    said = f"A test needs {len(by_outcome[_NEEDED]):,} of {counted(len(hunks), 'changed hunk')}."
    return ProofCheck(_NAME, "unknown" if remarks else "passed", said, remarks=remarks)


def _undo(trial: Trial, hunk: SourceHunk, proving: Sequence[str]) -> str:
    edits = trial.patch.edits | {hunk.path: hunk.undone}
    passed = [x for x in trial.after.having("passed") if x in proving or file_of(x) in trial.near]
    for tests in (proving, files_of(passed)):
        if trial.spent >= trial.budget or trial.bench.seconds_left <= 0:
            return _LATE
        result = trial.run(edits, tests, most=trial.budget - trial.spent)
        trial.spent += result.seconds
        if failures := [x for x in map(result.of, passed) if x.status == "failed"]:
            return _NEEDED if any(x.cause not in LOAD_CAUSES for x in failures) else _UNBUILT
        if result.problem or any(x.cause == "environment" for x in map(result.of, passed)):
            return _LATE if result.problem == TIMED_OUT else _UNBUILT
        if all(test in result.tests for test in passed):
            break
    return _UNTESTED
