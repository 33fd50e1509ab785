"""Turns the plugin on: checks the settings, then registers the parts that this process needs."""

import gc
import platform
import re
from functools import partial
from typing import Any

import pytest

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._options import Settings, flag
from pytest_patchverdict._text import printable
from pytest_patchverdict.plugin import _shared
from pytest_patchverdict.plugin._collection import Collection
from pytest_patchverdict.plugin._pass import PassSetup
from pytest_patchverdict.plugin._plan import CasePlanner
from pytest_patchverdict.plugin._recorder import Recorder
from pytest_patchverdict.plugin._runner import CaseRunner, judge
from pytest_patchverdict.plugin._shared import REMOTE_INPUT, is_remote, is_worker, settings_of
from pytest_patchverdict.providers import RateGuard, load_key
from pytest_patchverdict.study.engine import route_of

_FOR_CASES = (
    "cases",
    "subset",
    "arms",
    "resume",
    "calibration",
    "gate",
    "min_auroc",
    "where",
    "shard",
    "scores",
    "prove",
)
_ALLOCATIONS_BETWEEN_COLLECTIONS = 20_000
_LISTING_OPTIONS = ("collectonly", "showfixtures", "show_fixtures_per_test", "setuponly")


def start(config: pytest.Config) -> None:
    if config.getoption("help"):
        return
    # Cases, items and rows live to the end, and walking them took an eighth of a large pass.
    config.add_cleanup(partial(gc.set_threshold, *gc.get_threshold()))
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    try:
        parts = _parts(config)
    except InputError as error:
        raise pytest.UsageError(printable(str(error))) from None
    config.pluginmanager.register(_shared)
    for part in parts:
        config.pluginmanager.register(part, f"patchverdict-{type(part).__name__.lower()}")


class Notices:
    def __init__(self, lines: list[str]) -> None:
        self._lines = lines

    @pytest.hookimpl(trylast=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        for line in self._lines:
            terminalreporter.line(printable(f"Note: {line}"), yellow=True)


def _parts(config: pytest.Config) -> list[object]:
    if sent := getattr(config, "workerinput", {}).get(REMOTE_INPUT):
        return _remote_parts(config, *sent)
    settings = settings_of(config)
    if settings.plan:
        config.option.dist = "no"
    return (_proposal_parts if settings.proposals else _case_parts)(config, settings)


def _remote_parts(config: pytest.Config, channel: object, briefing: dict[str, Any]) -> list[object]:
    from pytest_patchverdict.plugin._link import Link
    from pytest_patchverdict.plugin._remote import RemoteGuards, RemoteSetup

    link = Link(channel)
    try:
        setup = RemoteSetup(config, link, briefing)
    except InputError as error:  # if it were raised, xdist would only start the worker again
        link.call(
            "host", "refuse", printable(f"a worker on {platform.node()} cannot judge: {error}")
        )
        config.args = []
        return []
    return [Collection(config, judge), CaseRunner(setup, config), RemoteGuards(link)]


def _case_parts(config: pytest.Config, settings: Settings) -> list[object]:
    setup = PassSetup(config, settings)
    runner = CaseRunner(setup, config)
    parts: list[object] = [Collection(config, judge), runner]
    if is_worker(config):
        return parts
    if settings.plan:
        parts.append(CasePlanner(setup))
    elif _runs_items(config):
        if setup.panel.route and setup.panel.needs_model:
            load_key(setup.panel.route, settings.key_file)
            RateGuard(setup.panel.route, settings.lock)
        parts.append(Recorder(setup))
        may_run = any(x.needs_checkout or x.reads_checkout for x in setup.panel.specs.values())
        if may_run and config.getoption("tx", None):
            from pytest_patchverdict.plugin._schedule import IssuesTogether

            parts.append(IssuesTogether(setup.pairs))
        if _has_remote_workers(config):
            from pytest_patchverdict.plugin._remote import Host

            parts.append(Host(setup, config))
    return [*parts, Notices(_notices(config, setup))]


def _proposal_parts(config: pytest.Config, settings: Settings) -> list[object]:
    from pytest_patchverdict.plugin._proposals import (
        ProposalPlanner,
        ProposalRecorder,
        ProposalRunner,
        review,
    )

    assert settings.proposals is not None
    if unused := [name for name in _FOR_CASES if config.getoption(f"pv_{name}") is not None]:
        raise InputError(f"{flag(unused[0])} is for cases, and cannot go with --pv-proposals")
    runner = ProposalRunner(settings, settings.proposals)
    parts: list[object] = [Collection(config, review), runner]
    route = route_of(settings)
    if settings.plan:
        parts.append(ProposalPlanner(settings, runner.sides))
    elif not is_worker(config) and _runs_items(config):
        if route:
            load_key(route, settings.key_file)
            RateGuard(route, settings.lock)
            if _has_remote_workers(config):
                raise InputError("a model cannot review proposals on remote workers; use -n")
        parts.append(ProposalRecorder(settings))
    return [*parts, Notices(list(route.notices) if route else [])]


def _runs_items(config: pytest.Config) -> bool:
    return not any(config.getoption(name, False) for name in _LISTING_OPTIONS)


def _has_remote_workers(config: pytest.Config) -> bool:
    if not (workers := config.getoption("tx", None)):
        return False
    from execnet import XSpec

    return any(is_remote(XSpec(re.sub(r"^\d+\*", "", each))) for each in workers)


def _notices(config: pytest.Config, setup: PassSetup) -> list[str]:
    settings, notices = setup.settings, list(setup.index.warnings)
    if settings.concurrency > 1 and config.getoption("tx", None):
        notices.append("--pv-concurrency has no effect with workers: each sends one at a time.")
    if not setup.entries and settings.subset != "all" and not setup.shard:
        notices.append(f"no case is in the subset {settings.subset}; `split` and `zen` set that.")
    return [*notices, *setup.judge.notices(setup.entries)]
