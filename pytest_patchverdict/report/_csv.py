"""Every pass's rows as one table, for notebooks and spreadsheets."""

import csv
import io
from collections.abc import Sequence

from pytest_patchverdict._text import printable
from pytest_patchverdict.engine import ARMS, Row
from pytest_patchverdict.report._passes import Pass
from pytest_patchverdict.results import marks

_PLAIN_COLUMNS = (
    *("id", "task_id", "repo", "agent", "resolved", "verdict", "deciding_arm", "probability"),
    *("best", "last_test", "empty_patch", "code", "gate_rejected"),
    *(f"p_{name}" for name, arm in ARMS.items() if arm.gives_probability),
    *("failure_mode", "risk", "patch_applied"),
)
_HEADER = ("pass", "marks", "route", "repeat", *_PLAIN_COLUMNS, "findings", "reasons", "errors")
_FORMULA_STARTS = ("=", "+", "-", "@")


def rows_csv(passes: Sequence[Pass]) -> str:
    text = io.StringIO()
    # Text is always quoted, so that a spreadsheet that splits at ";" finds no new cell in it.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow(_HEADER)
    for judged in passes:
        about = [judged.name, ", ".join(marks(judged.result)), judged.route, judged.result.repeat]
        writer.writerows(map(_cell, [*about, *_values(row)]) for row in judged.result.rows)
    return text.getvalue()


def _values(row: Row) -> list[object]:
    return [
        *map(row.columns().get, _PLAIN_COLUMNS),
        " ".join(dict.fromkeys(finding.code for finding in row.findings)),
        " | ".join(row.reasons),
        " | ".join(f"{arm}: {error}" for arm, error in row.errors.items()),
    ]


def _cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = printable(value)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text
