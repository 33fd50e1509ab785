"""Each record of a running pass, appended as it arrives, so that a kill loses none."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from pytest_patchverdict.study.engine import Record

_NAME = "journal.v1.jsonl"


class Journal:
    def __init__(self, folder: Path) -> None:
        self._file = (folder / _NAME).open("ab", buffering=0)

    def append(self, record: Record) -> None:
        # The line break comes first, so that a line cut short cannot spoil the next one.
        # On a full disk the record is still in memory, and any paid answer is in the ledger.
        with suppress(OSError):
            self._file.write(b"\n" + msgspec.json.encode(record))

    def close(self) -> None:
        self._file.close()


def read_journal(folder: Path) -> Iterator[Record]:
    with suppress(FileNotFoundError), (folder / _NAME).open("rb") as file:
        for line in file:
            with suppress(msgspec.DecodeError, UnicodeDecodeError):
                yield msgspec.json.decode(line, type=Record)
