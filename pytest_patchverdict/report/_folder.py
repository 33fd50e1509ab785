"""Everything that `patchverdict report` writes into its folder."""

from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec import to_builtins
from msgspec.structs import replace

from pytest_patchverdict._files import replacing, write_text
from pytest_patchverdict.report._case_source import CaseFinder
from pytest_patchverdict.report._csv import rows_csv
from pytest_patchverdict.report._document import Figure
from pytest_patchverdict.report._html import render_html
from pytest_patchverdict.report._markdown import render_markdown
from pytest_patchverdict.report._passes import Pass
from pytest_patchverdict.report._summary import summary_markdown
from pytest_patchverdict.report._triage import TriagePages
from pytest_patchverdict.report._write_up import TITLE, write_up
from pytest_patchverdict.report.sections._stops import read_archives
from pytest_patchverdict.results import marks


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
