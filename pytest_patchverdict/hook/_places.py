"""The working trees in which the agent worked: its own, git worktrees and other repositories."""

import os
import re
from contextlib import suppress
from pathlib import Path

from pytest_patchverdict.hook._task import HookTask
from pytest_patchverdict.hook._transcript import Transcript
from pytest_patchverdict.patch import GitError, git, top_folder
from pytest_patchverdict.timeline import parse_commands

_ONLY_LOOKS = {"", "cat", "cd", "diff", "find", "git", "grep", "head", "ls", "rg", "tail", "wc"}


def places_of_work(home: Path | None, folder: Path, record: Transcript | None) -> dict[Path, bool]:
    """Each top folder, and whether the agent may have changed more there than its edits show.

    Other agents work in other worktrees, so only those count that this one's record names.
    """
    places = dict.fromkeys(filter(None, (home, _top_above(folder, home))), True)
    if record is None:
        return places
    for parent in {(record.root / step.edit).parent for step in record.steps if step.edit}:
        if top := _top_above(parent, home):
            places.setdefault(top, False)
    for top in other_worktrees(home):
        names = map(re.escape, (str(top), os.path.relpath(top, record.root)))
        mention = re.compile(rf"(?:(?<![\w./-])(?:\./)?(?:{'|'.join(names)}))(?![\w.-])")
        if commands := [x.command for x in record.steps if x.command and mention.search(x.command)]:
            programs = {each.program for text in commands for each in parse_commands(text)}
            places[top] = places.get(top, False) or not programs <= _ONLY_LOOKS
        if _made_it(record, top):
            places[top] = True
    return places


def _made_it(record: Transcript, top: Path) -> bool:
    """By a tool, a script or a variable: the step that was under way names it or its branch."""
    index = record.step_at((top / ".git").stat().st_mtime)
    if index is None or not (0 <= index < len(record.steps) and is_made_since(top, record.began)):
        return False
    step = record.steps[index]
    if step.command and re.search(r"worktree list|git branch|^(?:ls|find)\b", step.command):
        return False
    names = {top.name, git(top, "branch", "--show-current").strip()} - {""}
    words = "|".join(map(re.escape, names))
    text = f"{step.command} {step.tool} {step.output}"
    return re.search(rf"(?<![\w.-])(?:{words})(?![\w-])", text) is not None


def other_worktrees(home: Path | None) -> list[Path]:
    listed = git(home, "worktree", "list", "--porcelain") if home else ""
    tops = (Path(path).resolve() for path in re.findall(r"^worktree (.*)", listed, re.MULTILINE))
    return [top for top in tops if top != home and (top / ".git").exists()]


def branches_left(task: HookTask, record: Transcript | None) -> list[str]:
    """Those that gained commits in the task, which no working tree now holds."""
    commits = record is None or any("commit" in (step.command or "") for step in record.steps)
    if not (commits and task.top and task.head and Path(task.top).exists()):
        return []
    fields = "--format=%(refname:short) %(objectname) %(worktreepath)"
    listed = git(Path(task.top), "for-each-ref", "--no-merged=HEAD", fields, "refs/heads")
    rows = (line.split(" ", 2) for line in listed.splitlines())
    return [name for name, commit, tree in rows if not tree and commit not in task.branches]


def is_made_since(top: Path, moment: float) -> bool:
    """A linked worktree's .git is a file, which is written once."""
    return (top / ".git").is_file() and 0 < moment < (top / ".git").stat().st_mtime


def _top_above(folder: Path, home: Path | None) -> Path | None:
    """A submodule is read with its repository. One that holds a whole home folder is no project."""
    folder = folder.resolve()
    top = next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)
    if top is None or top == home:
        return top
    with suppress(GitError):
        outer = git(top, "rev-parse", "--show-superproject-working-tree").removesuffix("\n")
        if outer and home and top.is_relative_to(home):
            return _top_above(Path(outer), home)
        return None if top == Path.home() else top_folder(top)
    return None
