"""How often the intervals for resolve rates hold the truth, simulated on the labelled data.

An agent's real runs stand for all the issues that it might meet, so their rate is the truth. Each
trial draws as many issues again, with replacement, and hides most of the labels.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from statistics import fmean

import numpy as np

from benchmarks import dataset
from benchmarks.labelled import Labelled, by_agent
from benchmarks.tables import show
from pytest_patchverdict.study.stats import (
    Flags,
    Rate,
    Sample,
    look_alike,
    paired_lead,
    resolve_rate,
)

TRIALS = 2000
_LEAST_PATCHES = 300
_Outcomes = Mapping[str, bool]  # by issue


def main() -> None:
    data = Labelled(dataset.parser(__doc__).parse_args().data)
    data.fit_folds()
    measure(data)


def measure(data: Labelled) -> None:
    systems = [own for own in by_agent(data.patches).values() if len(own) >= _LEAST_PATCHES]
    simulate(
        {name: data.out_of_fold("evidence", own) for name, own in by_agent(data.runs).items()},
        [data.out_of_fold("consensus", own) for own in systems],
        [{x.key.task_id or "": bool(x.key.resolved) for x in own} for own in systems],
    )


def simulate(
    agents: Mapping[str, Sample], systems: Sequence[Sample], outcomes: Sequence[_Outcomes]
) -> None:
    backwards = [Sample.of(1 - x.scores, x.labels, x.issues) for x in systems]
    populations = {f"`{name}`": [sample] for name, sample in agents.items()}
    populations |= {
        f"{len(systems)} systems": list(systems),
        "The same, scores reversed": backwards,
    }
    header = ["Runs of", "Labels", "Covered, labels", "Covered, with scores", "Width, labels"]
    header += ["Width, with scores", "Bias", "Bias of the mean score"]
    rows = ([name, n, *_rates(each, n)] for name, each in populations.items() for n in (30, 80))
    show("Resolve rates; widths and biases in points", header, rows)
    show("Which runs get a label", ["Labelled", "Covered", "Warned"], _choices(systems))
    show("Two agents", ["Issues", "Covered", "Width"], _pairs(outcomes))


def _trials(populations: Sequence[Sample]) -> Iterator[tuple[float, Sample, np.random.Generator]]:
    """The true rate and a new draw of issues, from each population in turn."""
    random = np.random.default_rng(0)
    members = [(x, np.argsort(x.issues), np.bincount(x.issues)) for x in populations]
    for trial in range(TRIALS):
        whole, by_issue, sizes = members[trial % len(members)]
        drawn = random.integers(len(sizes), size=len(sizes))
        numbers = np.arange(len(drawn)).repeat(sizes[drawn])
        shifts = sizes.cumsum()[drawn] - sizes[drawn].cumsum()
        rows = by_issue[np.arange(len(numbers)) + shifts[numbers]]
        runs = Sample.of(whole.scores[rows], whole.labels[rows], numbers)
        yield float(whole.labels.mean()), runs, random


def _at_random(runs: Sample, labels: int, random: np.random.Generator) -> Flags:
    return random.permutation(len(runs)) < labels


def _covers(rate: Rate, truth: float) -> bool:
    return rate.interval[0] <= truth <= rate.interval[1]


def _rates(populations: Sequence[Sample], labels: int) -> list[str]:
    figures = []
    for truth, runs, random in _trials(populations):
        known = _at_random(runs, labels, random)
        both = resolve_rate(runs.where(known)), resolve_rate(runs, known)
        covered = [_covers(rate, truth) for rate in both]
        widths = [np.ptp(rate.interval) for rate in both]
        figures.append([*covered, *widths, both[1].value - truth, runs.scores.mean() - truth])
    forms = ["{:.1f}%"] * 2 + ["{:.1f}"] * 2 + ["{:+.1f}"] * 2
    return list(map(str.format, forms, 100 * np.mean(figures, axis=0)))


def _choices(systems: Sequence[Sample]) -> Iterator[list[str]]:
    for name in ("80 at random", "The 80 top scores"):
        figures = []
        for truth, runs, random in _trials(systems):
            known = _at_random(runs, 80, random)
            if "top" in name:
                known = runs.scores >= np.sort(runs.scores)[-80]
            figures.append([_covers(resolve_rate(runs, known), truth), not look_alike(runs, known)])
        yield [name, *(f"{share:.1%}" for share in np.mean(figures, axis=0))]


def _pairs(systems: Sequence[_Outcomes]) -> Iterator[list[object]]:
    random, pairs = np.random.default_rng(0), list(combinations(systems, 2))
    for size in (10, 30, 100, 300):
        covered, widths = [], []
        for index in random.integers(len(pairs), size=TRIALS):
            first, second = pairs[index]
            shared = np.array([(first[x], second[x]) for x in first if x in second], dtype=float)
            drawn = shared[random.integers(len(shared), size=size)]
            low, high = paired_lead(drawn[:, 0], drawn[:, 1]).interval
            covered.append(low <= shared[:, 0].mean() - shared[:, 1].mean() <= high)
            widths.append(high - low)
        yield [size, f"{fmean(covered):.1%}", f"{100 * fmean(widths):.1f}"]


if __name__ == "__main__":
    main()
