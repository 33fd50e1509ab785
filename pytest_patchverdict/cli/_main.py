"""The patchverdict command. Only the chosen subcommand's module is imported."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._text import printable
from pytest_patchverdict.cli._streams import prepare_streams

BAD_INPUT = 2
INTERRUPTED = 130

_SUBCOMMANDS = {
    "check": "judge one patch, or the git working tree",
    "hook": "judge the work when a coding agent stops, and send it back if need be",
    "import": "turn agents' own files into cases",
    "merge": "join the shards of one pass into one result",
    "report": "write the full report and the triage page",
    "score": "print statistics from result files",
    "calibrate": "fit a calibration and bands to a labelled pass",
    "train": "fit the learned arms to labelled cases",
    "export": "write the chosen runs as cases, predictions, a training set or their own files",
    "sample": "select a balanced study set from cases",
    "fetch": "build a study set from the Hugging Face datasets-server",
    "review": "judge one proposed step before it is taken",
}


class _PrintVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version  # slow to import

        print(f"patchverdict {version('pytest-patchverdict')}")
        parser.exit()


def main(argv: Sequence[str] | None = None) -> int:
    prepare_streams()
    words = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(
        prog="patchverdict", description="Did the coding agent's patch really fix the issue?"
    )
    parser.add_argument(
        "--version", action=_PrintVersion, nargs=0, help="print the version and exit"
    )
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, purpose in _SUBCOMMANDS.items():
        subparser = subparsers.add_parser(name, help=purpose, description=purpose)
        if words[:1] == [name]:
            module = import_module(f"pytest_patchverdict.cli._{name}")
            module.configure(subparser)
            subparser.set_defaults(subcommand=module.run)
    try:
        arguments = parser.parse_args(words)
    except SystemExit as ending:
        # An agent takes exit 2 from its hook to mean "keep working", which would trap it.
        if words[:1] == ["hook"] and not any(word.startswith("--install") for word in words):
            if ending.code:
                print('{"systemMessage": "Patch Verdict is off: its hook has a wrong option."}')
            return 0
        raise
    try:
        return int(arguments.subcommand(arguments))
    except (InputError, OSError) as error:
        print(f"patchverdict {words[0]}: {printable(str(error))}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
