"""What bands decide, and whether they keep their precision on other cases."""

from collections.abc import Iterator, Sequence

from pytest_patchverdict._text import counted
from pytest_patchverdict.report._document import (
    UNKNOWN,
    Block,
    Heading,
    Paragraph,
    Table,
    number,
    out_of,
    percent,
)
from pytest_patchverdict.report._passes import Pass, without_repeats
from pytest_patchverdict.report._summary import summary_blocks
from pytest_patchverdict.results import BandCheck, Frozen, freeze
from pytest_patchverdict.stats import Bands, Decisions

_RULES = (
    "The study's rule takes the widest bands that are 90% precise on dev, and promises nothing. "
    "A certified band is 90% precise on new issues like dev's, with 95% confidence. Both use "
    "uncalibrated scores, and count empty patches as the study did."
)


def score_blocks(passes: Sequence[Pass], base_rate: float | None) -> Iterator[Block]:
    for judged in passes:
        yield Heading(judged.title)
        yield from summary_blocks(judged.result, judged.summary)
    if len(passes) > 1 or passes[0].result.subset == "dev":
        yield from frozen_bands(passes, base_rate)


def frozen_bands(passes: Sequence[Pass], base_rate: float | None) -> Iterator[Block]:
    """`base_rate` is the share of runs that the agent usually resolves."""
    yield Heading("Bands frozen on dev")
    devs = without_repeats(each for each in passes if each.result.subset == "dev")
    frozen = {dev: found for dev in devs if (found := list(freeze(dev.result)))}
    if not frozen:
        yield Paragraph(
            "No band can be frozen. That takes a pass with --pv-subset=dev, an arm that gives a "
            "probability, and both resolved and unresolved cases."
        )
        return
    yield Paragraph(_RULES)
    if base_rate is None:
        yield Paragraph(
            "Precision depends on the share of runs that are resolved, which a balanced set "
            "hides. Give the agent's usual share with --base-rate to see the precision there."
        )
    for dev, rules in frozen.items():
        yield Heading(f"Chosen on {dev.title}", 3)
        yield Table(
            ["Arm", "Rule", "Accept from", "Reject up to", *decision_header(base_rate)],
            [
                [each.arm, each.rule, *cutoffs(each.bands), *decision_cells(each.on_dev, base_rate)]
                for each in rules
            ],
            text_columns=2,
        )
        for other in passes:
            yield from _applied(rules, other, base_rate)


def cutoffs(bands: Bands) -> list[str]:
    return ["no band" if cut is None else number(cut) for cut in (bands.accept, bands.reject)]


def right_of(right: int, decided: int) -> str:
    """Such as "16/22 (72.7%)"."""
    return f"{out_of(right, decided)} ({percent(right / decided)})" if decided else UNKNOWN


def _applied(rules: Sequence[Frozen], other: Pass, base_rate: float | None) -> Iterator[Block]:
    trials: list[tuple[Frozen, BandCheck]] = [
        (each, trial) for each in rules if (trial := each.tried_on(other.result))
    ]
    if not trials:
        return
    yield Paragraph(f"Applied to {other.title}:")
    yield Table(
        ["Arm", "Rule", *decision_header(base_rate)],
        [
            [each.arm, each.rule, *decision_cells(trial.decisions, base_rate)]
            for each, trial in trials
        ],
        text_columns=2,
    )
    if seen := max(trial.seen for _, trial in trials):
        yield Paragraph(f"Left out: {counted(seen, 'case')} at issues that dev holds too.")
    if carried := dict.fromkeys(each.arm for each, trial in trials if trial.carried):
        yield Paragraph(
            f"Carried to another route, model or weights, where no band is certified: "
            f"{', '.join(carried)}."
        )


def decision_header(base_rate: float | None) -> list[str]:
    header = ["Accepts right", "Rejects right", "Errors", "Decided"]
    return header if base_rate is None else [*header, f"Precision at {base_rate:.1%} resolved"]


def decision_cells(decisions: Decisions, base_rate: float | None) -> list[str]:
    cells = [
        right_of(decisions.accepted - decisions.wrongly_accepted, decisions.accepted),
        right_of(decisions.rejected - decisions.wrongly_rejected, decisions.rejected),
        f"{decisions.errors:,}",
        percent(decisions.share_decided),
    ]
    if base_rate is not None:
        cells.append(" / ".join(map(percent, decisions.precisions(base_rate))))
    return cells
