"""Working ahead of the item that is due: requests sent early, and quick arms run in batches."""

import time
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

from pytest_patchverdict.cases import CaseEntry
from pytest_patchverdict.providers import Client, PendingError, Reply, StopError
from pytest_patchverdict.study.arms import Request
from pytest_patchverdict.study.engine._row import Record

_BATCH_SECONDS = 0.03


class Pair(NamedTuple):
    """One case and one arm, which under pytest is one item."""

    entry: CaseEntry
    arm: str

    @property
    def name(self) -> str:
        return f"{self.entry.key.id}-{self.arm}"


class Batches:
    """Judges a few pairs at a time, which keeps the parsers in the processor's cache."""

    def __init__(self, upcoming: Iterable[Pair], judge: Callable[[Pair], Record]) -> None:
        self._upcoming = deque(upcoming)
        self._judge = judge
        self._ready: dict[str, Record] = {}

    def take(self, pair: Pair) -> Record | None:
        if pair.name not in self._ready:
            end = time.perf_counter() + _BATCH_SECONDS
            while self._upcoming and time.perf_counter() < end:
                upcoming = self._upcoming.popleft()
                with suppress(Exception):  # it is raised again when its turn comes
                    self._ready[upcoming.name] = self._judge(upcoming)
        return self._ready.pop(pair.name, None)


class Asker:
    """Sends each request, a few pairs ahead when concurrency is asked for."""

    def __init__(
        self,
        client: Client,
        request_of: Callable[[Pair], Request | None],
        upcoming: Iterable[Pair],
        concurrency: int,
    ) -> None:
        self._client = client
        self._request_of = request_of
        self._upcoming = deque(upcoming if concurrency > 1 else ())
        self._window = 2 * concurrency
        self._pool = ThreadPoolExecutor(concurrency)
        self._ahead: dict[str, Future[Reply]] = {}

    @property
    def is_idle(self) -> bool:
        return not self._ahead

    def reply_to(self, pair: Pair) -> Reply | None:
        """None when the pair has nothing to ask."""
        self._send_ahead()
        try:
            if future := self._ahead.pop(pair.name, None):
                return future.result()
            request = self._request_of(pair)
            return request and self._client.ask(*request, item=pair.name)
        except PendingError:
            raise
        except StopError:
            self._upcoming.clear()
            raise

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)

    def _send_ahead(self) -> None:
        while self._upcoming and len(self._ahead) < self._window:
            pair = self._upcoming.popleft()
            if request := self._request_of(pair):
                future = self._pool.submit(self._client.ask, *request, item=pair.name)
                self._ahead[pair.name] = future
