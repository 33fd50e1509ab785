"""The agents themselves: how often each resolves an issue, and how they compare in pairs."""

from collections.abc import Iterator, Sequence
from itertools import combinations

from pytest_patchverdict._errors import InputError
from pytest_patchverdict.study.engine import Row
from pytest_patchverdict.study.report._document import (
    UNKNOWN,
    Block,
    Heading,
    Paragraph,
    Table,
    both,
    out_of,
    p_cell,
    percent,
    points,
    with_interval,
)
from pytest_patchverdict.study.report._passes import Pass, grouped, main_pass
from pytest_patchverdict.study.results import AgentRate, agent_rates, compare_agents
from pytest_patchverdict.study.stats import Rate

Pairs = Sequence[tuple[str, str]]

_ALL_PAIRS_UP_TO = 6  # agents; with more, each is compared with the one that resolves most
_FEWEST_SHARED_ISSUES = 5


def check_pairs(passes: Sequence[Pass], asked: Pairs) -> None:
    known = sorted({row.agent for each in passes for row in each.result.rows if row.agent})
    for first, second in asked:
        for name in {first, second} - {*known}:
            names = ", ".join(known[:20]) or "none is named"
            raise InputError(f"--compare: no agent is called {name!r}; the agents: {names}")
        if not compare_agents(_labelled_runs(passes), [(first, second)]):
            raise InputError(f"--compare: {first} and {second} share no labelled issue")


def resolve_rates(passes: Sequence[Pass], asked: Pairs) -> Iterator[Block]:
    """`asked` are the agents to compare, in place of the usual pairs."""
    labelled = (x for x in passes if x.result.rows and x.summary.dataset.labelled)
    # Labels do not change from one pass over the same cases to the next.
    groups = grouped(labelled, lambda x: (x.cases, x.result.subset, x.result.filter))
    if not groups:
        return
    yield Heading("Resolve rates")
    yield Paragraph(
        "How often each agent resolves issues like these, with a 95% interval. Attempts at one "
        "issue count together. Agents that tried different issues cannot be ranked by it."
    )
    for judged in map(main_pass, groups):
        yield Heading(judged.title, 3)
        dataset = judged.summary.dataset
        if 2 * dataset.resolved == dataset.cases == dataset.labelled:
            yield Paragraph(
                "Exactly half of these cases are resolved. If they were chosen so, as "
                "`patchverdict sample` does, the rates say nothing about the agents."
            )
        scoring = [name for name in judged.summary.arms if name != "code"]
        deciding = judged.result.deciding_arm
        arm = deciding if deciding in scoring else next(reversed(scoring), None)
        rates = agent_rates(judged.result.rows, arm)
        yield from _rates(rates, arm)
    if pairs := list(_pairs(_labelled_runs(passes), asked)):
        yield from [Heading("Over all the passes", 3)] if len(groups) > 1 else ()
        yield from pairs


def _labelled_runs(passes: Sequence[Pass]) -> list[Row]:
    """Each run once, however many passes judged it. Two agents may have a pass each."""
    rows = (row for each in passes for row in each.result.rows if row.resolved is not None)
    return list({(row.agent, row.task_id, row.id): row for row in rows}.values())


def _rates(rates: Sequence[AgentRate], arm: str | None) -> Iterator[Block]:
    yield Table(
        ["Agent", "Runs", "Resolved of labelled", "Rate by labels", "Rate by labels and scores"],
        [
            [
                each.agent,
                f"{each.runs:,}",
                out_of(each.resolved, each.labelled),
                _rate(each.by_labels),
                _rate(each.with_scores),
            ]
            for each in rates
        ],
    )
    if any(each.with_scores for each in rates):
        yield Paragraph(
            f"The last column also uses the scores that {arm} gave to the unlabelled runs, and "
            "corrects their error with the labelled ones (prediction-powered inference). Both "
            "rates hold only if the labelled runs were drawn at random."
        )
    if chosen := [each.agent for each in rates if not each.is_random]:
        yield Paragraph(
            f"Do not trust the rates of {', '.join(chosen)}: the labelled runs score differently "
            "from the rest, so they are no random sample."
        )


def _rate(rate: Rate | None) -> str:
    return with_interval(*rate, ".1%") if rate else UNKNOWN


def _pairs(rows: Sequence[Row], asked: Pairs) -> Iterator[Block]:
    agents = [each.agent for each in agent_rates(rows, None)]
    usual = list(combinations(agents, 2))
    compared = compare_agents(rows, asked or usual)
    text = "Agents compared on the labelled issues that both tried"
    if not asked:
        compared = [pair for pair in compared if pair.issues >= _FEWEST_SHARED_ISSUES]
        if len(agents) > _ALL_PAIRS_UP_TO:
            # The pairs come in order of rate, so each agent keeps its highest-rated partner.
            compared = [first for first, *_ in grouped(compared, lambda pair: pair.second)]
            text += ", each with the best that it meets (--compare names another pair)"
    if not compared:
        return
    yield Paragraph(
        f"{text}. An interval that includes 0 shows no difference. Nothing is corrected for many "
        "comparisons."
    )
    yield Table(
        ["First", "Second", "Issues", "Rates", "Lead in points", "Ahead / behind", "McNemar p"],
        [
            [
                pair.first,
                pair.second,
                f"{pair.issues:,}",
                both(percent(pair.first_rate), percent(pair.second_rate)),
                points(pair.lead.value, pair.lead.interval),
                f"{pair.lead.ahead:,} / {pair.lead.behind:,}",
                p_cell(pair.mcnemar_p),
            ]
            for pair in compared
        ],
        text_columns=2,
    )
