"""Branches that are taken for certain literal values, and the constants that they give."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from pytest_patchverdict._text import word_set
from pytest_patchverdict.findings._assertions import statement_end
from pytest_patchverdict.patch import Brackets, Item, Line, Token, flat, levels, spelled, split

_MAX_ANSWERS = 4  # a longer table is more likely data than a list of answers
_EQUALS = ("==", "===", "is")
CONSTANTS = word_set("True False None true false null nil undefined")
_MAKER = re.compile(r"date|datetime|time|timedelta|Fraction|Path")
_WRAPPERS = word_set(
    "Some Ok vec String from to_string to_owned into Decimal List of Arrays asList new string int"
)
_IS_EQUAL = word_set("equals equalsIgnoreCase DeepEqual Equal EqualFold")
_HAS_PART = word_set("startswith startsWith starts_with HasPrefix includes contains Contains")
PART = "a part"  # what is tested, where the input need only hold the literal


class Guard(NamedTuple):
    """A branch that is taken for certain literal values."""

    line: Line
    tested: list[str]  # what is compared with them
    values: list[list[Token]]  # one literal for each comparison; a list has several tokens
    is_whole: bool  # the condition asks nothing else
    result: list[Token] | None  # the constant that the branch gives
    leaves: bool


def guards(items: list[Item]) -> Iterator[Guard]:
    for level in levels(items):
        for index, item in enumerate(level):
            if item.line.sign == "+" and (parts := _branch(level, index)):
                yield _guard(item.line, *parts)
            elif isinstance(item, Brackets) and item.line.sign == "+" and item.text == "{":
                rows = [split(row, ":") for row in split(item.items, ",")]
                if len(rows) <= _MAX_ANSWERS and all(len(row) == 2 for row in rows):
                    yield from (
                        _guard(key[0].line, key, value)._replace(tested=["key"])
                        for key, value in rows
                        if len(key) == 1 and literal(key)
                    )


def _branch(level: list[Item], index: int) -> tuple[list[Item], list[Item]] | None:
    """The condition and the first statement of a branch that turns on an item."""
    word = level[index].text
    if word not in ("if", "elif", "?", "case", "=>"):
        return None
    start = index
    while (
        start
        and level[start - 1].last is level[index].line
        and level[start - 1].text not in ("=", "return", ",", ";", "{")
    ):
        start -= 1
    before, rest = level[start:index], level[index + 1 : index + 80]
    if word == "?":
        return before, next(iter(split(rest, ":")), [])
    if word == "=>":
        return (before, next(iter(split(rest, ",")), [])) if literal(before) else None
    if word == "if" and before and before[-1].text != "else":  # Python's `a if b else c`
        return next(iter(split(rest, "else")), []), before
    end = next((n for n, x in enumerate(rest) if n and x.text in (":", "{", "return", "->")), 0)
    if not end:
        return None
    opener = rest[end]
    body = opener.items if isinstance(opener, Brackets) else rest[end + (opener.text != "return") :]
    first = body[: statement_end(body, 0)]
    goes_on = isinstance(opener, Brackets) and len(split(body[len(first) :], ";")) > 0
    return rest[:end], [] if goes_on else first


def _guard(line: Line, condition: list[Item], body: list[Item]) -> Guard:
    if len(condition) == 1 and isinstance(condition[0], Brackets) and not literal(condition):
        condition = condition[0].items
    parts = split(condition, "and", "&&")
    found = [pair for part in parts if (pair := _compared(part))]
    leaves = bool(body) and body[0].text in ("return", "raise", "throw")
    given = split(body[leaves:], "=")[-1:] or [[]]
    result = literal(given[0]) if not leaves or body[0].text == "return" else None
    tested, values = [x for x, _ in found], [x for _, x in found]
    return Guard(line, tested, values, len(found) == len(parts), result, leaves)


def _compared(items: list[Item]) -> tuple[str, list[Token]] | None:
    if value := literal(items):
        return "case", value
    sides = split(items, *_EQUALS)
    is_part = len(items) > 3 and items[-2].text in _HAS_PART
    if (
        len(items) > 2
        and items[-2].text == "in"
        and items[-3].text != "not"
        and len(literal(items[-1:]) or ()) == 1
    ):
        sides = [items[:-2], items[-1:]]
    elif len(items) > 2 and items[1].text == "in" and " " in items[0].text:
        sides, is_part = [items[2:], items[:1]], True
    if (
        len(items) > 3
        and items[-2].text in _IS_EQUAL | _HAS_PART
        and isinstance(items[-1], Brackets)
    ):
        sides = split(items[-1].items, ",")
        sides = sides if len(sides) == 2 else [items[:-3], items[-1].items]
    for tested, other in (sides, sides[::-1]) if len(sides) == 2 else ():
        if (value := literal(other)) is not None and all(
            x.text not in ("or", "||", "%") for x in items
        ):
            return PART if is_part else spelled(tested), value
    return None


def literal(items: list[Item]) -> list[Token] | None:
    """The values of an expression that holds nothing but constants, such as `date(2024, 2, 1)`."""
    if len(items) == 2 and isinstance(items[1], Brackets) and _MAKER.fullmatch(items[0].text):
        arguments = [
            literal(x[2:] if x[1:2] and x[1].text == "=" else x) for x in split(items[1].items, ",")
        ]
        return (
            [x for some in arguments for x in some or ()] if arguments and all(arguments) else None
        )
    found = [
        x
        for x, after in pairwise([*flat(items), None])
        if x and x.kind != "mark" and x.text not in _WRAPPERS
        if not (x.kind == "name" and after and after.text == ":")  # a field's name
    ]
    is_fixed = all(
        x.text in CONSTANTS or (x.kind != "name" and not re.match(r"f['\"].*\{|`.*\$\{", x.text))
        for x in found
    )
    return found if items and is_fixed else None
