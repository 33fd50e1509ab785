"""As much of a case's text as a page can carry, with a record of every cut."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from msgspec import Struct

from pytest_patchverdict._text import printable
from pytest_patchverdict.cases import Attempt
from pytest_patchverdict.facts import FileChange, Finding, PatchFacts, TestRun, extract_facts

_MAX_LINE = 400
_MAX_FILES = 30
_LINE_OVERHEAD = 12  # what a diff line costs in the page beside its text
_AROUND_FINDING = 2  # lines kept on each side of a finding, however little room is left
_ROLE_ORDER = ("source", "test", "scratch")


class Passage(Struct, omit_defaults=True):
    """Text, with the number of characters cut at either end."""

    text: str
    cut_before: int = 0
    cut_after: int = 0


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


class LastTest(Struct):
    step: int
    command: str
    exit_code: int | None
    output: Passage


class Excerpt(Struct, omit_defaults=True, kw_only=True):
    issue: Passage
    patch_state: str
    patch_source: str | None = None
    files: list[DiffFile] = []
    cut_files: int = 0
    raw_patch: Passage | None = None  # of a patch that is no readable diff
    has_run: bool = False
    last_test: LastTest | None = None
    commands: dict[int, str] = {}  # of the steps that findings point at
    claim: Passage | None = None


def excerpt(attempt: Attempt, findings: Sequence[Finding], room: int) -> Excerpt:
    """The parts of the attempt that a reviewer reads, in about `room` characters."""
    facts = extract_facts(attempt)
    test = facts.run.last_test if facts.run else None
    files = _diff(facts.patch, findings, room * 45 // 100)
    malformed = facts.patch.state == "malformed"
    return Excerpt(
        issue=_head(attempt.issue.strip(), room * 30 // 100),
        patch_state=facts.patch.state,
        patch_source=attempt.patch_source and clip(attempt.patch_source),
        files=files,
        cut_files=len(facts.patch.files) - len(files),
        raw_patch=_head(attempt.patch or "", room * 20 // 100) if malformed else None,
        has_run=facts.run is not None,
        last_test=_last_test(test, room * 15 // 100) if test else None,
        commands=_commands(attempt, findings),
        claim=_head(attempt.final_message, room * 10 // 100) if attempt.final_message else None,
    )


def clip(text: str, limit: int = _MAX_LINE) -> str:
    """Short text, which itself says how much is missing."""
    if len(text) <= limit:
        return printable(text)
    return f"{printable(text[:limit])} … [{len(text) - limit:,} more characters cut]"


def _head(text: str, limit: int) -> Passage:
    return Passage(_readable(text[:limit]), cut_after=max(0, len(text) - limit))


def _last_test(test: TestRun, limit: int) -> LastTest:
    cut = max(0, len(test.output) - limit)  # a runner's summary comes last
    output = Passage(_readable(test.output[cut:]), cut_before=cut)
    return LastTest(test.step, clip(test.command), test.exit_code, output)


def _readable(text: str) -> str:
    return printable(text.replace("\r\n", "\n").rstrip())


def _commands(attempt: Attempt, findings: Sequence[Finding]) -> dict[int, str]:
    wanted = {finding.step for finding in findings}
    return {
        number: clip(step.command)
        for number, step in enumerate(attempt.steps or (), 1)
        if number in wanted and step.command
    }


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
