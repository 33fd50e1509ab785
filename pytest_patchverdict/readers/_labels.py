"""Which instances were resolved: SWE-bench's reports, or a user's own table."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import TypeAlias

from pytest_patchverdict._errors import InputError
from pytest_patchverdict.readers._json import Record, identifier, items
from pytest_patchverdict.readers._records import Warn, read_rows, row_id

# None is an instance that the file names and gives no label, such as an infrastructure failure.
Labels: TypeAlias = dict[str, bool | None]

_FIELDS = ("resolved", "is_resolved", "label", "target", "reward")
_WORDS = {
    **dict.fromkeys(("true", "1", "1.0", "yes", "resolved", "pass", "passed"), True),
    **dict.fromkeys(("false", "0", "0.0", "no", "unresolved", "fail", "failed"), False),
}
_BLANKS = ("", "none", "null", "nan", "na", "n/a")
# In order: a later list overrules an earlier one.
_SUMMARY_LISTS = {
    "error_ids": None,
    "incomplete_ids": None,
    "no_logs": None,
    "no_generation": False,
    "empty_patch_ids": False,
    "unresolved": False,
    "unresolved_ids": False,
    "resolved": True,
    "resolved_ids": True,
    "infra_failure_ids": None,
}


def as_label(value: object) -> bool | None:
    return _WORDS.get(str(value).strip().lower()) if isinstance(value, str | int | float) else None


def reward_label(reward: object) -> bool | None:
    """Only a full reward counts as resolved."""
    try:
        value = float(str(reward))
    except ValueError:
        return None
    return None if math.isnan(value) else value >= 1


def is_report(document: Record) -> bool:
    """True for SWE-bench's summary, and for its report on one instance."""
    entries = (isinstance(entry, dict) and "patch_exists" in entry for entry in document.values())
    return _is_summary(document) or any(entries)


def read_labels(path: Path, warn: Warn) -> Labels:
    """From one file, or from every `report.json` under a folder."""
    labels: Labels = {}
    disputed = set()
    for file in sorted(path.rglob("report.json")) if path.is_dir() else [path]:
        for place, row in read_rows(file, warn):
            for task_id, label in _entries(place, row, warn):
                if task_id in labels and labels[task_id] != label:
                    warn(f"{place}: {task_id} has two different labels, so it gets none")
                    disputed.add(task_id)
                elif task_id in labels:
                    warn(f"{place}: {task_id} is listed twice")
                labels[task_id] = label
    if not labels:
        raise InputError(
            f"{path}: no labels found; expected a SWE-bench report, "
            "or the fields instance_id and resolved"
        )
    return labels | dict.fromkeys(disputed)


def _is_summary(document: Record) -> bool:
    return any(isinstance(document.get(name), list) for name in _SUMMARY_LISTS)


def _entries(place: str, row: Record, warn: Warn) -> Iterator[tuple[str, bool | None]]:
    if _is_summary(row):
        yield from _summary(place, row, warn).items()
        return
    if row_id(row):
        row = {row_id(row): row}
    elif not row.keys().isdisjoint(_FIELDS):
        warn(f"{place}: skipped: no instance_id among the fields {', '.join(row)[:200]}")
        return
    for task_id, entry in row.items():
        try:
            yield task_id.strip(), _label(entry)
        except ValueError as error:
            warn(f"{place}: {task_id}: {error}")


def _label(entry: object) -> bool | None:
    if isinstance(entry, dict):
        field = next((field for field in _FIELDS if field in entry), None)
        if field is None:
            raise ValueError(f"no field named resolved among {', '.join(entry)[:200]}")
        if entry.get("infra_failure") and as_label(entry["infra_failure"]) is not False:
            return None
        entry = entry[field]
    label = as_label(entry)
    if label is None and str(entry).strip().lower() not in _BLANKS:
        raise ValueError(f"the label {str(entry)[:40]!r} is neither true nor false")
    return label


def _summary(place: str, summary: Record, warn: Warn) -> Labels:
    listed = {name: [identifier(i) for i in items(summary, name)] for name in _SUMMARY_LISTS}
    labels: Labels = {}
    # The leaderboard's files list what was graded and what was resolved, but not the rest.
    labels.update((identifier(task_id), False) for task_id in items(summary, "with_logs"))
    for name, label in _SUMMARY_LISTS.items():
        labels.update(dict.fromkeys(listed[name], label))
    for task_id in sorted(set(listed["resolved_ids"]) & set(listed["unresolved_ids"])):
        warn(f"{place}: {task_id} is both resolved and unresolved, so it gets no label")
        labels[task_id] = None
    return labels
