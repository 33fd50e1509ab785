"""The calibration file. This module loads no numerics."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._files import read_json
from pytest_patchverdict.arms import Judgement
from pytest_patchverdict.engine._arms import arm_spec
from pytest_patchverdict.stats import Bands, Scaling

CALIBRATION_VERSION = 1


class Calibration(Struct, frozen=True, kw_only=True):
    calibration_version: int = CALIBRATION_VERSION
    arm: str
    settings: dict[str, Any]  # those that it is tied to
    answered_by: list[str] = []
    marks: list[str] = []  # of the pass that it was fitted on, such as "mock"
    precision: float
    confidence: float
    resolve_rate: float | None = None  # None when it is that of the pass
    scaling: Scaling
    bands: Bands  # on the calibrated probability

    def __post_init__(self) -> None:
        if not arm_spec(self.arm).gives_probability:
            raise ValueError(f"{self.arm!r} is not an arm that gives a probability")

    def rescale(self, judgement: Judgement) -> Judgement:
        if judgement.p is None:
            return judgement
        fields = judgement.fields | {"uncalibrated": judgement.p}
        # A gated case was settled by a fact, which no scaling should soften.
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


class _Version(Struct):
    calibration_version: int | None = None


def load_calibration(path: Path) -> Calibration:
    version = read_json(path, _Version).calibration_version
    if version is None:
        raise InputError(f"{path}: not a file from `patchverdict calibrate`")
    if version > CALIBRATION_VERSION:
        raise InputError(f"{path}: written by a newer version; upgrade pytest-patchverdict")
    return read_json(path, Calibration)
