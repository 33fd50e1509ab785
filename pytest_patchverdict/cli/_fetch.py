"""patchverdict fetch: build a study set from the Hugging Face datasets-server."""

import argparse
from collections import Counter
from contextlib import closing

from pytest_patchverdict.cases import check_destination, select_study_set, write_study_set
from pytest_patchverdict.cli._console import warn
from pytest_patchverdict.cli._study_set import add_options, print_summary, read_settings
from pytest_patchverdict.readers import DatasetsServer, HuggingFaceSource

DEFAULT_BASE_URL = "https://datasets-server.huggingface.co"


def configure(parser: argparse.ArgumentParser) -> None:
    add_options(parser)
    parser.add_argument(
        "--base-url", default=DEFAULT_BASE_URL, metavar="URL", help="the server (%(default)s)"
    )


def run(arguments: argparse.Namespace) -> int:
    settings, folder = read_settings(arguments), arguments.output
    check_destination(folder)
    dropped: Counter[str] = Counter()
    with closing(DatasetsServer(arguments.base_url, warn)) as server:
        source = HuggingFaceSource(server, dropped, warn)
        chosen = select_study_set(source.candidates(settings), settings, dropped)
        chosen = source.with_licences(chosen)
    write_study_set(folder, chosen, settings, dropped, source.describe())
    print_summary(folder, chosen, settings, dropped)
    return 0
