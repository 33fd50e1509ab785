"""What was run: its cost, its stops, what code found, and the log of passes."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import get_args

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._text import counted
from pytest_patchverdict.findings import INTEGRITY_CODES
from pytest_patchverdict.study.engine import MODEL_ARMS, Row, Verdict
from pytest_patchverdict.study.report._document import (
    UNKNOWN,
    Block,
    Heading,
    Link,
    Paragraph,
    Table,
    dollars,
    number,
    out_of,
    percent,
)
from pytest_patchverdict.study.report._excerpts import clip
from pytest_patchverdict.study.report._passes import Pass, fullest, without_repeats
from pytest_patchverdict.study.results import (
    ARCHIVE,
    ArmUsage,
    Result,
    Stop,
    pass_name,
    read_result,
)

_REAL_JEV = {True: "yes", False: "no", None: "not recorded"}


def cost(passes: Sequence[Pass]) -> Iterator[Block]:
    used = [
        ([each.title, name], arm.usage)
        for each in passes
        for name, arm in each.summary.arms.items()
        if arm.usage
    ]
    if not used:
        return
    yield Heading("Requests, time and price")
    yield Paragraph(
        "Tokens are as the provider reported them. Latency is the HTTP time of answered requests. "
        "A dash is unknown: a missing cost is no receipt for a free call."
    )
    header = ["Pass", "Arm", "Requests ok", "Tokens in", "Tokens out", "p50 ms", "p95 ms"]
    header += ["Estimated cost", "Reported cost"]
    yield Table(header, [[*names, *_totals(usage)] for names, usage in used], 2)
    if unknown := sum(usage.unknown_usage_requests for _, usage in used):
        yield Paragraph(
            f"Tokens and prices leave out {counted(unknown, 'request')} of unknown usage."
        )
    if cached := sum(each.result.cached_answers for each in passes):
        yield Paragraph(f"They leave out {counted(cached, 'answer')} that earlier passes bought.")
    yield Heading("Per 1,000 runs", 3)
    yield Paragraph(
        "Prices are estimates from the tokens, at the route's own list price and at Jev's. "
        "The time is for one request after another, without the route's spacing."
    )
    header = ["Pass", "Arm", "Requests", "HTTP minutes", "At this route's price", "At Jev's price"]
    yield Table(header, [[*names, *_per_1000(usage)] for names, usage in used], 2)


def _totals(usage: ArmUsage) -> list[str]:
    return [
        out_of(usage.completed_requests, usage.requests),
        number(usage.input_tokens, ","),
        number(usage.output_tokens, ","),
        number(usage.p50_latency_ms, ",.0f"),
        number(usage.p95_latency_ms, ",.0f"),
        dollars(usage.cost_usd),
        dollars(usage.reported_cost_usd),
    ]


def _per_1000(usage: ArmUsage) -> list[str]:
    seconds = usage.seconds_per_1000_runs
    return [
        number(usage.requests_per_1000_runs, ",.0f"),
        number(seconds and seconds / 60, ",.1f"),
        dollars(usage.route_usd_per_1000_runs),
        dollars(usage.usd_per_1000_runs),
    ]


def read_archives(passes: Sequence[Pass], warn: Callable[[str], None]) -> list[Result]:
    """The archived stops beside the passes, of the same provider and subset as one of them."""
    reported = {(each.result.provider, each.result.subset) for each in passes}
    folders: set[Path] = {each.path.resolve().parent / ARCHIVE for each in passes}
    archived = []
    for path in sorted(path for folder in folders for path in folder.glob("*.json")):
        try:
            archived.append(read_result(path))
        except InputError as error:
            warn(f"{error}; left out of the stop history")
    return [result for result in archived if (result.provider, result.subset) in reported]


def stop_history(passes: Sequence[Pass], archived: Sequence[Result]) -> Iterator[Block]:
    histories = {each.title: (each.result, _stops(each.result)) for each in passes}
    for result in sorted(archived, key=lambda each: each.timestamp):
        known = [stop for _, stops in histories.values() for stop in stops]
        name = f"{pass_name(result)}, archived"
        earlier = histories.get(name, (result, []))[1]
        histories[name] = result, [*earlier, *(x for x in _stops(result) if x not in known)]
    rows = [[name, *row] for name, each in histories.items() for row in _stop_rows(*each)]
    if not rows:
        return
    yield Heading("Stop history")
    yield Paragraph(
        "Each line is one sitting of a pass that stopped early. A paired run is one that every "
        "model arm has answered. A stop is no repeat, and its requests are counted only once in "
        "the totals above. A dash was not recorded."
    )
    header = ["Pass", "Started", "Stopped", "Cause", "Message", "HTTP", "Paired runs"]
    yield Table([*header, "Paired so far", "Requests ok", "Requests ok so far"], rows, 5)


def _stop_rows(result: Result, stops: Sequence[Stop]) -> Iterator[list[str]]:
    sittings = [(stop, _paired_runs(result, stop)) for stop in stops]
    if stops and result.status == "complete":
        last = Stop(failure_class="finished", stopped=result.timestamp)
        if result.metrics and None not in (x.requests for x in stops):
            sent, answered = _requests_of(stops)
            last.requests = result.metrics.requests - sent
            last.completed_requests = result.metrics.completed_requests - answered
        sittings.append((last, sum(_is_paired(result, row) for row in result.rows)))
    before = 0
    for count, (stop, paired) in enumerate(sittings, 1):
        words = (stop.started, stop.stopped, stop.failure_class, stop.message)
        sent, answered = _requests_of([each for each, _ in sittings[:count]])
        yield [
            *(clip(text) if text else UNKNOWN for text in words),
            number(stop.http_status, "d"),
            number(None if paired is None else paired - before, "+,"),
            number(paired, ","),
            out_of(stop.completed_requests or 0, stop.requests or 0),
            out_of(answered, sent),
        ]
        before = before if paired is None else paired


def _requests_of(stops: Sequence[Stop]) -> tuple[int, int]:
    return sum(x.requests or 0 for x in stops), sum(x.completed_requests or 0 for x in stops)


def _is_paired(result: Result, row: Row) -> bool:
    asked = [arm for arm in result.arms if arm in MODEL_ARMS] or result.arms
    return all(map(row.is_answered_by, asked))


def _paired_runs(result: Result, stop: Stop) -> int | None:
    """By the end of the sitting. Our stops count each arm's answer apart, unlike the study's."""
    if result.format_version is None and stop.completed_pairs is not None:
        return stop.completed_pairs
    paired = [row for row in result.rows if _is_paired(result, row)]
    if result.status == "partial" and result.stop in (stop, None):
        return len(paired)
    if not (stop.stopped and result.calls and result.format_version):
        return None
    later = {call.item for call in result.calls if (call.started or "") > stop.stopped}
    return sum(later.isdisjoint(f"{row.id}-{arm}" for arm in result.arms) for row in paired)


def _stops(result: Result) -> list[Stop]:
    if result.stops:
        return result.stops
    stops = [stop for stop in (result.resumed_after, result.stop) if stop]
    if result.status == "partial" and not result.stop:  # killed, or one of the study's own files
        metrics = result.metrics
        counts = (metrics.requests, metrics.completed_requests) if metrics else (None, None)
        stops.append(Stop(requests=counts[0], completed_requests=counts[1]))
    return stops


def code_rule(passes: Sequence[Pass]) -> Iterator[Block]:
    rows = []
    for judged in fullest([each for each in passes if "code" in each.summary.arms]):
        rule, arm = judged.summary.code_rule, judged.summary.arms["code"]
        counts = arm.answered, rule.accept, rule.resolved_accepts, rule.reject, rule.unknown
        cells = [number(count, ",") for count in counts]
        rows.append([judged.result.subset, judged.title, *cells, out_of(arm.correct, arm.decided)])
    if rows:
        yield Heading("The code rule")
        yield Paragraph(
            "What the code arm answered. These are its answers and not the verdicts, unless it is "
            "the deciding arm. It asks no model, so it is shown once for each set of cases."
        )
        header = ["Subset", "Pass", "Cases", "Accept", "Resolved accepts", "Reject", "Unknown"]
        yield Table([*header, "Correct among decided"], rows, 2)


def proof(passes: Sequence[Pass]) -> Iterator[Block]:
    rows = []
    for judged in without_repeats(passes):
        checks = Counter((x.name, x.outcome) for row in judged.result.rows for x in row.proof or ())
        for name in dict.fromkeys(name for name, _ in checks):
            counts = (f"{checks[name, outcome]:,}" for outcome in ("passed", "failed", "unknown"))
            rows.append([judged.title, name, *counts])
    if rows:
        yield Heading("The proof")
        yield Paragraph(
            "The patches were run in a sandbox. The proof asks whether a patch can be merged as "
            "it stands, while a label says whether it passes the hidden tests, so they may differ."
        )
        verdicts = [row for each in without_repeats(passes) for row in _proof_verdicts(each)]
        yield Table(["Pass", "Verdict", "Cases", "Share", "Labelled resolved"], verdicts, 2)
        yield Table(["Pass", "Check", "Passed", "Failed", "Unknown"], rows, 2)


def _proof_verdicts(judged: Pass) -> Iterator[list[str]]:
    proved = [row for row in judged.result.rows if row.proof_verdict]
    for verdict in get_args(Verdict) if proved else ():
        labels = [row.resolved for row in proved if row.proof_verdict == verdict]
        resolved = out_of(labels.count(True), len(labels) - labels.count(None))
        share = percent(len(labels) / len(proved))
        yield [judged.title, verdict, f"{len(labels):,}", share, resolved]


def findings(passes: Sequence[Pass]) -> Iterator[Block]:
    rows = []
    for judged in fullest(passes):
        outcomes = Counter(
            (code, row.resolved)
            for row in judged.result.rows
            for code in {finding.code for finding in row.findings}
        )
        for code, count in judged.summary.findings.items():
            share = percent(count / judged.summary.dataset.cases)
            resolved = out_of(outcomes[code, True], count - outcomes[code, None])
            rows.append([judged.title, code, f"{count:,}", share, resolved])
    if rows:
        yield Heading("Findings")
        text = "A finding is a fact about a patch or its run that a reviewer would want to know."
        if blocking := sorted(INTEGRITY_CODES.intersection(code for _, code, *_ in rows)):
            text += f" These keep a case from being accepted: {', '.join(blocking)}."
        yield Paragraph(text)
        yield Table(["Pass", "Finding", "Cases", "Share", "Labelled resolved"], rows, 2)


def log(passes: Sequence[Pass], pages: Mapping[Pass, str]) -> Iterator[Block]:
    yield Heading("Log of passes")
    yield Paragraph("Every pass, oldest first.")
    rows: list[list[str | Link]] = []
    for judged in sorted(passes, key=lambda each: each.result.timestamp):
        result = judged.result
        rows.append(
            [
                Link(judged.title, pages[judged]),
                judged.path.name,
                result.timestamp or UNKNOWN,
                result.campaign or UNKNOWN,
                result.status + (", resumed" if result.resumed_after else ""),
                _real_jev(result),
                f"{judged.summary.dataset.cases:,}",
                _requests(judged),
                number(result.wall_s, ",.1f"),
            ]
        )
    header = ["Triage page", "File", "Time (UTC)", "Campaign", "Status", "Real Jev", "Cases"]
    yield Table([*header, "Requests ok", "Seconds"], rows, 6)


def _real_jev(result: Result) -> str:
    if result.mode == "code":  # nothing was asked
        return UNKNOWN
    return _REAL_JEV[result.real_jev if result.mode == "live" else False]


def _requests(judged: Pass) -> str:
    used = [arm.usage for arm in judged.summary.arms.values() if arm.usage]
    return out_of(sum(u.completed_requests for u in used), sum(u.requests for u in used))
