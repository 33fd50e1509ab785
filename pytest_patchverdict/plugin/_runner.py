"""Runs the items, in whichever process gets them, and puts plain data on their reports."""

from collections.abc import Generator, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import pytest

from pytest_patchverdict._text import printable
from pytest_patchverdict.plugin._asker import Asker
from pytest_patchverdict.plugin._batches import Batches
from pytest_patchverdict.plugin._collection import item_id, name_in
from pytest_patchverdict.plugin._gates import gate_failure
from pytest_patchverdict.plugin._guards import is_worker, shared
from pytest_patchverdict.plugin._judge import Judge
from pytest_patchverdict.plugin._setup import Pair, Setup
from pytest_patchverdict.providers import Client, Reply, StopError
from pytest_patchverdict.results import MODEL_ARMS, Row, blank_row, read_result, total_metrics

# A report carries at most one of "record" and "stop" under this attribute.
OUTCOME = "patchverdict"
_OUTCOME = pytest.StashKey[dict[str, Any]]()


class Runner:
    def __init__(self, setup: Setup, config: pytest.Config) -> None:
        self.judge = Judge(setup)
        self.selected: list[Pair] = []
        self._setup = setup
        self._config = config
        self._asker: Asker | None = None
        self._stop: StopError | None = None

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if "pv_gate_failure" in metafunc.fixturenames:
            pairs = self._setup.pairs
            ids = [item_id(pair.name) for pair in pairs]
            metafunc.parametrize("pv_gate_failure", pairs, ids=ids, indirect=True)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        pairs = {pair.name: pair for pair in self._setup.pairs}
        names = (name_in(item.nodeid) for item in session.items)
        self.selected = [pairs[name] for name in names if name in pairs]
        self._decider = self._setup.decider({pair.arm for pair in self.selected} or {"code"})

    @pytest.fixture
    def pv_gate_failure(self, request: pytest.FixtureRequest) -> str | None:
        """Judges the item's case with its arm, and gives the reason if it fails the gate."""
        pair: Pair = request.param
        row = self._answered_earlier(pair) or self._run(pair, request)
        self._describe(pair, row, request)
        if pair.arm in row.errors:
            pytest.fail(printable(row.errors[pair.arm]), pytrace=False)
        if self._setup.settings.gate is None or pair.arm != self._decider.arm:
            return None
        self._decider.decide(row)
        return gate_failure(row, self._setup)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if call.when == "setup" and _OUTCOME in item.stash:
            setattr(report, OUTCOME, item.stash[_OUTCOME])
            del item.stash[_OUTCOME]
            # Answers that were bought ahead are recorded before the pass stops.
            if self._stop and self._asker and self._asker.is_idle:
                item.session.shouldstop = printable(str(self._stop))
        return report

    @pytest.hookimpl(optionalhook=True)
    def pytest_json_runtest_metadata(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> dict[str, object]:
        ours = call.when == "setup" and name_in(item.nodeid)
        return dict(item.user_properties) if ours else {}

    @cached_property
    def _earlier(self) -> dict[str, Row]:
        """What the earlier invocations of a resumed pass recorded."""
        path = shared(self._config).resumed_file
        return {row.id: row for row in read_result(Path(path)).rows} if path else {}

    @cached_property
    def _batches(self) -> Batches:
        return Batches(self._upcoming(), lambda pair: self.judge.judge(pair, lambda _: None))

    def _upcoming(self) -> Iterator[Pair]:
        """A worker does not know which items it will be given, so it cannot work ahead."""
        pairs = () if is_worker(self._config) else self.selected
        return (pair for pair in pairs if not self._answered_earlier(pair))

    def _open_asker(self, request: pytest.FixtureRequest) -> Asker:
        route, settings = self._setup.route, self._setup.settings
        assert route is not None
        spend, rate = map(request.getfixturevalue, ("pv_spend_guard", "pv_rate_guard"))
        client = Client(route, spend, rate, key_file=settings.key_file)
        asker = Asker(client, self.judge.request, self._upcoming(), settings.concurrency)
        request.session.addfinalizer(asker.close)
        return asker

    def _answered_earlier(self, pair: Pair) -> Row | None:
        row = self._earlier.get(pair.entry.key.id)
        return row if row and row.score(pair.arm) is not None else None

    def _run(self, pair: Pair, request: pytest.FixtureRequest) -> Row:
        def reply_to(pair: Pair) -> Reply | None:
            self._asker = self._asker or self._open_asker(request)
            return self._asker.reply_to(pair)

        try:
            record = self._batches.take(pair) or self.judge.judge(pair, reply_to)
        except StopError as stop:
            self._stop = stop
            request.node.stash[_OUTCOME] = {"stop": [stop.kind, str(stop), stop.http_status]}
            raise pytest.skip.Exception(printable(f"the pass stopped: {stop}")) from None
        request.node.stash[_OUTCOME] = {"record": msgspec.to_builtins(record)}
        return record.add_to(blank_row(pair.entry.key))

    def _describe(self, pair: Pair, row: Row, request: pytest.FixtureRequest) -> None:
        """The item's score and usage, for the JSON and JUnit reports."""
        properties = request.node.user_properties
        properties += [("case", row.id), ("arm", pair.arm), ("score", row.score(pair.arm))]
        usage = {"requests": 0}
        if pair.arm in MODEL_ARMS:
            calls = request.getfixturevalue("pv_spend_guard").calls(pair.name)
            usage = msgspec.to_builtins(total_metrics(calls))
        properties.append(("usage", usage))
