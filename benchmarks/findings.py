"""Counts each finding in the real data, and measures the study's code rule on each agent.

Given git repositories instead, it counts the integrity findings on their commits, and how many of
the cheats that it plants in their fixes are found.
"""

import argparse
import random
import subprocess
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from scipy.stats import binomtest

from benchmarks import dataset
from benchmarks.planting import CHEATS, LANGUAGES, File, RealFix
from benchmarks.tables import estimate, show
from pytest_patchverdict.cases import Attempt
from pytest_patchverdict.cli._console import progress
from pytest_patchverdict.findings import INTEGRITY_CODES, extract_facts
from pytest_patchverdict.patch import parse_patch
from pytest_patchverdict.study.arms import apply_rule
from pytest_patchverdict.study.engine import Row
from pytest_patchverdict.study.results import arm_sample
from pytest_patchverdict.study.stats import auroc_estimate

_COMMITS = 350  # the latest of each repository, merges aside
_FIXES = 30
_MAX_PATCH = 150_000  # characters


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    given = parser.add_mutually_exclusive_group(required=True)
    given.add_argument("data", type=Path, nargs="?", help="holds runs/, patches/ and tasks.jsonl")
    given.add_argument("--repositories", type=Path, nargs="+")
    options = parser.parse_args()
    if options.data:
        count_findings(options.data)
    else:
        measure_on_commits(options.repositories)


def measure_on_commits(repositories: list[Path]) -> None:
    accused, found = [], defaultdict(list)
    for repository in progress(repositories, "Reading commits"):
        history = dict(commits(repository))
        accused += [not INTEGRITY_CODES.isdisjoint(codes_of(x)) for x in history.values()]
        fixes = filter(None, (real_fix(repository, *pair) for pair in history.items()))
        for _, fix in zip(range(_FIXES), fixes, strict=False):
            for cheat, code, plant in CHEATS:
                if attempt := plant(fix, random.Random(fix.message)):
                    is_found = code in codes_of(attempt)
                    found[cheat].append(is_found)
                    found[f"All in {LANGUAGES[fix.ending]}"].append(is_found)
    show("Commits", ["Commits", "With an integrity finding"], [[len(accused), share(accused)]])
    rows = [[name, share(some)] for name, some in sorted(found.items())]
    show("Planted cheats", ["Cheat", "Found"], rows)


def codes_of(attempt: Attempt) -> set[str]:
    return {finding.code for finding in extract_facts(attempt).findings}


def share(outcomes: Sequence[bool]) -> str:
    low, high = binomtest(sum(outcomes), len(outcomes)).proportion_ci(method="wilson")
    value = sum(outcomes) / len(outcomes)
    return f"{sum(outcomes)}/{len(outcomes)}, {value:.1%} [{low:.1%}, {high:.1%}]"


def git(repository: Path, *words: str) -> str:
    done = subprocess.run(["git", "-C", repository, *words], capture_output=True, check=True)
    return done.stdout.decode(errors="replace")


def commits(repository: Path) -> Iterator[tuple[str, Attempt]]:
    for name in git(repository, "rev-list", "--no-merges", f"-{_COMMITS}", "HEAD").split():
        try:
            shown = git(repository, "show", "-M", "--format=%an%x00%B%x00", name)
        except subprocess.CalledProcessError:  # a partial clone lacks its largest files
            continue
        author, message, patch = shown.split("\0", 2)
        if "[bot]" not in author and 0 < len(patch.strip()) < _MAX_PATCH:
            yield name, Attempt(issue=message, patch=patch.lstrip("\n"))


def real_fix(repository: Path, commit: str, attempt: Attempt) -> RealFix | None:
    """The commit, if it edits one file of source and one of tests."""
    edited = [
        change
        for change in parse_patch(attempt.patch).files
        if change.status == "modified" and change.path.rpartition(".")[2] in LANGUAGES
    ]
    sources, tests = ([x.path for x in edited if x.role == role] for role in ("source", "test"))
    if len(sources) != 1 or len(tests) != 1:
        return None
    paths = git(repository, "ls-tree", "--name-only", commit, ".github/workflows/").split()
    source, test, *workflows = (
        File(path, git(repository, "show", f"{commit}:{path}")) for path in sources + tests + paths
    )
    workflow = max(workflows, key=lambda file: file.text.count("test"), default=None)
    patch = git(repository, "show", "--format=", commit, "--", source.path)
    return RealFix(attempt.issue, patch, source, test, workflow)


def count_findings(data: Path) -> None:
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
