"""Warnings and progress. Both go to standard error, so that the output can be piped."""

import sys
from collections.abc import Collection, Iterator
from typing import TypeVar

from pytest_patchverdict._text import printable

T = TypeVar("T")


def warn(message: str) -> None:
    print(f"warning: {printable(message)}", file=sys.stderr)


def progress(items: Collection[T], doing: str) -> Iterator[T]:
    """A bar on a terminal, and nothing in a log."""
    if not sys.stderr.isatty():
        return iter(items)
    from rich.console import Console
    from rich.progress import track

    return iter(track(items, doing, len(items), console=Console(stderr=True), transient=True))
