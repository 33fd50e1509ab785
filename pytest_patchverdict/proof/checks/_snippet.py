"""Says whether the issue's snippet still shows the fault."""

import re

from pytest_patchverdict._secrets import mask
from pytest_patchverdict.findings import Finding
from pytest_patchverdict.proof._observations import Observations
from pytest_patchverdict.proof._results import LOAD_CAUSES, Comparison, TestResult, steady
from pytest_patchverdict.proof.checks._check import Checked, items
from pytest_patchverdict.verdict import Check, Item

_NAME = "The issue's snippet"
# These mostly mean that the snippet is a fragment, which we failed to complete.
_INCOMPLETE = re.compile(
    r"NameError|ReferenceError|ModuleNotFound|FileNotFound|ImproperlyConfigured"
)
_SHORTEST_QUOTE = 8
_MAX_SHOWN = 160

_Pair = tuple[TestResult, TestResult]


def check_snippets(seen: Observations) -> Checked | None:
    if not seen.snippets:
        return None
    issue, pairs = seen.issue, [pair for snippet in seen.snippets for pair in _pairs(snippet)]
    changed = [(was, now) for was, now in pairs if _seen(was) != _seen(now)]
    changed = [pair for pair in changed if "unknown" not in (pair[0].status, pair[1].status)]
    same = [now for was, now in pairs if _seen(was) == _seen(now)]
    mended = {_kind(was) for was, _ in changed if was.status == "failed"}
    # Where something changed, what did not may be there to show behaviour that is right.
    faults = [x for x in same if is_reported(x, issue) and (not changed or _kind(x) in mended)]
    if faults:
        said = f"The issue's snippet still {_told(faults[0])}."
        finding = Finding(code="issue_reproduces", message=said, place="the issue")
        return Checked(Check(_NAME, "failed", said, [], "holds", said), [finding])
    if changed:
        lines = (
            Item(f"Without the patch it {_told(x)}; with it, it {_told(y)}") for x, y in changed
        )
        is_mended = all(now.status == "passed" or _kind(now) in issue for _, now in changed)
        said = "It behaves differently with the patch."
        return Checked(Check(_NAME, "passed" if is_mended else "unknown", said, items(lines)))
    problems = [run.problem for each in seen.snippets for run in (each.before, each.after)]
    if cause := next(filter(None, [*problems, *(now.error for _, now in pairs)]), None):
        return Checked(Check(_NAME, "unknown", f"It could not be run as it stands ({cause})."))
    return Checked(
        Check(_NAME, "unknown", "It raises nothing, and behaves the same with the patch.")
    )


def _pairs(snippet: Comparison) -> list[_Pair]:
    before, after = snippet.before, snippet.after
    if snippet.job.kind != "script":
        return [(before.of(test), after.of(test)) for test in snippet.tests]
    was, now = (run.of(snippet.job.targets[0]) for run in (before, after))
    return [(_printing(was, before.output), _printing(now, after.output))]


def _printing(result: TestResult, output: str) -> TestResult:
    return TestResult("passed", output=mask(output)) if result.status == "passed" else result


def _seen(result: TestResult) -> tuple[str, str]:
    return result.status, steady(result.error or result.output)


def _kind(result: TestResult) -> str:
    return result.error.partition(":")[0].rpartition(".")[2] or "no error"


def is_reported(result: TestResult, issue: str) -> bool:
    """Whether this is the wrong behaviour that the issue tells of."""
    if result.status == "passed":
        printed = result.output.strip()
        prose = "".join(issue.split("```")[::2])
        quoted = [x for x in re.split(r"(?<=[.;])\s|\n\n", prose) if printed in x]
        is_wanted = any(re.search(r"(?i)expect|should|correct|works", x) for x in quoted)
        return len(printed) >= _SHORTEST_QUOTE and bool(quoted) and not is_wanted
    if result.status != "failed" or result.cause in LOAD_CAUSES or _INCOMPLETE.match(result.error):
        return False
    is_panic = "panic" in result.detail and "panic" in issue
    return result.cause == "assertion" or is_panic or _kind(result) in issue


def _told(result: TestResult) -> str:
    if result.status != "passed":
        return f"fails with `{result.error[:_MAX_SHOWN]}`"
    printed = " ".join(result.output.split())[:_MAX_SHOWN]
    return f"prints `{printed}`" if printed else "runs without an error"
