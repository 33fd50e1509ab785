"""From a row's scores and findings to accept, reject or review."""

from collections.abc import Collection
from typing import NamedTuple

from pytest_patchverdict.engine._arms import ARMS
from pytest_patchverdict.engine._row import Row, Verdict
from pytest_patchverdict.facts import INTEGRITY_CODES
from pytest_patchverdict.stats import Bands


class Decider(NamedTuple):
    arm: str
    bands: Bands

    def decide(self, row: Row) -> None:
        """Fill in the row's verdict and its reasons."""
        row.deciding_arm = self.arm
        row.probability = None if self.arm == "code" else row.score(self.arm)
        row.verdict, why = self._verdict(row)
        row.reasons = [why, *row.arm_reasons.get(self.arm, [])]

    def _verdict(self, row: Row) -> tuple[Verdict, str]:
        codes = {finding.code for finding in row.findings}
        if "no_source_change" in codes:
            return "reject", "The patch changes no source file."
        if row.patch_applied is False and "malformed_patch" not in codes:
            return "reject", "The patch does not apply to its base commit."
        if row.score(self.arm) is None:
            return "review", f"No answer from {self.arm}: {row.errors.get(self.arm, 'not run')}"
        # A score for a patch that we have not seen is no ground for acting.
        if "malformed_patch" in codes:
            return "review", "The patch cannot be read as a diff."
        if row.unknown_patch:
            return "review", "The patch is not on record."
        verdict, why = self._band(row.probability)
        if verdict != "reject" and (integrity := sorted(codes & INTEGRITY_CODES)):
            return "review", f"Whatever the score, a person should check: {', '.join(integrity)}."
        return verdict, why

    def _band(self, p: float | None) -> tuple[Verdict, str]:
        accept, reject = self.bands.accept, self.bands.reject
        if p is None or (accept is None and reject is None):
            return "review", f"No fact settles it, and {self.arm} has no calibrated band."
        if reject is not None and p <= reject:
            return "reject", f"{p:.2f} is in the reject band (up to {reject:.2f})."
        if accept is None:
            return "review", f"{p:.2f} is above the reject band, and there is no accept band."
        if p >= accept:
            return "accept", f"{p:.2f} is in the accept band (from {accept:.2f})."
        return "review", f"{p:.2f} is short of the accept band (from {accept:.2f})."


def best_informed(arms: Collection[str]) -> str:
    return max(arms, key=list(ARMS).index)
