"""The shape of a result file's `summary`."""

from typing import Any

from msgspec import Struct

from pytest_patchverdict.study.results._usage import ArmUsage

Interval = tuple[float, float]

BASELINE = "fewer steps"  # ranks a shorter run higher, and looks at nothing else


class Ranking(Struct, kw_only=True):
    cases: int
    auroc: float | None = None
    auroc_ci: Interval | None = None


class BestPick(Struct, kw_only=True):
    """Shares of issues resolved, over the issues with several attempts."""

    issues: int
    attempts: float
    picked: float
    random: float
    perfect: float
    gain_ci: Interval | None
    mixed_issues: int | None = None  # with both outcomes, the only ones where a pick matters


class AgainstBestAgent(Struct, kw_only=True):
    """Shares of issues resolved, over those that the best agent and some other agent tried."""

    agent: str
    issues: int
    alone: float  # by that agent
    picked: float
    perfect: float
    gain_ci: Interval  # of picked minus alone


class ArmSummary(Struct, kw_only=True):
    answered: int = 0
    errors: int = 0
    labelled: int = 0
    auroc: float | None = None
    auroc_ci: Interval | None = None
    brier: float | None = None
    ece: float | None = None
    correct: int = 0  # at 0.5
    decided: int = 0  # every labelled case, except those that `code` leaves unknown
    accuracy: float | None = None
    note: str | None = None  # why a figure is missing
    # From here on empty patches, which are free negatives, are left out.
    without_empty: Ranking | None = None
    within_agent: Ranking | None = None  # the mean of `agents`, weighted by their cases
    agents: dict[str, Ranking] = {}
    same_issue: Ranking | None = None
    best_of_n: BestPick | None = None
    against_best_agent: AgainstBestAgent | None = None  # an empty patch is a failure here
    usage: ArmUsage | None = None


class Comparison(Struct, kw_only=True):
    """Two arms on the labelled cases that both answered."""

    first: str
    second: str
    cases: int
    only_first: int  # right at 0.5
    only_second: int
    mcnemar_p: float
    auroc_difference: float | None
    auroc_difference_ci: Interval | None


class Dataset(Struct, kw_only=True):
    subset: str
    cases: int
    labelled: int
    resolved: int
    issues: int
    empty_patches: int
    limit: int | None
    plan: dict[str, Any] | None


class CodeRule(Struct, kw_only=True):
    accept: int
    reject: int
    unknown: int
    decided_correct: str
    resolved_accepts: int | None = None


class PassSummary(Struct, kw_only=True):
    dataset: Dataset
    code_rule: CodeRule
    arms: dict[str, ArmSummary]
    mcnemar: Comparison | None  # one_call against staged
    verdicts: dict[str, int]
    wrong_verdicts: dict[str, int] | None  # among labelled cases
    findings: dict[str, int]  # cases with each code, the commonest first
    baseline: ArmSummary | None = None  # on the labelled cases whose run is on record
    against_baseline: Comparison | None = None  # the deciding arm, or else the best

    @property
    def rankers(self) -> dict[str, ArmSummary]:
        return self.arms | ({BASELINE: self.baseline} if self.baseline else {})
