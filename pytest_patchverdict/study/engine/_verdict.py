"""From a row's scores and findings to accept, reject or review."""

from collections.abc import Collection
from typing import Literal, NamedTuple

from pytest_patchverdict.findings import INTEGRITY_CODES
from pytest_patchverdict.study.engine._arms import ARMS
from pytest_patchverdict.study.engine._row import Row, Verdict
from pytest_patchverdict.study.stats import Bands


class Decider(NamedTuple):
    arm: str | None  # None when several arms of the user's own ran, and none of ours
    bands: Bands = Bands()
    by_proof: bool = False

    def decide(self, row: Row) -> None:
        """Fill in the row's verdict and its reasons."""
        row.deciding_arm = self.arm
        row.probability = row.scores.get(self.arm or "")
        row.verdict, why = _proven(row) if self.by_proof else self._scored(row)
        row.reasons = [why, *row.arm_reasons.get(self.arm or "", [])]

    def _scored(self, row: Row) -> tuple[Verdict, str]:
        if why := hard_fact(row):
            return "reject", why
        codes = {finding.code for finding in row.findings}
        if self.arm is None:
            return "review", "No arm decides: run one of yours alone, or name one by a calibration."
        if row.score(self.arm) is None:
            return "review", _unanswered(row, self.arm)
        # A score for a patch that we have not seen is no ground for acting.
        if "malformed_patch" in codes:
            return "review", "The patch cannot be read as a diff."
        if row.unknown_patch:
            return "review", "The patch is not on record."
        verdict, why = self._band(row.probability)
        if verdict != "reject" and (
            integrity := sorted(codes & {*INTEGRITY_CODES, "conflict_markers"})
        ):
            return "review", f"Whatever the score, a person should check: {', '.join(integrity)}."
        return verdict, why

    def _band(self, p: float | None) -> tuple[Verdict, str]:
        accept, reject = self.bands.accept, self.bands.reject
        if p is None or (accept is None and reject is None):
            return "review", f"Nothing is proven, and {self.arm} has no calibrated cut-off."
        if reject is not None and p <= reject:
            return "reject", f"{p:.2f} is in the reject band (up to {self._edge('reject')})."
        if accept is None:
            return "review", f"{p:.2f} is above the reject band, and there is no accept band."
        if p >= accept:
            return "accept", f"{p:.2f} is in the accept band (from {self._edge('accept')})."
        return "review", f"{p:.2f} is short of the accept band (from {self._edge('accept')})."

    def _edge(self, side: Literal["accept", "reject"]) -> str:
        doubt = ", set by hand and uncertified" if self.bands.is_by_hand(side) else ""
        return f"{self.bands.cutoff(side):.2f}{doubt}"


def hard_fact(row: Row) -> str | None:
    """What rejects the patch whatever it scores."""
    codes = {finding.code for finding in row.findings}
    if "no_source_change" in codes:
        return "The patch changes no source file."
    if row.patch_applied is False and "malformed_patch" not in codes:
        return "The patch does not apply to its base commit."
    if row.source_parses is False:
        return "The patch leaves source that no longer parses."
    return None


def _proven(row: Row) -> tuple[Verdict, str]:
    if row.proof_verdict is None:
        return "review", _unanswered(row, "replay")
    return row.proof_verdict, row.proof_reason or ""


def _unanswered(row: Row, arm: str) -> str:
    why = "it gave no score" if row.is_answered_by(arm) else "not run"
    return f"No answer from {arm}: {row.errors.get(arm, why)}"


def best_informed(arms: Collection[str]) -> str | None:
    """An arm of the user's own decides only when it is alone."""
    ours = [name for name in ARMS if name in arms]
    return ours[-1] if ours else next(iter(arms)) if len(arms) == 1 else None
