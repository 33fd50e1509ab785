"""Reads what any runner leaves: its last words, and the report of our own code in the sandbox."""

import re
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from pytest_patchverdict.proof._results import Job, Run, TestResult, group_of
from pytest_patchverdict.proof.languages._language import Output
from pytest_patchverdict.proof.sandboxes import TIMED_OUT

COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_ERROR_LINE = re.compile(
    r"^\W*(?:E +)?((?:[\w.]*(?:Error|Exception|Warning|Configured)\b(?: \[\w+\])?:"
    r"|error(?:\[\w+\]| TS\d+)?:|panic:|fatal (?:runtime )?error:).*)",
    re.MULTILINE,
)
FENCE = re.compile(r"^[ \t]*```.*$", re.MULTILINE)


def error_line(output: str) -> str:
    """The line that best says why a command failed."""
    output = COLOUR.sub("", output[-200_000:])
    lines = _ERROR_LINE.findall(output)
    if "Traceback (most recent" in output:
        lines.reverse()
    last = [line for line in output.splitlines() if re.search(r"\w", line)][-1:]
    line = str((lines or last or ["it gave no reason"])[0]).strip()
    return line[:-1] if line.endswith("]") and "[" not in line else line  # Node's [Error: ...]


def not_loaded(files: Sequence[str], ended: Output) -> Run:
    """For a runner that stopped before its first test."""
    if ended.limit or ended.status in (126, 127):
        problem = ended.limit or f"the runner could not start ({error_line(ended.output)})"
        return Run(problem=problem, output=ended.output)
    failure = TestResult("failed", "load", error_line(ended.output), ended.output)
    return Run(tests=dict.fromkeys(files, failure), finished=set(files), output=ended.output)


def interrupted(result: Run, running: str | None, ended: Output) -> Run:
    """For a runner that stopped part of the way, perhaps in that test."""
    said = error_line(ended.output)
    result.problem = ended.limit or f"the runner stopped early, with status {ended.status} ({said})"
    if running and ended.limit == TIMED_OUT:
        result.tests[running] = TestResult("unknown", "timeout", "it did not end in time")
    elif running and not ended.limit:
        result.tests[running] = TestResult("failed", "crash", f"it crashed ({said})", ended.output)
    if running:
        result.finished.discard(group_of(running))
    return result


def unique(name: str, taken: Iterable[str]) -> str:
    """Tests may share a title."""
    number, free = 1, name
    while free in taken:
        number += 1
        free = f"{name} #{number}"
    return free


def read_report(files: Sequence[str], ended: Output) -> Run | None:
    """What code of ours in the sandbox wrote. None when no test began."""
    result, running = Run(output=ended.output), None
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
        return Run(problem=str(said["foreign"]))
    if not (said.get("started") or result.tests or running):
        return None
    if said.get("interrupted") or not said.get("ended"):
        return interrupted(result, running, ended)
    result.finished |= set(files)
    return result


def without_culprits(job: Job, ended: Output) -> tuple[Run, Job | None]:
    """Where one file that cannot load stops them all: its failure, and a job for the others."""
    said = set(re.findall(r"\w+", error_line(ended.output)))
    named = [name for name in job.targets if name in ended.output]
    named = named or [name for name in job.targets if said & set(name.split("/")[:-1])]
    others = tuple(name for name in job.targets if name not in named)
    if ended.limit or not named or not others:
        return not_loaded(job.targets, ended), None
    return not_loaded(named, ended), msgspec.structs.replace(job, targets=others, is_whole=False)


def code_blocks(issue: str) -> list[str]:
    return [textwrap.dedent(block) for block in FENCE.split(issue)[1::2]]
