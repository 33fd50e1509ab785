"""Bands chosen on a labelled pass: saved as a calibration, or tried on other cases."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from pytest_patchverdict._errors import InputError
from pytest_patchverdict.engine import (
    MODEL_ARMS,
    Calibration,
    Row,
    arm_spec,
    by_rank,
    conditions_of,
    hard_fact,
)
from pytest_patchverdict.facts import INTEGRITY_CODES
from pytest_patchverdict.results._accuracy import arm_sample, issue_of, scored_rows
from pytest_patchverdict.results._marks import marks
from pytest_patchverdict.results._types import Result
from pytest_patchverdict.stats import (
    STUDY_PRECISION,
    Bands,
    BandSearch,
    Decisions,
    Sample,
    apply_bands,
    certified_bands,
    fit_scaling,
    study_bands,
    weight_for_rate,
)


class Fitted(NamedTuple):
    calibration: Calibration
    raw: Sample
    scaled: Sample
    settled: int  # labelled cases left out, because no band would have decided them
    search: BandSearch


def calibrate(
    result: Result, arm: str, precision: float, confidence: float, resolve_rate: float | None
) -> Fitted:
    scoring = [name for name in result.arms if arm_spec(name).gives_probability]
    if arm not in scoring:
        usable = ", ".join(scoring) or "none"
        raise InputError(f"{arm} gave no probability in this pass; the arms that did: {usable}")
    labelled = scored_rows(uncalibrated(result.rows), arm)
    # Empty patches are free negatives, which would make any reject band look precise.
    rows = [row for row in labelled if not _is_settled(row)]
    raw = arm_sample(rows, arm)
    if not raw.has_both_classes:
        resolved = int(raw.labels.sum())
        raise InputError(
            "a calibration needs both resolved and unresolved cases, and this pass has "
            f"{resolved:,} and {len(raw) - resolved:,} that {arm} would decide"
        )
    weight = weight_for_rate(raw, resolve_rate) if resolve_rate else 1.0
    scaling = fit_scaling(raw, weight)
    scaled = Sample.of([scaling.apply(p) for p in raw.scores], raw.labels, raw.issues)
    acceptable = np.array([INTEGRITY_CODES.isdisjoint(_codes(row)) for row in rows])
    search = BandSearch(
        scaled, precision, confidence, resolved_weight=weight, acceptable=acceptable
    )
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
        marks=[mark for mark in marks(result) if mark != "mock" or arm in MODEL_ARMS],
        precision=precision,
        confidence=confidence,
        resolve_rate=resolve_rate,
        scaling=scaling,
        bands=search.bands(),
    )
    return Fitted(calibration, raw, scaled, len(labelled) - len(rows), search)


def _codes(row: Row) -> set[str]:
    return {finding.code for finding in row.findings}


def _is_settled(row: Row) -> bool:
    is_unread = row.unknown_patch or "malformed_patch" in _codes(row)
    return bool(hard_fact(row) or is_unread or row.gate_rejected)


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
