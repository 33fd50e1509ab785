"""Makes a case of a run: finds its instance, joins its task and label, and gives it an id."""

import hashlib
import re
from collections.abc import Container, Iterable, Mapping, Set
from pathlib import Path

import msgspec
from msgspec import Struct, field, structs

from pytest_patchverdict._errors import InputError
from pytest_patchverdict.cases import AnswerKey, Case, opaque_id
from pytest_patchverdict.readers._json import Record, embedded, first_string, items, string
from pytest_patchverdict.readers._records import Warn, read_rows, row_id
from pytest_patchverdict.readers._run import Run, image_in

_ISSUE_FIELDS = ("problem_statement", "issue")

_INSTANCE = re.compile(
    r"(?:instance_)?([\w.-]{1,100}?)__([\w.-]{1,100}?)-(?:\d+|[0-9a-f]{12,}(?:-v\w*)?)"
)
_SUFFIXES = re.compile(
    r"(?:\.(?:traj|trajectory|atif|atif-e|jsonl?|ndjson|gz|zst|log|txt|pred|md|messages)){1,4}$",
    re.IGNORECASE,
)
_GRADING_FIELDS = frozenset({"target", "eval_logs", "resolved", "report"})
# Left out only of rows in R2E-Gym's, Inspect's and wrapped ATIF's format: other ids are fixed.
FURTHER_GRADING_FIELDS = frozenset(
    {"reward", "reward_calc_time", "test_output", "scores", "events"}
)


class Task(Struct, frozen=True, kw_only=True):
    """The reference fix has no field here, so it cannot reach a case."""

    issue: str = ""
    repo: str = ""
    base_commit: str = ""
    image: str = ""
    licence: str = ""
    fail_to_pass: tuple[str, ...] = ()
    test_patch: str = ""


def is_task(row: Record) -> bool:
    return "problem_statement" in row


def read_tasks(path: Path, warn: Warn, *, hidden_tests: bool = False) -> dict[str, Task]:
    tasks: dict[str, Task] = {}
    for place, document in read_rows(path, warn):
        for task_id, row in _by_id(document).items():
            task = _task(row, hidden_tests)
            if not task_id or row.keys().isdisjoint(_ISSUE_FIELDS):
                missing = "problem_statement" if task_id else "instance_id"
                warn(f"{place}: skipped: no {missing} among the fields {', '.join(row)[:200]}")
            elif task_id in tasks:
                warn(f"{place}: {task_id} is listed twice; the first is used")
            else:
                tasks[task_id] = task
    if not tasks:
        raise InputError(f"{path}: no tasks found; expected instance_id and problem_statement")
    return tasks


def _by_id(document: Record) -> dict[str, Record]:
    """One row, or an object keyed by instance id."""
    if row_id(document) or not document.keys().isdisjoint(_ISSUE_FIELDS):
        return {row_id(document): document}
    return {
        task_id.strip(): row if isinstance(row, dict) else {"issue": row}
        for task_id, row in document.items()
        if isinstance(row, dict | str)
    }


def _task(row: Record, hidden_tests: bool) -> Task:
    hidden = row if hidden_tests else {}
    tests = items(embedded(hidden.get("FAIL_TO_PASS") or hidden.get("fail_to_pass")))
    return Task(
        issue=first_string(row, *_ISSUE_FIELDS),
        repo=string(row, "repo"),
        base_commit=string(row, "base_commit"),
        image=image_in(row),
        licence=first_string(row, "licence", "license", "license_name"),
        fail_to_pass=tuple(test for test in tests if isinstance(test, str)),
        test_patch=string(hidden, "test_patch"),
    )


class Known(Struct, frozen=True, kw_only=True):
    """What the user says about the runs. It overrules what they say of themselves."""

    tasks: Mapping[str, Task] = field(default_factory=dict)
    labelled: Container[str] = ()  # the instances that have a label
    patched: Container[str] = ()  # the instances that have a prediction
    agent: str | None = None


def fingerprint(records: Iterable[Record], ungraded: Set[str] = frozenset()) -> str:
    """The same wherever the file lies, however it is laid out, and whatever its label."""
    digest, left_out = hashlib.sha256(), _GRADING_FIELDS | ungraded
    for record in records:
        kept = {name: value for name, value in record.items() if name not in left_out}
        digest.update(msgspec.json.encode(kept, order="sorted"))
    return digest.hexdigest()


def make_case(run: Run, fingerprint: str, path: Path | None, known: Known) -> Case:
    task_id = _task_id(run, path, known)
    task = known.tasks.get(task_id, Task())
    agent = known.agent or run.agent
    key = AnswerKey(
        id=opaque_id(task_id, agent, fingerprint),
        resolved=run.resolved,
        task_id=task_id or None,
        repo=task.repo or run.repo or _repo_in(task_id),
        agent=agent or None,
        base_commit=task.base_commit or run.base_commit or None,
        image=task.image or run.image or None,
        licence=task.licence or None,
        fail_to_pass=task.fail_to_pass,
        test_patch=task.test_patch or None,
    )
    return Case(key, structs.replace(run.attempt, issue=task.issue or run.attempt.issue))


def _task_id(run: Run, path: Path | None, known: Known) -> str:
    """Many formats name the instance only in the name of the file, or of a folder above it."""
    if path is None or run.task_id:
        return run.task_id
    stem = _SUFFIXES.sub("", path.name)
    names = [stem, *(folder.name for folder in path.absolute().parents[:2])]
    known_ids = known.tasks, known.labelled, known.patched
    listed = (name for name in names if any(name in ids for ids in known_ids))
    shaped = (name for name in names if _INSTANCE.fullmatch(name))
    return next(listed, "") or next(shaped, f"{stem}-{run.part}" if run.part else stem)


def _repo_in(task_id: str) -> str | None:
    instance = _INSTANCE.fullmatch(task_id)
    return f"{instance[1]}/{instance[2]}" if instance else None
