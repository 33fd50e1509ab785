"""patchverdict calibrate: a calibration and bands from a labelled pass."""

import argparse
from pathlib import Path

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._files import write_json
from pytest_patchverdict._text import printable
from pytest_patchverdict.cli._output import check_output
from pytest_patchverdict.cli._shares import add_base_rate, share
from pytest_patchverdict.engine import best_informed
from pytest_patchverdict.report import calibration_blocks, render_lines
from pytest_patchverdict.results import calibrate, read_result
from pytest_patchverdict.stats import DEFAULT_CONFIDENCE


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("result", type=Path, metavar="RESULT", help="the result file of a labelled pass")
    add("-o", "--output", type=Path, required=True, metavar="FILE", help="the file to write")
    add("--arm", help="the arm to calibrate (default: the deciding one)")
    add("--precision", type=share, default=0.9, help="of each band (default: %(default)s)")
    add("--confidence", type=share, default=DEFAULT_CONFIDENCE, help="(default: %(default)s)")
    add_base_rate(parser)


def run(arguments: argparse.Namespace) -> int:
    check_output(arguments.output, [arguments.result])
    result = read_result(arguments.result)
    arm = arguments.arm or result.deciding_arm or best_informed(result.arms)
    if arm is None:
        raise InputError("no arm decided this pass; name one with --arm")
    fitted = calibrate(result, arm, arguments.precision, arguments.confidence, arguments.base_rate)
    write_json(arguments.output, fitted.calibration)
    print("\n".join(render_lines(calibration_blocks(fitted))))
    print(printable(f"\nWrote {arguments.output}. Next: --pv-calibration={arguments.output}"))
    return 0
