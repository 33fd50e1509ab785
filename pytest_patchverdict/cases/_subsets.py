"""Which cases a pass runs on."""

from pathlib import Path

from msgspec import Struct

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._files import read_json
from pytest_patchverdict.cases._load import CaseEntry

_PACKAGE = Path(__file__).parent.parent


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
