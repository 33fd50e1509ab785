"""How well each arm ranks and decides, with a table for each route."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import combinations

from pytest_patchverdict.report._document import Block, Figure, Heading, Paragraph, Table
from pytest_patchverdict.report._numbers import UNKNOWN, number, out_of, percent, with_interval
from pytest_patchverdict.report._passes import Pass, grouped, without_repeats
from pytest_patchverdict.report._plots import pass_figure
from pytest_patchverdict.report._summary import ranking_text
from pytest_patchverdict.results import arm_sample, compare_arms

_CAPTION = (
    "Grey diagonals mark chance and perfect calibration, and grey rules 90% precision. "
    "Boxes span the quartiles, and whiskers the range."
)


def accuracy(passes: Sequence[Pass]) -> Iterator[Block]:
    yield Heading("Accuracy")
    labelled = [each for each in passes if each.summary.dataset.labelled]
    if not labelled:
        yield Paragraph("No case has a label, so accuracy cannot be measured.")
        return
    yield Paragraph(
        "AUROC is the chance that a resolved run scores above an unresolved one; 0.5 is chance. "
        "Intervals are 95%, from resampling issues. The code arm is correct among the cases "
        "that it decides. Lower Brier and ECE are better."
    )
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


def plots(passes: Sequence[Pass]) -> Iterator[Block]:
    figures: list[Block] = []
    for judged in without_repeats(passes):
        measured = [name for name, arm in judged.summary.arms.items() if arm.auroc is not None]
        if measured:
            samples = {arm: arm_sample(judged.result.rows, arm) for arm in measured}
            png = pass_figure(judged.title, samples)
            figures.append(Figure(f"plots/{judged.slug}.png", f"{judged.title}. {_CAPTION}", png))
    if figures:
        yield Heading("Plots")
        yield from figures


def _by_route(
    passes: Sequence[Pass],
    header: Sequence[str],
    rows_of: Callable[[Pass], Iterable[list[str]]],
    text_columns: int,
) -> Iterator[Block]:
    for group in grouped(passes, lambda each: each.route):
        if rows := [[each.title, *row] for each in group for row in rows_of(each)]:
            yield Heading(f"Route: {group[0].route}", 3)
            yield Table(header, rows, text_columns)


def _arm_rows(judged: Pass) -> Iterator[list[str]]:
    for name, arm in judged.summary.arms.items():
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
    for second, first in combinations(judged.summary.arms, 2):
        if pair := compare_arms(judged.result.rows, first, second):
            test = [f"{pair.only_first:,}", f"{pair.only_second:,}", f"{pair.mcnemar_p:.4f}"]
            yield [
                first,
                second,
                f"{pair.cases:,}",
                with_interval(pair.auroc_difference, pair.auroc_difference_ci, "+.3f"),
                *([UNKNOWN] * 3 if "code" in (first, second) else test),
            ]


def _stricter_figures(passes: Sequence[Pass]) -> Iterator[Block]:
    arms = [(each, name, arm) for each in passes for name, arm in each.summary.arms.items()]
    rows = [
        [
            judged.title,
            name,
            *map(ranking_text, (arm.without_empty, arm.within_agent, arm.same_issue)),
            percent(arm.best_of_n.picked if arm.best_of_n else None),
            percent(arm.best_of_n.random if arm.best_of_n else None),
        ]
        for judged, name, arm in arms
        if arm.without_empty or arm.within_agent or arm.same_issue
    ]
    if rows:
        yield Heading("Without empty patches", 3)
        yield Paragraph(
            "Empty patches are free negatives, and a pooled AUROC partly tells agents and issues "
            "apart. A pick is one attempt for each issue; the table gives the share resolved."
        )
        header = ["Pass", "Arm", "Pooled", "Within agent", "Same issue", "Best pick", "Random pick"]
        yield Table(header, rows, 2)
    for judged in passes:
        yield from _agents(judged)


def _agents(judged: Pass) -> Iterator[Block]:
    arms = {name: arm.agents for name, arm in judged.summary.arms.items() if arm.agents}
    if not arms:
        return
    rows = [
        [
            agent,
            f"{max(figures[agent].cases for figures in arms.values() if agent in figures):,}",
            *(ranking_text(figures.get(agent)) for figures in arms.values()),
        ]
        for agent in sorted({agent for figures in arms.values() for agent in figures})
    ]
    yield Heading(f"AUROC by agent, without empty patches: {judged.title}", 3)
    yield Table(["Agent", "Cases", *arms], rows)
