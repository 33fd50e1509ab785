"""What replay runs, and what it sees."""

from typing import Literal

from msgspec import Struct

WHOLE = "*"  # the check that stands for a whole script, command or file of tests

Status = Literal["passed", "failed", "flaky", "unknown"]
Origin = Literal["imports", "nearby", "attempt", "issue"]
Edits = dict[str, bytes | None]  # the new content by path; None deletes


class Job(Struct, frozen=True, kw_only=True):
    """One thing to run on a tree. Equal jobs on equal trees are run once."""

    kind: Literal["imports", "tests", "script", "snippet", "command"]
    target: str = ""  # a path in the copy, or a shell command
    files: dict[str, str] = {}  # put into the copy for this job alone
    select: tuple[str, ...] = ()  # tests by name, in order; empty for all
    budget: float = 0  # processor seconds after which no further test starts; 0 for no end
    modules: dict[str, str | None] = {}  # by path, the name to import it by
    prelude: tuple[str, ...] = ()  # imports that a snippet lacks
    statements: tuple[str, ...] = ()
    passed_before: tuple[str, ...] = ()  # a failure of one of these has to repeat
    repeat: bool = False  # run several times, to find what is flaky
    log_imports: bool = False


class Check(Struct, frozen=True, omit_defaults=True):
    status: Status
    error: str = ""
    output: str = ""


class Outcome(Struct, frozen=True, omit_defaults=True, kw_only=True):
    checks: dict[str, Check] = {}
    output: str = ""
    other_outputs: tuple[str, ...] = ()  # of the repeats
    problem: str | None = None  # why the job did not finish; checks that it missed are unknown
    foreign: str | None = None  # a changed module that came from outside the copy
    changed_tree: bool = False
    imported: dict[str, str] = {}
    cpu: float = 0

    def check(self, name: str) -> Check:
        """A test of a file that could not be loaded fails with it."""
        if name in self.checks:
            return self.checks[name]
        whole = self.checks.get(WHOLE)
        return whole if whole and whole.status == "failed" else Check("unknown")


class Experiment(Struct, kw_only=True):
    """One job on the base commit and on the patched trees."""

    origin: Origin
    job: Job
    authors: set[str] = set()  # the attempts that wrote it
    before: Outcome = Outcome()
    after: dict[str, Outcome] = {}  # by tree


class PatchState(Struct, kw_only=True):
    """What became of one attempt's patch."""

    applied: bool | None = None  # None when that could not be tried
    tree: str | None = None  # a digest of the source that it leaves
    copies: int = 1  # identical attempts
    note: str | None = None


class Observations(Struct, kw_only=True):
    """All that was seen of the attempts at one issue."""

    entries: dict[str, PatchState] = {}  # by attempt
    experiments: list[Experiment] = []
    problem: str | None = None  # with the environment, which is no fact about any patch
