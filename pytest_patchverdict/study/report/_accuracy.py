"""How well each arm ranks and decides within a pass."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from pytest_patchverdict.study.engine import arm_spec, by_rank
from pytest_patchverdict.study.report._document import (
    UNKNOWN,
    Block,
    Heading,
    Paragraph,
    Table,
    number,
    out_of,
    p_cell,
    with_interval,
)
from pytest_patchverdict.study.report._passes import Pass, grouped, without_repeats
from pytest_patchverdict.study.report._plots import pass_figures
from pytest_patchverdict.study.report._summary import few_choices, picks, ranking_text
from pytest_patchverdict.study.results import BASELINE, arm_sample


def arms(passes: Sequence[Pass]) -> Iterator[Block]:
    yield Heading("The arms")
    if names := by_rank(name for each in passes for name in each.summary.arms):
        yield Table(["Arm", "What it is"], [[name, arm_spec(name).about] for name in names], 2)


def accuracy(passes: Sequence[Pass]) -> Iterator[Block]:
    labelled = [each for each in passes if each.summary.dataset.labelled]
    if not labelled:
        return
    yield Heading("Accuracy")
    yield Paragraph(
        "AUROC is the chance that a resolved run scores above an unresolved one: 0.5 is chance and "
        "1 is perfect. Intervals are 95%, from resampling issues. The Brier score is the mean "
        "squared error of the probabilities, where a coin gets 0.25. ECE is the mean gap between "
        "the probability given and the share resolved. Lower is better for both. The code arm may "
        "abstain, so it is counted correct among the cases that it decides."
    )
    if any(each.summary.baseline for each in labelled):
        yield Paragraph(f'"{BASELINE}" is a baseline, which ranks shorter runs higher.')
    else:
        yield Paragraph(f'The baseline "{BASELINE}" needs step counts, and these rows hold none.')
    header = ["Pass", "Arm", "Labelled", "Errors", "AUROC", "Correct at 0.5", "Brier", "ECE"]
    yield from _by_route(labelled, header, _arm_rows, text_columns=2)
    yield from _stricter_figures(without_repeats(labelled))


def arms_compared(passes: Sequence[Pass]) -> Iterator[Block]:
    header = ["Pass", "First", "Second", "Cases", "AUROC, first - second"]
    header += ["Only first right", "Only second right", "McNemar p"]
    if tables := list(_by_route(passes, header, _comparison_rows, text_columns=3)):
        yield Heading("Arms compared")
        yield Paragraph(
            "Each pair is compared on the labelled cases that both answered. An interval that "
            "includes 0 shows no difference. McNemar's exact test counts cases right at 0.5, so it "
            "leaves out the code arm, which may abstain. Nothing is corrected for many comparisons."
        )
        yield from tables


def best_of_n(passes: Sequence[Pass]) -> Iterator[Block]:
    yield Heading("Best of several attempts")
    for judged in without_repeats(passes):
        yield Heading(judged.title, 3)
        yield from picks(judged.summary.rankers)


def plots(passes: Sequence[Pass]) -> Iterator[Block]:
    yield Heading("Plots")
    for judged in without_repeats(passes):
        measured = [name for name, arm in judged.summary.arms.items() if arm.auroc is not None]
        yield Heading(judged.title, 3)
        yield from pass_figures(judged, {x: arm_sample(judged.result.rows, x) for x in measured})


def _by_route(
    passes: Sequence[Pass],
    header: Sequence[str],
    rows_of: Callable[[Pass], Iterable[list[str]]],
    text_columns: int,
) -> Iterator[Block]:
    groups = grouped(passes, lambda each: each.route)
    for group in groups:
        if rows := [[each.title, *row] for each in group for row in rows_of(each)]:
            if len(groups) > 1:
                yield Heading(f"Route: {group[0].route}", 3)
            yield Table(header, rows, text_columns)


def _arm_rows(judged: Pass) -> Iterator[list[str]]:
    for name, arm in judged.summary.rankers.items():
        yield [
            name,
            f"{arm.labelled:,}",
            f"{arm.errors:,}",
            with_interval(arm.auroc, arm.auroc_ci),
            out_of(arm.correct, arm.decided),
            number(arm.brier),
            number(arm.ece),
        ]


def _comparison_rows(judged: Pass) -> Iterator[list[str]]:
    for names, pair in judged.comparisons.items():
        test = [f"{pair.only_first:,}", f"{pair.only_second:,}", p_cell(pair.mcnemar_p)]
        yield [
            *names,
            f"{pair.cases:,}",
            with_interval(pair.auroc_difference, pair.auroc_difference_ci, "+.3f"),
            *([UNKNOWN] * 3 if "code" in names else test),
        ]


def _stricter_figures(passes: Sequence[Pass]) -> Iterator[Block]:
    rows = [
        [judged.title, name, *map(ranking_text, rankings)]
        for judged in passes
        for name, arm in judged.summary.rankers.items()
        if any(rankings := (arm.without_empty, arm.within_agent, arm.same_issue))
    ]
    if rows:
        yield Heading("AUROC without empty patches", 3)
        yield Paragraph(
            "Anyone can tell that an empty patch fails, and a figure pooled over agents partly "
            "tells strong agents from weak ones. Within agent is the mean of the agents' own "
            "figures, weighted by their cases. Same issue compares only attempts at one issue."
        )
        yield Table(["Pass", "Arm", "Pooled", "Within agent", "Same issue"], rows, 2)
    for judged in passes:
        yield from few_choices(judged.summary.arms)
        yield from _agents(judged)


def _agents(judged: Pass) -> Iterator[Block]:
    by_arm = {name: arm.agents for name, arm in judged.summary.arms.items() if arm.agents}
    if not by_arm:
        return
    rows = [
        [
            agent,
            f"{max(figures[agent].cases for figures in by_arm.values() if agent in figures):,}",
            *(ranking_text(figures.get(agent)) for figures in by_arm.values()),
        ]
        for agent in sorted({agent for figures in by_arm.values() for agent in figures})
    ]
    yield Paragraph(f"For each agent in {judged.title}:")
    yield Table(["Agent", "Cases", *by_arm], rows)
