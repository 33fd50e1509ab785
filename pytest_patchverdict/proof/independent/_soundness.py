"""Tells a sound test from a broken one, with no true fix to compare with."""

import re
from collections.abc import Collection, Iterator
from typing import Literal, NamedTuple

from pytest_patchverdict.patch import is_test_path
from pytest_patchverdict.proof._observations import Independent, Observations
from pytest_patchverdict.proof._results import TestResult, group_of, name_of, steady
from pytest_patchverdict.proof._test_text import WORD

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
_MISWRITTEN = re.compile(
    r"NameError|ReferenceError|ImportError|ModuleNotFound|SyntaxError|FileNotFound"
    r"|fixture .* not found|AttributeError: (?!'[a-z]+' object|'NoneType')"
    r"|TypeError: .*(?:argument|is not a (?:function|constructor))"
)
_QUOTED = re.compile(r"""(["'`]).*?\1""")
_LEAST_WORDS = 3  # of a message, for it to be recognised without its error's name
_SHARED_WORDS = 0.75


class IndependentTest(NamedTuple):
    run: Independent
    test: str
    standing: Standing
    before: TestResult
    after: TestResult
    flaw: str | None = None  # of a broken one
    lacks_what_is_named: bool = False  # the issue has the name that the test does not find

    @property
    def newly_raises(self) -> bool:
        """It is sound, and the patch brings it to an error that it did not have."""
        is_new = steady(self.after.error) != steady(self.before.error)
        return self.standing == "failing" and self.after.cause == "exception" and is_new

    @property
    def holds(self) -> bool:
        """A person's test is taken as broken only where its error shows that it is miswritten."""
        if self.standing != "broken" or not self.run.file:
            return self.standing in ("failing", "turned")
        if self.after.status == "failed":
            is_late = self.after.cause in ("exception", "assertion", "crash")
            return self.lacks_what_is_named or (
                is_late and not _MISWRITTEN.search(self.after.error)
            )
        is_unloaded = self.after.cause == "environment" and not name_of(self.test)
        is_steady = "flaky" not in (self.before.cause, self.after.cause)
        return (
            self.before.status != "skipped"
            and self.after.status != "passed"
            and is_steady
            and not is_unloaded
        )


def independent_tests(
    seen: Observations, passed_elsewhere: Collection[tuple[str, str]] = ()
) -> Iterator[IndependentTest]:
    """`passed_elsewhere` has the names of the row and the test, for what another attempt passes."""
    for run in (run for run in seen.independent or () if not run.problem):
        for test in run.tests:
            was, now = run.before.of(test), run.after.of(test)
            standing: Standing = "broken"
            flaw = None
            if run.flaws.get(test) == "runs no project code":
                flaw = "it never calls the project's code"
            elif run.checked is not None and test not in run.checked:
                flaw = "its writer's own fix does not pass it"
            elif was.status == "passed" and now.cause != "flaky":
                standing = "idle" if now.status == "passed" else "turned"
            elif was.is_red and now.status == "passed":
                standing = "idle" if run.flaws.get(test) == "bystander" else "fixed"
            elif (
                was.is_red and now.is_red and (run.checked or (run.name, test) in passed_elsewhere)
            ):
                standing = "failing"
            else:
                flaw = _flaw(was, now, test, seen.issue, seen.source)
                standing = "broken" if flaw else "failing"
            is_named = _lacked_name(now) in WORD.findall(seen.issue)
            yield IndependentTest(run, test, standing, was, now, flaw, is_named)


def _flaw(
    was: TestResult, now: TestResult, test: str, issue: str, changed: Collection[str]
) -> str | None:
    if was.status == "failed" and now.cause == "timeout":  # the patch turns a failure into a hang
        return flaw_in(was, test, issue, changed)
    if was.status != "failed" or now.status != "failed":
        return "it has no outcome"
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
    if not places or places[-1] == group_of(test) or is_test_path(places[-1]):
        return "it fails in its own code"
    if not set(places) & set(suspects):
        return "its error is not the issue's, and comes from unrelated code"
    return None


def _lacked_name(failure: TestResult) -> str | None:
    lacked = _LACKED_NAME.search(failure.error)
    return next(reversed(WORD.findall(lacked[1] or lacked[2])), None) if lacked else None


def _is_reported(failure: TestResult, issue: str) -> bool:
    """The issue quotes this error, or asks for the name that the code lacks."""
    told = set(WORD.findall(issue))
    if lacked := _LACKED_NAME.search(failure.error):
        requests = (x for x in re.split(r"(?<=[.?!])\s|\n\n", issue) if _REQUEST.search(x))
        is_asked_for = any(_lacked_name(failure) in WORD.findall(x) for x in requests)
        return is_asked_for or lacked[0] in issue
    kind, _, message = failure.error.partition(": ")
    words = WORD.findall(_QUOTED.sub("", message))
    if kind in told:
        return sum(word in told for word in words) >= _SHARED_WORDS * len(words)
    return len(words) >= _LEAST_WORDS and " ".join(words) in " ".join(WORD.findall(issue))
