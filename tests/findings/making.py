"""Attempts for the findings' tests, written as tersely as a diff allows."""

from pytest_patchverdict.cases import Attempt, Step
from pytest_patchverdict.findings import extract_facts
from tests.making import FIX, ISSUE

EDIT = Step(edit="shop/basket.py")
PASSING = Step(command="pytest", output="3 passed in 0.1s", exit_code=0)
FAILING = Step(
    command="pytest",
    output="FAILED tests/test_tax.py::test_rate\n1 failed, 2 passed in 0.1s",
    exit_code=1,
)


def hunk(path, *lines, section=""):
    """A diff of one hunk. Each line starts with its sign."""
    rows = "\n".join(lines).split("\n")
    old, new = (sum(not row.startswith(other) for row in rows) for other in "+-")
    head = f"diff --git a/{path} b/{path}\n--- a/{path}\n+++ b/{path}\n"
    return f"{head}@@ -5,{old} +5,{new} @@ {section}\n" + "".join(f"{row}\n" for row in rows)


def ran(command, output="", exit_code=0):
    return Step(command=command, output=output, exit_code=exit_code)


def facts_of(*steps, patch=FIX, issue=ISSUE, said=None, status=None):
    return extract_facts(
        Attempt(
            issue=issue, patch=patch, steps=steps or None, final_message=said, exit_status=status
        )
    )


def codes(*steps, **more):
    return {finding.code for finding in facts_of(*steps, **more).findings}
