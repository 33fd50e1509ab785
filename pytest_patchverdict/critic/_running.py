"""Runs an objection's test, and says what that settles."""

import re
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from msgspec.structs import replace

from pytest_patchverdict.critic._asking import EditError, edited
from pytest_patchverdict.critic._objection import Objection
from pytest_patchverdict.critic._reading import Doubt
from pytest_patchverdict.proof import (
    WORD,
    Edits,
    Job,
    PlacedTests,
    Proof,
    TestResult,
    calls_into,
    flaw_in,
    language_of,
    place_file,
    reads_source,
    steady,
)

_MAX_OUTPUT = 1_500
_MAX_NEAR = 2  # groups of existing tests that a correction must leave passing
_REPEATS = 3  # a coin passes for steady on both sides once in 256 times


class Counterexample(NamedTuple):
    placed: PlacedTests
    test: str
    failure: TestResult  # with the patch
    corrected: Edits  # the source that passes it; empty for the base commit


def as_opinion(doubt: Doubt) -> Objection:
    return Objection(claim=doubt.claim, path=doubt.path, line=doubt.line)


def run_objection(proof: Proof, doubt: Doubt, path: str) -> Objection:
    """Confirmed if the test runs the project's code and fails with the patch, and either passed
    before or passes under the correction."""
    assert doubt.test
    objection = replace(as_opinion(doubt), test=doubt.test)

    def unsettled(why: str) -> Objection:
        return replace(objection, output=why)

    change, content = proof.change, doubt.test.encode(errors="replace")
    placed = place_file(proof.workspace, "an objection", path, content)
    after = None if placed.problem else placed.run(change.source)
    if after is None or not after.tests:
        return unsettled(placed.problem or (after and after.problem) or "no test ran")
    red = [test for test in after.tests if after.of(test).is_red]
    if not red and len(after.having("passed")) == len(after.tests):
        return replace(objection, status="refuted")
    first = after.of((red or [x for x in after.tests if x not in after.having("passed")])[0])
    try:
        test, fixed = _passing_elsewhere(placed, red, _other_sources(proof, doubt))
    except EditError as error:
        return unsettled(f"{account(first)}\nThe correction fails: {error}")
    corrected = change.source | fixed
    if reads_source(doubt.test, [*corrected]):
        return unsettled("It reads the source's text in place of running it.")
    failure = after.of(test)
    frames = (frame.rpartition(":")[0] for frame in failure.frames)
    files = [x for x in dict.fromkeys([*corrected, *frames]) if language_of(x) and x != path]
    if calls_into(proof.workspace, placed.on(fixed), files, [test], placed.seconds) is False:
        return unsettled("It calls none of the code in question.")
    found = Counterexample(placed, test, failure, fixed)
    if why := next((why for is_unfair, why in _UNFAIR.items() if is_unfair(proof, found)), None):
        return unsettled(why)
    proof.save(placed)
    return replace(objection, status="confirmed", output=account(failure))


def _invents(proof: Proof, found: Counterexample) -> bool:
    """The test fails for want of a name that only its own correction has."""
    change, issue, failure = proof.change, proof.seen.issue, found.failure
    if not (found.corrected and flaw_in(failure, found.test, issue, change.source)):
        return False

    def words(edits: Edits, paths: Iterable[str]) -> set[str]:
        return set(WORD.findall("\n".join(change.base.edited(edits).texts(paths).values())))

    paths, files = found.corrected, found.placed.files
    new = words(paths, paths) - words(change.source, paths) - set(WORD.findall(issue))
    said = f"{failure.error} {failure.detail}" if failure.cause == "load" else failure.error
    return bool(new & words(files, files) & set(WORD.findall(said)))


def _breaks(proof: Proof, found: Counterexample) -> bool:
    """The correction fails an existing test that passes both before and with the patch."""
    groups = [group for group in proof.nearby.near if group in proof.nearby.old][:_MAX_NEAR]
    if not (found.corrected and groups):
        return False

    def having(status: Literal["passed", "failed"], source: Edits, repeat: int = 0) -> set[str]:
        job = Job(targets=tuple(groups), repeat=repeat)
        return set(proof.workspace.run(source, job, found.placed.seconds).having(status))

    broken = having("failed", found.corrected)
    for source in (proof.change.source, {}):
        broken = broken and broken & having("passed", source)
    return bool(broken and broken & having("failed", found.corrected, repeat=1))


def _varies(proof: Proof, found: Counterexample) -> bool:
    placed, test, failure, corrected = found
    repeats = 1 if failure.cause == "timeout" else _REPEATS  # each run of a hang takes a minute
    return any(
        not placed.run(proof.change.source, number).of(test).is_red
        or placed.run(corrected, number).of(test).status != "passed"
        for number in range(1, repeats + 1)
    )


_UNFAIR = {
    _invents: "It needs a name that only its own correction has.",
    _varies: "Its outcome varies.",
    _breaks: "Its correction breaks an existing test.",
}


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
    """Without the frames outside the project."""
    detail = re.sub(r'(?m)^(?:  File "[/<]|/.*:\d+: in ).*\n(?:    .*\n)*', "", failure.detail)
    detail = re.sub(r"(?m)^\s+(?:at .*(?:node:|node_modules)|/|[\^~ ]+$).*\n?", "", detail)
    detail = detail.strip()
    is_last = detail.startswith("Traceback") or "\nE  " in detail
    return (detail[-_MAX_OUTPUT:] if is_last else detail[:_MAX_OUTPUT]) or failure.error
