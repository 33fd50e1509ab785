"""How well each arm ranks and decides: within a pass, between routes and over repeats."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import combinations

from pytest_patchverdict.engine import MODEL_ARMS, Row
from pytest_patchverdict.report._document import (
    UNKNOWN,
    Block,
    Figure,
    Heading,
    Paragraph,
    Table,
    number,
    out_of,
    percent,
    with_interval,
)
from pytest_patchverdict.report._passes import Pass, grouped, without_repeats
from pytest_patchverdict.report._plots import pass_figure
from pytest_patchverdict.report._summary import ranking_text
from pytest_patchverdict.results import arm_sample, compare_arms
from pytest_patchverdict.stats import Estimate, auroc_difference, auroc_estimate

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


def routes_compared(passes: Sequence[Pass]) -> Iterator[Block]:
    yield Heading("Two routes on the same runs")
    rows = [
        row
        for first, second in combinations(without_repeats(passes), 2)
        if first.route != second.route and first.cases == second.cases
        for row in _route_rows(first, second)
    ]
    if not rows:
        yield Paragraph("No two routes answered the same runs.")
        return
    yield Paragraph("Each line covers only the runs that both passes answered.")
    header = ["First", "Second", "Arm", "Runs", "AUROC, first", "AUROC, second", "Difference"]
    yield Table([*header, "Agree at 0.5"], rows, 3)


def repeats(passes: Sequence[Pass]) -> Iterator[Block]:
    yield Heading("Variation over repeats")
    complete = [each for each in passes if each.result.status == "complete"]
    groups = [group for group in grouped(complete, lambda each: each.setup) if len(group) > 1]
    if not groups:
        yield Paragraph("No complete pass was repeated with the same cases and settings.")
        return
    yield Paragraph(
        "Repeats are complete passes with the same route, cases and settings. A run flips when "
        "its score falls on both sides of 0.5, or its final verdict changes, between repeats."
    )
    header = ["First pass", "Arm", "Repeats", "Lowest AUROC", "Highest AUROC", "Flipped"]
    rows = [row for group in groups for row in _repeat_rows(group)]
    yield Table([*header, "Largest change of score"], rows, 2)


def _same_runs(passes: Sequence[Pass]) -> list[list[Row]]:
    """For each run that all the passes hold under one label, its row in each."""
    rows = (row for each in passes for row in each.result.rows)
    runs = grouped(rows, lambda row: (row.id, row.resolved))
    return [run for run in runs if len(run) == len(passes)]


def _scores(run: Sequence[Row], arm: str) -> list[float]:
    """Empty unless the arm answered every time."""
    scores = [score for row in run if (score := row.score(arm)) is not None]
    return scores if len(scores) == len(run) else []


def _flips(scores: Sequence[float]) -> bool:
    return min(scores) < 0.5 <= max(scores)


def _route_rows(first: Pass, second: Pass) -> Iterator[list[str]]:
    runs = _same_runs([first, second])
    for arm in MODEL_ARMS:
        shared = [run for run in runs if _scores(run, arm)]
        if not shared:
            continue
        of_first, of_second = (arm_sample(rows, arm) for rows in zip(*shared, strict=True))
        yield [
            first.title,
            second.title,
            arm,
            f"{len(shared):,}",
            _estimate(auroc_estimate(of_first)),
            _estimate(auroc_estimate(of_second)),
            _estimate(auroc_difference(of_first, of_second), "+.3f"),
            out_of(sum(not _flips(_scores(run, arm)) for run in shared), len(shared)),
        ]


def _estimate(estimate: Estimate | None, spec: str = ".3f") -> str:
    return with_interval(estimate.value, estimate.interval, spec) if estimate else UNKNOWN


def _repeat_rows(group: Sequence[Pass]) -> Iterator[list[str]]:
    runs = _same_runs(group)
    title, count = group[0].title, str(len(group))
    for arm in group[0].summary.arms:
        aurocs = [value for each in group if (value := each.summary.arms[arm].auroc) is not None]
        answered = [scores for run in runs if (scores := _scores(run, arm))]
        yield [
            title,
            arm,
            count,
            number(min(aurocs, default=None)),
            number(max(aurocs, default=None)),
            out_of(sum(map(_flips, answered)), len(answered)),
            number(max((max(scores) - min(scores) for scores in answered), default=None)),
        ]
    verdicts = [{row.verdict for row in run} for run in runs if all(row.verdict for row in run)]
    if verdicts:
        flipped = out_of(sum(len(seen) > 1 for seen in verdicts), len(verdicts))
        yield [title, "final verdict", count, UNKNOWN, UNKNOWN, flipped, UNKNOWN]
