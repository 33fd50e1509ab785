"""Reading users' files within stated limits, and writing files whole or not at all."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO, TypeVar

import msgspec

from pytest_patchverdict._errors import InputError

T = TypeVar("T")

MIB = 1 << 20
MAX_DOCUMENT_BYTES = 256 * MIB


def read_bytes(path: Path, limit: int = MAX_DOCUMENT_BYTES) -> bytes:
    try:
        with path.open("rb") as file:
            # A pipe has no size, so the read is bounded too.
            too_big = os.fstat(file.fileno()).st_size > limit
            data = b"" if too_big else file.read(limit + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if too_big or len(data) > limit:
        raise InputError(f"{path}: larger than the limit of {limit / MIB:g} MiB")
    return data


def read_text(path: Path, limit: int = MAX_DOCUMENT_BYTES) -> str:
    """The file's text, with its line ends as saved: a patch can depend on them."""
    data = read_bytes(path, limit)
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: not UTF-8 text; save the file as UTF-8") from None


def read_json(path: Path, kind: type[T]) -> T:
    text = read_text(path)
    try:
        return msgspec.json.decode(text, type=kind, strict=False)
    except msgspec.DecodeError as error:
        byte = re.search(r"\(byte (\d+)\)$", str(error))
        line = byte and text.encode().count(b"\n", 0, int(byte[1])) + 1
        raise InputError(f"{path}{f':{line}' if line else ''}: {error}") from None
    except RecursionError:
        raise InputError(f"{path}: nested too deeply") from None


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is written in full."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode(errors="replace"))


def write_json(path: Path, value: object) -> None:
    with replacing(path) as file:
        file.write(msgspec.json.format(msgspec.json.encode(value), indent=1) + b"\n")


def utc_now() -> str:
    """The time as our files record it."""
    return datetime.now(UTC).isoformat(timespec="milliseconds")
