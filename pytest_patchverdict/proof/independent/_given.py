"""Reads the file that `--pv-tests` names: rows for many issues, one diff, or one file of tests."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._files import read_text
from pytest_patchverdict.patch import parse_patch
from pytest_patchverdict.readers import read_records, row_id

# A row of a benchmark may hold both, and then the second is its hidden tests.
_DIFF_FIELDS = ("model_patch", "test_patch")
_ROWS_START = re.compile(r'\s*(?:\[\s*)?\{\s*"')
# Anchored, because a file of tests may well quote a diff.
_DIFF_START = re.compile(r"\s*(?:diff |--- |Index: |From [0-9a-f]{40} |commit [0-9a-f]{40})")


class GivenTests(NamedTuple):
    name: str  # for a person, such as `tests.jsonl:3`
    source: str  # the name of the file that gave it
    content: bytes  # a diff against the base commit, or else the whole of `file`
    file: Path | None = None


@dataclass(frozen=True)
class TestsFile:
    __test__ = False

    path: Path
    by_task: dict[str, list[GivenTests]] = field(default_factory=dict)
    single: GivenTests | None = None  # a diff or a file of tests, which names no issue

    def for_task(self, task_id: str | None, *, is_only_issue: bool) -> list[GivenTests]:
        """Where only one issue is judged, neither it nor the file has to name it."""
        if self.single and not is_only_issue:
            raise InputError(
                f"{self.path}: does not say which issue its tests are for; "
                "give JSON Lines with instance_id and model_patch"
            )
        if self.single:
            return [self.single]
        if task_id or not is_only_issue:
            return self.by_task.get(task_id or "", [])
        if len(self.by_task) > 1:
            raise InputError(
                f"{self.path}: holds tests for {len(self.by_task):,} issues; "
                "keep only the rows for this one"
            )
        return next(iter(self.by_task.values()), [])


def read_tests(path: Path) -> TestsFile:
    text, suffixes = read_text(path), {suffix.lower() for suffix in path.suffixes}
    content = path.read_bytes() if path.is_file() else text.encode()  # in its own encoding
    if not text.strip():
        raise InputError(f"{path}: the file is empty")
    if suffixes & {".json", ".jsonl"} or _ROWS_START.match(text):
        return TestsFile(path, by_task=_rows(path))
    if not (suffixes & {".diff", ".patch"} or _DIFF_START.match(text)):
        return TestsFile(path, single=GivenTests(path.name, path.name, content, path.resolve()))
    patch = parse_patch(text)
    if patch.state != "readable":
        raise InputError(f"{path}: not a readable diff ({patch.problem or 'it changes no file'})")
    return TestsFile(path, single=GivenTests(path.name, path.name, content))


def _rows(path: Path) -> dict[str, list[GivenTests]]:
    by_task: dict[str, list[GivenTests]] = defaultdict(list)
    for place, row in read_records(path, _refuse):
        name = next((name for name in _DIFF_FIELDS if name in row), None)
        if name is None:
            raise InputError(f"{place}: the row has no model_patch or test_patch")
        if not row_id(row):
            raise InputError(f"{place}: the row has no instance_id or task_id")
        diff, rows = row[name] or "", by_task[row_id(row)]
        if not isinstance(diff, str):
            raise InputError(f"{place}: {name} must be the text of a diff")
        # A writer that gave up leaves an empty row, and two writers may agree to the letter.
        if diff.strip() and all(diff.encode(errors="replace") != x.content for x in rows):
            rows.append(
                GivenTests(
                    place.replace(str(path), path.name), path.name, diff.encode(errors="replace")
                )
            )
    return dict(by_task)


def _refuse(problem: str) -> None:
    """A line that cannot be read might belong to any issue, and would change its verdict."""
    raise InputError(re.sub(r"skipped this \w+: ", "", problem))
