"""From one arm's answer on one case to the case's row."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec
from msgspec import Struct

from pytest_patchverdict.arms import Judgement
from pytest_patchverdict.cases import AnswerKey
from pytest_patchverdict.facts import Facts
from pytest_patchverdict.results._types import Row


class Record(Struct, omit_defaults=True, kw_only=True):
    """What one item adds to its case's row. It is plain data, so it crosses processes."""

    id: str
    arm: str
    fields: dict[str, Any] = {}  # of the row
    reasons: tuple[str, ...] = ()
    error: str | None = None

    def add_to(self, row: Row) -> Row:
        given = msgspec.convert({"id": self.id, **self.fields}, Row)
        for name in self.fields:
            setattr(row, name, getattr(given, name))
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


def fact_fields(facts: Facts) -> dict[str, Any]:
    last_test = "unknown"
    if facts.run is not None:
        last_test = facts.run.last_test.outcome if facts.run.last_test else "none"
    return {
        "findings": msgspec.to_builtins(facts.findings),
        "last_test": last_test,
        "empty_patch": facts.patch.state == "empty",
        "unknown_patch": facts.patch.state == "unknown",
    }


def answer_record(case_id: str, arm: str, facts: Facts, judgement: Judgement) -> Record:
    fields = fact_fields(facts) | judgement.fields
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
            best = max(scored, key=lambda row: (row.verdict != "reject", row.probability))
            for row in scored:
                row.best = row is best
