"""Reads the formats that are not one runner's own: TAP, JUnit XML and verbose lines."""

import re

from pytest_patchverdict.proof._sandbox import Ended
from pytest_patchverdict.proof._types import Cause, JobResult, TestResult
from pytest_patchverdict.proof.runners._runner import COLOUR, interrupted, unique

_TAP_POINT = re.compile(r"( *)(not )?ok\b *\d* *-? *(.*?)(?: *# *((?i:skip|todo)|time=).*)?$")
_TAP_HEADING = re.compile(r"# (?!Subtest|(?:tests|pass|fail|skip|todo) +\d+$|ok$)(.*)")
_TAP_PLAN = re.compile(r"^1\.\.\d+", re.MULTILINE)
_TAP_SAID = re.compile(r"^\s+(expected|actual|error|message): +(?:[|>]-?\s+)?(.*)", re.MULTILINE)
_VERBOSE_LINES = (
    re.compile(r"(?P<name>\w+ \([\w.]+\)) \.\.\. (?P<word>ok|FAIL|ERROR)$"),  # unittest -v
    re.compile(r"test (?P<name>\S+) \.\.\. (?P<word>ok|FAILED)$"),  # Cargo
    re.compile(r"--- (?P<word>PASS|FAIL): (?P<name>\S+)"),  # go test -v
    re.compile(r"(?P<name>[^\s:]+::\S+) (?P<word>PASSED|FAILED|ERROR)\b"),  # pytest -v
)


def read_tap(file: str, ended: Ended) -> JobResult | None:
    """tape prints a heading for each test and a point for each assertion. Others print points."""
    lines = COLOUR.sub("", ended.output).splitlines()
    has_plan = _TAP_PLAN.search(ended.output)
    if not has_plan and not any(line.startswith("TAP version") for line in lines):
        return None
    result, heading = JobResult(finished={file}, output=ended.output), None
    has_headings = "# Subtest" not in ended.output
    for number, line in enumerate(lines):
        if has_headings and (found := _TAP_HEADING.match(line)):
            heading = unique(f"{file}::{found[1]}", result.tests)
        elif point := _TAP_POINT.match(line):
            name = heading or unique(f"{file}::{point[3]}", result.tests)
            earlier = result.tests.get(name, TestResult("skipped"))
            if (point[4] or "").lower() in ("skip", "todo"):
                result.tests[name] = earlier
            elif earlier.status != "failed":
                after = "\n".join(lines[number + 1 : number + 40])
                result.tests[name] = (
                    _tap_failure(point[3], after) if point[2] else TestResult("passed")
                )
    if has_plan and not ended.limit and (ended.status == 0 or result.having("failed")):
        return result
    if not result.tests and not heading:
        return None
    result.finished = set()
    return interrupted(result, heading, ended)


def _tap_failure(title: str, after: str) -> TestResult:
    block = re.split(r"^\s*\.\.\.$|^\s*(?:not )?ok\b", after, flags=re.MULTILINE)[0]
    said = dict(reversed(_TAP_SAID.findall(block)))
    facts = [
        f"{key} {said[key]}" for key in ("message", "error", "expected", "actual") if key in said
    ]
    return TestResult("failed", "assertion", ", ".join([title, *facts]), block)


def read_junit(file: str, text: str) -> dict[str, TestResult]:
    from junitparser import Error, Failure, JUnitXml, JUnitXmlError

    try:
        document = JUnitXml.fromstring(text.encode())
    except (JUnitXmlError, SyntaxError, ValueError):
        return {}
    tests: dict[str, TestResult] = {}
    for case in (case for suite in document for case in suite):
        name = unique(f"{file}::" + ".".join(filter(None, [case.classname, case.name])), tests)
        failures = [entry for entry in case.result if isinstance(entry, Failure | Error)]
        tests[name] = TestResult("skipped" if case.result else "passed")
        for entry in failures[:1]:
            said = (entry.message or entry.text or "").strip().partition("\n")[0]
            cause: Cause = "assertion" if isinstance(entry, Failure) else "exception"
            tests[name] = TestResult("failed", cause, said, entry.text or "")
    return tests


def read_verbose(file: str, output: str) -> dict[str, TestResult]:
    lines = (line.strip() for line in COLOUR.sub("", output).splitlines())
    matches = (match for line in lines for x in _VERBOSE_LINES if (match := x.match(line)))
    return {
        f"{file}::{match['name']}": TestResult(
            "passed" if match["word"] in ("ok", "PASS", "PASSED") else "failed"
        )
        for match in matches
    }
