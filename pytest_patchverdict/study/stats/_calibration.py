"""What a calibration stores: two cut-offs and a map of scores. This module loads no numerics."""

import math
from bisect import bisect_right
from itertools import pairwise
from typing import Annotated, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

Side = Literal["accept", "reject"]
SIDES: tuple[Side, Side] = ("accept", "reject")


class Bands(Struct, frozen=True):
    """Accept at or above `accept`, and reject at or below `reject`. None is no such band."""

    accept: float | None = None
    reject: float | None = None
    uncertified: tuple[Side, ...] | UnsetType = UNSET  # the cut-offs that were set by hand

    def __post_init__(self) -> None:
        if self.accept is not None and self.reject is not None and self.reject >= self.accept:
            raise ValueError("the reject band must end below the accept band")

    def cutoff(self, side: Side) -> float | None:
        return self.accept if side == "accept" else self.reject

    def is_by_hand(self, side: Side) -> bool:
        return self.uncertified is not UNSET and side in self.uncertified

    def decide(self, p: float) -> Literal["accept", "reject", "review"]:
        if self.accept is not None and p >= self.accept:
            return "accept"
        if self.reject is not None and p <= self.reject:
            return "reject"
        return "review"


Probability = Annotated[float, Meta(ge=0, le=1)]

LOGIT_MARGIN = 1e-4  # models do answer exactly 0 and 1

# This much of the raw score is mixed into every map, which makes it rise strictly. On a flat step,
# a band's edge would also take in the raw scores beyond the one that was tested.
_RAW_SHARE = 1e-3


class Platt(Struct, frozen=True, tag="platt", tag_field="method"):
    """A straight line in log-odds."""

    slope: Annotated[float, Meta(ge=0)]
    intercept: float

    def apply(self, p: float) -> float:
        inside = min(max(p, LOGIT_MARGIN), 1 - LOGIT_MARGIN)
        log_odds = self.slope * math.log(inside / (1 - inside)) + self.intercept
        return _rising((1 + math.tanh(log_odds / 2)) / 2, p)


class Isotonic(Struct, frozen=True, tag="isotonic", tag_field="method"):
    """Straight lines between points of (raw score, probability), level beyond the outer two."""

    points: Annotated[list[tuple[Probability, Probability]], Meta(min_length=1)]

    def __post_init__(self) -> None:
        if any(x0 >= x1 or y0 > y1 for (x0, y0), (x1, y1) in pairwise(self.points)):
            raise ValueError("the points must rise")

    def apply(self, p: float) -> float:
        after = bisect_right(self.points, p, key=lambda point: point[0])
        if after in (0, len(self.points)):
            return _rising(self.points[max(after - 1, 0)][1], p)
        (x0, y0), (x1, y1) = self.points[after - 1 : after + 1]
        return _rising(y0 + (y1 - y0) * (p - x0) / (x1 - x0), p)


Scaling = Platt | Isotonic


def _rising(fitted: float, raw: float) -> float:
    return fitted + _RAW_SHARE * (raw - fitted)
