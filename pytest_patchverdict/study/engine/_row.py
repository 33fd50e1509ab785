"""A case's row, and how each arm's answer is added to it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, Literal, Self

import msgspec
from msgspec import Struct

from pytest_patchverdict.cases import AnswerKey
from pytest_patchverdict.critic import Objection
from pytest_patchverdict.findings import Facts, Finding
from pytest_patchverdict.study.arms import Judgement
from pytest_patchverdict.study.engine._arms import ARMS, MODEL_ARMS
from pytest_patchverdict.verdict import Check, Verdict as Verdict

_STANDING = {"reject": 0, "review": 1, "accept": 2}
_CODE_SCORES = {"reject": 0.0, "unknown": 0.5, "accept": 1.0}
# Each mapping by arm, with its columns' prefix and the arms that have a column even when empty.
_BY_ARM = {
    "scores": ("p_", [name for name, arm in ARMS.items() if arm.gives_probability]),
    "usage": ("metrics_", MODEL_ARMS),
}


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
    steps: int | None = None  # None when the run is not on record
    empty_patch: bool = False
    unknown_patch: bool = False
    changes_python: bool | None = None  # an existing source file; None for an empty patch
    seen_in_training: bool = False  # the weights were fitted on attempts at this issue
    code: Literal["accept", "reject", "unknown"] | None = None
    gate_rejected: bool | None = None
    scores: dict[str, float] = {}  # by arm
    failure_mode: str | None = None
    risk: float | None = None
    informed_answers: dict[str, float] | None = None
    patch_applied: bool | None = None  # by replay; None when it was not tried
    source_parses: bool | None = None  # by replay, after the patch
    proof: list[Check] | None = None
    proof_verdict: Verdict | None = None
    proof_reason: str | None = None
    objections: list[Objection] = []  # the critic's
    critic: dict[str, Any] | None = None  # its probability `after_reading`, and `recalled`
    saved_tests: list[str] | None = None  # under --pv-save-tests
    replay: dict[str, Any] | None = None  # replay's signals
    usage: dict[str, Metrics] = {}  # by arm
    arm_reasons: dict[str, list[str]] = {}
    errors: dict[str, str] = {}  # by arm

    def score(self, arm: str) -> float | None:
        """The arm's score, if it answered. `code` ranks reject below unknown below accept."""
        if arm == "code":
            return _CODE_SCORES.get(self.code or "")
        return self.scores.get(arm)

    def is_answered_by(self, arm: str) -> bool:
        """An arm may answer that it has no score to give."""
        return arm in self.arm_reasons or self.score(arm) is not None

    def columns(self) -> dict[str, Any]:
        """The row as it is saved, where each arm has the study's columns p_ARM and metrics_ARM."""
        columns: dict[str, Any] = {}
        for name, value in msgspec.structs.asdict(self).items():
            if name in _BY_ARM:
                prefix, arms = _BY_ARM[name]
                columns |= {prefix + arm: value.get(arm) for arm in (*arms, *sorted(value))}
            else:
                columns[name] = value
        return columns

    @classmethod
    def from_columns(cls, columns: Mapping[str, Any]) -> Self:
        fields = dict(columns)
        for name, (prefix, _) in _BY_ARM.items():
            fields[name] = {
                column.removeprefix(prefix): value
                for column, value in columns.items()
                if column.startswith(prefix) and value is not None
            }
        return msgspec.convert(fields, cls, strict=False)


class Record(Struct, omit_defaults=True, kw_only=True):
    """What one arm adds to a case's row. It is plain data, so it crosses processes."""

    id: str
    arm: str
    fields: dict[str, Any] = {}  # columns of the row
    reasons: tuple[str, ...] = ()
    error: str | None = None

    def add_to(self, row: Row) -> Row:
        given = Row.from_columns({"id": self.id, **self.fields})
        # Records come in any order, and only one of them may hold what replay found.
        given.findings += [each for each in row.findings if each not in given.findings]
        for name in self.fields.keys() & Row.__struct_fields__:
            setattr(row, name, getattr(given, name))
        row.scores |= given.scores
        if self.error is None:
            row.errors.pop(self.arm, None)
            row.arm_reasons[self.arm] = list(self.reasons)
        else:
            row.errors[self.arm] = self.error
        return row


def blank_row(key: AnswerKey) -> Row:
    return Row(
        id=key.id, resolved=key.resolved, task_id=key.task_id, repo=key.repo, agent=key.agent
    )


def fact_fields(facts: Facts, more: Iterable[Finding] = ()) -> dict[str, Any]:
    last_test = "unknown"
    if facts.run is not None:
        last_test = facts.run.last_test.outcome if facts.run.last_test else "none"
    changes_python = any(
        each.status != "added" and each.path.endswith(".py")
        for each in facts.patch.with_role("source")
    )
    return {
        "findings": msgspec.to_builtins([*facts.findings, *more]),
        "last_test": last_test,
        "steps": len(facts.run.actions) if facts.run else None,
        "empty_patch": facts.patch.state == "empty",
        "unknown_patch": facts.patch.state == "unknown",
        "changes_python": None if facts.patch.state == "empty" else changes_python,
    }


def answer_record(case_id: str, arm: str, facts: Facts, judgement: Judgement) -> Record:
    fields = fact_fields(facts, judgement.findings) | judgement.fields
    if judgement.p is not None:
        fields[f"p_{arm}"] = judgement.p
    return Record(id=case_id, arm=arm, fields=fields, reasons=judgement.reasons)


def mark_best(rows: Iterable[Row], attempts: Mapping[str, int]) -> None:
    """Mark the best attempt at each issue whose attempts, counted by task, were all scored."""
    by_task = defaultdict(list)
    for row in rows:
        row.best = None
        if row.task_id is not None and row.probability is not None:
            by_task[row.task_id].append(row)
    for task_id, scored in by_task.items():
        if len(scored) == attempts[task_id] > 1:
            best = max(
                scored, key=lambda row: (_STANDING[row.verdict or "review"], row.probability)
            )
            for row in scored:
                row.best = row is best
