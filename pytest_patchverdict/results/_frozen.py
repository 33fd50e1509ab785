"""Bands chosen on one pass, frozen, and applied to another."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from pytest_patchverdict.engine import MODEL_ARMS, Row, arm_spec, by_rank
from pytest_patchverdict.results._accuracy import arm_sample, issue_of, scored_rows
from pytest_patchverdict.results._types import Result
from pytest_patchverdict.stats import (
    STUDY_PRECISION,
    Bands,
    Decisions,
    apply_bands,
    certified_bands,
    study_bands,
)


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
