"""A proposed step, and the receipt of its review. Stored names follow jev-harness's receipts."""

from typing import Literal

from msgspec import UNSET, Struct, UnsetType

from pytest_patchverdict.findings import Finding

RECEIPT_VERSION = 1

Verdict = Literal["permit", "proposal_only", "reject", "unavailable"]
Side = Literal["good", "bad"]


class Submission(Struct, frozen=True, kw_only=True):
    """All that a review may see."""

    task: str
    files: dict[str, str]  # path to whole content
    evidence: tuple[str, ...] = ()
    proposal: object  # as the agent gave it: validation checks its shape


class Proposal(Struct, frozen=True, kw_only=True):
    tool: str
    path: str
    patch: str | None = None
    rationale: str
    evidence: tuple[str, ...]


class Validation(Struct, frozen=True):
    ok: bool
    errors: tuple[str, ...] = ()


class Reading(Struct, frozen=True):
    probability: float  # of yes
    answer: Literal["yes", "no"]
    confidence: float


class Review(Struct, frozen=True, kw_only=True, rename="camel"):
    model: str | None = None  # the id that answered
    source: Literal["jev", "mock"]  # "jev" is any live route; see `real_jev`
    real_jev: bool = False
    latency_ms: float | None = None
    answers: dict[str, Reading] | None = None
    error: str | None = None
    # True when the model only wrote its probabilities down. It is otherwise left out, so that
    # the digests of receipts from before this field still hold.
    stated: bool | UnsetType = UNSET


class Execution(Struct, frozen=True, kw_only=True):
    applied: bool = False
    status: Literal["withheld", "recorded_pending"]
    note: str = "Nothing was applied or run. A verdict is evidence, not permission."


class Receipt(Struct, frozen=True, kw_only=True, rename="camel"):
    """The record of one review. `verdict` and `reason` are the outcome."""

    schema_version: int = RECEIPT_VERSION
    verdict: Verdict
    reason: str
    notes: tuple[Finding, ...] = ()  # these never change the verdict
    threshold: float
    question_set_version: int
    fixture_id: str | None = None
    arm: Side | None = None
    mode: Literal["plus_jev"] = "plus_jev"
    proposer: Literal["caller", "fixture"] = "caller"
    proposal: object
    validation: Validation
    jev: Review | None  # None when nothing was asked
    at: str  # UTC, ISO 8601
    execution: Execution
