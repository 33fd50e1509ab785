"""One of the parts into which a pass is split."""

import re
from typing import NamedTuple, Self

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._options import flag
from pytest_patchverdict.cases._load import CaseEntry


class Shard(NamedTuple):
    number: int  # from 1
    total: int

    @classmethod
    def parse(cls, text: str) -> Self:
        match = re.fullmatch(r"\s*([0-9]{1,6})\s*/\s*([0-9]{1,6})\s*", text)
        if not match or not 1 <= int(match[1]) <= int(match[2]):
            raise InputError(f"{flag('shard')} takes K/N, with K from 1 to N, not {text!r}")
        return cls(int(match[1]), int(match[2]))

    def __str__(self) -> str:
        return f"{self.number}/{self.total}"

    def part_of(self, entries: list[CaseEntry]) -> list[CaseEntry]:
        """The issues are dealt out in turn, each with all of its attempts."""
        issues = [entry.key.task_id or entry.key.id for entry in entries]
        mine = set(sorted(set(issues))[self.number - 1 :: self.total])
        return [entry for entry, issue in zip(entries, issues, strict=True) if issue in mine]
