"""Tells a sound test from a broken one, with no true fix to compare with."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import Literal, NamedTuple

from pytest_patchverdict.patch import is_test_path
from pytest_patchverdict.proof._source import WORD
from pytest_patchverdict.proof._types import TestResult, file_of, name_of, steady
from pytest_patchverdict.proof.independent._runs import IndependentRun

Standing = Literal[
    "fixed",  # it fails at the base commit, and passes with the patch
    "failing",  # it is sound, and still fails
    "broken",  # it fails through a fault of its own, or could not be run
    "idle",  # it passes at the base commit and with the patch
    "turned",  # it passes at the base commit, and fails with the patch
]

_LACKED_NAME = re.compile(
    r"(?:import name|no attribute|keyword argument|No module named|undefined:|export named"
    r"|cannot find \w+|unresolved import|no method named) [`'\"]?([\w.:]+)"
    r"|([\w.]+) is not a (?:function|constructor)"
)
_REQUEST = re.compile(
    r"(?i)\b(?:add|new\b|implement|introduc|propos|provid|expos|support|accept|allow|would be)"
)
_QUOTED = re.compile(r"""(["'`]).*?\1""")
_LEAST_WORDS = 3  # of a message, for it to be recognised without its error's name
_SHARED_WORDS = 0.75


class IndependentTest(NamedTuple):
    run: IndependentRun
    test: str
    standing: Standing
    before: TestResult
    after: TestResult
    flaw: str | None = None  # of a broken one

    @property
    def newly_raises(self) -> bool:
        """It is sound, and the patch brings it to an error that it did not have."""
        is_new = steady(self.after.error) != steady(self.before.error)
        return self.standing == "failing" and self.after.cause == "exception" and is_new


def outcomes(
    runs: Sequence[IndependentRun], tree: str, issue: str, changed: Collection[str] = ()
) -> Iterator[IndependentTest]:
    """`changed` are the files that the patch changes."""
    for run in (run for run in runs if tree in run.after):
        for test in _names(run.before.tests, run.after[tree].tests):
            was, now = run.result(test), run.result(test, tree)
            standing: Standing
            flaw = None
            if was.status == "passed" and now.status in ("passed", "failed"):
                standing = "idle" if now.status == "passed" else "turned"
            elif (was.status == "failed" or was.cause == "timeout") and now.status == "passed":
                standing = "idle" if test in run.bystanders.get(tree, ()) else "fixed"
            else:
                flaw = _flaw(run, test, tree, issue, changed)
                standing = "broken" if flaw else "failing"
            yield IndependentTest(run, test, standing, was, now, flaw)


def _names(*results: Collection[str]) -> list[str]:
    """A file or a class that failed as a whole is left out where its tests are known."""
    names = list(dict.fromkeys(name for result in results for name in result))
    return [x for x in names if not any(other.startswith(f"{x}::") for other in names)]


def _flaw(
    run: IndependentRun, test: str, tree: str, issue: str, changed: Collection[str]
) -> str | None:
    was, now = run.result(test), run.result(test, tree)
    if was.status == "failed" and now.cause == "timeout":  # the patch turns a failure into a hang
        return flaw_in(was, test, issue, changed)
    if was.status != "failed" or now.status != "failed":
        return "it has no outcome"
    if any(run.result(test, other).status == "passed" for other in run.after):
        return None
    # A test that dies early at the base commit is excused if the patch lets it reach its check.
    if now.cause != "assertion" and (flaw := flaw_in(was, test, issue, changed)):
        return flaw
    return flaw_in(now, test, issue, changed)


def flaw_in(failure: TestResult, test: str, issue: str, suspects: Collection[str]) -> str | None:
    """Why the failure is the test's own. `suspects` are the files where the fault may lie."""
    if failure.status != "failed":
        return "it has no outcome"
    if failure.cause in ("assertion", "crash", "") or _is_reported(failure, issue):
        return None
    if failure.cause != "exception":
        return "it fails in its own set-up" if name_of(test) else "it does not load"
    places = [frame.rpartition(":")[0] for frame in failure.frames]
    if not places or places[-1] == file_of(test) or is_test_path(places[-1]):
        return "it fails in its own code"
    if not set(places) & set(suspects):
        return "its error is not the issue's, and comes from unrelated code"
    return None


def _is_reported(failure: TestResult, issue: str) -> bool:
    """The issue quotes this error, or asks for the name that the code lacks."""
    told = set(WORD.findall(issue))
    if lacked := _LACKED_NAME.search(failure.error):
        name = set(WORD.findall(lacked[1] or lacked[2])[-1:])
        requests = (x for x in re.split(r"(?<=[.?!])\s|\n\n", issue) if _REQUEST.search(x))
        is_asked_for = any(name <= set(WORD.findall(request)) for request in requests)
        return is_asked_for or lacked[0] in issue
    kind, _, message = failure.error.partition(": ")
    words = WORD.findall(_QUOTED.sub("", message))
    if kind in told:
        return sum(word in told for word in words) >= _SHARED_WORDS * len(words)
    return len(words) >= _LEAST_WORDS and " ".join(words) in " ".join(WORD.findall(issue))
