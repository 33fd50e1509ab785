"""The triage page: a light table of all cases, and each case's text unpacked only when opened."""

import base64
import hashlib
import shlex
import zlib
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from pytest_patchverdict._errors import InputError
from pytest_patchverdict.cases import CaseEntry
from pytest_patchverdict.critic import Objection
from pytest_patchverdict.findings import INTEGRITY_CODES, Finding
from pytest_patchverdict.patch import parse_patch
from pytest_patchverdict.study.engine import Row, by_rank
from pytest_patchverdict.study.report._case_source import CaseSource
from pytest_patchverdict.study.report._excerpts import (
    Excerpt,
    clip,
    excerpt,
    masked,
    masked_attempt,
    shortened,
)
from pytest_patchverdict.study.report._html import stream_page
from pytest_patchverdict.study.report._passes import Pass
from pytest_patchverdict.study.results import marks, missing_band
from pytest_patchverdict.verdict import Check

# In characters. The page's room is shared out evenly, so that it opens quickly at any size.
_PAGE_ROOM = 120_000_000
_PLAIN_ROOM = 4_000_000  # a case that takes more than its share of this is compressed
_MAX_CASE_ROOM = 400_000
_MAX_TITLE = 200
_MAX_FINDINGS = 40
_MAX_PATHS = 200


class Listing(Struct, kw_only=True):
    """A line of the table, with all that is searched or sorted."""

    id: str
    title: str
    verdict: str
    scores: dict[str, float]
    best: bool
    codes: list[str]
    paths: list[str]
    last_test: str | None
    resolved: bool | None
    task: str
    task_hash: str  # joins the attempts at one issue, since masked names may coincide
    repo: str
    agent: str
    content_hash: str  # a decision holds for this issue and patch alone
    lot: str  # its place in the random order


class ArmView(Struct):
    arm: str
    reasons: list[str]
    error: str | None


class Detail(Struct, kw_only=True):
    """What an opened case adds to its listing."""

    objections: list[Objection]
    reasons: list[str]
    proof: list[Check]
    arms: list[ArmView]
    findings: list[Finding]
    cut_findings: int
    excerpt: Excerpt | str | None = None  # a string is the same as JSON, deflated, in Base64


class _CaseText(NamedTuple):
    title: str = ""
    paths: Sequence[str] = ()
    content_hash: str = ""
    excerpt: Excerpt | str | None = None


class TriagePages:
    """Passes over the same cases share the work of reading them."""

    def __init__(self) -> None:
        self._read = cache(_read_case)

    def page(self, judged: Pass, source: CaseSource) -> Iterator[str]:
        result = judged.result
        entries = {entry.key.id: entry for entry in source.index.entries} if source.index else {}
        arms = by_rank({arm for row in result.rows for arm in _answered(row)})
        listings, details = [], []
        for stored in result.rows:
            row = replace(masked(stored), id=stored.id)  # decisions are stored and exported by id
            text = self._read(entries.get(row.id), _marked_places(row), len(result.rows))
            listings.append(_listing(row, text, stored.task_id))
            details.append(_detail(row, text))
        caveats = {"cases missing or changed": source.caveat} if source.caveat else {}
        return stream_page(
            "triage",
            entry="main.js",
            title=masked(judged.title),
            about=masked(_about(judged)),
            notices=masked(marks(result) | caveats),
            advice=missing_band(result),
            calibrate=_calibrate_command(judged),
            facts={
                "arms": arms,
                "deciding_arm": result.deciding_arm,
                "by_proof": _is_proven(judged),
                "integrity_codes": sorted(INTEGRITY_CODES),
            },
            listings=listings,
            details=details,
        )


def _read_case(entry: CaseEntry | None, findings: Sequence[Finding], cases: int) -> _CaseText:
    if entry is None:
        return _CaseText()
    try:
        stored = entry.load().attempt
    except InputError:  # its row already records the error
        return _CaseText()
    attempt = masked_attempt(stored)
    shown = excerpt(attempt, findings, min(_MAX_CASE_ROOM, _PAGE_ROOM // cases))
    encoded = msgspec.json.encode(shown)
    is_small = len(encoded) <= _PLAIN_ROOM // cases
    return _CaseText(
        title=_title(attempt.issue),
        paths=[clip(change.path) for change in parse_patch(attempt.patch).files[:_MAX_PATHS]],
        content_hash=_digest(stored.issue, stored.patch),
        excerpt=shown if is_small else base64.b64encode(zlib.compress(encoded)).decode(),
    )


def _digest(*parts: str | None) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:12]


def _is_proven(judged: Pass) -> bool:
    return any(row.proof_verdict for row in judged.result.rows)


def _about(judged: Pass) -> str:
    result = judged.result
    by = "the proof" if _is_proven(judged) else result.deciding_arm
    return " · ".join(
        filter(None, [judged.title, by and f"verdicts by {by}", result.timestamp[:10]])
    )


def _calibrate_command(judged: Pass) -> str:
    """The page may be shared, so it names no folder outside the working one."""
    path, here = judged.path.resolve(), Path.cwd()
    result = path.relative_to(here).as_posix() if path.is_relative_to(here) else path.name
    options = "--labels decisions.jsonl -o calibration.json"
    return f"patchverdict calibrate {shlex.quote(result)} {options}"


def _answered(row: Row) -> dict[str, float]:
    scores = {arm: row.score(arm) for arm in ("code", *row.scores)}
    return {arm: score for arm, score in scores.items() if score is not None}


def _listing(row: Row, text: _CaseText, task_id: str | None) -> Listing:
    flagged = (clip(finding.path) for finding in row.findings[:_MAX_FINDINGS] if finding.path)
    return Listing(
        id=row.id,
        title=text.title,
        verdict=row.verdict or "none",
        scores=_answered(row),
        best=bool(row.best),
        codes=list(dict.fromkeys(clip(finding.code) for finding in _serious_first(row.findings))),
        paths=list(dict.fromkeys([*text.paths, *flagged])),
        last_test=row.last_test,
        resolved=row.resolved,
        task=clip(row.task_id or ""),
        task_hash=_digest(task_id) if task_id else "",
        repo=clip(row.repo or ""),
        agent=clip(row.agent or ""),
        content_hash=text.content_hash,
        lot=_digest(row.id),
    )


def _title(issue: str) -> str:
    line = issue.strip().partition("\n")[0].strip("# \r")
    return clip(line if len(line) <= _MAX_TITLE else f"{line[:_MAX_TITLE]}…")


def _serious_first(findings: Sequence[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: finding.code not in INTEGRITY_CODES)


def _marked_places(row: Row) -> tuple[Finding, ...]:
    """The lines and steps that an excerpt keeps, however little room it has."""
    objected = (Finding(code="", message="", path=x.path, line=x.line) for x in row.objections)
    return (*_serious_first(row.findings)[:_MAX_FINDINGS], *objected)


def _detail(row: Row, text: _CaseText) -> Detail:
    findings = _serious_first(row.findings)[:_MAX_FINDINGS]
    detail = Detail(
        objections=row.objections,
        reasons=row.reasons,
        proof=row.proof or [],
        arms=[_arm(row, arm) for arm in by_rank([*_answered(row), *row.errors])],
        findings=findings,
        cut_findings=len(row.findings) - len(findings),
    )
    return replace(shortened(detail), excerpt=text.excerpt)


def _arm(row: Row, arm: str) -> ArmView:
    reasons = [x for x in row.arm_reasons.get(arm, ()) if x not in row.reasons]
    return ArmView(arm, reasons, row.errors.get(arm))
