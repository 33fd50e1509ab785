"""Which instances were resolved: SWE-bench's reports, or a user's own table."""

import math
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache
from itertools import combinations
from pathlib import Path

from pytest_patchverdict._errors import InputError
from pytest_patchverdict.readers._json import Record, first_string, identifier, integer, items
from pytest_patchverdict.readers._names import AGENT_FIELDS, folded, match_names
from pytest_patchverdict.readers._records import CASE_ID_FIELD, Warn, read_rows, row_id

_DECISIONS_VERSION = 1  # of the file that the triage page exports
_OWN_ID = re.compile(r"pv_[0-9a-f]{10}")
_FIELDS = ("resolved", "is_resolved", "label", "target", "reward")
_WORDS = {
    **dict.fromkeys(("true", "yes", "resolved", "pass", "passed"), True),
    **dict.fromkeys(("false", "no", "unresolved", "fail", "failed"), False),
}
_NUMBERS = {1.0: True, 0.0: False}
_BLANKS = ("", "none", "null", "nan", "na", "n/a")
# In order: a later list overrules an earlier one.
_SUMMARY_LISTS = {
    "error_ids": None,
    "incomplete_ids": None,
    "no_logs": None,
    "no_generation": False,
    "empty_patch_ids": False,
    "empty_error_patch_ids": False,  # Multi-SWE-bench counts these as failures
    "unresolved": False,
    "unresolved_ids": False,
    "resolved": True,
    "resolved_ids": True,
    "infra_failure_ids": None,
}


class Labels(dict[str, bool | None]):
    """By instance id or case id. None is one that is named and has no label, as after a crash."""

    def __init__(self) -> None:
        self.rows: list[tuple[str, bool | None, str]] = []  # each with its agent, if it names one
        self.agents: set[str] = set()

    def add(self, name: str, label: bool | None, agent: str = "") -> None:
        self.rows.append((name, label, agent))
        self[name] = label if self.get(name, label) == label else None
        if agent:
            self.agents.add(agent)

    def of_agents(self, agents: Collection[str | None]) -> dict[str | None, "Labels"]:
        """The labels of instances that each may take. One name's are one object."""
        names = match_names(agents, self.agents)
        own = {name: _of_rows(x for x in self.rows if x[2] == name) for name in names.values()}
        rest = _of_rows(row for row in self.rows if row[2] not in own)
        return {agent: own[names[agent]] if agent in names else rest for agent in agents}


def _of_rows(rows: Iterable[tuple[str, bool | None, str]]) -> Labels:
    labels = Labels()
    for row in rows:
        labels.add(*row)
    return labels


def as_label(value: object) -> bool | None:
    try:
        return _NUMBERS.get(float(str(value)))
    except ValueError:
        return _WORDS.get(str(value).strip().lower())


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
    labels = Labels()
    seen: dict[tuple[str, str], bool | None] = {}
    for file in sorted(path.rglob("report.json")) if path.is_dir() else [path]:
        # SWE-bench keeps its reports in MODEL/INSTANCE/report.json.
        model = "".join(file.relative_to(path).parts[-3:-2]).replace("__", "/")
        for place, row in read_rows(file, warn):
            agent = folded(first_string(row, *AGENT_FIELDS) or model)
            for name, label in _entries(place, row, warn):
                if seen.get((agent, name), label) != label:
                    warn(f"{place}: {name} has two different labels, so it gets none")
                    label = None
                elif (agent, name) in seen:
                    warn(f"{place}: {name} is listed twice")
                seen[agent, name] = label
                labels.add(name, label, agent)
    if not labels:
        raise InputError(
            f"{path}: no labels found; expected a SWE-bench report, "
            "or the fields instance_id and resolved"
        )
    return labels


def labels_by_file(files: Collection[Path], given: Mapping[Path, Labels]) -> dict[Path, Labels]:
    """Two agents' labels name the same instances, so each must go to the runs that it lies beside.

    Raises InputError where files disagree and their places do not settle it.
    """
    nearness = {source: {file: _shared_folders(source, file) for file in files} for source in given}
    nearest = {source: max(each.values(), default=0) for source, each in nearness.items()}
    # A file that overlaps no other, such as one of decisions, is for all the runs.
    apart = {a for a in given if not any(_shared(given[a], given[b]) for b in given if a != b)}

    @cache
    def joined(sources: tuple[Path, ...]) -> Labels:
        if any(_shared(given[a], given[b]) for a, b in combinations(sources, 2)):
            deepest = max(nearest[source] for source in sources if source not in apart)
            sources = tuple(x for x in sources if x in apart or nearest[x] == deepest)
        return _agreed({source: given[source] for source in sources})

    return {
        file: joined(tuple(x for x in given if x in apart or nearness[x][file] == nearest[x]))
        for file in files
    }


def _shared_folders(first: Path, second: Path) -> int:
    return len(Path(os.path.commonpath([first.resolve(), second.resolve()])).parts)


def _shared(first: Labels, second: Labels) -> list[str]:
    """The ids that both label, unless the agents that they name keep them apart."""
    if first.agents and second.agents and first.agents.isdisjoint(second.agents):
        return []
    return sorted(first.keys() & second.keys())


def _agreed(given: Mapping[Path, Labels]) -> Labels:
    for (path, first), (other, second) in combinations(given.items(), 2):
        if disputed := [name for name in _shared(first, second) if first[name] != second[name]]:
            raise InputError(
                f"{path} and {other} give {disputed[0]} different labels, and nothing says which "
                "runs each is for; put each in the folder of its runs, or import them one by one"
            )
    return _of_rows(row for part in given.values() for row in part.rows)


def _is_summary(document: Record) -> bool:
    return any(isinstance(document.get(name), list) for name in _SUMMARY_LISTS)


def _entries(place: str, row: Record, warn: Warn) -> Iterator[tuple[str, bool | None]]:
    if _is_summary(row):
        yield from _summary(place, row, warn).items()
        return
    own_id = _OWN_ID.fullmatch(identifier(row, "id"))
    if case_id := identifier(row, CASE_ID_FIELD) or (own_id and own_id[0]):
        if (integer(row, "format_version") or 0) > _DECISIONS_VERSION:
            raise InputError(f"{place}: written by a newer version; upgrade Patch Verdict")
        # A case that was skipped keeps whatever label it has.
        row = {} if str(row.get("resolved", "?")).strip().lower() in _BLANKS else {case_id: row}
    elif row_id(row):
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


def _summary(place: str, summary: Record, warn: Warn) -> dict[str, bool | None]:
    listed = {name: [identifier(i) for i in items(summary, name)] for name in _SUMMARY_LISTS}
    labels: dict[str, bool | None] = {}
    # The leaderboard's files list what was graded and what was resolved, but not the rest.
    graded = [*items(summary, "with_logs"), *items(summary, "completed_ids")]
    if "resolved" in summary or "resolved_ids" in summary:
        labels.update((identifier(task_id), False) for task_id in graded)
    for name, label in _SUMMARY_LISTS.items():
        labels.update(dict.fromkeys(listed[name], label))
    for task_id in sorted(set(listed["resolved_ids"]) & set(listed["unresolved_ids"])):
        warn(f"{place}: {task_id} is both resolved and unresolved, so it gets no label")
        labels[task_id] = None
    for name in summary.keys() - {"submitted_ids"}:
        unread = {identifier(each) for each in items(summary, name)} - labels.keys()
        if unread and name.endswith("_ids"):
            warn(f"{place}: {name:.60} is no known list; {len(unread):,} in it get no label")
    return labels
