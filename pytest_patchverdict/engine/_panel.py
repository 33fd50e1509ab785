"""The arms that the settings choose, made ready, with all that their scores depend on."""

import hashlib
from collections.abc import Callable, Collection
from functools import cached_property
from pathlib import Path
from typing import Any

from pytest_patchverdict._errors import InputError
from pytest_patchverdict.arms import load_weights, wording
from pytest_patchverdict.engine._arms import ARMS, ArmSpec, Materials, by_rank
from pytest_patchverdict.engine._calibration import load_calibration
from pytest_patchverdict.engine._settings import Settings
from pytest_patchverdict.engine._verdict import Decider, best_informed

_PACKAGE = Path(__file__).parent.parent


class Panel:
    def __init__(
        self, settings: Settings, *, progress: Callable[[str], None] | None = None
    ) -> None:
        self.settings = settings
        self.route = settings.route
        self.calibration = load_calibration(settings.calibration) if settings.calibration else None
        self.specs = self._choose_arms()
        self.needs_model = any(arm.needs_model for arm in self.specs.values())
        self.needs_peers = any(arm.needs_peers for arm in self.specs.values())
        self.needs_checkout = any(arm.needs_checkout for arm in self.specs.values())
        self.weights = load_weights(settings.weights, settings.base_rate)
        if self.calibration:
            self.calibration.check(self.identity)
        materials = Materials(settings, self.weights, progress)
        self.arms = {name: arm.make(materials) for name, arm in self.specs.items() if arm.make}

    @cached_property
    def identity(self) -> dict[str, Any]:
        """The settings that can change a score, as result files and calibrations record them."""
        settings, route = self.settings, self.route
        is_learned = any("weights" in arm.depends_on for arm in self.specs.values())
        replay = [settings.python and str(settings.python), settings.test_command]
        return {
            "arms": list(self.specs),
            "provider": settings.provider,
            "url": route and route.url,
            "model": route and route.model,
            "wording": wording(),
            **(self.weights.identity if is_learned else dict.fromkeys(self.weights.identity)),
            "reveal_tests": settings.reveal_tests,
            "calibration": settings.calibration and _file_hash(settings.calibration)[:16],
            "replay": replay if self.needs_checkout else None,
        }

    @cached_property
    def source_hashes(self) -> dict[str, str]:
        sources = sorted([*_PACKAGE.glob("arms/_*.py"), *_PACKAGE.glob("facts/_*.py")])
        return {path.relative_to(_PACKAGE).as_posix(): _file_hash(path) for path in sources}

    def decider(self, arms: Collection[str]) -> Decider:
        """How a verdict is reached when these of the arms have run."""
        if self.calibration and self.calibration.arm in arms:
            return Decider(self.calibration.arm, self.calibration.bands)
        arm = best_informed(arms)
        return Decider(arm, self.weights.bands(arm))

    def _choose_arms(self) -> dict[str, ArmSpec]:
        settings, calibration, known = self.settings, self.calibration, ARMS
        if settings.arms is None:
            usable = (arm for arm in known.values() if self.route or not arm.needs_model)
            names = {arm.name for arm in usable if arm.is_default}
            names |= {calibration.arm} & known.keys() if calibration else set()
        else:
            names = {name.strip() for name in settings.arms.split(",")} - {""}
        if not names or names - known.keys():
            choices = ", ".join(known)
            raise InputError(f"--pv-arms cannot be {settings.arms!r}; choose from {choices}")
        if not self.route and (asking := sorted(x for x in names if known[x].needs_model)):
            raise InputError(f"the arm {asking[0]} asks a model; name one with --pv-provider")
        if calibration and calibration.arm not in names:
            arm = calibration.arm
            raise InputError(f"the calibration is for the arm {arm}; add it to --pv-arms")
        if settings.reveal_tests and not any("reveal_tests" in known[x].depends_on for x in names):
            raise InputError("--pv-reveal-tests is for the arm informed; add it to --pv-arms")
        return {name: known[name] for name in by_rank(names)}


def _file_hash(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
