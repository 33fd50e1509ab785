"""Everything that `patchverdict report` writes into its folder."""

import csv
import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from msgspec import to_builtins
from msgspec.structs import replace

from pytest_patchverdict._files import replacing, write_text
from pytest_patchverdict._text import counted, printable
from pytest_patchverdict.study.engine import ARMS, Row
from pytest_patchverdict.study.report._accuracy import (
    accuracy,
    arms,
    arms_compared,
    best_of_n,
    plots,
)
from pytest_patchverdict.study.report._across import repeats, routes_compared
from pytest_patchverdict.study.report._agents import Pairs, check_pairs, resolve_rates
from pytest_patchverdict.study.report._bands import frozen_bands, safe_cutoffs
from pytest_patchverdict.study.report._case_source import CaseFinder
from pytest_patchverdict.study.report._data import data
from pytest_patchverdict.study.report._document import (
    Block,
    Bullets,
    Figure,
    Heading,
    Paragraph,
    Table,
    render_markdown,
    tidied,
)
from pytest_patchverdict.study.report._headlines import headlines
from pytest_patchverdict.study.report._html import render_html
from pytest_patchverdict.study.report._passes import Pass, grouped, main_pass
from pytest_patchverdict.study.report._records import (
    code_rule,
    cost,
    findings,
    log,
    proof,
    read_archives,
    stop_history,
)
from pytest_patchverdict.study.report._summary import summary_blocks, summary_markdown
from pytest_patchverdict.study.report._triage import TriagePages
from pytest_patchverdict.study.results import Result, marks

TITLE = "Patch Verdict report"

_COLUMNS_BEFORE_SCORES = (
    *("id", "task_id", "repo", "agent", "resolved", "verdict", "deciding_arm", "probability"),
    *("best", "last_test", "empty_patch", "code", "gate_rejected"),
)
_COLUMNS_AFTER_SCORES = ("failure_mode", "risk", "patch_applied")
_FORMULA_STARTS = ("=", "+", "-", "@")


def score_blocks(
    passes: Sequence[Pass], base_rate: float | None, agents: Pairs = ()
) -> list[Block]:
    """`agents`, here and below, are pairs to compare."""
    check_pairs(passes, agents)
    blocks: list[Block] = []
    for judged in passes:
        blocks += [Heading(judged.title), *summary_blocks(judged.result, judged.summary)]
    blocks += [
        *arms_compared(passes),
        *resolve_rates(passes, agents),
        *safe_cutoffs(passes, base_rate),
        *frozen_bands(passes, base_rate),
    ]
    return _tidied(blocks, passes)


def write_folder(
    passes: Sequence[Pass],
    folder: Path,
    finder: CaseFinder,
    base_rate: float | None,
    warn: Callable[[str], None],
    agents: Pairs = (),
) -> None:
    check_pairs(passes, agents)
    main = main_pass(passes)
    pages = {each: f"triage-{each.slug}.html" for each in passes} | {main: "triage.html"}
    write_text(folder / "rows.csv", rows_csv(passes))
    # The study's own files store a summary of another shape.
    measured = replace(main.result, summary=to_builtins(main.summary))
    write_text(folder / "summary.md", summary_markdown(measured))

    blocks = write_up(passes, read_archives(passes, warn), pages, base_rate, agents)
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


def write_up(
    passes: Sequence[Pass],
    archived: Sequence[Result],
    pages: Mapping[Pass, str],
    base_rate: float | None,
    agents: Pairs,
) -> list[Block]:
    """`pages` names each pass's triage page. Every figure and sentence comes from the passes."""
    blocks = [
        Heading(TITLE, 1),
        *_introduction(passes),
        *headlines(passes, base_rate),
        *arms(passes),
        *accuracy(passes),
        *arms_compared(passes),
        *plots(passes),
        *safe_cutoffs(passes, base_rate),
        *frozen_bands(passes, base_rate),
        *best_of_n(passes),
        *resolve_rates(passes, agents),
        *routes_compared(passes),
        *repeats(passes),
        *cost(passes),
        *stop_history(passes, archived),
        *code_rule(passes),
        *proof(passes),
        *findings(passes),
        *data(passes),
        *log(passes, pages),
    ]
    return _tidied(blocks, passes)


def _tidied(blocks: Sequence[Block], passes: Sequence[Pass]) -> list[Block]:
    """A lone pass is named once, and not on every line."""
    if len(passes) > 1:
        return tidied(blocks)
    return tidied((x for x in blocks if x != Heading(passes[0].title, 3)), hide={"Pass"})


def _introduction(passes: Sequence[Pass]) -> Iterator[Block]:
    routes = grouped(passes, lambda each: each.route)
    text = f"This report covers one pass over the cases: {passes[0].title}."
    if len(passes) > 1:
        text = f"This report covers {len(passes)} passes on {counted(len(routes), 'route')}."
    text += (
        " A pass is named for its provider, its subset of the cases and its repeat (r1 is the "
        "first). A case is one run of a coding agent at an issue, and its label says whether the "
        "patch resolved the issue. An arm is one way of judging a case without its label."
    )
    if any(each.summary.dataset.labelled for each in passes):
        text += (
            " AUROC says how well an arm ranks resolved runs above the rest: 0.5 is chance and 1 "
            "is perfect. Brackets hold 95% intervals."
        )
    yield Paragraph(text)
    if any(each.result.mode != "code" for each in passes):
        yield Paragraph(
            "A route is the service that answered for the model. Each route has its own figures."
        )
        yield Bullets([f"{one.route}: {one.result.label or 'no label'}" for one, *_ in routes])
    marked = [(*mark, each.name) for each in passes for mark in marks(each.result).items()]
    rows = [
        [*same[0][:2], ", ".join(name for *_, name in same)]
        for same in grouped(sorted(marked), lambda each: each[:2])
    ]
    yield Table(["Mark", "Meaning", "Pass"], rows, 3)


def rows_csv(passes: Sequence[Pass]) -> str:
    """Columns that the first release lacked come last, so that each of its own keeps its place."""
    ours = [f"p_{name}" for name, arm in ARMS.items() if arm.gives_probability]
    own = sorted({name for each in passes for name in each.result.arms} - ARMS.keys())
    plain = [*_COLUMNS_BEFORE_SCORES, *ours, *_COLUMNS_AFTER_SCORES]
    newer = ["seen_in_training", "proof_verdict", *(f"p_{name}" for name in own)]
    text = io.StringIO()
    # Text is always quoted, so that a spreadsheet that splits at ";" finds no new cell in it.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    about = ["pass", "marks", "route", "repeat"]
    writer.writerow([*about, *plain, "findings", "reasons", "errors", *newer])
    for judged in passes:
        names = [judged.name, ", ".join(marks(judged.result)), judged.route, judged.result.repeat]
        for row in judged.result.rows:
            value = row.columns().get
            cells = [*names, *map(value, plain), *_lists(row), *map(value, newer)]
            writer.writerow(map(_cell, cells))
    return text.getvalue()


def _lists(row: Row) -> list[str]:
    return [
        " ".join(dict.fromkeys(finding.code for finding in row.findings)),
        " | ".join(row.reasons),
        " | ".join(f"{arm}: {error}" for arm, error in row.errors.items()),
    ]


def _cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = printable(value)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text
