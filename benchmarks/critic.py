"""Draws the labelled cases that the critic is measured on, and gives the figures of a pass."""

import argparse
import json
import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean, median

from benchmarks.tables import estimate, show
from pytest_patchverdict import judge_many, read_cases
from pytest_patchverdict.cases import CaseEntry, encode_case, index_cases
from pytest_patchverdict.study.engine import Row
from pytest_patchverdict.study.results import read_result
from pytest_patchverdict.study.stats import Estimate, Sample, auroc_estimate, resolve_rate

_STRONG = 0.6  # the share of issues that a system resolves


def matched(path: Path, pairs: int) -> Iterator[CaseEntry]:
    """One patch an issue. Each fix comes with the failure whose `evidence` score is nearest."""
    entries = {
        x.key.id: x for x in index_cases(path).entries if (x.load().attempt.patch or "").strip()
    }
    order = random.Random(0).sample(sorted(entries), len(entries))
    fixes = {entries[x].key.task_id: x for x in order if entries[x].key.resolved}
    chosen = list(fixes.values())[:pairs]
    taken = {entries[x].key.task_id for x in chosen}
    others = {entries[x].key.task_id: x for x in order if not entries[x].key.resolved}
    failures = [name for task, name in others.items() if task not in taken]
    cases = [case for case in read_cases(path) if case.id in {*chosen, *failures}]
    scores = {each.id: each.scores["evidence"] for each in judge_many(cases, arms="evidence")}
    for fix in chosen:
        nearest = min(failures, key=lambda name: abs(scores[name] - scores[fix]))
        failures.remove(nearest)
        yield from (entries[fix], entries[nearest])


def strong(path: Path, tasks: Sequence[str], issues: int) -> Iterator[CaseEntry]:
    """Two patches for each of these issues, all drawn blind, from the systems that resolve most."""
    by_agent, by_issue = defaultdict(list), defaultdict(list)
    for entry in index_cases(path).entries:
        by_agent[entry.key.agent].append(entry)
    for _, own in sorted(by_agent.items()):
        for entry in own if fmean(bool(x.key.resolved) for x in own) >= _STRONG else ():
            if entry.key.task_id in tasks and (entry.load().attempt.patch or "").strip():
                by_issue[entry.key.task_id].append(entry)
    draw = random.Random(0)
    for task in draw.sample(sorted(x for x in by_issue if len(by_issue[x]) > 1), issues):
        yield from draw.sample(by_issue[task], 2)


def figures(paths: Sequence[Path]) -> None:
    results = list(map(read_result, paths))
    rows = [row for result in results for row in result.rows if row.resolved is not None]
    issues = [row.task_id or row.id for row in rows]

    def auroc(scores: Sequence[float | None]) -> str:
        known = [n for n, score in enumerate(scores) if score is not None]
        picked = ([each[n] for n in known] for each in (scores, [x.resolved for x in rows], issues))
        return f"{estimate(auroc_estimate(Sample.of(*picked)), '.2f')} of {len(known)}"

    lines = [[arm, auroc([row.score(arm) for row in rows])] for arm in results[0].arms]
    lines.append(
        ["critic, after reading", auroc([(x.critic or {}).get("after_reading") for x in rows])]
    )
    show(
        f"{len(rows)} cases, {sum(bool(x.resolved) for x in rows)} resolved",
        ["Arm", "AUROC"],
        lines,
    )
    accepted = [row for row in rows if row.verdict == "accept"]
    resolved, failed = ([x for x in rows if x.resolved is truth] for truth in (True, False))
    shares = {
        "Accepted": _share(rows, [x.verdict == "accept" for x in rows]),
        "Resolved, of those": _share(accepted, [bool(x.resolved) for x in accepted]),
        "Resolved, with a counterexample": _share(resolved, list(map(_is_countered, resolved))),
        "Unresolved, with a counterexample": _share(failed, list(map(_is_countered, failed))),
        "Said to be recalled": _share(
            rows, [bool(x.critic and x.critic["recalled"]) for x in rows]
        ),
    }
    show("Shares", ["", "Share"], shares.items())
    print(Counter((row.verdict, row.resolved) for row in rows))
    print(Counter(each.status for row in rows for each in row.objections))
    if usage := [row.usage["critic"] for row in rows if "critic" in row.usage]:
        print("Median requests:", median(each.requests for each in usage))


def _is_countered(row: Row) -> bool:
    return any(each.status == "confirmed" for each in row.objections)


def _share(rows: Sequence[Row], flags: Sequence[bool]) -> str:
    if not rows:
        return "none"
    rate = resolve_rate(Sample.of([0] * len(rows), flags, [x.task_id or x.id for x in rows]))
    return f"{sum(flags)}/{len(flags)}: {estimate(Estimate(rate.value, rate.interval), '.0%')}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("matched", "strong", "figures"))
    parser.add_argument("paths", type=Path, nargs="+", help="cases to draw from, or result files")
    parser.add_argument("--count", type=int, default=75, help="pairs of patches")
    parser.add_argument("--tasks", type=Path, help="JSON with the ids of the issues that build")
    arguments = parser.parse_args()
    if arguments.what == "figures":
        figures(arguments.paths)
        return
    if arguments.what == "matched":
        drawn = matched(arguments.paths[0], arguments.count)
    else:
        drawn = strong(arguments.paths[0], json.loads(arguments.tasks.read_text()), arguments.count)
    for entry in drawn:
        print(encode_case(entry.load()).decode().rstrip("\n"))


if __name__ == "__main__":
    main()
