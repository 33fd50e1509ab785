"""Says whether the issue's snippet still shows the fault."""

import re
from collections.abc import Sequence

from pytest_patchverdict.findings import Finding
from pytest_patchverdict.proof._checklist import ProofCheck, sentence
from pytest_patchverdict.proof._observe import Experiment
from pytest_patchverdict.proof._types import LOAD_CAUSES, JobResult, TestResult, name_of, steady

_NAME = "The issue's snippet"
# These mostly mean that the snippet is a fragment, which we failed to complete.
_INCOMPLETE = re.compile(
    r"NameError|ReferenceError|ModuleNotFound|FileNotFound|ImproperlyConfigured"
)
_SHORTEST_QUOTE = 8
_MAX_SHOWN = 160

_Pair = tuple[TestResult, TestResult]


def check_snippets(runs: Sequence[tuple[Experiment, JobResult]], issue: str) -> ProofCheck:
    if not runs:
        return ProofCheck(_NAME, "unknown", "The issue has no code that can be run.")
    pairs = [pair for experiment, after in runs for pair in _pairs(experiment, after)]
    changed = [(was, now) for was, now in pairs if _seen(was) != _seen(now)]
    changed = [pair for pair in changed if "unknown" not in (pair[0].status, pair[1].status)]
    same = [now for was, now in pairs if _seen(was) == _seen(now)]
    mended = {_kind(was) for was, _ in changed if was.status == "failed"}
    # Where something changed, what did not may be there to show behaviour that is right.
    faults = [x for x in same if is_reported(x, issue) and (not changed or _kind(x) in mended)]
    if faults:
        why = f"the issue's snippet still {_told(faults[0])}"
        finding = Finding(code="issue_reproduces", message=sentence(why), place="the issue")
        return ProofCheck(_NAME, "failed", sentence(why), holds=why, findings=(finding,))
    if changed:
        items = [
            f"Without the patch it {_told(was)}; with it, it {_told(now)}" for was, now in changed
        ]
        is_mended = all(now.status == "passed" or _kind(now) in issue for _, now in changed)
        said = "It behaves differently with the patch."
        return ProofCheck(_NAME, "passed" if is_mended else "unknown", said, items)
    problems = [x.problem for experiment, after in runs for x in (experiment.before, after)]
    if cause := next(filter(None, [*problems, *(now.error for _, now in pairs)]), None):
        return ProofCheck(_NAME, "unknown", f"It could not be run as it stands ({cause}).")
    return ProofCheck(_NAME, "unknown", "It raises nothing, and behaves the same with the patch.")


def _pairs(experiment: Experiment, after: JobResult) -> list[_Pair]:
    results = experiment.before, after
    names = list(dict.fromkeys(name for result in results for name in result.tests))
    if experiment.job.kind != "script":
        return [(results[0].of(x), after.of(x)) for x in [x for x in names if name_of(x)] or names]
    was, now = (x.of(experiment.job.files[0]) for x in results)
    return [(_printing(was, experiment.before.output), _printing(now, after.output))]


def _printing(result: TestResult, output: str) -> TestResult:
    return TestResult("passed", output=output) if result.status == "passed" else result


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
