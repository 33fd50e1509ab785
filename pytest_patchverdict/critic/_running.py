"""Runs an objection's test, and says what that settles."""

import re
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from pytest_patchverdict.critic._asking import EditError, edited
from pytest_patchverdict.critic._objection import Objection
from pytest_patchverdict.critic._reading import Doubt
from pytest_patchverdict.proof import (
    Edits,
    PlacedTests,
    Proof,
    TestResult,
    calls_into,
    language_of,
    place_file,
    reads_source,
    steady,
)

_MAX_OUTPUT = 1_500


def as_opinion(doubt: Doubt) -> Objection:
    return Objection(claim=doubt.claim, path=doubt.path, line=doubt.line)


def run_objection(proof: Proof, doubt: Doubt, path: str) -> Objection:
    """Confirmed if the test runs the project's code and fails with the patch, and either passed
    before or passes under the correction."""
    if not doubt.test:
        return as_opinion(doubt)
    untested = replace(as_opinion(doubt), test=doubt.test)
    change, content = proof.change, doubt.test.encode(errors="replace")
    placed = place_file(proof.workspace, "an objection", path, content)
    after = None if placed.problem else placed.run(change.source)
    if after is None or not after.tests:
        return replace(
            untested, output=placed.problem or (after and after.problem) or "no test ran"
        )
    red = [test for test in after.tests if after.of(test).is_red]
    if not red and len(after.having("passed")) == len(after.tests):
        return replace(untested, status="refuted")
    first = after.of((red or [x for x in after.tests if x not in after.having("passed")])[0])
    try:
        test, fixed = _passing_elsewhere(placed, red, _other_sources(proof, doubt))
    except EditError as error:
        return replace(untested, output=f"{account(first)}\nThe correction fails: {error}")
    corrected = change.source | fixed
    if reads_source(doubt.test, [*corrected]):
        return replace(untested, output="It reads the source's text in place of running it.")
    failure = after.of(test)
    frames = (frame.rpartition(":")[0] for frame in failure.frames)
    files = [x for x in dict.fromkeys([*corrected, *frames]) if language_of(x) and x != path]
    if calls_into(proof.workspace, placed.on(fixed), files, [test], placed.seconds) is False:
        return replace(untested, output="It calls none of the code in question.")
    if not placed.run(change.source, repeat=1).of(test).is_red:
        return replace(untested, output="Its outcome varies.")
    if placed.run(fixed, repeat=1).of(test).status != "passed":
        return replace(untested, output="Its outcome varies.")
    proof.save(placed)
    return replace(untested, status="confirmed", output=account(failure))


def _other_sources(proof: Proof, doubt: Doubt) -> Iterator[Edits]:
    yield {}
    if doubt.correction:
        yield edited(proof.workspace, proof.change.source, doubt.correction)


def _passing_elsewhere(
    placed: PlacedTests, red: list[str], sources: Iterable[Edits]
) -> tuple[str, Edits]:
    said = "the test has no outcome here"
    for source in sources if red else ():
        run = placed.run(source)
        inside = (
            x for x in run.having("passed") if any(f"{x}::".startswith(f"{y}::") for y in red)
        )
        if test := next(inside, None):
            return test, source
        where = "with the correction" if source else "before the patch, and there is no correction"
        said = f"the test fails {where} too ({steady(run.of(red[0]).error)})"
    raise EditError(said)


def account(failure: TestResult) -> str:
    """The same on every run, and without the frames outside the project."""
    detail = re.sub(r'(?m)^(?:  File "[/<]|/.*:\d+: in ).*\n(?:    .*\n)*', "", failure.detail)
    detail = re.sub(r"(?m)^\s+(?:at .*(?:node:|node_modules)|/|[\^~ ]+$).*\n?", "", detail)
    detail = re.sub(r"0x[0-9a-f]{6,}|/tmp/\S+|\(\d+\.\d+s\)|goroutine \d+", "...", detail).strip()
    is_last = detail.startswith("Traceback") or "\nE  " in detail
    return (detail[-_MAX_OUTPUT:] if is_last else detail[:_MAX_OUTPUT]) or failure.error
