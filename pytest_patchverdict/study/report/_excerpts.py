"""As much of a case's text as a page can carry, with a record of every cut."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple, TypeVar, cast

from msgspec import Struct
from msgspec.structs import asdict, replace

from pytest_patchverdict._secrets import mask
from pytest_patchverdict._text import printable
from pytest_patchverdict.cases import Attempt, Step
from pytest_patchverdict.findings import Finding, extract_facts
from pytest_patchverdict.patch import FileChange, PatchFacts
from pytest_patchverdict.timeline import RunFacts, TestRun, kind_of_run

_MAX_LINE = 400
_MAX_REMARK = 4_000
_MAX_FILES = 60
_LINE_OVERHEAD = 12  # what a diff line costs in the page beside its text
_AROUND_FINDING = 2  # lines kept on each side of a finding, however little room is left
_ROLE_ORDER = ("source", "test", "scratch")
_STEP_TEXTS = ("thought", "command", "tool", "content", "diff", "output")
_LEAST_STEP_TEXT = 120  # kept of each text of each step, however little room is left
_KEY_STEP_WEIGHT = 6  # a test run, or a step with a finding, gets this many shares of the room
_TERMINAL_CODE = re.compile(r"\x1b(?:\[[0-?]{0,40}[@-~]|\(B|\][^\x07\x1b]{0,400}(?:\x07|\x1b\\))")

Data = TypeVar("Data")
# A whole text, or its start, the number of characters cut, and its end.
Passage = str | tuple[str, int, str]


class DiffLine(NamedTuple):
    sign: str  # a diff's own, or "@" to start a hunk, or "~" in place of `number` cut lines
    number: int
    text: str


class DiffFile(Struct, kw_only=True):
    path: str
    old_path: str | None
    status: str
    role: str
    binary: bool
    added: int
    removed: int
    lines: list[DiffLine]


class ShownTest(Struct):
    outcome: str
    runner: str | None  # the part of a long command that ran the tests
    summary: str | None


class ShownStep(Struct, omit_defaults=True, kw_only=True):
    texts: dict[str, Passage] = {}  # by the step's field
    read: str | None = None
    edit: str | None = None  # the file that an editor tool was given, changed or not
    changed: dict[str, str] = {}  # the role of each file that the step changed
    test: ShownTest | None = None
    runs_script: bool = False  # agents check their work with scripts too, which have no outcome
    exit_code: int | None = None


class Excerpt(Struct, omit_defaults=True, kw_only=True):
    issue: Passage
    patch_state: str
    patch_source: str | None = None
    files: list[DiffFile] = []
    cut_files: int = 0
    raw_patch: Passage | None = None  # of a patch that is no readable diff
    steps: list[ShownStep] | None = None
    last_test_step: int | None = None  # the run that the verdict's `last_test` speaks of
    claim: Passage | None = None
    exit_status: str | None = None


def excerpt(attempt: Attempt, findings: Sequence[Finding], room: int) -> Excerpt:
    """The attempt in about `room` characters. The steps get what the rest leaves over."""
    facts = extract_facts(attempt)
    issue_room, patch_room, claim_room = (room * share // 100 for share in (30, 45, 10))
    claim = attempt.final_message or ""
    files = _diff(facts.patch, findings, patch_room)
    shown = Excerpt(
        issue=_passage(attempt.issue.strip(), issue_room),
        patch_state=facts.patch.state,
        patch_source=attempt.patch_source and clip(attempt.patch_source),
        files=files,
        cut_files=len(facts.patch.files) - len(files),
        claim=_passage(claim, claim_room) or None,
        exit_status=attempt.exit_status and clip(attempt.exit_status),
    )
    if facts.patch.state == "malformed":
        shown.raw_patch = _passage(attempt.patch or "", patch_room)
    if facts.run is not None:
        room -= min(len(attempt.issue), issue_room) + min(len(claim), claim_room)
        room -= min(len(attempt.patch or ""), patch_room)
        shown.steps = _steps(attempt.steps or (), facts.run, findings, room)
        shown.last_test_step = facts.run.last_test.step if facts.run.last_test else None
    return shown


def clip(text: str, limit: int = _MAX_LINE) -> str:
    """Short text, which itself says how much is missing."""
    if len(text) <= limit:
        return printable(text)
    return f"{printable(text[:limit])} … [{len(text) - limit:,} more characters cut]"


def masked(data: Data) -> Data:
    """The data with no secret in any of its texts. All that the page shows passes here, uncut."""
    # Colour goes first, since a search highlights the start of a token and so splits it.
    return cast(Data, _with_each_text(data, lambda text: mask(_TERMINAL_CODE.sub("", text))))


def masked_attempt(attempt: Attempt) -> Attempt:
    """A colour code in a patch is part of the change, so it stays."""
    patch = attempt.patch and mask(attempt.patch)
    return replace(masked(replace(attempt, patch=None)), patch=patch)


def shortened(data: Data) -> Data:
    """The data with each long text cut in the middle."""

    def cut(text: str) -> str:
        kept = _passage(text, _MAX_REMARK)
        return kept if isinstance(kept, str) else "{} … [{:,} characters cut] … {}".format(*kept)

    return cast(Data, _with_each_text(data, cut))


def _with_each_text(data: Any, change: Callable[[str], str]) -> Any:
    if isinstance(data, str):
        return change(data)
    if isinstance(data, Struct):
        return replace(data, **_with_each_text(asdict(data), change))
    if isinstance(data, dict):
        return {key: _with_each_text(value, change) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return type(data)(_with_each_text(each, change) for each in data)
    return data


def _passage(text: str, limit: int) -> Passage:
    """The cut is in the middle, since a runner comes last in a command, and so does its summary."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").rstrip()
    if len(text) <= limit + _LEAST_STEP_TEXT:  # a small cut would save less than its mark takes
        return printable(text)
    half = limit // 2
    return printable(text[:half]), len(text) - 2 * half, printable(text[len(text) - half :])


def _steps(
    steps: Sequence[Step], run: RunFacts, findings: Sequence[Finding], room: int
) -> list[ShownStep]:
    flagged = {finding.step for finding in findings}
    weights = [_KEY_STEP_WEIGHT if x.test or x.step in flagged else 1 for x in run.actions]
    texts = [{name: text for name in _STEP_TEXTS if (text := getattr(x, name))} for x in steps]
    claims = [
        (len(text), weight)
        for own, weight in zip(texts, weights, strict=True)
        for text in own.values()
    ]
    share = max(_LEAST_STEP_TEXT, _fair_share(claims, room))
    return [
        ShownStep(
            texts={name: _passage(text, share * weight) for name, text in own.items()},
            read=step.read and clip(step.read),
            edit=step.edit and clip(step.edit),
            changed={clip(edit.path): edit.role for edit in action.edits[:_MAX_FILES]},
            test=_test(action.test, action.programs) if action.test else None,
            runs_script=any(map(kind_of_run, action.programs)),
            exit_code=step.exit_code,
        )
        for step, action, own, weight in zip(steps, run.actions, texts, weights, strict=True)
    ]


def _fair_share(claims: Sequence[tuple[int, int]], room: int) -> int:
    """The room for each unit of weight, when short texts leave theirs to the long ones."""
    total = sum(weight for _, weight in claims)
    left = room
    for size, weight in sorted(claims, key=lambda claim: claim[0] / claim[1]):
        if size * total > left * weight:
            return left // total
        left, total = left - size, total - weight
    return room


def _test(test: TestRun, programs: Sequence[tuple[str, ...]]) -> ShownTest:
    runs = {kind_of_run(words): " ".join(words) for words in programs}
    runner = runs.get("runner") or runs.get("script")
    return ShownTest(test.outcome, runner and clip(runner), test.summary and clip(test.summary))


def _diff(patch: PatchFacts, findings: Sequence[Finding], room: int) -> list[DiffFile]:
    """Source first, then tests, then scratch files, until the room is used up."""
    flagged = {finding.path for finding in findings}
    changes = sorted(patch.files, key=lambda change: _ROLE_ORDER.index(change.role))
    files = []
    for position, change in enumerate(changes):
        if change.path not in flagged and (position >= _MAX_FILES or room < -_MAX_LINE):
            continue
        lines, used = _fit(change, findings, room)
        room -= used + len(change.path)
        files.append(
            DiffFile(
                path=clip(change.path),
                old_path=change.old_path and clip(change.old_path),
                status=change.status,
                role=change.role,
                binary=change.binary,
                added=len(change.added),
                removed=len(change.removed),
                lines=lines,
            )
        )
    return files


def _fit(change: FileChange, findings: Sequence[Finding], room: int) -> tuple[list[DiffLine], int]:
    """The file's first lines and those around its findings, and the room that they take."""
    lines = list(_lines(change))
    places = {(found.removed, found.line) for found in findings if found.path == change.path}
    kept = {
        index + offset
        for index, line in enumerate(lines)
        if line.sign != "@" and (line.sign == "-", line.number) in places
        for offset in range(-_AROUND_FINDING, _AROUND_FINDING + 1)
    }
    used = 0
    for index, line in enumerate(lines):
        if used >= room:
            break
        kept.add(index)
        used += min(len(line.text), _MAX_LINE) + _LINE_OVERHEAD
    shown: list[DiffLine] = []
    for keep, run in groupby(enumerate(lines), key=lambda pair: pair[0] in kept):
        if keep:
            shown += (line._replace(text=clip(line.text)) for _, line in run)
        else:
            shown.append(DiffLine("~", sum(line.sign != "@" for _, line in run), ""))
    return shown, used


def _lines(change: FileChange) -> Iterator[DiffLine]:
    for hunk in change.hunks:
        yield DiffLine("@", 0, hunk.section)
        for line in hunk.lines:
            yield DiffLine(line.sign, line.number, line.text.removesuffix("\r"))
