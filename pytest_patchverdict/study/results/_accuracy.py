"""From labelled rows to figures. It loads numpy, so a pass without labels never imports it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean

from msgspec.structs import replace

from pytest_patchverdict.study.engine import Row
from pytest_patchverdict.study.results._figures import (
    BASELINE,
    AgainstBestAgent,
    ArmSummary,
    BestPick,
    Comparison,
    Ranking,
)
from pytest_patchverdict.study.stats import (
    Estimate,
    Sample,
    auroc_difference,
    auroc_estimate,
    best_of_n,
    brier,
    ece,
    is_correct,
    mcnemar,
    mean_auroc_within,
    same_issue_auroc,
)


def scored_rows(rows: Iterable[Row], arm: str) -> list[Row]:
    """The labelled rows that the arm answered."""
    return [row for row in rows if row.resolved is not None and row.score(arm) is not None]


def issue_of(row: Row) -> str:
    return row.task_id or row.id


def arm_sample(rows: Iterable[Row], arm: str) -> Sample:
    scored = scored_rows(rows, arm)
    issues = list(map(issue_of, scored))
    numbers = {issue: number for number, issue in enumerate(sorted(set(issues)))}
    return Sample.of(
        [row.score(arm) or 0.0 for row in scored],
        [bool(row.resolved) for row in scored],
        [numbers[issue] for issue in issues],
    )


def measure_arm(rows: Sequence[Row], arm: str) -> ArmSummary:
    scored = scored_rows(rows, arm)
    sample = arm_sample(scored, arm)
    overall = _ranking(len(sample), auroc_estimate(sample))
    summary = ArmSummary(labelled=len(sample), auroc=overall.auroc, auroc_ci=overall.auroc_ci)
    if arm == "code":
        decided = arm_sample([row for row in scored if row.code != "unknown"], arm)
    else:
        decided, summary.brier, summary.ece = sample, brier(sample), ece(sample)
    summary.correct, summary.decided = int(is_correct(decided).sum()), len(decided)
    summary.accuracy = summary.correct / summary.decided if summary.decided else None

    submitted = [row for row in scored if not row.empty_patch]
    if len(submitted) < len(scored):
        sample = arm_sample(submitted, arm)
        summary.without_empty = _ranking(len(sample), auroc_estimate(sample))
    summary.agents, summary.within_agent = _by_agent(submitted, arm)
    if same_issue := same_issue_auroc(sample):
        summary.same_issue = _ranking(len(sample), same_issue)
    if best := best_of_n(sample):
        summary.best_of_n = BestPick(
            issues=best.issues,
            attempts=best.attempts,
            picked=best.picked,
            random=best.random,
            perfect=best.perfect,
            gain_ci=best.gain.interval,
            mixed_issues=best.mixed_issues,
        )
    summary.against_best_agent = _against_best_agent(scored, arm)
    return summary


def measure_baseline(rows: Sequence[Row], arm: str | None) -> tuple[ArmSummary, Comparison | None]:
    """It gives an order and no probability. The comparison is of the arm with it."""
    rows = [
        replace(row, scores=row.scores | {BASELINE: 1 / (1 + row.steps)})
        for row in rows
        if row.steps is not None
    ]
    summary = replace(measure_arm(rows, BASELINE), answered=len(rows), brier=None, ece=None)
    summary.correct, summary.decided, summary.accuracy = 0, 0, None
    return summary, compare_arms(rows, arm, BASELINE) if arm else None


def compare_arms(rows: Iterable[Row], first: str, second: str) -> Comparison | None:
    shared = scored_rows(scored_rows(rows, first), second)
    if not shared:
        return None
    of_first, of_second = arm_sample(shared, first), arm_sample(shared, second)
    first_right, second_right = is_correct(of_first), is_correct(of_second)
    only_first = int((first_right & ~second_right).sum())
    only_second = int((second_right & ~first_right).sum())
    difference, interval = auroc_difference(of_first, of_second) or (None, None)
    return Comparison(
        first=first,
        second=second,
        cases=len(shared),
        only_first=only_first,
        only_second=only_second,
        mcnemar_p=mcnemar(only_first, only_second),
        auroc_difference=difference,
        auroc_difference_ci=interval,
    )


def _by_agent(rows: Iterable[Row], arm: str) -> tuple[dict[str, Ranking], Ranking | None]:
    """Resolve rates differ so much that a pooled figure mostly tells agents apart."""
    named = [row for row in rows if row.agent]
    by_agent: dict[str, list[Row]] = defaultdict(list)
    for row in named:
        by_agent[str(row.agent)].append(row)
    if len(by_agent) < 2:
        return {}, None
    agents = {
        agent: _ranking(len(own), auroc_estimate(arm_sample(own, arm)))
        for agent, own in sorted(by_agent.items())
    }
    numbers = {agent: number for number, agent in enumerate(agents)}
    groups = [numbers[str(row.agent)] for row in named]
    mean = mean_auroc_within(arm_sample(named, arm), groups, by_size=True)
    cases = sum(ranking.cases for ranking in agents.values() if ranking.auroc is not None)
    return agents, mean and _ranking(cases, mean)


def _against_best_agent(rows: Iterable[Row], arm: str) -> AgainstBestAgent | None:
    """Would picking among all the attempts beat running only the agent that resolves most?"""
    by_issue = defaultdict(list)
    for row in rows:
        if row.agent:
            by_issue[issue_of(row)].append(row)
    shares: dict[str, dict[str, float]] = defaultdict(dict)
    for issue, attempts in by_issue.items():
        agents = {str(row.agent) for row in attempts}
        for agent in agents if len(agents) > 1 else ():
            shares[agent][issue] = _share_resolved(x for x in attempts if x.agent == agent)
    if not shares:
        return None
    from pytest_patchverdict.study.stats import paired_lead

    best = max(sorted(shares), key=lambda agent: sum(shares[agent].values()))
    contests = [by_issue[issue] for issue in shares[best]]
    alone, picked = list(shares[best].values()), [_top_share(each, arm) for each in contests]
    return AgainstBestAgent(
        agent=best,
        issues=len(contests),
        alone=fmean(alone),
        picked=fmean(picked),
        perfect=fmean(any(row.resolved for row in each) for each in contests),
        gain_ci=paired_lead(picked, alone).interval,
    )


def _top_share(attempts: Sequence[Row], arm: str) -> float:
    """Nobody would pick an empty patch, whatever it scores."""
    ranks = [(not row.empty_patch, row.score(arm)) for row in attempts]
    top = max(ranks)
    return _share_resolved(row for row, rank in zip(attempts, ranks, strict=True) if rank == top)


def _share_resolved(rows: Iterable[Row]) -> float:
    return fmean(bool(row.resolved) for row in rows)


def _ranking(cases: int, estimate: Estimate | None) -> Ranking:
    value, interval = estimate or (None, None)
    return Ranking(cases=cases, auroc=value, auroc_ci=interval)
