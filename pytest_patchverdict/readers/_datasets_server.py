"""The `/rows` and `/filter` routes of the Hugging Face datasets-server."""

import time
from collections.abc import Callable
from itertools import count

import httpx
import msgspec
from msgspec import Struct

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._files import MAX_DOCUMENT_BYTES, MIB

_TIMEOUT_S = 120
_MAX_WAIT_S = 300
_WAITS_S = (1, 2, 4, 8, 16, 32, 60, 60)  # the filter index can take minutes to load
_CONNECTION_RETRIES = 2
_PASSING_STATUSES = (408, 429, 500, 502, 503, 504)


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
