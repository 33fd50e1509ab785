"""The user's own test command, which runs every test at once."""

import shlex
from collections.abc import Iterable

from pytest_patchverdict.proof._sandbox import Ended
from pytest_patchverdict.proof._tree import Tree
from pytest_patchverdict.proof._types import SUITE, Job, JobResult, TestResult
from pytest_patchverdict.proof.runners._formats import read_junit, read_tap, read_verbose
from pytest_patchverdict.proof.runners._runner import Project, Runner, Shell, error_line

_SHELL_CANNOT_RUN = (126, 127)


class CommandRunner(Runner):
    def __init__(self, project: Project, command: str) -> None:
        super().__init__(project, "")
        self._command = command.replace("{junit}", shlex.quote(str(project.report)))

    def test_files(self, tree: Tree, among: Iterable[str]) -> list[str]:
        return [SUITE]

    def run(self, job: Job, shell: Shell) -> JobResult:
        ended = shell.run(["/bin/sh", "-c", self._command])
        result = JobResult(output=ended.output, problem=ended.limit)
        said = error_line(ended.output)
        if ended.status in _SHELL_CANNOT_RUN or (ended.status < 0 and not ended.limit):
            result.problem = f"the test command could not run, with status {ended.status} ({said})"
            return result
        result.tests = self._tests(ended, shell)
        if ended.limit:
            return result
        result.finished = {SUITE}
        # The status counts where no test accounts for it, as when the runner dies half way.
        if ended.status and not result.having("failed"):
            error = f"it ended with status {ended.status} ({said})"
            result.tests[SUITE] = TestResult("failed", "exception", error, ended.output)
        elif not ended.status:
            result.tests[SUITE] = TestResult("passed")
        return result

    def _tests(self, ended: Ended, shell: Shell) -> dict[str, TestResult]:
        tests: dict[str, TestResult] = {}
        for text in (ended.report, *shell.written(".xml")):
            tests |= read_junit(SUITE, text) if "<testcase" in text else {}
        if not tests and (tap := read_tap(SUITE, ended)):
            return tap.tests
        return tests or read_verbose(SUITE, ended.output)
