"""Saves tests as diffs, to commit with the patch."""

import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from pytest_patchverdict._errors import InputError
from pytest_patchverdict.patch import GitError
from pytest_patchverdict.proof._change import Change
from pytest_patchverdict.proof._results import digest
from pytest_patchverdict.proof._tree import Blob, Edits, plain_git
from pytest_patchverdict.proof.independent._runs import PlacedTests


def save_tests(folder: Path, placed: PlacedTests, change: Change, passing: Sequence[str]) -> Path:
    """Where the patch edits the same files, the diff follows it, if the tests pass there too."""
    workspace, own = placed.workspace, placed.on({})
    diff = workspace.diff(own)
    with suppress(GitError):
        if merged := _merged(change, own):
            ran = workspace.run(change.edits | own | merged, placed.job, placed.seconds)
            if all(ran.of(test).status == "passed" for test in passing):
                diff = workspace.diff(own | merged, after=change.edits)
    path = folder / f"{PurePosixPath(min(own)).name.partition('.')[0]}-{digest(diff)[:8]}.diff"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        path.write_bytes(diff)
    except OSError as error:
        raise InputError(f"{folder}: tests cannot be saved ({error.strerror})") from None
    return path


def _merged(change: Change, edits: Edits) -> Edits:
    """The files that both write, with the lines of both."""
    return {
        path: Blob(_union(ours, change.base.blob(path) or Blob(b""), theirs), ours.mode)
        for path, theirs in edits.items()
        if theirs and (ours := change.edits.get(path))
    }


def _union(ours: Blob, base: Blob, theirs: Blob) -> bytes:
    versions = {"ours": ours, "base": base, "theirs": theirs}
    with tempfile.TemporaryDirectory() as folder:
        for name, blob in versions.items():
            Path(folder, name).write_bytes(blob.content)
        # Without --diff3, two tests added at one place would share their first and last lines.
        return plain_git(Path(folder), "merge-file", "-p", "--union", "--diff3", *versions)
