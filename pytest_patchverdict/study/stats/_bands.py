"""Choosing bands, and counting what they decide."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from msgspec import Struct

from pytest_patchverdict.study.stats._calibration import SIDES, Bands, Side
from pytest_patchverdict.study.stats._metrics import (
    Flags,
    Floats,
    Indices,
    Sample,
    accept_sweep,
    mirrored,
    reject_sweep,
)

STUDY_PRECISION = 0.9
DEFAULT_CONFIDENCE = 0.95
FOLDS = 5

_WIDENING = 1.03  # from one tested band to the next
_START_SPACING = 2.5
_LAST_START = 0.4  # of the sample; a wider band is seldom precise
_USUAL_ATTEMPTS_QUANTILE = 0.9
_GROWTHS = (1.25, 1.5, 2, 3, 4, 6, 8, 10)  # beyond these, a forecast rests on a case or two
_PRECISIONS = (0.95, 0.9, 0.85, 0.8, 0.75, 0.7)  # worth suggesting


class Decisions(Struct, frozen=True, kw_only=True):
    cases: int
    resolved: int
    accepted: int
    wrongly_accepted: int
    rejected: int
    wrongly_rejected: int

    @property
    def decided(self) -> int:
        return self.accepted + self.rejected

    @property
    def errors(self) -> int:
        return self.wrongly_accepted + self.wrongly_rejected

    @property
    def share_decided(self) -> float | None:
        return _share(self.decided, self.cases)

    @property
    def precision(self) -> float | None:
        return _share(self.decided - self.errors, self.decided)

    def on(self, side: Side) -> tuple[int, int]:
        """How many of this side's decisions were right, and how many it made."""
        if side == "accept":
            return self.accepted - self.wrongly_accepted, self.accepted
        return self.rejected - self.wrongly_rejected, self.rejected

    def precisions(self, resolve_rate: float | None = None) -> tuple[float | None, float | None]:
        """Of accepting and of rejecting: as observed, or where this share of runs is resolved."""
        resolved_weight = unresolved_weight = 1.0
        if resolve_rate is not None:
            if self.resolved in (0, self.cases):
                return None, None
            resolved_weight = resolve_rate / self.resolved
            unresolved_weight = (1 - resolve_rate) / (self.cases - self.resolved)
        good_accepts = (self.accepted - self.wrongly_accepted) * resolved_weight
        good_rejects = (self.rejected - self.wrongly_rejected) * unresolved_weight
        return (
            _share(good_accepts, good_accepts + self.wrongly_accepted * unresolved_weight),
            _share(good_rejects, good_rejects + self.wrongly_rejected * resolved_weight),
        )


def apply_bands(bands: Bands, sample: Sample) -> Decisions:
    return count_decisions(sample.labels, *inside(bands, sample.scores))


def count_decisions(labels: Flags, accepted: Flags, rejected: Flags) -> Decisions:
    return Decisions(
        cases=len(labels),
        resolved=int(labels.sum()),
        accepted=int(accepted.sum()),
        wrongly_accepted=int((accepted & ~labels).sum()),
        rejected=int(rejected.sum()),
        wrongly_rejected=int((rejected & labels).sum()),
    )


def folds_of(sample: Sample) -> Indices:
    """Attempts at one issue share a fold."""
    return np.random.default_rng(0).permutation(sample.issue_count)[sample.issues] % FOLDS


def cross_validate(sample: Sample, choose: Callable[[Flags], Bands]) -> tuple[Flags, Flags]:
    """Which rows are accepted, and which rejected, by bands chosen without their issue.

    `choose` is given the rows that it may look at.
    """
    fold = folds_of(sample)
    accepted, rejected = np.zeros((2, len(sample)), dtype=bool)
    for number in np.unique(fold):
        new = fold == number
        accepted[new], rejected[new] = inside(choose(~new), sample.scores[new])
    return accepted, rejected


def inside(bands: Bands, scores: Floats) -> tuple[Flags, Flags]:
    """Which scores lie in the accept band, and which in the reject band."""
    return (
        scores >= (np.inf if bands.accept is None else bands.accept),
        scores <= (-np.inf if bands.reject is None else bands.reject),
    )


def study_bands(
    sample: Sample, precision: float = STUDY_PRECISION, reject_precision: float | None = None
) -> Bands:
    """The widest bands that reach the precision on this very sample. They promise nothing."""
    sides = (accept_sweep(sample), precision), (reject_sweep(sample), reject_precision or precision)
    accepts, rejects = (
        sweep.thresholds[(sweep.precision >= least) & (sweep.precision > sweep.precision[-1:])]
        for sweep, least in sides
    )
    return widest_pair(sample, accepts, rejects)


def widest_pair(
    sample: Sample, accepts: Sequence[float] | Floats, rejects: Sequence[float] | Floats
) -> Bands:
    """The allowed cut-offs that decide most without overlapping; then those that err least."""
    tops = np.append(np.sort(accepts), np.inf)
    bottoms = np.append(-np.inf, np.sort(rejects))
    bottoms = bottoms[np.searchsorted(bottoms, tops) - 1]  # the widest that fits under each top

    order = np.argsort(sample.scores)
    resolved_below = np.append(0, sample.labels[order].cumsum())
    not_accepted = np.searchsorted(sample.scores[order], tops, side="left")
    rejected = np.searchsorted(sample.scores[order], bottoms, side="right")
    rightly_accepted = resolved_below[-1] - resolved_below[not_accepted]
    right = rightly_accepted + rejected - resolved_below[rejected]
    best = np.lexsort((-right, not_accepted - rejected))[0]
    top, bottom = (float(cut) if np.isfinite(cut) else None for cut in (tops[best], bottoms[best]))
    return Bands(top, bottom)


def _share(part: float, whole: float) -> float | None:
    return part / whole if whole else None


@dataclass(frozen=True)
class _Search:
    """The search for an accept band. A reject band is an accept band of the mirrored sample."""

    sample: Sample
    precision: float
    confidence: float
    wrong_weight: float  # of an unresolved case, against 1 for a resolved one
    base_rate: float  # the precision of accepting every case

    def safe_cutoffs(self, copies: float = 1) -> Floats:
        """With `copies`, those of a sample that is this many times as large and otherwise alike."""
        sample = self.sample
        if not len(sample):
            return np.empty(0)
        # An issue tried unusually often counts as a usual one, so that no issue outweighs the rest.
        attempts = np.bincount(sample.issues)
        usual = float(np.quantile(attempts, _USUAL_ATTEMPTS_QUANTILE, method="higher"))
        weights = np.minimum(1, usual / attempts)[sample.issues]

        def beats(cutoff: float, precision: float, risk: float) -> bool:
            # The costs add up to less than zero in a band exactly when it has the precision.
            error_cost = precision * self.wrong_weight
            costs = np.where(sample.labels, precision - 1, error_cost) * (sample.scores >= cutoff)
            amounts = np.bincount(sample.issues, weights=costs * weights).astype(float)
            return bool(costs.sum() < 0) and p_value(amounts, error_cost * usual, copies) <= risk

        safe, risk = [], 0.0
        for cutoff, fresh_risk in self._schedule(weights * copies / usual):
            risk += fresh_risk
            if risk and beats(cutoff, self.precision, risk):
                safe.append(cutoff)
            else:
                risk = 0.0
        # Dropping bands afterwards, unlike asking more of them, leaves the search blind to labels.
        if self.base_rate > self.precision:
            safe = [cut for cut in safe if beats(cut, self.base_rate, 1 - self.confidence)]
        return np.array(safe)

    def _schedule(self, shares_of_an_issue: Floats) -> list[tuple[float, float]]:
        """The cut-offs to test, each with the risk that starts there."""
        negated, level = np.unique(-self.sample.scores, return_inverse=True)
        sizes = np.bincount(level, weights=shares_of_an_issue).cumsum().round(6)
        risk = 1 - self.confidence

        def fewest(starts: int) -> int:
            return fewest_issues(self.precision, 1 - risk / starts, self.wrong_weight)

        starts = 1
        while fewest(starts + 1) * _START_SPACING**starts <= sizes[-1] * _LAST_START:
            starts += 1
        start_levels = np.searchsorted(sizes, fewest(starts) * _START_SPACING ** np.arange(starts))
        steps = np.arange(math.log(sizes[-1] / fewest(starts), _WIDENING))
        step_levels = np.searchsorted(sizes[:-1], fewest(starts) * _WIDENING**steps)
        return [
            (float(-negated[index]), risk / starts * int((start_levels == index).sum()))
            for index in np.unique([*start_levels, *step_levels, len(sizes) - 1])
            if index < len(sizes)
        ]


class BandSearch:
    """Bands whose precision holds on new issues. The confidence holds for each band on its own.

    Cut-offs are tested in a fixed order, from the narrowest band outward, and testing stops at the
    first failure, so the search itself costs no confidence. A narrow band often fails only for want
    of cases, so the allowed risk is shared between a few starting points; a sequence that reaches
    the next start hands its share on. Scores alone place the cut-offs and the starts, never labels.
    A band must also be more precise than deciding every case blindly.

    `resolved_weight` is what a resolved case counts for, to move to another resolve rate.
    `acceptable` marks the rows that an accept band would really accept.
    """

    def __init__(
        self,
        sample: Sample,
        precision: float,
        confidence: float = DEFAULT_CONFIDENCE,
        *,
        reject_precision: float | None = None,
        resolved_weight: float = 1,
        acceptable: Flags | None = None,
    ) -> None:
        self._sample = sample
        candidates = sample if acceptable is None else sample.where(acceptable)
        resolved = resolved_weight * int(sample.labels.sum())
        rate = _share(resolved, resolved + int((~sample.labels).sum())) or 0.0
        self._sides = {
            "accept": _Search(candidates, precision, confidence, 1 / resolved_weight, rate),
            "reject": _Search(
                mirrored(sample),
                reject_precision or precision,
                confidence,
                resolved_weight,
                1 - rate,
            ),
        }

    def bands(self, by_hand: Bands | None = None) -> Bands:
        """A cut-off set by hand stands as it is, and the other band keeps clear of it."""
        accepts, rejects = (side.safe_cutoffs() for side in self._sides.values())
        if by_hand is None or by_hand == Bands():
            return widest_pair(self._sample, accepts, -rejects)
        accept, reject = by_hand.accept, by_hand.reject
        if accept is None and reject is not None:
            accept = min(accepts[accepts > reject].tolist(), default=None)
        if reject is None and accept is not None:
            reject = max((-rejects[-rejects < accept]).tolist(), default=None)
        return Bands(accept, reject, tuple(x for x in SIDES if by_hand.cutoff(x) is not None))

    def certifies(self, side: Side) -> bool:
        """Whether this side would have a band, if the other left room for it."""
        return bool(len(self._sides[side].safe_cutoffs()))

    def base_rate(self, side: Side) -> float:
        """The precision of giving every case this verdict."""
        return self._sides[side].base_rate

    def labels_needed(self, side: Side) -> int | None:
        """About how many cases like these would give the band; None if ten times would not."""
        search = self._sides[side]
        growth = next((times for times in _GROWTHS if len(search.safe_cutoffs(times))), None)
        if growth is None:
            return None
        needed = math.ceil(len(self._sample) * growth)
        unit = 10 ** max(len(str(needed)) - 2, 0)  # two digits are all that a forecast has
        return int(math.ceil(needed / unit) * unit)

    def lower_precision(self, side: Side) -> float | None:
        """The highest round precision, short of the one asked for, that would give a band."""
        search = self._sides[side]
        lower = (x for x in _PRECISIONS if search.base_rate < x < search.precision)
        return next((x for x in lower if len(replace(search, precision=x).safe_cutoffs())), None)


def certified_bands(
    sample: Sample, precision: float = 0.9, confidence: float = DEFAULT_CONFIDENCE
) -> Bands:
    return BandSearch(sample, precision, confidence).bands()


def falls_short(right: int, decided: int, precision: float) -> bool:
    """Whether so few right decisions show, at the usual confidence, that the precision is lower."""
    from scipy.special import bdtr

    return decided > 0 and float(bdtr(right, decided, precision)) < 1 - DEFAULT_CONFIDENCE


def fewest_issues(precision: float, confidence: float, wrong_weight: float = 1) -> int:
    """How many issues a band must hold to pass even when it makes no error."""
    odds_of_error = (1 - precision) / (precision * wrong_weight)
    return math.ceil(-math.log(1 - confidence) / math.log1p(odds_of_error))


def p_value(amounts: Floats, worst: float, copies: float = 1) -> float:
    """Gaffke's finite-sample test that bounded, independent amounts have a mean below zero.

    It is the chance that the amounts, and one more of the worst possible size, add up to over zero
    when each is given an exponential random weight. It assumes nothing about their distribution.
    For amounts of two values, such as one attempt an issue, it is the exact binomial test.

    With `copies`, each amount is taken to have been seen that many times.
    """
    values, times = np.unique(amounts, return_counts=True)
    values, counts = np.append(values, worst), np.append(times * copies, 1)
    values /= np.sqrt(counts @ values**2)

    # Gil-Pelaez inversion of the sum's characteristic function, by the trapezoid rule in log t.
    # The integrand oscillates faster as the sum's mean moves from zero.
    step = 0.5 / max(abs(counts @ values), 5)
    terms = np.outer(np.exp(np.arange(-18, 12, step)), values)
    phase, log_size = np.arctan(terms) @ counts, -np.log1p(terms**2) @ counts / 2
    return float(np.clip(0.5 + np.sin(phase) @ np.exp(log_size) * step / np.pi, 0, 1))
