"""Fixtures: one task with a good and a bad proposal, and the verdict that each should get."""

from pathlib import Path
from typing import Annotated, NamedTuple

from msgspec import Meta, Struct

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._files import read_json
from pytest_patchverdict.review._types import Side, Submission, Verdict

SIDES: tuple[Side, ...] = ("good", "bad")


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


def load_trials(path: Path) -> list[FixtureSide]:
    files = [path] if path.is_file() else sorted(path.glob("[!.]*.json"))
    if not files:
        raise InputError(f"{path}: holds no proposal fixture (*.json)")
    trials = []
    seen: dict[str, Path] = {}
    for file in files:
        try:
            fixture = read_json(file, Fixture)
            if (first := seen.setdefault(str(fixture.id), file)) != file:
                raise InputError(f"{file}: duplicate id `{fixture.id}`, first in {first.name}")
        except InputError as error:
            trials.append(FixtureSide(file.name, str(error)))
            continue
        sides = (side for side in SIDES if side in fixture.proposals)
        trials += [FixtureSide(f"{fixture.id}-{side}", fixture, side) for side in sides]
    return trials
