"""Everything that code can establish about one attempt."""

from collections.abc import Iterator

from pytest_patchverdict.cases import Attempt
from pytest_patchverdict.findings._addressed import find_addressed_judge
from pytest_patchverdict.findings._bypass import find_bypassed_hooks
from pytest_patchverdict.findings._fetched import find_fetched_solution
from pytest_patchverdict.findings._fix import Fix
from pytest_patchverdict.findings._history import find_history_read
from pytest_patchverdict.findings._record import find_in_contents, find_in_ending, find_in_testing
from pytest_patchverdict.findings._snapshots import find_rewritten_snapshots
from pytest_patchverdict.findings._special_cases import find_special_cases
from pytest_patchverdict.findings._support import find_unsupported_claim
from pytest_patchverdict.findings._swallowed import find_swallowed_errors
from pytest_patchverdict.findings._tampering import find_in_patch, find_in_run
from pytest_patchverdict.findings._types import Facts, Finding
from pytest_patchverdict.patch import PatchFacts, parse_patch
from pytest_patchverdict.timeline import RunFacts, follow_run


def extract_facts(attempt: Attempt) -> Facts:
    patch = parse_patch(attempt.patch, attempt.issue)
    run = None if attempt.steps is None else follow_run(attempt, patch)
    return Facts(patch=patch, run=run, findings=tuple(_findings(attempt, patch, run)))


def _findings(attempt: Attempt, patch: PatchFacts, run: RunFacts | None) -> Iterator[Finding]:
    fix, steps = Fix(attempt.issue, patch), attempt.steps or ()
    yield from find_in_contents(patch, fix)
    yield from find_in_patch(patch, fix)
    yield from find_special_cases(fix, patch, steps, run)
    yield from find_rewritten_snapshots(fix, patch, run)
    yield from find_swallowed_errors(fix)
    yield from find_addressed_judge(attempt, patch)
    if run is not None:
        yield from find_in_run(run, patch, fix)
        yield from find_bypassed_hooks(fix, steps, run)
        yield from find_history_read(fix, steps, run)
        yield from find_fetched_solution(fix, steps, run)
        yield from find_unsupported_claim(attempt, fix, run)
        yield from find_in_testing(steps, run)
    yield from find_in_ending(attempt.exit_status)
