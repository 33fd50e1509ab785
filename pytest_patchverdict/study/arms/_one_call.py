"""The study's arm B: one direct question."""

from collections.abc import Mapping

from pytest_patchverdict.providers import Answer, Questions, YesNo
from pytest_patchverdict.study.arms._protocol import AskingArm, Context, Judgement, Request, Subject
from pytest_patchverdict.study.arms._state import study_state

QUESTIONS: Questions = {
    "hidden_tests_pass": YesNo(
        "The maintainers wrote hidden tests for `issue`. Will those tests pass with `patch` "
        "applied? Judge by the code. `agent_unverified_claim` is the patch author's own opinion.",
        yes="The patched code behaves as `issue` asks, so the hidden tests pass.",
        no="The patched code is wrong or incomplete, so a hidden test fails.",
    )
}


class OneCall(AskingArm):
    questions = QUESTIONS

    def request(self, subject: Subject, context: Context) -> Request:
        return Request(study_state(subject, context.mask), QUESTIONS)

    def read(self, subject: Subject, answers: Mapping[str, Answer]) -> Judgement:
        p = answers["hidden_tests_pass"].value
        return Judgement(p=p, reasons=(f"the model gives the hidden tests {p:.0%} to pass",))
