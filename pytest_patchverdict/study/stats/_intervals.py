"""Figures with seeded 95% percentile intervals, from resampling whole issues."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pytest_patchverdict.study.stats._metrics import Floats, Indices, Sample, auroc, rows_by_group

RESAMPLES = 1000
_SEED = 0
_BATCH = 25  # resamples worked out at once; more would no longer fit the processor's cache

# From how often each issue was drawn (resamples by issues) to one figure a resample, or NaN.
Statistic = Callable[[Floats], Floats]


class Estimate(NamedTuple):
    value: float
    interval: tuple[float, float] | None  # None when there are too few issues to resample


def auroc_estimate(sample: Sample) -> Estimate | None:
    if not sample.has_both_classes:
        return None
    return _estimate(_auroc_of(sample), sample.issue_count)


def auroc_difference(first: Sample, second: Sample) -> Estimate | None:
    """First minus second, for two scorings of the same rows, resampled together."""
    if not first.has_both_classes:
        return None
    of_first, of_second = _auroc_of(first), _auroc_of(second)
    return _estimate(lambda drawn: of_first(drawn) - of_second(drawn), first.issue_count)


def mean_auroc_within(
    sample: Sample, groups: ArrayLike, *, by_size: bool = False
) -> Estimate | None:
    """The mean AUROC of the groups (agents, say) that have both outcomes; they may share issues.

    The plain mean suits only groups that are all large. `by_size` weights each by its cases.
    """
    mixed = [rows for rows in rows_by_group(groups) if np.ptp(sample.labels[rows].view(np.int8))]
    if not mixed:
        return None
    statistics = [_auroc_of(sample, rows) for rows in mixed]
    sizes = np.array([[len(rows) if by_size else 1] for rows in mixed], dtype=np.float64)

    def mean(drawn: Floats) -> Floats:
        figures = np.array([statistic(drawn) for statistic in statistics])
        return _ratio(np.nansum(figures * sizes, axis=0), (np.isfinite(figures) * sizes).sum(0))

    return _estimate(mean, sample.issue_count)


def mean_estimate(one_for_each_issue: Sequence[float]) -> Estimate | None:
    values = np.array(one_for_each_issue, dtype=np.float64)
    if not len(values):
        return None
    return _estimate(lambda drawn: (drawn * values).mean(axis=1), len(values))


def _estimate(statistic: Statistic, issues: int) -> Estimate:
    value = float(statistic(np.ones((1, issues)))[0])
    if issues < 2:
        return Estimate(value, None)
    batches = [statistic(drawn.astype(np.float64)) for drawn in _resamples(issues)]
    low, high = np.nanpercentile(np.concatenate(batches), [2.5, 97.5])
    return Estimate(value, (float(low), float(high)))


@lru_cache(maxsize=1)  # most figures of a pass are over the same issues
def _resamples(issues: int) -> list[NDArray[np.uint8]]:
    random = np.random.default_rng(_SEED)
    picks = (random.integers(issues, size=(_BATCH, issues)) for _ in range(RESAMPLES // _BATCH))
    return [np.array([np.bincount(x, minlength=issues) for x in rows], np.uint8) for rows in picks]


def _auroc_of(sample: Sample, rows: Indices | slice = slice(None)) -> Statistic:
    """Sorts once, so that a resample only has to reweigh the rows."""
    order = np.argsort(sample.scores[rows], kind="stable")
    scores, labels = sample.scores[rows][order], sample.labels[rows][order]
    issues = sample.issues[rows][order]
    resolved_issues, unresolved_issues = issues[labels], issues[~labels]
    below = np.searchsorted(scores[~labels], scores[labels], side="left")
    up_to = np.searchsorted(scores[~labels], scores[labels], side="right")

    def statistic(drawn: Floats) -> Floats:
        resolved = drawn.take(resolved_issues, axis=1)
        beaten = np.zeros((len(drawn), len(unresolved_issues) + 1))
        np.cumsum(drawn.take(unresolved_issues, axis=1), axis=1, out=beaten[:, 1:])
        twice_beaten = beaten.take(below, axis=1) + beaten.take(up_to, axis=1)
        wins = np.einsum("ij,ij->i", resolved, twice_beaten) / 2
        return _ratio(wins, resolved.sum(axis=1) * beaten[:, -1])

    return statistic


def _ratio(top: Floats, bottom: Floats) -> Floats:
    return top / np.where(bottom > 0, bottom, np.nan)


class BestOfN(NamedTuple):
    """Shares of issues resolved, over the issues with several attempts."""

    issues: int
    attempts: float  # the mean number
    picked: float
    random: float
    perfect: float
    gain: Estimate  # picked minus random
    mixed_issues: int  # with both outcomes


def same_issue_auroc(sample: Sample, groups: Indices | None = None) -> Estimate | None:
    """The mean AUROC within an issue, over the issues that have both outcomes.

    `groups` numbers the sets of attempts, where several were drawn for one issue.
    """
    return mean_estimate(_means(_contested(sample, groups), auroc))


def best_of_n(sample: Sample, groups: Indices | None = None) -> BestOfN | None:
    """A tie for the top score counts as a random pick among the tied attempts."""
    issues = _contested(sample, groups)
    picked = _means(issues, lambda x: x.labels[x.scores == x.scores.max()].mean())
    random = _means(issues, lambda x: x.labels.mean())
    gain = mean_estimate([top - any_one for top, any_one in zip(picked, random, strict=True)])
    if gain is None:
        return None
    return BestOfN(
        issues=len(picked),
        attempts=fmean(_means(issues, len)),
        picked=fmean(picked),
        random=fmean(random),
        perfect=fmean(_means(issues, lambda x: float(x.labels.any()))),
        gain=gain,
        mixed_issues=sum(any(x.has_both_classes for x in sets) for sets in issues),
    )


def _contested(sample: Sample, groups: Indices | None) -> list[list[Sample]]:
    """For each issue, its sets of several attempts."""
    found = defaultdict(list)
    for rows in rows_by_group(sample.issues if groups is None else groups):
        if len(rows) > 1:
            found[sample.issues[rows[0]]].append(sample.where(rows))
    return list(found.values())


def _means(issues: list[list[Sample]], figure: Callable[[Sample], float | None]) -> list[float]:
    """The figure's mean for each issue that has one."""
    known = ([value for value in map(figure, sets) if value is not None] for sets in issues)
    return [fmean(values) for values in known if values]
