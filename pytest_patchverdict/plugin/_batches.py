"""Judges quick items a few at a time, which keeps the parsers in the processor's cache."""

import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress

from pytest_patchverdict.plugin._setup import Pair
from pytest_patchverdict.results import Record

_QUICK_ARMS = ("code", "evidence")
_BATCH_SECONDS = 0.03


class Batches:
    def __init__(self, selected: Iterable[Pair], judge: Callable[[Pair], Record]) -> None:
        pairs = list(selected)
        # Judging ahead of a slower arm would make it work out the case's facts again.
        self._upcoming = deque(pairs if all(x.arm in _QUICK_ARMS for x in pairs) else ())
        self._judge = judge
        self._ready: dict[str, Record] = {}

    def take(self, pair: Pair) -> Record | None:
        if pair.name not in self._ready:
            end = time.perf_counter() + _BATCH_SECONDS
            while self._upcoming and time.perf_counter() < end:
                upcoming = self._upcoming.popleft()
                with suppress(Exception):  # it is raised again in its own item
                    self._ready[upcoming.name] = self._judge(upcoming)
        return self._ready.pop(pair.name, None)
