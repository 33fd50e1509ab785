"""The judging settings as options of a subcommand, without pytest's prefix."""

import argparse
from collections.abc import Iterable

from pytest_patchverdict._options import JUDGING, flag


def add_settings(parser: argparse._ActionsContainer, names: Iterable[str]) -> None:
    for name in names:
        placeholder, kind, purpose = JUDGING[name]
        option = flag(name, "--")
        if kind is bool:
            parser.add_argument(option, action="store_true", default=None, help=purpose)
        elif kind is list:
            parser.add_argument(option, action="append", metavar=placeholder, help=purpose)
        else:
            parser.add_argument(option, type=kind, metavar=placeholder, help=purpose)


def settings_as_words(arguments: argparse.Namespace, names: Iterable[str]) -> list[str]:
    """Those that were given, as they would be typed again."""
    words = []
    for name in names:
        given = getattr(arguments, name)
        for value in given if isinstance(given, list) else [given] * (given is not None):
            words.append(flag(name, "--") + ("" if value is True else f"={value}"))
    return words
