"""Reading result files: ours, and the study's own."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._files import read_json
from pytest_patchverdict.providers import Call
from pytest_patchverdict.study.engine import ARMS, Row
from pytest_patchverdict.study.results._types import FORMAT_VERSION, Result, Stop

_SCHEMA_VERSION = 2

# The study names these parts without fixing their shape, and no figure depends on them.
_LOOSE_IN_THE_STUDY: dict[str, Any] = {"calls": list[Call], "resumed_after": Stop, "stop": Stop}


class _Versions(msgspec.Struct):
    schema_version: int | None = None
    format_version: int | None = None


class _Marks(msgspec.Struct):
    schema_version: int
    format_version: int
    rows: msgspec.Raw


def read_result(path: Path) -> Result:
    versions = read_json(path, _Versions)
    if versions.schema_version is None:
        raise InputError(f"{path}: not a result file: it has no schema_version")
    if versions.schema_version < _SCHEMA_VERSION:
        raise InputError(f"{path}: schema version {versions.schema_version} cannot be read, only 2")
    if versions.schema_version > _SCHEMA_VERSION or (versions.format_version or 0) > FORMAT_VERSION:
        raise InputError(f"{path}: written by a newer version; upgrade pytest-patchverdict")
    result = _read_whole(path, is_ours=bool(versions.format_version))
    _check_rows(path, result)
    result.arms = result.arms or [
        arm for arm in ARMS if any(row.score(arm) is not None for row in result.rows)
    ]
    return result


def read_results(paths: Iterable[Path]) -> list[tuple[Path, Result]]:
    """Each file once. A folder gives its passes, and not the archived stops below it."""
    files: dict[Path, Path] = {}
    for path in paths:
        found = sorted(filter(_is_result, path.glob("*.json"))) if path.is_dir() else [path]
        if not found:
            raise InputError(f"{path}: holds no result file")
        for file in found:
            files.setdefault(file.resolve(), file)
    return [(file, read_result(file)) for file in files.values()]


def read_one_result(path: Path) -> tuple[Path, Result]:
    """From a result file, or from a folder that holds just one."""
    found = read_results([path])
    if len(found) > 1:
        newest, _ = max(found, key=lambda each: each[1].timestamp)
        raise InputError(f"{path}: holds {len(found)} passes; name one file, such as {newest}")
    return found[0]


def _is_result(path: Path) -> bool:
    """A pass is known by its name, but `merge` writes under any."""
    with suppress(InputError):
        return path.name.startswith("v2_") or bool(read_json(path, _Marks))
    return False


def _read_whole(path: Path, *, is_ours: bool) -> Result:
    fields = {key: value for key, value in read_json(path, dict).items() if value is not None}
    for key, kind in () if is_ours else _LOOSE_IN_THE_STUDY.items():
        try:
            msgspec.convert(fields.get(key), kind, strict=False)
        except msgspec.ValidationError:
            fields.pop(key, None)
    place = ""
    try:
        rows = msgspec.convert(fields.pop("rows", []), list[dict[str, Any]])
        result = msgspec.convert(fields, Result, strict=False)
        for number, columns in enumerate(rows, 1):
            place = f"row {number}: "
            result.rows.append(Row.from_columns(columns))
    except msgspec.ValidationError as error:
        raise InputError(f"{path}: {place}{error}") from None
    return result


def _check_rows(path: Path, result: Result) -> None:
    for name, times in Counter(row.id for row in result.rows).items():
        if times > 1:
            raise InputError(f"{path}: case {name} has {times} rows")
    for row in result.rows:
        for arm, score in row.scores.items():
            if not 0 <= score <= 1:
                raise InputError(f"{path}: case {row.id}: p_{arm} is {score}, not from 0 to 1")
