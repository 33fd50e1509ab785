"""The arms that the settings choose, made ready, with all that their scores depend on."""

import hashlib
from collections.abc import Callable, Collection, Iterable
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._options import Settings, flag, names_in
from pytest_patchverdict.study import examining
from pytest_patchverdict.study.arms import load_weights, shipped_weights, wording
from pytest_patchverdict.study.engine._arms import ARMS, ArmSpec, Materials, arm_spec, by_rank
from pytest_patchverdict.study.engine._calibration import load_calibration
from pytest_patchverdict.study.engine._own import import_arm, own_arms, scores_arms
from pytest_patchverdict.study.engine._settings import route_of
from pytest_patchverdict.study.engine._verdict import Decider, best_informed

if TYPE_CHECKING:
    from pytest_patchverdict.proof import TestsFile

_PACKAGE = Path(__file__).parents[2]
_UNSCORING = (
    "cli/",
    "hook/",
    "plugin/",
    "readers/",
    "render/",
    "review/",
    "demonstration/",
    "study/report/",
)
_REVIEWING = ("openai", "anthropic", "claude-cli", "codex-cli", "batch")  # with the critic unasked
# The first two have a field of their own, and the others do not change what a run shows.
_UNRECORDED = ("python", "test_command", "sandbox", "save_tests")


class Panel:
    """`offered` are functions of the user's own, and `added` are arms to run beside the chosen.

    `weights_named` is the released set of weights that a resumed pass began with. `is_single`
    says that one patch is judged, where the critic is the only model arm by default.
    """

    def __init__(
        self,
        settings: Settings,
        *,
        offered: Iterable[object] = (),
        added: Iterable[str] = (),
        weights_named: object = None,
        progress: Callable[[str], None] | None = None,
        is_single: bool = False,
    ) -> None:
        self.settings = settings
        self.route = route_of(settings)
        self.calibration = load_calibration(settings.calibration) if settings.calibration else None
        self.specs = self._choose_arms(offered, added, is_single)
        self._check_arms()
        self.needs_model = any(arm.needs_model for arm in self.specs.values())
        self.needs_model |= bool(settings.write_tests)
        self.tests = list(map(_read_tests, settings.tests))
        self.needs_peers = any(arm.needs_peers for arm in self.specs.values())
        self.needs_checkout = any(arm.needs_checkout for arm in self.specs.values())
        self.reads_checkout = any(arm.reads_checkout for arm in self.specs.values())
        if settings.weights:
            self.weights = load_weights(settings.weights, settings.base_rate)
        else:
            fitted = self.calibration and self.calibration.settings.get("weights")
            self.weights = shipped_weights(fitted or weights_named, settings.base_rate)
        if self.calibration:
            self.calibration.check(self.identity)
        examiner = cache(lambda: examining.Examiner(settings, list(self.specs), progress))
        materials = Materials(settings, self.weights, examiner)
        self.arms = {name: arm.make(materials) for name, arm in self.specs.items() if arm.make}

    @cached_property
    def identity(self) -> dict[str, Any]:
        """The settings that can change a score, as result files and calibrations record them."""
        settings, route = self.settings, self.route
        is_learned = any("weights" in arm.depends_on for arm in self.specs.values())
        replay = [settings.python and str(settings.python), settings.test_command]
        # What the first release lacked is left out when unused, so that its passes still match.
        newer = {
            "replay_options": self.needs_checkout and self._replay_options(),
            "own_arms": {x.name: _file_hash(x.file)[:16] for x in self.specs.values() if x.file},
        }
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
            **{name: value for name, value in newer.items() if value},
        }

    @cached_property
    def source_hashes(self) -> dict[str, str]:
        """Of all the code that can change a score or a verdict."""
        files = {path.relative_to(_PACKAGE).as_posix(): path for path in _PACKAGE.rglob("*.*")}
        files |= {f"{x.code[0]}{x.file.name}": x.file for x in self.specs.values() if x.file}
        return {
            name: _file_hash(path)
            for name, path in sorted(files.items())
            if not (name.startswith(_UNSCORING) or name.endswith((".pyc", ".pyi")))
        }

    def decider(self, arms: Collection[str]) -> Decider:
        """How a verdict is reached when these of the arms have run."""
        by_proof = self.settings.prove and any(arm_spec(x).needs_checkout for x in arms)
        if self.calibration and self.calibration.arm in arms:
            return Decider(self.calibration.arm, self.calibration.bands, by_proof)
        arm = best_informed(arms)
        return Decider(arm, self.weights.bands(arm or ""), by_proof)

    def _choose_arms(
        self, offered: Iterable[object], added: Iterable[str], is_single: bool
    ) -> dict[str, ArmSpec]:
        settings = self.settings
        listed = {word.strip() for word in (settings.arms or "").split(",")} - {""}
        imported = [import_arm(word) for word in sorted(listed) if ":" in word]
        known = ARMS | own_arms([*offered, *imported])
        scored = scores_arms(settings.scores, known)
        known |= scored
        names = {word.rpartition(":")[2] for word in listed}
        if settings.arms is None:
            # A provider that is named to write tests is not also paid to judge, unasked.
            may_ask = self.route and not settings.write_tests
            usable = (arm for arm in known.values() if may_ask or not arm.needs_model)
            names = {arm.name for arm in usable if arm.is_default}
            if may_ask and settings.provider in _REVIEWING:
                names = {x for x in names if not (is_single and known[x].needs_model)} | {"critic"}
            names |= {self.calibration.arm} & known.keys() if self.calibration else set()
        if not names or names - known.keys():
            raise InputError(
                f"{flag('arms')} cannot be {settings.arms!r}; choose from {', '.join(known)}, "
                "or name a function of your own as MODULE:FUNCTION"
            )
        if settings.prove or settings.tests or settings.write_tests:
            names |= {arm.name for arm in known.values() if arm.needs_checkout}
        return {name: known[name] for name in by_rank({*names, *added, *scored})}

    def _check_arms(self) -> None:
        specs, settings = self.specs.values(), self.settings
        if settings.write_tests and not self.route:
            raise InputError(
                f"{flag('write_tests')} asks a model; name one with {flag('provider')}"
            )
        if self.route and (settings.write_tests or "critic" in self.specs):
            self.route.require_text()
        has_objections = settings.prove and "critic" in self.specs
        if settings.save_tests and not (settings.tests or settings.write_tests or has_objections):
            raise InputError(
                f"{flag('save_tests')} needs {flag('tests')}, {flag('write_tests')}, "
                f"or {flag('prove')} with a {flag('provider')}"
            )
        if not self.route and (asking := sorted(arm.name for arm in specs if arm.needs_model)):
            raise InputError(f"the arm {asking[0]} asks a model; name one with {flag('provider')}")
        if self.calibration and (arm := self.calibration.arm) not in self.specs:
            raise InputError(f"the calibration is for the arm {arm}; add it to {flag('arms')}")
        if self.settings.reveal_tests and not any("reveal_tests" in x.depends_on for x in specs):
            raise InputError(
                f"{flag('reveal_tests')} is for the arm informed; add it to {flag('arms')}"
            )

    def _replay_options(self) -> dict[str, object]:
        settings = self.settings
        options = (
            {name: getattr(settings, name) for name in names_in("proof") if name not in _UNRECORDED}
            | {
                "mount": list(map(str, settings.mount)),
                "env": [
                    variable.partition("=")[0] for variable in settings.env
                ],  # values may be keys
                "tests": "+".join(_file_hash(path)[:16] for path in settings.tests),
            }
        )
        return {name: value for name, value in options.items() if value}


def _read_tests(path: Path) -> "TestsFile":
    from pytest_patchverdict.proof import read_tests

    return read_tests(path)


def _file_hash(path: Path) -> str:
    try:
        return hashlib.sha256(path.read_bytes()).hexdigest()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
