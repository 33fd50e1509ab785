"""Works out the files that a patch leaves, without writing any.

Hunks are placed as `patch --fuzz=5` places them, which SWE-bench falls back to: at the nearest
exact match, then with more and more of the outer context ignored.
"""

from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path, PurePosixPath

from pytest_patchverdict.facts import FileChange, Hunk, Line, PatchFacts
from pytest_patchverdict.replay._types import Edits

MAX_FUZZ = 5


class _RefusedError(Exception):
    pass


@dataclass
class Applied:
    edits: Edits = field(default_factory=dict)
    refused: list[tuple[FileChange, str]] = field(default_factory=list)
    fuzzy: bool = False


def apply_patch(patch: PatchFacts, tree: Path, earlier: Edits | None = None) -> Applied:
    applied = Applied(dict(earlier or {}))
    for change in patch.files:
        if not change.binary:
            try:
                _apply_change(change, tree, applied)
            except _RefusedError as error:
                applied.refused.append((change, str(error)))
    return applied


def stays_inside(tree: Path, name: str) -> bool:
    """Whether a file can be written there: no way up, no link, no file in place of a folder."""
    parts = PurePosixPath(name).parts
    if not parts or name.startswith("/") or "\0" in name or {"..", ".git"}.intersection(parts):
        return False
    path = tree
    try:
        for part in parts:
            if path.is_file() or (path := path / part).is_symlink():
                return False
        return not path.is_dir()
    except (OSError, ValueError):  # a name that is too long, or cannot be encoded
        return False


def _apply_change(change: FileChange, tree: Path, applied: Applied) -> None:
    source = change.old_path or change.path
    if not (stays_inside(tree, source) and stays_inside(tree, change.path)):
        raise _RefusedError("is not a plain file inside the repository")
    if source in applied.edits:
        content = applied.edits[source]
    else:
        content = (tree / source).read_bytes() if (tree / source).is_file() else None
    if change.status == "added":
        content = b""
    elif content is None and any(line.sign != "+" for hunk in change.hunks for line in hunk.lines):
        raise _RefusedError("is not in the base commit")
    if change.status == "deleted":
        applied.edits[source] = None
        return
    content, fuzzy = _apply_hunks(content or b"", change.hunks)
    applied.fuzzy |= fuzzy
    if change.status == "renamed":
        applied.edits[source] = None
    applied.edits[change.path] = content


def _apply_hunks(content: bytes, hunks: tuple[Hunk, ...]) -> tuple[bytes, bool]:
    lines = content.replace(b"\r\n", b"\n").removesuffix(b"\n").split(b"\n") if content else []
    text = b"\n" + _joined(lines)  # so that every line starts after a line end
    done: list[bytes] = []
    start, line, shift, fuzzy = 0, 0, 0, False  # the text before `start` and `line` is done
    for number, hunk in enumerate(hunks, 1):
        wanted = _old_position(hunk, shift)
        near = start + sum(len(skipped) + 1 for skipped in lines[line : max(wanted, line)])
        found = _place(hunk, text, start, near)
        if found is None:
            raise _RefusedError(f"has no place for hunk {number}")
        position, kept = found
        old, new = _side(kept, "+"), _side(kept, "-")
        done += [text[start + 1 : position + 1], new]
        line += text.count(b"\n", start, position) + old.count(b"\n")
        start = position + len(old)
        shift += new.count(b"\n") - old.count(b"\n")
        fuzzy |= len(kept) < len(hunk.lines)
    patched = b"".join([*done, text[start + 1 :]])
    return patched.replace(b"\n", b"\r\n") if b"\r\n" in content else patched, fuzzy


def _old_position(hunk: Hunk, shift: int) -> int:
    """The number of old lines before the hunk. Only removed lines are numbered in the old file."""
    if not hunk.lines:
        return 0
    first = hunk.lines[0]
    return first.number - 1 - (0 if first.sign == "-" else shift)


def _place(hunk: Hunk, text: bytes, start: int, near: int) -> tuple[int, tuple[Line, ...]] | None:
    leading = len(list(takewhile(lambda line: line.sign == " ", hunk.lines)))
    trailing = len(list(takewhile(lambda line: line.sign == " ", reversed(hunk.lines))))
    for fuzz in range(min(MAX_FUZZ, max(leading, trailing)) + 1):
        skipped = min(fuzz, leading)
        kept = hunk.lines[skipped : len(hunk.lines) - min(fuzz, trailing)]
        old = b"\n" + _side(kept, "+")
        guess = near
        for _ in range(skipped):
            guess = max(guess, text.find(b"\n", guess + 1))
        matches = (text.find(old, guess), text.rfind(old, start, guess + len(old)))
        if positions := [position for position in matches if position >= 0]:
            return min((abs(position - guess), position) for position in positions)[1], kept
    return None


def _side(lines: tuple[Line, ...], without: str) -> bytes:
    return _joined([line.text.encode(errors="replace") for line in lines if line.sign != without])


def _joined(lines: list[bytes]) -> bytes:
    return b"".join(line + b"\n" for line in lines)
