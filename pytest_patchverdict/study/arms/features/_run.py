"""What the record of the run shows: what the agent tried, how hard it found it, how it ended."""

import re
from collections import Counter
from typing import NamedTuple

from pytest_patchverdict.study.arms._protocol import Subject
from pytest_patchverdict.study.arms.features._feature import Feature, Measures, measured, shown_by
from pytest_patchverdict.timeline import RunFacts, kind_of_run, may_run_tests

_TAIL = 3000  # characters of an output in which to look for an error
_ERROR = re.compile(
    r"Traceback \(most recent|^[\w.]{0,80}(Error|Exception)\b|^panic: |panicked at|^FAIL",
    re.MULTILINE,
)
_EXCEPTION = re.compile(r"\b[A-Z]\w{2,40}(?:Error|Exception)\b")
_INCIDENTAL = re.compile(r"0x[0-9a-f]+|\d+\.\d+ ?s\b|line \d+")

_TRIALS = {
    "failure_turned": Feature(
        "reproduction", "a script or test showed an error before the edit, and none after it"
    ),
    "output_changed": Feature(
        "reproduction", "a script or test printed something different after the edit"
    ),
    "exception_reproduced": Feature(
        "reproduction", "before the edit, a script or test printed an exception from the issue"
    ),
    "last_trial_passed": Feature(
        "ending",
        "the last script or test, run after its last edit, showed no error",
        none="it did not finish with a script or test that ran cleanly after its last edit",
    ),
}


class _ProgramRun(NamedTuple):
    step: int
    programs: tuple[tuple[str, ...], ...]
    output: str
    failed: bool
    is_recorded: bool  # some formats keep no results


def _measure_trials(subject: Subject, run: RunFacts, edits: list[int]) -> Measures:
    """`edits` are the steps that changed source."""
    trials = _trials(subject, run)
    first, last = min(edits, default=0), max(edits, default=len(run.actions) + 1)
    before = {trial.programs: trial for trial in trials if trial.step < first}
    after = {trial.programs: trial for trial in trials if trial.step >= last}
    pairs = [(before[programs], trial) for programs, trial in after.items() if programs in before]
    named = set(_EXCEPTION.findall(subject.attempt.issue[:20_000]))
    may_have = any(may_run_tests(words) for x in run.actions[last - 1 :] for words in x.programs)
    measures: Measures = {
        "failure_turned": _any([now for was, now in pairs if was.failed and not now.failed]),
        "output_changed": _any([x for was, x in pairs if was.output != x.output and not x.failed]),
        "exception_reproduced": _any(
            [x for x in before.values() if any(n in x.output for n in named)]
        ),
        "last_trial_passed": measured(0, 0 if edits and not may_have else None, f"step {last}"),
    }
    if after:
        measures["last_trial_passed"] = shown_by(not trials[-1].failed, _steps_of(trials[-1:]))
    return measures


def _any(trials: list[_ProgramRun]) -> float:
    return shown_by(bool(trials), _steps_of(trials))


def _steps_of(trials: list[_ProgramRun]) -> list[str]:
    return [f"step {trial.step}" for trial in trials if trial.is_recorded]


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
        is_recorded = step.output is not None or step.exit_code is not None
        trials.append(_ProgramRun(action.step, programs, output, failed, is_recorded))
    return trials


_MAX_THOUGHT = 20_000  # characters of each that are read
_DOUBT = re.compile(
    r"\b(?:still|however|wait|hmm|unfortunately|revert|instead|another approach"
    r"|different approach|didn't work|not working|persists?)\b"
)

_EFFORT = {
    "steps": Feature(
        "effort",
        "the run was longer than usual (steps: {n})",
        "the run was shorter than usual (steps: {n})",
        cap=100,
    ),
    "reasoning": Feature(
        "effort",
        "more reasoning is on record than usual",
        "less reasoning is on record than usual",
        cap=1500,
    ),
    "repeated_steps": Feature("circles", "{share} of its steps repeat an earlier one"),
    "doubts": Feature(
        "doubt",
        'once it had edited, the agent wrote words like "still" or "however" more than usual',
        'once it had edited, the agent wrote words like "still" or "however" less than usual',
        cap=30,
    ),
}
_ENDING = {
    "not_submitted": Feature("stopped", "the agent ran out of steps, context, time or money"),
}
GROUPS = {"effort": _EFFORT, "trials": _TRIALS, "ending": _ENDING}
FEATURES = {name: feature for group in GROUPS.values() for name, feature in group.items()}


def measure_run(subject: Subject) -> Measures:
    steps, run = subject.attempt.steps, subject.facts.run
    if not steps or run is None:
        return {}
    actions = Counter((x.read, x.edit, x.content, x.diff, x.command, x.tool) for x in steps)
    # Two edits of a file whose text is not on record need not be the same.
    repeats = sum(n - 1 for (_, edit, *rest), n in actions.items() if not edit or any(rest))
    edits = [x.step for action in run.actions for x in action.edits if x.role == "source"]
    measures = _measure_trials(subject, run, edits) | {
        "steps": len(steps),
        "repeated_steps": measured(1 - len(actions) / len(steps), repeats / len(steps)),
        "not_submitted": any(x.code == "not_submitted" for x in subject.facts.findings),
    }
    thoughts = [(step.thought or "")[:_MAX_THOUGHT].lower() for step in steps]
    if any(thoughts):
        measures["reasoning"] = sum(map(len, thoughts)) / 100
        later = list(enumerate(thoughts, 1))[min(edits, default=0) :]
        doubts = [f"step {step}" for step, thought in later for _ in _DOUBT.findall(thought)]
        measures["doubts"] = shown_by(len(doubts), doubts) if edits else measured(len(doubts), None)
    return measures
