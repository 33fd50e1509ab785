"""The one rule that gives a verdict, from checks, findings and bands. It runs nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from msgspec import Struct

from pytest_patchverdict.findings import Finding, holding_up

Verdict = Literal["accept", "reject", "review"]
Effect = Literal[
    "rejects",
    "holds",  # it stops an accept
    "shows",  # it shows the fix
    "lacks",  # it does not, which matters only if no other check does
    "limits",  # an accept must mention it
]

_MAX_REASONS = 2
_PARTIAL = "That does not prove the whole issue fixed: a partial fix can pass such tests."


class Item(Struct, frozen=True, omit_defaults=True):
    """One line under a check."""

    text: str
    test: str | None = None  # a test that the patch's author has to look at
    code: str = ""  # a block to quote


class Check(Struct, frozen=True, omit_defaults=True):
    """One line of a proof."""

    name: str
    outcome: Literal["passed", "failed", "unknown"]
    detail: str
    items: list[Item] = []
    effect: Effect | None = None
    reason: str = ""  # what the verdict says of that effect


class Decision(NamedTuple):
    verdict: Verdict
    reason: str


class CutOffs(Protocol):
    @property
    def accept(self) -> float | None: ...
    @property
    def reject(self) -> float | None: ...
    def is_by_hand(self, side: Literal["accept", "reject"]) -> bool: ...


@dataclass(frozen=True, kw_only=True)
class Grounds:
    """All that a verdict may rest on."""

    findings: Sequence[Finding] = ()
    is_on_record: bool = True  # the patch
    applies: bool | None = None
    parses: bool | None = None
    error: str | None = None  # why something that should decide gave no answer
    by_proof: bool = False
    proof: Decision | None = None
    arm: str | None = None
    probability: float | None = None
    bands: CutOffs | None = None
    no_fix: Literal["empty", "documents"] | None = None  # only where the user allows that


def decide(grounds: Grounds) -> Decision:
    decision = _proven(grounds) if grounds.by_proof else _scored(grounds)
    is_excused = grounds.no_fix == "empty" or (grounds.no_fix and not grounds.by_proof)
    if not is_excused:
        return decision
    what = "Nothing" if grounds.no_fix == "empty" else "Nothing but documents or tests"
    if codes := holding_up(grounds.findings):
        return Decision("review", f"{what} changed, but a person should check: {', '.join(codes)}.")
    return Decision("review", f"{what} changed, so there is no fix to judge.")


def by_checks(checks: Sequence[Check]) -> Decision:
    """Accept when some check shows the fix and none holds it up."""

    def reasons(effect: Effect) -> list[str]:
        return list(dict.fromkeys(check.reason for check in checks if check.effect == effect))

    if rejections := reasons("rejects"):
        return Decision("reject", " ".join(rejections))
    shown = reasons("shows")
    missing = reasons("holds") + ([] if shown else reasons("lacks"))
    if missing or not shown:
        return Decision("review", " ".join(missing[:_MAX_REASONS]) or "No test shows the fix.")
    return Decision("accept", " ".join([shown[0], *reasons("limits"), _PARTIAL]))


def hard_fact(grounds: Grounds) -> str | None:
    """What rejects a patch whatever it scores."""
    codes = {finding.code for finding in grounds.findings}
    if "no_source_change" in codes:
        return "The patch changes no source file."
    if grounds.applies is False and "malformed_patch" not in codes:
        return "The patch does not apply to its base commit."
    if grounds.parses is False:
        return "The patch leaves source that no longer parses."
    return None


def _proven(grounds: Grounds) -> Decision:
    proof = grounds.proof
    if proof is None or (grounds.error and proof.verdict == "accept"):
        return Decision("review", grounds.error or "The proof did not run.")
    return proof


def _scored(grounds: Grounds) -> Decision:
    if why := hard_fact(grounds):
        return Decision("reject", why)
    if grounds.error:
        return Decision("review", grounds.error)
    # A score for a patch that we have not seen is no ground for acting.
    if any(finding.code == "malformed_patch" for finding in grounds.findings):
        return Decision("review", "The patch cannot be read as a diff.")
    if not grounds.is_on_record:
        return Decision("review", "The patch is not on record.")
    decision = _by_bands(grounds.probability, grounds.bands, grounds.arm)
    if decision.verdict != "reject" and (codes := holding_up(grounds.findings)):
        return Decision("review", f"Whatever the score, a person should check: {', '.join(codes)}.")
    return decision


def _by_bands(p: float | None, bands: CutOffs | None, arm: str | None) -> Decision:
    if p is None or bands is None or (bands.accept is None and bands.reject is None):
        return Decision("review", f"Nothing is proven, and {arm} has no calibrated cut-off.")

    def edge(side: Literal["accept", "reject"]) -> str:
        doubt = ", set by hand and uncertified" if bands.is_by_hand(side) else ""
        return f"{getattr(bands, side):.2f}{doubt}"

    if bands.reject is not None and p <= bands.reject:
        return Decision("reject", f"{p:.2f} is in the reject band (up to {edge('reject')}).")
    if bands.accept is None:
        return Decision("review", f"{p:.2f} is above the reject band, and there is no accept band.")
    if p >= bands.accept:
        return Decision("accept", f"{p:.2f} is in the accept band (from {edge('accept')}).")
    return Decision("review", f"{p:.2f} is short of the accept band (from {edge('accept')}).")
