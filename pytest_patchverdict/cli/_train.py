"""patchverdict train: fit the learned arms to labelled cases, and say how well that worked."""

import argparse
from collections import Counter
from pathlib import Path

from msgspec.structs import replace

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._files import write_json
from pytest_patchverdict._text import counted, printable
from pytest_patchverdict.cases import case_files, read_entries
from pytest_patchverdict.cli._console import progress, warn
from pytest_patchverdict.cli._output import check_output
from pytest_patchverdict.study.arms import (
    LEAST_OF_EACH_OUTCOME,
    UNTRAINED,
    Example,
    Folds,
    centred_on,
    compare,
    fit_weights,
    groups,
    is_enough,
    load_weights,
    make_example,
    remembering,
)
from pytest_patchverdict.study.report import render_lines, training_blocks
from pytest_patchverdict.study.results import read_results


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("cases", nargs="+", type=Path, metavar="CASES", help="a case file, or a folder of them")
    add("-o", "--output", type=Path, required=True, metavar="FILE", help="the file to write")
    add("--answers", type=Path, metavar="RESULT", help="a pass of `informed` on these cases")
    add("--from-scratch", action="store_true", help="do not start from the shipped weights")


def run(arguments: argparse.Namespace) -> int:
    files = (file for path in arguments.cases for file in case_files(path))
    check_output(arguments.output, [*files, arguments.answers])
    examples = _examples(arguments.cases)
    if arguments.answers:
        _add_answers(examples, arguments.answers)
    for group in groups(examples):
        compare(group)
    shipped = load_weights()
    blank = replace(UNTRAINED, replay=shipped.replay, look_limit=shipped.look_limit)
    start = blank if arguments.from_scratch else shipped
    folds = Folds(examples)
    fitted = {n: fit_weights(folds.outside(n), start) for n in progress(folds.numbers, "Fitting")}
    weights = replace(
        remembering(centred_on(fit_weights(examples, start), examples), examples),
        fitted_on=counted(len(examples), "labelled case"),
        default_bands={},  # the shipped ones hold for the shipped weights alone
        bands_given_rate={},
    )
    write_json(arguments.output, weights)
    centred = {n: centred_on(each, folds.outside(n)) for n, each in fitted.items()}
    print("\n".join(render_lines(training_blocks(examples, folds, centred, shipped))))
    print(
        printable(
            f"\nWrote {arguments.output}. Use it with --pv-weights. It has no bands: run "
            "`patchverdict calibrate` on a pass of other labelled cases."
        )
    )
    return 0


def _examples(paths: list[Path]) -> list[Example]:
    entries = {entry.key: entry for entry in read_entries(paths, warn) if not entry.problem}
    measured = (make_example(entry.load()) for entry in progress(entries.values(), "Measuring"))
    examples = [example for example in measured if example]
    if not is_enough(examples):
        outcomes = Counter(example.key.resolved for example in examples)
        raise InputError(
            f"training needs {LEAST_OF_EACH_OUTCOME} resolved and as many unresolved cases with a "
            f"patch, and there are {outcomes[True]:,} and {outcomes[False]:,}"
        )
    if left_out := len(entries) - len(examples):
        warn(f"left out {counted(left_out, 'case')} without a label or a patch")
    return examples


def _add_answers(examples: list[Example], path: Path) -> None:
    results = [result for _, result in read_results([path])]
    if any(result.revealed_tests for result in results):
        raise InputError(f"{path}: its answers saw the hidden tests, which no feature may use")
    if any(result.mode == "mock" for result in results):
        warn("these answers are a mock's, so the weights fitted to them mean nothing")
    answers = {row.id: row.informed_answers for result in results for row in result.rows}
    for example in examples:
        example.answers = answers.get(example.key.id)
    if not any(example.answers for example in examples):
        raise InputError(f"{path}: holds no answer of the arm informed to any of these cases")
