"""What was run: its cost, its stops, what code found, and the log of passes."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._text import counted
from pytest_patchverdict.report._document import (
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
from pytest_patchverdict.report._excerpts import clip
from pytest_patchverdict.report._passes import Pass, grouped
from pytest_patchverdict.results import ARCHIVE, ArmUsage, Result, Stop, pass_name, read_result


def cost(passes: Sequence[Pass]) -> Iterator[Block]:
    yield Heading("Requests, time and price")
    used = [
        ([each.title, name], arm.usage)
        for each in passes
        for name, arm in each.summary.arms.items()
        if arm.usage
    ]
    if not used:
        yield Paragraph("No pass sent a request.")
        return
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
    yield Heading("Per 1,000 runs", 3)
    yield Paragraph(
        "The price is an estimate, at Jev's list price whatever the route. "
        "The time is for one request after another, without the route's spacing."
    )
    header = ["Pass", "Arm", "Requests", "HTTP minutes", "List price"]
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
    yield Heading("Stop history")
    stops = [(each.title, stop) for each in passes for stop in _stops(each.result)]
    for result in archived:
        known = [stop for _, stop in stops]
        name = f"{pass_name(result)}, archived"
        stops += [(name, stop) for stop in _stops(result) if stop not in known]
    if not stops:
        yield Paragraph("No stop is on record.")
        return
    yield Paragraph(
        "A stop is no repeat, and adds nothing to the request totals. A dash was not recorded."
    )
    stops.sort(key=lambda pair: pair[1].stopped or "")
    header = ["Pass", "Started", "Stopped", "Class", "Message", "HTTP", "Pairs done"]
    yield Table([*header, "Requests ok"], [[name, *_cells(stop)] for name, stop in stops], 5)


def _stops(result: Result) -> list[Stop]:
    if result.stops:
        return result.stops
    stops = [stop for stop in (result.resumed_after, result.stop) if stop]
    if result.status == "partial" and not result.stop:  # killed, or one of the study's own files
        metrics = result.metrics
        counts = (metrics.requests, metrics.completed_requests) if metrics else (None, None)
        stops.append(Stop(requests=counts[0], completed_requests=counts[1]))
    return stops


def _cells(stop: Stop) -> list[str]:
    words = (stop.started, stop.stopped, stop.failure_class, stop.message)
    return [
        *(clip(text) if text else UNKNOWN for text in words),
        number(stop.http_status, "d"),
        number(stop.completed_pairs, ","),
        f"{number(stop.completed_requests, ',')}/{number(stop.requests, ',')}",
    ]


_REAL_JEV = {True: "yes", False: "no", None: "not recorded"}


def code_rule(passes: Sequence[Pass]) -> Iterator[Block]:
    rows = []
    for judged in _one_for_each_selection([each for each in passes if "code" in each.result.arms]):
        rule, arm = judged.summary.code_rule, judged.summary.arms["code"]
        counts = [f"{count:,}" for count in (arm.answered, rule.accept, rule.reject, rule.unknown)]
        rows.append([judged.result.subset, judged.title, *counts, out_of(arm.correct, arm.decided)])
    if rows:
        yield Heading("The code rule")
        yield Paragraph("The rule asks no model, so one pass stands for all with the same cases.")
        header = ["Subset", "Pass", "Cases", "Accept", "Reject", "Unknown", "Correct among decided"]
        yield Table(header, rows, 2)


def findings(passes: Sequence[Pass]) -> Iterator[Block]:
    rows = []
    for judged in _one_for_each_selection(passes):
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
        yield Table(["Pass", "Finding", "Cases", "Share", "Labelled resolved"], rows, 2)


def log(passes: Sequence[Pass], pages: Mapping[Pass, str]) -> Iterator[Block]:
    yield Heading("Log of passes")
    yield Paragraph("Every pass, oldest first. Each name links to its triage page.")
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
                _REAL_JEV[result.real_jev if result.mode == "live" else False],
                f"{len(result.rows):,}",
                _requests(judged),
                number(result.wall_s, ",.1f"),
            ]
        )
    header = ["Pass", "File", "Time (UTC)", "Campaign", "Status", "Real Jev", "Cases"]
    yield Table([*header, "Requests ok", "Seconds"], rows, 6)


def _requests(judged: Pass) -> str:
    used = [arm.usage for arm in judged.summary.arms.values() if arm.usage]
    return out_of(sum(u.completed_requests for u in used), sum(u.requests for u in used))


def _one_for_each_selection(passes: Sequence[Pass]) -> list[Pass]:
    """The fullest pass over each subset of each set of cases."""
    return [
        max(group, key=lambda each: sum(not row.errors for row in each.result.rows))
        for group in grouped(passes, lambda each: (each.cases, each.result.subset))
    ]
