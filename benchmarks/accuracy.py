"""Measures evidence and consensus out of fold, and rebuilds the shipped weights."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from unittest.mock import patch

import numpy as np
from msgspec.structs import replace

from benchmarks import bands, dataset
from benchmarks.labelled import Labelled, as_group, by_agent
from benchmarks.tables import estimate, points, show
from pytest_patchverdict._files import write_json
from pytest_patchverdict.study.arms import (
    SHIPPED,
    STAGES,
    UNTRAINED,
    Example,
    fit_patch,
    fit_run,
    fit_weights,
    groups,
    load_weights,
    remembering,
    scored,
)
from pytest_patchverdict.study.arms.features import _patch, _run
from pytest_patchverdict.study.stats import (
    Sample,
    auroc_estimate,
    best_of_n,
    mean_auroc_within,
    same_issue_auroc,
)

_LEAST_PATCHES = 100  # of a system that counts towards the mean
_LONE_AGENT = "swe-agent-llama"  # nobody else tried its issues
_SEEDS = ("", "1", "2", "3")


def main() -> None:
    parser = dataset.parser(__doc__)
    parser.add_argument("--write", action="store_true", help="replace the newest set of weights")
    arguments = parser.parse_args()
    data = Labelled(arguments.data)
    data.fit_folds()
    patches = [
        x for own in by_agent(data.patches).values() if len(own) >= _LEAST_PATCHES for x in own
    ]
    unseen_agents = bands.UnseenAgents(data)
    show(
        "Evidence",
        ["Data", "Cases", "AUROC", "Agent left out"],
        _evidence(data, patches, unseen_agents),
    )
    header = ["Attempts", "Issues", "Arm", "Pooled AUROC", "Same issue", "Best pick, points"]
    show("Several attempts", header, _attempts(data))
    show("Mean AUROC without a group", ["Left out", "Runs", "Patches"], _groups(data, patches))
    bands.show_calibrated(data)
    defaults = bands.default_bands(unseen_agents)
    if arguments.write:
        shipped = load_weights()  # benchmarks.replay fits replay's part afterwards
        weights = replace(
            remembering(fit_weights(data.all, UNTRAINED), data.all),
            fitted_on=f"{len(data.runs):,} public runs and {len(data.patches):,} public patches",
            replay=shipped.replay,
            look_limit=shipped.look_limit,
            default_bands=defaults[False],
            bands_given_rate=defaults[True],
        )
        write_json(SHIPPED, weights)


def _within(sample: Sample, examples: Sequence[Example]) -> str:
    return estimate(mean_auroc_within(sample, [x.key.agent for x in examples]))


def _evidence(
    data: Labelled, patches: list[Example], unseen_agents: bands.UnseenAgents
) -> Iterator[list[object]]:
    parts = {"runs, mean within agent": data.runs, **by_agent(data.runs)}
    parts[f"patches, mean within {len(by_agent(patches))} systems"] = patches
    for name, examples in parts.items():
        samples = data.out_of_fold("evidence", examples), unseen_agents.scores("evidence", examples)
        yield [name, f"{len(examples):,}", *(_within(sample, examples) for sample in samples)]


def _attempts(data: Labelled) -> Iterator[list[object]]:
    """Each issue is drawn several times, and the intervals still resample whole issues."""
    drawn = [
        data.group_of(entries)
        for seed in _SEEDS
        for entries in dataset.draws(data.patch_entries, seed)
    ]
    repeats = [as_group(group) for group in groups(data.repeats)]
    kinds = {
        "Eight, from different systems": drawn,
        "Three, from different systems": [as_group(group[:3]) for group in drawn],
        "Two, from different systems": [as_group(group[:2]) for group in drawn],
        "Three, by one agent": repeats,
        "One to four runs": _runs_by_issue(x for x in data.runs if x.key.agent != _LONE_AGENT),
    }
    for name, sets in kinds.items():
        examples = [example for group in sets for example in group]
        numbers = np.repeat(np.arange(len(sets)), list(map(len, sets)))
        for arm in ("evidence", "consensus"):
            sample = data.out_of_fold(arm, examples)
            yield [
                name,
                sample.issue_count,
                arm,
                estimate(auroc_estimate(sample)),
                estimate(same_issue_auroc(sample, numbers)),
                points(best_of_n(sample, numbers)),
            ]


def _runs_by_issue(runs: Iterable[Example]) -> list[list[Example]]:
    by_issue = defaultdict(list)
    for example in runs:
        by_issue[example.issue].append(example)
    return list(map(as_group, by_issue.values()))


def _groups(data: Labelled, patches: list[Example]) -> Iterator[list[str]]:
    left_out = {"nothing": {}, **_patch.GROUPS, **_run.GROUPS, "all of the run": _run.FEATURES}
    for name, features in left_out.items():
        stages = {
            stage: each._replace(features=[x for x in each.features if x not in features])
            for stage, each in STAGES.items()
        }
        fitted = {}
        with patch.dict(STAGES, stages):
            for number in data.folds.numbers:
                examples = data.folds.outside(number)
                fitted[number] = fit_run(examples, fit_patch(examples, UNTRAINED))
        cells = []
        for examples in (data.runs, patches):
            sample = scored("evidence", examples, lambda x, by=fitted: by[data.folds.of(x)])
            cells.append(f"{mean_auroc_within(sample, [x.key.agent for x in examples]).value:.3f}")
        yield [name, *cells]


if __name__ == "__main__":
    main()
