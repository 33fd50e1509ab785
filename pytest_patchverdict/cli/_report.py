"""patchverdict report: the write-up, the triage page, the short summary and the rows."""

import argparse
from pathlib import Path

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._text import printable
from pytest_patchverdict.cli._console import warn
from pytest_patchverdict.cli._output import check_output
from pytest_patchverdict.cli._shares import add_comparison, add_result_options
from pytest_patchverdict.study.report import CaseFinder, load_passes, main_pass, write_folder
from pytest_patchverdict.study.results import add_labels


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "results", nargs="+", type=Path, metavar="RESULT", help="a result file, or a folder of them"
    )
    parser.add_argument(
        "-o", "--output", required=True, type=Path, metavar="DIR", help="the folder to write"
    )
    parser.add_argument(
        "--cases", type=Path, metavar="PATH", help="the cases, if they have moved since the pass"
    )
    add_result_options(parser)
    add_comparison(parser)


def run(arguments: argparse.Namespace) -> int:
    passes = load_passes(arguments.results)
    add_labels([each.result for each in passes], arguments.labels, warn)
    folder = arguments.output
    _check_folder(folder, arguments.labels)
    write_folder(
        passes, folder, CaseFinder(arguments.cases), arguments.base_rate, warn, arguments.compare
    )
    main = main_pass(passes).title
    for name, content in {
        "triage.html": f"what to accept, reject and read: {main}",
        "report.html": "the write-up; report.md is the same in Markdown",
        "summary.md": "for a pull-request comment",
        "rows.csv": "every row of every pass",
    }.items():
        print(printable(f"{folder / name}{'':{13 - len(name)}}{content}"))
    return 0


def _check_folder(folder: Path, labels: list[Path]) -> None:
    """A report may replace an earlier one, but no file of the user's that has the same name."""
    rows = folder / "rows.csv"  # written first, so a report that was cut short has it too
    is_ours = rows.is_file() and b'"pass","marks",' in rows.read_bytes()[:30]
    for name in (rows.name, "summary.md", "report.md", "report.html"):
        check_output(folder / name, labels)
        if (folder / name).exists() and not (is_ours or (folder / "triage.html").exists()):
            raise InputError(f"{folder / name}: it is no part of a report; give -o another folder")
