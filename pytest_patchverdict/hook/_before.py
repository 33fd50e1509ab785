"""How the files stood before the task, so that the agent answers only for what it changed.

The snapshot from the start of the task is exact. Without one, the transcript shows which files
the agent changed, and all other changes count as the user's.
"""

from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from msgspec.structs import replace

from pytest_patchverdict.cases import Step
from pytest_patchverdict.findings import extract_facts
from pytest_patchverdict.hook._long_task import showing_changes
from pytest_patchverdict.hook._places import is_made_since
from pytest_patchverdict.hook._task import HookTask, head_moves
from pytest_patchverdict.hook._transcript import Transcript, from_top
from pytest_patchverdict.patch import GitError, Snapshot, WorkingTree, git, git_path, parse_hunks
from pytest_patchverdict.timeline import Edit, RunFacts

_OWN_COMMIT = ("commit:", "commit (amend)", "commit (initial)")
_UNFINISHED = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")


def is_merging(top: Path) -> bool:
    """The tree then holds other people's changes, and nothing tells them from the agent's."""
    folder = git_path(top, "--git-dir")
    return any((folder / name).exists() for name in _UNFINISHED)


def noted_start(task: HookTask, tree: WorkingTree, record: Transcript | None) -> Snapshot | None:
    """The snapshot, unless a pull or a change of branch has since brought in others' work."""
    moves = head_moves(tree.top)
    began = task.requests[0].time if task.requests else record.started if record else 0
    if moves and is_made_since(tree.top, began):
        first = moves[-1][0]
        return tree.committed(first) if _are_own(moves, first, task, tree.top) else None
    if task.top != str(tree.top) or not (start := task.requests[0].files):
        return None
    if not _are_own(moves[: max(len(moves) - task.moves, 0)], task.head, task, tree.top):
        return None
    for request in task.requests[1:]:
        idle = request.idle_since or (record.idle_before(request) if record else None)
        # What changed while the agent was idle is the user's.
        if idle is not None and request.files:
            theirs = [path for path, time in request.changed.items() if time > idle]
            start = tree.changed(start, dict.fromkeys(theirs, request.files[""]))
    return start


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


def inferred_start(tree: WorkingTree, now: Snapshot, record: Transcript, by_time: bool) -> Snapshot:
    steps = showing_changes(record.steps)
    facts = extract_facts(replace(record.attempt, patch=None, steps=steps, final_message=None)).run
    assert facts is not None
    base = _before_its_commits(tree, facts, steps)
    edits = [
        replace(edit, path=steps[edit.step - 1].edit or edit.path)
        for action in facts.actions
        for edit in action.edits
        if edit.path != "."
    ]
    places = {path: from_top(record.root / path, tree.top) for path in {x.path for x in edits}}
    may_have_written = by_time and any(step.command or step.tool for step in steps)
    started = _start_time(record, tree.top, base) if may_have_written else None
    files: dict[str, bytes | str] = {}
    for path in tree.paths(base, now):
        names = {name for name, place in places.items() if place and _covers(place, path)}
        if own := [edit for edit in edits if edit.path in names]:
            files[path] = _undone(tree, now, path, own, steps) or base[""]
        elif started and _modified(tree.top / path) > started + 1:
            files[path] = base[""]
    return tree.changed(now, files) if files else now


def _before_its_commits(tree: WorkingTree, facts: RunFacts, steps: Sequence[Step]) -> Snapshot:
    commits = sum(
        words[:1] == ("git",) and "commit" in words[1:6]
        for action in facts.actions
        if not steps[action.step - 1].exit_code
        for words in action.programs
    )
    moves, back = head_moves(tree.top), 0
    while back < min(commits, len(moves) - 1) and moves[back][1].startswith(_OWN_COMMIT):
        back += 1
    return tree.committed(moves[back][0] if back else "HEAD")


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


def _start_time(record: Transcript, top: Path, base: Snapshot) -> float | None:
    """It dates what a script wrote. A base commit newer than the task makes file times useless."""
    with suppress(GitError, ValueError):
        words = ("log", "-1", "--no-show-signature", "--format=%ct", base[""], "--")
        return record.started if int(git(top, *words)) <= record.started else None
    return None


def _modified(path: Path) -> float:
    with suppress(OSError):
        return path.lstat().st_mtime
    return 0
