"""Puts tests that the patch's author did not write into the copy, and runs them."""

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from pytest_patchverdict.patch import is_test_path
from pytest_patchverdict.proof._apply import RefusedError
from pytest_patchverdict.proof._change import Change
from pytest_patchverdict.proof._observations import Independent
from pytest_patchverdict.proof._relevance import nearest_test, texts_of
from pytest_patchverdict.proof._repeats import Experiment, compare
from pytest_patchverdict.proof._results import Job, Run, function_of, group_of, name_of
from pytest_patchverdict.proof._showing import Judged
from pytest_patchverdict.proof._test_text import TestText, changed_tests
from pytest_patchverdict.proof._tree import Blob, Edits
from pytest_patchverdict.proof._workspace import SHORT_SECONDS, Workspace
from pytest_patchverdict.proof.independent._given import GivenTests
from pytest_patchverdict.proof.languages import language_of, with_tests_of

_COMMAND_SECONDS = 600


@dataclass
class PlacedTests:
    """One row, diff or file of tests, at its place in the repository."""

    workspace: Workspace
    name: str
    files: Edits = field(default_factory=dict)
    job: Job = field(default_factory=Job)
    unchanged: set[str] = field(default_factory=set)  # tests that run with it, and are not its own
    problem: str | None = None

    @property
    def seconds(self) -> float:
        return _COMMAND_SECONDS if self.workspace.settings.test_command else 2 * SHORT_SECONDS

    def on(self, source: Edits) -> Edits:
        """These tests with that source. A file may hold both."""
        edits = source | self.files
        for path, blob in self.files.items():
            code = source.get(path) or self.workspace.base.blob(path)
            if blob and code and (mixed := with_tests_of(path, code.content, blob.content)):
                edits[path] = Blob(mixed, code.mode)
        return edits

    def run(self, source: Edits, repeat: int = 0) -> Run:
        job = replace(self.job, repeat=repeat)
        return self._own(self.workspace.run(self.on(source), job, self.seconds))

    def compare(self, change: Change) -> Independent:
        """Without the patch's edits to tests and their settings, so that it cannot steer them."""
        if self.problem:
            return Independent(name=self.name, problem=self.problem)
        self.workspace.progress("Running independent tests")
        experiment = Experiment(self.name, self.job, self.on({}))
        ran = compare(self.workspace, experiment, self.on(change.source), self.seconds)
        before, after = self._own(ran.before), self._own(ran.after)
        problem = None if before.tests else before.problem or "it holds no test that is new"
        return Independent(
            name=self.name, job=self.job, before=before, after=after, problem=problem
        )

    def follow(self, ran: Independent, change: Change, issue: str, is_proof: bool) -> None:
        """Note which of the tests that the patch turns green do not show a fix."""
        text = TestText(
            "\n".join(self.workspace.base.edited(self.files).texts(self.files).values())
        )
        green = [x for x in ran.after.having("passed") if ran.before.of(x).is_red]
        edits = self.on(change.source)
        judged = Judged(self.workspace, change, edits, text.with_helpers, issue, self.seconds)
        judge = judged.showing if is_proof else judged.by_reading
        ran.flaws |= judge(ran.before, green).flaws if green else {}

    def _own(self, run: Run) -> Run:
        """A file or a class that fails as a whole stands for its tests."""
        names = {name_of(test) for test in self.job.only}

        def is_wanted(test: str) -> bool:
            name = function_of(test).rpartition("::")[2]
            is_named = name in names or not name.startswith(("test", "Test", "Example"))
            is_inside = group_of(test) in self.job.targets
            return (
                is_inside
                and test not in self.unchanged
                and (not names or not name_of(test) or is_named)
            )

        return replace(run, tests={x: y for x, y in run.tests.items() if is_wanted(x)}, output="")


def place_file(workspace: Workspace, name: str, path: str, content: bytes) -> PlacedTests:
    """All its tests count, though the base commit may have them already."""
    placed = PlacedTests(workspace, name, {path: Blob(content)})
    old = workspace.base.content(path)
    is_same = old.split() == content.split() and is_test_path(path)
    _choose_tests(placed, {path: None} if is_same else {})
    return placed


def place_given(
    workspace: Workspace, given: GivenTests, issue: str, changes: Sequence[Change]
) -> PlacedTests:
    """Without any change to the source, which is the patch's to make."""
    base = workspace.base
    if given.file:
        path, content = (
            path_in(workspace, given) or _place_for(workspace, given, issue),
            given.content,
        )
        # Where a patch edits a committed file of tests, what lies on disk may be its version.
        edited = (change.tree.content(path).split() for change in changes if path in change.edits)
        is_patched = path in base and path_in(workspace, given) and content.split() in edited
        return place_file(
            workspace, given.name, path, base.content(path) if is_patched else content
        )
    try:
        edits = workspace.apply(given.content).edits
    except RefusedError as refusal:
        return PlacedTests(workspace, given.name, problem=f"it does not apply ({refusal})")

    def has_tests(path: str, blob: Blob) -> bool:
        old = base.content(path)
        if old and (mixed := with_tests_of(path, old, blob.content)):
            return mixed != old
        return not old and bool(changed_tests(path, "", blob.content.decode(errors="replace")))

    files = {x: y for x, y in edits.items() if is_test_path(x) or (y and has_tests(x, y))}
    placed = PlacedTests(workspace, given.name, files)
    _choose_tests(placed, {})
    return placed


def path_in(workspace: Workspace, given: GivenTests) -> str | None:
    top = workspace.checkout.repository
    return (
        given.file.relative_to(top).as_posix()
        if given.file and given.file.is_relative_to(top)
        else None
    )


def _place_for(workspace: Workspace, given: GivenTests, issue: str) -> str:
    """In place of its namesake, or else beside the tests that are most like it."""
    assert given.file is not None
    name, language = given.file.name, language_of(given.file.name)
    tests = {x: y for x, y in texts_of(workspace)[1].items() if language_of(x) is language}
    namesakes = {path: text for path, text in tests.items() if posixpath.basename(path) == name}
    neighbour = nearest_test(
        f"{issue}\n{given.content.decode(errors='replace')}", namesakes or tests
    )
    if (namesakes and neighbour) or not language:
        return neighbour or f"tests/{name}"
    beside = language.new_test_path(
        neighbour or name, "".join(x if x.isalnum() else "_" for x in name.partition(".")[0])
    )
    path = posixpath.join(posixpath.dirname(beside), name)
    groups = workspace.projects.groups(workspace.base.edited({path: Blob(given.content)}))
    return path if is_test_path(name) and any(path in x for x in groups.values()) else beside


def _choose_tests(placed: PlacedTests, without: Edits) -> None:
    """Those that it adds or changes."""
    workspace = placed.workspace
    base, tree = workspace.base.edited(without), workspace.base.edited(placed.on({}))
    changed = {x: changed_tests(x, base.text(x), tree.text(x)) for x in placed.files if x in tree}
    known = workspace.projects.groups(tree)
    groups = {x: y for x, y in known.items() if not changed.keys().isdisjoint(y)}
    covered = {path for files in groups.values() for path in files}
    groups |= {
        x: [x] for x in changed if changed[x] and x not in covered and workspace.projects.of(x)
    }
    is_told = all(changed.get(group) for group in groups)
    only = tuple(test for group in groups for test in changed[group]) if is_told else ()
    placed.job = Job(targets=tuple(groups), only=only)
    if not groups:
        placed.problem = "it holds no test that the project's runner would find"
    # Elsewhere a test is its own if it is new, reads differently, or ends differently.
    elif not is_told and (old := tuple(x for x, y in groups.items() if any(z in base for z in y))):
        was, now = workspace.run(without, Job(targets=old), placed.seconds), placed.run({})
        texts = [TestText("\n".join(x.texts(changed).values())) for x in (base, tree)]
        placed.unchanged = {
            test
            for test, result in was.tests.items()
            if result.status == now.of(test).status and texts[0].of(test) == texts[1].of(test)
            if not result.by_status
        }
