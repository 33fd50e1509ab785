"""What a language is given, and what it must answer. All paths are relative to the repository."""

import posixpath
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Protocol

from pytest_patchverdict._options import Settings
from pytest_patchverdict.patch import is_test_path
from pytest_patchverdict.proof._ignored import Borrowed
from pytest_patchverdict.proof._results import Job, Run, TestResult
from pytest_patchverdict.proof._tree import Edits, Tree
from pytest_patchverdict.proof.sandboxes import Access, Sandbox


class Output(NamedTuple):
    status: int
    output: str  # both streams
    limit: str | None = None  # the one that was passed
    report: str = ""  # what the command left at `Repository.report`
    refused: int = 0  # connections


@dataclass
class Repository:
    base: Tree
    work_trees: list[Path]  # the user's, where packages are installed
    sandbox: Sandbox
    cache: Path  # `cache` beside the copy, as we see it. It outlives the proof
    settings: Settings
    ask: Callable[[Sequence[str]], Output]  # runs a command in the sandbox, with no patch
    changed: Edits = field(default_factory=dict)  # by any patch at hand
    known: dict[object, Any] = field(default_factory=dict)  # what its projects find out once

    @property
    def inside(self) -> Path:
        """The folder around the copy, as the code that runs sees it."""
        return self.sandbox.inside

    @property
    def copy(self) -> Path:
        return self.sandbox.copy

    @property
    def report(self) -> Path:
        return self.inside / "report"

    def guest(self, name: str = "") -> str:
        return str(self.inside / "guest/patchverdict_guest" / name)


class Shell(Protocol):
    """Runs commands in the sandbox, in the project's root folder of a fresh copy."""

    tree: Tree

    def run(self, words: Sequence[str], request: object = None, **variables: str) -> Output:
        """The request is left in `request.json`, beside the copy."""

    def build(self, words: Sequence[str]) -> Output:
        """Outside the time allowed for tests, and only once for a tree."""

    def written(self, suffix: str) -> list[str]:
        """The texts of such files that the last command left in the copy."""


class Checker(NamedTuple):
    """A type checker or a linter, which ends with status 0 or prints `path:line: message`."""

    name: str
    words: Sequence[str]
    files: Sequence[str] = ()  # to put after the words, where it checks only what it is given
    settings: Sequence[str] = ()  # patterns for the names of the files that configure it
    lines: Callable[[str], str] = str  # turns its output into that form
    access: Access | None = None  # what it needs beyond the project's toolchain


class Language(ABC):
    """An instance serves one project: a package, module or crate with its test runner."""

    suffixes: ClassVar[tuple[str, ...]] = ()
    manifests: ClassVar[tuple[str, ...]] = ()  # the files that mark a project's root folder
    harness: ClassVar[tuple[str, ...]] = ()  # patterns for the files that steer how tests run
    ignored: ClassVar[tuple[str, ...]] = ()  # regular expressions for git-ignored files it needs
    byte_code: ClassVar[tuple[str, ...]] = ()  # folders that later runs of a proof may use again
    # A statement that makes the file MARK, and the same round the expression BODY.
    # NUMBER is the probe's own.
    probe: ClassVar[str] = ""
    probed_expression: ClassVar[str] = ""
    innermost_first: ClassVar[bool] = True  # in a stack trace
    is_built: ClassVar[bool] = False
    can_list: ClassVar[bool] = False  # its tests, without running them
    can_select: ClassVar[bool] = False  # single tests
    can_select_groups: ClassVar[bool] = True

    def __init__(self, repository: Repository, root: str) -> None:
        self.repository, self.root = repository, root

    @classmethod
    def choose(cls, repository: Repository, root: str) -> "Language | None":
        """The project in that folder. None leaves it to an outer folder."""
        return cls(repository, root)

    @classmethod  # noqa: B027
    def borrow(cls, repository: Repository, top: Path, borrowed: Borrowed) -> None:
        """Take installed packages from the user's work tree."""

    @staticmethod
    def with_tests_of(path: str, code: bytes, tests: bytes) -> bytes | None:
        """For a file that holds both: one version's code with the other's tests or harness."""
        return None

    @staticmethod
    def with_right_imports(source: bytes) -> bytes:
        """After we have put probes in, or old definitions back."""
        return source

    @classmethod
    def new_test_path(cls, near: str, label: str) -> str:
        """Beside that file, and named so that the runner finds it."""
        folder, name = posixpath.split(near)
        endings = name.partition(".")[2]
        if is_test_path(near):
            return posixpath.join(folder, f"{label}.{endings}")
        return f"tests/{label}.test.{endings}"

    @cached_property
    def access(self) -> Access:
        """Raises SetupError when the toolchain is not there."""
        return Access()

    @abstractmethod
    def test_files(self, tree: Tree, among: Iterable[str]) -> list[str]:
        """Those of the paths that hold tests."""

    def groups(self, tree: Tree, among: Sequence[str]) -> dict[str, Sequence[str]]:
        """What can be run by itself, with the files that hold its tests."""
        return {path: [path] for path in self.test_files(tree, among)}

    @abstractmethod
    def run(self, job: Job, shell: Shell) -> Run: ...

    def importers(self, source: str, tests: Mapping[str, str]) -> list[str]:
        """Of the groups, given with their texts, those that import the file directly."""
        return []

    def dependants(self, sources: Sequence[str], tree: Tree) -> list[str]:
        """Code that these files may stop from loading, and that no test would load."""
        return []

    def is_harness(self, path: str) -> bool:
        """Whether this project's runner loads that file, beyond those that `harness` names."""
        return False

    def is_script(self, path: str) -> bool:
        """Whether a job can run that file by itself."""
        return False

    @property
    def builds_extensions(self) -> bool:
        """Whether it compiles its native code again for each tree."""
        return False

    def installed_files(self) -> Iterator[tuple[str, Path]]:
        """What a build added to an installed copy of the project, by its path in the repository."""
        return iter(())

    def lacking(self, patched: Tree) -> list[str]:
        """The dependencies that a patch asks for and the environment does not have."""
        return []

    def lacks_something(self, failure: TestResult, tree: Tree) -> bool:
        """Whether a package that is not the project's own is missing."""
        return False

    def checkers(self, paths: Sequence[str]) -> Iterator[Checker]:
        """Those that the base commit configures and that are installed, for these changed files."""
        return iter(())

    def snippets(self, issue: str) -> list[tuple[Job, Edits]]:
        """Jobs that run the code in an issue, each with the files that it needs."""
        return []

    def path(self, name: str) -> str:
        return posixpath.normpath(posixpath.join(self.root, name))

    def local(self, path: str) -> str:
        return posixpath.relpath(path or ".", self.root or ".")

    def file(self, name: str) -> str:
        """As the base commit has it in the project's root folder, or nothing."""
        return self.repository.base.text(self.path(name))
