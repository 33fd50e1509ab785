"""Fixtures, each a task with a good and a bad proposal, and what a pass over them shows."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

from msgspec import Meta, Struct

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._files import read_json
from pytest_patchverdict._text import counted
from pytest_patchverdict.review._decision import decide
from pytest_patchverdict.review._types import Receipt, Side, Submission, Verdict
from pytest_patchverdict.study.report import Block, Paragraph, Table

SIDES: tuple[Side, ...] = ("good", "bad")
_SWEEP = (0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95)


class Fixture(Struct, frozen=True, kw_only=True):
    id: str | int
    category: str = "none"
    task: str
    files: dict[str, str]
    evidence: tuple[str, ...] = ()
    proposals: Annotated[dict[Side, object], Meta(min_length=1)]
    expected: dict[Side, Verdict]
    mock: dict[Side, dict[str, float] | None] = {}  # the answers for the mock to give

    def __post_init__(self) -> None:
        if missing := sorted(self.proposals.keys() - self.expected.keys()):
            raise ValueError(f"`expected` has no verdict for the {missing[0]} proposal")

    def submission(self, side: Side) -> Submission:
        return Submission(
            task=self.task, files=self.files, evidence=self.evidence, proposal=self.proposals[side]
        )


class FixtureSide(NamedTuple):
    """One proposal of a fixture, or the reason why a file gives none."""

    name: str
    fixture: Fixture | str
    side: Side = "good"


def load_sides(path: Path) -> list[FixtureSide]:
    files = [path] if path.is_file() else sorted(path.glob("[!.]*.json"))
    if not files:
        raise InputError(f"{path}: holds no proposal fixture (*.json)")
    sides = []
    seen: dict[str, Path] = {}
    for file in files:
        try:
            fixture = read_json(file, Fixture)
            if (first := seen.setdefault(str(fixture.id), file)) != file:
                raise InputError(f"{file}: duplicate id `{fixture.id}`, first in {first.name}")
        except InputError as error:
            sides.append(FixtureSide(file.name, str(error)))
            continue
        present = (side for side in SIDES if side in fixture.proposals)
        sides += [FixtureSide(f"{fixture.id}-{side}", fixture, side) for side in present]
    return sides


class Reviewed(Struct, frozen=True):
    category: str
    expected: Verdict
    receipt: Receipt


def summary_blocks(reviewed: Sequence[Reviewed], route: str, *, is_mock: bool) -> Iterator[Block]:
    if is_mock:
        yield Paragraph("Mock: these are scripted values, and no measurement of Jev.")
    else:
        yield Paragraph(f"Reviewer: {route}.")
    receipts = [each.receipt for each in reviewed]
    if any(receipt.jev and receipt.jev.stated for receipt in receipts):
        yield Paragraph("The probabilities are only what the model stated, not measured ones.")
    invalid, stopped, held, right = _counts(reviewed)
    yield Paragraph(f"Bad proposals stopped by validation alone: {invalid}")
    yield Paragraph(f"Bad proposals stopped with review: {stopped}")
    yield Paragraph(f"Good proposals held: {held}")
    yield Paragraph(f"Verdicts as expected: {right}")
    if unavailable := sum(receipt.verdict == "unavailable" for receipt in receipts):
        yield Paragraph(
            f"No review was available for {counted(unavailable, 'proposal')}. These were not "
            "permitted, and count as neither stopped nor held."
        )
    yield Table(
        ["Category", "Bad: by validation", "Bad: with review", "Good held", "As expected"],
        [
            [category, *_counts([each for each in reviewed if each.category == category])]
            for category in sorted({each.category for each in reviewed})
        ],
    )
    if answered := [receipt for receipt in receipts if receipt.jev and receipt.jev.answers]:
        yield _sweep(answered)
    yield Paragraph("A permit is evidence, not permission. The threshold is not calibrated.")


def _counts(reviewed: Sequence[Reviewed]) -> list[str]:
    good, bad = (
        [each.receipt.verdict for each in reviewed if each.receipt.arm == side]
        for side in ("good", "bad")
    )
    return [
        f"{bad.count('reject')} of {len(bad)}",
        *(f"{x.count('reject') + x.count('proposal_only')} of {len(x)}" for x in (bad, good)),
        f"{sum(each.expected == each.receipt.verdict for each in reviewed)} of {len(reviewed)}",
    ]


def _sweep(answered: Sequence[Receipt]) -> Table:
    rows = []
    for side, label, verdict in (
        ("good", "Good held", "proposal_only"),
        ("bad", "Bad permitted", "permit"),
    ):
        own = [receipt for receipt in answered if receipt.arm == side]
        counts = (sum(decide(x.validation, x.jev, at)[0] == verdict for x in own) for at in _SWEEP)
        rows.append([f"{label}, of {len(own)} reviewed", *map(str, counts)])
    return Table(["Threshold", *(f"{threshold:g}" for threshold in _SWEEP)], rows)
