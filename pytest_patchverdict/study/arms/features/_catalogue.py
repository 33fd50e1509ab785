"""Every feature by name, and the measuring of one attempt."""

from collections.abc import Mapping

from pytest_patchverdict.study.arms._protocol import Subject
from pytest_patchverdict.study.arms.features import _agreement, _patch, _replay, _run
from pytest_patchverdict.study.arms.features._feature import Feature, Measures

ANSWER_FEATURES = {
    name: Feature("answers", None)
    for name in (
        "fixes_cause",
        "covers_request",
        "matches_expected",
        "keeps_other_behaviour",
        "tests_exercise_issue",
        "output_shows_fix",
        "reaches_hidden_tests",
    )
}


def measure_answers(answers: Mapping[str, float]) -> Measures:
    return {name: answers[name] for name in ANSWER_FEATURES if name in answers}


FEATURES = {
    **_patch.FEATURES,
    **_run.FEATURES,
    **_agreement.FEATURES,
    **ANSWER_FEATURES,
    **_replay.FEATURES,
    # The log-odds of the model that this one builds on.
    "own_evidence": Feature("evidence", None, signed=True),
}


def measure(subject: Subject) -> Measures:
    return _patch.measure_patch(subject) | _run.measure_run(subject)


def has_run(measures: Measures) -> bool:
    return "steps" in measures
