"""How newly fitted weights do on cases that they were not fitted on."""

from collections.abc import Iterator, Mapping, Sequence

from pytest_patchverdict._text import counted
from pytest_patchverdict.arms import Example, Folds, Weights, scored
from pytest_patchverdict.report._document import Block, Paragraph, Table
from pytest_patchverdict.report._numbers import UNKNOWN, number, with_interval
from pytest_patchverdict.stats import Sample, ece, mean_auroc_within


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
    estimate = mean_auroc_within(sample, [example.key.agent or "" for example in examples])
    return with_interval(*estimate) if estimate else UNKNOWN
