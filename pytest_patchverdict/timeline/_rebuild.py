"""A real diff for a run that kept none: its recorded edits, made again on the base commit."""

import difflib
from fnmatch import fnmatchcase
from pathlib import Path

from msgspec.structs import replace

from pytest_patchverdict.cases import RECORDED_EDITS, Attempt
from pytest_patchverdict.patch import NO_FILE, GitError, Hunk, git, parse_hunks, resolve_commit
from pytest_patchverdict.timeline._recover import recorded_edits
from pytest_patchverdict.timeline._types import Edit

_REBUILT = f"{RECORDED_EDITS}, made again on the base commit"


class RebuildError(Exception):
    """The record does not settle what the files became."""


def is_pieced(attempt: Attempt) -> bool:
    """Whether the patch only looks like a diff: it has fragments of lines, and no true places."""
    source = attempt.patch_source or ""
    return source.startswith(RECORDED_EDITS) and source != _REBUILT


def rebuild_patch(attempt: Attempt, repository: Path, commit: str) -> Attempt:
    if attempt.patch_source != RECORDED_EDITS:
        raise RebuildError("the record misses some of the run's changes")
    try:
        files = _Files(repository, commit)
        for edit, is_shown in recorded_edits(attempt):
            files.make(edit, is_shown)
    except GitError as error:
        raise RebuildError(str(error)) from None
    return replace(attempt, patch=files.diff(), patch_source=_REBUILT)


class _Files:
    """None stands for a file that does not exist."""

    def __init__(self, repository: Path, commit: str) -> None:
        self._repository, self._commit = repository, resolve_commit(repository, commit)
        listed = git(repository, "ls-tree", "-rz", "--full-tree", self._commit).split("\0")[:-1]
        self._modes = {row.partition("\t")[2]: row[:6] for row in listed}
        self._before: dict[str, str | None] = {}
        self._after: dict[str, str | None] = {}

    def make(self, edit: Edit, is_shown: bool) -> None:
        path = edit.path
        if edit.deleted:
            for name in [*self._modes, *self._after]:
                if _is_named_by(path, name):
                    self._read(name)
                    self._after[name] = None
        elif is_shown:
            self._after[path] = _edited(self._read(path), edit)
        elif edit.role != "scratch" or path in self._modes or self._after.get(path) is not None:
            raise RebuildError(f"step {edit.step} changes {path}, and the record does not show how")

    def diff(self) -> str:
        return "".join(
            _file_diff(path, self._before[path], text, self._modes.get(path, "100644"))
            for path, text in sorted(self._after.items())
            if text != self._before[path]
        )

    def _read(self, path: str) -> str | None:
        if path not in self._after:
            text = None
            if path in self._modes:
                text = git(self._repository, "cat-file", "blob", f"{self._commit}:{path}")
                if "\ufffd" in text or "\0" in text or not self._modes[path].startswith("100"):
                    raise RebuildError(f"{path} is not a file of UTF-8 text")
            self._before[path] = self._after[path] = text
        return self._after[path]


def _is_named_by(pattern: str, path: str) -> bool:
    """Whether a shell's pattern names the file, or a folder that holds it."""
    wanted, parts = pattern.split("/"), path.split("/")
    return path == pattern or (len(parts) >= len(wanted) and all(map(fnmatchcase, parts, wanted)))


def _edited(text: str | None, edit: Edit) -> str:
    if edit.content is not None:
        return edit.content
    if text is None:
        raise RebuildError(f"step {edit.step} edits {edit.path}, which the base commit lacks")
    line_end = "\r\n" if text.count("\r\n") == text.count("\n") > 0 else "\n"
    text = text.replace(line_end, "\n")
    for hunk in parse_hunks(edit.diff or ""):
        if (changed := _with_hunk(text, hunk)) is None:
            raise RebuildError(f"the edit at step {edit.step} has no one place in {edit.path}")
        text = changed
    return text.replace("\n", line_end)


def _with_hunk(text: str, hunk: Hunk) -> str | None:
    """An editor tool replaces any passage, so the hunk may begin and end within a line."""
    old, new = ([line.text for line in hunk.lines if line.sign != other] for other in "+-")
    lines, start = text.split("\n"), hunk.lines[0].number - 1
    # Line 1 is what a record says when it does not know the place.
    if (start or not old) and start <= len(lines) and lines[start : start + len(old)] == old:
        return "\n".join([*lines[:start], *new, *lines[start + len(old) :]])
    passage, replacement = "\n".join(old), "\n".join(new)
    # The record drops a passage's last line end, which may be what made it the only one.
    for before, after in (("\n", "\n"), ("", "\n"), ("", "")):
        if passage and (marked := f"\n{text}").count(before + passage + after) == 1:
            if before and text.count(passage + after) > 1:
                return None
            instead = before + replacement + after if new or not before else "\n"
            return marked.replace(before + passage + after, instead)[1:]
    return None


def _file_diff(path: str, before: str | None, after: str | None, mode: str) -> str:
    header = f"diff --git a/{path} b/{path}\n"
    if before is None or after is None:
        header += f"{'new' if before is None else 'deleted'} file mode {mode}\n"
    tab = "\t" * (" " in path)
    old = NO_FILE if before is None else f"a/{path}{tab}"
    new = NO_FILE if after is None else f"b/{path}{tab}"
    lines = difflib.unified_diff(_lines(before or ""), _lines(after or ""), old, new)
    return header + "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines
    )


def _lines(text: str) -> list[str]:
    """Unlike `str.splitlines`, splits where git does."""
    *whole, rest = text.split("\n")
    return [f"{line}\n" for line in whole] + [rest] * bool(rest)
