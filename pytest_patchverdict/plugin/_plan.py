"""What a pass would send, worked out with no client, key or network."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path

import pytest

from pytest_patchverdict import critic
from pytest_patchverdict._errors import InputError
from pytest_patchverdict._options import Settings
from pytest_patchverdict._text import counted, printable
from pytest_patchverdict.plugin._collection import name_in
from pytest_patchverdict.plugin._pass import PassSetup
from pytest_patchverdict.plugin._shared import LEDGER
from pytest_patchverdict.providers import (
    JEV_USD_PER_INPUT_TOKEN,
    Questions,
    RequestPlan,
    Route,
    SpendGuard,
    State,
    plan_requests,
    plan_writing,
)
from pytest_patchverdict.study.arms import AskingArm
from pytest_patchverdict.study.engine import MODEL_ARMS, Pair, Panel, Row
from pytest_patchverdict.study.results import (
    find_partial,
    next_free,
    read_result,
    restore_rows,
    with_zen_minutes,
    work_folder,
)


def recorded_plan(pairs: Sequence[Pair], panel: Panel) -> dict[str, float]:
    """The result file's `summary.dataset.plan`."""
    requests: Counter[str] = Counter()
    for pair in pairs:
        if panel.route and isinstance(arm := panel.arms[pair.arm], AskingArm):
            with suppress(InputError):
                if arm.asks_about(pair.entry.load().attempt):
                    requests[pair.arm] += panel.route.requests_for(arm.questions)
        elif pair.arm == "critic":
            requests[pair.arm] += 1  # at least
    plan = {
        "cases": len({pair.entry.key.id for pair in pairs}),
        **{f"{arm}_requests": requests[arm] for arm in MODEL_ARMS},
        "total_requests": requests.total(),
    }
    return with_zen_minutes(plan)


def _minutes(requests: int, route: Route) -> float:
    return round(requests * route.min_interval / 60, 1)


class Planner(ABC):
    """Takes the place of running the items."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._selected: list[str] = []

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        self._selected = [name for item in session.items if (name := name_in(item.nodeid))]
        return True

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        terminalreporter.section("Patch Verdict plan")
        for line in self._lines(self._selected):
            terminalreporter.line(printable(line))

    @abstractmethod
    def _lines(self, selected: Sequence[str]) -> Iterator[str]: ...

    def _totals(self, plans: Collection[RequestPlan], route: Route) -> Iterator[str]:
        settings, total = self._settings, sum(plan.requests for plan in plans)
        yield (
            f"Total: {counted(total, 'request')} before any retry, {_minutes(total, route):,} "
            f"minutes at the route's spacing of {route.min_interval:g} s."
        )
        if cached := sum(plan.cached for plan in plans):
            yield f"The cache answers {cached:,} more."
        tokens, price = sum(x.input_tokens for x in plans), sum(x.usd or 0 for x in plans)
        cost = f"${price:.4f}" if route.price else "an unknown price"
        at_jev = f" (${tokens * JEV_USD_PER_INPUT_TOKEN:.4f} at Jev's list price)"
        at_jev = "" if route.batch else at_jev
        yield f"Estimate: {tokens:,} input tokens, {cost} on this route{at_jev}."
        if price > settings.max_usd:
            yield f"That is over --pv-max-usd={settings.max_usd:g}, so the pass would stop early."
        if settings.max_calls is not None and total > settings.max_calls:
            yield f"That is over --pv-max-calls={settings.max_calls}, so the pass would stop early."


class CasePlanner(Planner):
    def __init__(self, setup: PassSetup) -> None:
        super().__init__(settings := setup.settings)
        self._setup = setup
        self._earlier: Mapping[str, Row] = {}
        self._ledger: Path | None = None  # has the answers that a kill kept from the rows
        if settings.resume:
            path = find_partial(settings.results_dir, setup.identity, settings.repeat)
            partial = read_result(path)
            self._earlier, self._repeat = restore_rows(path, partial, setup.keys), partial.repeat
            self._ledger = next(work_folder(path).glob(LEDGER), None)
        else:
            self._repeat = next_free(settings.results_dir, setup.blank_result())[0]

    def _lines(self, selected: Sequence[str]) -> Iterator[str]:
        setup, route = self._setup, self._setup.panel.route
        pairs = [setup.pairs[name] for name in selected]
        cases = counted(len({pair.entry.key.id for pair in pairs}), "case")
        yield f"{cases}, {counted(len(pairs), 'item')}. Nothing was sent."
        if bad := {pair.entry.key.id for pair in pairs if pair.entry.problem}:
            yield f"{counted(len(bad), 'case')} cannot be read, and would send nothing."
        if route is None:
            yield "The pass is offline: 0 requests, $0."
            return
        yield f"Route: {route.label}."
        cache = setup.cache(self._repeat)
        with closing(SpendGuard(self._ledger, "plan", 0, 0.0)) as ledger:
            plans = {
                arm: plan_requests(route, self._requests(pairs, arm), cache, ledger)
                for arm, spec in setup.panel.specs.items()
                if spec.needs_model
            }
        if "critic" in plans:
            plans["critic"] = plan_writing(route, self._critic_requests(pairs))
        yield from (f"  {arm}: {counted(plan.requests, 'request')}" for arm, plan in plans.items())
        yield from self._totals(plans.values(), route)
        if "critic" in plans and setup.settings.prove:
            yield "The critic's are typical: a patch may need fewer, and repairs may add more."
        if wanted := setup.settings.write_tests:
            yield f"Not counted: writing {counted(wanted, 'test')} an issue, and repairing them."

    def _due(self, pairs: Iterable[Pair], arm: str) -> Iterator[Pair]:
        for pair in pairs:
            row = self._earlier.get(pair.entry.key.id)
            if pair.arm == arm and not (row and row.is_answered_by(arm)):
                yield pair

    def _requests(self, pairs: Iterable[Pair], arm: str) -> Iterator[tuple[str, State, Questions]]:
        for pair in self._due(pairs, arm):
            if request := self._setup.judge.request(pair):
                yield pair.name, *request

    def _critic_requests(self, pairs: Iterable[Pair]) -> Iterator[int]:
        settings = self._settings
        for entry in (pair.entry for pair in self._due(pairs, "critic")):
            has_code = bool(settings.checkouts or settings.image or entry.key.image)
            with suppress(InputError):
                yield from critic.typical_requests(entry.load().attempt, has_code, settings.prove)
