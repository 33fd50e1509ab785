"""The proof's check of the independent tests."""

from collections.abc import Collection, Iterator, Sequence
from typing import Literal

from pytest_patchverdict._text import counted
from pytest_patchverdict.findings import Finding
from pytest_patchverdict.proof._checklist import ProofCheck, failure_line, sentence
from pytest_patchverdict.proof._types import shown
from pytest_patchverdict.proof.independent._runs import IndependentRun
from pytest_patchverdict.proof.independent._soundness import IndependentTest, outcomes

INDEPENDENT = "Independent tests pass"

_MAX_CODE_LINES = 60  # of each file


def check_independent(
    runs: Sequence[IndependentRun], tree: str, issue: str, changed: Collection[str]
) -> ProofCheck:
    found = list(outcomes(runs, tree, issue, changed))
    fixed, failing, turned = (
        [x for x in found if x.standing == standing] for standing in ("fixed", "failing", "turned")
    )
    items = [f"Still fails: {failure_line(x.test, x.after)}" for x in failing]
    items += [f"Passed, and now fails: {failure_line(x.test, x.after)}" for x in turned]
    items += [f"Now passes: {failure_line(x.test, x.before, 'before: ')}" for x in fixed]
    items += [f"Not counted: {run.name}, as {run.problem}" for run in runs if run.problem]
    items += [_not_counted(x) for kind in ("broken", "idle") for x in found if x.standing == kind]
    code = list(_written_code([*failing, *turned, *fixed]))
    if fixed:
        verbs = ("fails", "passes") if len(fixed) == 1 else ("fail", "pass")
        said = "{} {} without the source change and {} with it".format(
            counted(len(fixed), "independent test"), *verbs
        )
        others = len(failing) + len(turned)
        said += f" ({others:,} more {'does' if others == 1 else 'do'} not pass)" if others else ""
        outcome: Literal["unknown", "passed"] = "unknown" if others else "passed"
        return ProofCheck(
            INDEPENDENT,
            outcome,
            f"{said}.",
            items,
            proves=said,
            whose_tests="such tests",
            code=code,
        )
    if failing:
        first = failure_line(failing[0].test, failing[0].after)
        why = "every sound independent test still fails"
        finding = Finding(
            code="issue_reproduces", message=f"{sentence(why)} {first}", place=failing[0].run.name
        )
        holds = f"{why} ({first})"
        return ProofCheck(
            INDEPENDENT, "failed", sentence(why), items, holds=holds, findings=(finding,), code=code
        )
    if not runs:
        return ProofCheck(INDEPENDENT, "unknown", "None was given for this issue.")
    why = "no independent test shows the fault"
    return ProofCheck(INDEPENDENT, "unknown", sentence(why), items, lacks=why)


def _not_counted(outcome: IndependentTest) -> str:
    error = outcome.after.error or outcome.before.error
    why = f"{outcome.flaw} ({error[:200]})" if error else outcome.flaw
    return f"Not counted: {shown(outcome.test)}, as {why or 'it passes without the change too'}"


def _written_code(found: Sequence[IndependentTest]) -> Iterator[str]:
    """No one has read what a model wrote, so it is shown."""
    for run in {x.run.name: x.run for x in found if x.run.is_written}.values():
        (path,) = run.edits
        lines = [line for line in run.text(path).splitlines() if line.strip()]
        yield f"    ----- {path}, as a model wrote it -----"
        yield from (f"    {line.expandtabs(4)[:200]}" for line in lines[:_MAX_CODE_LINES])
        yield from ["    ..."] if len(lines) > _MAX_CODE_LINES else []
