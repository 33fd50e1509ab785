"""How often an agent resolves an issue, and how two agents compare. Intervals are 95%.

Each is about new issues like the sampled ones, so attempts at one issue count together.
"""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from pytest_patchverdict.study.stats._metrics import Flags, Floats, Sample

_Z = NormalDist().inv_cdf(0.975)
_FEWEST_ISSUES = 20  # labelled; with fewer, the scores' weight is mostly noise
_SIGNIFICANCE = 0.01


class Rate(NamedTuple):
    value: float
    interval: tuple[float, float]


class Lead(NamedTuple):
    value: float  # the first's rate minus the second's
    interval: tuple[float, float]
    ahead: int  # issues at which the first resolved the larger share of its attempts
    behind: int


def resolve_rate(runs: Sample, is_labelled: Flags | None = None) -> Rate:
    """The share resolved. Some run must have a label.

    With `is_labelled`, the other runs' labels are ignored and their scores narrow the interval
    (prediction-powered inference). The labelled runs must be a random part of all; the scores
    need not be any good, since the labelled runs measure their error and take it out.
    """
    known = np.ones(len(runs), dtype=bool) if is_labelled is None else is_labelled
    labelled = runs.where(known)
    share, size = float(labelled.labels.mean()), float(labelled.issue_count)
    if not labelled.has_both_classes or labelled.issue_count < 2:
        return _wilson(share, size)
    uses_scores = not known.all() and labelled.issue_count >= _FEWEST_ISSUES
    value, variance = _jackknife(runs, known) if uses_scores else _jackknife(labelled, known[known])
    # The number of independent labels that would be as precise, but no more than there are runs.
    most = len(runs) if uses_scores else len(labelled)
    size = min(most, 1 + share * (1 - share) / variance) if variance > 0 else size
    return _wilson(min(max(value, 0.0), 1.0), size)


def _jackknife(runs: Sample, known: Flags) -> tuple[float, float]:
    """The estimate, and its variance from leaving out one issue at a time."""
    score, label = runs.scores, runs.labels * known
    parts = (
        np.ones(len(runs)),
        score,
        known,
        score * known,
        score**2 * known,
        label,
        label * score,
    )
    by_issue = np.array([np.bincount(runs.issues, weights=part) for part in parts])
    totals = by_issue.sum(axis=1, keepdims=True)
    without_each = _corrected_mean(totals - by_issue)
    return float(_corrected_mean(totals)[0]), float((runs.issue_count - 1) * without_each.var())


def _corrected_mean(sums: Floats) -> Floats:
    """The labels' mean, moved by how far the labelled runs' scores are from those of all runs."""
    mean_of_all = sums[1] / sums[0]
    score, square, label, product = sums[3:] / sums[2]
    # The weight that leaves the least variance. A score that misleads gets none.
    weight = np.maximum(product - score * label, 0) / np.maximum(square - score**2, 1e-12)
    corrected: Floats = label + weight * (mean_of_all - score)
    return corrected


def _wilson(share: float, size: float) -> Rate:
    """Written out because scipy's takes whole counts, and `size` is an effective one."""
    centre = (share * size + _Z**2 / 2) / (size + _Z**2)
    reach = _Z * math.sqrt(size * share * (1 - share) + _Z**2 / 4) / (size + _Z**2)
    return Rate(share, (max(centre - reach, 0.0), min(centre + reach, 1.0)))


def paired_lead(first: Sequence[float], second: Sequence[float]) -> Lead:
    """From the share of its attempts that each agent resolved, at each issue that both tried."""
    gaps = np.subtract(first, second)
    # Agresti and Min's two made-up issues keep a few that agree from looking like certainty.
    size = len(gaps) + 2
    centre = gaps.sum() / size
    reach = _Z * math.sqrt(((gaps @ gaps + 1) / size - centre**2) / size)
    interval = max(float(centre - reach), -1.0), min(float(centre + reach), 1.0)
    return Lead(float(gaps.mean()), interval, int((gaps > 0).sum()), int((gaps < 0).sum()))


def look_alike(runs: Sample, is_labelled: Flags) -> bool:
    """False if the labelled runs' scores show that they were not drawn at random."""
    from scipy.stats import ks_2samp  # slow to import, and most passes are labelled throughout

    # One value an issue, or labelling whole issues at random would look like a choice.
    parts = [runs.where(rows) for rows in (is_labelled, ~is_labelled)]
    if not all(map(len, parts)):
        return True
    first, second = (x.scores[np.unique(x.issues, return_index=True)[1]] for x in parts)
    return bool(ks_2samp(first, second).pvalue >= _SIGNIFICANCE)
