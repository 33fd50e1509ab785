"""Has git apply a patch's bytes, with GNU patch as the second try, as SWE-bench does."""

import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from pytest_patchverdict.patch import GitError, PatchFacts, parse_patch
from pytest_patchverdict.proof._results import SetupError
from pytest_patchverdict.proof._tree import LINK, SUBMODULE, Blob, Edits, Entries, ObjectStore

_GIT_TRIES = ((), ("-p0",), ("--ignore-whitespace",))
# --forward, or a patch that is in the base commit already would be taken out again.
_GNU_PATCH = "patch --batch --forward --unified --fuzz=5 --no-backup-if-mismatch -g0 -r- -p1"
_GNU_PATCH_SECONDS = 60
_COLOUR = re.compile(rb"\x1b\[[0-9;]{0,20}m")


class RefusedError(Exception):
    """Neither git nor GNU patch can apply it."""


@dataclass
class Applied:
    edits: Edits
    notes: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)  # files whose new content is not at hand


def apply_patch(store: ObjectStore, tree: str, before: Entries, patch: bytes) -> Applied:
    """`before` is what `tree` holds, with the files of its submodules."""
    patch = _COLOUR.sub(b"", patch) if patch.startswith(b"\x1b[") else patch
    patch = patch.removeprefix(b"\xef\xbb\xbf")
    patch += b"" if patch.endswith(b"\n") else b"\n"
    facts = parse_patch(patch.decode(errors="replace"))
    applied = Applied({})
    if b"\nGIT binary patch" not in patch:
        applied.left_out = [change.path for change in facts.files if change.binary]
        applied.notes += [f"the patch holds no content for {path}" for path in applied.left_out]
    missing = len(store.missing_submodules)
    with tempfile.TemporaryDirectory(dir=store.folder) as name:
        attempt = _Patcher(store, tree, Path(name), patch)
        try:
            patched = attempt.with_git(applied.left_out)
        except GitError as refusal:
            patched = attempt.with_gnu_patch(facts, before, str(refusal))
            applied.notes.append("git refuses the patch, and GNU patch applied it")
    after = store.with_submodules(patched)[1]
    for path in store.missing_submodules[missing:]:
        applied.left_out.append(path)
        applied.notes.append(f"the checkout lacks the new commit of the submodule {path}")
    changed = {path: entry for path, entry in after.items() if before.get(path) != entry}
    files = {path: entry for path, entry in changed.items() if entry[0] != SUBMODULE}
    contents = store.contents(name for _, name in files.values())
    unknown = tuple(f"{path}/" for path in applied.left_out)
    applied.edits = {x: None for x in before if x not in after and not x.startswith(unknown)}
    applied.edits |= {path: Blob(contents[name], mode) for path, (mode, name) in files.items()}
    return applied


class _Patcher:
    def __init__(self, store: ObjectStore, tree: str, folder: Path, patch: bytes) -> None:
        self._store, self._tree, self._patch = store, tree, patch
        self._index, self._files = str(folder / "index"), folder / "files"
        self._files.mkdir()

    def _git(self, *words: str, given: bytes = b"") -> str:
        said = self._store.git(*words, given=given, at=self._files, GIT_INDEX_FILE=self._index)
        return said.decode().strip()

    def with_git(self, left_out: list[str]) -> str:
        self._git("read-tree", self._tree)
        words = ["apply", "--cached", "--whitespace=nowarn", *(f"--exclude={x}" for x in left_out)]
        refusals = []
        for options in _GIT_TRIES:
            # Without its first folder, a name such as a/new.py would be taken for a new folder.
            if "-p0" in options and re.search(rb"^\+\+\+ \"?b/", self._patch, re.M):
                continue
            try:
                self._git(*words, *options, given=self._patch)
                return self._git("write-tree", "--missing-ok")
            except GitError as refusal:
                refusals.append(refusal)
        raise refusals[0]

    def with_gnu_patch(self, facts: PatchFacts, before: Entries, refusal: str) -> str:
        """It is given only the files that the patch names, and no link to follow."""
        if shutil.which("patch") is None:
            raise SetupError(f"git refuses the patch ({refusal}), and GNU patch is not installed")
        named = {name for change in facts.files for name in (change.path, change.old_path) if name}
        named |= {name.partition("/")[2] for name in named}
        if any(f"{name}/".startswith(f"{x}/") for x in _links(before) for name in named):
            raise RefusedError(refusal)
        old = {name: before[name] for name in named if name in before}
        contents = self._store.contents(name for mode, name in old.values() if mode != SUBMODULE)
        for path, (mode, name) in old.items():
            (self._files / path).parent.mkdir(parents=True, exist_ok=True)
            (self._files / path).write_bytes(contents.get(name, b""))
            (self._files / path).chmod(int(mode[3:], 8) | 0o600)
        self._run_gnu_patch(refusal)
        edits: Edits = dict.fromkeys(old)
        for file in self._files.rglob("*"):
            path = file.relative_to(self._files).as_posix()
            if ".git" in path.lower().split("/"):
                raise RefusedError(refusal)
            if file.is_symlink():
                edits[path] = Blob(os.fsencode(file.readlink()), LINK)
            elif file.is_file():
                mode = "100755" if file.stat().st_mode & 0o100 else "100644"
                edits[path] = Blob(file.read_bytes(), mode)
        return self._store.write(self._tree, edits)

    def _run_gnu_patch(self, refusal: str) -> None:
        try:
            done = subprocess.run(
                _GNU_PATCH.split(),
                input=self._patch,
                cwd=self._files,
                env={"PATH": os.environ.get("PATH", os.defpath)},
                capture_output=True,
                timeout=_GNU_PATCH_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise SetupError(f"git refuses the patch ({refusal}); GNU patch timed out") from None
        if done.returncode:
            raise RefusedError(refusal)


def _links(entries: Entries) -> list[str]:
    return [path for path, (mode, _) in entries.items() if mode == LINK]
