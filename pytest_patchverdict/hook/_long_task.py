"""Which steps of a very long task are read, since the user waits for the answer.

Looking up the fix comes early in a task, and the test run that counts comes late.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from pytest_patchverdict.cases import Attempt, Step
from pytest_patchverdict.study.arms import Subject

FIRST_STEPS, LAST_STEPS = 200, 500

_FETCHED = "solution_fetched"


def abridged(attempt: Attempt) -> Subject:
    """With the findings of its last steps, and any look-up in its first."""
    steps = attempt.steps or ()
    if len(steps) <= FIRST_STEPS + LAST_STEPS:
        return Subject(attempt)
    ending = Subject(replace(attempt, steps=steps[-LAST_STEPS:]))
    if ending.facts.run is None or ending.facts.run.last_test is None:
        return Subject(attempt)
    opening = Subject(replace(attempt, steps=steps[:FIRST_STEPS], final_message=None))
    early = [finding for finding in opening.facts.findings if finding.code == _FETCHED]
    # What a late download shows, the agent may have written itself in a step that is left out.
    late = [finding for finding in ending.facts.findings if finding.code != _FETCHED]
    ending.facts = replace(ending.facts, findings=(*late, *early))
    return ending


def showing_changes(steps: Sequence[Step]) -> tuple[Step, ...]:
    """Of the middle, only edits and commits. File times show what its other commands wrote."""
    middle = range(FIRST_STEPS, len(steps) - LAST_STEPS)
    return tuple(
        step
        for number, step in enumerate(steps)
        if number not in middle or step.edit or "commit" in (step.command or "")
    )
