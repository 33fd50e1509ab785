"""Documents as plain lines for a terminal."""

import textwrap
from collections.abc import Iterable

from pytest_patchverdict._text import printable
from pytest_patchverdict.report._document import Block, Heading, Paragraph, Table
from pytest_patchverdict.report._summary import stored_summary, summary_blocks
from pytest_patchverdict.results import Result

_WIDTH = 100


def summary_lines(result: Result) -> list[str]:
    return render_lines(summary_blocks(result, stored_summary(result)))


def render_lines(blocks: Iterable[Block]) -> list[str]:
    """Headings, paragraphs and tables. A blank line sets off all but a paragraph."""
    lines: list[str] = []
    for block in blocks:
        match block:
            case Heading():
                title = _one_line(block.text)
                lines += ["", title, ("=" if block.level <= 2 else "-") * len(title)]
            case Paragraph():
                text = _one_line(block.text)
                lines += textwrap.wrap(text, _WIDTH, break_long_words=False, break_on_hyphens=False)
            case Table():
                lines += ["", *_table(block), ""]
            case _:
                raise TypeError(f"a terminal cannot show {type(block).__name__}")
    return "\n".join(lines).replace("\n\n\n", "\n\n").strip("\n").split("\n")


def _table(table: Table) -> list[str]:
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
