"""The same runs judged again: by another route, and by the same one."""

from collections.abc import Iterator, Sequence
from itertools import combinations

from pytest_patchverdict.engine import MODEL_ARMS, Row
from pytest_patchverdict.report._document import Block, Heading, Paragraph, Table
from pytest_patchverdict.report._numbers import UNKNOWN, number, out_of, with_interval
from pytest_patchverdict.report._passes import Pass, grouped, without_repeats
from pytest_patchverdict.results import arm_sample
from pytest_patchverdict.stats import Estimate, auroc_difference, auroc_estimate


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
