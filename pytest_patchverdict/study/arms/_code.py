"""The study's arm A: a rule over the facts, with no model."""

from typing import Literal

from pytest_patchverdict.findings import Facts
from pytest_patchverdict.study.arms._protocol import Context, Judgement, Subject

RULE = (
    "Reject when the patch changes nothing outside tests and new scratch scripts. Accept when it "
    "changes source and the last test run passed after the last source edit. Otherwise unknown."
)


def apply_rule(facts: Facts) -> tuple[Literal["accept", "reject", "unknown"], str]:
    if facts.patch.lacks_source_change:
        return "reject", "no source file changed"
    if not facts.patch.with_role("source"):
        return "unknown", f"the patch is {facts.patch.state}"
    if facts.run is None:
        return "unknown", "the run is not on record"
    if facts.run.last_test is None:
        return "unknown", "no test was run"
    if facts.run.last_test.outcome != "passed":
        return "unknown", "the last test run is not known to have passed"
    if facts.run.edited_after_tests:
        return "unknown", "source changed after the last test run"
    return "accept", "tests passed after the last source edit"


class Code:
    def judge(self, subject: Subject, context: Context) -> Judgement:
        outcome, reason = apply_rule(subject.facts)
        return Judgement(reasons=(reason,), fields={"code": outcome})
