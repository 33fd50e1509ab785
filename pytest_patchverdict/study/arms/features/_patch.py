"""Everything that can be measured from the issue and the patch, with no record of the run."""

from pytest_patchverdict.study.arms._protocol import Subject
from pytest_patchverdict.study.arms.features import _change, _fit, _issue
from pytest_patchverdict.study.arms.features._code_change import code_change
from pytest_patchverdict.study.arms.features._feature import (
    Feature,
    Measures,
    measured,
    partial,
    shown_by,
)

GROUPS = {
    "contents": {
        "no_source_change": Feature("contents", "it changes no source file"),
        "no_code_change": Feature("contents", "no line of source that it changes looks like code"),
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
    scratch = [file.path for file in patch.with_role("scratch")]
    has_no_code = patch.state != "malformed" and not change.hunks
    is_unsaid = change.is_partial or patch.lacks_source_change
    measures = issue.measures | {
        "no_source_change": patch.lacks_source_change,
        "no_code_change": measured(has_no_code, None if is_unsaid else has_no_code),
        "unreadable": patch.state == "malformed",
        "scratch_files": shown_by(bool(scratch), scratch),
    }
    if not change.hunks:  # or it would be credited as the smallest of changes
        return measures
    found = _change.measure_change(change, patch) | _fit.measure_fit(change, patch, issue)
    return measures | (partial(found) if change.is_partial or patch.state == "malformed" else found)
