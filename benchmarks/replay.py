"""Replays eight attempts at each issue of the repositories at hand, and measures what that adds."""

import random
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks import dataset
from benchmarks.labelled import Labelled
from benchmarks.tables import estimate, points, show
from pytest_patchverdict.cases import CaseEntry
from pytest_patchverdict.cli._console import progress
from pytest_patchverdict.proof import Observer, ReplaySettings, find_checkout, read_replay
from pytest_patchverdict.study.arms import (
    FEATURES,
    UNTRAINED,
    Context,
    Example,
    Subject,
    fit_replay,
    fit_weights,
    scored,
)
from pytest_patchverdict.study.report import percent, right_of
from pytest_patchverdict.study.stats import (
    auroc_difference,
    auroc_estimate,
    best_of_n,
    same_issue_auroc,
)


def main() -> None:
    parser = dataset.parser(__doc__)
    add = parser.add_argument
    add("checkouts", type=Path, help="git repositories named owner__name")
    add("python", help="an interpreter that has their dependencies")
    add("--issues", type=int, default=30, help="the most for each repository")
    add("--cache", type=Path, help="keep the runs here; the time is then not a cold one")
    arguments = parser.parse_args()
    data = Labelled(arguments.data)
    drawn = _drawn(data, arguments.checkouts, arguments.issues)
    with tempfile.TemporaryDirectory() as cold:
        start = time.monotonic()
        observer = Observer(ReplaySettings(arguments.python, cache=arguments.cache or Path(cold)))
        together = [
            example
            for entries in progress(drawn, "Replaying")
            for example in _replayed(data, entries, observer, arguments.checkouts)
        ]
        seconds = (time.monotonic() - start) / len(together)
        alone = [
            example
            for entries in progress(drawn, "Replaying each patch alone")
            for entry in entries
            for example in _replayed(data, [entry], observer, arguments.checkouts)
        ]
    print(f"\n{len(drawn)} issues, {len(together)} patches, {seconds:.1f} s a patch.")
    header = ["Cases", "Without replay", "With replay", "Gain", "Same issue", "Best pick, points"]
    show(
        "Each repository scored with weights fitted on the others",
        header,
        _rows(data, together, alone),
    )
    header = ["Signal", "Applied to", "Resolved when high", "Resolved when low"]
    show("Signals, with eight attempts", header, _signals(together))


def _drawn(data: Labelled, checkouts: Path, most: int) -> list[list[CaseEntry]]:
    by_repository = defaultdict(list)
    for entries in dataset.draws(data.patch_entries):
        if not isinstance(find_checkout(checkouts, entries[0].key), str):
            by_repository[entries[0].key.repo].append(entries)
    return [
        entries
        for repository, issues in sorted(by_repository.items())
        for entries in random.Random(repository).sample(issues, len(issues))[:most]
    ]


def _replayed(
    data: Labelled, entries: Sequence[CaseEntry], observer: Observer, checkouts: Path
) -> list[Example]:
    subjects = [Subject(entry.load().attempt) for entry in entries]
    seen = observer.observe(subjects, Context(checkout=find_checkout(checkouts, entries[0].key)))
    examples = data.group_of(entries)
    for example, subject in zip(examples, subjects, strict=True):
        example.replayed = read_replay(seen, subject).measures
    return examples


def _rows(data: Labelled, together: list[Example], alone: list[Example]) -> Iterator[list[str]]:
    fitted = {}
    for repository in sorted({example.key.repo for example in together}):
        labelled, replayed = (
            [x for x in examples if x.key.repo != repository]
            for examples in (data.all, together + alone)
        )
        fitted[repository] = fit_replay(replayed, fit_weights(labelled, UNTRAINED))
    parts = {"Eight attempts": together, "One patch alone": alone}
    parts |= {name: [x for x in together if x.key.repo == name] for name in fitted}
    for name, examples in parts.items():
        before, after = (
            scored(arm, examples, lambda example: fitted[example.key.repo])
            for arm in ("consensus", "replay")
        )
        yield [
            f"{name}, {after.issue_count} issues",
            estimate(auroc_estimate(before)),
            estimate(auroc_estimate(after)),
            estimate(auroc_difference(after, before), "+.3f"),
            estimate(same_issue_auroc(after)),
            points(best_of_n(after)),
        ]


def _signals(examples: list[Example]) -> Iterator[list[str]]:
    for name in FEATURES:
        applied = [x for x in examples if name in x.replayed]
        middle = 0.5 if name == "outputs_agree" else 0
        cells = []
        for is_high in (True, False):
            labels = [x.key.resolved for x in applied if (x.replayed[name] > middle) == is_high]
            cells.append(right_of(sum(labels), len(labels)))
        yield [name, percent(len(applied) / len(examples)), *cells]


if __name__ == "__main__":
    main()
