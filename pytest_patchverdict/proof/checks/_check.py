"""What a check gives, and the words that several of them use."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

from pytest_patchverdict._options import flag
from pytest_patchverdict.findings import Finding
from pytest_patchverdict.proof._failures import wanted_port
from pytest_patchverdict.proof._observations import Observations
from pytest_patchverdict.proof._results import Run, TestResult, group_of
from pytest_patchverdict.verdict import Check, Item

_MAX_ITEMS = 10
_MAX_ERROR = 200


class Checked(NamedTuple):
    check: Check
    findings: Sequence[Finding] = ()


class CheckFunction(Protocol):
    def __call__(self, seen: Observations, /) -> Checked | None:
        """None where the check does not apply."""


def sentence(clause: str) -> str:
    return f"{clause[:1].upper()}{clause[1:]}."


def fail(tests: Sequence[object]) -> str:
    return "fails" if len(tests) == 1 else "fail"


def items(lines: Iterable[Item]) -> list[Item]:
    every = list(lines)
    more = len(every) - _MAX_ITEMS
    return every[:_MAX_ITEMS] + [Item(f"and {more:,} more")] * (more > 0)


def outcome(result: TestResult) -> str:
    """What became of a test that did not pass."""
    error = result.error if len(result.error) <= _MAX_ERROR else f"{result.error[:_MAX_ERROR]}..."
    if result.cause == "environment" and (port := wanted_port(result)):
        return f"nothing listens on port {port}; start a server there with {flag('service')}"
    if result.cause == "order":
        return f"{error}, but only after other tests have run"
    unexplained = {"skipped": "it is skipped", "failed": "it fails"}
    return error or unexplained.get(result.status, "it did not run")


def failures(tests: Iterable[str], run: Run) -> list[Item]:
    return [Item(f"{test}: {outcome(run.of(test))}", test) for test in tests]


def finding_at(test: str, result: TestResult, code: str, message: str) -> Finding:
    """At the line of the test's own file where it failed."""
    path = group_of(test)
    if " " in path:  # not a file
        return Finding(code=code, message=message, place=path)
    places = (frame.rpartition(":") for frame in reversed(result.frames))
    line = next((int(number) for file, _, number in places if file == path), None)
    place = f"{path}:{line}" if line else path
    return Finding(code=code, message=message, path=path, line=line, place=place)
