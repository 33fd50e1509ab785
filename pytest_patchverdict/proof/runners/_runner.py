"""What every test runner is given, and what it must answer."""

import posixpath
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Protocol

import msgspec

from pytest_patchverdict.proof._sandbox import Access, Ended
from pytest_patchverdict.proof._tree import Tree
from pytest_patchverdict.proof._types import TIMED_OUT, Edits, Job, JobResult, TestResult, file_of

COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_ERROR_LINE = re.compile(
    r"^\W*(?:E +)?((?:[\w.]*(?:Error|Exception|Warning|Configured)\b(?: \[\w+\])?:"
    r"|error(?:\[\w+\]| TS\d+)?:|panic:|fatal (?:runtime )?error:).*)",
    re.MULTILINE,
)


@dataclass
class Project:
    base: Tree
    work_trees: list[Path]  # the user's, where packages are installed
    inside: Path  # the folder around the copy, as the code that runs sees it
    cache: Path  # its `cache`, as we see it
    python: str | None = None
    wrapper: Sequence[str] = ()
    build_command: str | None = None
    changed: Edits = field(default_factory=dict)  # by any patch at hand

    @property
    def copy(self) -> Path:
        return self.inside / "copy"

    @property
    def report(self) -> Path:
        return self.inside / "report"

    def guest(self, name: str = "") -> str:
        return str(self.inside / "guest/patchverdict_guest" / name)


class Shell(Protocol):
    """Runs commands in the sandbox, in the runner's root folder of a fresh copy."""

    tree: Tree

    def run(self, words: Sequence[str], request: object = None, **variables: str) -> Ended:
        """The request is left in `request.json`, beside the copy."""

    def build(self, words: Sequence[str]) -> Ended:
        """Outside the time allowed for tests, and only once for a tree."""

    def written(self, suffix: str) -> list[str]:
        """The texts of such files that the last command left in the copy."""


class Runner(ABC):
    """For one package, module or crate. All paths are relative to the repository."""

    suffixes: ClassVar[tuple[str, ...]] = ()
    manifests: ClassVar[tuple[str, ...]] = ()  # the files that mark its root folder

    def __init__(self, project: Project, root: str) -> None:
        self.project, self.root = project, root

    @classmethod
    def choose(cls, project: Project, root: str) -> "Runner | None":
        """The runner that the project in that folder uses. None leaves it to an outer folder."""
        return cls(project, root)

    @cached_property
    def access(self) -> Access:
        """Raises ReplayError when the toolchain is not there."""
        return Access()

    @abstractmethod
    def test_files(self, tree: Tree, among: Iterable[str]) -> list[str]:
        """Those of the paths that hold tests."""

    def importers(self, source: str, tests: dict[str, str]) -> list[str]:
        """Of the test files, given with their texts, those that import the file directly."""
        return []

    def dependants(self, sources: Sequence[str], tree: Tree) -> list[str]:
        """Code that these files may stop from building, and that no test would build."""
        return []

    def has_only_examples(self, path: str) -> bool:
        """Whether this file of tests is source, with tests in its documentation."""
        return False

    @abstractmethod
    def run(self, job: Job, shell: Shell) -> JobResult: ...

    def lacking(self, patched: Tree) -> list[str]:
        """The dependencies that a patch asks for and the environment does not have."""
        return []

    def is_own_package(self, name: str) -> bool:
        return False

    def path(self, name: str) -> str:
        return posixpath.normpath(posixpath.join(self.root, name))

    def local(self, path: str) -> str:
        return posixpath.relpath(path or ".", self.root or ".")


def error_line(output: str) -> str:
    """The line that best says why a command failed."""
    output = COLOUR.sub("", output[-200_000:])
    lines = _ERROR_LINE.findall(output)
    if "Traceback (most recent" in output:
        lines.reverse()
    last = [line for line in output.splitlines() if re.search(r"\w", line)][-1:]
    line = str((lines or last or ["it gave no reason"])[0]).strip()
    return line[:-1] if line.endswith("]") and "[" not in line else line  # Node's [Error: ...]


def not_loaded(files: Sequence[str], ended: Ended) -> JobResult:
    """For a runner that stopped before its first test."""
    if ended.limit or ended.status in (126, 127):
        problem = ended.limit or f"the runner could not start ({error_line(ended.output)})"
        return JobResult(problem=problem, output=ended.output)
    failure = TestResult("failed", "load", error_line(ended.output), ended.output)
    return JobResult(tests=dict.fromkeys(files, failure), finished=set(files), output=ended.output)


def interrupted(result: JobResult, running: str | None, ended: Ended) -> JobResult:
    """For a runner that stopped part of the way, perhaps in that test."""
    said = error_line(ended.output)
    result.problem = ended.limit or f"the runner stopped early, with status {ended.status} ({said})"
    if running and ended.limit == TIMED_OUT:
        result.tests[running] = TestResult("unknown", "timeout", "it did not end in time")
    elif running and not ended.limit:
        result.tests[running] = TestResult("failed", "crash", f"it crashed ({said})", ended.output)
    if running:
        result.finished.discard(file_of(running))
    return result


def unique(name: str, taken: Iterable[str]) -> str:
    """Tests may share a title."""
    number, free = 1, name
    while free in taken:
        number += 1
        free = f"{name} #{number}"
    return free


def read_report(files: Sequence[str], ended: Ended) -> JobResult | None:
    """What code of ours in the sandbox wrote. None when no test began."""
    result, running = JobResult(output=ended.output), None
    said: dict[str, Any] = {}
    # JSON can hold half a character, which nothing else can.
    for line in re.sub(r"(?<!\\)\\ud[89a-f]..", "?", ended.report).split("\n"):
        try:
            note = msgspec.json.decode(line, type=dict[str, Any])
            if "test" in note:
                result.tests[str(note["test"])], running = msgspec.convert(note, TestResult), None
        except msgspec.DecodeError:  # cut off by a kill
            continue
        running = str(note["running"]) if "running" in note else running
        result.finished |= {str(note["finished"])} if "finished" in note else set()
        said |= note
    if said.get("foreign"):  # what ran was not the patch, so its results say nothing
        return JobResult(problem=str(said["foreign"]))
    if not (said.get("started") or result.tests or running):
        return None
    if said.get("interrupted") or not said.get("ended"):
        return interrupted(result, running, ended)
    result.finished |= set(files)
    return result


def without_culprits(job: Job, ended: Ended) -> tuple[JobResult, Job | None]:
    """Where one file that cannot load stops them all: its failure, and a job for the others."""
    said = set(re.findall(r"\w+", error_line(ended.output)))
    named = [name for name in job.files if name in ended.output]
    named = named or [name for name in job.files if said & set(name.split("/")[:-1])]
    others = tuple(name for name in job.files if name not in named)
    if ended.limit or not named or not others:
        return not_loaded(job.files, ended), None
    return not_loaded(named, ended), msgspec.structs.replace(job, files=others)
