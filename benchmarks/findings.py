"""Counts each finding in the real data, and measures the study's code rule on each agent."""

from collections import Counter, defaultdict

from benchmarks import dataset
from benchmarks.tables import estimate, show
from pytest_patchverdict.arms import apply_rule
from pytest_patchverdict.cli._console import progress
from pytest_patchverdict.engine import Row
from pytest_patchverdict.facts import extract_facts
from pytest_patchverdict.results import arm_sample
from pytest_patchverdict.stats import auroc_estimate


def main() -> None:
    data = dataset.parser(__doc__).parse_args().data
    entries = {kind: dataset.entries(data, kind) for kind in ("runs", "patches")}
    counts, rows = defaultdict(Counter), defaultdict(list)
    for kind, own in entries.items():
        for entry in progress(own, f"Reading {kind}"):
            facts, key = extract_facts(entry.load().attempt), entry.key
            for code in {finding.code for finding in facts.findings}:
                counts[code][kind] += 1
            if kind == "runs":
                row = Row(id=key.id, resolved=key.resolved, task_id=key.task_id)
                row.code, row.empty_patch = apply_rule(facts)[0], facts.patch.state == "empty"
                rows[dataset.agent_family(key.agent)].append(row)
    shares = [
        [code, *(f"{found[kind]:,} ({found[kind] / len(entries[kind]):.2%})" for kind in entries)]
        for code, found in sorted(counts.items())
    ]
    show("Findings", ["Code", "Runs", "Patches"], shares)
    header = ["Agent", "Runs", "AUROC", "Without empty patches"]
    show("The code rule", header, [_code_rule(*pair) for pair in sorted(rows.items())])


def _code_rule(agent: str, rows: list[Row]) -> list[str]:
    parts = rows, [row for row in rows if not row.empty_patch]
    return [
        agent,
        f"{len(rows):,}",
        *(estimate(auroc_estimate(arm_sample(x, "code"))) for x in parts),
    ]


if __name__ == "__main__":
    main()
