"""Reads the summaries that test runners print."""

import re
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

Result = Literal["passed", "failed", "empty"]


class RunnerSummary(NamedTuple):
    result: Result
    line: str
    partial: bool  # of one package, module or environment among several


_MAX_LINE_LENGTH = 400
_ESCAPE_SEQUENCE = re.compile(r"\x1b(?:\[[0-9;?]{0,30}[A-Za-z]|\(B)")
# What task runners, containers and CI put before each line: "web:test: ", "[test] ", "app-1  | ".
_LABEL = re.compile(
    r"^(?:\[(?!INFO|ERROR|WARN)[\w@/:. -]{1,60}\]"
    r"|[\w@/.-]{1,60}(?: +\||[: ][\w:-]{0,30}test[\w:-]{0,30}:)"
    r"|\d{4}-\d\d-\d\dT[\d:.]{8,20}Z) ",
    re.MULTILINE,
)
_COUNT = re.compile(r"(?<!\d)(\d{1,9}) ([a-z]+)")
_NAMED_COUNT = re.compile(r"(run|Failures|Errors|Skipped|Failed|Passed): +(\d{1,9})")
_FAILING = ("failed", "failing", "error", "errors", "exceptions", "failure", "failures", "fail")
_PYTEST_COUNT = (
    r"\d+ (?:subtests? )?(?:passed|failed|skipped|deselected|xfailed|xpassed|errors?|"
    r"(?:pytest-)?warnings?|rerun)"
)
_UNITTEST_TOTAL = re.compile(r"Ran (\d{1,9}) tests? in ")
_UNITTEST_VERDICT = re.compile(r"(?:OK|PASSED)(?: \((.*)\))?$")
_SKIPS = re.compile(r"skip(?:ped|s)=(\d{1,9})")


def _by_counts(line: str) -> Result:
    present = {word for number, word in _COUNT.findall(line) if int(number)}
    if present.intersection(_FAILING):
        return "failed"
    return "passed" if present & {"passed", "passing", "xpassed", "xfailed", "pass"} else "empty"


def _by_named_counts(line: str) -> Result:
    counts = {name: int(number) for name, number in _NAMED_COUNT.findall(line)}
    if counts.get("Failures") or counts.get("Errors") or counts.get("Failed"):
        return "failed"
    ran = counts.get("Passed") or counts.get("run", 0) > counts.get("Skipped", 0)
    return "passed" if ran else "empty"


def _by_gotestsum(line: str) -> Result:
    counts = {word: int(number) for number, word in _COUNT.findall(line)}
    if counts.keys() & set(_FAILING):
        return "failed"
    return "passed" if int(line.split()[1]) > counts.get("skipped", 0) else "empty"


# A line's pattern, its meaning, and whether one run may print several such lines.
_RULES: list[tuple[str, Result | Callable[[str], Result], bool]] = [
    # pytest
    (rf"=* ?{_PYTEST_COUNT}(?:, \d+ [a-z -]+)*(?: in [\d.]+ ?s.*| =+)?$", _by_counts, False),
    (
        r"=* ?no tests ran\b|collected 0 items$|ERROR: (?:file or directory )?not found",
        "empty",
        False,
    ),
    (r"!+ Interrupted: \d+ errors? during|ImportError while loading conftest", "failed", False),
    # unittest and Django; a passing verdict is read with its total, below
    (r"FAILED \((?:failures|errors|unexpected|skip|SKIP|expected)", "failed", False),
    (r"NO TESTS RAN|Found 0 test\(s\)", "empty", False),
    # SymPy and doctest
    (r"=* ?tests finished: ", _by_counts, False),
    (r"DO \*NOT\* COMMIT!|\*\*\*Test Failed\*\*\*", "failed", True),
    # tox and nox
    (r"[\w.-]+: FAIL code|evaluation failed :\(|ERROR: +[\w.-]+: commands failed", "failed", True),
    (r"nox > Session \S+ failed", "failed", True),
    # Go
    (r"ok\s+\S+\s.*\[no tests to run\]|\?\s+\S+\s+\[no test files\]", "empty", True),
    (r"ok\s+\S+\s+(?:[\d.]+s|\(cached\))", "passed", True),
    (r"FAIL$|FAIL\s+\S+\s+(?:[\d.]+s|\[\w+ failed\])|--- FAIL: ", "failed", True),
    (r"DONE \d+ tests?(?:, \d+ \w+)* in ", _by_gotestsum, False),
    # Cargo and nextest
    (r"test result: FAILED|error: (?:test (?:run )?failed|could not compile)", "failed", True),
    (r"test result: ok|Summary \[.*\] \d+ tests? run", _by_counts, True),
    # Jest and Vitest
    (r"(?:Test Suites:|Test Files|Errors) +[1-9]\d* (?:failed|errors?)", "failed", True),
    (r"Tests:? +\d+ (?:passed|failed|skipped|todo|total)", _by_counts, False),
    (r"No tests found|No test files found|Error: No test files found", "empty", False),
    # Mocha, Bun, Playwright and node --test
    (r"\d+ (?:passing(?: \(.*\))?|pass|passed \([\d.]+m?[smh]\))$", _by_counts, False),
    (r"The following filters did not match any test files", "empty", False),
    (r"[1-9]\d* fail(?:ing)?$|[#\u2139] fail +[1-9]", "failed", True),
    (r"[#\u2139] pass +[1-9]", "passed", False),
    (r"[#\u2139] pass +0", "empty", False),
    # Deno, Jasmine, AVA, Bazel and JUnit's own runner
    (r"\d+ passed.* \| \d+ failed.* \([\d.]+m?s\)", _by_counts, False),
    (
        r"\d+ specs?, [1-9]\d* failure|[1-9]\d* tests? failed$|Executed \d+ out of .* fail",
        "failed",
        True,
    ),
    (r"[1-9]\d* (?:specs?, 0 failures|tests? passed$)|OK \([1-9]\d* tests?\)$", "passed", False),
    (r"Executed \d+ out of \d+ tests?: \d+ tests? pass(?:es)?\.", "passed", False),
    # Maven, Gradle and dotnet
    (
        r"(?:\[\w+\] )?Tests run: \d+, Failures|(?:Passed|Failed)! +- Failed:",
        _by_named_counts,
        True,
    ),
    (r"(?:\[\w+\] )?BUILD FAIL(?:URE|ED)|\d+ tests? completed, \d+ failed", "failed", True),
    (r"\[INFO\] (?:No tests to run|Tests are skipped)", "empty", True),
    (r"> Task \S*:test (?:NO-SOURCE|SKIPPED)", "empty", True),
]
_ANY_RULE = re.compile("|".join(f"({pattern})" for pattern, _, _ in _RULES))
# These close a run that went well, but say nothing of whether it held any test.
_SUCCESS = re.compile(
    r"(?:\[INFO\] )?BUILD SUCCESS|congratulations :\)|nox > Session \S+ was successful|PASS$"
)
_BUN_ENDING = re.compile(r"^ ?0 fail\n(?:.*\n){0,2}(Ran [1-9]\d* tests? across.*)", re.MULTILINE)
_GRADLE_TEST_TASK = re.compile(r"^> Task \S*:test(?: UP-TO-DATE| FROM-CACHE)?$", re.MULTILINE)


def plain_text(output: str) -> str:
    """The output without colour or labels, and with every line end as a newline."""
    text = _ESCAPE_SEQUENCE.sub("", output).replace("\r\n", "\n").replace("\r", "\n")
    return _LABEL.sub("", text)


def read_summaries(output: str) -> list[RunnerSummary]:
    """Every summary in an output that is already plain text, in order."""
    lines = [line.strip() for line in output.split("\n") if 0 < len(line) <= _MAX_LINE_LENGTH]
    summaries = list(_summaries(lines))
    if not summaries and (bun := _BUN_ENDING.search(output)):  # `tail` cut the count of passes
        return [RunnerSummary("passed", bun[1], partial=False)]
    if not summaries or (
        all(x.result == "empty" for x in summaries) and _GRADLE_TEST_TASK.search(output)
    ):
        return [RunnerSummary("passed", x, partial=True) for x in lines if _SUCCESS.match(x)]
    return _without_skipped_go_tests(summaries, lines)


def _summaries(lines: list[str]) -> Iterator[RunnerSummary]:
    total = None
    for line in lines:
        if match := _ANY_RULE.match(line):
            _, meaning, partial = _RULES[(match.lastindex or 0) - 1]
            yield RunnerSummary(meaning(line) if callable(meaning) else meaning, line, partial)
            total = None
        elif match := _UNITTEST_TOTAL.match(line):
            total = match
            if not int(match[1]):
                yield RunnerSummary("empty", line, partial=False)
        elif total and int(total[1]) and _UNITTEST_VERDICT.match(line):
            skips = _SKIPS.search(line)
            ran = int(total[1]) > int(skips[1] if skips else 0)
            yield RunnerSummary(
                "passed" if ran else "empty", f"{total.string}: {line}", partial=False
            )
            total = None


def _without_skipped_go_tests(
    summaries: list[RunnerSummary], lines: list[str]
) -> list[RunnerSummary]:
    """Go says "ok" of a package whose tests were all skipped."""
    marks = {line[:9] for line in lines}
    if "--- SKIP:" in marks and not marks & {"--- PASS:", "--- FAIL:"}:
        return [x._replace(result="empty") if x.result == "passed" else x for x in summaries]
    return summaries
