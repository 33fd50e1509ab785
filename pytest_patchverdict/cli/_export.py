"""patchverdict export: write the chosen runs of a pass, as cases, predictions or a training set."""

import argparse
import os
import shutil
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import get_args

import msgspec
from msgspec.structs import replace

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._files import replacing
from pytest_patchverdict._options import Settings
from pytest_patchverdict._text import counted, printable
from pytest_patchverdict.cases import AnswerKey, Case, CaseEntry, as_messages, encode_case
from pytest_patchverdict.cli._console import warn
from pytest_patchverdict.cli._output import check_output
from pytest_patchverdict.findings import INTEGRITY_CODES, KINDS
from pytest_patchverdict.readers import companions_of, original_rows
from pytest_patchverdict.study.engine import Row, Verdict
from pytest_patchverdict.study.report import CaseFinder
from pytest_patchverdict.study.results import Result, read_one_result
from pytest_patchverdict.timeline import RebuildError, is_pieced, rebuild_patch

Chosen = Iterable[tuple[Row, Case]]


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("result", type=Path, metavar="RESULT", help="a result file, or a folder that holds one")
    add("--verdict", action="append", metavar="LIST", help="only these: accept, review, reject")
    add("--min-score", type=float, metavar="P", help="only cases that score P or more")
    add("--without", action="append", metavar="LIST", help="none of these findings, or integrity")
    add("--label", choices=("resolved", "unresolved"), help="only cases with this label")
    add("--best", action="store_true", help="only the best attempt at each issue")
    add("--top", type=int, metavar="N", help="only the N cases that are most likely resolved")
    add(
        "--format",
        choices=(*_FORMATS, "originals"),
        default="cases",
        help="cases (the default), SWE-bench predictions, chat messages, or the agents' own files",
    )
    add("--cases", type=Path, metavar="PATH", help="the cases, if they have moved since the pass")
    add("--checkouts", type=Path, metavar="DIR", help="repositories, to rebuild missing patches in")
    add("-o", "--output", type=Path, required=True, metavar="FILE", help="a folder, for originals")


def run(arguments: argparse.Namespace) -> int:
    output = arguments.output
    path, result = read_one_result(arguments.result)
    rows = _ranked(_filtered(result.rows, arguments), arguments.best, arguments.top)
    if result.status == "partial":
        warn("the pass is partial, so the choice is among the cases that it reached")
    if result.mode == "mock":
        warn("the pass used the mock provider, whose answers mean nothing")
    if arguments.verdict and not rows and not any(x.verdict == "accept" for x in result.rows):
        warn("this pass accepted nothing: that takes --pv-prove or --pv-calibration")
    entries = _entries(result, path, arguments.cases)
    if missing := [row.id for row in rows if row.id not in entries]:
        raise InputError(
            f"the cases lack {counted(len(missing), 'chosen id')}, such as {missing[0]}"
        )
    rows = [row for row in rows if _is_readable(entries[row.id])]
    if arguments.format == "originals":
        written = _write_originals([entries[row.id].key for row in rows], output)
    else:
        read = {entry.place.rpartition(":")[0] for entry in entries.values()}
        read |= {entry.key.source_file or "" for entry in entries.values()}
        check_output(output, [path, *map(Path, filter(None, read))])
        checkouts = arguments.checkouts or _checkouts_of(result, path)
        chosen = ((row, _rebuilt(entries[row.id].load(), checkouts)) for row in rows)
        written = _write_lines(_FORMATS[arguments.format](chosen), output)
    print(printable(f"Wrote {written:,} of {counted(len(result.rows), 'case')} to {output}."))
    return 0


def _filtered(rows: Collection[Row], arguments: argparse.Namespace) -> list[Row]:
    """A case that got no verdict is never chosen."""
    verdicts = _words("--verdict", arguments.verdict, get_args(Verdict)) or set(get_args(Verdict))
    recorded = {finding.code for row in rows for finding in row.findings}
    unwanted = _words("--without", arguments.without, ["integrity", *sorted({*KINDS, *recorded})])
    unwanted |= INTEGRITY_CODES if "integrity" in unwanted else set()
    kept = [
        row
        for row in rows
        if row.verdict in verdicts and unwanted.isdisjoint(each.code for each in row.findings)
    ]
    if unwanted:  # an arm that failed may have missed a finding
        kept = [row for row in kept if not row.errors]
    if arguments.label:
        if all(row.resolved is None for row in rows):
            raise InputError("no case of this pass has a label; add them with `import --labels`")
        kept = [row for row in kept if row.resolved is (arguments.label == "resolved")]
    if (least := arguments.min_score) is not None:
        if not 0 <= least <= 1:
            raise InputError("--min-score must be from 0 to 1")
        kept = [row for row in _scored(kept) if (row.probability or 0) >= least]
    return kept


def _words(option: str, lists: Iterable[str] | None, known: Collection[str]) -> set[str]:
    words = {word.strip().lower() for each in lists or () for word in each.split(",")}
    if unknown := words.difference(known):
        raise InputError(f"{option} takes {', '.join(known)}, not {min(unknown)!r}")
    return words


def _scored(rows: list[Row]) -> list[Row]:
    if rows and all(row.probability is None for row in rows):
        raise InputError("this pass has no scores to choose by; run it with the evidence arm")
    return [row for row in rows if row.probability is not None]


def _ranked(rows: list[Row], best: bool, top: int | None) -> list[Row]:
    if top is not None and top < 1:
        raise InputError("--top must be 1 or more")
    rows = _scored(rows) if best or top else rows
    rows.sort(key=lambda row: (row.verdict == "reject", -(row.probability or 0), row.id))
    if best:
        first: dict[tuple[str | None, str], Row] = {}
        for row in rows:
            first.setdefault((row.task_id, "" if row.task_id else row.id), row)
        rows = list(first.values())
    return rows[:top]


def _entries(result: Result, path: Path, given: Path | None) -> dict[str, CaseEntry]:
    source = CaseFinder(given).find(result, path)
    if source.index is None:
        raise InputError("the cases have moved or changed since this pass; name them with --cases")
    if source.caveat:
        warn(source.caveat)
    return {entry.key.id: entry for entry in source.index.entries}


def _is_readable(entry: CaseEntry) -> bool:
    if entry.problem:
        warn(f"left out: {entry.problem}")
    return not entry.problem


def _checkouts_of(result: Result, path: Path) -> Path | None:
    folder = result.checkouts_path and path.parent / result.checkouts_path
    return folder if folder and folder.is_dir() else None


def _rebuilt(case: Case, checkouts: Path | None) -> Case:
    if not checkouts or not is_pieced(case.attempt):
        return case
    from pytest_patchverdict.proof import find_checkout

    checkout = find_checkout(Settings(checkouts=checkouts), case.key)
    try:
        if isinstance(checkout, str):
            raise RebuildError(checkout)
        return Case(case.key, rebuild_patch(case.attempt, checkout.repository, checkout.commit))
    except RebuildError as error:
        warn(f"{case.key.id}: its patch cannot be rebuilt: {error}")
        return case


def _write_lines(lines: Iterator[bytes], output: Path) -> int:
    first, written = next(lines, None), 0
    if first is None and output.is_file() and output.stat().st_size:
        raise InputError(f"there is nothing to export, so {output} is left as it was")
    with replacing(output) as file:
        for line in chain([first], lines) if first else ():
            file.write(line)
            written += 1
    return written


def _cases(chosen: Chosen) -> Iterator[bytes]:
    for row, case in chosen:
        yield encode_case(case, verdict=row.verdict, score=row.probability, findings=row.findings)


def _predictions(chosen: Chosen) -> Iterator[bytes]:
    instances: Counter[str] = Counter()
    for _, case in chosen:
        key, patch = case.key, case.attempt.patch
        if patch is None:
            warn(f"{key.id}: left out: its patch is unknown")
        elif is_pieced(case.attempt):
            warn(f"{key.id}: left out: its patch is pieced from edits, and no checkout rebuilt it")
        else:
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


def _chat(chosen: Chosen) -> Iterator[bytes]:
    for _, case in chosen:
        attempt = case.attempt
        messages = as_messages(replace(attempt, patch=None) if is_pieced(attempt) else attempt)
        if not attempt.issue.strip():
            warn(f"{case.key.id}: left out: it has no issue text")
        elif len(messages) < 2:
            warn(f"{case.key.id}: left out: it has no steps, patch or final message")
        else:
            yield msgspec.json.encode({"messages": messages}) + b"\n"


_FORMATS: dict[str, Callable[[Chosen], Iterator[bytes]]] = {
    "cases": _cases,
    "predictions": _predictions,
    "chat": _chat,
}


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
