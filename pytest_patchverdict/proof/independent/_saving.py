"""Saves the independent tests that a patch passes, as diffs to commit with it."""

from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from pytest_patchverdict._errors import InputError
from pytest_patchverdict.proof._types import digest
from pytest_patchverdict.proof.independent._runs import IndependentRun
from pytest_patchverdict.proof.independent._soundness import outcomes


def save_passed(folder: Path, runs: Sequence[IndependentRun], tree: str) -> Iterator[Path]:
    """A diff is saved whole, so every test in it must pass, and one must have failed before."""
    for run in runs:
        standings = {outcome.standing for outcome in outcomes([run], tree, "")}
        if run.diff and "fixed" in standings and standings <= {"fixed", "idle"}:
            stem = PurePosixPath(min(run.edits)).name.partition(".")[0]
            path = folder / f"{stem}-{digest(run.diff)[:8]}.diff"
            try:
                folder.mkdir(parents=True, exist_ok=True)
                path.write_bytes(run.diff)
            except OSError as error:
                raise InputError(f"{folder}: tests cannot be saved ({error.strerror})") from None
            yield path
