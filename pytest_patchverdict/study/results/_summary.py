"""A pass's summary, worked out from its rows and calls alone."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, get_args

import msgspec
from msgspec.structs import replace

from pytest_patchverdict.study.engine import MODEL_ARMS, Row, Verdict, by_rank
from pytest_patchverdict.study.results._figures import (
    ArmSummary,
    CodeRule,
    Comparison,
    Dataset,
    PassSummary,
)
from pytest_patchverdict.study.results._types import Result
from pytest_patchverdict.study.results._usage import arm_usage

_RIGHT_LABEL = {"accept": True, "reject": False}


def summarise(result: Result) -> dict[str, Any]:
    """The file's `summary`."""
    summary: dict[str, Any] = msgspec.to_builtins(measure_pass(result))
    return summary


def measure_pass(result: Result) -> PassSummary:
    rows = result.rows
    labelled = [row for row in rows if row.resolved is not None]
    verdicts = Counter(row.verdict for row in rows if row.verdict)
    findings = Counter(code for row in rows for code in {each.code for each in row.findings})
    summary = PassSummary(
        dataset=Dataset(
            subset=result.subset,
            cases=len(rows),
            labelled=len(labelled),
            resolved=sum(bool(row.resolved) for row in labelled),
            issues=len({row.task_id or row.id for row in rows}),
            empty_patches=sum(row.empty_patch for row in rows),
            limit=result.limit,
            plan=result.summary.get("dataset", {}).get("plan"),
        ),
        code_rule=_code_rule(rows),
        arms={arm: _measure_arm(result, labelled, arm) for arm in by_rank(result.arms)},
        mcnemar=_model_arms_compared(result, labelled),
        verdicts={name: verdicts[name] for name in get_args(Verdict)},
        wrong_verdicts=_wrong_verdicts(labelled) if labelled and verdicts else None,
        findings=dict(sorted(findings.items(), key=lambda item: (-item[1], item[0]))),
    )
    if any(row.steps is not None for row in labelled):
        from pytest_patchverdict.study.results._accuracy import measure_baseline

        best = max(summary.arms, key=lambda arm: summary.arms[arm].auroc or 0, default=None)
        arm = result.deciding_arm if result.deciding_arm in summary.arms else best
        summary.baseline, summary.against_baseline = measure_baseline(labelled, arm)
    if not rows and result.format_version is None:
        _take_stored_counts(summary, result.summary)
    return summary


def _take_stored_counts(summary: PassSummary, stored: dict[str, Any]) -> None:
    """The study's offline passes have no rows, and keep their counts in the summary alone."""
    try:
        rule = msgspec.convert(stored.get("code_rule"), CodeRule, strict=False)
        correct, decided = map(int, rule.decided_correct.split("/"))
        resolved = msgspec.convert(stored.get("dataset", {}).get("resolved"), int, strict=False)
    except (msgspec.ValidationError, ValueError):
        return
    cases = rule.accept + rule.reject + rule.unknown
    summary.dataset = replace(
        summary.dataset, cases=cases, issues=cases, labelled=cases, resolved=resolved
    )
    # With a reject among them, the counts do not say which decisions were the right ones.
    summary.code_rule = replace(rule, resolved_accepts=None if rule.reject else correct)
    summary.arms["code"] = ArmSummary(
        answered=cases,
        labelled=cases,
        correct=correct,
        decided=decided,
        accuracy=correct / decided if decided else None,
        note="This file holds the rule's counts but no rows, so there is no AUROC.",
    )


def _measure_arm(result: Result, labelled: Sequence[Row], arm: str) -> ArmSummary:
    if labelled:
        from pytest_patchverdict.study.results._accuracy import measure_arm

        summary = measure_arm(labelled, arm)
    else:
        summary = ArmSummary()
    summary.answered = sum(row.score(arm) is not None for row in result.rows)
    summary.errors = sum(arm in row.errors for row in result.rows)
    summary.usage = arm_usage(result, arm) if arm in MODEL_ARMS else None
    summary.note = _why_unmeasured(summary)
    return summary


def _why_unmeasured(summary: ArmSummary) -> str | None:
    if not summary.answered:
        return "No case was scored."
    if not summary.labelled:
        return "No scored case has a label, so accuracy cannot be measured."
    if summary.auroc is None:
        return "All labelled cases have the same outcome, and AUROC needs both."
    if summary.auroc_ci is None:
        return "All labelled cases are attempts at one issue, so there is no interval."
    return None


def _model_arms_compared(result: Result, labelled: Sequence[Row]) -> Comparison | None:
    if not labelled or not {"one_call", "staged"} <= set(result.arms):
        return None
    from pytest_patchverdict.study.results._accuracy import compare_arms

    return compare_arms(labelled, "one_call", "staged")


def _code_rule(rows: Sequence[Row]) -> CodeRule:
    counts = Counter(row.code for row in rows)
    right = [
        row.resolved == _RIGHT_LABEL[row.code]
        for row in rows
        if row.code in _RIGHT_LABEL and row.resolved is not None
    ]
    accepts = [row.resolved for row in rows if row.code == "accept" and row.resolved is not None]
    return CodeRule(
        accept=counts["accept"],
        reject=counts["reject"],
        unknown=counts["unknown"],
        decided_correct=f"{sum(right)}/{len(right)}",
        resolved_accepts=sum(accepts) if accepts else None,
    )


def _wrong_verdicts(labelled: Sequence[Row]) -> dict[str, int]:
    return {
        verdict: sum(row.verdict == verdict and row.resolved != label for row in labelled)
        for verdict, label in _RIGHT_LABEL.items()
    }
