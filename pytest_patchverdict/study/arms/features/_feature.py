"""What a feature is: a bounded number, and the words that tell a person what it showed."""

import math
from collections.abc import Sequence, Set
from typing import NamedTuple, TypeVar

T = TypeVar("T")

# Raw values by feature name. One that could not be measured is absent, and moves no score.
Measures = dict[str, float]


class Placed(float):
    """A measure that can point to the step or line that it comes from."""

    place: str


def placed(places: Sequence[str], value: float | None = None) -> float:
    """The value, or else whether there is any place, pointing to the last of them."""
    measure = Placed(bool(places) if value is None else value)
    measure.place = places[-1] if places else ""
    return measure


class Feature(NamedTuple):
    """A flag, a share or a count. Stored weights refer to its name, so its meaning is fixed."""

    topic: str  # features of one topic overlap, so together they give one reason
    high: str | None  # said of a value above the usual; may hold {n} or {share}
    low: str | None = None
    cap: int | None = None  # of a count, which is weighed by its logarithm up to here
    signed: bool = False  # 0 is its neutral value, whatever is usual
    is_context: bool = False  # it says how hard the issue is, and nothing about the patch

    def scale(self, value: float) -> float:
        return float(value) if self.cap is None else math.log1p(min(value, self.cap))

    def describe(self, value: float, *, high: bool) -> str | None:
        phrase = self.high if high else self.low
        place = f" ({value.place})" if isinstance(value, Placed) and value.place else ""
        return phrase and phrase.format(n=f"{value:,.0f}", share=f"{value:.0%}") + place


def share_in(items: Set[T], others: Set[T]) -> float:
    """Shrunk towards 0, so that one match out of one is not yet a perfect fit."""
    return len(items & others) / (len(items) + 1)
