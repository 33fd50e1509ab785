"""Fits a calibration to a labelled pass."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from pytest_patchverdict._errors import InputError
from pytest_patchverdict.engine import (
    MODEL_ARMS,
    Calibration,
    Row,
    arm_spec,
    conditions_of,
    hard_fact,
)
from pytest_patchverdict.facts import INTEGRITY_CODES
from pytest_patchverdict.results._accuracy import arm_sample, scored_rows
from pytest_patchverdict.results._frozen import uncalibrated
from pytest_patchverdict.results._marks import marks
from pytest_patchverdict.results._types import Result
from pytest_patchverdict.stats import BandSearch, Sample, fit_scaling, weight_for_rate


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
