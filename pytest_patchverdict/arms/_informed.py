"""Narrow questions on a better state, in one request."""

from collections.abc import Mapping
from statistics import fmean

from pytest_patchverdict.arms._asking import AskingArm, Request
from pytest_patchverdict.arms._evidence import informed_probability
from pytest_patchverdict.arms._informed_state import informed_state
from pytest_patchverdict.arms._protocol import Context, Judgement, Subject
from pytest_patchverdict.arms._weights import Weights
from pytest_patchverdict.providers import Answer, YesNo

RULE = "The mean of the answers, unless `patchverdict train` has fitted them with the evidence."

# Yes is always the favourable answer, and no question holds a negation.
QUESTIONS = {
    "fixes_cause": YesNo(
        "Do `source_changes` correct the cause of the behaviour that `issue` reports?",
        yes="They correct the logic that produces the behaviour.",
        no="They hide a symptom, or change unrelated code.",
    ),
    "covers_request": YesNo(
        "Do `source_changes` cover every case that `issue` asks for?",
        yes="Each case in the issue is handled.",
        no="A case in the issue is left as it was.",
    ),
    "matches_expected": YesNo(
        "Does the changed code give the result that `issue` expects?",
        yes="Values, names and messages agree with the issue.",
        no="A value, name or message differs from the issue.",
    ),
    "keeps_other_behaviour": YesNo(
        "Does the changed code keep its earlier behaviour for inputs outside `issue`?",
        yes="Other inputs behave as before.",
        no="Other inputs now behave differently.",
    ),
    "tests_exercise_issue": YesNo(
        "Does code in `agent_tests` exercise the behaviour that `issue` reports?",
        yes="A test or script triggers the reported behaviour.",
        no="The list is empty, or it checks something else.",
    ),
    "output_shows_fix": YesNo(
        "Does `last_output` in `agent_tests`, or `last_test`, show the result `issue` expects?",
        yes="The printed output shows the expected result.",
        no="The output is missing, shows an error, or shows something else.",
    ),
}
REVEALED_QUESTIONS = {
    "reaches_hidden_tests": YesNo(
        "Do `source_changes` touch the code that the files in `hidden_test_files` test?",
        yes="The changed code belongs to what those files test.",
        no="Those files test other code.",
    )
}


class Informed(AskingArm):
    def __init__(self, weights: Weights) -> None:
        self._weights = weights

    def request(self, subject: Subject, context: Context) -> Request:
        questions = QUESTIONS | REVEALED_QUESTIONS if context.hidden_test_files else QUESTIONS
        return Request(informed_state(subject, context), questions)

    def read(self, subject: Subject, answers: Mapping[str, Answer]) -> Judgement:
        values = {name: answer.value for name, answer in answers.items()}
        fitted = informed_probability(self._weights, subject, values)
        clearest = sorted(values, key=lambda name: (-abs(values[name] - 0.5), name))[:4]
        return Judgement(
            p=fmean(values.values()) if fitted is None else fitted,
            reasons=tuple(f"{name.replace('_', ' ')}: {values[name]:.0%}" for name in clearest),
            fields={"informed_answers": values},
        )
