"""Holds each outcome with the patch against the base commit's, and says what it means."""

from collections import defaultdict
from typing import Literal

from pytest_patchverdict.proof._observations import Observations
from pytest_patchverdict.proof._results import Run, TestResult, group_of, name_of

Meaning = Literal[
    "passed",
    "broken",  # it passed at the base commit, or is new, and fails each time
    "doubtful",  # it has not been seen to pass, and the patch may be the cause
    "cannot run",  # it tests the changed code, and lacks something here
    "flaky",
    "as before",  # it did not pass at the base commit either
]
Meanings = defaultdict[Meaning, list[str]]


def meanings(seen: Observations, run: Run) -> Meanings:
    """A group that failed as a whole stands for its tests."""
    found: Meanings = defaultdict(list)
    passing = {group_of(test) for test in seen.base.having("passed")} - seen.base.tests.keys()
    missing = (test for test in seen.missing_from(run) if not run.of(test).is_red)
    for test in [*run.tests, *missing]:
        was = TestResult("passed") if test in passing else seen.base.of(test)
        if meaning := _meaning(seen, test, was, run.of(test)):
            found[meaning].append(test)
    return found


def is_own(seen: Observations, test: str) -> bool:
    """Whether the patch adds or rewrites it."""
    return test in seen.written or seen.is_new(test)


def _meaning(seen: Observations, test: str, was: TestResult, now: TestResult) -> Meaning | None:
    if now.status == "passed":
        is_cut_short = now.error and was.status == "passed" and not was.error
        return "doubtful" if is_cut_short or (now.by_status and seen.adds_exit) else "passed"
    if "flaky" in (was.cause, now.cause):
        return "flaky"
    is_new = seen.is_new(test)
    if is_new and now.status == "skipped":
        return None
    if is_new or was.status == "passed":
        is_sure = now.status == "failed" and not seen.unfit and not seen.withheld
        is_stuck = now.cause == "load" and now.error in {x.error for x in seen.base.tests.values()}
        return "broken" if is_sure and not (is_new and is_stuck) else "doubtful"
    is_near = group_of(test) in (*seen.near, *seen.own) or test in seen.reaching
    if now.cause == "environment" or (now.cause == "timeout" and not was.is_red):
        return "cannot run" if is_near else "as before" if was.cause == now.cause else None
    if was.is_red or was.cause == "environment":
        return "doubtful" if was.cause == "environment" and is_near and now.is_red else "as before"
    if was.status == now.status == "skipped":
        return "as before" if name_of(test) else None
    is_gone = was.status == "skipped" and now.status == "unknown" and not now.cause
    return None if is_gone or (was.status == "unknown" and not now.cause) else "doubtful"
