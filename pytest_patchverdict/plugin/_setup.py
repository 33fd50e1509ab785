"""What a pass is made of, worked out from the settings in the same way by every process."""

import hashlib
import os
from collections.abc import Collection
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._files import utc_now
from pytest_patchverdict.arms import (
    Arm,
    AskingArm,
    Code,
    Consensus,
    Evidence,
    Informed,
    OneCall,
    Staged,
    load_weights,
    policy,
    wording,
)
from pytest_patchverdict.cases import (
    CaseEntry,
    demonstration_cases,
    index_cases,
    is_demonstration,
    select,
)
from pytest_patchverdict.plugin._settings import Settings
from pytest_patchverdict.results import (
    ARMS,
    FORMAT_VERSION,
    MODEL_ARMS,
    Calibration,
    Decider,
    Result,
    best_informed,
    load_calibration,
)

_PACKAGE = Path(__file__).parent.parent
_LEARNED_ARMS = {"evidence", "informed", "consensus", "replay"}
GROUP_ARMS = {"consensus", "replay"}


class Pair(NamedTuple):
    entry: CaseEntry
    arm: str

    @property
    def name(self) -> str:
        return f"{self.entry.key.id}-{self.arm}"


class Setup:
    def __init__(self, settings: Settings, here: Path, selection: str | None) -> None:
        self.settings = settings
        self.selection = selection
        self.route = settings.route
        self.calibration = load_calibration(settings.calibration) if settings.calibration else None
        self.arm_names = _arm_names(settings, self.calibration)
        self.asks_model = not set(self.arm_names).isdisjoint(MODEL_ARMS)
        self.weights = load_weights(settings.weights, settings.base_rate)
        self.arms = {name: self._make_arm(name) for name in self.arm_names}
        local = here / "cases"
        self.cases_path = settings.cases or (local if local.is_dir() else demonstration_cases())
        self.index = index_cases(self.cases_path)
        self.entries = select(self.index.entries, settings.subset, settings.limit)
        self.keys = {entry.key.id: entry.key for entry in self.index.entries}
        if self.calibration:
            self.calibration.check(self.identity)

    @cached_property
    def pairs(self) -> list[Pair]:
        entries = self.entries
        if GROUP_ARMS & self.arms.keys():  # so that an issue's attempts are loaded only once
            entries = sorted(entries, key=lambda entry: entry.key.task_id or "")
        return [Pair(entry, arm) for entry in entries for arm in self.arm_names]

    @cached_property
    def identity(self) -> dict[str, Any]:
        """All that can change a score. Passes are repeats, or resume, only when it is equal."""
        settings, route = self.settings, self.route
        learned = not _LEARNED_ARMS.isdisjoint(self.arm_names)
        replay = [settings.python and str(settings.python), settings.test_command]
        return {
            "cases": self.index.digest,
            "subset": settings.subset,
            "limit": settings.limit,
            "filter": self.selection,
            "arms": self.arm_names,
            "provider": settings.provider,
            "url": route and route.url,
            "model": route and route.model,
            "wording": wording(),
            **(self.weights.identity if learned else dict.fromkeys(self.weights.identity)),
            "reveal_tests": settings.reveal_tests,
            "calibration": settings.calibration and _file_hash(settings.calibration)[:16],
            "replay": replay if "replay" in self.arms else None,
        }

    def decider(self, selected_arms: Collection[str]) -> Decider:
        if self.calibration and self.calibration.arm in selected_arms:
            return Decider(self.calibration.arm, self.calibration.bands)
        arm = best_informed(selected_arms)
        return Decider(arm, self.weights.bands(arm))

    def blank_result(self) -> Result:
        settings, route = self.settings, self.route
        sources = sorted([*_PACKAGE.glob("arms/_*.py"), *_PACKAGE.glob("facts/_*.py")])
        return Result(
            format_version=FORMAT_VERSION,
            subset=settings.subset,
            repeat=settings.repeat or 1,
            limit=settings.limit,
            filter=self.selection,
            campaign=settings.campaign,
            timestamp=utc_now(),
            label=route.label if route else "offline (no model)",
            mode="code" if route is None else "mock" if route.mode == "mock" else "live",
            provider=settings.provider,
            model=route.model if route else None,
            real_jev=False,
            demonstration=is_demonstration(self.cases_path),
            revealed_tests=settings.reveal_tests,
            arms=self.arm_names,
            settings=self.identity,
            cases_path=os.path.relpath(self.cases_path.resolve(), settings.results_dir.resolve()),
            input_hashes=self.index.hashes,
            source_hashes={
                path.relative_to(_PACKAGE).as_posix(): _file_hash(path) for path in sources
            },
            call_cap=settings.max_calls,
            policy=policy(),
        )

    def _make_arm(self, name: str) -> Arm | AskingArm:
        if name == "replay":
            from pytest_patchverdict.replay import Replay, ReplaySettings

            settings = self.settings
            if settings.checkouts and not settings.checkouts.is_dir():
                raise InputError(f"{settings.checkouts}: not a folder of checkouts")
            python = str(settings.python) if settings.python else None
            return Replay(
                self.weights, ReplaySettings(python, settings.test_command, settings.sandbox)
            )
        arms: dict[str, Arm | AskingArm] = {
            "code": Code(),
            "one_call": OneCall(),
            "staged": Staged(),
            "evidence": Evidence(self.weights),
            "informed": Informed(self.weights),
            "consensus": Consensus(self.weights),
        }
        return arms[name]


def _arm_names(settings: Settings, calibration: Calibration | None) -> list[str]:
    offline = settings.provider == "offline"
    if settings.arms is None:
        names = {"code", "evidence"} | (set() if offline else {"one_call", "staged"})
        names |= {calibration.arm} if calibration else set()
    else:
        names = {name.strip() for name in settings.arms.split(",")} - {""}
    if not names or names - set(ARMS):
        raise InputError(f"--pv-arms cannot be {settings.arms!r}; choose from {', '.join(ARMS)}")
    if offline and (asking := sorted(names & set(MODEL_ARMS))):
        raise InputError(f"the arm {asking[0]} asks a model; name one with --pv-provider")
    if calibration and calibration.arm not in names:
        raise InputError(f"the calibration is for the arm {calibration.arm}; add it to --pv-arms")
    if settings.reveal_tests and "informed" not in names:
        raise InputError("--pv-reveal-tests is for the arm informed; add it to --pv-arms")
    return [name for name in ARMS if name in names]


def _file_hash(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
