"""SWE-bench predictions: a patch for each instance, and no record of the run."""

from pytest_patchverdict.cases import Attempt
from pytest_patchverdict.readers._json import Record, identifier, string
from pytest_patchverdict.readers._labels import as_label
from pytest_patchverdict.readers._records import Warn
from pytest_patchverdict.readers._run import Run


def recognises(row: Record) -> bool:
    return "model_patch" in row or ("model_name_or_path" in row and "instance_id" in row)


def unkeyed(document: Record) -> list[Record]:
    """The rows of a file that is one object keyed by instance id; none if it is anything else."""
    rows = [{"instance_id": key, **row} for key, row in document.items() if isinstance(row, dict)]
    return rows if len(rows) == len(document) and any(map(recognises, rows)) else []


def read(row: Record, warn: Warn) -> Run:
    return Run(
        attempt=Attempt(issue=string(row, "problem_statement"), patch=string(row, "model_patch")),
        agent=identifier(row, "model_name_or_path"),
        task_id=identifier(row, "instance_id"),
        resolved=as_label(row.get("resolved")),
    )
