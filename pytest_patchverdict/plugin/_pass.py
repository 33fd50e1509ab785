"""What a pass is made of, worked out from pytest's options in the same way by every process."""

import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._files import utc_now
from pytest_patchverdict._options import Settings
from pytest_patchverdict.cases import (
    CaseEntry,
    Shard,
    demonstration_cases,
    index_cases,
    is_demonstration,
    select,
)
from pytest_patchverdict.plugin._collection import describe_selection
from pytest_patchverdict.plugin._shared import shared
from pytest_patchverdict.providers import AnswerCache, RateGuard, SpendGuard
from pytest_patchverdict.study.arms import policy
from pytest_patchverdict.study.engine import Judge, Pair, Panel, Record, Row
from pytest_patchverdict.study.results import (
    FORMAT_VERSION,
    WORK,
    Result,
    find_partial,
    read_result,
    weights_of_partial,
)

_SELECTABLE = ("task_id", "repo", "agent")


def _matching(entries: list[CaseEntry], conditions: Sequence[str]) -> list[CaseEntry]:
    """A case must match one of the values given for each field."""
    wanted = defaultdict(set)
    for condition in conditions:
        field, _, value = (part.strip() for part in condition.partition("="))
        if field not in _SELECTABLE or not value:
            fields = ", ".join(_SELECTABLE)
            raise InputError(f"--pv-where takes FIELD=VALUE for {fields}, not {condition!r}")
        known = sorted({getattr(entry.key, field) for entry in entries} - {None})
        if value not in known:
            nearest = ", ".join(get_close_matches(value, known, cutoff=0)) or "none"
            raise InputError(f"--pv-where: no case has the {field} {value!r}; nearest: {nearest}")
        wanted[field].add(value)
    return [x for x in entries if all(getattr(x.key, name) in wanted[name] for name in wanted)]


class PassSetup:
    def __init__(self, config: pytest.Config, settings: Settings) -> None:
        self.settings = settings
        self._config = config
        local = config.invocation_params.dir / "cases"
        self.cases_path = settings.cases or (local if local.is_dir() else demonstration_cases())
        narrowed = [describe_selection(config), *(f"--pv-where {each}" for each in settings.where)]
        self.selection = " ".join(filter(None, narrowed)) or None
        self.shard = None if settings.shard is None else Shard.parse(settings.shard)
        offered = config.hook.pytest_patchverdict_arms(config=config)
        self.panel = Panel(settings, offered=offered)
        self.index = index_cases(self.cases_path)
        if self.panel.route and self.panel.route.batch:  # each round goes on from the last
            with suppress(InputError):
                find_partial(settings.results_dir, self.identity, settings.repeat)
                self.settings = replace(settings, resume=True)
        if settings.resume and not settings.weights:
            begun_with = weights_of_partial(settings.results_dir, self.identity, settings.repeat)
            if begun_with != self.panel.identity["weights"]:
                self.panel = Panel(settings, offered=offered, weights_named=begun_with)
        wanted = _matching(self.index.entries, settings.where)
        self.entries = select(wanted, settings.subset, settings.limit)
        if self.shard:
            self.entries = self.shard.part_of(self.entries)
        self.keys = {entry.key.id: entry.key for entry in self.index.entries}
        self.request: pytest.FixtureRequest | None = None  # of the item that is running
        self.judge = Judge(self.panel, self.index.entries, guards=self._guards)

    @cached_property
    def pairs(self) -> dict[str, Pair]:
        return {pair.name: pair for pair in self.judge.pairs(self.entries)}

    def record(self, pair: Pair) -> Record:
        return self.judge.record(pair)

    def earlier_rows(self) -> dict[str, Row]:
        """What a resumed pass has recorded already."""
        path = shared(self._config).resumed_file
        return {row.id: row for row in read_result(Path(path)).rows} if path else {}

    @property
    def identity(self) -> dict[str, Any]:
        """Passes are repeats, or resume, only when this is equal."""
        return {
            "cases": self.index.digest,
            "subset": self.settings.subset,
            "limit": self.settings.limit,
            "filter": self.selection,
            **({"shard": str(self.shard)} if self.shard else {}),
            **self.panel.identity,
        }

    def blank_result(self) -> Result:
        settings, route = self.settings, self.panel.route
        narrowed = [self.selection, self.shard and f"--pv-shard {self.shard}"]
        return Result(
            format_version=FORMAT_VERSION,
            subset=settings.subset,
            repeat=settings.repeat or 1,
            limit=settings.limit,
            filter=" ".join(filter(None, narrowed)) or None,
            campaign=settings.campaign,
            timestamp=utc_now(),
            label=route.label if route else "offline (no model)",
            mode="code" if route is None else "mock" if route.mode == "mock" else "live",
            provider=settings.provider,
            model=route.model if route else None,
            real_jev=False,
            demonstration=is_demonstration(self.cases_path),
            revealed_tests=settings.reveal_tests,
            arms=list(self.panel.arms),
            settings=self.identity,
            cases_path=self._from_results(self.cases_path),
            checkouts_path=self._from_results(settings.checkouts) if settings.checkouts else None,
            input_hashes=self.index.hashes,
            source_hashes=self.panel.source_hashes,
            call_cap=settings.max_calls,
            policy=policy(),
        )

    def cache(self, repeat: int) -> AnswerCache:
        return AnswerCache(self.settings.results_dir / WORK, self.identity, repeat)

    def _from_results(self, path: Path) -> str:
        return os.path.relpath(path.resolve(), self.settings.results_dir.resolve())

    def _guards(self) -> tuple[SpendGuard, RateGuard, AnswerCache | None]:
        assert self.request is not None
        spend, rate = map(self.request.getfixturevalue, ("pv_spend_guard", "pv_rate_guard"))
        self.request.session.addfinalizer(self.judge.close)
        return spend, rate, self.cache(shared(self.request.config).repeat)
