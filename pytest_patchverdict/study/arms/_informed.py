"""Narrow questions in one request, on what bears on the issue and none of the agent's claims."""

import re
from collections.abc import Iterator, Mapping
from statistics import fmean

from pytest_patchverdict.patch import FileChange, Hunk
from pytest_patchverdict.providers import Answer, State, YesNo
from pytest_patchverdict.study.arms._evidence import informed_probability
from pytest_patchverdict.study.arms._protocol import (
    AskingArm,
    Context,
    Judgement,
    Mask,
    Request,
    Subject,
    head,
    tail,
)
from pytest_patchverdict.study.arms._state import LISTED_FILES, last_test_state
from pytest_patchverdict.study.arms._weights import Weights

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
    questions = QUESTIONS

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


ISSUE_CHARACTERS = 10_000
HUNK_CHARACTERS = 12_000
OWN_TEST_CHARACTERS = 2_000
OWN_OUTPUT_CHARACTERS = 500
OWN_TESTS = 3

_IDENTIFIER = re.compile(r"[A-Za-z_]\w{3,}")


def informed_state(subject: Subject, context: Context) -> State:
    mask, facts = context.mask, subject.facts
    hunks, left_out = _relevant_hunks(subject, mask)
    state = {
        "issue": head(subject.attempt.issue, ISSUE_CHARACTERS, mask),
        "patch": facts.patch.state,
        "source_changes": hunks,
        "source_changes_left_out": left_out,
        "agent_tests": _own_tests(subject, mask),
        "last_test": last_test_state(facts, mask),
        "findings": [mask(finding.message) for finding in facts.findings[:LISTED_FILES]],
    }
    if context.hidden_test_files:
        state["hidden_test_files"] = [mask(p) for p in context.hidden_test_files[:LISTED_FILES]]
    return state


def _relevant_hunks(subject: Subject, mask: Mask) -> tuple[list[str], int]:
    """Whole source hunks, those that share most names with the issue first, and how many remain."""
    named = set(_IDENTIFIER.findall(subject.attempt.issue))
    hunks = [
        _render(change, hunk)
        for change in subject.facts.patch.with_role("source")
        for hunk in change.hunks
    ]
    # The root keeps a long hunk from winning by its length alone.
    hunks.sort(key=lambda text: -len(named & set(_IDENTIFIER.findall(text))) / len(text) ** 0.5)
    kept: list[str] = []
    room = HUNK_CHARACTERS
    for text in hunks:
        if len(text) <= room or not kept:
            kept.append(head(text, room, mask))
            room -= len(kept[-1])
    return kept, len(hunks) - len(kept)


def _render(change: FileChange, hunk: Hunk) -> str:
    lines = (line.sign + line.text for line in hunk.lines)
    return "\n".join([f"{change.path} @@ {hunk.section}".rstrip(), *lines])


def _own_tests(subject: Subject, mask: Mask) -> list[State]:
    """Tests and scripts that the agent wrote, whether or not it left them in the patch."""
    written = {
        edit.path: edit.content
        for action in (subject.facts.run.actions if subject.facts.run else ())
        for edit in action.edits
        if edit.role != "source" and edit.content
    }
    for change in subject.facts.patch.files:
        if change.role != "source" and change.added:
            written = {p: text for p, text in written.items() if not p.endswith(change.path)}
            written[change.path] = "\n".join(line.text for line in change.added)
    named = set(_IDENTIFIER.findall(subject.attempt.issue))
    ranked = sorted(written, key=lambda p: -len(named & set(_IDENTIFIER.findall(written[p]))))
    tests: list[State] = []
    for path in ranked[:OWN_TESTS]:
        outputs = list(_outputs(subject, path))
        tests.append(
            {
                "path": mask(path),
                "code": head(written[path], OWN_TEST_CHARACTERS, mask),
                "first_output": tail(outputs[0], OWN_OUTPUT_CHARACTERS, mask) if outputs else None,
                "last_output": tail(outputs[-1], OWN_OUTPUT_CHARACTERS, mask) if outputs else None,
            }
        )
    return tests


def _outputs(subject: Subject, path: str) -> Iterator[str]:
    """What each step that ran the file printed."""
    name = path.rpartition("/")[2]
    actions = subject.facts.run.actions if subject.facts.run else ()
    for action, step in zip(actions, subject.attempt.steps or (), strict=True):
        names_it = any(name in word for words in action.programs for word in words)
        if names_it and step.output and (action.test or not (action.edits or action.reads)):
            yield step.output
