"""The labelled data as measured examples, with weights fitted outside each fold."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from benchmarks import dataset
from pytest_patchverdict.cases import CaseEntry
from pytest_patchverdict.cli._console import progress
from pytest_patchverdict.study.arms import (
    UNTRAINED,
    Example,
    Folds,
    Weights,
    compare,
    fit_weights,
    groups,
    make_example,
    scored,
)
from pytest_patchverdict.study.stats import Sample


class Labelled:
    def __init__(self, data: Path) -> None:
        self.patch_entries = dataset.entries(data, "patches")
        self.runs = _measured(dataset.entries(data, "runs"), "runs")
        self.patches = _measured(self.patch_entries, "patches")
        self.all = self.runs + self.patches
        self._by_id = {example.key.id: example for example in self.all}
        self.repeats = [x for x in self.runs if x.key.agent in dataset.REPEATS]
        for example in self.runs:
            family = dataset.agent_family(example.key.agent)
            example.key = msgspec.structs.replace(example.key, agent=family)
        for group in groups(self.all):
            compare(group)
        self.folds = Folds(self.all)

    def fit_folds(self) -> None:
        self.fitted = {
            number: fit_weights(self.folds.outside(number), UNTRAINED)
            for number in progress(self.folds.numbers, "Fitting")
        }

    def unseen(self, example: Example) -> Weights:
        return self.fitted[self.folds.of(example)]

    def out_of_fold(self, arm: str, examples: Sequence[Example]) -> Sample:
        return scored(arm, examples, self.unseen)

    def group_of(self, entries: Iterable[CaseEntry]) -> list[Example]:
        return as_group(self._by_id[entry.key.id] for entry in entries)


def as_group(examples: Iterable[Example]) -> list[Example]:
    """Copies that are each other's only peers."""
    copies = [replace(example, peers=()) for example in examples]
    if len(copies) > 1:
        compare(copies)
    return copies


def by_agent(examples: Iterable[Example]) -> dict[str, list[Example]]:
    found = defaultdict(list)
    for example in examples:
        found[example.key.agent or ""].append(example)
    return dict(sorted(found.items()))


def _measured(entries: list[CaseEntry], kind: str) -> list[Example]:
    examples = (make_example(entry.load()) for entry in progress(entries, f"Measuring {kind}"))
    return [example for example in examples if example]
