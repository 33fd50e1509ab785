"""patchverdict check: one verdict, with its reasons."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import msgspec

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._text import counted, printable
from pytest_patchverdict.arms import (
    Arm,
    Checkout,
    Code,
    Context,
    Evidence,
    Subject,
    Weights,
    load_weights,
)
from pytest_patchverdict.cli._attempt import read_attempt
from pytest_patchverdict.cli._shares import share
from pytest_patchverdict.cli._working_tree import top_folder
from pytest_patchverdict.engine import Decider, Row, answer_record, best_informed, load_calibration

CHECK_VERSION = 1
_EXIT_STATUS = {"accept": 0, "reject": 1, "review": 3}
_JSON_FIELDS = (
    *("verdict", "probability", "deciding_arm", "reasons", "findings", "last_test", "code"),
    *("p_evidence", "p_replay", "patch_applied", "replay"),
)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exit status: 0 accept, 1 reject, 2 bad input, 3 review."
    add = parser.add_argument
    add("--issue", type=Path, metavar="FILE", help="the issue's text; optional if the run holds it")
    add("--patch", type=Path, metavar="FILE", help="a diff (default: the git working tree)")
    add("--run", type=Path, metavar="FILE", help="the agent's own record of the run")
    add("--base", default="HEAD", metavar="REV", help="the commit that the change starts from")
    add("--json", action="store_true", help="print JSON")
    add("--base-rate", type=share, metavar="SHARE", help="the agent's usual resolve rate")
    add("--weights", type=Path, metavar="FILE", help="a file from `patchverdict train`")
    add("--calibration", type=Path, metavar="FILE", help="a file from `patchverdict calibrate`")
    add("--replay", action="store_true", help="also run the patch, in a sandbox")
    add("--python", metavar="PATH", help="for replay: the project's interpreter")
    add("--test-command", metavar="COMMAND", help="for replay: a runner other than pytest")
    add("--sandbox", default="bwrap", metavar="COMMAND", help="for replay: a wrapper, or none")


def run(arguments: argparse.Namespace) -> int:
    subject = Subject(read_attempt(arguments))
    row = _judge(subject, arguments)
    if arguments.json:
        fields = {name: row.columns()[name] for name in _JSON_FIELDS}
        source = subject.attempt.patch_source
        document = {"check_version": CHECK_VERSION, **fields, "patch_source": source}
        print(msgspec.json.format(msgspec.json.encode(document)).decode())
    else:
        print(printable("\n".join(_lines(row, subject))))
    return _EXIT_STATUS[row.verdict or "review"]


def _judge(subject: Subject, arguments: argparse.Namespace) -> Row:
    weights = load_weights(arguments.weights, arguments.base_rate)
    arms: dict[str, Arm] = {"code": Code(), "evidence": Evidence(weights)}
    context = Context()
    if arguments.replay:
        arms["replay"] = _replay(weights, arguments)
        context = Context(checkout=Checkout(top_folder(), arguments.base))
    decider = Decider(best_informed(arms), weights.bands(best_informed(arms)))
    if calibration := arguments.calibration and load_calibration(arguments.calibration):
        if calibration.arm not in arms:
            raise InputError(
                f"the calibration is for the arm {calibration.arm}, which does not run"
            )
        calibration.check(weights.identity)
        decider = Decider(calibration.arm, calibration.bands)
    row = Row(id="check")
    for name, arm in arms.items():
        judgement = arm.judge(subject, context)
        if calibration and calibration.arm == name:
            judgement = calibration.rescale(judgement)
        answer_record(row.id, name, subject.facts, judgement).add_to(row)
    decider.decide(row)
    return row


def _replay(weights: Weights, arguments: argparse.Namespace) -> Arm:
    from pytest_patchverdict.replay import Replay, ReplaySettings

    settings = ReplaySettings(arguments.python, arguments.test_command, arguments.sandbox)
    return Replay(weights, settings)


def _lines(row: Row, subject: Subject) -> Iterator[str]:
    why, *reasons = row.reasons
    yield f"{str(row.verdict).upper()}: {why}"
    yield ""
    yield f"Patch      {_patch(subject)}"
    yield f"Last test  {_last_test(subject)}"
    if row.probability is not None and not (row.empty_patch or row.unknown_patch):
        yield f"Score      {row.probability:.2f} that it resolves the issue, by {row.deciding_arm}"
        yield from (f"           {reason}" for reason in reasons)
    if row.findings:
        yield "\nFindings"
    for finding in row.findings:
        yield f"  {finding.code} ({finding.place})\n    {finding.message}"


def _patch(subject: Subject) -> str:
    patch, source = subject.facts.patch, subject.attempt.patch_source
    if patch.state != "readable":
        return patch.state + (f", from {source}" if source else "")
    added = sum(len(change.added) for change in patch.files)
    files = counted(len(patch.files), "file")
    return f"{files}, +{added:,} -{patch.lines_changed - added:,}, from {source}"


def _last_test(subject: Subject) -> str:
    run = subject.facts.run
    if run is None:
        return "not on record; give the agent's log with --run"
    if (test := run.last_test) is None:
        return "none was run"
    return f"{test.outcome} at step {test.step}: {' '.join(test.command.split()):.70}"
