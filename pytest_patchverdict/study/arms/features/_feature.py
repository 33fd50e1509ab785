"""What a feature is: a bounded number, and the words that tell a person what it showed."""

import math
from collections.abc import Sequence, Set
from typing import Literal, NamedTuple, TypeVar

T = TypeVar("T")

# Raw values by feature name. One that could not be measured is absent, and moves no score.
Measures = dict[str, float]
Level = Literal["high", "low", "none"]


class Measure(float):
    """A value as the weights take it, and what may be said of it.

    Stored weights fix how a value is worked out, even where that is rough. So words are held to
    `exact`, which measures just what they claim, or is None where that cannot be known.
    """

    exact: float | None
    example: str = ""  # a step, line or name that shows it
    is_partial: bool = False  # some of the change was not read, so there may be more


def measured(value: float, exact: float | None, example: str = "") -> Measure:
    measure = Measure(value)
    measure.exact, measure.example = exact, example
    return measure


def shown_by(value: float, examples: Sequence[str]) -> Measure:
    """That there is something is said only with an example of it."""
    if value and not examples:
        return measured(value, None)
    return measured(value, value, examples[-1] if examples else "")


def partial(measures: Measures) -> Measures:
    marked = {name: _as_measure(value) for name, value in measures.items()}
    for measure in marked.values():
        measure.is_partial = True
    return dict(marked)


def _as_measure(value: float) -> Measure:
    return value if isinstance(value, Measure) else measured(value, value)


class Feature(NamedTuple):
    """A flag, a share or a count. Stored weights refer to its name, so its meaning is fixed."""

    topic: str  # features of one topic overlap, so together they give one reason
    # Each phrase must be true of every value that it is said of. It may hold {n} or {share}.
    high: str | None  # of any value above the usual
    low: str | None = None  # of any value below the usual
    none: str | None = None  # of 0, in place of `low`
    cap: int | None = None  # of a count, which is weighed by its logarithm up to here
    signed: bool = False  # 0 is its neutral value, whatever is usual
    is_context: bool = False  # it says how hard the issue is, and nothing about the patch

    def scale(self, value: float) -> float:
        return float(value) if self.cap is None else math.log1p(min(value, self.cap))

    def level(self, value: float, usual: float) -> Level | None:
        """Which phrase is true of the value and explains its effect, if any does."""
        measure, is_high = _as_measure(value), self.scale(value) > usual
        if measure.exact is None or is_high != (self.scale(measure.exact) > usual):
            return None
        if is_high:
            return "high" if self.high else None
        if measure.is_partial:
            return None
        return "none" if self.none and not measure.exact else "low" if self.low else None

    def describe(self, value: float, usual: float) -> str | None:
        if not (level := self.level(value, usual)):
            return None
        measure, phrase = _as_measure(value), str(getattr(self, level))
        example = f" ({measure.example})" if measure.example else ""
        return phrase.format(n=f"{measure.exact:,.0f}", share=f"{measure.exact:.0%}") + example


def share_in(items: Set[T], others: Set[T]) -> float:
    """Shrunk towards 0, so that one match out of one is not yet a perfect fit."""
    shared = len(items & others)
    return measured(shared / (len(items) + 1), shared / len(items) if items else None)
