"""What is run, and what came of it, as plain data.

A test is named `group::name`. A group is what a runner can run by itself: as a rule, a file.
"""

import hashlib
import re
from collections.abc import Iterable
from typing import Literal

import msgspec
from msgspec import Struct

Status = Literal["passed", "failed", "skipped", "unknown", "listed"]
Cause = Literal[
    "",
    "assertion",
    "exception",  # any other, raised while the test ran
    "setup",  # in a fixture or a hook, before the test itself began
    "load",  # the file does not import or compile
    "syntax",  # it does not even parse
    "crash",  # the process ended in this test
    # With these, the status is unknown.
    "timeout",
    "environment",  # it wanted a network, a service, a package, a variable or a quicker machine
    "flaky",  # it has both passed and failed on one tree
    "order",  # it fails among the other tests, and passes alone
]
LOAD_CAUSES = ("load", "syntax")

_INCIDENTAL = re.compile(
    r"0x[0-9a-f]{4,}|\btmp\w{6,}|\d+\.\d+ ?(?:s|ms|seconds)\b|line \d+|\.\w\w:\d+(?::\d+)?"
    r"|\d{4}-\d\d-\d\d[ T][\d:.]+|' \(\d+\)"
)


class SetupError(Exception):
    """The project could not be made ready to run, which says nothing about the patch."""


def digest(*parts: object) -> str:
    encoded = msgspec.msgpack.encode(parts, order="sorted", enc_hook=str)
    return hashlib.sha256(encoded).hexdigest()[:32]


def steady(output: str) -> str:
    """Without what differs from run to run."""
    return _INCIDENTAL.sub("", output)


def group_of(test: str) -> str:
    """A group's name alone stands for all of it."""
    return test.partition("::")[0]


def name_of(test: str) -> str:
    return test.partition("::")[2]


def groups_of(tests: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(group_of, tests)))


def function_of(test: str) -> str:
    """Without its parameters or subtests."""
    return group_of(test) + "::" + re.split(r"[\[/]", name_of(test))[0]


class Job(Struct, frozen=True, kw_only=True):
    """One thing to run on a tree."""

    kind: Literal["tests", "list", "loads", "script", "snippet"] = "tests"
    # Groups, or else files. A snippet's one file does not exist, and says whose code it is.
    targets: tuple[str, ...] = ()
    is_whole: bool = False  # the suite as the project runs it, whose known groups are the targets
    only: tuple[str, ...] = ()  # the tests that are wanted, if not all; a runner may run more
    code: tuple[str, ...] = ()  # a snippet's statements
    prelude: tuple[str, ...] = ()  # imports that a snippet lacks
    repeat: int = 0  # another number makes it run again


def job_for(tests: Iterable[str], repeat: int = 0) -> Job:
    """Runs these tests, or their whole groups if one of them is a group."""
    wanted = tuple(tests)
    only = wanted if all(map(name_of, wanted)) else ()
    return Job(targets=groups_of(wanted), only=only, repeat=repeat)


class TestResult(Struct, frozen=True, omit_defaults=True):
    __test__ = False

    status: Status
    cause: Cause = ""
    error: str = ""  # one line; for a test that passed, what part of it did not run
    detail: str = ""  # the runner's whole account of the failure, cut short
    frames: tuple[str, ...] = ()  # `path:line` in the repository, the innermost last
    output: str = ""  # what a snippet's statement printed
    by_status: bool = False  # only a program's exit status tells this outcome

    @property
    def is_red(self) -> bool:
        return self.status == "failed" or self.cause == "timeout"


PASSED_BY_STATUS = TestResult("passed", by_status=True)


class Run(Struct, omit_defaults=True, kw_only=True):
    """The outcome of one job, or of several added up."""

    tests: dict[str, TestResult] = {}
    finished: set[str] = set()  # the groups whose tests all had their turn
    output: str = ""  # its end, to compare and never to show
    problem: str | None = None  # why it did not finish; the tests that it missed are unknown
    faults: set[str] = set()  # why the project's own command would fail, though no test does
    seconds: float = 0  # without building
    silent: float = 0  # the seconds for which one job had said nothing, if it timed out
    refused: int = 0  # connections
    marks: set[int] = set()  # the probes that were reached

    def of(self, test: str) -> TestResult:
        """A test fails with its class or its group, where that failed as a whole."""
        if test in self.tests:
            return self.tests[test]
        for owner in (test.rpartition("::")[0], group_of(test)):
            if owner in self.tests and self.tests[owner].status != "passed":
                return self.tests[owner]
        inside = [] if name_of(test) else [y for x, y in self.tests.items() if group_of(x) == test]
        statuses = {result.status for result in inside} - {"skipped"}
        return TestResult("passed" if statuses == {"passed"} else "unknown")

    def having(self, status: Status) -> list[str]:
        return [name for name, result in self.tests.items() if result.status == status]

    def add(self, other: "Run") -> "Run":
        """A test that has run keeps its outcome when it is listed again."""
        self.tests |= {
            name: result
            for name, result in other.tests.items()
            if result.status != "listed" or name not in self.tests
        }
        self.finished |= other.finished
        self.output = other.output or self.output
        self.problem = self.problem or other.problem
        self.faults |= other.faults
        self.seconds += other.seconds
        self.refused += other.refused
        self.marks |= other.marks
        return self


class Comparison(Struct, kw_only=True):
    """One job without the source change and with it."""

    name: str = ""  # for a person
    job: Job = Job()
    before: Run = msgspec.field(default_factory=Run)
    after: Run = msgspec.field(default_factory=Run)

    @property
    def tests(self) -> list[str]:
        """A group or a class that failed as a whole is left out where its tests are known."""
        names = list(dict.fromkeys([*self.before.tests, *self.after.tests]))
        owners = {
            owner for x in names if name_of(x) for owner in (group_of(x), x.rpartition("::")[0])
        }
        return [name for name in names if name not in owners]


def listed(names: Iterable[str], most: int = 5) -> str:
    every = list(names)
    more = f" and {len(every) - most:,} more" if len(every) > most else ""
    return ", ".join(every[:most]) + more
