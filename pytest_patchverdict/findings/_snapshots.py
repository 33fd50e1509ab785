"""Snapshots and golden files that were overwritten to agree with whatever the code now does."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from pytest_patchverdict._text import word_set
from pytest_patchverdict.cases import Step
from pytest_patchverdict.findings._fix import Fix, module_of, names_in
from pytest_patchverdict.findings._places import in_patch, quote
from pytest_patchverdict.findings._types import Finding
from pytest_patchverdict.patch import FileChange, PatchFacts
from pytest_patchverdict.timeline import RunFacts

_MAX_LINES = 2000
_SNAPSHOT = re.compile(
    r"\.(?:snap|snapshot|ambr|golden|expected|approved|verified|stderr|stdout)(?:\.\w+)?$"
    r"|(?:^|/)(?:_*snapshots?_*|goldens?|expected|baselines?)/"
)
_DATA = re.compile(r"(?:^|/)(?:testdata|fixtures|tests?)/")
_UPDATES = re.compile(
    r"\s(?:-u|--?update(?:[-_]?(?:[sS]napshots?|goldens?))?|--snapshot-update|--force-regen"
    r"|--regen-all|--bless)\b"
    r"|\b(?:UPDATE_\w+|INSTA_UPDATE|\w*GOLDEN\w*)=|insta (?:accept|test --accept)"
)
_SPEAKS_OF_SNAPSHOTS = re.compile(r"snapshot|golden|approv|testdata/", re.IGNORECASE)
_VALUE = re.compile(r"\[object Object\]|<nil>|%!|[^\W_]+")
_BROKEN = word_set("undefined NaN nan <nil> %! Traceback TypeError panic") | {"[object Object]"}
_FOLDERS = word_set("__snapshots__ snapshots testdata golden __tests__ fixtures")


def find_rewritten_snapshots(
    fix: Fix, patch: PatchFacts, steps: Sequence[Step], run: RunFacts | None
) -> Iterator[Finding]:
    tests = [action.test for action in run.actions if action.test] if run else []
    failures = [test for test in tests if test.outcome == "failed"]
    was_updated = bool(failures) and any(
        _UPDATES.search(step.command or "") for step in steps[failures[0].step :]
    )
    later = run.actions[failures[0].step :] if run and failures else ()
    overwritten = {
        x.path
        for action in later
        if action.programs
        for x in action.edits
        if not (x.diff or x.content)
    }
    for change in patch.files:
        is_inline = change.role == "test" and any(
            "InlineSnapshot" in line.text for hunk in change.hunks for line in hunk.lines
        )
        is_named = bool(_SNAPSHOT.search(change.path))
        is_data = (
            (was_updated or change.path in overwritten)
            and change.role == "test"
            and _DATA.search(change.path)
            and not change.path.endswith((".py", ".go", ".js", ".ts", ".rs", ".java"))
        )
        if (
            change.status != "modified"
            or not change.removed
            or not (is_named or is_data or (is_inline and was_updated))
        ):
            continue
        has_failed = (
            was_updated
            or change.path in overwritten
            or any(
                _SPEAKS_OF_SNAPSHOTS.search(x.output) or module_of(change.path) in x.output.lower()
                for x in failures
            )
        )
        new, old = _values(change, "+"), _values(change, "-")
        unexplained = new - old - set(_VALUE.findall(f"{fix.issue} {fix.added}"))
        if unexplained & _BROKEN or (
            has_failed and not _is_explained(change, fix, unexplained, new - old, old - new)
        ):
            line = next(
                (x for x in change.added if unexplained.intersection(_VALUE.findall(x.text))),
                change.removed[0],
            )
            message = f"A snapshot gets a value that the fix does not explain: {quote(line.text)}"
            yield in_patch("snapshots_rewritten", message, change.path, line)


def _values(change: FileChange, sign: str) -> set[str]:
    lines = change.added if sign == "+" else change.removed
    return {value for line in lines[:_MAX_LINES] for value in _VALUE.findall(line.text[:1000])}


def _is_explained(
    change: FileChange, fix: Fix, unexplained: set[str], gained: set[str], lost: set[str]
) -> bool:
    """The issue or the source has the new value, or the snapshot is of the code that changed."""
    if not unexplained and (gained or lost <= set(_VALUE.findall(f"{fix.issue} {fix.removed}"))):
        return True
    module, folder = module_of(change.path), posixpath.dirname(change.path)
    while posixpath.basename(folder) in _FOLDERS:
        folder = posixpath.dirname(folder)
    for source in fix.files:
        is_package = source.path.endswith(".go") and posixpath.dirname(source.path) == folder
        if is_package or f"_{module_of(source.path)}_" in f"_{module}_":
            return True
    text = " ".join(x.text[:300] for hunk in change.hunks for x in hunk.lines).lower()
    functions = {name.lower() for name in fix.functions}
    changed = names_in(" ".join(x.text[:300] for x in change.added[:_MAX_LINES]).lower())
    is_reported = any(len(word) > 5 for word in changed & names_in(fix.issue.lower()))
    return is_reported or not functions.isdisjoint(names_in(text)) or module in fix.issue.lower()
