"""Options that several commands take, and those whose value is a share."""

import argparse
from contextlib import suppress
from pathlib import Path


def share(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) < 1:
            return float(text)
    raise argparse.ArgumentTypeError(f"{text} is not a number between 0 and 1; write 90% as 0.9")


def add_result_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--labels",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="labels that came after the pass, such as the triage page's decisions; it repeats",
    )
    parser.add_argument(
        "--base-rate",
        type=share,
        metavar="SHARE",
        help="the share of runs that the agent usually resolves, if the labelled cases differ",
    )


def add_comparison(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--compare",
        nargs=2,
        action="append",
        default=[],
        metavar="AGENT",
        help="two agents to compare on the issues that both tried; it repeats",
    )
