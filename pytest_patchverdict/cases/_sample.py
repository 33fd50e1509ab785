"""Case files as candidates for a study set, in an order that the seed alone decides."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from pytest_patchverdict.cases._load import CaseEntry, read_entries
from pytest_patchverdict.cases._select import StudyCandidate, StudyDesign
from pytest_patchverdict.cases._write import encode_case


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
        cases = [entry.load() for entry in by_id[case_id]]
        # Files may share an id. Content orders them, so that the order of the paths cannot.
        by_digest = {hashlib.sha256(encode_case(case)).hexdigest(): case for case in cases}
        for digest in sorted(by_digest):
            yield StudyCandidate(by_digest[digest], {"case_sha256": digest})
