"""What replay runs, and what it sees."""

import hashlib
import os
import re
from typing import Literal, NamedTuple

import msgspec
from msgspec import Struct

Status = Literal["passed", "failed", "skipped", "unknown"]
Cause = Literal[
    "",
    "assertion",
    "exception",  # any other, raised while the test ran
    "setup",  # in a fixture or a hook, before the test itself began
    "load",  # the file does not import or compile
    "syntax",  # it does not even parse
    "crash",  # the process died in this test
    "timeout",  # the time ran out in this test; the status is then unknown
    "environment",  # it wanted a network, a service, a package or a variable; unknown too
]
LOAD_CAUSES = ("load", "syntax")
SUITE = "the test command"  # stands in place of a file where one command runs all the tests
TIMED_OUT = "timed out"

_INCIDENTAL = re.compile(
    r"0x[0-9a-f]{4,}|\btmp\w{6,}|\d+\.\d+ ?(?:s|ms|seconds)\b|line \d+|\.\w\w:\d+(?::\d+)?"
    r"|\d{4}-\d\d-\d\d[ T][\d:.]+|' \(\d+\)"
)


class ReplayError(Exception):
    """Replay could not be set up, which says nothing about the patch."""


class Blob(NamedTuple):
    content: bytes
    mode: str = "100644"  # as git writes it


Edits = dict[str, Blob | None]  # by path; None deletes


def digest(*parts: object) -> str:
    encoded = msgspec.msgpack.encode(parts, order="sorted", enc_hook=str)
    return hashlib.sha256(encoded).hexdigest()[:32]


def edits_digest(edits: Edits) -> str:
    return digest([(os.fsencode(path), edits[path]) for path in sorted(edits)])


def steady(output: str) -> str:
    """Without what differs from run to run."""
    return _INCIDENTAL.sub("", output)


def file_of(test: str) -> str:
    """A test is named `path::name`. The path alone stands for the whole file."""
    return test.partition("::")[0]


def name_of(test: str) -> str:
    return test.partition("::")[2]


def shown(test: str) -> str:
    return test.removeprefix(f"{SUITE}::")


class Job(Struct, frozen=True, kw_only=True):
    """One thing to run on a tree. Equal jobs on equal trees are run once."""

    kind: Literal["tests", "loads", "script", "snippet"] = "tests"
    files: tuple[str, ...] = ()  # a snippet's one file does not exist, and says whose code it is
    only: tuple[str, ...] = ()  # the tests that are wanted, if not all; a runner may run more
    code: tuple[str, ...] = ()  # a snippet's statements
    prelude: tuple[str, ...] = ()  # imports that a snippet lacks
    repeat: int = 0  # another number makes it run again


class TestResult(Struct, frozen=True, omit_defaults=True):
    __test__ = False

    status: Status
    cause: Cause = ""
    error: str = ""  # one line
    detail: str = ""  # the runner's whole account of the failure, cut short
    frames: tuple[str, ...] = ()  # `path:line` in the repository, the innermost last
    output: str = ""  # what a snippet's statement printed


class JobResult(Struct, omit_defaults=True, kw_only=True):
    tests: dict[str, TestResult] = {}
    finished: set[str] = set()  # the files whose tests all had their turn
    output: str = ""  # its end
    problem: str | None = None  # why it did not finish; the tests that it missed are unknown
    seconds: float = 0  # without building

    def of(self, test: str) -> TestResult:
        """A test of a file that could not be loaded fails with it."""
        whole = self.tests.get(file_of(test))
        if whole is None or whole.status == "passed":
            whole = TestResult("unknown")
        return self.tests.get(test, whole)

    def having(self, status: Status) -> list[str]:
        return [name for name, result in self.tests.items() if result.status == status]

    def add(self, other: "JobResult") -> None:
        self.tests.update(other.tests)
        self.finished |= other.finished
        self.output = other.output or self.output
        self.problem = self.problem or other.problem
        self.seconds += other.seconds
