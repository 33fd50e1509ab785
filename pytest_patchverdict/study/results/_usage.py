"""Requests, tokens, latency and price. What was not reported stays None."""

import re
import statistics
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

from msgspec import Struct

from pytest_patchverdict.providers import JEV_USD_PER_INPUT_TOKEN, Call, resolve_route
from pytest_patchverdict.study.engine import Metrics
from pytest_patchverdict.study.results._types import Result

Number = TypeVar("Number", int, float)

COST_BASIS = "list-price estimate from reported tokens"
_WRITING = re.compile(
    r"written-[0-9a-f]+_\d+"
)  # the item of tests that all of an issue's cases share


class ArmUsage(Struct, kw_only=True):
    """What one model arm used in one pass."""

    runs: int  # that it answered, gated ones included
    requests: int
    completed_requests: int
    unknown_usage_requests: int
    input_tokens: int | None
    output_tokens: int | None
    p50_latency_ms: float | None
    p95_latency_ms: float | None
    cost_usd: float | None  # an estimate, at the route's price
    reported_cost_usd: float | None
    requests_per_1000_runs: float | None
    seconds_per_1000_runs: float | None  # of HTTP time
    usd_per_1000_runs: float | None  # an estimate at Jev's list price, where Jev could stand in

    @property
    def route_usd_per_1000_runs(self) -> float | None:
        return _per_1000(self.cost_usd, self.runs)


def total_metrics(calls: Sequence[Call], wall_s: float | None = None) -> Metrics:
    cost = _known_sum(call.cost_usd for call in calls)
    return Metrics(
        requests=len(calls),
        completed_requests=sum(call.ok for call in calls),
        unknown_usage_requests=sum(call.input_tokens is None for call in calls),
        input_tokens=_known_sum(call.input_tokens for call in calls),
        output_tokens=_known_sum(call.output_tokens for call in calls),
        median_latency_ms=_percentile(_latencies(calls), 50),
        wall_s=wall_s,
        cost_usd=cost,
        cost_basis=None if cost is None else COST_BASIS,
        reported_cost_usd=_known_sum(call.reported_cost_usd for call in calls),
    )


def with_zen_minutes(plan: Mapping[str, int]) -> dict[str, float]:
    """The study's plan also says how long its requests would take on the free route."""
    minutes = round(plan["total_requests"] * resolve_route("zen").min_interval / 60, 1)
    return {**plan, "zen_minutes_at_spacing": minutes}


def arm_usage(result: Result, arm: str) -> ArmUsage | None:
    """None for an arm that sent nothing."""
    calls = [call for call in result.calls if call.item.endswith(f"-{arm}")]
    if arm == "critic":
        calls += [call for call in result.calls if _WRITING.fullmatch(call.item)]
    if calls:
        parts, latencies = [total_metrics(calls)], _latencies(calls)
    else:  # The study's own files tie usage to an arm only in their rows.
        parts = [part for row in result.rows if (part := row.usage.get(arm))]
        latencies = [part.median_latency_ms for part in parts if part.median_latency_ms is not None]
    requests = sum(part.requests for part in parts)
    if not requests:
        return None
    answered = {f"{row.id}-{arm}" for row in result.rows if row.score(arm) is not None}
    if result.cached_answers:  # what an earlier pass paid for would make a run look cheaper
        answered &= {call.item for call in calls}
    runs = len(answered)
    tokens = _known_sum(part.input_tokens for part in parts)
    has_jev_price = arm != "critic" and result.provider != "batch"
    at_jev = tokens * JEV_USD_PER_INPUT_TOKEN if has_jev_price and tokens is not None else None
    return ArmUsage(
        runs=runs,
        requests=requests,
        completed_requests=sum(part.completed_requests for part in parts),
        unknown_usage_requests=sum(part.unknown_usage_requests for part in parts),
        input_tokens=tokens,
        output_tokens=_known_sum(part.output_tokens for part in parts),
        p50_latency_ms=_percentile(latencies, 50),
        p95_latency_ms=_percentile(latencies, 95),
        cost_usd=_known_sum(part.cost_usd for part in parts),
        reported_cost_usd=_known_sum(part.reported_cost_usd for part in parts),
        requests_per_1000_runs=_per_1000(requests, runs),
        seconds_per_1000_runs=_per_1000(sum(latencies) / 1000 if latencies else None, runs),
        usd_per_1000_runs=_per_1000(at_jev, runs),
    )


def _latencies(calls: Iterable[Call]) -> list[float]:
    """Of answered requests only: a quick refusal would flatter the route."""
    return [call.latency_ms for call in calls if call.ok and call.latency_ms is not None]


def _percentile(values: Sequence[float], percent: int) -> float | None:
    if len(values) < 2:
        return values[0] if values else None
    return statistics.quantiles(values, n=100, method="inclusive")[percent - 1]


def _known_sum(values: Iterable[Number | None]) -> Number | None:
    known = [value for value in values if value is not None]
    return sum(known) if known else None


def _per_1000(total: float | None, runs: int) -> float | None:
    return None if total is None or not runs else 1000 * total / runs
