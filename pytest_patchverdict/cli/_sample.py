"""patchverdict sample: select a balanced study set from cases."""

import argparse
from collections import Counter
from pathlib import Path

from pytest_patchverdict._errors import InputError
from pytest_patchverdict.cases import (
    CASES_FILE,
    candidates_in,
    check_destination,
    is_demonstration,
    select_study_set,
    write_study_set,
)
from pytest_patchverdict.cli._console import warn
from pytest_patchverdict.cli._study_set import add_options, print_summary, read_settings


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="+", type=Path, metavar="CASES", help="files or folders of labelled cases"
    )
    add_options(parser)


def run(arguments: argparse.Namespace) -> int:
    settings, folder = read_settings(arguments), arguments.output
    check_destination(folder)
    for path in arguments.paths:
        if (folder / CASES_FILE).resolve().is_relative_to(path.resolve()):
            raise InputError(f"{folder}: the set would land in its own input, {path}; change -o")
    dropped: Counter[str] = Counter()
    candidates = candidates_in(arguments.paths, settings, dropped, warn)
    chosen = select_study_set(candidates, settings, dropped)
    demonstration = any(map(is_demonstration, arguments.paths))
    write_study_set(folder, chosen, settings, dropped, {"kind": "cases"}, demonstration)
    print_summary(folder, chosen, settings, dropped)
    return 0
