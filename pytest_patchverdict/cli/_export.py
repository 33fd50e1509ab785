"""patchverdict export: keep the best attempts or the accepted runs of a pass."""

import argparse
import os
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import get_args

import msgspec

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._files import replacing
from pytest_patchverdict._text import counted, printable
from pytest_patchverdict.cases import AnswerKey, CaseEntry, encode_case
from pytest_patchverdict.cli._console import warn
from pytest_patchverdict.cli._output import check_output
from pytest_patchverdict.readers import companions_of, original_rows
from pytest_patchverdict.study.engine import Row, Verdict
from pytest_patchverdict.study.report import CaseFinder
from pytest_patchverdict.study.results import Result, read_one_result


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("result", type=Path, metavar="RESULT", help="a result file, or a folder that holds one")
    add("--verdict", action="append", metavar="LIST", help="only these: accept, review, reject")
    add("--best", action="store_true", help="only the best attempt at each issue")
    add("--top", type=int, metavar="N", help="only the N cases that are most likely resolved")
    add(
        "--format",
        choices=("cases", "predictions", "originals"),
        default="cases",
        help="JSON Lines cases (the default), SWE-bench predictions, or the agents' own files",
    )
    add("--cases", type=Path, metavar="PATH", help="the cases, if they have moved since the pass")
    add("-o", "--output", type=Path, required=True, metavar="FILE", help="a folder, for originals")


def run(arguments: argparse.Namespace) -> int:
    output = arguments.output
    path, result = read_one_result(arguments.result)
    verdicts = _verdicts(arguments.verdict or [])
    rows = _chosen(result.rows, verdicts, arguments.best, arguments.top)
    if result.status == "partial":
        warn("the pass is partial, so the choice is among the cases that it reached")
    if result.mode == "mock":
        warn("the pass used the mock provider, whose answers mean nothing")
    by_id = _entries(result, path, arguments.cases)
    if missing := [row.id for row in rows if row.id not in by_id]:
        raise InputError(
            f"the cases lack {counted(len(missing), 'chosen id')}, such as {missing[0]}"
        )
    entries = [by_id[row.id] for row in rows]
    if arguments.format == "originals":
        written = _write_originals([entry.key for entry in entries], output)
    else:
        read = {Path(entry.place.rpartition(":")[0]) for entry in by_id.values()}
        check_output(output, [path, *read])
        written = 0
        with replacing(output) as file:
            for line in (_cases if arguments.format == "cases" else _predictions)(entries):
                file.write(line)
                written += 1
    print(printable(f"Wrote {written:,} of {counted(len(result.rows), 'case')} to {output}."))
    if "accept" in verdicts and not any(row.verdict == "accept" for row in result.rows):
        print("This pass accepted nothing: that takes --pv-prove or --pv-calibration.")
    return 0


def _verdicts(lists: Iterable[str]) -> set[str]:
    verdicts = {word.strip().lower() for words in lists for word in words.split(",")}
    if unknown := verdicts.difference(get_args(Verdict)):
        raise InputError(f"--verdict takes accept, review or reject, not {min(unknown)!r}")
    return verdicts


def _chosen(rows: Iterable[Row], verdicts: set[str], best: bool, top: int | None) -> list[Row]:
    """Best first. A case that got no verdict is never chosen."""
    if top is not None and top < 1:
        raise InputError("--top must be 1 or more")
    kept = [row for row in rows if row.verdict and (not verdicts or row.verdict in verdicts)]
    if best or top:
        if kept and all(row.probability is None for row in kept):
            raise InputError("this pass has no scores to rank by; run it with the evidence arm")
        kept = [row for row in kept if row.probability is not None]
    kept.sort(key=lambda row: (row.verdict == "reject", -(row.probability or 0), row.id))
    if best:
        first: dict[tuple[str | None, str], Row] = {}
        for row in kept:
            first.setdefault((row.task_id, "" if row.task_id else row.id), row)
        kept = list(first.values())
    return kept[:top]


def _entries(result: Result, path: Path, given: Path | None) -> dict[str, CaseEntry]:
    source = CaseFinder(given).find(result, path)
    if source.index is None:
        raise InputError("the cases have moved or changed since this pass; name them with --cases")
    if source.caveat:
        warn(source.caveat)
    return {entry.key.id: entry for entry in source.index.entries if not entry.problem}


def _cases(entries: list[CaseEntry]) -> Iterator[bytes]:
    return (encode_case(entry.load()) for entry in entries)


def _predictions(entries: list[CaseEntry]) -> Iterator[bytes]:
    instances: Counter[str] = Counter()
    for entry in entries:
        key, patch = entry.key, entry.load().attempt.patch
        if patch is None:
            warn(f"{key.id}: left out: its patch is unknown")
            continue
        instances[key.task_id or key.id] += 1
        row = {
            "instance_id": key.task_id or key.id,
            "model_name_or_path": key.agent or "unknown",
            "model_patch": patch,
        }
        yield msgspec.json.encode(row) + b"\n"
    if repeated := sum(times > 1 for times in instances.values()):
        issues = counted(repeated, "issue")
        warn(f"several patches for {issues}; SWE-bench takes one for each, so add --best")


def _write_originals(keys: list[AnswerKey], folder: Path) -> int:
    """Each file keeps its place beside the others. One of many runs keeps only those chosen."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder}: the original files need a new or empty folder")
    by_file = defaultdict(list)
    for key in keys:
        if not key.source_file:
            raise InputError(f"{key.id} does not record its source file; import the runs again")
        by_file[Path(key.source_file).absolute()].append(key)
    rows = {file: original_rows(file, chosen) for file, chosen in by_file.items()}
    top = os.path.commonpath([file.parent for file in rows] or [folder])
    folder.mkdir(parents=True, exist_ok=True)
    for file, chosen in rows.items():
        copy = folder / file.relative_to(top)
        copy.parent.mkdir(parents=True, exist_ok=True)
        if chosen is None:
            shutil.copyfile(file, copy)
            for companion in companions_of(file):
                shutil.copytree(companion, copy.parent / companion.name, dirs_exist_ok=True)
        else:
            with replacing(copy if copy.suffix == ".jsonl" else Path(f"{copy}.jsonl")) as stream:
                stream.writelines(msgspec.json.encode(row) + b"\n" for row in chosen)
    return len(keys)
