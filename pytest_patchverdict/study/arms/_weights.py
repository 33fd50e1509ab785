"""The logistic models of the learned arms, which score without numpy, and their file."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._files import read_json
from pytest_patchverdict.study.arms.features._catalogue import FEATURES
from pytest_patchverdict.study.arms.features._feature import Measures
from pytest_patchverdict.study.stats import Bands

Number = Annotated[float, Meta(ge=-1000, le=1000)]

CONTEXT = "Context:"  # opens a reason that is about the issue and not the patch

_MAX_REASONS = 4
_MAX_CONTEXT = 2
_WORTH_SAYING = 0.05  # in log-odds; about one point of probability


class Term(Struct, frozen=True, array_like=True):
    weight: Number
    usual: Number  # the scaled value at which the feature moves nothing


class Model(Struct, frozen=True, kw_only=True):
    intercept: Number
    # An agent's resolve rate partly shows in its features already, so this is mostly under 1.
    rate_weight: Number = 1.0
    terms: dict[str, Term]

    def __post_init__(self) -> None:
        if unknown := sorted(self.terms.keys() - FEATURES.keys()):
            raise ValueError(f"unknown feature `{unknown[0]:.60}`; run `patchverdict train` again")

    def pushes(self, measures: Measures) -> dict[str, float]:
        """How far each measured feature moves the log-odds."""
        return {
            name: term.weight * (FEATURES[name].scale(measures[name]) - term.usual)
            for name, term in self.terms.items()
            if name in measures
        }

    def log_odds(self, measures: Measures, rate_shift: float = 0.0) -> float:
        pushes = self.pushes(measures).values()
        return self.intercept + self.rate_weight * rate_shift + math.fsum(pushes)

    def with_terms_of(self, base: "Model") -> "Model":
        """For the reasons of a model that takes the base's log-odds as `own_evidence`."""
        slope = self.terms["own_evidence"].weight
        inherited = {name: Term(slope * x.weight, x.usual) for name, x in base.terms.items()}
        return Model(intercept=self.intercept, terms=inherited | self.terms)

    def reasons(self, measures: Measures) -> tuple[str, ...]:
        """The topics that moved the score most, each in the words of its strongest feature."""
        topics: dict[str, dict[str, float]] = defaultdict(dict)
        for name, push in self.pushes(measures).items():
            topics[FEATURES[name].topic][name] = push
        reasons, context = [], []
        for pushes in sorted(topics.values(), key=lambda pushes: -abs(sum(pushes.values()))):
            total = sum(pushes.values())
            if abs(total) >= _WORTH_SAYING and (phrase := self._phrase(pushes, measures)):
                if FEATURES[next(iter(pushes))].is_context:
                    effect = "raises" if total > 0 else "lowers"
                    context.append(f"{CONTEXT} {phrase}, which {effect} the score.")
                else:
                    reasons.append(f"{'For' if total > 0 else 'Against'}: {phrase}.")
        return (*reasons[:_MAX_REASONS], *context[:_MAX_CONTEXT])

    def _phrase(self, pushes: Mapping[str, float], measures: Measures) -> str | None:
        direction = math.copysign(1, sum(pushes.values()))
        for name in sorted(pushes, key=lambda name: -direction * pushes[name]):
            phrase = FEATURES[name].describe(measures[name], self.terms[name].usual)
            if phrase and direction * pushes[name] > 0:
                return phrase
        return None


class _TemperedModel(Model, frozen=True, kw_only=True):
    """All that it reads from the diff, taken together, moves the log-odds less than the limit."""

    limit: float

    def pushes(self, measures: Measures) -> dict[str, float]:
        pushes = super().pushes(measures)
        look = math.fsum(push for name, push in pushes.items() if not FEATURES[name].is_context)
        scale = math.tanh(look / self.limit) * self.limit / look if look else 1
        return {x: push if FEATURES[x].is_context else push * scale for x, push in pushes.items()}


def probability(log_odds: float) -> float:
    return (1 + math.tanh(log_odds / 2)) / 2


def log_odds_of(share: float) -> float:
    return math.log(share / (1 - share))


FORMAT_VERSION = 1
# Every set that was released stays, since calibrations and partial passes name theirs.
_RELEASED = sorted(Path(__file__).with_name("weights").glob("*.json"), key=lambda x: -int(x.stem))
SHIPPED = _RELEASED[0]

Rate = Annotated[float, Meta(gt=0, lt=1)]


class FullTrust(Struct, frozen=True):
    """How many other attempts it takes for agreement to count in full."""

    order: Annotated[int, Meta(ge=1, le=20)] = 1  # in ranking the attempts at one issue
    level: Annotated[int, Meta(ge=1, le=20)] = 1  # in raising or lowering all of them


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
    look_limit: Annotated[float, Meta(gt=0, le=1000)] | None = None  # see `tempered`
    informed: Model | None = None
    full_trust: FullTrust = FullTrust()
    default_bands: dict[str, Bands] = {}  # by arm
    bands_given_rate: dict[str, Bands] = {}
    issues_seen: str = ""  # in fitting: the mark of each, with spaces between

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

    @property
    def tempered(self) -> "Weights":
        """As replay builds on them: once the patch has run, its look counts for little."""
        if self.look_limit is None:
            return self
        patch = _TemperedModel(**msgspec.structs.asdict(self.patch), limit=self.look_limit)
        return msgspec.structs.replace(self, patch=patch, look_limit=None)

    def has_seen(self, issue: str) -> bool:
        return bool(self.issues_seen) and issue_mark(issue) in self.issues_seen

    def bands(self, arm: str) -> Bands:
        bands = self.default_bands if self.base_rate is None else self.bands_given_rate
        return bands.get(arm, Bands())


def issue_mark(issue: str) -> str:
    """A short hash of how the issue starts, whatever its spacing."""
    start = "".join(issue[:1000].split())[:300]
    return hashlib.sha256(start.encode(errors="replace")).hexdigest()[:10]


def shipped_weights(name: object, base_rate: float | None) -> Weights:
    """The released set that a calibration or a pass has named, or else the newest."""
    released = (load_weights(path, base_rate) for path in _RELEASED if name)
    named = next((each for each in released if each.identity["weights"] == name), None)
    return named or load_weights(None, base_rate)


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
