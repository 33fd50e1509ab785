"""Scores from weights that never saw the case's repository."""

import zlib
from collections import Counter
from collections.abc import Callable, Sequence

from pytest_patchverdict.study.arms._weights import Weights, probability
from pytest_patchverdict.study.arms.training._examples import Example
from pytest_patchverdict.study.arms.training._fit import log_odds
from pytest_patchverdict.study.stats import Sample

FOLDS = 6
_LARGE = 0.005  # of all examples


class Folds:
    """Split by repository. Cases from a single repository, or from none, are split by issue."""

    def __init__(self, examples: Sequence[Example]) -> None:
        self._examples = examples
        self.by_repository = len({x.key.repo for x in examples} - {None}) > 1
        self._numbers: dict[str, int] = {}
        loads = [0] * FOLDS
        sizes = Counter(map(self._unit, examples))
        for unit, size in sorted(sizes.items(), key=lambda pair: (-pair[1], pair[0])):
            # Balancing the small ones too would put them all into the lightest fold.
            is_large = size >= _LARGE * len(examples)
            number = loads.index(min(loads)) if is_large else zlib.crc32(unit.encode()) % FOLDS
            self._numbers[unit] = number
            loads[number] += size
        self.numbers = sorted(set(self._numbers.values()))

    def of(self, example: Example) -> int:
        return self._numbers[self._unit(example)]

    def outside(self, number: int) -> list[Example]:
        return [x for x in self._examples if self.of(x) != number]

    def _unit(self, example: Example) -> str:
        return (self.by_repository and example.key.repo) or example.issue


def scored(
    arm: str, examples: Sequence[Example], weights_for: Callable[[Example], Weights]
) -> Sample:
    scores = []
    for example in examples:
        weights = weights_for(example)
        scores.append(probability(log_odds(arm, weights, example, weights.rate_shift)))
    return Sample.of(scores, [bool(x.key.resolved) for x in examples], [x.issue for x in examples])
