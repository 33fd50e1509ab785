"""A learned score over facts from the issue, the patch and the run. It needs no model."""

from pytest_patchverdict.study.arms._protocol import Context, Judgement, Subject
from pytest_patchverdict.study.arms._weights import Weights, probability
from pytest_patchverdict.study.arms.features._catalogue import has_run, measure, measure_answers
from pytest_patchverdict.study.arms.features._feature import Measures


class Evidence:
    def __init__(self, weights: Weights) -> None:
        self._weights = weights
        self._with_run = weights.run.with_terms_of(weights.patch)

    def judge(self, subject: Subject, context: Context) -> Judgement:
        weights, measures = self._weights, subject.derive(measure)
        model = self._with_run if has_run(measures) else weights.patch
        return Judgement(
            p=probability(evidence_log_odds(weights, measures, weights.rate_shift)),
            reasons=model.reasons(measures) or ("No single fact stands out.",),
        )


def evidence_log_odds(weights: Weights, measures: Measures, rate_shift: float = 0.0) -> float:
    """The models that build on the evidence take it without a shift, and apply their own."""
    if not has_run(measures):
        return weights.patch.log_odds(measures, rate_shift)
    of_patch = weights.patch.log_odds(measures)
    return weights.run.log_odds(measures | {"own_evidence": of_patch}, rate_shift)


def informed_measures(weights: Weights, measures: Measures, answers: dict[str, float]) -> Measures:
    return measure_answers(answers) | {"own_evidence": evidence_log_odds(weights, measures)}


def informed_probability(
    weights: Weights, subject: Subject, answers: dict[str, float]
) -> float | None:
    """The answers weighed together with the evidence; None if the weights never saw answers."""
    if weights.informed is None:
        return None
    measures = informed_measures(weights, subject.derive(measure), answers)
    return probability(weights.informed.log_odds(measures, weights.rate_shift))
