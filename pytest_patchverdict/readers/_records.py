"""The records in a file: one JSON document, a list, one object a line, or a table's rows."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TypeAlias

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._files import MAX_DOCUMENT_BYTES, open_text, read_text, too_large
from pytest_patchverdict.readers._json import Record, decode, decode_all, identifier

Warn: TypeAlias = Callable[[str], None]

_MAX_LINE = MAX_DOCUMENT_BYTES + 1

ID_FIELDS = ("instance_id", "task_id", "id")
CASE_ID_FIELD = "case_id"

_MAX_TITLE_LINES = 50
_JSON_SUFFIXES = frozenset({".json", ".jsonl", ".ndjson", ".traj"})


def read_records(path: Path, warn: Warn) -> Iterator[tuple[str, Record]]:
    """Each object with its place. JSON Lines are streamed, and a bad line costs only itself."""
    return records_in(path, read_lines(path, warn), warn)


def records_in(path: Path, lines: Iterator[str], warn: Warn) -> Iterator[tuple[str, Record]]:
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
    """JSON is streamed, as it may be huge. A table or a chat is read whole."""
    if _JSON_SUFFIXES.isdisjoint(map(str.lower, path.suffixes)):
        yield from io.StringIO(read_text(path), newline="")
        return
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
            values = decode_all(line.removeprefix("\ufeff"))
        except ValueError as error:
            warn(f"{path}:{number}: skipped this line: {_fault(error)}")
            continue
        for value in values:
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
    if isinstance(error, UnicodeError):
        return "not UTF-8 text; save the file as UTF-8"
    return f"cut off or not JSON ({getattr(error, 'msg', error)})"


def read_rows(path: Path, warn: Warn) -> Iterator[tuple[str, Record]]:
    """The rows of a JSON file or of a spreadsheet's table, each with its place."""
    lines = read_lines(path, warn)
    head = list(islice(lines, _MAX_TITLE_LINES))
    is_json = "".join(head).lstrip()[:1] in ("{", "[", "")
    if is_json and {".csv", ".tsv"}.isdisjoint(map(str.lower, path.suffixes)):
        return records_in(path, chain(head, lines), warn)
    for start, line in enumerate(head):
        # Spreadsheets write semicolons where the comma is the decimal mark.
        delimiter = max(",;\t|", key=line.count)
        fields = list(filter(None, map(_field_name, line.split(delimiter))))
        if len(fields) > 1 and not {CASE_ID_FIELD, *ID_FIELDS}.isdisjoint(fields):
            return _table_rows(path, chain(head[start:], lines), delimiter, start)
    if _JSON_SUFFIXES.intersection(map(str.lower, path.suffixes)):
        return records_in(path, chain(head, lines), warn)
    raise InputError(f"{path}: found no header row with a column named instance_id")


def row_id(row: Record) -> str:
    return next(filter(None, (identifier(row, field) for field in ID_FIELDS)), "")


def _table_rows(
    path: Path, lines: Iterable[str], delimiter: str, skipped: int
) -> Iterator[tuple[str, Record]]:
    csv.field_size_limit(MAX_DOCUMENT_BYTES)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        fields = list(map(_field_name, next(reader)))
        for cells in reader:
            if len(cells) > len(fields) and all(map(str.isdigit, cells[len(fields) - 1 :])):
                # An unquoted decimal comma: 0,85 must not be read as 0.
                cells[len(fields) - 1 :] = [delimiter.join(cells[len(fields) - 1 :])]
            if any(map(str.strip, cells)):
                yield f"{path}:{skipped + reader.line_num}", dict(zip(fields, cells, strict=False))
    except csv.Error as error:
        raise InputError(f"{path}:{skipped + reader.line_num}: {error}") from None


def _field_name(heading: str) -> str:
    """A heading such as "Instance Id", "instanceId" or "Resolved?" as a field's name."""
    return "_".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading))).lower()
