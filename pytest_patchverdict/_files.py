"""Reading users' files within stated limits, and writing files whole or not at all."""

import gzip
import io
import json
import os
import re
import shutil
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO, NamedTuple, TypeVar

import msgspec

from pytest_patchverdict._errors import InputError

T = TypeVar("T")

MIB = 1 << 20
MAX_DOCUMENT_BYTES = 256 * MIB
STANDARD_INPUT = Path("-")
PATCH_ENCODINGS = ("cp1252", "latin_1")

_ENCODINGS = ["utf_8", "utf_16", *PATCH_ENCODINGS]
_GZIP, _ZSTANDARD = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"


class Decoded(NamedTuple):
    text: str
    encoding: str

    @property
    def patch_encoding(self) -> str | None:
        """What gives a diff its bytes back, or None for UTF-8. UTF-16 is only a shell's doing."""
        return self.encoding if self.encoding in PATCH_ENCODINGS else None


def decode(data: bytes) -> Decoded:
    """Any bytes as text. Valid UTF-8 is always read as UTF-8, and no byte is lost."""
    from charset_normalizer import from_bytes

    # With no sample to weigh, the first encoding that fits wins. Code often looks like another.
    match = from_bytes(
        data, steps=1, chunk_size=0, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    ).best()
    assert match is not None  # Latin-1 has a letter for every byte
    return Decoded(str(match), match.encoding)


def read_decoded(path: Path, limit: int = MAX_DOCUMENT_BYTES) -> Decoded:
    """The text of a file or of `-`, which may be compressed, with its line ends as saved."""
    try:
        with _opened(path, limit) as file:
            data = _unpacked(file).read(limit + 1)
    except EOFError:
        raise InputError(f"{path}: the compressed file is cut off") from None
    if len(data) > limit:
        raise too_large(path, limit)
    return decode(data)


def read_text(path: Path, limit: int = MAX_DOCUMENT_BYTES) -> str:
    return read_decoded(path, limit).text


def unpack(data: bytes) -> bytes:
    """Cut at the limit. Raises OSError or EOFError for damaged data."""
    return _unpacked(io.BytesIO(data)).read(MAX_DOCUMENT_BYTES)


@contextmanager
def open_text(path: Path) -> Iterator[io.TextIOWrapper]:
    """For JSON too large to hold. Raises EOFError where a compressed file is cut off.

    A byte that is not UTF-8 is kept as a surrogate, so that it spoils only its own line.
    """
    with _opened(path, MAX_DOCUMENT_BYTES) as file:
        encoding = json.detect_encoding(_unpacked(file).read(4))
        try:
            yield io.TextIOWrapper(_unpacked(file), encoding, "surrogateescape", newline="")  # type: ignore[arg-type]
        except UnicodeError:
            raise InputError(f"{path}: cut off, or not {encoding} text") from None


def too_large(place: object, limit: int = MAX_DOCUMENT_BYTES) -> InputError:
    return InputError(f"{place}: larger than the limit of {limit / MIB:g} MiB")


@contextmanager
def _opened(path: Path, limit: int) -> Iterator[io.BufferedIOBase]:
    """A file that can be read twice, so a pipe is held in memory."""
    try:
        with nullcontext(sys.stdin.buffer) if path == STANDARD_INPUT else path.open("rb") as file:
            if path != STANDARD_INPUT and isinstance(file, io.BufferedReader) and file.seekable():
                yield file
            elif len(data := file.read(limit + 1)) <= limit:
                yield io.BytesIO(data)
            else:
                raise too_large(path, limit)
    except (OSError, zlib.error) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


def _unpacked(file: io.BufferedIOBase) -> io.BufferedIOBase:
    file.seek(0)
    start = file.read(len(_ZSTANDARD))
    file.seek(0)
    if start.startswith(_GZIP):
        return gzip.GzipFile(fileobj=file)
    return io.BufferedReader(_Zstandard(file)) if start == _ZSTANDARD else file


class _Zstandard(io.RawIOBase):
    """A Zstandard stream that fails as other files do, with OSError."""

    def __init__(self, file: io.BufferedIOBase) -> None:
        import zstandard

        self._error = zstandard.ZstdError
        self._reader = zstandard.ZstdDecompressor().stream_reader(
            file,
            read_across_frames=True,
            closefd=False,
        )

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: object) -> int:
        try:
            return self._reader.readinto(buffer)
        except self._error as error:
            raise OSError(str(error)) from None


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
    if _is_stream(path):  # root may rename over /dev/null, and so break it for every program
        raise InputError(f"{path}: it is a device, a pipe or this command's output; name a file")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        with draft.open("wb") as file:
            with suppress(FileNotFoundError):  # a private file stays private
                shutil.copymode(path, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _is_stream(path: Path) -> bool:
    with suppress(OSError):
        if path.exists() and not (path.is_file() or path.is_dir()):
            return True
        return any(os.path.samestat(path.stat(), os.fstat(stream)) for stream in (1, 2))
    return False


def write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode(errors="replace"))


def write_json(path: Path, value: object) -> None:
    with replacing(path) as file:
        file.write(msgspec.json.format(msgspec.json.encode(value), indent=1) + b"\n")


def utc_now() -> str:
    """The time as our files record it."""
    return datetime.now(UTC).isoformat(timespec="milliseconds")
