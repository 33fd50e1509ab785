"""The figures for running labelled patches, from the rows that `benchmarks.replay_trials` kept."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from benchmarks import dataset
from benchmarks.labelled import as_group
from benchmarks.tables import estimate, points, show
from pytest_patchverdict._files import read_json, write_json
from pytest_patchverdict.cases import CaseEntry
from pytest_patchverdict.study.arms import (
    UNTRAINED,
    Example,
    Measures,
    Weights,
    fit_replay,
    fit_weights,
    load_weights,
    make_example,
    scored,
)
from pytest_patchverdict.study.engine import Row
from pytest_patchverdict.study.examining._signals import Signals, measure_signals
from pytest_patchverdict.study.stats import (
    Sample,
    auroc_difference,
    auroc_estimate,
    best_of_n,
    resolve_rate,
    same_issue_auroc,
)

_STRONG = 0.6  # the share of its issues that a system resolves


class Trial(NamedTuple):
    example: Example
    row: Row


def main() -> None:
    parser = dataset.parser(__doc__)
    parser.add_argument("kept", type=Path, help="the folder that benchmarks.replay_trials filled")
    parser.add_argument("--write", type=Path, metavar="WEIGHTS", help="only refit replay's part")
    arguments = parser.parse_args()
    patches, runs = (dataset.entries(arguments.data, kind) for kind in ("patches", "runs"))
    trials = list(read_trials(patches + runs, arguments.kept))
    if arguments.write:
        write_json(arguments.write, _fitted(trials, load_weights(arguments.write)))
        return
    unseen = _unseen_evidence(patches, {trial.row.repo for trial in trials})
    report(trials, unseen, _strong_systems(patches), _verified_issues(arguments.data))


def read_trials(entries: Sequence[CaseEntry], folder: Path) -> Iterator[Trial]:
    by_id = {entry.key.id: entry for entry in entries}
    for path in sorted(folder.glob("*.json")):
        for rows in read_json(path, list[list[Row]]):
            made = {row.id: row for row in rows if not row.errors}
            for example in as_group(filter(None, (make_example(by_id[x].load()) for x in made))):
                example.replayed = _measures(made[example.key.id])
                yield Trial(example, made[example.key.id])


def _measures(row: Row) -> Measures:
    if row.patch_applied is False:
        return {"cannot_run": 1}
    return measure_signals(msgspec.convert(row.replay or {}, Signals))


def _unseen_evidence(patches: Sequence[CaseEntry], repositories: set[str]) -> dict[str, Weights]:
    """For each, the weights from eight patches at every issue of all other repositories."""
    drawn = (
        filter(None, (make_example(x.load()) for x in each)) for each in dataset.draws(patches)
    )
    examples = [example for group in drawn for example in as_group(group)]
    return {
        repository: fit_weights([x for x in examples if x.key.repo != repository], UNTRAINED)
        for repository in repositories
    }


def _strong_systems(patches: Sequence[CaseEntry]) -> set[str]:
    tried = Counter(entry.key.agent for entry in patches)
    resolved = Counter(entry.key.agent for entry in patches if entry.key.resolved)
    return {name for name, count in tried.items() if resolved[name] >= _STRONG * count}


def _verified_issues(data: Path) -> set[str]:
    tasks = map(json.loads, (data / "tasks.jsonl").read_text().splitlines())
    return {task["instance_id"] for task in tasks if task["benchmark"] == "verified"}


def _fitted(trials: Sequence[Trial], start: Weights) -> Weights:
    return fit_replay([trial.example for trial in trials if trial.row.steps is None], start)


def report(
    trials: Sequence[Trial], unseen: dict[str, Weights], strong: set[str], verified: set[str]
) -> None:
    """`unseen` has the weights for each repository, fitted without it."""
    weights = {
        repository: _fitted([x for x in trials if x.row.repo != repository], start)
        for repository, start in unseen.items()
    }
    patches = [trial for trial in trials if trial.row.steps is None]
    parts = defaultdict(list, {"All patches": patches})
    for trial in patches:
        parts[trial.row.repo].append(trial)
    parts["Verified issues"] = [x for x in patches if x.row.task_id in verified]
    parts["Systems at 60% or more"] = [x for x in patches if x.row.agent in strong]
    header = ["Cases", "Issues", "Without replay", "With replay", "Gain", "Same issue", "Best pick"]
    show("AUROC", header, (_scores(name, own, weights) for name, own in parts.items() if own))
    parts["Runs"] = [trial for trial in trials if trial.row.steps is not None]
    header = ["Cases", "Resolved", "Accepted", "Of those", "Rejected", "Of those"]
    show("Verdicts", header, (_verdicts(name, own) for name, own in parts.items() if own))
    show("Signals", ["Signal", "Resolved when high", "Resolved when low"], _signals(patches))


def _scores(name: str, trials: Sequence[Trial], weights: dict[str, Weights]) -> list[object]:
    before, after = (
        scored(arm, [x.example for x in trials], lambda example: weights[example.key.repo])
        for arm in ("consensus", "replay")
    )
    return [
        f"{name}, {len(trials)}",
        after.issue_count,
        *(estimate(auroc_estimate(sample)) for sample in (before, after)),
        estimate(auroc_difference(after, before), "+.3f"),
        estimate(same_issue_auroc(after)),
        points(best_of_n(after)),
    ]


def _share(trials: Sequence[Trial], holds: Callable[[Row], object] = lambda x: x.resolved) -> str:
    if not trials:
        return "none"
    flags, issues = [bool(holds(x.row)) for x in trials], [x.example.issue for x in trials]
    share, (low, high) = resolve_rate(Sample.of([0] * len(flags), flags, issues))
    return f"{sum(flags)}/{len(flags)}, {share:.0%} [{100 * low:.0f}, {100 * high:.0f}]"


def _verdicts(name: str, trials: Sequence[Trial]) -> list[str]:
    def decided(verdict: str) -> list[str]:
        chosen = [trial for trial in trials if trial.row.verdict == verdict]
        return [_share(trials, lambda row: row.verdict == verdict), _share(chosen)]

    return [name, _share(trials), *decided("accept"), *decided("reject")]


def _signals(trials: Sequence[Trial]) -> Iterator[list[str]]:
    sides = defaultdict(lambda: {True: [], False: []})
    for trial in trials:
        for name, value in trial.example.replayed.items():
            sides[name][value > (0.5 if name == "outputs_agree" else 0)].append(trial)
    yield from ([name, *map(_share, sides[name].values())] for name in sorted(sides))


if __name__ == "__main__":
    main()
