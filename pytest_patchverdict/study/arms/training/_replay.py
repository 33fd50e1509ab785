"""Fits the model that weighs what running a patch showed."""

from collections.abc import Sequence

from msgspec.structs import replace

from pytest_patchverdict.study.arms._weights import Model, Term, Weights
from pytest_patchverdict.study.arms.features._replay import FEATURES
from pytest_patchverdict.study.arms.training._examples import Example
from pytest_patchverdict.study.arms.training._fit import Stage, fit_stage, with_replay

_LOOK_LIMIT = 0.5  # in log-odds, either way
# Only the first weights use these two, which count a snippet that never could show the fault.
_FITTED = [name for name in FEATURES if name not in ("snippet_fixed", "snippet_changed")]
_STAGE = Stage(["own_evidence", *_FITTED], 30, within_agent=False, penalty_divisors=(1,))
# The fit starts from half of the effects that an earlier experiment found on another repository.
_PRIOR = {
    "own_evidence": Term(1, 0),
    "cannot_run": Term(-1.4, 0),
    "own_tests_fixed": Term(0.65, 0),
    "snippet_mended": Term(0.85, 0),
    "snippet_raises": Term(-0.85, 0),
    "independent_fixed": Term(0.5, 0),
    "independent_left": Term(-1.0, 0),
    "independent_failing": Term(-1.1, 0),
    # These need several attempts. They start from the first release's fit, on eight an issue.
    "other_tests_fixed": Term(0.425, 0),
    "all_other_tests_fixed": Term(0.468, 0),
    "outputs_agree": Term(0.984, 0.4),
    "breaks_alone": Term(-1.135, 0.1),
}
# No fact that ran may be outweighed by the look of the diff. So the step between a fact's two
# sides is at least the widest gap between two looks. Each is given here as the step in its measure
# from the bad side to the good.
_STEPS = {
    "cannot_run": -1,
    "breaks_any": -1,
    "breaks_by_error": -1,
    "own_tests_fixed": 2,
    "other_tests_fixed": 2,
    "snippet_mended": 1,
    "independent_fixed": 1,
}
_NEVER_GOOD = (
    "breaks_nearby",
    "snippet_raises",
    "independent_left",
    "independent_failing",
    "independent_raises",
)


def fit_replay(examples: Sequence[Example], start: Weights) -> Weights:
    start, replayed = replace(start, look_limit=_LOOK_LIMIT), [x for x in examples if x.replayed]
    prior = Model(intercept=0, terms=_floored(_PRIOR))
    # A signal that never fires, as with no other attempt in view, would only act as an intercept.
    fired = {name for x in replayed for name, value in (x.replayed or {}).items() if value}
    stage = _STAGE._replace(features=[x for x in _STAGE.features if x in {"own_evidence", *fired}])
    model = fit_stage(stage, replayed, lambda x: with_replay(start, x), prior)
    # Signals at their usual values leave the consensus as it is, like a case where nothing ran.
    return replace(start, replay=Model(intercept=0, terms=_floored(prior.terms | model.terms)))


def _floored(fitted: dict[str, Term]) -> dict[str, Term]:
    terms, gap = dict(fitted), 2 * _LOOK_LIMIT * fitted["own_evidence"].weight
    least = {name: (gap / step, step) for name, step in _STEPS.items()}
    for name, (bound, direction) in (least | dict.fromkeys(_NEVER_GOOD, (0, -1))).items():
        term = terms.get(name, Term(0, 0))
        weight = max(term.weight, bound) if direction > 0 else min(term.weight, bound)
        terms[name] = Term(round(weight, 4), term.usual)
    # Passing one test of many must still beat passing none by that gap.
    spare = terms["independent_fixed"].weight - terms["independent_failing"].weight - gap
    left = terms["independent_left"]
    return terms | {"independent_left": Term(round(max(left.weight, -spare), 4), left.usual)}
