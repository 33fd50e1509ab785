"""Everything that can be measured from the issue and the patch, with no record of the run."""

from pytest_patchverdict.study.arms._protocol import Subject
from pytest_patchverdict.study.arms.features import _change, _fit, _issue
from pytest_patchverdict.study.arms.features._code_change import code_change
from pytest_patchverdict.study.arms.features._feature import Feature, Measures, placed

GROUPS = {
    "contents": {
        "no_source_change": Feature("contents", "it changes no source file"),
        "no_code_change": Feature("contents", "it changes no line of code"),
        "unreadable": Feature("contents", "the patch is not a readable diff"),
        "scratch_files": Feature("scratch", "it leaves scratch files behind"),
    },
    "change": _change.FEATURES,
    "fit": _fit.FEATURES,
    "issue": _issue.FEATURES,
}
FEATURES = {name: feature for group in GROUPS.values() for name, feature in group.items()}


def measure_patch(subject: Subject) -> Measures:
    issue = _issue.read_issue(subject.attempt.issue)
    patch = subject.facts.patch
    if patch.state == "unknown":
        return dict(issue.measures)
    change = subject.derive(code_change)
    measures = issue.measures | {
        "no_source_change": patch.lacks_source_change,
        "no_code_change": patch.state != "malformed" and not change.hunks,
        "unreadable": patch.state == "malformed",
        "scratch_files": placed([file.path for file in patch.with_role("scratch")]),
    }
    if not change.hunks:  # or it would be credited as the smallest of changes
        return measures
    return measures | _change.measure_change(change) | _fit.measure_fit(change, issue)
