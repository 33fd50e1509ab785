"""The calibration file. This module loads no numerics."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import median_low
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._files import read_json
from pytest_patchverdict._text import counted
from pytest_patchverdict.study.arms import Judgement
from pytest_patchverdict.study.engine._arms import arm_spec
from pytest_patchverdict.study.stats import Bands, Scaling, Side

CALIBRATION_VERSION = 1

_WHAT_RUNS = {
    "test_command": "a test command",
    "prove": "the proof",
    "tests": "tests from a file",
    "write_tests": "tests written by a model",
}


class Conditions(Struct, frozen=True, kw_only=True):
    """What shifts an arm's scores though no setting of the arm has changed. None is unknown."""

    rules: str | None = None  # a hash of the code behind the scores
    attempts: int | None = None  # at the usual case's issue
    replay: str | None = None  # what was run


def conditions_of(
    arm: str,
    source_hashes: Mapping[str, str],
    *,
    attempts: Sequence[int],
    replay: Mapping[str, Any] | None,
) -> Conditions:
    """`attempts` has a number for each case. `replay` is the pass's settings, if a patch ran."""
    spec = arm_spec(arm)
    code = sorted(pair for pair in source_hashes.items() if pair[0].startswith(spec.code))
    ran = "nothing"
    if replay is not None:
        command = (replay.get("replay") or [None, None])[1]
        options = {"test_command": command, **(replay.get("replay_options") or {})}
        # Another set of issues has another file of tests, and may have other paths.
        chosen = [name for name, value in options.items() if value and name in _WHAT_RUNS]
        budget = [f"a budget of {options['budget']:g} s"] if options.get("budget") else []
        ran = ", ".join(["the patch", *map(_WHAT_RUNS.__getitem__, chosen), *budget])
    return Conditions(
        rules=hashlib.sha256(repr(code).encode()).hexdigest()[:16],
        attempts=median_low(attempts) if spec.needs_peers and attempts else None,
        replay=ran if spec.needs_checkout else None,
    )


class Calibration(Struct, frozen=True, kw_only=True):
    calibration_version: int = CALIBRATION_VERSION
    arm: str
    settings: dict[str, Any]  # those that it is tied to
    conditions: Conditions = Conditions()
    answered_by: list[str] = []
    marks: list[str] = []  # of the pass that it was fitted on, such as "mock"
    precision: float  # that every certified band has
    accept_precision: float | None = None  # None where it is `precision`
    reject_precision: float | None = None
    confidence: float
    resolve_rate: float | None = None  # None when it is that of the pass
    scaling: Scaling
    bands: Bands  # on the calibrated probability

    def __post_init__(self) -> None:
        if not arm_spec(self.arm).gives_probability:
            raise ValueError(f"{self.arm!r} is not an arm that gives a probability")

    def precision_of(self, side: Side) -> float:
        own = self.accept_precision if side == "accept" else self.reject_precision
        return own or self.precision

    def rescale(self, judgement: Judgement) -> Judgement:
        if judgement.p is None:
            return judgement
        fields = judgement.fields | {"uncalibrated": judgement.p}
        # A patch that changes no source is rejected outright, which no scaling should soften.
        p = 0.0 if fields.get("gate_rejected") else self.scaling.apply(judgement.p)
        return replace(judgement, p=p, fields=fields)

    def check(self, settings: Mapping[str, object]) -> None:
        """Refuse a pass whose scores would not mean what the fitted ones did."""
        differences = [
            f"{name} was {fitted!r} and is now {settings.get(name)!r}"
            for name, fitted in self.settings.items()
            if settings.get(name) != fitted
        ]
        if differences:
            raise InputError(
                f"the calibration of {self.arm} was fitted with other settings: "
                f"{'; '.join(differences)}. Calibrate again on a pass with these settings"
            )

    def doubts(self, now: Conditions) -> Iterator[str]:
        """Why the bands may not keep their precision, though they can still be applied."""
        then, start = self.conditions, f"the calibration of {self.arm} was fitted"
        end = "so its precision may not hold; calibrate again to be sure."
        if then.rules != now.rules:
            yield f"{start} under another version of the scoring rules, {end}"
        if then.attempts and now.attempts and then.attempts != now.attempts:
            had = counted(then.attempts, "attempt")
            yield f"{start} on {had} an issue, and here there are {now.attempts}, {end}"
        if then.replay and then.replay != now.replay:
            yield f"{start} where replay ran {then.replay}, and here it runs {now.replay}, {end}"


class _CalibrationVersion(Struct):
    calibration_version: int | None = None


def load_calibration(path: Path) -> Calibration:
    version = read_json(path, _CalibrationVersion).calibration_version
    if version is None:
        raise InputError(f"{path}: not a file from `patchverdict calibrate`")
    if version > CALIBRATION_VERSION:
        raise InputError(f"{path}: written by a newer version; upgrade pytest-patchverdict")
    return read_json(path, Calibration)
