"""A document as plain blocks, and its form in Markdown and in a terminal.

Every string in a block is text, which each renderer escapes. What is unknown shows as a dash.
"""

import html
import re
import textwrap
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from urllib.parse import quote

from pytest_patchverdict._text import printable


@dataclass(frozen=True)
class Link:
    text: str
    target: str  # a file beside the document


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 2


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str | Link]


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str | Link]]
    text_columns: int = 1  # the columns after these hold numbers, and align right


@dataclass(frozen=True)
class Figure:
    target: str  # where the picture is written, for the Markdown to point at
    caption: str
    png: bytes


Block = Heading | Paragraph | Bullets | Table | Figure


UNKNOWN = "-"


def tidied(blocks: Iterable[Block], hide: Container[str] = ()) -> list[Block]:
    """Without columns of dashes, columns with a header in `hide`, or headings over nothing."""
    kept: list[Block] = []
    for block in reversed(list(blocks)):
        match block, kept[-1] if kept else Heading("", 0):
            case (Heading(level=level), Heading(level=following)) if following <= level:
                pass
            case Table(), _:
                kept += [_known_columns(block, hide)] if block.rows else []
            case _:
                kept.append(block)
    return kept[::-1]


def _known_columns(table: Table, hide: Container[str]) -> Table:
    shown = [
        index
        for index, name in enumerate(table.header)
        if name not in hide and any(row[index] != UNKNOWN for row in table.rows)
    ]
    header = [table.header[index] for index in shown]
    rows = [[row[index] for index in shown] for row in table.rows]
    return Table(header, rows, sum(index < table.text_columns for index in shown))


def number(value: float | None, spec: str = ".3f") -> str:
    return UNKNOWN if value is None else format(value, spec)


def percent(share: float | None) -> str:
    return number(share, ".1%")


def dollars(amount: float | None) -> str:
    if amount is None:
        return UNKNOWN
    if amount >= 1:
        return f"${amount:,.2f}"
    return "under $0.0001" if 0 < amount < 0.0001 else f"${amount:,.4f}"


def p_cell(p: float | None) -> str:
    return "< 0.0001" if p is not None and p < 0.0001 else number(p, ".4f")


def p_text(p: float) -> str:
    return f"p {p_cell(p)}" if p < 0.0001 else f"p = {p_cell(p)}"


def points(gain: float, interval: tuple[float, float] | None) -> str:
    """A difference of two shares, in percentage points."""
    return with_interval(100 * gain, interval and (100 * interval[0], 100 * interval[1]), "+.1f")


def both(first: str, second: str) -> str:
    return UNKNOWN if first == second == UNKNOWN else f"{first} / {second}"


def out_of(part: int, whole: int) -> str:
    return f"{part:,}/{whole:,}" if whole else UNKNOWN


def with_interval(
    value: float | None, interval: tuple[float, float] | None, spec: str = ".3f"
) -> str:
    spec = spec.replace("+.", "+z.")  # never -0.000
    if value is None or interval is None:
        return number(value, spec)
    return f"{value:{spec}} [{interval[0]:{spec}}, {interval[1]:{spec}}]"


# Only what could start markup is escaped, so that `one_call [0.4, 0.6]` reads well as source too.
_MARKUP = re.compile(
    r"""
      [\\`*|~\#$]
    | (?<![^\W_])_ | _(?![^\W_])  # emphasis cannot start inside a word
    | (?<=\])[(\[:]               # links, images and their definitions
    | :(?=//) | (?<=www)\.        # bare addresses
    | ^[-+](?![\d.])              # lists and rules
    """,
    re.VERBOSE | re.IGNORECASE,
)
_OUR_COMMAND = re.compile(r"\\`(patchverdict [a-z]+)\\`")  # the one thing left as code
_LIST_NUMBER = re.compile(r"^(\d+)([.)] )")


def escape(text: str) -> str:
    """The text on one line, with nothing left in it that Markdown or GitHub would act on."""
    line = html.escape(printable(" ".join(text.split())), quote=False)
    line = _LIST_NUMBER.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", line))
    line = _OUR_COMMAND.sub(r"`\1`", line)
    # GitHub finds mentions after it has undone escapes; a word joiner hides them.
    return line.replace("@", "@&#8288;")


def render_markdown(blocks: Iterable[Block]) -> str:
    return "\n\n".join(map(_block, blocks)) + "\n"


def _block(block: Block) -> str:
    match block:
        case Heading():
            return f"{'#' * block.level} {escape(block.text)}"
        case Paragraph():
            return escape(block.text)
        case Bullets():
            return "\n".join(f"- {_inline(item)}" for item in block.items)
        case Table():
            return _table(block)
        case Figure():
            caption = escape(block.caption)
            return f"![Plot: {caption.partition('.')[0]}]({quote(block.target)})\n\n{caption}"


def _inline(content: str | Link) -> str:
    if isinstance(content, str):
        return escape(content)
    text = escape(content.text).replace("[", "&#91;").replace("]", "&#93;")
    return f"[{text}]({quote(content.target)})"


def _table(table: Table) -> str:
    rule = ["---" if index < table.text_columns else "--:" for index in range(len(table.header))]
    body = [list(map(_inline, row)) for row in table.rows]
    lines = [list(map(escape, table.header)), rule, *body]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


_wrap = partial(textwrap.wrap, width=100, break_long_words=False, break_on_hyphens=False)


def render_lines(blocks: Iterable[Block]) -> list[str]:
    """A blank line sets off all but a paragraph."""
    lines: list[str] = []
    for block in blocks:
        match block:
            case Heading():
                title = _one_line(block.text)
                lines += ["", title, ("=" if block.level <= 2 else "-") * len(title)]
            case Paragraph():
                lines += _wrap(_one_line(block.text))
            case Bullets():
                for item in block.items:
                    text = _one_line(item if isinstance(item, str) else item.text)
                    lines += _wrap(text, initial_indent="- ", subsequent_indent="  ")
                lines.append("")
            case Table():
                lines += ["", *_columns(block), ""]
            case _:
                raise TypeError(f"a terminal cannot show {type(block).__name__}")
    return "\n".join(lines).replace("\n\n\n", "\n\n").strip("\n").split("\n")


def _columns(table: Table) -> list[str]:
    rows = [
        [_one_line(cell if isinstance(cell, str) else cell.text) for cell in row]
        for row in (table.header, *table.rows)
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell.ljust(width) if index < table.text_columns else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    ]


def _one_line(text: str) -> str:
    return printable(" ".join(text.split()))
