"""Fits the model that weighs what running a patch showed."""

from collections.abc import Sequence

from msgspec.structs import replace

from pytest_patchverdict.arms._weights import Model, Term, Weights
from pytest_patchverdict.arms.features._replay import FEATURES
from pytest_patchverdict.arms.training._examples import Example
from pytest_patchverdict.arms.training._fit import Stage, fit_stage, with_replay

_STAGE = Stage(["own_evidence", *FEATURES], 100, within_agent=False, penalty_divisors=(1,))
# Few replayed issues are at hand, so the fit starts from half of the effects that an earlier
# experiment on another repository found, and moves as far as the data bear out.
_REPLAY_PRIOR = Model(
    intercept=0,
    terms={
        "own_evidence": Term(1, 0),
        "cannot_run": Term(-1.4, 0),
        "own_tests_fixed": Term(0.65, 0),
        "other_tests_fixed": Term(0.55, 0),
        "all_other_tests_fixed": Term(0.55, 0),
        "snippet_fixed": Term(0.85, 0),
        "outputs_agree": Term(1, 0.4),
        "breaks_alone": Term(-1, 0.1),
    },
)


def fit_replay(examples: Sequence[Example], start: Weights) -> Weights:
    replayed = [x for x in examples if x.replayed]
    model = fit_stage(_STAGE, replayed, lambda x: with_replay(start, x), _REPLAY_PRIOR)
    # Signals at their usual values leave the consensus as it is, like a case where nothing ran.
    return replace(start, replay=replace(model, intercept=0, rate_weight=1))
