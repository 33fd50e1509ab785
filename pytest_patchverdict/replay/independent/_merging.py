"""Joins independent tests to a patch that edits the same files."""

import difflib
import io
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path

from pytest_patchverdict._git import GitError
from pytest_patchverdict.replay._change import PatchParts
from pytest_patchverdict.replay._tree import plain_git
from pytest_patchverdict.replay._types import Blob, Edits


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


def diff_from(patch: PatchParts, files: Mapping[str, Blob]) -> bytes:
    """From the patch's version of each file to this one."""
    lines: list[bytes] = []
    for path, blob in files.items():
        old, new = (io.BytesIO(x.content).readlines() for x in (patch.edits[path] or blob, blob))
        name = os.fsencode(path)
        lines += difflib.diff_bytes(difflib.unified_diff, old, new, b"a/" + name, b"b/" + name)
    unended = b"\n\\ No newline at end of file\n"
    return b"".join(line if line.endswith(b"\n") else line + unended for line in lines)


def _union(ours: Blob, base: Blob, theirs: Blob) -> bytes:
    versions = {"ours": ours, "base": base, "theirs": theirs}
    with tempfile.TemporaryDirectory() as folder:
        for name, blob in versions.items():
            Path(folder, name).write_bytes(blob.content)
        # Without --diff3, two tests added at one place would share their first and last lines.
        return plain_git(Path(folder), "merge-file", "-p", "--union", "--diff3", *versions)
