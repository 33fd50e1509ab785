"""Warnings and progress. Both go to standard error, so that the output can be piped."""

import sys
from collections.abc import Collection, Iterator
from typing import TypeVar

from pytest_patchverdict._text import printable

T = TypeVar("T")

_ERASE_LINE = "\r\x1b[K"


def warn(message: str) -> None:
    erase = _ERASE_LINE if sys.stderr.isatty() else ""
    print(f"{erase}warning: {printable(message)}", file=sys.stderr)


def progress(items: Collection[T], doing: str) -> Iterator[T]:
    """A count on a terminal, and nothing in a log."""
    if not sys.stderr.isatty():
        yield from items
        return
    try:
        for done, item in enumerate(items):
            # The cursor goes back, so that an error is written over the count and not after it.
            print(f"{doing} {done:,}/{len(items):,}", end="\r", file=sys.stderr, flush=True)
            yield item
    finally:
        print(_ERASE_LINE, end="", file=sys.stderr, flush=True)
