"""Bands chosen on a labelled pass: saved as a calibration, or tried on other cases."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from pytest_patchverdict._errors import InputError
from pytest_patchverdict.findings import INTEGRITY_CODES
from pytest_patchverdict.study.engine import (
    MODEL_ARMS,
    Calibration,
    Row,
    arm_spec,
    by_rank,
    conditions_of,
    hard_fact,
)
from pytest_patchverdict.study.results._accuracy import arm_sample, issue_of, scored_rows
from pytest_patchverdict.study.results._marks import arm_marks
from pytest_patchverdict.study.results._types import Result
from pytest_patchverdict.study.stats import (
    DEFAULT_CONFIDENCE,
    STUDY_PRECISION,
    Bands,
    BandSearch,
    Decisions,
    Flags,
    Isotonic,
    Sample,
    Scaling,
    apply_bands,
    auroc_estimate,
    certified_bands,
    count_decisions,
    cross_validate,
    fit_scaling,
    held_out_brier,
    inside,
    look_alike,
    study_bands,
    weight_for_rate,
)

UNSCALED = Isotonic([(0.0, 0.0), (1.0, 1.0)])

_FEWEST_ISSUES = 10  # with each outcome: the usual rule for fitting a logistic slope
_FLAT_AUROC, _USEFUL_AUROC = 0.55, 0.6


class Aim(NamedTuple):
    """What the bands are asked to do."""

    accept_precision: float = STUDY_PRECISION
    reject_precision: float = STUDY_PRECISION
    confidence: float = DEFAULT_CONFIDENCE
    resolve_rate: float | None = None  # of the runs to be judged, if the labelled ones differ
    by_hand: Bands = Bands()

    def weight(self, sample: Sample) -> float:
        """What a resolved case counts for."""
        is_moved = self.resolve_rate and sample.has_both_classes
        return weight_for_rate(sample, self.resolve_rate or 0) if is_moved else 1.0

    def search(self, sample: Sample, acceptable: Flags) -> BandSearch:
        return BandSearch(
            sample,
            self.accept_precision,
            self.confidence,
            reject_precision=self.reject_precision,
            resolved_weight=self.weight(sample),
            acceptable=acceptable,
        )


class Fitted(NamedTuple):
    calibration: Calibration
    raw: Sample
    scaled: Sample
    left_out: int  # labelled cases whose verdict no band would have changed
    search: BandSearch
    cautions: list[str]
    by_agent: dict[str, Decisions]  # what the bands decide
    brier: tuple[float, float] | None  # raw and rescaled, held out; None if nothing was fitted


def calibrate(result: Result, arm: str, aim: Aim) -> Fitted:
    scoring = [name for name in result.arms if arm_spec(name).gives_probability]
    if arm not in scoring:
        usable = ", ".join(scoring) or "none"
        raise InputError(f"{arm} gave no probability in this pass; the arms that did: {usable}")
    rows = _open_rows(result, arm)
    raw = arm_sample(rows, arm)
    scaling: Scaling = UNSCALED
    brier = None
    resolved, unresolved = (raw.where(side).issue_count for side in (raw.labels, ~raw.labels))
    if min(resolved, unresolved) >= _FEWEST_ISSUES:
        brier = held_out_brier(raw, aim.weight(raw))
        if brier[1] < brier[0] and not _is_order_unknown(raw):
            scaling = fit_scaling(raw, aim.weight(raw))
    elif aim.by_hand == Bands():
        raise InputError(
            f"a calibration needs both resolved and unresolved cases, each at {_FEWEST_ISSUES} "
            f"issues or more, and this pass has {resolved:,} and {unresolved:,} that {arm} would "
            "decide; give more labels with --labels, or set cut-offs by hand with --accept-from "
            "and --reject-up-to"
        )
    scaled = Sample.of([scaling.apply(p) for p in raw.scores], raw.labels, raw.issues)
    search = aim.search(scaled, _acceptable(rows))
    cautions = arm_marks(result, arm, rows) | _chosen_labels(result, arm)
    attempts = Counter(row.task_id for row in result.rows)
    calibration = Calibration(
        arm=arm,
        settings=result.tied_settings(arm),
        conditions=conditions_of(
            arm,
            result.original_source_hashes or result.source_hashes,
            attempts=[attempts[row.task_id] if row.task_id else 1 for row in result.rows],
            replay=result.settings if any(row.replay is not None for row in result.rows) else None,
        ),
        answered_by=result.answered_by if arm in MODEL_ARMS else [],
        marks=list(cautions),
        precision=min(aim.accept_precision, aim.reject_precision),
        accept_precision=aim.accept_precision,
        reject_precision=aim.reject_precision,
        confidence=aim.confidence,
        resolve_rate=aim.resolve_rate,
        scaling=scaling,
        bands=search.bands(aim.by_hand),
    )
    left_out = len(scored_rows(result.rows, arm)) - len(rows)
    accepted, rejected = inside(calibration.bands, scaled.scores)
    by_agent = _by_agent(rows, scaled.labels, accepted & _acceptable(rows), rejected)
    said = list(cautions.values())
    return Fitted(calibration, raw, scaled, left_out, search, said, by_agent, brier)


def _is_order_unknown(sample: Sample) -> bool:
    """Then a fit would give every case one score, though their order may be worth keeping."""
    auroc, interval = auroc_estimate(sample) or (0.5, None)
    return auroc < _FLAT_AUROC and (interval is None or interval[1] > _USEFUL_AUROC)


def _by_agent(rows: Sequence[Row], *labels_and_verdicts: Flags) -> dict[str, Decisions]:
    agents = np.array([row.agent or "" for row in rows])
    return {
        agent: count_decisions(*(flags[agents == agent] for flags in labels_and_verdicts))
        for agent in sorted({row.agent for row in rows if row.agent})
    }


class CrossCheck(NamedTuple):
    """The bands that `calibrate` would find, and how bands so found do on issues left out."""

    arm: str
    search: BandSearch  # on all the labelled cases
    bands: Bands  # on the arm's own scores
    certified: Decisions
    by_agent: dict[str, Decisions]  # the same decisions
    study: Decisions
    doubt: str | None  # why these cases may flatter any band


def cross_check(result: Result, arm: str, resolve_rate: float | None) -> CrossCheck | None:
    rows, aim = _open_rows(result, arm), Aim(resolve_rate=resolve_rate)
    sample, acceptable = arm_sample(rows, arm), _acceptable(rows)
    if not (arm_spec(arm).gives_probability and sample.has_both_classes):
        return None

    def decide(*, certify: bool) -> tuple[Flags, Flags]:
        def choose(seen: Flags) -> Bands:
            part = sample.where(seen)
            return aim.search(part, acceptable[seen]).bands() if certify else study_bands(part)

        accepted, rejected = cross_validate(sample, choose)
        return accepted & acceptable, rejected

    held_out = sample.labels, *decide(certify=True)
    search = aim.search(sample, acceptable)
    cautions = arm_marks(result, arm, rows) | _chosen_labels(result, arm)
    return CrossCheck(
        arm,
        search,
        search.bands(),
        certified=count_decisions(*held_out),
        by_agent=_by_agent(rows, *held_out),
        study=count_decisions(sample.labels, *decide(certify=False)),
        doubt=cautions.get("training data") or cautions.get("chosen labels"),
    )


def _open_rows(result: Result, arm: str) -> list[Row]:
    """The labelled rows that a band would decide. Empty patches would flatter a reject band."""
    return [row for row in scored_rows(uncalibrated(result.rows), arm) if _is_open(row)]


def _is_open(row: Row) -> bool:
    is_unread = row.unknown_patch or "malformed_patch" in _codes(row)
    return not (hard_fact(row) or is_unread or row.gate_rejected)


def _acceptable(rows: Sequence[Row]) -> Flags:
    return np.array([INTEGRITY_CODES.isdisjoint(_codes(row)) for row in rows], dtype=bool)


def _codes(row: Row) -> set[str]:
    return {finding.code for finding in row.findings}


def _chosen_labels(result: Result, arm: str) -> dict[str, str]:
    rows = [row for row in uncalibrated(result.rows) if arm in row.scores and _is_open(row)]
    is_labelled = np.array([row.resolved is not None for row in rows], dtype=bool)
    runs = Sample.of([row.scores[arm] for row in rows], is_labelled, list(map(issue_of, rows)))
    if is_labelled.all() or look_alike(runs, is_labelled):
        return {}
    return {
        "chosen labels": "The labelled cases score differently from the rest, so they are no "
        "random sample and the bands may not keep their precision. Label cases in random order."
    }


class BandCheck(NamedTuple):
    """Frozen bands on the labelled cases of another pass."""

    decisions: Decisions
    seen: int  # cases left out, because the bands were chosen on their issues
    carried: bool  # to another route, model or weights, where the scores mean something else


class Frozen(NamedTuple):
    dev: Result
    arm: str
    rule: str
    bands: Bands
    on_dev: Decisions

    def tried_on(self, other: Result) -> BandCheck | None:
        """None if the pass has no new labelled case, or only one of the two is a mock."""
        if self.arm in MODEL_ARMS and (self.dev.mode == "mock") != (other.mode == "mock"):
            return None
        known = set(map(issue_of, scored_rows(self.dev.rows, self.arm)))
        rows = scored_rows(uncalibrated(other.rows), self.arm)
        new = [row for row in rows if issue_of(row) not in known]
        if not new:
            return None
        return BandCheck(
            apply_bands(self.bands, arm_sample(new, self.arm)),
            seen=len(rows) - len(new),
            carried=self.dev.tied_settings(self.arm) != other.tied_settings(self.arm),
        )


def freeze(dev: Result) -> Iterator[Frozen]:
    """The 90% bands of each arm that gives a probability, by the study's rule and by ours."""
    rows = uncalibrated(dev.rows)
    for arm in by_rank(dev.arms):
        if arm_spec(arm).gives_probability and (sample := arm_sample(rows, arm)).has_both_classes:
            for rule, choose in (("study", study_bands), ("certified", certified_bands)):
                bands = choose(sample, STUDY_PRECISION)
                yield Frozen(dev, arm, rule, bands, apply_bands(bands, sample))


def uncalibrated(rows: Sequence[Row]) -> list[Row]:
    """The rows with the scores that their arms gave, whatever --pv-calibration made of them."""
    return [
        replace(row, uncalibrated=None, scores=row.scores | {row.deciding_arm: row.uncalibrated})
        if row.uncalibrated is not None and row.deciding_arm
        else row
        for row in rows
    ]
