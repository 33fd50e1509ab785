"""The write-up as one document. Every figure and sentence in it comes from the result files."""

from collections.abc import Iterator, Mapping, Sequence

from pytest_patchverdict._text import counted
from pytest_patchverdict.report._document import Block, Bullets, Heading, Paragraph, Table
from pytest_patchverdict.report._passes import Pass, grouped
from pytest_patchverdict.report._score import frozen_bands
from pytest_patchverdict.report.sections._accuracy import accuracy, arms_compared, plots
from pytest_patchverdict.report.sections._across import repeats, routes_compared
from pytest_patchverdict.report.sections._cost import cost
from pytest_patchverdict.report.sections._headlines import headlines
from pytest_patchverdict.report.sections._records import code_rule, findings, log
from pytest_patchverdict.report.sections._stops import stop_history
from pytest_patchverdict.results import Result, marks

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
