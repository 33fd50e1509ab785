"""What the controller and its workers have in common: the settings, and the guards as fixtures."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import pytest

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._options import OPTIONS, Settings, flag
from pytest_patchverdict.providers import RateGuard, SpendGuard
from pytest_patchverdict.study.engine import Given, read_settings, route_of


class Shared(NamedTuple):
    """What the controller tells its workers."""

    invocation: str
    work_folder: str
    resumed_file: str | None = None
    repeat: int = 1


SHARED = pytest.StashKey[Shared]()
LEDGER = "ledger.sqlite"  # in a pass's work folder
_WORKER_INPUT = "patchverdict"
REMOTE_INPUT = "patchverdict_remote"


def settings_of(config: pytest.Config) -> Settings:
    return read_settings(dict(_given(config)), config.invocation_params.dir)


def _given(config: pytest.Config) -> Iterator[tuple[str, Given]]:
    """The command line outranks the ini section."""
    here = config.invocation_params.dir
    for name in OPTIONS:
        if (value := config.getoption(f"pv_{name}")) is not None:
            yield name, Given(value, flag(name), here)
            continue
        try:
            value = config.getini(f"pv_{name}")
        except (TypeError, ValueError) as error:
            raise InputError(f"pv_{name} in the ini section: {error}") from None
        if value not in (None, "", []):
            yield (
                name,
                Given(value, f"pv_{name}", config.inipath.parent if config.inipath else here),
            )


def is_worker(config: pytest.Config) -> bool:
    return hasattr(config, "workerinput")


def is_remote(worker: Any) -> bool:
    """Whether the worker, as xdist specifies it, may see other files than the controller."""
    return bool(not worker.popen or worker.via or worker.chdir or worker.python)


def shared(config: pytest.Config) -> Shared:
    from_controller = getattr(config, "workerinput", {}).get(_WORKER_INPUT)
    return Shared(*from_controller) if from_controller else config.stash[SHARED]


def open_spend_guard(config: pytest.Config, settings: Settings) -> SpendGuard:
    invocation, folder, *_ = shared(config)
    return SpendGuard(Path(folder) / LEDGER, invocation, settings.max_calls, settings.max_usd)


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
    route = route_of(settings)
    assert route is not None
    return RateGuard(route, settings.lock)
