"""Labelled scores, and how well they match. A figure that they cannot give is None, never NaN."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Sample:
    """Attempts at one issue are not independent, so every interval and bound counts issues."""

    scores: Floats
    labels: Flags
    issues: Indices  # numbered from 0, without gaps

    @classmethod
    def of(cls, scores: ArrayLike, labels: ArrayLike, issues: ArrayLike | None = None) -> Self:
        """`issues` holds a name or number for each row. Without it, each row is its own issue."""
        values = np.asarray(scores, dtype=np.float64)
        names = np.arange(len(values)) if issues is None else np.asarray(issues)
        return cls(values, np.asarray(labels, dtype=bool), np.unique(names, return_inverse=True)[1])

    def __len__(self) -> int:
        return len(self.scores)

    def where(self, rows: Flags | Indices) -> Self:
        return self.of(self.scores[rows], self.labels[rows], self.issues[rows])

    @property
    def issue_count(self) -> int:
        return int(self.issues.max(initial=-1)) + 1

    @property
    def has_both_classes(self) -> bool:
        return bool(self.labels.any() and not self.labels.all())


def rows_by_group(groups: ArrayLike) -> list[Indices]:
    """The row numbers of each group, in the sorted order of the groups' names."""
    names = np.asarray(groups)
    order = np.argsort(names, kind="stable")
    starts = np.unique(names[order], return_index=True)[1]
    return np.split(order, starts)[1:]


_BINS = 10


class Bin(NamedTuple):
    score: float  # the mean of its scores
    resolved: float  # the share
    cases: int


class Sweep(NamedTuple):
    """Every possible band on one side, from the narrowest to the one that takes all cases."""

    thresholds: Floats
    right: Floats
    wrong: Floats

    @property
    def decided(self) -> Floats:
        return self.right + self.wrong

    @property
    def precision(self) -> Floats:
        return self.right / self.decided

    @property
    def share(self) -> Floats:
        return self.decided / self.decided[-1:]


def reliability_bins(sample: Sample) -> list[Bin]:
    """The occupied bins of [0, 0.1), [0.1, 0.2) ... [0.9, 1]."""
    bins = np.minimum((sample.scores * _BINS).astype(np.intp), _BINS - 1)
    members = [bins == number for number in np.unique(bins)]
    return [
        Bin(float(sample.scores[rows].mean()), float(sample.labels[rows].mean()), int(rows.sum()))
        for rows in members
    ]


def mirrored(sample: Sample) -> Sample:
    """The sample in which rejecting looks like accepting."""
    return Sample(-sample.scores, ~sample.labels, sample.issues)


def accept_sweep(sample: Sample) -> Sweep:
    negated, level = np.unique(-sample.scores, return_inverse=True)
    right = np.bincount(level, weights=sample.labels).cumsum(dtype=np.float64)
    wrong = np.bincount(level, weights=~sample.labels).cumsum(dtype=np.float64)
    return Sweep(-negated, right, wrong)


def reject_sweep(sample: Sample) -> Sweep:
    sweep = accept_sweep(mirrored(sample))
    return sweep._replace(thresholds=-sweep.thresholds)


def roc_points(sample: Sample) -> tuple[Floats, Floats] | None:
    """False and true positive rates, from (0, 0) to (1, 1)."""
    if not sample.has_both_classes:
        return None
    _, right, wrong = accept_sweep(sample)
    return np.append(0.0, wrong / wrong[-1]), np.append(0.0, right / right[-1])


DEFAULT_THRESHOLD = 0.5


def auroc(sample: Sample) -> float | None:
    """The chance that a resolved case outscores an unresolved one, a tie counting as half."""
    if not sample.has_both_classes:
        return None
    resolved = sample.scores[sample.labels]
    unresolved = np.sort(sample.scores[~sample.labels])
    below = np.searchsorted(unresolved, resolved, side="left")
    up_to = np.searchsorted(unresolved, resolved, side="right")
    return float((below + up_to).mean() / (2 * len(unresolved)))


def brier(sample: Sample) -> float | None:
    return float(np.mean((sample.scores - sample.labels) ** 2)) if len(sample) else None


def ece(sample: Sample) -> float | None:
    """The mean gap between probability and outcome, over ten bins of equal width."""
    if not len(sample):
        return None
    gaps = (each.cases * abs(each.score - each.resolved) for each in reliability_bins(sample))
    return sum(gaps) / len(sample)


def is_correct(sample: Sample) -> Flags:
    """For each row, whether reading 0.5 or more as "resolved" is right."""
    return np.equal(sample.scores >= DEFAULT_THRESHOLD, sample.labels)


def mcnemar(only_first: int, only_second: int) -> float:
    """The exact two-sided p-value, from the counts of cases that one judge alone got right."""
    # Written out, since every labelled pass comes here and scipy is slow to import.
    total, counts = only_first + only_second, np.arange(min(only_first, only_second))
    log_ways = np.cumsum(np.log((total - counts) / (counts + 1)))
    return min(1.0, 2 * float(0.5**total + np.exp(log_ways - total * np.log(2)).sum()))
