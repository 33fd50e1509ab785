"""Fitting one logistic model. Each agent gets its own intercept, which is then left behind.

So a weight says what tells an agent's good attempts from its bad ones, not which agent ran.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from pytest_patchverdict.study.arms._weights import Model, Term
from pytest_patchverdict.study.arms.features._catalogue import FEATURES
from pytest_patchverdict.study.arms.features._feature import Measures
from pytest_patchverdict.study.stats import Floats, Indices

_AGENT_PENALTY = 0.5  # enough to keep an agent with one outcome finite
_AGENTS_FOR_A_SLOPE = 4
_LEAST_SPREAD = 0.1  # so that a rare flag cannot get a huge weight cheaply
_DECIMALS = 3


class Observation(NamedTuple):
    measures: Measures
    resolved: bool
    agent: str
    weight: float


def fit_model(
    observations: Sequence[Observation],
    names: Sequence[str],
    penalties: Sequence[float],
    prior: Model,
) -> Model:
    """Ridge regression towards the prior's weights. It is centred on a resolve rate of a half.

    Of several penalties it takes the one under which the labels are likeliest.
    """
    labels = np.array([each.resolved for each in observations], dtype=np.float64)
    weights = np.array([each.weight for each in observations])
    agents = np.unique([each.agent for each in observations], return_inverse=True)[1]
    terms = prior.terms
    centred, usual = _centred(observations, names, weights, terms)
    spread = np.sqrt(np.average(centred**2, axis=0, weights=weights)).clip(_LEAST_SPREAD)
    start = np.array([terms[name].weight if name in terms else 0.0 for name in names])
    offset, table = centred @ start, centred / spread

    def predict(values: Floats) -> Floats:
        """The values are the weights' moves, a shared intercept, and each agent's own."""
        moves, shared, own = np.split(values, [len(names), len(names) + 1])
        fitted: Floats = offset + table @ moves + shared + own[agents]
        return fitted

    def loss(values: Floats, penalty: float) -> tuple[float, Floats]:
        moves, own, fitted = values[: len(names)], values[len(names) + 1 :], predict(values)
        residuals = weights * (expit(fitted) - labels)
        value = weights @ (np.logaddexp(0, fitted) - labels * fitted)
        value += (penalty * moves @ moves + _AGENT_PENALTY * own @ own) / 2
        by_agent = np.bincount(agents, weights=residuals) + _AGENT_PENALTY * own
        slopes = [residuals @ table + penalty * moves, [residuals.sum()], by_agent]
        return float(value), np.concatenate(slopes)

    def fit(penalty: float) -> tuple[float, Floats]:
        """Laplace's approximation to the negative log marginal likelihood, and the best values."""
        zeros = np.zeros(len(names) + 2 + agents.max())
        best = minimize(loss, zeros, args=(penalty,), jac=True, method="L-BFGS-B")
        p = expit(predict(best.x))
        curvature = (table.T * (weights * p * (1 - p))) @ table / penalty
        return best.fun + np.linalg.slogdet(np.eye(len(names)) + curvature)[1] / 2, best.x

    found = min(map(fit, penalties), key=lambda pair: pair[0])[1]
    intercepts = found[len(names)] + found[len(names) + 1 :]
    rate_weight, intercept = _by_rate(intercepts, labels, weights, agents, prior)
    return Model(
        intercept=round(intercept, _DECIMALS),
        rate_weight=round(rate_weight, _DECIMALS),
        terms={
            name: Term(round(float(weight), _DECIMALS), round(float(centre), _DECIMALS))
            for name, weight, centre in zip(
                names, start + found[: len(names)] / spread, usual, strict=True
            )
        },
    )


def _centred(
    observations: Sequence[Observation],
    names: Sequence[str],
    weights: Floats,
    known: dict[str, Term],
) -> tuple[Floats, Floats]:
    """Each scaled value less its usual one, which is 0 where it was not measured."""
    table = np.array(
        [
            [
                FEATURES[name].scale(x.measures[name]) if name in x.measures else np.nan
                for name in names
            ]
            for x in observations
        ]
    )
    means = weights @ np.nan_to_num(table) / (weights @ np.isfinite(table)).clip(1e-9)
    usual = np.array(
        [
            known[name].usual if name in known else 0.0 if FEATURES[name].signed else mean
            for name, mean in zip(names, means, strict=True)
        ]
    )
    return np.nan_to_num(table - usual), usual


def _by_rate(
    intercepts: Floats,
    labels: Floats,
    weights: Floats,
    agents: Indices,
    prior: Model,
) -> tuple[float, float]:
    """The line from an agent's resolve rate to its intercept: its slope, and its usual value."""
    sizes = np.bincount(agents, weights=weights)
    rates = (np.bincount(agents, weights=labels) + 0.5) / (np.bincount(agents) + 1)
    shifts = logit(rates)
    slope = prior.rate_weight
    if len(sizes) >= _AGENTS_FOR_A_SLOPE and np.ptp(shifts) > 1:
        slope = float(np.polyfit(shifts, intercepts, 1, w=np.sqrt(sizes))[0].clip(0, 1))
    return slope, float(np.average(intercepts - slope * shifts, weights=sizes))
