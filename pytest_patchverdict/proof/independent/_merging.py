"""Joins independent tests to a patch that edits the same files."""

import tempfile
from pathlib import Path

from pytest_patchverdict.patch import GitError
from pytest_patchverdict.proof._change import PatchParts
from pytest_patchverdict.proof._tree import plain_git
from pytest_patchverdict.proof._types import Blob, Edits


def merged_with(patch: PatchParts, edits: Edits) -> dict[str, Blob]:
    """The files that both write, with the lines of both. Empty if one cannot be merged."""
    try:
        return {
            path: Blob(_union(ours, patch.base.blob(path) or Blob(b""), theirs), ours.mode)
            for path, theirs in edits.items()
            if theirs and (ours := patch.edits.get(path))
        }
    except GitError:
        return {}


def _union(ours: Blob, base: Blob, theirs: Blob) -> bytes:
    versions = {"ours": ours, "base": base, "theirs": theirs}
    with tempfile.TemporaryDirectory() as folder:
        for name, blob in versions.items():
            Path(folder, name).write_bytes(blob.content)
        # Without --diff3, two tests added at one place would share their first and last lines.
        return plain_git(Path(folder), "merge-file", "-p", "--union", "--diff3", *versions)
