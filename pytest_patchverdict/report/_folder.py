"""Everything that `patchverdict report` writes into its folder."""

import csv
import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from msgspec import to_builtins
from msgspec.structs import replace

from pytest_patchverdict._files import replacing, write_text
from pytest_patchverdict._text import counted, printable
from pytest_patchverdict.engine import ARMS, Row
from pytest_patchverdict.report._accuracy import (
    accuracy,
    arms_compared,
    plots,
    repeats,
    routes_compared,
)
from pytest_patchverdict.report._bands import frozen_bands
from pytest_patchverdict.report._case_source import CaseFinder
from pytest_patchverdict.report._document import (
    Block,
    Bullets,
    Figure,
    Heading,
    Paragraph,
    Table,
    render_markdown,
)
from pytest_patchverdict.report._headlines import headlines
from pytest_patchverdict.report._html import render_html
from pytest_patchverdict.report._passes import Pass, grouped
from pytest_patchverdict.report._records import (
    code_rule,
    cost,
    findings,
    log,
    read_archives,
    stop_history,
)
from pytest_patchverdict.report._summary import summary_markdown
from pytest_patchverdict.report._triage import TriagePages
from pytest_patchverdict.results import Result, marks


def main_pass(passes: Sequence[Pass]) -> Pass:
    """The one behind triage.html and summary.md: the fewest marks, the most cases, the newest."""
    return max(
        passes,
        key=lambda each: (-len(marks(each.result)), len(each.result.rows), each.result.timestamp),
    )


def write_folder(
    passes: Sequence[Pass],
    folder: Path,
    finder: CaseFinder,
    base_rate: float | None,
    warn: Callable[[str], None],
) -> None:
    main = main_pass(passes)
    pages = {each: f"triage-{each.slug}.html" for each in passes} | {main: "triage.html"}
    write_text(folder / "rows.csv", rows_csv(passes))
    # The study's own files store a summary of another shape.
    measured = replace(main.result, summary=to_builtins(main.summary))
    write_text(folder / "summary.md", summary_markdown(measured))

    blocks = write_up(passes, read_archives(passes, warn), pages, base_rate)
    for block in blocks:
        if isinstance(block, Figure):
            with replacing(folder / block.target) as file:
                file.write(block.png)
    write_text(folder / "report.md", render_markdown(blocks))
    write_text(folder / "report.html", render_html(TITLE, blocks))

    triage = TriagePages()
    for judged, name in pages.items():
        source = finder.find(judged.result, judged.path)
        if source.caveat:
            warn(f"{judged.path}: {source.caveat}")
        with replacing(folder / name) as file:
            file.writelines(piece.encode() for piece in triage.page(judged, source))


TITLE = "Patch Verdict report"


def write_up(
    passes: Sequence[Pass],
    archived: Sequence[Result],
    pages: Mapping[Pass, str],
    base_rate: float | None,
) -> list[Block]:
    """`pages` names each pass's triage page."""
    return [
        Heading(TITLE, 1),
        *_introduction(passes),
        *headlines(passes),
        *accuracy(passes),
        *arms_compared(passes),
        *plots(passes),
        *frozen_bands(passes, base_rate),
        *routes_compared(passes),
        *repeats(passes),
        *cost(passes),
        *stop_history(passes, archived),
        *code_rule(passes),
        *findings(passes),
        *log(passes, pages),
    ]


def _introduction(passes: Sequence[Pass]) -> Iterator[Block]:
    routes = grouped(passes, lambda each: each.route)
    number = "One pass" if len(passes) == 1 else f"{len(passes)} passes"
    yield Paragraph(f"{number} on {counted(len(routes), 'route')}. Routes are never pooled.")
    yield Bullets([f"{first.route}: {first.result.label or 'no label'}" for first, *_ in routes])
    meanings = dict.fromkeys(mark for each in passes for mark in marks(each.result).items())
    if meanings:
        yield Table(["Mark", "Meaning"], list(meanings), 2)


_PLAIN_COLUMNS = (
    *("id", "task_id", "repo", "agent", "resolved", "verdict", "deciding_arm", "probability"),
    *("best", "last_test", "empty_patch", "code", "gate_rejected"),
    *(f"p_{name}" for name, arm in ARMS.items() if arm.gives_probability),
    *("failure_mode", "risk", "patch_applied"),
)
_HEADER = ("pass", "marks", "route", "repeat", *_PLAIN_COLUMNS, "findings", "reasons", "errors")
_FORMULA_STARTS = ("=", "+", "-", "@")


def rows_csv(passes: Sequence[Pass]) -> str:
    text = io.StringIO()
    # Text is always quoted, so that a spreadsheet that splits at ";" finds no new cell in it.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow(_HEADER)
    for judged in passes:
        about = [judged.name, ", ".join(marks(judged.result)), judged.route, judged.result.repeat]
        writer.writerows(map(_cell, [*about, *_values(row)]) for row in judged.result.rows)
    return text.getvalue()


def _values(row: Row) -> list[object]:
    return [
        *map(row.columns().get, _PLAIN_COLUMNS),
        " ".join(dict.fromkeys(finding.code for finding in row.findings)),
        " | ".join(row.reasons),
        " | ".join(f"{arm}: {error}" for arm, error in row.errors.items()),
    ]


def _cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = printable(value)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text
