"""The triage page: a light table of all cases, and each case's text parsed only when opened."""

from collections.abc import Iterator, Sequence
from functools import cache

from msgspec import Struct
from msgspec.structs import replace

from pytest_patchverdict._errors import InputError
from pytest_patchverdict.cases import CaseEntry
from pytest_patchverdict.engine import ARMS, Row
from pytest_patchverdict.facts import INTEGRITY_CODES, Finding
from pytest_patchverdict.report._case_source import CaseSource
from pytest_patchverdict.report._excerpts import Excerpt, clip, excerpt
from pytest_patchverdict.report._html import stream_page
from pytest_patchverdict.report._passes import Pass
from pytest_patchverdict.results import marks, missing_band

# In characters. The page's room is shared out evenly, so that it opens quickly at any size.
_PAGE_ROOM = 50_000_000
_MAX_CASE_ROOM = 80_000
_MAX_TITLE = 160
_MAX_FINDINGS = 40


class Listing(Struct, kw_only=True):
    """A line of the table."""

    id: str
    title: str
    verdict: str
    probability: float | None
    best: bool
    codes: list[str]
    last_test: str | None
    resolved: bool | None
    task: str
    repo: str
    agent: str


class ArmView(Struct):
    arm: str
    score: float | str | None
    reasons: list[str]
    error: str | None


class Detail(Struct, kw_only=True):
    """What an opened case adds to its listing."""

    reasons: list[str]
    deciding_arm: str | None
    arms: list[ArmView]
    findings: list[Finding]
    cut_findings: int
    excerpt: Excerpt | None


class TriagePages:
    """Passes over the same cases share the work of reading them."""

    def __init__(self) -> None:
        self._excerpt = cache(_load_excerpt)

    def page(self, judged: Pass, source: CaseSource) -> Iterator[str]:
        rows = judged.result.rows
        entries = {entry.key.id: entry for entry in source.index.entries} if source.index else {}
        room = min(_MAX_CASE_ROOM, _PAGE_ROOM // max(1, len(rows)))
        details = [self._detail(row, entries.get(row.id), room) for row in rows]
        caveats = [source.caveat, missing_band(judged.result)]
        return stream_page(
            "triage",
            scripts=("dom.js", "case.js", "table.js"),
            title=judged.title,
            about=_about(judged),
            notices=[*marks(judged.result).values(), *filter(None, caveats)],
            listings=list(map(_listing, rows, details)),
            details=details,
            integrity_codes=sorted(INTEGRITY_CODES),
        )

    def _detail(self, row: Row, entry: CaseEntry | None, room: int) -> Detail:
        findings = tuple(_serious_first(row.findings)[:_MAX_FINDINGS])
        arms = [arm for arm in ARMS if row.score(arm) is not None or arm in row.errors]
        return Detail(
            reasons=list(map(clip, row.reasons)),
            deciding_arm=row.deciding_arm,
            arms=[_arm(row, arm) for arm in arms],
            findings=list(map(_clipped, findings)),
            cut_findings=len(row.findings) - len(findings),
            excerpt=self._excerpt(entry, findings, room) if entry else None,
        )


def _load_excerpt(entry: CaseEntry, findings: Sequence[Finding], room: int) -> Excerpt | None:
    try:
        return excerpt(entry.load().attempt, findings, room)
    except InputError:  # its row already records the error
        return None


def _about(judged: Pass) -> str:
    result = judged.result
    by = result.deciding_arm and f"verdicts by {result.deciding_arm}"
    return " · ".join(filter(None, [judged.title, by, result.timestamp[:10]]))


def _listing(row: Row, detail: Detail) -> Listing:
    return Listing(
        id=clip(row.id),
        title=_title(detail.excerpt.issue.text) if detail.excerpt else "",
        verdict=row.verdict or "none",
        probability=row.probability,
        best=bool(row.best),
        codes=list(dict.fromkeys(clip(finding.code) for finding in _serious_first(row.findings))),
        last_test=row.last_test,
        resolved=row.resolved,
        task=clip(row.task_id or ""),
        repo=clip(row.repo or ""),
        agent=clip(row.agent or ""),
    )


def _title(issue: str) -> str:
    line = issue.partition("\n")[0].strip("# ")
    return line if len(line) <= _MAX_TITLE else f"{line[:_MAX_TITLE]}…"


def _serious_first(findings: Sequence[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: finding.code not in INTEGRITY_CODES)


def _arm(row: Row, arm: str) -> ArmView:
    reasons = [clip(reason) for reason in row.arm_reasons.get(arm, ()) if reason not in row.reasons]
    error = row.errors.get(arm)
    return ArmView(
        arm, row.code if arm == "code" else row.score(arm), reasons, error and clip(error)
    )


def _clipped(finding: Finding) -> Finding:
    return replace(
        finding,
        code=clip(finding.code),
        message=clip(finding.message),
        path=finding.path and clip(finding.path),
        place=clip(finding.place),
    )
