"""jest, vitest, mocha, node:test and the runners that print TAP, and how a package picks one."""

import posixpath
import re
from collections.abc import Iterable
from typing import ClassVar

import msgspec
from msgspec.structs import replace

from pytest_patchverdict.proof._results import Cause, Job, Run, TestResult
from pytest_patchverdict.proof._tree import Tree
from pytest_patchverdict.proof.languages._formats import read_tap
from pytest_patchverdict.proof.languages._language import Language, Output, Repository, Shell
from pytest_patchverdict.proof.languages._reports import (
    COLOUR,
    error_line,
    not_loaded,
    read_report,
    unique,
    without_culprits,
)
from pytest_patchverdict.proof.languages.javascript._package import NodeRunner

_NOT_LOADING = re.compile(r"SyntaxError|Cannot find (?:module|package)|ERR_UNKNOWN_FILE")
_LOADERS = ("--require", "-r", "--import", "--loader", "--experimental-loader", "--conditions")


class _JestTest(msgspec.Struct, rename="camel"):
    status: str
    title: str = ""
    ancestor_titles: list[str] = []
    failure_messages: list[str] | None = None


class _JestFile(msgspec.Struct, rename="camel"):
    name: str
    status: str = ""
    message: str | None = None
    assertion_results: list[_JestTest] = []


class _JestReport(msgspec.Struct, rename="camel"):
    test_results: list[_JestFile]


class JestRunner(NodeRunner):
    programs: ClassVar[tuple[str, ...]] = ("jest",)
    kept_flags: ClassVar[tuple[str, ...]] = ("--runInBand", "-i")
    kept_options: ClassVar[tuple[str, ...]] = ("--config", "-c", "--env", "--rootDir", "--preset")

    def _words(self) -> list[str]:
        words = ["jest", *self.options, "--ci", "--json", "--coverage=false", "--watchman=false"]
        return [*words, "--bail=0", "--forceExit", "--passWithNoTests", "--runTestsByPath"]

    def run_tests(self, job: Job, shell: Shell) -> Run:
        paths = [str(self.repository.copy / name) for name in job.targets]
        words = [*self._words(), *paths, f"--outputFile={self.repository.report}"]
        ended = self.start(words, job, shell)
        try:
            report = msgspec.json.decode(
                re.sub(r"(?<!\\)\\ud[89a-f]..", "?", ended.report), type=_JestReport
            )
        except msgspec.DecodeError:
            return not_loaded(job.targets, ended)
        result = Run(finished=set(job.targets), output=ended.output)
        for file in report.test_results:
            self._read_file(file, result)
        if ended.status and not result.having("failed"):
            result.problem = f"the runner failed outside any test ({error_line(ended.output)})"
            result.finished = set()
        return result

    def _read_file(self, file: _JestFile, result: Run) -> None:
        path = posixpath.relpath(file.name, self.repository.copy)
        for test in file.assertion_results:
            title = " ".join(filter(None, [*test.ancestor_titles, test.title]))
            name = unique(f"{path}::{title}", result.tests)
            if test.status == "failed":
                result.tests[name] = _failure("\n".join(test.failure_messages or ()))
            else:
                result.tests[name] = TestResult("passed" if test.status == "passed" else "skipped")
        has_failed = any(test.status == "failed" for test in file.assertion_results)
        is_empty = re.search(
            r"must contain at least one test|No test suite found", file.message or ""
        )
        if file.status == "failed" and not has_failed and not is_empty:
            result.tests[path] = _failure(file.message or "", "load")


def _failure(message: str, cause: Cause = "") -> TestResult:
    text = COLOUR.sub("", message).replace("● Test suite failed to run", "").strip()
    line = " ".join(re.split(r"\n\s+at |\n\s*>? *\d+ \|", text)[0].split())
    is_check = re.match(r"Assert|(?:Error: )?expect|Error: Snapshot", line)
    return TestResult("failed", cause or ("assertion" if is_check else "exception"), line, text)


class VitestRunner(JestRunner):
    programs = ("vitest",)
    kept_flags = ("--globals", "--dom")
    kept_options = ("--config", "-c", "--environment", "--project", "--dir", "--pool")

    def _words(self) -> list[str]:
        words = ["vitest", "run", *self.options, "--reporter=json", "--coverage.enabled=false"]
        return [*words, "--allowOnly", "--passWithNoTests"]


class MochaRunner(NodeRunner):
    programs = ("mocha", "_mocha")
    kept_flags = ("--check-leaks", "--exit")
    kept_options = (*_LOADERS, "--config", "--ui", "-u", "--timeout", "-t", "--file", "--globals")

    def run_tests(self, job: Job, shell: Shell) -> Run:
        words = ["mocha", *self.options, "--exit", "--no-bail", "--no-parallel"]
        words += ["--reporter", self.repository.guest("mocha.cjs")]
        ended = self.start([*words, *(f"./{self.local(x)}" for x in job.targets)], job, shell)
        if result := read_report(job.targets, ended):
            return result
        result, others = without_culprits(job, ended)
        if others:
            result.add(self.run_tests(others, shell))
        return result


class _FileByFile(NodeRunner):
    kept_flags = ("--experimental-strip-types", "--experimental-vm-modules", "--expose-gc")
    kept_options = _LOADERS

    def run_tests(self, job: Job, shell: Shell) -> Run:
        result = Run()
        for path in job.targets:
            words = [*self._words(), f"./{self.local(path)}"]
            ended = self.start(words, replace(job, targets=(path,)), shell)
            result.add(self._read(path, ended) or not_loaded([path], ended))
            if ended.limit:
                break
        return result

    def _words(self) -> list[str]:
        return ["node", *self.options]

    def _read(self, path: str, ended: Output) -> Run | None:
        """None for a file that did not load. A plain script of assertions is one test."""
        if (result := read_tap(path, ended)) or ended.limit:
            return result
        said, test = error_line(ended.output), TestResult("passed", by_status=True)
        if ended.status and said.startswith("Assert"):
            test = TestResult("failed", "assertion", said, ended.output)
        elif ended.status:
            if self.programs or _NOT_LOADING.search(said):
                return None
            test = TestResult("failed", "exception", said, ended.output)
        return Run(tests={f"{path}::the whole file": test}, finished={path})


class NodeTestRunner(_FileByFile):
    programs = ("node", "tsx")
    _program = "node"

    @classmethod
    def find_in(cls, words: list[str]) -> int | None:
        return super().find_in(words) if "--test" in words else None

    def is_dependency(self) -> bool:
        base = self.repository.base
        tests = self.test_files(base, (path for path in base if path.endswith(self.suffixes)))
        return any("node:test" in text for text in base.texts(tests).values())

    def adopt(self, words: list[str], start: int) -> None:
        super().adopt(words, start)
        self._program = "tsx" if words[start] == "tsx" else "node"

    def _words(self) -> list[str]:
        reporter = f"--test-reporter={self.repository.guest('node_test.cjs')}"
        return [self._program, *self.options, "--test", reporter]

    def _read(self, path: str, ended: Output) -> Run | None:
        return read_report([path], ended) or (
            None if ended.status == 0 else super()._read(path, ended)
        )


class TapRunner(_FileByFile):
    programs = ("tape", "tap")


class AvaRunner(_FileByFile):
    programs = ("ava",)

    def _words(self) -> list[str]:
        return ["ava", "--tap"]

    def _read(self, path: str, ended: Output) -> Run | None:
        return None if ended.status and "\n1..0\n" in ended.output else read_tap(path, ended)

    def test_files(self, tree: Tree, among: Iterable[str]) -> list[str]:
        return super().test_files(
            tree, (x for x in among if "/_" not in f"/{x}".replace("/__", ""))
        )


_KINDS = (VitestRunner, JestRunner, MochaRunner, AvaRunner, TapRunner, NodeTestRunner)


class JavaScript(_FileByFile):
    """Picks the runner that the package's test scripts name, or else one that it depends on.

    Where there is none, Node runs each file of tests by itself.
    """

    programs = ()

    @classmethod
    def choose(cls, repository: Repository, root: str) -> Language | None:
        plain = cls(repository, root)
        scripts = sorted((x for x in plain.scripts if re.search("test|unit|spec", x)), key=len)
        for words in (words for script in scripts for words in plain.commands(script)):
            for kind in _KINDS:
                if (start := kind.find_in(words)) is not None:
                    runner = kind(repository, root)
                    runner.adopt(words, start)
                    return runner
        # A package in a workspace is often tested from the top.
        runners = (
            kind(repository, root) for kind in _KINDS if not root or kind is not NodeTestRunner
        )
        return next((x for x in runners if x.is_dependency()), None if root else plain)
