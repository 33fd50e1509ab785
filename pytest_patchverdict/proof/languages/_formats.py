"""Reads the formats that are not one runner's own: TAP, JUnit XML and verbose lines."""

import re
from xml.etree import ElementTree

from pytest_patchverdict.proof._results import Cause, Run, TestResult
from pytest_patchverdict.proof.languages._language import Output
from pytest_patchverdict.proof.languages._reports import COLOUR, interrupted, unique

_TAP_POINT = re.compile(r"( *)(not )?ok\b *\d* *-? *(.*?)(?: *# *((?i:skip|todo)|time=).*)?$")
_TAP_HEADING = re.compile(r"# (?!Subtest|(?:tests|pass|fail|skip|todo) +\d+$|ok$)(.*)")
_TAP_PLAN = re.compile(r"^1\.\.\d+", re.MULTILINE)
_TAP_SAID = re.compile(r"^\s+(expected|actual|error|message): +(?:[|>]-?\s+)?(.*)", re.MULTILINE)
_NOT_RUN = ("disabled", "notrun", "skipped")
_VERBOSE_LINES = (
    re.compile(r"(?P<name>\w+ \([\w.]+\)) \.\.\. (?P<word>ok|FAIL|ERROR)$"),  # unittest -v
    re.compile(r"test (?P<name>\S+) \.\.\. (?P<word>ok|FAILED)$"),  # Cargo
    re.compile(r"--- (?P<word>PASS|FAIL): (?P<name>\S+)"),  # go test -v
    re.compile(r"(?P<name>[^\s:]+::\S+) (?P<word>PASSED|FAILED|ERROR)\b"),  # pytest -v
)


def read_tap(file: str, ended: Output) -> Run | None:
    """tape prints a heading for each test and a point for each assertion. Others print points."""
    lines = COLOUR.sub("", ended.output).splitlines()
    has_plan = _TAP_PLAN.search(ended.output)
    if not has_plan and not any(line.startswith("TAP version") for line in lines):
        return None
    result, heading = Run(finished={file}, output=ended.output), None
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


def read_junit(group: str, text: str) -> dict[str, TestResult]:
    """A case may stand at any depth. CTest marks one that did not run by its status alone."""
    try:
        document = ElementTree.fromstring(text.encode())
    except ElementTree.ParseError:
        return {}
    tests: dict[str, TestResult] = {}
    for case in document.iter("testcase"):
        title = ".".join(dict.fromkeys(filter(None, map(case.get, ("classname", "name")))))
        name = unique(f"{group}::{title}", tests)
        is_unrun = case.find("skipped") is not None or case.get("status") in _NOT_RUN
        tests[name] = TestResult("skipped" if is_unrun else "passed")
        for entry in [x for x in case if x.tag in ("failure", "error")][:1]:
            detail = entry.text or case.findtext("system-out") or ""
            said = (entry.get("message") or detail).strip().partition("\n")[0]
            cause: Cause = "assertion" if entry.tag == "failure" else "exception"
            tests[name] = TestResult("failed", cause, said, detail)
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
