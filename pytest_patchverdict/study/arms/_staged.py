"""The study's arm C: the code rule's reject, then four narrow questions in one request."""

from collections.abc import Mapping
from statistics import fmean

from pytest_patchverdict.cases import Attempt
from pytest_patchverdict.patch import parse_patch
from pytest_patchverdict.providers import Answer, Choice, Questions, Score, YesNo
from pytest_patchverdict.study.arms._protocol import AskingArm, Context, Judgement, Request, Subject
from pytest_patchverdict.study.arms._state import study_state

RULE = (
    "A patch that the code rule rejects scores 0 with no request. Any other scores the mean of "
    "addresses_issue, verified_after_last_edit and P(likely_fixed). Risk is only recorded."
)

QUESTIONS: Questions = {
    "addresses_issue": YesNo(
        "Does the code in `patch` change the behaviour that `issue` describes? Judge by the code. "
        "`agent_unverified_claim` is the patch author's own opinion.",
        yes="The patch changes the code that causes the reported behaviour.",
        no="The patch changes something else, or leaves the reported behaviour as it was.",
    ),
    "verified_after_last_edit": YesNo(
        "Do `last_test` and `facts` show a passing test run after the last edit?",
        yes="Tests ran after the last edit and passed.",
        no="The test run is missing, failed, or came before the last edit.",
    ),
    # The model leans toward the first option, so that is not the favourable one.
    "failure_mode": Choice(
        "Which option best describes `patch` as a fix for `issue`?",
        {
            "unclear": "The material is too thin to tell.",
            "wrong_place": "The patch edits code that is unrelated to the cause.",
            "incomplete": "The patch handles only a part of what the issue asks.",
            "likely_fixed": "The patch corrects the cause and covers what the issue asks.",
            "new_fault": "The patch breaks behaviour that used to work.",
        },
    ),
    "risk": Score(
        "How likely is `patch` to break behaviour that `issue` leaves alone?",
        (
            "Low: a small change that touches only the reported case.",
            "Moderate: it changes logic that other cases share.",
            "High: it rewrites or removes widely used behaviour.",
        ),
    ),
}


class Staged(AskingArm):
    questions = QUESTIONS

    def asks_about(self, attempt: Attempt) -> bool:
        return not parse_patch(attempt.patch, attempt.issue).lacks_source_change

    def request(self, subject: Subject, context: Context) -> Request | None:
        if subject.facts.patch.lacks_source_change:
            return None
        return Request(study_state(subject, context.mask), QUESTIONS)

    def read(self, subject: Subject, answers: Mapping[str, Answer]) -> Judgement:
        if not answers:
            reason = "no source file changed, so the model was not asked"
            return Judgement(p=0.0, reasons=(reason,), fields={"gate_rejected": True})
        mode = answers["failure_mode"]
        parts = {
            "addresses the issue": answers["addresses_issue"].value,
            "verified after the last edit": answers["verified_after_last_edit"].value,
            "likely fixed": mode.probabilities["likely_fixed"],
        }
        return Judgement(
            p=fmean(parts.values()),
            reasons=tuple(f"{meaning}: {p:.0%}" for meaning, p in parts.items()),
            fields={
                "gate_rejected": False,
                "failure_mode": mode.choice,
                "risk": answers["risk"].value,
            },
        )
