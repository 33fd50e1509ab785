"""What a pass would send, worked out with no client, key or network."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

import pytest

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._text import counted, printable
from pytest_patchverdict.arms import AskingArm
from pytest_patchverdict.engine import MODEL_ARMS, Pair, Panel, Row
from pytest_patchverdict.plugin._pass import PassSetup
from pytest_patchverdict.plugin._runner import Runner
from pytest_patchverdict.providers import (
    JEV_USD_PER_INPUT_TOKEN,
    Route,
    estimate_input_tokens,
    resolve_route,
)
from pytest_patchverdict.results import find_partial, read_result, restore_rows


def recorded_plan(pairs: Sequence[Pair], panel: Panel) -> dict[str, float]:
    """The result file's `summary.dataset.plan`."""
    requests: Counter[str] = Counter()
    for pair in pairs:
        if panel.route and isinstance(arm := panel.arms[pair.arm], AskingArm):
            with suppress(InputError):
                if arm.asks_about(pair.entry.load().attempt):
                    requests[pair.arm] += panel.route.requests_for(arm.questions)
    return {
        "cases": len({pair.entry.key.id for pair in pairs}),
        **{f"{arm}_requests": requests[arm] for arm in MODEL_ARMS},
        "total_requests": requests.total(),
        "zen_minutes_at_spacing": _minutes(requests.total(), resolve_route("zen")),
    }


def _minutes(requests: int, route: Route) -> float:
    return round(requests * route.min_interval / 60, 1)


class Planner:
    def __init__(self, setup: PassSetup, runner: Runner) -> None:
        self._setup = setup
        self._runner = runner
        self._earlier: Mapping[str, Row] = {}
        settings = setup.settings
        if settings.resume:
            path = find_partial(settings.results_dir, setup.identity, settings.repeat)
            self._earlier = restore_rows(path, read_result(path), setup.keys)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self) -> bool:
        return True

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        terminalreporter.section("Patch Verdict plan")
        for line in self._lines(self._runner.selected):
            terminalreporter.line(printable(line))

    def _lines(self, pairs: Sequence[Pair]) -> Iterator[str]:
        route, settings = self._setup.panel.route, self._setup.settings
        cases = counted(len({pair.entry.key.id for pair in pairs}), "case")
        yield f"{cases}, {counted(len(pairs), 'item')}. Nothing was sent."
        if bad := {pair.entry.key.id for pair in pairs if pair.entry.problem}:
            yield f"{counted(len(bad), 'case')} cannot be read, and would send nothing."
        if route is None:
            yield "The pass is offline: 0 requests, $0."
            return
        yield f"Route: {route.label}."
        requests, tokens = self._count(pairs, route)
        for arm in self._setup.panel.arms:
            if arm in MODEL_ARMS:
                yield f"  {arm}: {counted(requests[arm], 'request')}"
        total = requests.total()
        yield (
            f"Total: {counted(total, 'request')} before any retry, {_minutes(total, route):,} "
            f"minutes at the route's spacing of {route.min_interval:g} s."
        )
        price = tokens * route.usd_per_input_token
        yield (
            f"Estimate: {tokens:,} input tokens, ${price:.4f} on this route "
            f"(${tokens * JEV_USD_PER_INPUT_TOKEN:.4f} at Jev's list price)."
        )
        if price > settings.max_usd:
            yield f"That is over --pv-max-usd={settings.max_usd:g}, so the pass would stop early."
        if settings.max_calls is not None and total > settings.max_calls:
            yield f"That is over --pv-max-calls={settings.max_calls}, so the pass would stop early."

    def _count(self, pairs: Iterable[Pair], route: Route) -> tuple[Counter[str], int]:
        requests: Counter[str] = Counter()
        tokens = 0
        for pair in pairs:
            row = self._earlier.get(pair.entry.key.id)
            answered = row is not None and row.score(pair.arm) is not None
            if not answered and (request := self._setup.judge.request(pair)):
                for questions in route.split(request.questions):
                    requests[pair.arm] += 1
                    tokens += estimate_input_tokens(request.state, questions)
        return requests, tokens
