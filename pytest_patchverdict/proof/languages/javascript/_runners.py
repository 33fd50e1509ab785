"""jest, vitest, mocha, node:test, tape, ava and node-tap, and how a package picks one."""

import re
import time
from collections.abc import Iterable
from typing import ClassVar

from msgspec.structs import replace

from pytest_patchverdict.proof._results import (
    PASSED_BY_STATUS,
    Job,
    Run,
    TestResult,
    group_of,
    name_of,
)
from pytest_patchverdict.proof._tree import Tree
from pytest_patchverdict.proof.languages._formats import read_tap
from pytest_patchverdict.proof.languages._language import Language, Output, Repository, Shell
from pytest_patchverdict.proof.languages._reports import (
    error_line,
    interrupted,
    not_loaded,
    read_report,
    without_culprits,
)
from pytest_patchverdict.proof.languages.javascript._package import NodeRunner
from pytest_patchverdict.proof.languages.javascript._scripts import Command, steps, table

_NOT_LOADING = re.compile(r"SyntaxError|Cannot find (?:module|package)|ERR_UNKNOWN_FILE")
_NO_FILES = re.compile(r"No test(?:s| files) found|Couldn.t find any files to test")
_STILL_SECONDS = 30  # on a busy machine, a file can take nearly this long to load


def _read_by_file(job: Job, ended: Output) -> Run | None:
    """A file whose tests were still ending when time ran out is slow, and does not hang."""
    result, moments = read_report(job.targets, ended), re.findall(r'"since":(\d+)', ended.report)
    if result and moments and time.time() - int(moments[-1]) / 1000 < _STILL_SECONDS:
        result.tests = {x: y for x, y in result.tests.items() if y.cause != "timeout"}
    return result


class JestRunner(NodeRunner):
    programs: ClassVar[tuple[str, ...]] = ("react-scripts test", "craco test", "jest")
    overruled = (
        r"--(?:coverage|collect-?[cC]overage|watch|reporter|bail|json|outputFile|ci$|ui$|run$"
        r"|onlyChanged|changed|update|forceExit|passWithNoTests|allowOnly).*|-[bou]"
    )
    can_list = can_select = True

    def covers(self, command: Command, path: str) -> bool:
        """Its settings choose the files, and the script's words only filter them."""
        return True

    def file_word(self, path: str) -> str:
        return str(self.repository.copy / path)

    def _words(self, job: Job) -> list[str]:
        words = [f"--reporters={self.repository.guest('jest.cjs')}", "--ci", "--coverage=false"]
        words += ["--watchman=false", "--bail=0", "--forceExit", "--passWithNoTests"]
        return words if job.is_whole else [*words, "--runTestsByPath"]

    def run_command(self, command: Command, job: Job, shell: Shell) -> Run:
        # Tests that share a title are numbered, and vitest may put `>` between the parts of one.
        titles = (re.sub(r" #\d+$", "", name_of(test)).split() for test in job.only)
        names = ("[\\s>]+".join(map(_escaped, words)) + "\\s*$" for words in titles)
        pattern = "(?!)" if job.kind == "list" else "|".join(names)
        is_free = pattern and not command.has("-t|--testNamePattern")
        selection = [f"--testNamePattern={pattern}"] if is_free else []
        ended = self.start(command, [*selection, *self._words(job)], job, shell)
        if result := _read_by_file(job, ended):
            return result
        is_empty = not ended.status and _NO_FILES.search(ended.output)
        return Run(finished=set(job.targets)) if is_empty else not_loaded(job.targets, ended)


def _escaped(word: str) -> str:
    return re.sub(r"[\\^$.*+?()[\]{}|]", r"\\\g<0>", word)


class VitestRunner(JestRunner):
    programs = ("vitest run", "vitest watch", "vitest dev", "vitest")
    settings = (*NodeRunner.settings, "vite.config.*")

    def _words(self, job: Job) -> list[str]:
        words = ["--run", f"--reporter={self.repository.guest('vitest.mjs')}", "--bail=0"]
        return [*words, "--coverage.enabled=false", "--allowOnly=true", "--passWithNoTests=true"]


class _OneProcess(NodeRunner):
    """One file that does not load stops all the others."""

    can_select = True

    def _words(self) -> list[str]:
        raise NotImplementedError

    def run_command(self, command: Command, job: Job, shell: Shell) -> Run:
        ended = self.start(command, self._words(), job, shell)
        if result := read_report(job.targets, ended):
            return result
        result, others = without_culprits(job, ended)
        return result.add(self.run_command(command, others, shell)) if others else result


class MochaRunner(_OneProcess):
    programs = ("_mocha", "ts-mocha", "mocha")
    overruled = r"--(?:reporter.*|bail|watch.*|parallel|jobs|exit)|-[ROwbpj]"
    can_list = True

    def _words(self) -> list[str]:
        reporter = self.repository.guest("mocha.cjs")
        return ["--exit", "--no-bail", "--no-parallel", "--reporter", reporter]


class TapeRunner(_OneProcess):
    programs = ("tape",)

    def _words(self) -> list[str]:
        return ["--require", self.repository.guest("tape.cjs")]


class NodeTestRunner(NodeRunner):
    programs = ("tsx", "node")
    overruled = r"--(?:test|test-reporter.*|.*test-coverage.*|watch)"

    @classmethod
    def command(cls, words: list[str]) -> Command | None:
        return super().command(words) if "--test" in words else None

    def is_dependency(self) -> bool:
        base = self.repository.base
        tests = self.test_files(base, (path for path in base if path.endswith(self.suffixes)))
        return any("node:test" in text for text in base.texts(tests).values())

    def run_command(self, command: Command, job: Job, shell: Shell) -> Run:
        guest = self.repository.guest
        words = [f"--require={guest('node_file.cjs')}", f"--test-reporter={guest('node_test.cjs')}"]
        ended = self.start(command, [*words, "--test"], job, shell)
        return _read_by_file(job, ended) or not_loaded(job.targets, ended)


class _FileByFile(NodeRunner):
    def run_command(self, command: Command, job: Job, shell: Shell) -> Run:
        result = Run()
        for path in job.targets:
            only = tuple(test for test in job.only if group_of(test) == path)
            part = replace(job, targets=(path,), only=only, is_whole=False)
            ended = self._start(command, part, shell)
            run = self._read(path, ended) or not_loaded([path], ended)
            if ended.limit:  # TAP seldom says which test is running, so the file stands for it
                is_named = any(test.cause == "timeout" for test in run.tests.values())
                return result.add(run if is_named else interrupted(run, path, ended))
            result.add(run)
        return result

    def _start(self, command: Command, job: Job, shell: Shell) -> Output:
        return self.start(command, [], job, shell)

    def _read(self, path: str, ended: Output) -> Run | None:
        """None for a file that did not load. A plain script of assertions is one test."""
        if (result := read_tap(path, ended)) or ended.limit:
            return result
        said, test = error_line(ended.output), PASSED_BY_STATUS
        if ended.status and said.startswith("Assert"):
            test = TestResult("failed", "assertion", said, ended.output)
        elif ended.status:
            if self.programs or _NOT_LOADING.search(said):
                return None
            test = TestResult("failed", "exception", said, ended.output)
        return Run(tests={f"{path}::the whole file": test}, finished={path})


class TapRunner(_FileByFile):
    programs = ("tap run", "tap")

    def _start(self, command: Command, job: Job, shell: Shell) -> Output:
        """Its files run by themselves, and print TAP."""
        variables = [word for word in command.program if re.match(r"\w+=", word)]
        return self.start(Command([*variables, "node"], [], []), [], job, shell)


class AvaRunner(_FileByFile):
    programs = ("ava",)
    overruled = r"--(?:tap|watch|fail-fast|update-snapshots|verbose)|-[twuv]"
    can_select = True

    def _start(self, command: Command, job: Job, shell: Shell) -> Output:
        titles = [] if command.has("-m|--match") else [f"--match={name_of(x)}" for x in job.only]
        return self.start(command, [*titles, "--no-fail-fast", "--tap"], job, shell)

    def _read(self, path: str, ended: Output) -> Run | None:
        if _NO_FILES.search(ended.output) or "any matching tests" in ended.output:
            return Run(finished={path})
        return None if ended.status and "\n1..0\n" in ended.output else read_tap(path, ended)

    def test_files(self, tree: Tree, among: Iterable[str]) -> list[str]:
        return super().test_files(
            tree, (x for x in among if "/_" not in f"/{x}".replace("/__", ""))
        )


_KINDS = (VitestRunner, JestRunner, MochaRunner, AvaRunner, TapeRunner, TapRunner, NodeTestRunner)


class JavaScript(_FileByFile):
    """Picks the runner that the package's test scripts name, or else one that it depends on.

    Where there is none, Node runs each file of tests by itself.
    """

    programs = ()

    @classmethod
    def choose(cls, repository: Repository, root: str) -> Language | None:
        plain = cls(repository, root)
        scripts = table(plain.manifest, "scripts")
        named = (x for x in scripts if re.search("test|unit|spec", x))
        for script in sorted(named, key=lambda name: (name != "test", len(name))):
            for words in steps(scripts, script):
                if kind := next((kind for kind in _KINDS if kind.command(words)), None):
                    return kind(repository, root, script)
        # A package in a workspace is often tested from the top.
        runners = (
            kind(repository, root) for kind in _KINDS if not root or kind is not NodeTestRunner
        )
        return next((x for x in runners if x.is_dependency()), None if root else plain)
