"""What the agent ran to try its work, before and after it edited the source."""

import re
from typing import NamedTuple

from pytest_patchverdict.arms._protocol import Subject
from pytest_patchverdict.arms.features._feature import Feature, Measures
from pytest_patchverdict.facts import RunFacts, kind_of_run

_TAIL = 3000  # characters of an output in which to look for an error
_ERROR = re.compile(
    r"Traceback \(most recent|^[\w.]{0,80}(Error|Exception)\b|^panic: |panicked at|^FAIL",
    re.MULTILINE,
)
_EXCEPTION = re.compile(r"\b[A-Z]\w{2,40}(?:Error|Exception)\b")
_INCIDENTAL = re.compile(r"0x[0-9a-f]+|\d+\.\d+ ?s\b|line \d+")

FEATURES = {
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


class _Trial(NamedTuple):
    step: int
    programs: tuple[tuple[str, ...], ...]
    output: str
    failed: bool


def measure_trials(subject: Subject, run: RunFacts, edits: list[int]) -> Measures:
    """`edits` are the steps that changed source."""
    trials = _trials(subject, run)
    first, last = min(edits, default=0), max(edits, default=len(run.actions) + 1)
    before = {trial.programs: trial for trial in trials if trial.step < first}
    after = {trial.programs: trial for trial in trials if trial.step >= last}
    pairs = [(before[programs], trial) for programs, trial in after.items() if programs in before]
    named = set(_EXCEPTION.findall(subject.attempt.issue[:20_000]))
    return {
        "failure_turned": any(was.failed and not now.failed for was, now in pairs),
        "output_changed": any(was.output != now.output and not now.failed for was, now in pairs),
        "exception_reproduced": any(name in x.output for x in before.values() for name in named),
        "last_trial_passed": bool(after) and not trials[-1].failed,
    }


def _trials(subject: Subject, run: RunFacts) -> list[_Trial]:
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
        trials.append(_Trial(action.step, programs, output, failed))
    return trials
