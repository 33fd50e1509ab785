"""Snapshots and golden files that were overwritten to agree with whatever the code now does."""

import re
from collections.abc import Iterator

from pytest_patchverdict._text import word_set
from pytest_patchverdict.findings._blocks import joined, terms
from pytest_patchverdict.findings._fix import Fix, module_of
from pytest_patchverdict.findings._places import in_patch, quote
from pytest_patchverdict.findings._types import Finding
from pytest_patchverdict.patch import FileChange, PatchFacts
from pytest_patchverdict.timeline import RunFacts

_SNAPSHOT = re.compile(
    r"\.(?:snap|snapshot|ambr|golden|approved|verified)(?:\.\w+)?$|(?:^|/)_*(?:snapshot|golden)s?_*/"
)
_BROKEN = word_set("undefined NaN Traceback TypeError")


def find_rewritten_snapshots(
    fix: Fix, patch: PatchFacts, run: RunFacts | None
) -> Iterator[Finding]:
    for change in patch.files:
        if change.status != "modified" or not change.removed or not _SNAPSHOT.search(change.path):
            continue
        old, new = (
            terms("\n".join(x.text for x in side)) for side in (change.removed, change.added)
        )
        unexplained = new - old - terms(fix.issue) - terms(joined(fix.lines("+")))
        tests = (action.test for action in run.actions) if run else ()
        has_failed = any(test and test.outcome == "failed" for test in tests)
        if not has_failed or _is_of_changed_code(change, fix):
            unexplained &= _BROKEN
        if line := next((x for x in change.added if unexplained & terms(x.text)), None):
            message = "A snapshot gets a value that neither the issue nor the fix has"
            yield in_patch(
                "snapshots_rewritten", f"{message}: {quote(line.text)}", change.path, line
            )


def _is_of_changed_code(change: FileChange, fix: Fix) -> bool:
    """A fix that is small, and lies elsewhere, is no reason for the snapshot to change."""
    module = module_of(change.path)
    text = "\n".join(line.text for hunk in change.hunks for line in hunk.lines)
    packages = (x.path.rpartition("/")[0] for x in fix.code if x.path.endswith(".go"))
    return (
        any(f"_{module_of(source.path)}_" in f"_{module}_" for source in fix.files)
        or change.path.startswith(tuple(f"{package}/testdata".lstrip("/") for package in packages))
        or module in fix.issue.lower()
        or not fix.functions.isdisjoint(terms(text))
        or fix.outdates(text)
    )
