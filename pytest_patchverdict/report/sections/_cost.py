"""Requests, tokens, time and price, from the passes' own calls."""

from collections.abc import Iterator, Sequence

from pytest_patchverdict._text import counted
from pytest_patchverdict.report._document import Block, Heading, Paragraph, Table
from pytest_patchverdict.report._numbers import dollars, number, out_of
from pytest_patchverdict.report._passes import Pass
from pytest_patchverdict.results import ArmUsage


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
