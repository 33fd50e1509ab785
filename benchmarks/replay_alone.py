"""The figures for one patch at a time, from what `benchmarks.replay_trials` kept."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import msgspec
from pytest_patchverdict.proof._checklist import check_findings, decide
from pytest_patchverdict.proof.independent._check import INDEPENDENT, check_independent

from benchmarks import dataset
from benchmarks.replay_trials import Kept
from benchmarks.tables import estimate, show
from pytest_patchverdict._files import read_json, write_json
from pytest_patchverdict.cases import CaseEntry
from pytest_patchverdict.proof import read_replay
from pytest_patchverdict.study.arms import (
    UNTRAINED,
    Example,
    Subject,
    Weights,
    fit_patch,
    fit_replay,
    load_weights,
    make_example,
    scored,
)
from pytest_patchverdict.study.stats import (
    Sample,
    auroc_difference,
    auroc_estimate,
    resolve_rate,
    same_issue_auroc,
)

_STRONG = 0.6  # the share of its issues that a system resolves


class Trial(NamedTuple):
    """One case, with the independent tests and without."""

    example: Example
    without: Example
    verdict: str
    verdict_without: str
    standings: dict[str, int]
    is_run: bool


def main() -> None:
    parser = dataset.parser(__doc__)
    parser.add_argument("kept", type=Path, help="the folder that benchmarks.replay_trials filled")
    parser.add_argument("--write", type=Path, metavar="WEIGHTS", help="only refit replay's part")
    arguments = parser.parse_args()
    patches, runs = (dataset.entries(arguments.data, kind) for kind in ("patches", "runs"))
    trials = read_trials(patches + runs, arguments.kept)
    if arguments.write:
        write_json(arguments.write, fitted(trials, load_weights(arguments.write)))
        return
    unseen = unseen_evidence(patches, {trial.example.key.repo for trial in trials})
    report(trials, unseen, strong_systems(patches), verified_issues(arguments.data))


def unseen_evidence(patches: Sequence[CaseEntry], repositories: set[str]) -> dict[str, Weights]:
    """For each, the weights from eight patches at every issue of all other repositories."""
    drawn = (make_example(entry.load()) for entries in dataset.draws(patches) for entry in entries)
    examples = [example for example in drawn if example]
    return {
        repository: fit_patch([x for x in examples if x.key.repo != repository], UNTRAINED)
        for repository in repositories
    }


def strong_systems(patches: Sequence[CaseEntry]) -> set[str]:
    tried = Counter(entry.key.agent for entry in patches)
    resolved = Counter(entry.key.agent for entry in patches if entry.key.resolved)
    return {name for name, count in tried.items() if resolved[name] >= _STRONG * count}


def verified_issues(data: Path) -> set[str]:
    tasks = map(json.loads, (data / "tasks.jsonl").read_text().splitlines())
    return {task["instance_id"] for task in tasks if task["benchmark"] == "verified"}


def read_trials(entries: Sequence[CaseEntry], folder: Path) -> list[Trial]:
    paths = {path.stem: path for path in folder.glob("*.json")}
    kept = (entry for entry in entries if entry.key.id in paths)
    return [x for entry in kept if (x := _trial(entry, read_json(paths[entry.key.id], Kept)))]


def _trial(entry: CaseEntry, kept: Kept) -> Trial | None:
    """Signals and verdicts are read afresh, so that they follow today's rules."""
    case = entry.load()
    if not (example := make_example(case)):
        return None
    subject, seen = Subject(case.attempt), kept.seen
    checks = [x for x in kept.checks if x.name != INDEPENDENT]
    checks.append(check_findings(subject.facts.findings))
    tree = next((state.tree for state in seen.entries.values()), None) or ""
    changed = [change.path for change in subject.facts.patch.files]
    independent = check_independent(seen.independent, tree, case.attempt.issue, changed)
    replayed = read_replay(seen, subject)
    without = read_replay(msgspec.structs.replace(seen, independent=[]), subject)
    return Trial(
        replace(example, replayed=replayed.measures),
        replace(example, replayed=without.measures),
        decide([*checks, independent])[0],
        decide(checks)[0],
        replayed.signals.independent if replayed.signals else {},
        case.attempt.steps is not None,
    )


def fitted(trials: Sequence[Trial], start: Weights) -> Weights:
    return fit_replay([trial.example for trial in trials if not trial.is_run], start)


def report(
    trials: Sequence[Trial], unseen: dict[str, Weights], strong: set[str], verified: set[str]
) -> None:
    """`unseen` has the evidence's weights for each repository, fitted without it."""
    weights = {
        repository: fitted([x for x in trials if x.example.key.repo != repository], start)
        for repository, start in unseen.items()
    }
    patches = [trial for trial in trials if not trial.is_run]
    parts = defaultdict(list, {"All patches": patches})
    for trial in patches:
        parts[trial.example.key.repo].append(trial)
    parts["Verified issues"] = [x for x in patches if x.example.issue in verified]
    parts["Systems at 60% or more"] = [x for x in patches if x.example.key.agent in strong]
    header = ["Cases", "Issues", "Evidence", "Replay", "With the tests", "Gain", "Same issue"]
    show("AUROC", header, (_scores(name, own, weights) for name, own in parts.items()))
    parts["Runs"] = [trial for trial in trials if trial.is_run]
    header = ["Cases", "Resolved", "Accepted", "Of those", "Rejected", "Of those"]
    for title, verdict_of in (
        ("The proof alone", lambda x: x.verdict_without),
        ("The proof with the tests", lambda x: x.verdict),
    ):
        show(title, header, (_verdicts(name, x, verdict_of) for name, x in parts.items() if x))
    show("Accepted on an independent test", header[:4], _on_a_test(parts))
    show("Signals", ["Signal", "Patches", "Resolved"], _signals(patches))
    print(f"\nThe tests: {dict(sum((Counter(x.standings) for x in patches), Counter()))}")


def _scores(name: str, trials: Sequence[Trial], weights: dict[str, Weights]) -> list[object]:
    examples, without = [x.example for x in trials], [x.without for x in trials]
    evidence, plain, full = (
        scored(arm, own, lambda example: weights[example.key.repo])
        for arm, own in (("evidence", examples), ("replay", without), ("replay", examples))
    )
    return [
        f"{name}, {len(trials)}",
        full.issue_count,
        *(estimate(auroc_estimate(sample)) for sample in (evidence, plain, full)),
        estimate(auroc_difference(full, evidence), "+.3f"),
        estimate(same_issue_auroc(full)),
    ]


def _share(trials: Sequence[Trial], holds: Callable[[Trial], object]) -> str:
    if not trials:
        return "none"
    flags = [bool(holds(trial)) for trial in trials]
    issues = [trial.example.issue for trial in trials]
    share, (low, high) = resolve_rate(Sample.of([0] * len(flags), flags, issues))
    return f"{sum(flags)}/{len(flags)}, {share:.0%} [{100 * low:.0f}, {100 * high:.0f}]"


def _resolved(trials: Sequence[Trial]) -> str:
    return _share(trials, lambda trial: trial.example.key.resolved)


def _decided(trials: Sequence[Trial], holds: Callable[[Trial], object]) -> list[str]:
    return [_share(trials, holds), _resolved(list(filter(holds, trials)))]


def _verdicts(name: str, trials: Sequence[Trial], verdict_of: Callable[[Trial], str]) -> list[str]:
    accepted = _decided(trials, lambda trial: verdict_of(trial) == "accept")
    rejected = _decided(trials, lambda trial: verdict_of(trial) == "reject")
    return [name, _resolved(trials), *accepted, *rejected]


def _on_a_test(parts: dict[str, list[Trial]]) -> Iterator[list[str]]:
    for name, trials in parts.items():
        accepted = _decided(trials, lambda x: x.verdict == "accept" and "fixed" in x.standings)
        yield [name, _resolved(trials), *accepted]


def _signals(trials: Sequence[Trial]) -> Iterator[list[object]]:
    def independent(trial: Trial) -> str:
        has = trial.standings.keys()
        if "fixed" in has:
            return f"Passes {'some' if 'failing' in has else 'all'} of the sound tests"
        if "failing" in has:
            return "Fails every sound test"
        return "Fails only broken tests" if "broken" in has else "No test fails before it"

    groups = defaultdict(list)
    for trial in trials:
        measures = trial.example.replayed or {}
        groups["Does not apply or load" if "cannot_run" in measures else independent(trial)] += [
            trial
        ]
        for name in (
            "breaks_any",
            "breaks_by_error",
            "own_tests_fixed",
            "snippet_mended",
            "snippet_raises",
            "independent_raises",
        ):
            if name in measures:
                groups[f"{name}: {'yes' if measures[name] > 0 else 'no'}"].append(trial)
    yield from ([name, len(own), _resolved(own)] for name, own in sorted(groups.items()))


if __name__ == "__main__":
    main()
