"""The result file: the study's schema version 2, with our own fields added to it."""

from typing import Any, Literal

from msgspec import Struct

from pytest_patchverdict.facts import Finding
from pytest_patchverdict.providers import Call
from pytest_patchverdict.stats import Bands

# From the least informed to the best: the last one that ran decides.
ARMS = ("code", "staged", "one_call", "evidence", "informed", "consensus", "replay")
MODEL_ARMS = ("one_call", "staged", "informed")
FORMAT_VERSION = 1

Verdict = Literal["accept", "reject", "review"]

_CODE_SCORES = {"reject": 0.0, "unknown": 0.5, "accept": 1.0}


class Metrics(Struct, kw_only=True):
    requests: int = 0
    completed_requests: int = 0
    unknown_usage_requests: int = 0
    input_tokens: int | None = None
    output_tokens: int | None = None
    median_latency_ms: float | None = None
    wall_s: float | None = None
    cost_usd: float | None = None
    cost_basis: str | None = None
    reported_cost_usd: float | None = None


class Row(Struct, kw_only=True):
    id: str
    resolved: bool | None = None
    repeat: int = 1
    task_id: str | None = None
    repo: str | None = None
    agent: str | None = None
    verdict: Verdict | None = None  # None in the study's own files
    deciding_arm: str | None = None
    probability: float | None = None  # the deciding arm's p
    uncalibrated: float | None = None  # what that p was before --pv-calibration replaced it
    best: bool | None = None  # among the attempts at its issue, when all of them were scored
    reasons: list[str] = []  # why this verdict, then what moved the deciding arm
    findings: list[Finding] = []
    last_test: Literal["passed", "failed", "unknown", "none"] | None = None
    empty_patch: bool = False
    unknown_patch: bool = False
    code: Literal["accept", "reject", "unknown"] | None = None
    gate_rejected: bool | None = None
    p_one_call: float | None = None
    p_staged: float | None = None
    p_evidence: float | None = None
    p_informed: float | None = None
    p_consensus: float | None = None
    p_replay: float | None = None
    failure_mode: str | None = None
    risk: float | None = None
    informed_answers: dict[str, float] | None = None
    patch_applied: bool | None = None  # by replay; None when it was not tried
    replay: dict[str, Any] | None = None  # replay's signals
    metrics_one_call: Metrics | None = None
    metrics_staged: Metrics | None = None
    metrics_informed: Metrics | None = None
    arm_reasons: dict[str, list[str]] = {}
    errors: dict[str, str] = {}  # by arm

    def score(self, arm: str) -> float | None:
        """The arm's score, if it answered. `code` ranks reject below unknown below accept."""
        if arm == "code":
            return _CODE_SCORES.get(self.code or "")
        score: float | None = getattr(self, f"p_{arm}")
        return score


class Stop(Struct, kw_only=True):
    """Why an invocation ended early, with each detail only where it was recorded."""

    failure_class: str | None = None
    message: str | None = None
    http_status: int | None = None
    started: str | None = None
    stopped: str | None = None
    completed_pairs: int | None = None
    requests: int | None = None
    completed_requests: int | None = None


class Result(Struct, kw_only=True):
    """One pass."""

    schema_version: int = 2
    project: str = "patch-verdict"
    format_version: int | None = None  # of our added fields; None in the study's own files
    subset: str = "all"
    repeat: int = 1
    limit: int | None = None
    filter: str | None = None  # such as "-k staged"; None for a whole pass
    campaign: str | None = None
    timestamp: str = ""
    status: Literal["complete", "partial"] = "complete"
    label: str = ""  # the route, in words
    mode: Literal["code", "mock", "live"] = "code"
    provider: str = "offline"
    model: str | None = None  # as requested
    answered_by: list[str] = []  # the model ids that the server reported
    real_jev: bool | None = None
    demonstration: bool = False  # the bundled cases
    revealed_tests: bool = False
    arms: list[str] = []
    deciding_arm: str | None = None
    bands: Bands | None = None  # that it decided by
    settings: dict[str, Any] = {}  # passes are repeats only when these are equal
    cases_path: str | None = None  # relative to the result file's folder
    input_hashes: dict[str, str] = {}
    source_hashes: dict[str, str] = {}
    original_source_hashes: dict[str, str] | None = None
    resumed_after: Stop | None = None
    call_cap: int | None = None
    policy: dict[str, Any] = {}
    stop: Stop | None = None  # of a partial pass
    stops: list[Stop] = []  # of every invocation that stopped, in order
    summary: dict[str, Any] = {}
    metrics: Metrics | None = None
    wall_s: float | None = None
    rows: list[Row] = []
    calls: list[Call] = []
