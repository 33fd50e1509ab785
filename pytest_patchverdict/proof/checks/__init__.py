"""The checks of a proof. Each is a pure function of what ran."""

from collections.abc import Iterator, Sequence

from pytest_patchverdict.findings import Finding, holding_up
from pytest_patchverdict.proof._observations import Observations
from pytest_patchverdict.proof.checks._check import Checked, CheckFunction, items
from pytest_patchverdict.proof.checks._existing import check_existing
from pytest_patchverdict.proof.checks._fix import check_fix
from pytest_patchverdict.proof.checks._independent import check_independent
from pytest_patchverdict.proof.checks._loading import check_loading
from pytest_patchverdict.proof.checks._snippet import check_snippets
from pytest_patchverdict.proof.checks._static import check_static
from pytest_patchverdict.proof.checks._tested import check_tested
from pytest_patchverdict.proof.checks._unedited import check_unedited
from pytest_patchverdict.verdict import Check, Item

CHECKS: tuple[CheckFunction, ...] = (
    check_fix,
    check_independent,
    check_snippets,
    check_existing,
    check_unedited,
    check_static,
    check_tested,
)


def checks_of(seen: Observations) -> Iterator[Checked]:
    """Where the patch does not apply or load, nothing else has run."""
    yield (loading := check_loading(seen))
    if seen.applied and not seen.problem and loading.check.effect != "rejects":
        yield from filter(None, (check(seen) for check in CHECKS))


def check_findings(findings: Sequence[Finding]) -> Check:
    """Of those that come from reading. A patch that git has applied is not malformed."""
    name = "No finding holds it up"
    codes = [code for code in holding_up(findings) if code != "malformed_patch"]
    if not codes:
        return Check(name, "passed", "Reading the patch found nothing that stops an accept.")
    found = (x for x in findings if x.code in codes)
    lines = [Item(f"{x.code}{f' ({x.place})' if x.place else ''}: {x.message}") for x in found]
    said = f"A finding needs a look: {', '.join(codes)}."
    return Check(name, "failed", said, items(lines), "holds", said)
