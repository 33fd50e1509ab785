"""Keeps a command from writing over what it reads."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_patchverdict._errors import InputError

if TYPE_CHECKING:
    from pytest_patchverdict.study.results import Result


def cases_of(path: Path, result: "Result") -> list[Path]:
    """The files that a pass judged, where they still lie."""
    cases = path.parent / (result.cases_path or path.name)
    return list(cases.iterdir()) if cases.is_dir() else [cases]


def check_output(output: Path, inputs: Iterable[Path | None]) -> None:
    if output.resolve() in {path.resolve() for path in inputs if path}:
        raise InputError(f"{output}: it is also an input; name another file with -o")
    if output.is_dir():
        raise InputError(f"{output}: it is a folder; name a file with -o")
