"""A diff as blocks of changed lines, and lines as bare code. No rule needs a language's grammar."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import groupby, islice
from typing import NamedTuple

from pytest_patchverdict.patch import FileChange, Hunk, Line

_MAX_LINE_LENGTH = 300
_MAX_BLOCKS = 300  # of one file
STRING = re.compile(r"""("|'|`)(?:\\.|(?!\1)[^\\\n])*\1""")
_COMMENT = re.compile(
    rf"{STRING.pattern}|(?P<comment>(?:^|\s)(?:/\*.*?(?:\*/|$)|(?:#(?![\[!])|//).*)|^\* .*)"
)
_TERM = re.compile(r"\w+")


class Block(NamedTuple):
    """Changed lines that stand together. Comments and blank lines are left out."""

    hunk: Hunk
    removed: list[Line]
    added: list[Line]
    above: list[Line]  # the rest of the hunk, as it becomes
    below: list[Line]


def blocks(change: FileChange) -> Iterator[Block]:
    return islice(_blocks(change), _MAX_BLOCKS)


def _blocks(change: FileChange) -> Iterator[Block]:
    for hunk in change.hunks:
        lines = [line for line in hunk.lines if code(line)]
        start = 0
        # Git matches a stray bracket as context, in the middle of what is one change.
        for is_context, group in groupby(lines, lambda x: x.sign == " " and len(code(x)) > 3):
            own = list(group)
            end = start + len(own)
            removed, added = ([line for line in own if line.sign == sign] for sign in "-+")
            if not is_context and (removed or added):
                above, below = (
                    [line for line in side if line.sign != "-"]
                    for side in (lines[max(start - 20, 0) : start], lines[end : end + 20])
                )
                yield Block(hunk, removed, added, above, below)
            start = end


def code(line: Line) -> str:
    """The line without its indent and its comment."""
    return _code(line.text[:_MAX_LINE_LENGTH])


@lru_cache(maxsize=4096)  # each rule asks again
def _code(text: str) -> str:
    text = text.strip()
    if "#" not in text and "/" not in text and text[:1] != "*":
        return text
    return _COMMENT.sub(lambda match: "" if match["comment"] else match[0], text).strip()


def joined(lines: Iterable[Line]) -> str:
    return "\n".join(map(code, lines))


def terms(text: str) -> set[str]:
    return set(_TERM.findall(text))


def indent(line: Line) -> int:
    return len(line.text) - len(line.text.lstrip())
