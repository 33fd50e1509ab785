"""Joins the shards of one pass into the result that one machine would have written."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from pytest_patchverdict._errors import InputError
from pytest_patchverdict.cases import Shard
from pytest_patchverdict.study.results._store import differences
from pytest_patchverdict.study.results._summary import summarise
from pytest_patchverdict.study.results._types import Result
from pytest_patchverdict.study.results._usage import total_metrics, with_zen_minutes

Shards = Sequence[tuple[Path, Result]]


def merge_shards(shards: Shards, folder: Path) -> Result:
    """`folder` is where the merged result will lie."""
    _check_alike(shards)
    _check_whole(shards)
    # An empty shard ran no arm, so it says nothing about the pass.
    shards = [(path, result) for path, result in shards if result.rows]
    if not shards:
        raise InputError("no shard holds a case")
    parts = [result for _, result in shards]
    if len({(part.deciding_arm, *part.arms) for part in parts}) > 1:
        raise InputError("the shards ran different arms; select arms with --pv-arms, not with -k")
    first, repeat = parts[0], min(part.repeat for part in parts)
    rows = sorted((row for part in parts for row in part.rows), key=lambda row: row.id)
    for name, times in Counter(row.id for row in rows).most_common(1):
        if times > 1:
            raise InputError(f"the shards overlap: case {name} is in {times} of them")
    for row in rows:
        row.repeat = repeat
    calls = sorted((x for part in parts for x in part.calls), key=lambda call: call.started or "")
    wall_s = round(sum(part.wall_s or 0 for part in parts), 3)
    answered = [part for part in parts if part.answered_by]
    plan: Counter[str] = Counter()
    for part in parts:
        plan.update(part.summary["dataset"]["plan"])
    stop = first.stop if all(part.stop for part in parts) else None
    merged = replace(
        first,
        repeat=repeat,
        filter=first.settings["filter"],
        timestamp=max(part.timestamp for part in parts),
        status="partial" if stop else "complete",
        answered_by=sorted({model for part in parts for model in part.answered_by}),
        stated_probabilities=any(part.stated_probabilities for part in parts),
        cached_answers=sum(part.cached_answers for part in parts),
        real_jev=bool(answered) and all(part.real_jev for part in answered),
        settings=_of_whole_pass(first),
        cases_path=_moved(shards, "cases_path", folder),
        checkouts_path=_moved(shards, "checkouts_path", folder),
        stop=stop,
        stops=[each for part in parts for each in part.stops],
        summary={"dataset": {"plan": with_zen_minutes(plan)}},
        metrics=total_metrics(calls, wall_s),
        wall_s=wall_s,
        rows=rows,
        calls=calls,
    )
    merged.summary = summarise(merged)
    return merged


def _of_whole_pass(result: Result) -> dict[str, object]:
    return {name: value for name, value in result.settings.items() if name != "shard"}


def _check_alike(shards: Shards) -> None:
    first_path, first = shards[0]
    for path, result in shards:
        if "shard" not in result.settings:
            raise InputError(f"{path}: not a shard; it was run without --pv-shard")
        # A shard of nothing but errors is finished: one machine would have kept the same rows.
        if result.stop and result.stop.failure_class != "errors":
            raise InputError(f"{path}: this shard is partial; finish it with --pv-resume")
        apart = differences(_of_whole_pass(first), _of_whole_pass(result))
        if not apart and result.source_hashes != first.source_hashes:
            apart.append("it was judged by another version of the code")
        if apart:
            raise InputError(f"{path} is not of the same pass as {first_path}: {'; '.join(apart)}")


def _check_whole(shards: Shards) -> None:
    paths: dict[Shard, Path] = {}
    for path, result in shards:
        shard = Shard.parse(result.settings["shard"])
        if paths.setdefault(shard, path) != path:
            raise InputError(f"the shards overlap: {paths[shard]} and {path} are both {shard}")
    total, *others = sorted({shard.total for shard in paths})
    if others:
        raise InputError(f"some shards are parts of {total}, and others of {others[0]}")
    if missing := [str(x) for n in range(1, total + 1) if (x := Shard(n, total)) not in paths]:
        raise InputError(f"missing shards: {', '.join(missing):.300}")


def _moved(shards: Shards, field: str, folder: Path) -> str | None:
    """A recorded path as seen from `folder`. Shards that were downloaded may point nowhere."""
    for path, result in shards:
        if (recorded := getattr(result, field)) and (path.parent / recorded).exists():
            return os.path.relpath((path.parent / recorded).resolve(), folder.resolve())
    unchanged: str | None = getattr(shards[0][1], field)
    return unchanged
