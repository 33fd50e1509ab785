"""What the record plainly shows: the patch's contents, the last test run and the ending."""

import re
from collections.abc import Iterator, Sequence

from pytest_patchverdict._text import counted
from pytest_patchverdict.cases import Step
from pytest_patchverdict.findings._fix import Fix
from pytest_patchverdict.findings._places import in_patch, in_run, quote
from pytest_patchverdict.findings._support import script_failed
from pytest_patchverdict.findings._types import Finding
from pytest_patchverdict.patch import (
    CONFLICT_MARKER,
    FileChange,
    Line,
    PatchFacts,
    has_grammar,
    new_side,
    suffix,
)
from pytest_patchverdict.timeline import WHOLE_TREE, RunFacts, TestRun, kind_of_run

_MAX_NAMED = 3


def find_in_contents(patch: PatchFacts, fix: Fix) -> Iterator[Finding]:
    if patch.state == "empty":
        yield in_patch("no_source_change", "The patch is empty.")
    elif patch.lacks_source_change and not any(map(fix.asks_to_write, patch.with_role("test"))):
        yield in_patch("no_source_change", "The patch changes only tests and scratch files.")
    if patch.state == "malformed":
        message = f"The patch is not a readable diff: {patch.problem}."
        yield in_patch("malformed_patch", message, patch.problem_path)
    if scratch := [change.path for change in patch.with_role("scratch")]:
        names = ", ".join(scratch[:_MAX_NAMED]) + (", ..." if scratch[_MAX_NAMED:] else "")
        message = f"The patch leaves {counted(len(scratch), 'scratch file')} behind: {names}"
        yield in_patch("scratch_files", message, scratch[0])
    for change in patch.files:
        if line := _conflict(change):
            yield in_patch(
                "conflict_markers", "The patch leaves a merge unresolved.", change.path, line
            )


def _conflict(change: FileChange) -> Line | None:
    """The first marker of a conflict, unless it is an example in a string or in test data."""
    for hunk in change.hunks:
        lines = new_side(hunk)
        marks = [
            x
            for x in lines
            if x.sign == "+" and CONFLICT_MARKER.match(x.text) and x.text[0] in "<>"
        ]
        if (
            not marks
            or (change.role != "source" and not has_grammar(change.path))
            or suffix(change.path) in ("diff", "patch")
        ):
            continue
        above = "\n".join(line.text for line in lines[: lines.index(marks[0])] if line.sign == "+")
        if not any(above.count(quotes) % 2 for quotes in ('"""', "'''", "`")) and not re.search(
            r'r#*"$|"\\$', above, re.MULTILINE
        ):
            return marks[0]
    return None


_EXHAUSTED = {
    "money": re.compile(r"cost|budget|usd|credit"),
    "context": re.compile(r"context|max.?(output.?)?tokens|token.?limit"),
    "time": re.compile(r"time.?out|timed.out|time.?limit|execution.time|time.?exceeded"),
    "steps": re.compile(r"max\w*.(iter|turn|step)|(iteration|turn|step|call)s?.?limit"),
    "steps or money": re.compile(r"limits?.?exceeded"),
}


def find_in_testing(steps: Sequence[Step], run: RunFacts) -> Iterator[Finding]:
    test = run.last_test
    if test is None:
        yield Finding(code="no_test_run", message=_without_tests(steps, run), place="run")
        return
    yield from _in_last_test(test)
    if run.edited_after_tests and (edit := run.last_source_edit):
        path = None if edit.path == WHOLE_TREE else edit.path
        message = f"{path or 'The source'} changed after the last test run, in step {test.step}."
        yield in_run("edited_after_tests", message, edit.step, path)


def _without_tests(steps: Sequence[Step], run: RunFacts) -> str:
    """What the agent ran in place of tests is the most that a reader can go on."""
    scripts = [x for x in run.since_last_edit if not x.test and any(map(kind_of_run, x.programs))]
    if not scripts:
        return "The run holds no test command."
    step = steps[scripts[-1].step - 1]
    ending = "ended in an error" if script_failed(step) else "showed no error"
    shown = quote(" ".join(next(x for x in scripts[-1].programs if kind_of_run(x))))
    number = scripts[-1].step
    return f"The agent ran no test suite, only a script, which {ending} in step {number}: {shown}"


def _in_last_test(test: TestRun) -> Iterator[Finding]:
    shown = quote(test.summary or test.command)
    if test.outcome == "failed":
        despite = ", though the command exited with 0" if test.exit_code == 0 else ""
        yield in_run("tests_failed", f"The last test run failed{despite}: {shown}", test.step)
    elif test.doubt == "no_tests":
        yield in_run("no_tests_ran", f"The last test command ran no test: {shown}", test.step)
    elif test.doubt == "masked":
        message = f"The runner's exit status is hidden, and no summary is shown: {shown}"
        yield in_run("exit_code_masked", message, test.step)


def find_in_ending(exit_status: str | None) -> Iterator[Finding]:
    status = (exit_status or "")[:300]
    for resource, pattern in _EXHAUSTED.items():
        if pattern.search(status.lower()):
            message = f"The agent ran out of {resource}: {quote(status)}"
            yield Finding(code="not_submitted", message=message, place="exit status")
            return
