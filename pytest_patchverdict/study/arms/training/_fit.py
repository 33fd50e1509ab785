"""Fits each model on top of the ones before it: patch, run, then consensus and the rest."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from pytest_patchverdict.study.arms._consensus import consensus_log_odds, consensus_measures
from pytest_patchverdict.study.arms._evidence import evidence_log_odds, informed_measures
from pytest_patchverdict.study.arms._weights import FORMAT_VERSION, FullTrust, Model, Term, Weights
from pytest_patchverdict.study.arms.features import _agreement, _patch, _run
from pytest_patchverdict.study.arms.features._catalogue import ANSWER_FEATURES, has_run
from pytest_patchverdict.study.arms.features._feature import Measures
from pytest_patchverdict.study.arms.training._examples import Example
from pytest_patchverdict.study.arms.training._logistic import Observation, fit_model

LEAST_OF_EACH_OUTCOME = 10  # below this, a model keeps the weights that it starts from

_FEW_CASES = 500

_ADDS_NOTHING = Model(intercept=0, terms={"own_evidence": Term(1, 0)})
UNTRAINED = Weights(
    weights_version=FORMAT_VERSION,
    patch=Model(intercept=0, terms={}),
    run=_ADDS_NOTHING,
    consensus=_ADDS_NOTHING,
    replay=_ADDS_NOTHING,
    full_trust=FullTrust(order=3, level=7),
)


class Stage(NamedTuple):
    features: Sequence[str]
    penalty: float
    # Comparing attempts means comparing agents too, so there no agent gets its own intercept.
    within_agent: bool = True
    # A few cases that differ plainly from the public data may divide the penalty by one of these.
    penalty_divisors: tuple[float, ...] = (1, 30)


STAGES = {
    "patch": Stage([*_patch.FEATURES], 300),
    "run": Stage(["own_evidence", *_run.FEATURES], 80),
    "consensus": Stage(["own_evidence", *_agreement.FEATURES], 30, within_agent=False),
    "informed": Stage(["own_evidence", *ANSWER_FEATURES], 5),
}


def fit_weights(examples: Sequence[Example], start: Weights) -> Weights:
    """Each model moves from the one in `start` as far as the examples bear out."""
    weights = fit_run(examples, fit_patch(examples, start))
    compared = [x for x in examples if x.peers]
    consensus = fit_stage(
        STAGES["consensus"], compared, lambda x: with_peers(weights, x), weights.consensus
    )
    weights = replace(weights, consensus=consensus)
    if is_enough(answered := [x for x in examples if x.answers]):
        informed = fit_stage(
            STAGES["informed"], answered, lambda x: with_answers(weights, x), _ADDS_NOTHING
        )
        weights = replace(weights, informed=informed)
    return weights


def fit_patch(examples: Sequence[Example], start: Weights) -> Weights:
    alone = [x for x in examples if not has_run(x.measures)]
    # Where bare patches abound, the runs are left fresh for the model that builds on this one.
    basis = alone if len(alone) > len(examples) / 2 else examples
    return replace(
        start, patch=fit_stage(STAGES["patch"], basis, lambda x: x.measures, start.patch)
    )


def fit_run(examples: Sequence[Example], start: Weights) -> Weights:
    def measures(example: Example) -> Measures:
        return example.measures | {"own_evidence": start.patch.log_odds(example.measures)}

    runs = [x for x in examples if has_run(x.measures)]
    return replace(start, run=fit_stage(STAGES["run"], runs, measures, start.run))


def centred_on(weights: Weights, examples: Sequence[Example]) -> Weights:
    """Weights that assume these examples' resolve rate, when they are not told another."""
    rate = (sum(bool(x.key.resolved) for x in examples) + 0.5) / (len(examples) + 1)
    return replace(weights, assumed_rate=round(rate, 4))


def remembering(weights: Weights, examples: Sequence[Example]) -> Weights:
    """Weights that can tell a later pass that they were fitted on its issues."""
    marks = {*weights.issues_seen.split(), *(x.issue_mark for x in examples)}
    return replace(weights, issues_seen=" ".join(sorted(marks)))


def with_peers(weights: Weights, example: Example) -> Measures:
    own, *others = (x.evidence(weights) for x in (example, *example.peers))
    return consensus_measures(example.agreement, own, others)


def with_answers(weights: Weights, example: Example) -> Measures:
    return informed_measures(weights, example.measures, example.answers or {})


def with_replay(weights: Weights, example: Example) -> Measures:
    unrun = log_odds("consensus", weights.tempered, example)
    return (example.replayed or {}) | {"own_evidence": unrun}


def log_odds(arm: str, weights: Weights, example: Example, rate_shift: float = 0) -> float:
    """What the arm gives, for an example that was measured before."""
    if arm == "replay" and example.replayed:
        return weights.replay.log_odds(with_replay(weights, example), rate_shift)
    if arm == "informed" and example.answers and weights.informed:
        return weights.informed.log_odds(with_answers(weights, example), rate_shift)
    group = [example, *example.peers] if arm in ("consensus", "replay") else [example]
    alone = [evidence_log_odds(weights, x.measures, rate_shift) for x in group]
    return consensus_log_odds(weights, alone, (with_peers(weights, x) for x in group), rate_shift)


def fit_stage(
    stage: Stage, examples: Sequence[Example], measure: Callable[[Example], Measures], start: Model
) -> Model:
    if not is_enough(examples):
        return start
    features, penalty, within_agent, penalty_divisors = stage
    observations = [
        Observation(measure(x), bool(x.key.resolved), (within_agent and x.key.agent) or "", weight)
        for x, weight in zip(examples, _weights(stage, examples), strict=True)
    ]
    penalty_divisors = penalty_divisors if len(examples) < _FEW_CASES else (1,)
    return fit_model(
        observations, features, [penalty / divisor for divisor in penalty_divisors], start
    )


def _weights(stage: Stage, examples: Sequence[Example]) -> list[float]:
    """So that neither one much-tried issue nor one prolific agent decides the weights."""
    issues = [x.issue for x in examples]
    if stage is STAGES["run"]:
        shares = _damped([x.key.agent for x in examples], 0.6)
        total = len(examples) / min(len({x.key.agent for x in examples}), 3)
    else:
        shares, total = _damped(issues, 0.5), min(4 * len(set(issues)), len(examples))
    scale = total / sum(shares)
    return [share * scale for share in shares]


def _damped(groups: Sequence[object], power: float) -> list[float]:
    sizes = Counter(groups)
    return [sizes[group] ** -power for group in groups]


def is_enough(examples: Iterable[Example]) -> bool:
    outcomes = Counter(x.key.resolved for x in examples)
    return min(outcomes[True], outcomes[False]) >= LEAST_OF_EACH_OUTCOME
