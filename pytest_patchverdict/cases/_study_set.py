"""A study set on disk: the case files it is drawn from, and the manifest that says so."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

from msgspec.structs import asdict, replace

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._files import replacing, write_json
from pytest_patchverdict.cases._case import AnswerKey, Case, encode_case
from pytest_patchverdict.cases._load import CaseEntry, read_entries
from pytest_patchverdict.cases._select import StudyCandidate, StudyDesign

MANIFEST_VERSION = 1
CASES_FILE = "cases.jsonl"
MANIFEST_FILE = "MANIFEST.json"


def candidates_in(
    paths: Iterable[Path], settings: StudyDesign, dropped: Counter[str], warn: Callable[[str], None]
) -> Iterator[StudyCandidate]:
    by_id: defaultdict[str, list[CaseEntry]] = defaultdict(list)
    for entry in read_entries(paths, warn):
        if entry.problem:
            dropped["an unreadable record"] += 1
        else:
            by_id[entry.key.id].append(entry)
    for case_id in sorted(by_id, key=settings.rank):
        cases = [_without_source(entry.load()) for entry in by_id[case_id]]
        # Files may share an id. Content orders them, so that the order of the paths cannot.
        by_digest = {hashlib.sha256(encode_case(case)).hexdigest(): case for case in cases}
        for digest in sorted(by_digest):
            yield StudyCandidate(by_digest[digest], {"case_sha256": digest})


def _without_source(case: Case) -> Case:
    """A study set is for sharing, and a local path would name its maker."""
    return Case(replace(case.key, source_file=None), case.attempt)


def check_destination(folder: Path) -> None:
    """Other cases there would be run with the set, or be overwritten by it."""
    if not folder.exists():
        return
    names = {path.name for path in folder.iterdir() if not path.name.startswith(".")}
    if names and not {CASES_FILE, MANIFEST_FILE} <= names:
        raise InputError(f"{folder}: holds other files; give -o a new or empty folder")


def write_study_set(
    folder: Path,
    chosen: list[StudyCandidate],
    settings: StudyDesign,
    dropped: Counter[str],
    source: Mapping[str, object],
    demonstration: bool = False,
) -> None:
    """Neither file holds a time or a local path, so the same selection gives the same bytes."""
    keys = [candidate.case.key for candidate in chosen]
    lines = b"".join(encode_case(candidate.case) for candidate in chosen)
    with replacing(folder / CASES_FILE) as file:
        file.write(lines)
    manifest = {
        "manifest_version": MANIFEST_VERSION,
        "demonstration": demonstration,
        "files": {CASES_FILE: hashlib.sha256(lines).hexdigest()},
        "counts": count_splits(keys),
        "settings": asdict(settings),
        "source": source,
        "dropped": dict(sorted(dropped.items())),
        "shared_repositories": shared_repositories(keys),
        "rows": [_row(candidate) for candidate in chosen],
    }
    write_json(folder / MANIFEST_FILE, manifest)


def count_splits(keys: list[AnswerKey]) -> dict[str, dict[str, int]]:
    subsets = {
        "all": keys,
        "dev": [key for key in keys if key.split == "dev"],
        "test": [key for key in keys if key.split == "test"],
        "zen": [key for key in keys if key.zen],
    }
    return {
        name: {"cases": len(members), "resolved": sum(bool(key.resolved) for key in members)}
        for name, members in subsets.items()
    }


def shared_repositories(keys: list[AnswerKey]) -> list[str]:
    dev, test = (
        {key.repo.lower() for key in keys if key.repo and key.split == split}
        for split in ("dev", "test")
    )
    return sorted(dev & test)


def _row(candidate: StudyCandidate) -> dict[str, object]:
    key = candidate.case.key
    return {
        "id": key.id,
        "split": key.split,
        "zen": key.zen,
        "task_id": key.task_id,
        "repo": key.repo,
        "agent": key.agent,
        "licence": key.licence,
        "patch_scrubbed": candidate.patch_scrubbed,
        "origin": candidate.origin,
    }
