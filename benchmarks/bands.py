"""Calibration on new repositories, and default bands that hold on new agents."""

import zlib
from collections.abc import Iterator, Sequence
from functools import cache
from statistics import fmean

import numpy as np
from msgspec.structs import replace
from scipy.stats import binomtest

from benchmarks.labelled import Labelled, by_agent
from benchmarks.tables import show
from pytest_patchverdict.study.arms import UNTRAINED, Example, Weights, fit_run, fit_weights, scored
from pytest_patchverdict.study.report import cutoffs, percent, right_of
from pytest_patchverdict.study.stats import (
    Bands,
    Sample,
    apply_bands,
    certified_bands,
    ece,
    fit_scaling,
    study_bands,
)

PRECISION = 0.9
_SIGNIFICANCE = 0.05
_STEP = 0.01


class UnseenAgents:
    """Scores from weights that saw neither the case's repository nor its agent."""

    def __init__(self, data: Labelled) -> None:
        self.data = data
        self.run_agents = set(by_agent(data.runs))
        self._rates = {
            agent: (sum(bool(x.key.resolved) for x in own) + 0.5) / (len(own) + 1)
            for agent, own in by_agent(data.all).items()
        }
        self._fit = cache(self._fit)

    def scores(self, arm: str, examples: Sequence[Example], given_rate: bool = False) -> Sample:
        def weights_for(example: Example) -> Weights:
            weights = self._fit(self.data.folds.of(example), self._agent_group(example))
            return replace(
                weights, base_rate=self._rates[example.key.agent] if given_rate else None
            )

        return scored(arm, examples, weights_for)

    def _agent_group(self, example: Example) -> str | int:
        """An agent with runs is left out alone; the many systems without, half at a time."""
        agent = example.key.agent or ""
        return agent if agent in self.run_agents else zlib.crc32(agent.encode()) % 2

    def _fit(self, fold: int, group: str | int) -> Weights:
        others = [x for x in self.data.folds.outside(fold) if self._agent_group(x) != group]
        if isinstance(group, int):
            return fit_weights(others, UNTRAINED)
        return fit_run(others, replace(self.data.fitted[fold], run=UNTRAINED.run))


def show_calibrated(data: Labelled) -> None:
    header = ["Data", "ECE raw", "ECE calibrated", "Band", "Rule", "Right", "Decided"]
    show("Calibrated on the other five folds", header, _calibrated(data))


def _calibrated(data: Labelled) -> Iterator[list[str]]:
    parts = [(name, "evidence", own) for name, own in by_agent(data.runs).items()]
    parts += [(f"patches, {arm}", arm, data.patches) for arm in ("evidence", "consensus")]
    for name, arm, examples in parts:
        sample = data.out_of_fold(arm, examples)
        folds = np.array([data.folds.of(example) for example in examples])
        splits = [folds == number for number in np.unique(folds)]
        scaled = sample.scores.copy()
        for new in splits:
            scaling = fit_scaling(sample.where(~new))
            scaled[new] = [scaling.apply(p) for p in sample.scores[new]]
        errors = [f"{ece(Sample.of(x, sample.labels)):.3f}" for x in (sample.scores, scaled)]
        rules = [(0.9, "certified", certified_bands), (0.9, "study", study_bands)]
        rules += [(0.95, "certified", certified_bands)] if name == "swe-agent-llama" else []
        for precision, rule, choose in rules:
            made = [
                apply_bands(choose(sample.where(~new), precision), sample.where(new))
                for new in splits
            ]
            decided, wrong = sum(x.decided for x in made), sum(x.errors for x in made)
            share = percent(decided / len(sample))
            yield [
                name,
                *errors,
                f"{precision:.0%}",
                rule,
                right_of(decided - wrong, decided),
                share,
            ]


def default_bands(unseen_agents: UnseenAgents) -> dict[bool, dict[str, Bands]]:
    """By whether the base rate is given, then by arm. Prints what they decide."""
    data, rows = unseen_agents.data, []
    agents = np.array([example.key.agent for example in data.all])
    parts = {agent: agents == agent for agent in sorted(unseen_agents.run_agents)}
    parts["patches"] = ~np.isin(agents, list(unseen_agents.run_agents))
    found: dict[bool, dict[str, Bands]] = {False: {}, True: {}}
    for given_rate, by_arm in found.items():
        for arm in ("evidence", "consensus"):
            sample = unseen_agents.scores(arm, data.all, given_rate)
            samples = [sample.where(agents == agent) for agent in np.unique(agents)]
            by_arm[arm] = bands = _narrowed(certified_bands(sample, PRECISION), samples)
            cells = [_decided(bands, sample.where(rows)) for rows in parts.values()]
            rows.append([arm, "given" if given_rate else "unknown", *cutoffs(bands), *cells])
    header = ["Arm", "Base rate", "Accept from", "Reject up to", *parts]
    show("Default bands on agents left out: right of decided (share decided)", header, rows)
    return found


def _narrowed(bands: Bands, agents: Sequence[Sample]) -> Bands:
    """Narrow each band until no agent's precision is shown to be short of the promise."""
    accepts = np.arange(np.ceil((bands.accept or 1) / _STEP), 1 / _STEP) * _STEP
    rejects = np.arange(np.floor((bands.reject or 0) / _STEP), 0, -1) * _STEP
    accept = next((x for x in accepts.round(2) if _holds(Bands(accept=x), agents)), None)
    reject = next((x for x in rejects.round(2) if _holds(Bands(reject=x), agents)), None)
    return Bands(accept and float(accept), reject and float(reject))


def _holds(band: Bands, agents: Sequence[Sample]) -> bool:
    made = [x for sample in agents if (x := apply_bands(band, sample)).decided]
    tests = [binomtest(x.errors, x.decided, 1 - PRECISION, alternative="greater") for x in made]
    if not made or fmean(x.precision for x in made) < PRECISION:
        return False
    return min(test.pvalue for test in tests) >= _SIGNIFICANCE


def _decided(bands: Bands, sample: Sample) -> str:
    made = apply_bands(bands, sample)
    return f"{made.decided - made.errors:,}/{made.decided:,} ({made.share_decided:.0%})"
