"""Sends all the items of one issue to one worker, which keeps in memory what the sandbox showed."""

from typing import Any

import pytest
from xdist.scheduler import LoadScheduling  # type: ignore[import-untyped]

from pytest_patchverdict.plugin._collection import name_in
from pytest_patchverdict.study.engine import Pair


class IssuesTogether:
    def __init__(self, pairs: dict[str, Pair]) -> None:
        self._pairs = pairs

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_make_scheduler(self, config: pytest.Config, log: Any) -> "_ByIssue | None":
        """The other modes promise the user's own tests a grouping of their own."""
        is_free = config.getoption("dist") in ("load", "worksteal")
        return _ByIssue(config, log, self._pairs) if is_free else None


class _ByIssue(LoadScheduling):  # type: ignore[misc]
    """xdist's own groups would take quadratic time, and run an item that crashed again."""

    def __init__(self, config: pytest.Config, log: Any, pairs: dict[str, Pair]) -> None:
        super().__init__(config, log)
        self._issues = {
            name: pair.entry.key.task_id or pair.entry.key.id for name, pair in pairs.items()
        }
        self._groups: list[str] = []

    def _send_tests(self, node: Any, num: int) -> None:
        self._groups = self._groups or [
            self._issues.get(name_in(nodeid) or "", nodeid) for nodeid in self.collection
        ]
        begun = {self._groups[index] for index in self.pending[:num]}
        self.pending.sort(key=lambda index: self._groups[index] not in begun)
        super()._send_tests(node, sum(self._groups[index] in begun for index in self.pending))
