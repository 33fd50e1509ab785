"""The judging settings as options of a subcommand, without pytest's prefix."""

import argparse
from collections.abc import Iterable

from pytest_patchverdict._options import flag, parser_arguments, spelled_for


@spelled_for("command")
def add_settings(parser: argparse._ActionsContainer, names: Iterable[str]) -> None:
    for name in names:
        parser.add_argument(flag(name), **parser_arguments(name))


@spelled_for("command")
def settings_as_words(arguments: argparse.Namespace, names: Iterable[str]) -> list[str]:
    """Those that were given, as they would be typed again."""
    words = []
    for name in names:
        given = getattr(arguments, name)
        for value in given if isinstance(given, list) else [given] * (given is not None):
            words.append(flag(name) + ("" if value is True else f"={value}"))
    return words
