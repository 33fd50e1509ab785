"""Fitting the map from raw scores to probabilities."""

import numpy as np
from scipy.optimize import isotonic_regression, minimize
from scipy.special import expit, logit

from pytest_patchverdict.study.stats._bands import folds_of
from pytest_patchverdict.study.stats._calibration import LOGIT_MARGIN, Isotonic, Platt, Scaling
from pytest_patchverdict.study.stats._metrics import Floats, Sample

# With fewer, isotonic regression follows the noise.
ISOTONIC_ISSUES = 1000
ISOTONIC_RARER_OUTCOME = 200


def fit_scaling(sample: Sample, resolved_weight: float = 1) -> Scaling:
    """Isotonic where the sample allows it, else Platt's. The sample must not be empty."""
    resolved = int(sample.labels.sum())
    unresolved = len(sample) - resolved
    # Platt's softened labels keep a small or separable sample from promising certainty.
    soft = np.where(sample.labels, (resolved + 1) / (resolved + 2), 1 / (unresolved + 2))
    hits, misses = soft * resolved_weight, 1 - soft
    enough = min(resolved, unresolved) >= ISOTONIC_RARER_OUTCOME
    fit = _isotonic if enough and sample.issue_count >= ISOTONIC_ISSUES else _platt
    return fit(sample.scores, hits, misses)


def held_out_brier(sample: Sample, resolved_weight: float = 1) -> tuple[float, float]:
    """Of the raw scores, and of each score as rescaled by a fit that never saw its issue."""
    fold, scaled = folds_of(sample), sample.scores.copy()
    for number in np.unique(fold):
        scaling = fit_scaling(sample.where(fold != number), resolved_weight)
        scaled[fold == number] = list(map(scaling.apply, sample.scores[fold == number]))
    weights = np.where(sample.labels, resolved_weight, 1)
    errors = (np.array([sample.scores, scaled]) - sample.labels) ** 2
    before, after = np.average(errors, axis=1, weights=weights)
    return float(before), float(after)


def weight_for_rate(sample: Sample, resolve_rate: float) -> float:
    """What a resolved case must count for, so that this share of the sample is resolved."""
    return float(np.exp(logit(resolve_rate) - logit(sample.labels.mean())))


def _platt(scores: Floats, hits: Floats, misses: Floats) -> Platt:
    log_odds = logit(scores.clip(LOGIT_MARGIN, 1 - LOGIT_MARGIN))

    def loss(line: Floats) -> tuple[float, Floats]:
        fitted = line[0] * log_odds + line[1]
        residuals = (hits + misses) * expit(fitted) - hits
        value = hits @ np.logaddexp(0, -fitted) + misses @ np.logaddexp(0, fitted)
        return float(value), np.array([residuals @ log_odds, residuals.sum()])

    # A negative slope would turn the ranking over, and the bands with it.
    fit = minimize(loss, [1.0, 0.0], jac=True, bounds=[(0, None), (None, None)])
    return Platt(slope=float(fit.x[0]), intercept=float(fit.x[1]))


def _isotonic(scores: Floats, hits: Floats, misses: Floats) -> Isotonic:
    """Each flat step becomes one point, at its centre."""
    levels, level = np.unique(scores, return_inverse=True)
    weights = np.bincount(level, weights=hits + misses)
    fit = isotonic_regression(np.bincount(level, weights=hits) / weights, weights=weights)
    starts = fit.blocks[:-1]
    centres = np.add.reduceat(levels * weights, starts) / fit.weights
    centres = centres.clip(levels[starts], levels[fit.blocks[1:] - 1])  # against rounding
    return Isotonic(list(zip(centres.tolist(), fit.x[starts].tolist(), strict=True)))
