"""Decides how a step's test run ended, from the runner's summary and the exit code."""

import re
from collections.abc import Sequence

from pytest_patchverdict.cases import Step
from pytest_patchverdict.timeline._runners import Kind
from pytest_patchverdict.timeline._shell import Command, Status
from pytest_patchverdict.timeline._summaries import (
    Result,
    RunnerSummary,
    plain_text,
    read_summaries,
)
from pytest_patchverdict.timeline._types import Doubt, Outcome, TestRun
from pytest_patchverdict.timeline._words import program_of

_NEVER_STARTED = re.compile(
    r"command not found|: not found$|No module named '?(?:pytest|tox|nose2?|coverage)'?$"
    r"|python[\d.]{0,6}: (?:No module named|can't open file)|[Mm]issing script|No rule to make"
    r"|error: (?:unrecognized arguments|unexpected argument|no such option|argument )"
    r"|^(?:\S{0,9}/)?(?:ba|z)?sh: .{0,300}(?:No such file|Permission denied|can't cd)"
    # The package manager itself crashed, or turned the version of Node down.
    r"|node_modules/npm/(?:lib/cli|bin/npm-cli)\.js|UNSUPPORTED_ENGINE"
    r"|(?:ERR!|error) code EBADENGINE"
    r"|^cd: ",
    re.MULTILINE,
)
# How harnesses and users turn a command down.
_REFUSAL = re.compile(
    r"\b(?:command|call|tool(?: use)?|action|execution|request|permission to)\b.{0,200}"
    r"\b(?:refused|rejected|denied|blocked|declined|not (?:allowed|permitted|approved))"
    r"|^(?:\w+: )?(?:refused|rejected|denied|blocked)\b|\brequires? (?:\w+ )?approval"
    r"|\buser (?:doesn't want|declined|denied|rejected)|\b"
    r"(?:\w+ed by (?:the )?(?:user|policy)|allow.?list)\b|n't granted it|Sibling tool call errored",
    re.IGNORECASE,
)
_MAX_OUTPUT = 20_000  # characters at the end of what a script printed, in which to seek a summary
_MAX_REFUSAL_LENGTH = 1500
_CRASH = re.compile(
    r"^INTERNALERROR>|!! KeyboardInterrupt|^!+ _pytest\.outcomes\.Exit", re.MULTILINE
)
_CUT_SHORT = re.compile(
    r"KeyboardInterrupt|^Terminated$|^Killed$|timed out|TIMED OUT", re.MULTILINE
)
# What a runner prints about a failure before its summary, which `head` or `grep` may have cut.
_FAILURE = re.compile(
    r"^(?:(?:FAILED|ERROR) \S+\.py\b|(?:FAIL|ERROR): \w+ \(|=+ (?:FAILURES|ERRORS) =|E   +\w"
    r"|\S+::\S+ (?:FAILED|ERROR)\b|test\S* .{0,300}\.\.\. (?:FAIL|ERROR|FAILED)$"
    r"| ?FAIL +\S+\.[jt]sx?"
    r"|(?:\S+\.py )?[.sxX]*+[FE][.sxXFE]*+ +\[ *\d+%\])",
    re.MULTILINE,
)
# Lines by which Bun and Gradle are known. Their summaries alone could be any script's.
_SIGNATURE = re.compile(r"^Ran \d+ tests? across \d+ file|^> Task \S*:test\b", re.MULTILINE)
_RUNNERS_FORM = re.compile(
    r" in |[(|\t\u2139]|Tests|test result|# |^Summary \[|^Executed |specs?, "
)
_EXCEPTION = re.compile(r"[\w.]*(?:Error|Exception|ImproperlyConfigured|NotReady)\b(?::|$)")
_NOT_RUN_CODES = frozenset({126, 127})
_STOPPED_CODES = frozenset({124, 130, 137, 143})
_SET_UP = frozenset({"cd", "pushd", "source", ".", "export", "conda", "echo", "set"})


def was_refused(step: Step) -> bool:
    """Whether the step's command was turned down, so that none of it ran."""
    output = (step.output or "").strip()
    if step.exit_code == 0 or len(output) > _MAX_REFUSAL_LENGTH:
        return False
    return bool(_REFUSAL.search(output.partition("\n")[0])) and not read_summaries(output)


def judge_run(
    number: int,
    step: Step,
    commands: Sequence[Command],
    runs: Sequence[tuple[Command, Kind]],
    *,
    after_other_runs: bool,
    scripts: str,
) -> TestRun | None:
    """The test run of one step, or None if its scripts turn out not to be tests.

    ``runs`` are the step's test commands that saw the same code; ``after_other_runs`` says that
    the output also holds earlier ones, which did not. ``scripts`` is the text of what ran, where
    the record shows it.
    """
    output, exit_code = step.output or "", step.exit_code
    kinds = {kind for _, kind in runs}
    text = plain_text(output[-_MAX_OUTPUT:] if kinds == {"script"} else output)
    summaries = read_summaries(text)
    if kinds == {"script"}:
        is_signed = _SIGNATURE.search(text)
        summaries = [x for x in summaries if is_signed or _is_unmistakable(x, scripts)]
        if not summaries or "<Function " in text:  # or it only listed the tests
            return None
    command = runs[-1][0]
    summary = _deciding(summaries[-1:] if after_other_runs else summaries, len(runs))
    status, code = _status(command, text, exit_code)
    if summary:
        outcome, doubt = _by_summary(summary, status, code, text)
    elif was_refused(step) or _never_started(text, status, code):
        outcome, doubt = "unknown", "not_started"
    elif _CRASH.search(text):
        outcome, doubt = "unknown", None
    elif not after_other_runs and _FAILURE.search(text):
        outcome, doubt = "failed", None
    elif code and _may_not_have_started(command, commands):
        outcome, doubt = "unknown", "not_started"
    else:
        outcome, doubt = _by_exit_code(command, status, code, text)
    if outcome == "passed" and not summary and "runner" not in kinds and not text.strip():
        outcome = "unknown"  # a file of pytest functions exits quietly, having run none
    return TestRun(
        step=number,
        command=step.command or "",
        exit_code=exit_code,
        outcome=outcome,
        output=output,
        summary=summary.line.strip("= ") if summary else None,
        doubt=doubt,
    )


def _never_started(text: str, status: Status, code: int | None) -> bool:
    """A run that exits well may still mention a missing file, but that is not all it prints."""
    exited_well = code == 0 and status is not Status.HIDDEN
    return bool(_NEVER_STARTED.search(text)) and (not exited_well or text.strip().count("\n") < 2)


def _is_unmistakable(summary: RunnerSummary, scripts: str) -> bool:
    """Whether a script's line can only come from a runner, and not from its own print calls."""
    line = summary.line.strip("= ")
    return (
        bool(_RUNNERS_FORM.search(line))
        and line not in scripts
        and "could not compile" not in line
        and "BUILD " not in line
    )


def _deciding(summaries: list[RunnerSummary], run_count: int) -> RunnerSummary | None:
    """The worst of the runs' last summaries. Earlier ones are output that the tests captured."""
    whole = [summary for summary in summaries if not summary.partial][-run_count:]
    counted = whole + [summary for summary in summaries if summary.partial]
    order: tuple[Result, ...] = ("failed", "passed", "empty")
    return min(counted, key=lambda summary: order.index(summary.result), default=None)


def _status(command: Command, text: str, exit_code: int | None) -> tuple[Status, int | None]:
    if command.status_echo is not None:
        label = command.status_echo.strip()
        for line in reversed(text.split("\n")):
            number = line.strip().removeprefix(label).strip()
            if line.strip().startswith(label) and re.fullmatch(r"[0-9]{1,3}", number):
                return Status.OWN, int(number)
    return command.status, exit_code


def _by_summary(
    summary: RunnerSummary, status: Status, code: int | None, text: str
) -> tuple[Outcome, Doubt | None]:
    if summary.result == "failed":
        return "failed", None
    if summary.result == "empty":
        return "unknown", "no_tests"
    if (status is Status.OWN and code) or _CRASH.search(text):
        # Some tests passed, and then the runner was stopped or failed for another reason.
        return ("failed", None) if summary.partial and code in (1, 2, 101) else ("unknown", None)
    return "passed", None


def _may_not_have_started(command: Command, commands: Sequence[Command]) -> bool:
    """Whether something that can fail silently stands before the runner in its && chain."""
    earlier = commands[: next(i for i, other in enumerate(commands) if other is command)]
    return command.after_and and any(program_of(x.words) not in _SET_UP for x in earlier)


def _by_exit_code(
    command: Command, status: Status, code: int | None, text: str
) -> tuple[Outcome, Doubt | None]:
    if code == 0 and status is not Status.HIDDEN:
        return "passed", None
    if code in _STOPPED_CODES or (code or 0) < 0 or _CUT_SHORT.search(text):
        return "unknown", None
    if code and status is Status.OWN:
        if code == 5 and program_of(command.words) in ("pytest", "py.test", "unittest"):
            return "unknown", "no_tests"
        is_misuse = code == 4 and program_of(command.words) == "pytest"
        return (
            ("unknown", "not_started") if code in _NOT_RUN_CODES or is_misuse else ("failed", None)
        )
    if _EXCEPTION.match(text.rstrip().rpartition("\n")[2][:200]):
        return "failed", None
    has_ended = code is not None or bool(text.strip())
    return "unknown", "masked" if status is Status.HIDDEN and has_ended else None
