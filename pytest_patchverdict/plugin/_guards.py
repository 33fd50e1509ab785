"""The guards as session fixtures. Their state is in files, so that all workers share it."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import pytest

from pytest_patchverdict.engine import Settings
from pytest_patchverdict.plugin._pass import settings_of
from pytest_patchverdict.providers import RateGuard, SpendGuard


class Shared(NamedTuple):
    """What the controller tells its workers."""

    invocation: str
    work_folder: str
    resumed_file: str | None = None


SHARED = pytest.StashKey[Shared]()
_WORKER_INPUT = "patchverdict"


def is_worker(config: pytest.Config) -> bool:
    return hasattr(config, "workerinput")


def shared(config: pytest.Config) -> Shared:
    from_controller = getattr(config, "workerinput", {}).get(_WORKER_INPUT)
    return Shared(*from_controller) if from_controller else config.stash[SHARED]


def open_spend_guard(config: pytest.Config, settings: Settings) -> SpendGuard:
    invocation, folder, _ = shared(config)
    return SpendGuard(
        Path(folder) / "ledger.sqlite", invocation, settings.max_calls, settings.max_usd
    )


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    node.workerinput[_WORKER_INPUT] = tuple(node.config.stash[SHARED])


@pytest.fixture(scope="session")
def pv_spend_guard(pytestconfig: pytest.Config) -> Iterator[SpendGuard]:
    """The caps on requests and dollars."""
    with closing(open_spend_guard(pytestconfig, settings_of(pytestconfig))) as guard:
        yield guard


@pytest.fixture(scope="session")
def pv_rate_guard(pytestconfig: pytest.Config) -> RateGuard:
    """The spacing of requests on the route."""
    settings = settings_of(pytestconfig)
    assert settings.route is not None
    return RateGuard(settings.route, settings.lock)
