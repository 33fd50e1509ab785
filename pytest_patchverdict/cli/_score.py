"""patchverdict score: statistics from result files alone."""

import argparse
from pathlib import Path

from pytest_patchverdict.cli._console import warn
from pytest_patchverdict.cli._shares import add_comparison, add_result_options
from pytest_patchverdict.study.report import load_passes, render_lines, score_blocks
from pytest_patchverdict.study.results import add_labels


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "results", nargs="+", type=Path, metavar="RESULT", help="a result file, or a folder of them"
    )
    add_result_options(parser)
    add_comparison(parser)


def run(arguments: argparse.Namespace) -> int:
    passes = load_passes(arguments.results)
    add_labels([each.result for each in passes], arguments.labels, warn)
    blocks = score_blocks(passes, arguments.base_rate, arguments.compare)
    print("\n".join(render_lines(blocks)))
    return 0
