"""Tells a sound test from a broken one, with no true fix to compare with."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from pytest_patchverdict.replay._types import TestResult, name_of
from pytest_patchverdict.replay.independent._runs import IndependentRun

Standing = Literal[
    "fixed",  # it fails at the base commit, and passes with the patch
    "failing",  # it is sound, and still fails
    "broken",  # it fails through a fault of its own, or could not be run
    "idle",  # it passes at the base commit and with the patch
    "turned",  # it passes at the base commit, and fails with the patch
]


class IndependentTest(NamedTuple):
    run: IndependentRun
    test: str
    standing: Standing
    before: TestResult
    after: TestResult
    flaw: str | None = None  # of a broken one


def outcomes(runs: Sequence[IndependentRun], tree: str, issue: str) -> Iterator[IndependentTest]:
    for run in (run for run in runs if tree in run.after):
        names = dict.fromkeys([*run.before.tests, *run.after[tree].tests])
        for test in [name for name in names if name_of(name)] or names:
            was, now = run.before.of(test), run.after[tree].of(test)
            flaw = None
            standing: Standing
            if was.status == "passed" and now.status in ("passed", "failed"):
                standing = "idle" if now.status == "passed" else "turned"
            elif was.status == "failed" and now.status == "passed":
                standing = "idle" if test in run.bystanders.get(tree, ()) else "fixed"
            else:
                flaw = flaw_in(was, issue) or flaw_in(now, issue)
                standing = "broken" if flaw else "failing"
            yield IndependentTest(run, test, standing, was, now, flaw)


def flaw_in(failure: TestResult, issue: str) -> str | None:
    if failure.status != "failed":
        return "it could not be run"
    if failure.cause != "assertion":
        return "it fails in its own code"
    return None


def flaw_at_base(run: IndependentRun, test: str, issue: str) -> str | None:
    return flaw_in(run.before.of(test), issue)
