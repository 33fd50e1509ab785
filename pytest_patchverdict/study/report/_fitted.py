"""What `calibrate` and `train` print about what they have fitted."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from pytest_patchverdict._text import counted
from pytest_patchverdict.study.arms import Example, Folds, Weights, scored
from pytest_patchverdict.study.report._bands import (
    cutoffs,
    decision_cells,
    decision_header,
    failing_agents,
    right_of,
    why_no_band,
)
from pytest_patchverdict.study.report._document import (
    UNKNOWN,
    Block,
    Paragraph,
    Table,
    number,
    percent,
    tidied,
    with_interval,
)
from pytest_patchverdict.study.results import UNSCALED, Fitted
from pytest_patchverdict.study.stats import (
    SIDES,
    Isotonic,
    Sample,
    accept_sweep,
    apply_bands,
    ece,
    mean_auroc_within,
    reject_sweep,
    study_bands,
)

_SHARES = (0.05, 0.1, 0.2, 0.3, 0.5, 0.75, 1.0)


def calibration_blocks(fitted: Fitted) -> list[Block]:
    blocks: list[Block] = list(map(Paragraph, fitted.cautions))
    if fitted.brier:
        blocks += [*_scaling(fitted, *fitted.brier), *_promises(fitted)]
        blocks += [*_rules(fitted), *_curve(fitted)]
    else:
        text = "The labels cannot bear a fit, so the scores are left as they are."
        blocks += [Paragraph(text), *_promises(fitted)]
    return tidied(blocks)


def _scaling(fitted: Fitted, before: float, after: float) -> Iterator[Block]:
    calibration, sample = fitted.calibration, fitted.scaled
    method = "isotonic" if isinstance(calibration.scaling, Isotonic) else "Platt"
    done = f"Rescaled the scores of {calibration.arm} ({method} scaling)."
    if calibration.scaling == UNSCALED:
        why = "rescaling does not help"
        if after < before:
            why = "these labels cannot tell whether they beat chance, and a fit would flatten them"
        done = f"Left the scores of {calibration.arm} as they are, since {why}."
    yield Paragraph(
        f"{done} There are {counted(len(sample), 'case')} at "
        f"{counted(sample.issue_count, 'issue')}, of which {percent(sample.labels.mean())} are "
        f"resolved. On issues held out from the fit, the Brier score is {number(before)} without "
        f"rescaling and {number(after)} with it; lower is better."
    )
    if fitted.left_out:
        yield Paragraph(
            f"Left out: {counted(fitted.left_out, 'case')} whose verdict needs no score, such as "
            "patches that change no source."
        )


def _rules(fitted: Fitted) -> Iterator[Block]:
    calibration, sample = fitted.calibration, fitted.scaled
    by_hand = any(map(calibration.bands.is_by_hand, SIDES))
    rules = {
        "yours" if by_hand else "certified": calibration.bands,
        "study": study_bands(sample, *map(calibration.precision_of, SIDES)),
    }
    rate = calibration.resolve_rate
    yield Table(
        ["Rule", "Accept from", "Reject up to", *decision_header(rate)],
        [
            [rule, *cutoffs(bands), *decision_cells(apply_bands(bands, sample), rate)]
            for rule, bands in rules.items()
        ],
    )
    yield Paragraph(
        "Cut-offs apply to the rescaled score. The study's rule takes the widest bands that reach "
        "the precision on these very cases. It promises nothing, and is not saved."
    )


def _promises(fitted: Fitted) -> Iterator[Block]:
    calibration = fitted.calibration
    for side in SIDES:
        cutoff, precision = calibration.bands.cutoff(side), calibration.precision_of(side)
        if calibration.bands.is_by_hand(side):
            text = f"The {side} cut-off, {cutoff:g}, was set by hand and is uncertified."
        elif cutoff is not None:
            text = (
                f"The {side} band is certified: it is at least {100 * precision:g}% precise on new "
                f"issues like these, with {100 * calibration.confidence:g}% confidence."
            )
            failing = failing_agents(fitted.by_agent, side, precision)
            if failing and calibration.resolve_rate is None:
                text += f" That holds only for this mix of agents. {failing}"
        elif not fitted.brier:
            text = f"No {side} band."
        elif fitted.search.certifies(side):
            text = f"No {side} band: the other band covers the scores that it would take."
        else:
            text = f"No {side} band: {why_no_band(fitted.search, side, precision)}."
        yield Paragraph(text)


def _curve(fitted: Fitted) -> Iterator[Block]:
    sweeps = accept_sweep(fitted.scaled), reject_sweep(fitted.scaled)
    rows = []
    for share in _SHARES:
        rows.append([f"{share:.0%}"])
        for sweep in sweeps:
            at = np.searchsorted(sweep.share, share)
            right = right_of(int(sweep.right[at]), int(sweep.decided[at]))
            rows[-1] += [number(sweep.thresholds[at]), right]
    header = ["Accept from", "Accepts right", "Reject up to", "Rejects right"]
    yield Paragraph("What other cut-offs would do on these cases:")
    yield Table(["Share of cases", *header], rows)


def training_blocks(
    examples: Sequence[Example], folds: Folds, fitted: Mapping[int, Weights], shipped: Weights
) -> Iterator[Block]:
    """`fitted` holds, for each fold, the weights that were fitted without it."""
    split = "repository" if folds.by_repository else "issue, as the cases name no two repositories"
    yield Paragraph(
        f"Out of fold, in {counted(len(folds.numbers), 'fold')} split by {split}. AUROC is the "
        "mean within each agent, weighted by cases, with its 95% interval."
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
