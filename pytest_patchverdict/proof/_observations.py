"""All that running one patch showed. The checks and the `replay` arm read this, and run nothing."""

from collections import Counter
from typing import Literal

from msgspec import Struct, field

from pytest_patchverdict.proof._results import Comparison, Run, function_of, group_of, name_of

# Why a test that fails without the source change and passes with it does not show the fix.
Flaw = Literal[
    "flaky",
    "new name",  # it failed only for want of a name that the issue does not ask for
    "bystander",  # it failed only because another test kept its file from loading
    "reads source",
    "runs no change",
    "runs no project code",
    "own harness",  # it needs the patch's edits to tests or their settings
]


class Place(Struct, frozen=True):
    path: str
    line: int

    def __str__(self) -> str:
        return f"{self.path}:{self.line}"


class Independent(Comparison, kw_only=True):
    """One row, diff or file of tests that the patch's author did not write."""

    file: str | None = None  # in which it was given
    problem: str | None = None  # why none of it could be run
    flaws: dict[str, Flaw] = field(default_factory=dict)
    texts: dict[str, str] = field(default_factory=dict)  # by path, if a model wrote it
    checked: set[str] | None = None  # the tests that its writer's own fix passes, if it has one


class CheckerRun(Struct, kw_only=True):
    """A type checker or a linter."""

    name: str
    new_errors: list[tuple[Place | None, str]] = []
    problem: str | None = None
    is_needed: bool = False  # the user named it, or only the time kept it from finishing


class Observations(Struct, kw_only=True):
    issue: str = ""
    applied: bool | None = None  # None when that could not be tried
    is_empty: bool = False  # but for scratch files
    problem: str | None = None  # why nothing ran
    notes: list[str] = []
    unfit: str | None = None  # why the copy is not all that the patch would make of the project
    withheld: list[str] = []  # variables that the patch reads, which are set only outside

    source: list[str] = []  # the changed files that are neither tests, harness nor documents
    code: list[str] = []  # those of them that hold a program's text
    extensions: list[str] = []  # those that were compiled again before each run of tests
    edited_tests: list[str] = []  # changed files of tests or their data, which the base commit has
    harness: list[str] = []  # changed files that steer how tests run
    adds_exit: bool = False

    near: list[str] = []  # the groups that test the changed code
    own: list[str] = []  # the groups that the patch adds or edits
    new: list[str] = []  # those that it adds
    in_source: list[str] = []  # the groups whose tests stand in changed source files
    written: set[str] = set()  # the tests that it adds or rewrites
    reworded: list[str] = []  # examples in the source that run as tests, and expect something new
    left_out: dict[str, str] = {}  # why, by group
    out_of_time: set[str] = set()  # those of them that only lacked time

    loads: Comparison = field(default_factory=Comparison)
    base: Run = field(default_factory=Run)  # its list of tests, and those that had to be run
    patched: Run = field(default_factory=Run)  # with the whole patch
    unedited: Run = field(default_factory=Run)  # the new source, under the base commit's tests
    without_fix: Run = field(default_factory=Run)  # the old source, under the patch's tests
    reaching: list[str] = []  # tests that could not finish here, and run changed code

    shown_by: list[str] = []
    flaws: dict[str, Flaw] = {}  # of the other tests that the source change turns green
    unasked: list[str] = []  # new names that those tests need
    reached: dict[Place, bool | None] = {}  # for each hunk; None if it cannot be told

    snippets: list[Comparison] = []
    independent: list[Independent] | None = None  # None when none was asked for
    checkers: list[CheckerRun] = []
    saved: list[str] = []  # files of tests

    def is_new(self, test: str) -> bool:
        """Whether the base commit is known not to have it."""
        group = group_of(test)
        is_listed = group in self.base.finished and group not in self.base.tests
        return group in self.new or (
            is_listed and bool(name_of(test)) and test not in self.base.tests
        )

    def missing_from(self, run: Run) -> list[str]:
        """The base commit's tests that this run should have met. Parameters may be renamed."""
        had = [x for x in self.base.tests if name_of(x) and group_of(x) in run.finished]
        lost = Counter(map(function_of, had)) - Counter(map(function_of, run.tests))
        excused = {*self.in_source, *(self.own if run is not self.unedited else ())}
        return [
            test
            for test in had
            if function_of(test) in lost and test not in run.tests
            if group_of(test) not in excused or group_of(test) in run.tests
        ]
