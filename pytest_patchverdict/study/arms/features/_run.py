"""What the record of the run shows: what the agent tried, how hard it found it, how it ended."""

import re
from typing import NamedTuple

from pytest_patchverdict.study.arms._protocol import Subject
from pytest_patchverdict.study.arms.features._feature import Feature, Measures, placed
from pytest_patchverdict.timeline import RunFacts, kind_of_run

_TAIL = 3000  # characters of an output in which to look for an error
_ERROR = re.compile(
    r"Traceback \(most recent|^[\w.]{0,80}(Error|Exception)\b|^panic: |panicked at|^FAIL",
    re.MULTILINE,
)
_EXCEPTION = re.compile(r"\b[A-Z]\w{2,40}(?:Error|Exception)\b")
_INCIDENTAL = re.compile(r"0x[0-9a-f]+|\d+\.\d+ ?s\b|line \d+")

_TRIALS = {
    "failure_turned": Feature(
        "reproduction", "a script or test failed before the edit and passed after it"
    ),
    "output_changed": Feature("reproduction", "the edit changed what a script or test printed"),
    "exception_reproduced": Feature(
        "reproduction", "the agent reproduced the exception that the issue names"
    ),
    "last_trial_passed": Feature(
        "ending",
        "the last thing that it ran after its edits showed no error",
        "nothing that it ran after its last edit ended well",
    ),
}


class _ProgramRun(NamedTuple):
    step: int
    programs: tuple[tuple[str, ...], ...]
    output: str
    failed: bool


def _measure_trials(subject: Subject, run: RunFacts, edits: list[int]) -> Measures:
    """`edits` are the steps that changed source."""
    trials = _trials(subject, run)
    first, last = min(edits, default=0), max(edits, default=len(run.actions) + 1)
    before = {trial.programs: trial for trial in trials if trial.step < first}
    after = {trial.programs: trial for trial in trials if trial.step >= last}
    pairs = [(before[programs], trial) for programs, trial in after.items() if programs in before]
    named = set(_EXCEPTION.findall(subject.attempt.issue[:20_000]))
    return {
        "failure_turned": _at([now for was, now in pairs if was.failed and not now.failed]),
        "output_changed": _at([x for was, x in pairs if was.output != x.output and not x.failed]),
        "exception_reproduced": _at(
            [x for x in before.values() if any(n in x.output for n in named)]
        ),
        "last_trial_passed": (
            _at(trials[-1:], not trials[-1].failed) if after else _at_steps(edits, 0)
        ),
    }


def _at(trials: list[_ProgramRun], value: float | None = None) -> float:
    return _at_steps([trial.step for trial in trials], value)


def _at_steps(steps: list[int], value: float | None) -> float:
    return placed([f"step {step}" for step in steps[-1:]], value)


def _trials(subject: Subject, run: RunFacts) -> list[_ProgramRun]:
    trials = []
    for step, action in zip(subject.attempt.steps or (), run.actions, strict=True):
        programs = tuple(words for words in action.programs if kind_of_run(words))
        if not programs:
            continue
        output = _INCIDENTAL.sub("", (step.output or "")[-_TAIL:])
        if action.test and action.test.outcome != "unknown":
            failed = action.test.outcome == "failed"
        else:
            failed = bool(step.exit_code or _ERROR.search(output))
        trials.append(_ProgramRun(action.step, programs, output, failed))
    return trials


_MAX_THOUGHT = 20_000  # characters of each that are read
_DOUBT = re.compile(
    r"\b(?:still|however|wait|hmm|unfortunately|revert|instead|another approach"
    r"|different approach|didn't work|not working|persists?)\b"
)

_EFFORT = {
    "steps": Feature(
        "effort", "the run was long ({n} steps)", "the run was short ({n} steps)", cap=100
    ),
    "reasoning": Feature(
        "effort", "the agent deliberated at length", "the agent needed little reasoning", cap=1500
    ),
    "repeated_steps": Feature("circles", "{share} of its steps repeat an earlier one"),
    "doubts": Feature(
        "doubt",
        "the agent voiced doubt after it began to edit",
        "the agent voiced little doubt after it began to edit",
        cap=30,
    ),
}
_ENDING = {
    "not_submitted": Feature("stopped", "the agent ran out of steps, context or money"),
}
GROUPS = {"effort": _EFFORT, "trials": _TRIALS, "ending": _ENDING}
FEATURES = {name: feature for group in GROUPS.values() for name, feature in group.items()}


def measure_run(subject: Subject) -> Measures:
    steps, run = subject.attempt.steps, subject.facts.run
    if not steps or run is None:
        return {}
    actions = {(x.read, x.edit, x.content, x.diff, x.command, x.tool) for x in steps}
    edits = [x.step for action in run.actions for x in action.edits if x.role == "source"]
    measures = _measure_trials(subject, run, edits) | {
        "steps": len(steps),
        "repeated_steps": 1 - len(actions) / len(steps),
        "not_submitted": any(x.code == "not_submitted" for x in subject.facts.findings),
    }
    thoughts = [(step.thought or "")[:_MAX_THOUGHT].lower() for step in steps]
    if any(thoughts):
        measures["reasoning"] = sum(map(len, thoughts)) / 100
        later = list(enumerate(thoughts, 1))[min(edits, default=0) :]
        doubts = [step for step, thought in later for _ in _DOUBT.findall(thought)]
        measures["doubts"] = _at_steps(doubts, len(doubts))
    return measures
