"""Sends each item's request, a few items ahead when concurrency is asked for."""

from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor

from pytest_patchverdict.arms import Request
from pytest_patchverdict.plugin._setup import Pair
from pytest_patchverdict.providers import Client, Reply, StopError


class Asker:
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
        except StopError:
            self._upcoming.clear()
            raise

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
        self._client.close()

    def _send_ahead(self) -> None:
        while self._upcoming and len(self._ahead) < self._window:
            pair = self._upcoming.popleft()
            if request := self._request_of(pair):
                future = self._pool.submit(self._client.ask, *request, item=pair.name)
                self._ahead[pair.name] = future
