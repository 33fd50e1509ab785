"""A patch pieced together from a run's recorded edits, for formats that keep none."""

import difflib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from pytest_patchverdict.cases import RECORDED_EDITS, UNKNOWN_TOOL, Attempt
from pytest_patchverdict.patch import NO_FILE, parse_hunks, parse_patch
from pytest_patchverdict.timeline._timeline import follow_run
from pytest_patchverdict.timeline._types import Edit
from pytest_patchverdict.timeline._writes import WHOLE_TREE

_MAX_JOINED_HUNKS = 200  # joining compares each hunk with the earlier ones
_MAX_ALIGNED_LINES = 2000


@dataclass
class _Passage:
    """Some lines of a file, before the run and after it."""

    start: int
    old: str
    new: str


def recover_patch(attempt: Attempt) -> Attempt:
    """The attempt with the patch that its edits show, if its own is unknown and they show one."""
    if attempt.patch is not None or not attempt.steps:
        return attempt
    by_path: dict[str, list[Edit]] = defaultdict(list)
    incomplete = any((step.tool or "").startswith(UNKNOWN_TOOL) for step in attempt.steps)
    for edit, is_shown in recorded_edits(attempt):
        if edit.deleted and edit.path in by_path and by_path[edit.path][0].diff is None:
            del by_path[edit.path]
        elif is_shown:
            by_path[edit.path].append(edit)
        elif edit.role == "source":
            incomplete = True
    patch = "".join(_file_diff(path, edits) for path, edits in sorted(by_path.items()))
    if not patch or (incomplete and parse_patch(patch, attempt.issue).lacks_source_change):
        return attempt
    source = f"{RECORDED_EDITS}, which miss some changes" if incomplete else RECORDED_EDITS
    return replace(attempt, patch=patch, patch_source=source)


def recorded_edits(attempt: Attempt) -> Iterator[tuple[Edit, bool]]:
    """Each edit inside the repository, and whether the record shows what it wrote."""
    steps = attempt.steps or ()
    for action in follow_run(attempt, parse_patch(None)).actions:
        for edit in action.edits:
            if not edit.path.startswith(("/", "~", "../", ".git/")):
                # What `sed` was told to do is no record of what it did.
                shown = edit.content is not None or (edit.diff and steps[edit.step - 1].edit)
                yield edit, bool(shown) and edit.path != WHOLE_TREE


def _file_diff(path: str, edits: Sequence[Edit]) -> str:
    is_new = edits[0].diff is None
    passages: list[_Passage] = []
    for edit in edits:
        if edit.content is not None and (is_new or edit.diff is None):
            old = "".join(passage.old for passage in passages)
            passages = [_Passage(1, old, edit.content.removesuffix("\n") + "\n")]
            continue
        for hunk in parse_hunks(edit.diff or ""):
            old, new = (
                "".join(f"{line.text}\n" for line in hunk.lines if line.sign != other)
                for other in "+-"
            )
            _apply(passages, _Passage(hunk.lines[0].number, old, new))
    hunks = "".join(map(_hunks, sorted(passages, key=lambda passage: passage.start)))
    old_name, mode = (NO_FILE, "new file mode 100644\n") if is_new else (f"a/{path}", "")
    return hunks and f"diff --git a/{path} b/{path}\n{mode}--- {old_name}\n+++ b/{path}\n{hunks}"


def _apply(passages: list[_Passage], change: _Passage) -> None:
    """A change to lines that an earlier one wrote is folded into it."""
    for earlier in passages[-_MAX_JOINED_HUNKS:] if change.old.strip() else ():
        if change.old in earlier.new:
            earlier.new = earlier.new.replace(change.old, change.new, 1)
            return
        if earlier.new.strip() and earlier.new in change.old:
            earlier.old = change.old.replace(earlier.new, earlier.old, 1)
            earlier.start, earlier.new = change.start, change.new
            return
    passages.append(change)


def _hunks(passage: _Passage) -> str:
    old, new = (text.split("\n")[:-1] for text in (passage.old, passage.new))
    if old == new:
        return ""
    lines = [f"-{line}" for line in old] + [f"+{line}" for line in new]
    if len(lines) <= _MAX_ALIGNED_LINES:
        lines = list(difflib.unified_diff(old, new, n=len(lines), lineterm=""))[3:]
    ranges = f"-{passage.start - (not old)},{len(old)} +{passage.start - (not new)},{len(new)}"
    return "\n".join([f"@@ {ranges} @@", *lines, ""])
