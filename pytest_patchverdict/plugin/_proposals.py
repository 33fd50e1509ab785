"""A pass over proposals: each reviewed as an item, then the receipts and the summary."""

import shutil
import uuid
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import msgspec
import pytest
from msgspec.structs import replace

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._files import utc_now, write_json
from pytest_patchverdict._options import Settings
from pytest_patchverdict._text import counted, printable
from pytest_patchverdict.plugin._collection import OUTCOME, item_id
from pytest_patchverdict.plugin._folders import cannot_write, check_writable, shown
from pytest_patchverdict.plugin._plan import Planner
from pytest_patchverdict.plugin._shared import SHARED, Shared, open_spend_guard
from pytest_patchverdict.providers import Call, StopError, plan_requests
from pytest_patchverdict.review import (
    DEFAULT_THRESHOLD,
    QUESTIONS,
    Fixture,
    FixtureSide,
    Reviewed,
    Reviewer,
    check_threshold,
    load_sides,
    review_state,
    review_submission,
    summary_blocks,
    validate,
)
from pytest_patchverdict.study.engine import route_of
from pytest_patchverdict.study.report import render_lines
from pytest_patchverdict.study.results import total_metrics, work_folder


def review(pv_surprise: str | None) -> None:
    if pv_surprise:
        pytest.fail(pv_surprise, pytrace=False)


_REVIEWED = pytest.StashKey[Any]()
_CAPS = ("call_cap", "spend_cap")


class ProposalRunner:
    def __init__(self, settings: Settings, folder: Path) -> None:
        self._settings = settings
        self._threshold = DEFAULT_THRESHOLD if settings.threshold is None else settings.threshold
        check_threshold(self._threshold)
        self.sides = load_sides(folder)[: settings.limit]

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if "pv_surprise" in metafunc.fixturenames:
            ids = [item_id(each.name) for each in self.sides]
            metafunc.parametrize("pv_surprise", self.sides, ids=ids, indirect=True)

    @pytest.fixture
    def pv_surprise(self, request: pytest.FixtureRequest) -> str | None:
        """Reviews the item's proposal, and says so if the verdict is not the expected one."""
        if request.config.getoption("setuponly", False):
            return None
        chosen: FixtureSide = request.param
        name, fixture, side = chosen
        if isinstance(fixture, str):
            pytest.fail(printable(fixture), pytrace=False)
        reviewer = self._reviewer(request)
        stop = reviewer.spend.halted_by() if reviewer else None
        receipt = review_submission(
            fixture.submission(side),
            reviewer,
            self._threshold,
            item=name,
            script=fixture.mock.get(side),
        )
        receipt = replace(receipt, fixture_id=str(fixture.id), arm=side, proposer="fixture")
        expected = fixture.expected[side]
        reviewed = Reviewed(fixture.category, expected, receipt)
        request.node.stash[_REVIEWED] = msgspec.json.encode(reviewed).decode()
        request.node.user_properties += [("verdict", receipt.verdict), ("expected", expected)]
        if receipt.verdict == expected:
            return None
        # The item that met the provider's refusal has failed with the cause, and once is enough.
        if stop and stop.kind not in _CAPS and receipt.verdict == "unavailable":
            pytest.skip(printable(f"the pass stopped: {stop}"))
        return printable(f"expected {expected}, got {receipt.verdict}: {receipt.reason}")

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if call.when == "setup" and _REVIEWED in item.stash:
            setattr(report, OUTCOME, item.stash[_REVIEWED])
        return report

    def _reviewer(self, request: pytest.FixtureRequest) -> Reviewer | None:
        settings = self._settings
        if (route := route_of(settings)) is None:
            return None
        spend, rate = map(request.getfixturevalue, ("pv_spend_guard", "pv_rate_guard"))
        return Reviewer(route, spend, rate, settings.key_file, settings.model is not None)


RECEIPTS_VERSION = 1


class ProposalRecorder:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._invocation = uuid.uuid4().hex
        name = f"proposals_{settings.provider}_{utc_now()[:10]}_{self._invocation[:8]}.json"
        self._path = settings.results_dir / name
        self._reviewed: dict[str, Reviewed] = {}
        self._lines = ["No proposal was reviewed."]

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        try:
            check_writable(self._settings.results_dir)
        except InputError as error:
            raise pytest.UsageError(printable(str(error))) from None
        session.config.stash[SHARED] = Shared(self._invocation, str(work_folder(self._path)))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if outcome := vars(report).pop(OUTCOME, None):
            self._reviewed[report.nodeid] = msgspec.json.decode(outcome, type=Reviewed)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        calls, stop = self._close_ledger(session.config)
        if not self._reviewed:
            return
        reviewed = [each for _, each in sorted(self._reviewed.items())]
        route = route_of(self._settings)
        label = route.label if route else "none, so this is validation alone"
        is_mock = self._settings.provider == "mock"
        self._lines = render_lines(summary_blocks(reviewed, label, is_mock=is_mock))
        if stop:
            self._lines.append(f"Stopped asking ({stop.kind}): {stop}.")
        if not session.exitstatus and any(x.receipt.verdict != x.expected for x in reviewed):
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
        record = {
            "receipts_version": RECEIPTS_VERSION,
            "label": label,
            "metrics": total_metrics(calls),
            "reviews": reviewed,
        }
        try:
            write_json(self._path, record)
            self._lines.append(f"Receipts: {shown(self._path)}")
        except OSError as error:
            self._lines.append(cannot_write(error, self._path))
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        terminalreporter.section("Patch Verdict: proposal review")
        for line in self._lines:
            terminalreporter.line(printable(line))

    def _close_ledger(self, config: pytest.Config) -> tuple[list[Call], StopError | None]:
        found: tuple[list[Call], StopError | None] = [], None
        with (
            suppress(InputError, StopError),
            closing(open_spend_guard(config, self._settings)) as guard,
        ):
            found = guard.calls(), guard.halted_by()
        shutil.rmtree(work_folder(self._path), ignore_errors=True)
        return found


class ProposalPlanner(Planner):
    def __init__(self, settings: Settings, sides: Sequence[FixtureSide]) -> None:
        super().__init__(settings)
        self._sides = sides

    def _lines(self, selected: Sequence[str]) -> Iterator[str]:
        sides = [each for each in self._sides if each.name in selected]
        yield f"{counted(len(sides), 'proposal')}. Nothing was sent."
        if route := route_of(self._settings):
            submissions = (x.submission(side) for _, x, side in sides if isinstance(x, Fixture))
            asked = (("", review_state(x), QUESTIONS) for x in submissions if validate(x).ok)
            yield from self._totals([plan_requests(route, asked)], route)
