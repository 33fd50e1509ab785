"""The fitted weights of the learned arms, and their file."""

import hashlib
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._files import read_json
from pytest_patchverdict.arms._model import Model, log_odds_of
from pytest_patchverdict.stats import Bands

FORMAT_VERSION = 1
SHIPPED = Path(__file__).with_name("weights.json")

Rate = Annotated[float, Meta(gt=0, lt=1)]


class Weights(Struct, frozen=True, kw_only=True, omit_defaults=True):
    weights_version: int
    fitted_on: str = ""
    assumed_rate: Rate = 0.5  # the share of runs that are resolved, when no base rate is given
    base_rate: Rate | None = None
    patch: Model
    # Each of these adds to what is known before it, which it takes as `own_evidence`.
    run: Model
    consensus: Model
    replay: Model
    informed: Model | None = None
    default_bands: dict[str, Bands] = {}  # by arm
    bands_given_rate: dict[str, Bands] = {}

    @property
    def digest(self) -> str:
        """Covers the base rate too, since it changes every score."""
        return hashlib.sha256(msgspec.json.encode(self, order="sorted")).hexdigest()

    @property
    def identity(self) -> dict[str, object]:
        """The settings by which a pass and a calibration name these weights."""
        return {"weights": self.digest[:16], "base_rate": self.base_rate}

    @property
    def rate_shift(self) -> float:
        """Every model is fitted for an agent that resolves half of its runs."""
        return log_odds_of(self.base_rate or self.assumed_rate)

    def bands(self, arm: str) -> Bands:
        bands = self.default_bands if self.base_rate is None else self.bands_given_rate
        return bands.get(arm, Bands())


class _Version(Struct):
    weights_version: int | None = None


def load_weights(path: Path | None = None, base_rate: float | None = None) -> Weights:
    """The weights in the file, or the shipped ones, for an agent that resolves this share."""
    if base_rate is not None and not 0 < base_rate < 1:
        raise InputError(f"the base rate must be between 0 and 1, such as 0.6, not {base_rate:g}")
    path = path or SHIPPED
    version = read_json(path, _Version).weights_version
    if version is None:
        raise InputError(f"{path}: not a weights file; `patchverdict train` writes one")
    if version != FORMAT_VERSION:
        raise InputError(
            f"{path}: weights of version {version} cannot be read, only {FORMAT_VERSION}; "
            "run `patchverdict train` again"
        )
    return msgspec.structs.replace(read_json(path, Weights), base_rate=base_rate)
