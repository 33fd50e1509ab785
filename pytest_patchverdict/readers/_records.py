"""The records in a file: one JSON document, a list, one object a line, or a table's rows."""

import csv
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TypeAlias

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._files import MAX_DOCUMENT_BYTES, open_text, too_large
from pytest_patchverdict.readers._json import Record, decode, identifier

Warn: TypeAlias = Callable[[str], None]

_MAX_LINE = MAX_DOCUMENT_BYTES + 1

ID_FIELDS = ("instance_id", "task_id", "id")


def read_records(path: Path, warn: Warn) -> Iterator[tuple[str, Record]]:
    """Each object with its place. JSON Lines are streamed, and a bad line costs only itself."""
    lines = read_lines(path, warn)
    head: list[str] = []
    size = 0
    for line in lines:
        head.append(line)
        if _is_whole_object(line) and not _opens_list(head):
            yield from _by_line(path, chain(head, lines), warn)
            return
        size += len(line)
        if size > MAX_DOCUMENT_BYTES:
            raise too_large(path)
    yield from _members(path, "".join(head), warn)


def read_lines(path: Path, warn: Warn) -> Iterator[str]:
    try:
        with open_text(path) as stream:
            for number, line in enumerate(iter(partial(stream.readline, _MAX_LINE), ""), 1):
                if len(line) == _MAX_LINE:
                    raise too_large(f"{path}:{number}")
                yield line
    except EOFError:
        warn(f"{path}: the compressed file is cut off")


def _is_whole_object(line: str) -> bool:
    """Inside a laid-out document an object is indented or has lines of its own."""
    return line.startswith("{") and line.rstrip().endswith("}")


def _opens_list(lines: list[str]) -> bool:
    return lines[0].startswith(("[{", "[\n", "[\r"))


def _by_line(path: Path, lines: Iterable[str], warn: Warn) -> Iterator[tuple[str, Record]]:
    for number, line in enumerate(lines, 1):
        if line.isspace():
            continue
        try:
            value = decode(line.removeprefix("\ufeff"))
        except ValueError as error:
            warn(f"{path}:{number}: skipped this line: {_fault(error)}")
            continue
        if isinstance(value, dict):
            yield f"{path}:{number}", value
        else:
            warn(f"{path}:{number}: skipped this line: not a JSON object")


def _members(path: Path, document: str, warn: Warn) -> Iterator[tuple[str, Record]]:
    if not document.strip():
        raise InputError(f"{path}: the file is empty")
    try:
        value = decode(document)
    except ValueError as error:
        raise InputError(f"{path}:{getattr(error, 'lineno', 1)}: {_fault(error)}") from None
    if isinstance(value, dict):
        yield str(path), value
    elif isinstance(value, list) and any(isinstance(member, dict) for member in value):
        for number, member in enumerate(value, 1):
            if isinstance(member, dict):
                yield f"{path}, entry {number}", member
            else:
                warn(f"{path}, entry {number}: skipped this entry: not a JSON object")
    else:
        raise InputError(f"{path}: holds no JSON object")


def _fault(error: ValueError) -> str:
    return f"cut off or not JSON ({getattr(error, 'msg', error)})"


def read_rows(path: Path, warn: Warn) -> Iterator[tuple[str, Record]]:
    """Each row with its place."""
    if {".csv", ".tsv"}.isdisjoint(map(str.lower, path.suffixes)):
        return read_records(path, warn)
    return _csv_rows(path, warn)


def row_id(row: Record) -> str:
    return next(filter(None, (identifier(row, field) for field in ID_FIELDS)), "")


def _csv_rows(path: Path, warn: Warn) -> Iterator[tuple[str, Record]]:
    lines = read_lines(path, warn)
    header = next(lines, "")
    # Spreadsheets write semicolons where the comma is the decimal mark.
    delimiter = max(",;\t", key=header.count)
    csv.field_size_limit(MAX_DOCUMENT_BYTES)
    reader = csv.reader(chain([header], lines), delimiter=delimiter, skipinitialspace=True)
    try:
        fields = [field.strip().lower() for field in next(reader, [])]
        for cells in reader:
            if any(map(str.strip, cells)):
                yield f"{path}:{reader.line_num}", dict(zip(fields, cells, strict=False))
    except csv.Error as error:
        raise InputError(f"{path}:{reader.line_num}: {error}") from None
