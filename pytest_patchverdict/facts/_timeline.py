"""Goes through a run's steps: what each read, edited and tested, and in which order."""

from collections.abc import Sequence

from pytest_patchverdict.cases import Step
from pytest_patchverdict.facts._outcome import judge_run
from pytest_patchverdict.facts._runners import Kind, kind_of_run
from pytest_patchverdict.facts._shell import Command, Status, change_folder, parse_commands
from pytest_patchverdict.facts._tree import Tree, changes_behaviour
from pytest_patchverdict.facts._types import Action, Edit, PatchFacts, RunFacts, TestRun
from pytest_patchverdict.facts._words import git_command, operands
from pytest_patchverdict.facts._writes import WHOLE_TREE, Write, reads_of, writes_of


def follow_run(steps: Sequence[Step], patch: PatchFacts) -> RunFacts:
    timeline = _Timeline(Tree(patch))
    actions = tuple(timeline.take(number, step) for number, step in enumerate(steps, 1))
    final = timeline.version
    last_test = timeline.tests.get(final, timeline.last_test)
    edit = timeline.last_edit
    return RunFacts(
        actions=actions,
        last_source_edit=edit,
        last_test=last_test,
        edited_after_tests=last_test is not None and final not in timeline.tests,
    )


class _Timeline:
    """Numbers the versions of the source, so that `git stash pop` can return to a tested one."""

    def __init__(self, tree: Tree) -> None:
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
        for command in commands:
            reads += tuple(self.tree.read(path, command.folder) for path in reads_of(command))
            if kind := kind_of_run(command.words):
                runs.append((command, kind, self.version))
            if not (step.exit_code and command.status is Status.OWN and not kind):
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
        if changes_behaviour(edit):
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
        test = judge_run(number, step, commands, latest, after_other_runs=len(latest) < len(runs))
        if test:
            self.tests[version] = self.last_test = test
        return test
