"""The study's source: Nebius's OpenHands runs, read from the Hugging Face datasets-server."""

import re
import time
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import count

import httpx
import msgspec
from msgspec import Struct
from msgspec.structs import replace

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._files import MAX_DOCUMENT_BYTES, MIB
from pytest_patchverdict.cases import Case, Origin, StudyCandidate, StudyDesign, describe_dropped
from pytest_patchverdict.readers._chat import read_chat_row
from pytest_patchverdict.readers._json import Record, string

_TIMEOUT_S = 120
_MAX_WAIT_S = 300
_WAITS_S = (1, 2, 4, 8, 16, 32, 60, 60)  # the filter index can take minutes to load
_CONNECTION_RETRIES = 2
_PASSING_STATUSES = (408, 429, 500, 502, 503, 504)

RUNS, RUNS_SPLIT = "nebius/SWE-rebench-openhands-trajectories", "train"
TASKS, TASKS_SPLIT = "nebius/SWE-rebench", "test"
PAGE_ROWS = 4

_MAX_ROWS = 10_000_000
_MAX_BAD_ROWS = 100  # one after another: the data set's layout has probably changed
_PROGRESS_ROWS = 100
_FILTER_REFUSES = re.compile(r"--|;|/\*|\*/")  # even inside a string


class DatasetRow(Struct):
    row_idx: int
    row: dict[str, object]
    truncated_cells: list[str] = []


class Page(Struct):
    rows: list[DatasetRow]
    num_rows_total: int
    partial: bool = False


class TooBigError(InputError):
    """The page is too large to serve. Asking again will not help; a smaller page may."""


class _PassingError(InputError):
    def __init__(self, message: str, retries: int = len(_WAITS_S), wait_s: int = 0) -> None:
        super().__init__(message)
        self.retries = retries
        self.wait_s = wait_s


class DatasetsServer:
    def __init__(self, base_url: str, warn: Callable[[str], None]) -> None:
        self.revisions: dict[str, str | None] = {}  # by data set; None when it was not stated
        self.partial: set[str] = set()  # data sets of which the server holds only a part
        self._warn = warn
        self._client = httpx.Client(base_url=_checked(base_url), timeout=_TIMEOUT_S)
        self.host = self._client.base_url.host

    def close(self) -> None:
        self._client.close()

    def get(self, route: str, dataset: str, split: str, **query: str | int) -> Page:
        query = {"dataset": dataset, "config": "default", "split": split, **query}
        retries = count()
        while True:
            try:
                return self._request(route, dataset, query)
            except _PassingError as error:
                retry = next(retries)
                if retry >= error.retries:
                    raise InputError(f"{error}; gave up after {retry + 1} tries") from None
                if error.wait_s > _MAX_WAIT_S:
                    raise InputError(f"{error}; try again in {error.wait_s} s") from None
                wait_s = max(error.wait_s, _WAITS_S[retry])
                self._warn(f"{error}; trying again in {wait_s} s")
                time.sleep(wait_s)

    def _request(self, route: str, dataset: str, query: dict[str, str | int]) -> Page:
        place = f"{self.host}{route} for {dataset}"
        try:
            with self._client.stream("GET", route, params=query) as response:
                body = _bounded_body(response, place)
        except httpx.HTTPError as error:
            raise _PassingError(
                f"{place}: {type(error).__name__}: {error}", _CONNECTION_RETRIES
            ) from None
        if response.status_code != httpx.codes.OK:
            raise _refusal(response, body, place)
        try:
            page = msgspec.json.decode(body, type=Page)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise InputError(f"{place}: the reply is not a page of rows: {error}") from None
        # No revision can be asked for, so a change can only be noticed.
        revision = response.headers.get("X-Revision")
        if (first := self.revisions.setdefault(dataset, revision)) != revision:
            raise InputError(
                f"{place}: the revision changed midway, from {first} to {revision}; "
                "nothing was written, so run the command again"
            )
        if page.partial:
            self.partial.add(dataset)
        return page


def _checked(base_url: str) -> httpx.URL:
    try:
        url = httpx.URL(base_url)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or url.query:
        raise InputError("--base-url must be an http:// or https:// address with no query")
    return url


def _bounded_body(response: httpx.Response, place: str) -> bytearray:
    body = bytearray()
    for chunk in response.iter_bytes():
        body += chunk
        if len(body) > MAX_DOCUMENT_BYTES:
            raise TooBigError(f"{place}: larger than the limit of {MAX_DOCUMENT_BYTES // MIB} MiB")
    return body


def _refusal(response: httpx.Response, body: bytearray, place: str) -> InputError:
    code = response.headers.get("X-Error-Code", "")
    wording = " ".join(body[:200].decode(errors="replace").split())
    message = " ".join(filter(None, (f"{place}: HTTP {response.status_code}", code, wording)))
    if code == "TooBigContentError":
        return TooBigError(message)
    if response.status_code in _PASSING_STATUSES:
        wait = response.headers.get("Retry-After", "")
        return _PassingError(message, wait_s=int(wait[:9]) if wait.isdecimal() else 0)
    return InputError(message)


class HuggingFaceSource:
    def __init__(
        self, server: DatasetsServer, dropped: Counter[str], warn: Callable[[str], None]
    ) -> None:
        self._server = server
        self._dropped = dropped
        self._warn = warn
        self._rows_total = 0
        self._rows_read = 0
        self._bad_streak = 0

    def candidates(self, settings: StudyDesign) -> Iterator[StudyCandidate]:
        """Runs from pages in the seeded order. A page is requested only when it is reached."""
        self._rows_total = self._count_rows()
        offsets = range(0, self._rows_total, PAGE_ROWS)
        for offset in sorted(offsets, key=settings.rank):
            for row in self._rows(offset, min(PAGE_ROWS, self._rows_total - offset)):
                self._rows_read += 1
                if self._rows_read % _PROGRESS_ROWS == 0:
                    self._warn(f"Read {self._rows_read:,} rows.")
                if candidate := self._candidate(row):
                    self._bad_streak = 0
                    yield candidate

    def with_licences(self, chosen: list[StudyCandidate]) -> list[StudyCandidate]:
        """The task's row gives its repository's licence, and the base commit too."""
        task_ids = sorted({candidate.case.key.task_id or "" for candidate in chosen} - {""})
        askable = [task_id for task_id in task_ids if not _FILTER_REFUSES.search(task_id)]
        self._warn(f"Looking up {len(askable):,} licences.")
        tasks: dict[str | None, Record] = {}
        for start in range(0, len(askable), PAGE_ROWS):
            for row in self._task_rows(askable[start : start + PAGE_ROWS]):
                whole = {name: row.row[name] for name in row.row.keys() - row.truncated_cells}
                tasks[string(whole, "instance_id")] = whole
        return [_with_task(one, tasks.get(one.case.key.task_id, {})) for one in chosen]

    def describe(self) -> dict[str, object]:
        return {
            "kind": "datasets-server",
            "host": self._server.host,
            "page_rows": PAGE_ROWS,
            "rows_total": self._rows_total,
            "rows_read": self._rows_read,
            "datasets": [
                {
                    "name": name,
                    "split": split,
                    "revision": self._server.revisions.get(name),
                    "partial": name in self._server.partial,
                    "licence": "CC BY 4.0",
                }
                for name, split in ((RUNS, RUNS_SPLIT), (TASKS, TASKS_SPLIT))
            ],
        }

    def _page(self, offset: int, length: int) -> Page:
        return self._server.get("/rows", RUNS, RUNS_SPLIT, offset=offset, length=length)

    def _count_rows(self) -> int:
        """Any page states the total, so the first that can be served will do."""
        for offset in range(_MAX_BAD_ROWS):
            try:
                total = self._page(offset, 1 if offset else PAGE_ROWS).num_rows_total
            except TooBigError:
                continue
            if total > _MAX_ROWS:
                raise InputError(f"{RUNS}: more rows than the limit of {_MAX_ROWS:,}")
            return total
        raise InputError(f"{RUNS}: the server finds even single rows too big to send")

    def _rows(self, offset: int, length: int) -> list[DatasetRow]:
        try:
            return self._page(offset, length).rows
        except TooBigError:
            if length == 1:
                self._drop(offset, "more data than the server sends")
                return []
            half = length // 2
            return self._rows(offset, half) + self._rows(offset + half, length - half)

    def _candidate(self, row: DatasetRow) -> StudyCandidate | None:
        if row.truncated_cells:
            self._drop(row.row_idx, "a truncated cell")
            return None
        try:
            case = read_chat_row(row.row, lambda text: self._warn(f"row {row.row_idx}: {text}"))
        except InputError as error:
            self._drop(row.row_idx, "an unreadable record", f" ({error})")
            return None
        if case.key.resolved is None or not case.attempt.issue.strip():
            self._drop(row.row_idx, "no label" if case.key.resolved is None else "no issue text")
            return None
        origin: Origin = {"row": row.row_idx, "trajectory_id": string(row.row, "trajectory_id")}
        return StudyCandidate(case, origin)

    def _drop(self, number: int, reason: str, detail: str = "") -> None:
        self._warn(f"row {number}: dropped, with {reason}{detail}")
        self._dropped[reason] += 1
        self._bad_streak += 1
        if self._bad_streak >= _MAX_BAD_ROWS:
            raise InputError(
                f"{RUNS}: stopped after {_MAX_BAD_ROWS} unusable rows, one after another. "
                f"Dropped: {describe_dropped(self._dropped)}."
            )

    def _task_rows(self, task_ids: list[str]) -> list[DatasetRow]:
        quoted = (task_id.replace("'", "''") for task_id in task_ids)
        where = " OR ".join(f"\"instance_id\"='{task_id}'" for task_id in quoted)
        try:
            return self._server.get("/filter", TASKS, TASKS_SPLIT, where=where).rows
        except TooBigError:
            if len(task_ids) == 1:
                return []
            return [row for task_id in task_ids for row in self._task_rows([task_id])]


def _with_task(candidate: StudyCandidate, task: Record) -> StudyCandidate:
    key = replace(
        candidate.case.key,
        licence=string(task, "license_name") or None,
        base_commit=string(task, "base_commit") or candidate.case.key.base_commit,
    )
    return replace(candidate, case=Case(key, candidate.case.attempt))
