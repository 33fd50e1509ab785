"""The same runs judged again: by another route, and by the same one."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

from pytest_patchverdict.study.engine import MODEL_ARMS, Row
from pytest_patchverdict.study.report._document import (
    UNKNOWN,
    Block,
    Heading,
    Paragraph,
    Table,
    number,
    out_of,
    with_interval,
)
from pytest_patchverdict.study.report._passes import Pass, grouped, repeated, without_repeats
from pytest_patchverdict.study.results import arm_sample
from pytest_patchverdict.study.stats import Estimate, auroc_difference, auroc_estimate


class TwoRoutes(NamedTuple):
    """One model arm on the runs that it answered in both passes."""

    arm: str
    runs: int
    first: Estimate | None
    second: Estimate | None
    difference: Estimate | None
    agreed: int


def route_pairs(passes: Sequence[Pass]) -> Iterator[tuple[Pass, Pass]]:
    """Each repeat meets the other route's repeat of that number, or else its first."""
    for groups in combinations(grouped(passes, lambda each: each.setup), 2):
        (one,), (other,) = map(without_repeats, groups)
        if one.route != other.route and _may_share_runs(one, other):
            ones, others = ({each.result.repeat: each for each in group} for group in groups)
            numbers = sorted(ones.keys() | others.keys())
            yield from dict.fromkeys((ones.get(n, one), others.get(n, other)) for n in numbers)


def _may_share_runs(one: Pass, other: Pass) -> bool:
    """The study's own files hash each subset's inputs apart, so only their ids can tell."""
    return one.cases == other.cases or not (one.result.settings or other.result.settings)


@lru_cache(maxsize=64)
def two_routes(first: Pass, second: Pass) -> list[TwoRoutes]:
    runs, found = _same_runs([first, second]), []
    for arm in MODEL_ARMS:
        if shared := [run for run in runs if _scores(run, arm)]:
            one, other = (arm_sample(rows, arm) for rows in zip(*shared, strict=True))
            figures = auroc_estimate(one), auroc_estimate(other), auroc_difference(one, other)
            agreed = sum(not _flips(_scores(run, arm)) for run in shared)
            found.append(TwoRoutes(arm, len(shared), *figures, agreed))
    return found


def routes_compared(passes: Sequence[Pass]) -> Iterator[Block]:
    rows = [
        [
            first.title,
            second.title,
            each.arm,
            f"{each.runs:,}",
            _estimate(each.first),
            _estimate(each.second),
            _estimate(each.difference, "+.3f"),
            out_of(each.agreed, each.runs),
        ]
        for first, second in route_pairs(passes)
        for each in two_routes(first, second)
    ]
    if rows:
        yield Heading("Two routes on the same runs")
        yield Paragraph("Each line covers only the runs that both passes answered.")
        header = ["First", "Second", "Arm", "Runs", "AUROC, first", "AUROC, second", "Difference"]
        yield Table([*header, "Agree at 0.5"], rows, 3)


def _estimate(estimate: Estimate | None, spec: str = ".3f") -> str:
    return with_interval(*estimate, spec) if estimate else UNKNOWN


class Spread(NamedTuple):
    """One arm over several passes."""

    lowest: float | None  # AUROC
    highest: float | None
    flipped: int
    runs: int
    largest_change: float | None


def spread(group: Sequence[Pass], arm: str) -> Spread:
    aurocs = [value for each in group if (value := each.summary.arms[arm].auroc) is not None]
    answered = [scores for run in _same_runs(group) if (scores := _scores(run, arm))]
    return Spread(
        min(aurocs, default=None),
        max(aurocs, default=None),
        sum(map(_flips, answered)),
        len(answered),
        max((max(scores) - min(scores) for scores in answered), default=None),
    )


def repeats(passes: Sequence[Pass]) -> Iterator[Block]:
    if not (groups := [group for group in repeated(passes) if _same_runs(group)]):
        return
    yield Heading("Variation over repeats")
    yield Paragraph(
        "Repeats are complete passes with the same route, cases and settings. A run flips when "
        "its score falls on the other side of 0.5, or when its final verdict changes."
    )
    for group in groups:
        first, *later = group
        yield Heading(f"{len(group)} repeats of {first.title}", 3)
        columns = [f"Flipped, r{first.result.repeat} to r{each.result.repeat}" for each in later]
        selections = [*([first, each] for each in later), *([group] if later[1:] else [])]
        header = ["Arm", "Lowest AUROC", "Highest AUROC", "Largest change of score", *columns]
        rows = [_repeat_row(group, selections, arm) for arm in first.summary.arms]
        if any(row.verdict for row in first.result.rows):
            rows.append(["final verdict", *[UNKNOWN] * 3, *map(_changed_verdicts, selections)])
        yield Table([*header, "Flipped in any"] if later[1:] else header, rows)


def _repeat_row(group: Sequence[Pass], selections: list[list[Pass]], arm: str) -> list[str]:
    whole = spread(group, arm)
    parts = (spread(selection, arm) for selection in selections)
    figures = map(number, (whole.lowest, whole.highest, whole.largest_change))
    return [arm, *figures, *(out_of(part.flipped, part.runs) for part in parts)]


def _changed_verdicts(passes: Sequence[Pass]) -> str:
    verdicts = [{row.verdict for row in run} for run in _same_runs(passes)]
    known = [seen for seen in verdicts if None not in seen]
    return out_of(sum(len(seen) > 1 for seen in known), len(known))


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
