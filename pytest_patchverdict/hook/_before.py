"""How the files stood before the task, so that the agent answers only for what it changed.

The snapshot from the start of the task is exact, until a pull or a change of branch brings in
others' work. Then, or without one, the agent's commits, its recorded edits and the files' times
show what it changed, and all other changes count as the user's.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from msgspec.structs import replace

from pytest_patchverdict.cases import Step
from pytest_patchverdict.findings import extract_facts
from pytest_patchverdict.hook._long_task import showing_changes
from pytest_patchverdict.hook._places import is_made_since
from pytest_patchverdict.hook._task import HookTask, changed_at, head_moves
from pytest_patchverdict.hook._transcript import Transcript, from_top
from pytest_patchverdict.patch import GitError, Snapshot, WorkingTree, git, git_path, parse_hunks
from pytest_patchverdict.timeline import Edit, RunFacts

_OWN_COMMIT = ("commit:", "commit (amend)", "commit (initial)")
_UNFINISHED = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")


class Noted(NamedTuple):
    """A working tree as the task found it."""

    files: Snapshot
    head: str | None
    moves: int  # how often HEAD has moved since
    is_exact: bool  # none of those moves brought in others' work


def is_merging(top: Path) -> bool:
    """The tree then holds other people's changes, and nothing tells them from the agent's."""
    folder = git_path(top, "--git-dir")
    return any((folder / name).exists() for name in _UNFINISHED)


def noted_start(task: HookTask, tree: WorkingTree, record: Transcript | None) -> Noted | None:
    moves = head_moves(tree.top)
    began = task.requests[0].time if task.requests else record.started if record else 0
    if moves and is_made_since(tree.top, began):
        first = moves[-1][0]
        is_exact = _are_own(moves, first, task, tree.top)
        return Noted(tree.committed(first), first, len(moves), is_exact)
    if task.top != str(tree.top) or not (start := task.requests[0].files):
        return None
    for request in task.requests[1:]:
        idle = request.idle_since or (record.idle_before(request) if record else None)
        # What changed while the agent was idle is the user's.
        if idle is not None and request.files:
            theirs = [path for path, time in request.changed.items() if time > idle]
            start = tree.changed(start, dict.fromkeys(theirs, request.files[""]))
    since = moves[: max(len(moves) - task.moves, 0)]
    return Noted(start, task.head, len(since), _are_own(since, task.head, task, tree.top))


def _are_own(moves: Sequence[tuple[str, str]], head: str | None, task: HookTask, top: Path) -> bool:
    """Whether these moves of HEAD, from the newest, brought only commits made during the task."""
    for commit, how in reversed(moves):
        if commit != head and not how.startswith(_OWN_COMMIT):
            brought = ("rev-list", "--ignore-missing", f"{head}..{commit}")
            known = ("--not", "--remotes", *task.branches)
            if not (how.startswith("merge ") and git(top, *brought) == git(top, *brought, *known)):
                return False
        head = commit
    return True


def inferred_start(
    tree: WorkingTree,
    now: Snapshot,
    record: Transcript,
    noted: Noted | None,
    began: float | None,
    doubt: Callable[[str], None],
) -> Snapshot:
    """A file that changed after `began` may be a script's work. `doubt` gets each unclear path."""
    steps = showing_changes(record.steps)
    facts = extract_facts(replace(record.attempt, patch=None, steps=steps, final_message=None)).run
    assert facts is not None
    base = tree.committed("HEAD")
    for before, after in _own_commits(tree.top, noted, facts, steps, record.started):
        base = _reverted(tree, base, {"": before}, {"": after}, doubt)
    edits = [
        replace(edit, path=steps[edit.step - 1].edit or edit.path)
        for action in facts.actions
        for edit in action.edits
        if edit.path != "."
    ]
    places = {path: from_top(record.root / path, tree.top) for path in {x.path for x in edits}}
    paths, theirs = tree.paths(base, now), set()
    if noted:
        paths = sorted(set(paths) & set(tree.paths(noted.files, now)))
        theirs = set(tree.paths({"": noted.head}, noted.files) if noted.head else paths)
    elif began and _committed_at(tree.top, base[""]) > began:  # a pull may have touched any file
        theirs = set(paths)
    files: dict[str, bytes | str] = {}
    for path in paths:
        names = {name for name, place in places.items() if place and _covers(place, path)}
        if own := [edit for edit in edits if edit.path in names]:
            files[path] = _undone(tree, now, path, own, steps) or base[""]
        elif began and (changed_at if noted else _modified)(tree.top / path) > began:
            if path in theirs:
                doubt(path)
            else:
                files[path] = base[""]
    return tree.changed(now, files) if files else now


def _own_commits(
    top: Path, noted: Noted | None, facts: RunFacts, steps: Sequence[Step], started: float
) -> list[tuple[str, str]]:
    """HEAD before and after each, from the newest."""
    moves = pairwise(head_moves(top)[: noted.moves + 1 if noted else None])
    own = [(before, after) for (after, how), (before, _) in moves if how.startswith(_OWN_COMMIT)]
    if noted:
        return own
    recorded = sum(
        words[:1] == ("git",) and "commit" in words[1:6]
        for action in facts.actions
        if not steps[action.step - 1].exit_code
        for words in action.programs
    )
    return [pair for pair in own[:recorded] if _committed_at(top, pair[1]) >= int(started)]


def _reverted(
    tree: WorkingTree,
    base: Snapshot,
    before: Snapshot,
    after: Snapshot,
    doubt: Callable[[str], None],
) -> Snapshot:
    """The base without one commit's change, which may since have been rebased or merged."""
    if not (moved := set(tree.paths(after, base))):
        return before
    files: dict[str, bytes | str] = {}
    for path in set(tree.paths(before, after)) & set(tree.paths(before, base)):
        try:
            files[path] = _merged(tree, path, base, after, before) if path in moved else before[""]
        except GitError:
            doubt(path)
    return tree.changed(base, files) if files else base


def _merged(tree: WorkingTree, path: str, *sides: Snapshot) -> bytes:
    with TemporaryDirectory() as folder:
        copies = [Path(folder, str(number)) for number in range(len(sides))]
        for copy, side in zip(copies, sides, strict=True):
            copy.write_bytes(tree.contents(side, path))
        git(tree.top, "merge-file", *map(str, copies))
        return copies[0].read_bytes()


def _covers(place: str, path: str) -> bool:
    return f"{path}/".startswith(f"{place}/") or fnmatchcase(path, place)


def _undone(
    tree: WorkingTree, now: Snapshot, path: str, edits: Sequence[Edit], steps: Sequence[Step]
) -> bytes | None:
    """The file with the recorded edits taken back, which keeps the user's own edits to it."""
    try:
        content = tree.contents(now, path)
    except GitError:  # it is deleted
        return None
    end = "\r\n" if b"\r\n" in content else "\n"
    for edit in reversed(edits):
        hunks = parse_hunks(edit.diff or "") if steps[edit.step - 1].edit else []
        if not hunks:
            return None
        for hunk in hunks:
            old, new = (
                end.join(line.text for line in hunk.lines if line.sign != other).encode()
                for other in "+-"
            )
            if not new or content.count(new) != 1:
                return None
            content = content.replace(new, old)
    return content


def _committed_at(top: Path, commit: str) -> float:
    """Infinite for what is no commit."""
    with suppress(GitError, ValueError):
        return int(git(top, "log", "-1", "--no-show-signature", "--format=%ct", commit, "--"))
    return float("inf")


def _modified(path: Path) -> float:
    with suppress(OSError):
        return path.lstat().st_mtime
    return 0
