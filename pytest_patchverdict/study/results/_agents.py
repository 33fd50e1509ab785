"""Each agent's resolve rate, and agents compared on the issues that both tried."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from pytest_patchverdict.study.engine import Row
from pytest_patchverdict.study.results._accuracy import issue_of
from pytest_patchverdict.study.stats import (
    Lead,
    Rate,
    Sample,
    look_alike,
    mcnemar,
    paired_lead,
    resolve_rate,
)

UNNAMED = "(no agent named)"


class AgentRate(NamedTuple):
    agent: str
    runs: int
    labelled: int
    resolved: int
    by_labels: Rate | None  # None without a label
    with_scores: Rate | None = None  # where only some runs are labelled
    is_random: bool = True  # as far as the scores can tell which runs were labelled


class AgentPair(NamedTuple):
    first: str
    second: str
    issues: int
    first_rate: float
    second_rate: float
    lead: Lead
    mcnemar_p: float | None  # None unless each made one attempt an issue


def by_agent(rows: Iterable[Row]) -> dict[str, list[Row]]:
    found = defaultdict(list)
    for row in rows:
        found[row.agent or UNNAMED].append(row)
    return dict(sorted(found.items()))


def agent_rates(rows: Iterable[Row], arm: str | None) -> list[AgentRate]:
    """The highest first. The arm's scores stand in for missing labels."""
    rates = [_rate(agent, own, arm) for agent, own in by_agent(rows).items()]
    return sorted(rates, key=_highest_first)


def _highest_first(rate: AgentRate) -> float:
    best = rate.with_scores or rate.by_labels
    return -best.value if best else 1


def _rate(agent: str, rows: Sequence[Row], arm: str | None) -> AgentRate:
    known = np.array([row.resolved is not None for row in rows])
    labels, issues = [bool(row.resolved) for row in rows], list(map(issue_of, rows))
    # Any fixed guess for an unscored run leaves the estimate unbiased.
    runs = Sample.of([row.scores.get(arm or "", 0.5) for row in rows], labels, issues)
    by_labels = resolve_rate(runs.where(known)) if known.any() else None
    rate = AgentRate(agent, len(rows), int(known.sum()), sum(labels), by_labels)
    if by_labels is None or known.all():
        return rate
    # Scores fit the runs that they were trained on too well to be corrected by them alone.
    seen = Sample.of([row.seen_in_training for row in rows], labels, issues)
    with_scores = resolve_rate(runs, known) if look_alike(seen, known) else by_labels
    return rate._replace(
        with_scores=None if with_scores == by_labels else with_scores,
        is_random=look_alike(runs, known),
    )


def compare_agents(rows: Iterable[Row], pairs: Iterable[tuple[str, str]]) -> list[AgentPair]:
    """Those of the pairs that have labelled attempts at a common issue."""
    outcomes: dict[str, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        if row.resolved is not None:
            outcomes[row.agent or UNNAMED][issue_of(row)].append(row.resolved)
    compared = []
    for first, second in pairs:
        if issues := sorted(outcomes[first].keys() & outcomes[second].keys()):
            both = [[outcomes[agent][issue] for issue in issues] for agent in (first, second)]
            of_first, of_second = (list(map(fmean, each)) for each in both)
            lead = paired_lead(of_first, of_second)
            is_single = all(len(attempts) == 1 for each in both for attempts in each)
            p = mcnemar(lead.ahead, lead.behind) if is_single else None
            rates = fmean(of_first), fmean(of_second)
            compared.append(AgentPair(first, second, len(issues), *rates, lead, p))
    return compared
