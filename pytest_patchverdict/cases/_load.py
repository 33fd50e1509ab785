"""Finding, indexing and selecting cases. Large JSON Lines stay on disk until a case is needed."""

import codecs
import hashlib
import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO, cast

import msgspec
from msgspec import Struct

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._files import MIB, open_text, read_json
from pytest_patchverdict.cases._case import AnswerKey, Case, parse_case, parse_key

MAX_CASE_BYTES = 32 * MIB

_KEPT_BYTES = 1000  # a case this small is cheaper to keep than to read again
_UTF_8 = ("utf-8", "utf-8-sig")
_YAML_SUFFIXES = (".yaml", ".yml")
_SUFFIXES = (".jsonl", ".ndjson", *_YAML_SUFFIXES)

_PACKAGE = Path(__file__).parent.parent


@dataclass(frozen=True, slots=True)
class CaseEntry:
    """A case that can be loaded, or the reason why it cannot."""

    key: AnswerKey
    place: str  # file and line
    source: Case | Callable[[], Case] | None = None  # the case itself, or what reads it
    problem: str | None = None

    def load(self) -> Case:
        if self.source is None:
            raise InputError(self.problem)
        return self.source if isinstance(self.source, Case) else self.source()


class _Line(Struct, frozen=True):
    key: AnswerKey
    path: Path
    number: int
    offset: int

    def __call__(self) -> Case:
        with suppress(OSError, InputError), self.path.open("rb") as file:
            file.seek(self.offset)
            case = parse_case(_decode(file.readline(MAX_CASE_BYTES)), set())
            if case.key == self.key:
                return case
        raise InputError(f"{self.path}:{self.number}: the file changed while it was in use")


@dataclass(frozen=True)
class CaseIndex:
    entries: list[CaseEntry]  # sorted by id
    hashes: dict[str, str]  # SHA-256 by file name, relative to the folder
    warnings: list[str]

    @property
    def digest(self) -> str:
        """Names the content, so that moved or renamed files are still the same cases."""
        return hashlib.sha256("".join(sorted(self.hashes.values())).encode()).hexdigest()


def index_cases(path: Path) -> CaseIndex:
    entries: dict[str, CaseEntry] = {}
    hashes: dict[str, str] = {}
    warnings = []
    for file in case_files(path):
        name = file.relative_to(path).as_posix() if path.is_dir() else file.name
        ignored: set[str] = set()
        for entry in _read_file(file, name, ignored, hashes):
            if first := entries.get(entry.key.id):
                problem = f"{entry.place}: duplicate id `{entry.key.id}`, first at {first.place}"
                unique = f"{entry.key.id}@{name}:{entry.place.rpartition(':')[2]}"
                entry = replace(entry, key=AnswerKey(id=unique), source=None, problem=problem)
            entries[entry.key.id] = entry
        if ignored:
            warnings.append(f"{file}: ignored unknown fields: {', '.join(sorted(ignored)):.300}")
    return CaseIndex([entries[case_id] for case_id in sorted(entries)], hashes, warnings)


def read_cases(paths: Iterable[Path], warn: Callable[[str], None]) -> Iterator[Case]:
    """Every good case under the paths. Each bad one is named through `warn`."""
    return (entry.load() for entry in read_entries(paths, warn) if not entry.problem)


def read_entries(paths: Iterable[Path], warn: Callable[[str], None]) -> Iterator[CaseEntry]:
    for index in map(index_cases, paths):
        for warning in (*index.warnings, *(x.problem for x in index.entries if x.problem)):
            warn(warning)
        yield from index.entries


def case_files(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise InputError(f"{path}: no such case file or folder")
    files = [
        file
        for file in sorted(path.rglob("*"))
        if _suffix(file) in _SUFFIXES
        and not any(part.startswith(".") for part in file.relative_to(path).parts)
    ]
    if not files:
        raise InputError(f"{path}: holds no .jsonl or .yaml case file; see `patchverdict import`")
    return files


def _suffix(file: Path) -> str:
    return Path(file.name.lower().removesuffix(".gz").removesuffix(".zst")).suffix


def _read_file(
    file: Path, name: str, ignored: set[str], hashes: dict[str, str]
) -> Iterator[CaseEntry]:
    read = _read_yaml if _suffix(file) in _YAML_SUFFIXES else _read_json_lines
    try:
        yield from read(file, name, ignored)
    except InputError as error:
        yield CaseEntry(AnswerKey(id=name), str(file), problem=str(error))
    except EOFError:
        problem = f"{file}: the compressed file is cut off"
        yield CaseEntry(AnswerKey(id=name), str(file), problem=problem)
    with suppress(OSError), file.open("rb") as stream:
        hashes[name] = hashlib.file_digest(stream, "sha256").hexdigest()


def _read_yaml(file: Path, name: str, ignored: set[str]) -> Iterator[CaseEntry]:
    from pytest_patchverdict.cases._yaml import read_yaml

    for line, raw in read_yaml(file):
        try:
            case = parse_case(raw, ignored)
            yield CaseEntry(case.key, f"{file}:{line}", case)
        except InputError as error:
            yield _bad_entry(raw, f"{name}:{line}", f"{file}:{line}", error)


def _read_json_lines(file: Path, name: str, ignored: set[str]) -> Iterator[CaseEntry]:
    for line, offset, data in _lines(file):
        if line == 1 and data.strip() in (b"[", b"{"):
            raise InputError(f"{file}:1: one JSON document, not one case a line; name it .yaml")
        raw = None
        try:
            raw = _decode(data)
            case = parse_case(raw, ignored)
            if offset is None or len(data) <= _KEPT_BYTES:
                yield CaseEntry(case.key, f"{file}:{line}", case)
            else:
                yield CaseEntry(case.key, f"{file}:{line}", _Line(case.key, file, line, offset))
        except InputError as error:
            yield _bad_entry(raw, f"{name}:{line}", f"{file}:{line}", error)


def _lines(file: Path) -> Iterator[tuple[int, int | None, bytes]]:
    """Number, offset and UTF-8 bytes of each line that is not blank, holding at most the limit.

    Only a file that is saved as plain UTF-8 has offsets to come back to.
    """
    with open_text(file) as text:
        stream = cast("BinaryIO", text.buffer)
        is_plain = text.encoding in _UTF_8 and isinstance(getattr(stream, "raw", 0), io.FileIO)

        def read_line() -> bytes:
            if is_plain:
                return stream.readline(MAX_CASE_BYTES)
            return text.readline(MAX_CASE_BYTES).encode(errors="surrogateescape")

        offset = 0
        for number, data in enumerate(iter(read_line, b""), 1):
            rest = data
            while rest and not rest.endswith(b"\n"):
                rest = read_line()
            if data.removeprefix(codecs.BOM_UTF8).strip():
                yield number, offset if is_plain else None, data
            offset = stream.tell() if is_plain else 0


def _decode(data: bytes) -> object:
    if len(data) >= MAX_CASE_BYTES:
        raise InputError(f"the case is larger than the limit of {MAX_CASE_BYTES // MIB} MiB")
    try:
        return msgspec.json.decode(data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError("not UTF-8 text; save the file as UTF-8") from None
    except msgspec.DecodeError as error:
        raise InputError(f"not a line of JSON: {error}") from None
    except RecursionError:
        raise InputError("nested too deeply") from None


def _bad_entry(raw: object, stand_in_id: str, place: str, error: InputError) -> CaseEntry:
    """Keeps the id and the subset where they can be read, so that the usual selection finds it."""
    key = AnswerKey(id=stand_in_id)
    if isinstance(raw, dict):
        with suppress(InputError, msgspec.ValidationError):
            key = parse_key({name: raw[name] for name in ("id", "split", "zen") if raw.get(name)})
    return CaseEntry(key, place, problem=f"{place}: {error}")


class _Manifest(Struct):
    demonstration: bool = False


def select(entries: list[CaseEntry], subset: str, limit: int | None) -> list[CaseEntry]:
    return [entry for entry in entries if _belongs(entry, subset)][:limit]


def _belongs(entry: CaseEntry, subset: str) -> bool:
    # A bad case whose split cannot be read might belong to any subset, so it shows in all.
    if subset == "all" or (entry.problem and entry.key.split is None):
        return True
    if subset == "zen":
        return entry.key.zen
    return entry.key.split == ("dev" if subset == "dev" else "test")


def demonstration_cases() -> Path:
    """A wheel holds them inside the package, a checkout beside it."""
    packaged = _PACKAGE / "demonstration"
    return packaged if packaged.is_dir() else _PACKAGE.parent / "cases"


def is_demonstration(cases: Path) -> bool:
    manifest = (cases if cases.is_dir() else cases.parent) / "MANIFEST.json"
    try:
        return read_json(manifest, _Manifest).demonstration
    except InputError:
        return False
