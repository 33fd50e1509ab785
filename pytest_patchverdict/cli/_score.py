"""patchverdict score: statistics from result files alone."""

import argparse
from pathlib import Path

from pytest_patchverdict.cli._shares import add_comparison, add_result_options
from pytest_patchverdict.report import load_passes, render_lines, score_blocks


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "results", nargs="+", type=Path, metavar="RESULT", help="a result file, or a folder of them"
    )
    add_result_options(parser)
    add_comparison(parser)


def run(arguments: argparse.Namespace) -> int:
    blocks = score_blocks(load_passes(arguments.results), arguments.base_rate, arguments.compare)
    print("\n".join(render_lines(blocks)))
    return 0
