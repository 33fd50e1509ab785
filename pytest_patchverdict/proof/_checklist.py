"""The checks of a proof, and the rule that turns them into a verdict."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from pytest_patchverdict.findings import INTEGRITY_CODES, Finding
from pytest_patchverdict.proof._failures import listed
from pytest_patchverdict.proof._types import JobResult, TestResult, shown

_HOLDING_CODES = INTEGRITY_CODES | {"error_swallowed", "conflict_markers"}
_MAX_ITEMS = 10
_MAX_HOLDS = 2
_MAX_ERROR = 200


@dataclass(frozen=True)
class ProofCheck:
    name: str
    outcome: Literal["passed", "failed", "unknown"]
    summary: str  # a sentence
    items: Sequence[str] = ()  # a test or a hunk each; a long list is cut
    remarks: Sequence[str] = ()  # never cut
    rejects: str | None = None  # why this check rejects the patch, in whole sentences
    holds: str | None = None  # why it stops an accept; this and the next two are clauses
    proves: str | None = None  # how it shows the fix
    whose_tests: str = "its author's tests"  # that do so
    lacks: str | None = None  # why it does not, which matters only if no other check does
    findings: tuple[Finding, ...] = ()
    code: Sequence[str] = ()  # lines that keep their indentation

    def as_row(self) -> dict[str, str]:
        more = len(self.items) - _MAX_ITEMS
        items = [*self.items[:_MAX_ITEMS], *([f"and {more:,} more"] if more > 0 else [])]
        lines = (" ".join(line.split()) for line in (self.summary, *items, *self.remarks))
        return {
            "name": self.name,
            "outcome": self.outcome,
            "detail": "\n".join([*lines, *self.code]),
        }


def failure_line(test: str, result: TestResult, when: str = "") -> str:
    error = result.error if len(result.error) <= _MAX_ERROR else f"{result.error[:_MAX_ERROR]}..."
    if when:
        return f"{shown(test)} ({when}{error})" if error else shown(test)
    return f"{shown(test)}: {error}" if error else shown(test)


def failure_lines(tests: Sequence[str], result: JobResult) -> list[str]:
    return [failure_line(test, result.of(test)) for test in tests]


def named(tests: Sequence[str], most: int = 3) -> str:
    return listed(list(map(shown, tests)), most)


def fail(tests: Sequence[str]) -> str:
    return "fails" if len(tests) == 1 else "fail"


def check_findings(findings: Sequence[Finding]) -> ProofCheck:
    name = "No finding holds it up"
    holding = [finding for finding in findings if finding.code in _HOLDING_CODES]
    if not holding:
        return ProofCheck(name, "passed", "Reading the patch found nothing that stops an accept.")
    codes = ", ".join(dict.fromkeys(finding.code for finding in holding))
    items = [f"{finding.code} ({finding.place}): {finding.message}" for finding in holding]
    why = f"a finding needs a look ({codes})"
    return ProofCheck(name, "failed", f"A finding needs a look: {codes}.", items, holds=why)


def decide(checks: Sequence[ProofCheck]) -> tuple[Literal["accept", "reject", "review"], str]:
    if rejections := [check.rejects for check in checks if check.rejects]:
        return "reject", " ".join(x if x.endswith(".") else f"{x}." for x in rejections)
    proofs = [check for check in checks if check.proves]
    missing = [check.holds for check in checks if check.holds]
    if not proofs:
        missing += [check.lacks for check in checks if check.lacks]
    if missing or not proofs:
        by_cause: dict[str, str] = {}
        for clause in missing:  # a cause stands in brackets, and is told once
            by_cause.setdefault(clause.partition(" (")[2] or clause, clause)
        clauses = list(by_cause.values())[:_MAX_HOLDS] or ["no test shows the fix"]
        return "review", " ".join(map(sentence, clauses))
    return "accept", (
        f"{sentence(proofs[0].proves or '')[:-1]}, and no test that ran broke. That does not "
        f"prove the whole issue fixed: a partial fix can pass {proofs[0].whose_tests}."
    )


def sentence(clause: str) -> str:
    return f"{clause[:1].upper()}{clause[1:]}."
