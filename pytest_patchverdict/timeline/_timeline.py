"""Goes through a run's steps: what each read, edited and tested, and in which order."""

import posixpath
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from pytest_patchverdict.cases import UNKNOWN_TOOL, Attempt, Step, is_mostly_unread
from pytest_patchverdict.patch import CODE_SUFFIXES, PatchFacts, Role, is_prose, role_of, suffix
from pytest_patchverdict.timeline._outcome import judge_run, was_refused
from pytest_patchverdict.timeline._runners import Kind, kind_of_run, may_run_tests
from pytest_patchverdict.timeline._shell import Command, Status, change_folder, parse_commands
from pytest_patchverdict.timeline._types import Action, Edit, RunFacts, TestRun
from pytest_patchverdict.timeline._words import git_command, operands
from pytest_patchverdict.timeline._writes import (
    WHOLE_TREE,
    Write,
    left_unchanged,
    reads_of,
    script_of,
    writes_of,
)


def follow_run(attempt: Attempt, patch: PatchFacts) -> RunFacts:
    steps = attempt.steps or ()
    timeline = _Timeline(_RunFiles(patch))
    actions = tuple(timeline.take(number, step) for number, step in enumerate(steps, 1))
    final = timeline.version
    last_test = timeline.tests.get(final, timeline.last_test)
    edit = timeline.last_edit
    is_stale = last_test is not None and final not in timeline.tests
    if is_mostly_unread(attempt) and (unread := _unread_ending(steps, last_test)):
        last_test, is_stale = unread, False
    return RunFacts(
        actions=actions,
        last_source_edit=edit,
        last_test=last_test,
        edited_after_tests=is_stale,
    )


def _unread_ending(steps: Sequence[Step], last_test: TestRun | None) -> TestRun | None:
    """Where most calls are to tools that no reader knows, any of them may have run the tests."""
    unknown = [n for n, step in enumerate(steps, 1) if (step.tool or "").startswith(UNKNOWN_TOOL)]
    if last_test and last_test.step > unknown[-1]:
        return None
    call = steps[unknown[-1] - 1]
    return TestRun(
        step=unknown[-1],
        command=call.tool or "",
        exit_code=None,
        outcome="unknown",
        output=call.output or "",
        doubt="unreadable",
    )


class _Timeline:
    """Numbers the versions of the source, so that `git stash pop` can return to a tested one."""

    def __init__(self, tree: "_RunFiles") -> None:
        self.tree = tree
        self.folder = ""
        self.version = 0
        self.edits: list[Edit] = []  # the one at index n made version n + 1
        self.stashes: list[tuple[int, int]] = []  # the versions before and after each stash
        self.tests: dict[int, TestRun] = {}  # the last run on each version
        self.last_test: TestRun | None = None

    @property
    def last_edit(self) -> Edit | None:
        if self.version in self.tests or not self.edits:
            return self.edits[self.version - 1] if self.version else None
        return self.edits[-1]

    def take(self, number: int, step: Step) -> Action:
        reads: tuple[str, ...] = (self.tree.read(step.read),) if step.read else ()
        edits = []
        if step.edit and not step.exit_code:
            is_whole = step.content is not None and step.diff is None
            write = Write(step.edit, "overwrite" if is_whole else "modify", step.content, step.diff)
            edits.append(self.note(self.tree.write(number, write)))
        if not step.command:
            return Action(step=number, reads=reads, edits=tuple(edits))
        commands = parse_commands(step.command, self.folder)
        runs: list[tuple[Command, Kind, int]] = []
        if was_refused(step):
            runs = [
                (x, "runner", self.version) for x in commands if kind_of_run(x.words) == "runner"
            ]
            is_untested = runs and self.version not in self.tests
            test = self.test(number, step, commands, runs) if is_untested else None
            return Action(step=number, test=test)
        for command in commands:
            reads += tuple(self.tree.read(path, command.folder) for path in reads_of(command))
            kind = kind_of_run(command.words)
            if kind or may_run_tests(command.words):
                runs.append((command, kind or "script", self.version))
            has_failed = step.exit_code and command.status is Status.OWN and not kind
            if not (has_failed or left_unchanged(command, step.output or "")):
                edits += self.edit(number, command)
        if commands and commands[-1].program == "cd":
            self.folder = change_folder(commands[-1].folder, commands[-1].words)
        return Action(
            step=number,
            reads=reads,
            edits=tuple(edits),
            programs=tuple(command.words for command in commands if command.words),
            test=self.test(number, step, commands, runs) if runs else None,
        )

    def note(self, edit: Edit) -> Edit:
        if edit.role == "source" and not is_prose(edit.path):  # it could change a test's outcome
            self.edits.append(edit)
            self.version = len(self.edits)
        return edit

    def edit(self, number: int, command: Command) -> list[Edit]:
        git = git_command(command.words)
        if git[:1] == ("stash",):
            return self.stash(number, (*operands(git, ("-m",)), "push")[0])
        writes = writes_of(command, self.tree.texts)
        return [self.note(self.tree.write(number, write, command.folder)) for write in writes]

    def stash(self, number: int, verb: str) -> list[Edit]:
        if verb in ("list", "show", "drop", "clear", "create"):
            return []
        before = self.version
        edit = self.note(Edit(step=number, path=WHOLE_TREE, role="source"))
        if verb not in ("pop", "apply"):
            self.stashes.append((before, self.version))
        elif self.stashes:
            stashed, bare = self.stashes.pop()
            if bare == before:
                self.version = stashed
        return [edit]

    def test(
        self,
        number: int,
        step: Step,
        commands: list[Command],
        runs: list[tuple[Command, Kind, int]],
    ) -> TestRun | None:
        runs = [run for run in runs if run[1] != "script"] or runs
        version = runs[-1][2]
        latest = [(command, kind) for command, kind, seen in runs if seen == version]
        scripts = (step.command or "") + script_of(latest[-1][0], self.tree.texts)
        after_others = len(latest) < len(runs)
        test = judge_run(
            number, step, commands, latest, after_other_runs=after_others, scripts=scripts
        )
        if test:
            self.tests[version] = self.last_test = test
        return test


_MAX_PATH_LENGTH = 500
_MAX_PATTERN_MATCHES = 200
_USUAL_ROOT = re.compile(
    r"/(?!(?:tmp|var|dev|usr|opt|etc|root|home|Users)/)(?:workspace/(?=.*/))?[^/]+/"
)
_TEMPORARY = re.compile(r"/(?:var/)?tmp/[^/]*$")
_INSTALLED = re.compile(r"(?:site|dist)-packages/|node_modules/|/pkg/mod/|\.cargo/registry/|\.m2/")


class _RunFiles:
    """Follows the files of a run: where each lies in the repository, and what its role is."""

    def __init__(self, patch: PatchFacts) -> None:
        self.texts: dict[str, str] = {}  # by file name, since the folder is often in doubt
        self.created: set[str] = set()
        self._existing: set[str] = set()
        self._patch_is_known = patch.state in ("readable", "empty")
        self._roles = {
            path: change.role
            for change in patch.files
            for path in (change.path, change.old_path)
            if path and len(path) <= _MAX_PATH_LENGTH
        }
        self._sources = [path for path, role in self._roles.items() if role == "source"]
        self._by_ending = {end: path for path in self._roles for end in _endings(path)}
        self._source_folders = {folder for path in self._sources for folder in _folders(path)}
        self._root = ""
        self.created.update(change.path for change in patch.files if change.status == "added")

    def locate(self, path: str, folder: str = "") -> str:
        """The path from the repository's root, if it seems to lie inside."""
        path = posixpath.normpath(posixpath.join(folder, path[:_MAX_PATH_LENGTH]))
        if path in self._roles or _TEMPORARY.match(path) or _INSTALLED.search(path):
            return path
        if self._root and f"{path}/".startswith(self._root):
            return path[len(self._root) :] or WHOLE_TREE
        for ending in _endings(path) if not self._root else ():
            if ending in self._roles and (path[0] in "/~." or ("/" in ending and folder)):
                self._root = path.removesuffix(ending) if path[0] == "/" else ""
                return ending
        if root := _USUAL_ROOT.match(f"{path}/"):
            return path[root.end() :] or WHOLE_TREE
        return path

    def read(self, path: str, folder: str = "") -> str:
        path = self.locate(path, folder)
        self._existing.add(path)
        return path

    def write(self, step: int, write: Write, folder: str = "") -> Edit:
        path = self.locate(write.path, folder)
        if write.how != "overwrite" and path not in self.created and path not in self._existing:
            path = self._by_ending.get(path, path)  # an earlier step may have changed folder
        content = write.content
        if write.copy_of:
            content = self.texts.get(posixpath.basename(write.copy_of))
        is_new = path not in self._existing and path not in self._roles
        if write.how == "overwrite" and is_new:
            self.created.add(path)
        elif write.how == "modify":
            self._existing.add(path)
        role = self._role(path, write, content)
        if content is None:
            self.texts.pop(posixpath.basename(path), None)
        else:
            self.texts[posixpath.basename(path)] = content
        deleted = write.how == "delete"
        return Edit(
            step=step, path=path, role=role, deleted=deleted, content=content, diff=write.diff
        )

    def _role(self, path: str, write: Write, content: str | None) -> Role:
        if path in self._roles:
            return self._roles[path]
        if path.startswith(("/", "~", "../", ".git/")) or _INSTALLED.search(path):
            return "scratch"
        if write.how in ("modify", "restore") and self._covers_source(path):
            return "source"
        is_new = path in self.created
        lines = (content or "").split("\n", 200)
        role = role_of(path, new=is_new or write.how == "delete", lines=lines)
        if role != "source":
            return role
        # A file that was made or deleted would be in the patch, had it been part of the fix.
        if self._patch_is_known and (is_new or write.how == "delete"):
            beside_source = posixpath.dirname(path) in self._source_folders
            is_code = suffix(path) in CODE_SUFFIXES
            return "source" if beside_source and is_code and write.how != "delete" else "scratch"
        if suffix(path) in CODE_SUFFIXES:
            return "source"
        return "source" if path in self._existing and not is_new else "scratch"

    def _covers_source(self, path: str) -> bool:
        if path == WHOLE_TREE or path in self._source_folders or "$" in path:
            return True
        patterned = 0 < path.count("*") < 5
        return patterned and any(fnmatchcase(x, path) for x in self._sources[:_MAX_PATTERN_MATCHES])


def _endings(path: str) -> list[str]:
    """``a/b/c``, ``b/c`` and ``c``."""
    return [path, *(path[index + 1 :] for index, mark in enumerate(path) if mark == "/")]


def _folders(path: str) -> list[str]:
    return [path[:index] for index, mark in enumerate(path) if mark == "/"]
