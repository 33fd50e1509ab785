"""Runs the items, in whichever process gets them, and puts plain data on their reports."""

from collections.abc import Generator
from functools import cached_property
from typing import Any

import msgspec
import pytest

from pytest_patchverdict._text import printable
from pytest_patchverdict.plugin._collection import OUTCOME, item_id, name_in
from pytest_patchverdict.plugin._gates import gate_failure
from pytest_patchverdict.plugin._pass import PassSetup
from pytest_patchverdict.plugin._shared import is_worker
from pytest_patchverdict.providers import PendingError, StopError
from pytest_patchverdict.study.engine import Pair, Row, arm_spec, blank_row, by_rank
from pytest_patchverdict.study.results import total_metrics


def judge(pv_gate_failure: str | None) -> None:
    """The fixture does the judging, so that a missing answer is an error and not a failure."""
    if pv_gate_failure:
        pytest.fail(pv_gate_failure, pytrace=False)


class CaseRunner:
    def __init__(self, setup: PassSetup, config: pytest.Config) -> None:
        self.selected: list[Pair] = []
        self._setup = setup
        self._config = config
        self._only_lists = config.getoption("setuponly", False)
        self._stop: StopError | None = None
        self._outcome: dict[str, Any] | None = None  # the running item's "record" or "stop"

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if "pv_gate_failure" in metafunc.fixturenames:
            pairs = self._setup.pairs
            ids = list(map(item_id, pairs))
            metafunc.parametrize("pv_gate_failure", list(pairs.values()), ids=ids, indirect=True)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        pairs = self._setup.pairs
        names = (name_in(item.nodeid) for item in session.items)
        self.selected = [pairs[name] for name in names if name in pairs]
        arms = by_rank(pair.arm for pair in self.selected) or ["code"]
        self._decider = self._setup.panel.decider(arms)
        self._verdict_arm = self._decider.arm or arms[0]  # whose item carries the verdict
        self._running_arms = [arm for arm in arms if arm_spec(arm).needs_checkout]

    @pytest.hookimpl(tryfirst=True)
    def pytest_fixture_setup(self, request: pytest.FixtureRequest) -> None:
        # As an argument, `request` would have pytest define a new fixture for every item.
        if request.fixturename == "pv_gate_failure":
            self._setup.request = request

    @pytest.fixture
    def pv_gate_failure(self) -> str | None:
        """Judges the item's case with its arm, and gives the reason if it fails the gate."""
        request = self._setup.request
        if self._only_lists or request is None:
            return None
        pair: Pair = request.param
        row = self._earlier.get(pair.entry.key.id)
        if row is None or not row.is_answered_by(pair.arm):
            row = self._run(pair)
        self._describe(pair, row, request)
        if pair.arm in row.errors:
            pytest.fail(printable(row.errors[pair.arm]), pytrace=False)
        if pair.arm != self._verdict_arm:
            return None
        self._decide(pair, row)
        request.node.user_properties.append(("verdict", row.verdict))
        return gate_failure(row, self._setup.settings)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if self._outcome:
            setattr(report, OUTCOME, self._outcome)
            self._outcome = None
            # Answers that were bought ahead are recorded before the pass stops.
            if self._stop and not self._setup.judge.holds_answers:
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
        """What a resumed pass has recorded already. The rest is what the judge may expect."""
        rows = self._setup.earlier_rows()
        if not is_worker(self._config):  # which does not know what items it will be given
            done = {(row.id, arm) for row in rows.values() for arm in row.arm_reasons}
            due = [pair for pair in self.selected if (pair.entry.key.id, pair.arm) not in done]
            self._setup.judge.expect(due)
        return rows

    def _run(self, pair: Pair) -> Row:
        try:
            record = self._setup.record(pair)
        except StopError as stop:
            if not isinstance(stop, PendingError):  # the other items have requests to write too
                self._stop = stop
            self._outcome = {"stop": [stop.kind, str(stop), stop.http_status]}
            raise pytest.skip.Exception(printable(f"the pass stopped: {stop}")) from None
        self._outcome = {"record": msgspec.to_builtins(record)}
        return record.add_to(blank_row(pair.entry.key))

    def _decide(self, pair: Pair, row: Row) -> None:
        """What running the patch showed counts too, though another process may have that item."""
        for arm in self._running_arms:
            if not row.is_answered_by(arm):
                self._setup.judge.record(Pair(pair.entry, arm)).add_to(row)
        self._decider.decide(row)

    def _describe(self, pair: Pair, row: Row, request: pytest.FixtureRequest) -> None:
        """The item's score and usage, for the JSON and JUnit reports."""
        properties = request.node.user_properties
        properties += [("case", row.id), ("arm", pair.arm), ("score", row.score(pair.arm))]
        usage = {"requests": 0}
        if self._setup.panel.specs[pair.arm].needs_model:
            calls = request.getfixturevalue("pv_spend_guard").calls(pair.name)
            usage = msgspec.to_builtins(total_metrics(calls))
        properties.append(("usage", usage))
