"""Workers that cannot see the controller's disk.

The controller sends them the settings and the small files, and each case when they ask for it.
It makes every request to a model itself, so one ledger holds the caps and no key leaves it.
"""

import dataclasses
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing
from functools import cached_property, partial
from pathlib import Path
from typing import Any, cast

import msgspec
import pytest

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._options import OPTIONS, Settings, flag
from pytest_patchverdict.cases import AnswerKey, Case, CaseEntry
from pytest_patchverdict.plugin._link import Link, Proxy, pack, serve, unpack
from pytest_patchverdict.plugin._pass import PassSetup
from pytest_patchverdict.plugin._shared import (
    REMOTE_INPUT,
    is_remote,
    open_spend_guard,
    shared,
)
from pytest_patchverdict.providers import Client, RateGuard, SpendGuard
from pytest_patchverdict.study.engine import ARMS, Judge, Pair, Panel, Record, Row

_ENTRIES = list[tuple[AnswerKey, str, str | None]]


class Host:
    """The controller's side. Each remote worker's calls are answered by a thread of its own."""

    def __init__(self, setup: PassSetup, config: pytest.Config) -> None:
        if setup.settings.save_tests:
            raise InputError(f"{flag('save_tests')} would write on the workers' machines; use -n")
        self._setup, self._config = setup, config
        self._entries = {entry.key.id: entry for entry in setup.index.entries}
        self._one_at_a_time = threading.Lock()
        self._opened = ExitStack()
        config.add_cleanup(self._opened.close)
        given = config.invocation_params
        config.invocation_params = dataclasses.replace(given, args=tuple(_joined(given.args)))

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        if not is_remote(node.gateway.spec):
            return
        objects: dict[str, object] = {"host": self}
        if self._setup.panel.needs_model:
            objects["spend"], objects["client"] = self._asking
        channel = node.gateway.newchannel()
        node.workerinput[REMOTE_INPUT] = channel, self._briefing
        threading.Thread(target=serve, args=(channel, objects), daemon=True).start()

    def load(self, case_id: str) -> Case:
        return self._entries[case_id].load()

    def record(self, case_id: str, arm: str) -> Record:
        with self._one_at_a_time:
            return self._setup.record(Pair(self._entries[case_id], arm))

    def earlier_rows(self) -> dict[str, Row]:
        return self._setup.earlier_rows()

    def refuse(self, why: str) -> None:
        self._config.pluginmanager.getplugin("dsession").shouldstop = why

    @cached_property
    def _asking(self) -> tuple[SpendGuard, Client]:
        settings, route = self._setup.settings, self._setup.panel.route
        assert route is not None
        spend = self._opened.enter_context(closing(open_spend_guard(self._config, settings)))
        rate = RateGuard(route, settings.lock)
        cache = self._setup.cache(shared(self._config).repeat)
        client = Client(route, spend, rate, key_file=settings.key_file, cache=cache)
        return spend, self._opened.enter_context(closing(client))

    @cached_property
    def _briefing(self) -> dict[str, Any]:
        setup, panel = self._setup, self._setup.panel
        settings = dataclasses.replace(setup.settings, arms=",".join(panel.arms), scores=())
        files = filter(None, (settings.calibration, settings.weights, *settings.tests))
        entries = [(each.key, each.place, each.problem) for each in setup.index.entries]
        return {
            "settings": pack(dataclasses.asdict(settings)),
            "files": {str(path): path.read_bytes() for path in files},
            "weights": panel.identity["weights"],
            "code": panel.source_hashes,
            "entries": msgspec.json.encode(entries),
            "selected": {entry.key.id for entry in setup.entries},
        }


def _joined(words: tuple[str, ...]) -> Iterator[str]:
    """xdist refuses a word that names a file which it does not copy, so ours become --name=file."""
    with_value = {flag(name) for name, option in OPTIONS.items() if option.kind is not bool}
    rest = map(str, words)
    for word in rest:
        yield f"{word}={next(rest)}" if word in with_value else word


class RemoteSetup(PassSetup):
    """The worker's side. Arms of the user's own run on the controller, which has their files."""

    def __init__(self, config: pytest.Config, link: Link, briefing: dict[str, Any]) -> None:
        self._link = link
        self.settings = _with_files(
            config, Settings(**unpack(briefing["settings"])), briefing["files"]
        )
        if self.settings.checkouts and not self.settings.checkouts.is_dir():
            raise InputError(f"it has no folder of checkouts at {self.settings.checkouts}")
        own = {name: id for name in (self.settings.arms or "").split(",") if name not in ARMS}
        self.panel = Panel(self.settings, offered=[own], weights_named=briefing["weights"])
        if not self.panel.source_hashes.items() <= briefing["code"].items():
            raise InputError("it has another version of Patch Verdict than the controller")
        entries = [
            CaseEntry(
                key, place, None if problem else partial(link.call, "host", "load", key.id), problem
            )
            for key, place, problem in msgspec.json.decode(briefing["entries"], type=_ENTRIES)
        ]
        self.entries = [entry for entry in entries if entry.key.id in briefing["selected"]]
        client = Proxy(link, "client", route=self.panel.route)
        self.judge = Judge(self.panel, entries, client=cast("Client", client))
        config.add_cleanup(self.judge.close)

    def record(self, pair: Pair) -> Record:
        if pair.arm in ARMS:
            return super().record(pair)
        return cast("Record", self._link.call("host", "record", pair.entry.key.id, pair.arm))

    def earlier_rows(self) -> dict[str, Row]:
        return cast("dict[str, Row]", self._link.call("host", "earlier_rows"))


def _with_files(config: pytest.Config, settings: Settings, files: dict[str, bytes]) -> Settings:
    folder = tempfile.TemporaryDirectory(prefix="patchverdict-")
    config.add_cleanup(folder.cleanup)

    def here(path: Path) -> Path:
        copy = Path(tempfile.mkdtemp(dir=folder.name), path.name)
        copy.write_bytes(files[str(path)])
        return copy

    return dataclasses.replace(
        settings,
        calibration=settings.calibration and here(settings.calibration),
        weights=settings.weights and here(settings.weights),
        tests=tuple(map(here, settings.tests)),
    )


class RemoteGuards:
    def __init__(self, link: Link) -> None:
        self._link = link

    @pytest.fixture(scope="session")
    def pv_spend_guard(self) -> SpendGuard:
        """The controller's caps on requests and dollars."""
        return cast("SpendGuard", Proxy(self._link, "spend"))
