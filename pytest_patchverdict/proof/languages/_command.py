"""The user's own commands. The test command runs every test at once."""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence

from pytest_patchverdict.patch import CODE_SUFFIXES, is_test_path, suffix
from pytest_patchverdict.proof._results import PASSED_BY_STATUS, Cause, Job, Run, TestResult
from pytest_patchverdict.proof._tree import Tree
from pytest_patchverdict.proof.languages._formats import read_junit, read_tap, read_verbose
from pytest_patchverdict.proof.languages._language import Checker, Language, Output, Shell
from pytest_patchverdict.proof.languages._reports import error_line

_GROUP = "the test command"
_SHELL_CANNOT_RUN = (126, 127)
_NOT_COMPILING = re.compile(
    r"COMPILATION ERROR|Compilation failed|could not compile|\[build failed\]|undefined reference"
    r"|^\S+:\d+(?::\d+)?: error\b|error (?:TS|CS)\d+|ImportError|errors? during collection",
    re.MULTILINE,
)
_RUNS_FROM = {"make": "Makefile", "just": "justfile", "rake": "Rakefile", "nox": "noxfile.py"}


class Command(Language):
    can_select_groups = False

    def test_files(self, tree: Tree, among: Iterable[str]) -> list[str]:
        return list(filter(is_test_path, among))

    def groups(self, tree: Tree, among: Sequence[str]) -> dict[str, Sequence[str]]:
        return {_GROUP: [x for x in self.test_files(tree, among) if suffix(x) in CODE_SUFFIXES]}

    def is_harness(self, path: str) -> bool:
        """A file that the command names, or that its program reads its tasks from."""
        words = re.findall(r"[\w./-]+", self.repository.settings.test_command or "")
        return any(_RUNS_FROM.get(word, word).removeprefix("./") == path for word in words)

    def checkers(self, paths: Sequence[str]) -> Iterator[Checker]:
        for command in self.repository.settings.check_command:
            if command != "none":
                yield Checker(command, ["/bin/sh", "-c", command])

    def run(self, job: Job, shell: Shell) -> Run:
        command = self.repository.settings.test_command or ""
        command = command.replace("{junit}", shlex.quote(str(self.repository.report)))
        ended = shell.run(["/bin/sh", "-c", command])
        run, said = Run(output=ended.output, problem=ended.limit), error_line(ended.output)
        if ended.status in _SHELL_CANNOT_RUN:
            run.problem = f"the test command could not run, with status {ended.status} ({said})"
            return run
        run.tests = self._tests(ended, shell)
        if ended.limit:
            return run
        run.finished = {_GROUP}
        # The status counts where no test accounts for it, as when the runner dies half way.
        if ended.status and not run.having("failed"):
            cause: Cause = "load" if _NOT_COMPILING.search(ended.output) else "exception"
            error = f"it ended with status {ended.status} ({said})"
            run.tests[_GROUP] = TestResult("failed", cause, error, ended.output)
        elif not run.tests:
            run.tests[f"{_GROUP}::its exit status"] = PASSED_BY_STATUS
        return run

    def _tests(self, ended: Output, shell: Shell) -> dict[str, TestResult]:
        tests: dict[str, TestResult] = {}
        for text in (ended.report, *shell.written(".xml")):
            tests |= read_junit(_GROUP, text) if "<testcase" in text else {}
        if not tests and (tap := read_tap(_GROUP, ended)):
            return tap.tests
        return tests or read_verbose(_GROUP, ended.output)
