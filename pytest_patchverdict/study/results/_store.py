"""The results folder: naming a pass, holding it while it runs, and finding it again."""

import hashlib
import itertools
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock, Timeout

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._files import read_json, write_json
from pytest_patchverdict.study.results._types import Result

ARCHIVE = "interrupted"
WORK = ".patchverdict"

PassIdentity = Mapping[str, Any]


class _Header(msgspec.Struct):
    status: str = ""
    timestamp: str = ""
    repeat: int = 1
    settings: dict[str, Any] = {}


class Claim:
    """The right to write one pass. The system drops the lock if the process is killed."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.work = work_folder(path)
        self._lock = FileLock(self.work / "lock")
        try:
            self._lock.acquire(timeout=0)
        except Timeout:
            raise InputError(f"{path}: this pass is still running in another process") from None

    def archive(self, result: Result) -> None:
        moment = re.sub(r"[^0-9T]", "", result.timestamp.removesuffix("+00:00"))
        write_json(
            self.path.parent / ARCHIVE / f"{self.path.stem}_{moment}Z.json", result.as_saved()
        )

    def release(self, *, keep_work: bool) -> None:
        if not keep_work:
            shutil.rmtree(self.work, ignore_errors=True)
        self._lock.release()


def work_folder(result_path: Path) -> Path:
    """Holds the journal and the ledger of requests until the pass is complete."""
    return result_path.parent / WORK / result_path.stem


def next_free(folder: Path, result: Result) -> tuple[int, Path]:
    """The first repeat that has no file yet, counting from the pass's own."""
    family = _family(folder, result)
    paths = ((n, folder / f"{family}_r{n}.json") for n in itertools.count(result.repeat))
    return next((n, path) for n, path in paths if not path.exists())


def claim_new(folder: Path, result: Result) -> Claim:
    with FileLock(folder / WORK / "names.lock"):
        result.repeat, path = next_free(folder, result)
        shutil.rmtree(work_folder(path), ignore_errors=True)
        claim = Claim(path)
        write_json(path, result.as_saved())
    return claim


def find_partial(folder: Path, settings: PassIdentity, repeat: int | None) -> Path:
    """The latest partial pass with these settings."""
    nearest, path = _nearest_partial(folder, settings, repeat)
    if apart := differences(nearest.settings, settings):
        raise InputError(f"{path} cannot be resumed: {'; '.join(apart)}")
    return path


def weights_of_partial(folder: Path, settings: PassIdentity, repeat: int | None) -> object:
    """The weights of the pass to be resumed, which an earlier release may have shipped."""
    return _nearest_partial(folder, settings, repeat)[0].settings.get("weights")


def _nearest_partial(
    folder: Path, settings: PassIdentity, repeat: int | None
) -> tuple[_Header, Path]:
    def nearness(header: _Header) -> tuple[int, bool, str]:
        apart_from_weights = differences(
            header.settings | {"weights": 0}, {**settings, "weights": 0}
        )
        return -len(apart_from_weights), header.settings == settings, header.timestamp

    partial = [
        (header, path)
        for path, header in _headers(folder.glob("v2_*.json"))
        if header.status == "partial" and repeat in (None, header.repeat)
    ]
    if not partial:
        raise InputError(f"{folder}: no partial pass to resume; leave out --pv-resume to start one")
    return max(partial, key=lambda found: nearness(found[0]))


def _family(folder: Path, result: Result) -> str:
    """The name that repeats share. The first settings to be run get the study's plain name."""
    plain = f"v2_{result.provider}_{result.subset}"
    if shard := result.settings.get("shard"):
        plain += f"_shard-{shard.replace('/', '-of-')}"
    digest = hashlib.sha256(msgspec.json.encode(result.settings, order="sorted")).hexdigest()[:8]
    if result.settings.get("filter") or result.limit:
        return f"{plain}_filtered-{digest}"
    first = next(_headers(sorted(folder.glob(f"{plain}_r*.json"))), None)
    taken = first is not None and first[1].settings != result.settings
    return f"{plain}_{digest}" if taken or any(folder.glob(f"{plain}_{digest}_r*")) else plain


def _headers(paths: Iterable[Path]) -> Iterator[tuple[Path, _Header]]:
    for path in paths:
        with suppress(InputError):
            yield path, read_json(path, _Header)


def differences(before: PassIdentity, now: PassIdentity) -> list[str]:
    return [
        "the cases have changed"
        if name == "cases"
        else f"{name} was {before.get(name)!r} and is now {now.get(name)!r}"
        for name in {**now, **before}
        if before.get(name) != now.get(name)
    ]
