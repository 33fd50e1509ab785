"""Hands a row to the verdict rule, and writes the answer into it."""

from collections.abc import Collection
from dataclasses import replace
from typing import Literal, NamedTuple

from pytest_patchverdict import verdict
from pytest_patchverdict.study.engine._arms import ARMS, arm_spec
from pytest_patchverdict.study.engine._row import Row
from pytest_patchverdict.study.stats import Bands
from pytest_patchverdict.verdict import Decision, Grounds


class Decider(NamedTuple):
    arm: str | None  # None when several arms of the user's own ran, and none of ours
    bands: Bands = Bands()
    by_proof: bool = False

    def decide(self, row: Row, no_fix: Literal["empty", "documents"] | None = None) -> None:
        """Fill in the row's verdict and its reasons."""
        row.deciding_arm = self.arm
        row.probability = row.scores.get(self.arm or "")
        grounds = replace(
            _facts_of(row),
            error=self._error(row),
            by_proof=self.by_proof,
            proof=row.proof_verdict and Decision(row.proof_verdict, row.proof_reason or ""),
            arm=self.arm,
            probability=row.probability,
            bands=self.bands,
            no_fix=no_fix,
        )
        row.verdict, why = verdict.decide(grounds)
        row.reasons = [why, *row.arm_reasons.get(self.arm or "", [])]

    def _error(self, row: Row) -> str | None:
        if self.by_proof:
            failed = [arm for arm in row.errors if arm_spec(arm).needs_checkout or arm == "critic"]
            return _unanswered(row, failed[0]) if failed else None
        if self.arm is None:
            return "No arm decides: run one of yours alone, or name one by a calibration."
        return _unanswered(row, self.arm) if row.score(self.arm) is None else None


def hard_fact(row: Row) -> str | None:
    return verdict.hard_fact(_facts_of(row))


def _facts_of(row: Row) -> Grounds:
    return Grounds(
        findings=row.findings,
        is_on_record=not row.unknown_patch,
        applies=row.patch_applied,
        parses=row.source_parses,
    )


def _unanswered(row: Row, arm: str) -> str:
    why = "it gave no score" if row.is_answered_by(arm) else "not run"
    return f"No answer from {arm}: {row.errors.get(arm, why)}"


def best_informed(arms: Collection[str]) -> str | None:
    """An arm of the user's own decides only when it is alone."""
    ours = [name for name in ARMS if name in arms]
    return ours[-1] if ours else next(iter(arms)) if len(arms) == 1 else None
