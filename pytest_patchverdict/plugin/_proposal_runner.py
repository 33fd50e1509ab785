"""Reviews each proposal as an item, in whichever process gets it."""

from collections.abc import Generator
from pathlib import Path
from typing import Any

import msgspec
import pytest
from msgspec.structs import replace

from pytest_patchverdict._text import printable
from pytest_patchverdict.plugin._collection import item_id
from pytest_patchverdict.plugin._runner import OUTCOME
from pytest_patchverdict.plugin._settings import Settings
from pytest_patchverdict.review import (
    DEFAULT_THRESHOLD,
    FixtureSide,
    Reviewed,
    Reviewer,
    check_threshold,
    load_trials,
    review_submission,
)

_REVIEWED = pytest.StashKey[Any]()


class ProposalRunner:
    def __init__(self, settings: Settings, folder: Path) -> None:
        self._settings = settings
        self._threshold = DEFAULT_THRESHOLD if settings.threshold is None else settings.threshold
        check_threshold(self._threshold)
        self.trials = load_trials(folder)[: settings.limit]

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if "pv_surprise" in metafunc.fixturenames:
            ids = [item_id(trial.name) for trial in self.trials]
            metafunc.parametrize("pv_surprise", self.trials, ids=ids, indirect=True)

    @pytest.fixture
    def pv_surprise(self, request: pytest.FixtureRequest) -> str | None:
        """Reviews the item's proposal, and says so if the verdict is not the expected one."""
        trial: FixtureSide = request.param
        name, fixture, side = trial
        if isinstance(fixture, str):
            pytest.fail(printable(fixture), pytrace=False)
        receipt = review_submission(
            fixture.submission(side),
            self._reviewer(request),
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
        if (route := settings.route) is None:
            return None
        spend, rate = map(request.getfixturevalue, ("pv_spend_guard", "pv_rate_guard"))
        return Reviewer(route, spend, rate, settings.key_file, settings.model is not None)
