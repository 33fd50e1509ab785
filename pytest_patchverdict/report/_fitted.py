"""What `calibrate` and `train` print about what they have fitted."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from pytest_patchverdict._text import counted
from pytest_patchverdict.arms import Example, Folds, Weights, scored
from pytest_patchverdict.report._bands import cutoffs, decision_cells, decision_header, right_of
from pytest_patchverdict.report._document import (
    UNKNOWN,
    Block,
    Paragraph,
    Table,
    number,
    percent,
    with_interval,
)
from pytest_patchverdict.results import Fitted
from pytest_patchverdict.stats import (
    Isotonic,
    Sample,
    accept_sweep,
    apply_bands,
    ece,
    fewest_issues,
    mean_auroc_within,
    reject_sweep,
    study_bands,
)

_SHARES = (0.05, 0.1, 0.2, 0.3, 0.5, 0.75, 1.0)


def calibration_blocks(fitted: Fitted) -> Iterator[Block]:
    calibration, sample = fitted.calibration, fitted.scaled
    method = "Isotonic" if isinstance(calibration.scaling, Isotonic) else "Platt"
    yield Paragraph(
        f"{method} scaling of {calibration.arm}, on {counted(len(sample), 'case')} at "
        f"{counted(sample.issue_count, 'issue')}; {percent(sample.labels.mean())} are resolved. "
        f"ECE on these same cases: {number(ece(fitted.raw))} before, {number(ece(sample))} after."
    )
    if fitted.settled:
        yield Paragraph(f"Left out: {counted(fitted.settled, 'case')} that a fact settles.")
    if calibration.marks:
        yield Paragraph(f"The pass is marked {', '.join(calibration.marks)}.")
    rate = calibration.resolve_rate
    rules = {"certified": calibration.bands, "study": study_bands(sample, calibration.precision)}
    yield Table(
        ["Rule", "Accept from", "Reject up to", *decision_header(rate)],
        [
            [rule, *cutoffs(bands), *decision_cells(apply_bands(bands, sample), rate)]
            for rule, bands in rules.items()
        ],
    )
    yield Paragraph(
        f"A certified band is at least {100 * calibration.precision:g}% precise on new issues like "
        f"these, with {100 * calibration.confidence:g}% confidence. The study's rule promises "
        "nothing: it is shown for comparison, and is not saved."
    )
    for side in ("accept", "reject"):
        if getattr(calibration.bands, side) is None:
            yield Paragraph(f"No {side} band: {_shortfall(fitted, side)}.")
    yield _curve(fitted)


def _shortfall(fitted: Fitted, side: str) -> str:
    if needed := fitted.search.labels_needed(side):
        return f"about {needed:,} labelled cases like these would give one"
    least = fewest_issues(fitted.calibration.precision, fitted.calibration.confidence)
    return (
        f"it needs at least {least:,} labelled issues inside it with no error, and more labels "
        "like these would not reach the precision; try a lower --precision"
    )


def _curve(fitted: Fitted) -> Table:
    sweeps = accept_sweep(fitted.scaled), reject_sweep(fitted.scaled)
    rows = []
    for share in _SHARES:
        cuts = ((sweep, np.searchsorted(sweep.share, share)) for sweep in sweeps)
        cells = (right_of(int(sweep.right[at]), int(sweep.decided[at])) for sweep, at in cuts)
        rows.append([f"{share:.0%}", *cells])
    return Table(["Deciding at least", "Accepting the top", "Rejecting the bottom"], rows)


def training_blocks(
    examples: Sequence[Example], folds: Folds, fitted: Mapping[int, Weights], shipped: Weights
) -> Iterator[Block]:
    """`fitted` holds, for each fold, the weights that were fitted without it."""
    split = "repository" if folds.by_repository else "issue, as the cases name no two repositories"
    yield Paragraph(
        f"Out of fold, in {counted(len(folds.numbers), 'fold')} split by {split}. AUROC is the "
        "mean within each agent, with its 95% interval."
    )
    parts = {
        "evidence": examples,
        "consensus": [example for example in examples if example.peers],
        "informed": [example for example in examples if example.answers],
    }
    rows = []
    for arm, cases in parts.items():
        if cases:
            new = scored(arm, cases, lambda example: fitted[folds.of(example)])
            old = scored(arm, cases, lambda example: shipped)
            before = UNKNOWN if arm == "informed" else _auroc(old, cases)
            rows.append([arm, f"{len(cases):,}", _auroc(new, cases), number(ece(new)), before])
    yield Table(["Arm", "Cases", "AUROC", "ECE", "AUROC of the shipped weights"], rows)


def _auroc(sample: Sample, examples: Sequence[Example]) -> str:
    agents = [example.key.agent or "" for example in examples]
    estimate = mean_auroc_within(sample, agents, by_size=True)
    return with_interval(*estimate) if estimate else UNKNOWN
