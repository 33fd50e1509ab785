"""patchverdict calibrate: a calibration and bands from a labelled pass."""

import argparse
from pathlib import Path

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._files import write_json
from pytest_patchverdict._text import printable
from pytest_patchverdict.cli._console import warn
from pytest_patchverdict.cli._output import cases_of, check_output
from pytest_patchverdict.cli._shares import add_result_options, share
from pytest_patchverdict.study.engine import best_informed
from pytest_patchverdict.study.report import calibration_blocks, render_lines
from pytest_patchverdict.study.results import UNSCALED, Aim, add_labels, calibrate, read_one_result
from pytest_patchverdict.study.stats import DEFAULT_CONFIDENCE, SIDES, Bands


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("result", type=Path, metavar="RESULT", help="a result file, or a folder that holds one")
    add("-o", "--output", type=Path, required=True, metavar="FILE", help="the file to write")
    add("--arm", help="the arm to calibrate (default: the deciding one)")
    add("--precision", type=share, default=0.9, help="of each band (default: %(default)s)")
    for side in SIDES:
        add(f"--{side}-precision", type=share, metavar="SHARE", help=f"of the {side} band alone")
    add(
        "--confidence",
        type=share,
        default=DEFAULT_CONFIDENCE,
        help="in each band (default: %(default)s)",
    )
    for flag in ("--accept-from", "--reject-up-to"):
        add(flag, type=share, metavar="P", help="a cut-off of your own, which is uncertified")
    add_result_options(parser)


def run(arguments: argparse.Namespace) -> int:
    path, result = read_one_result(arguments.result)
    check_output(arguments.output, [path, *cases_of(path, result), *arguments.labels])
    add_labels([result], arguments.labels, warn)
    arm = arguments.arm or result.deciding_arm or best_informed(result.arms)
    if arm is None:
        raise InputError("no arm decided this pass; name one with --arm")
    fitted = calibrate(result, arm, _aim(arguments))
    write_json(arguments.output, fitted.calibration)
    print("\n".join(render_lines(calibration_blocks(fitted))))
    use = f"Next: --pv-calibration={arguments.output}"
    is_unscaled = fitted.calibration.scaling == UNSCALED
    if fitted.calibration.bands == Bands():
        effect = "changes nothing" if is_unscaled else "only rescales the scores"
        use = f"It holds no band, so --pv-calibration={arguments.output} {effect}."
    print(printable(f"\nWrote {arguments.output}. {use}"))
    return 0


def _aim(arguments: argparse.Namespace) -> Aim:
    try:
        by_hand = Bands(arguments.accept_from, arguments.reject_up_to)
    except ValueError:
        raise InputError("--reject-up-to must be lower than --accept-from") from None
    return Aim(
        accept_precision=arguments.accept_precision or arguments.precision,
        reject_precision=arguments.reject_precision or arguments.precision,
        confidence=arguments.confidence,
        resolve_rate=arguments.base_rate,
        by_hand=by_hand,
    )
