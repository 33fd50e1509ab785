"""patchverdict check: one verdict, with its reasons."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import msgspec

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._files import read_text
from pytest_patchverdict._options import JUDGING, flag
from pytest_patchverdict._text import counted, printable
from pytest_patchverdict.arms import Checkout, Subject
from pytest_patchverdict.cases import MAX_CASE_BYTES, Attempt, Case, read_cases
from pytest_patchverdict.cli._attempt import read_case
from pytest_patchverdict.cli._console import warn
from pytest_patchverdict.engine import Panel, Row, judge_one, keyword_settings, other_attempts
from pytest_patchverdict.providers import StopError

CHECK_VERSION = 1
_EXIT_STATUS = {"accept": 0, "reject": 1, "review": 3}
_JSON_FIELDS = (
    *("verdict", "probability", "deciding_arm", "reasons", "findings", "last_test", "code"),
    *("p_evidence", "p_replay", "patch_applied", "replay", "proof", "errors"),
)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exit status: 0 accept, 1 reject, 2 bad input, 3 review."
    add = parser.add_argument
    add("--issue", type=Path, metavar="FILE", help="the issue's text; optional if the run holds it")
    add("--patch", type=Path, metavar="FILE", help="a diff (default: the git working tree)")
    add("--run", type=Path, metavar="FILE", help="the agent's own record of the run")
    add("--base", default="HEAD", metavar="REV", help="the commit that the change starts from")
    add("--json", action="store_true", help="print JSON")
    add("--replay", action="store_true", help="also run the patch, in a sandbox")
    add("--other", action="append", type=Path, metavar="FILE", help="another attempt's diff")
    add("--cases", type=Path, metavar="PATH", help="cases that hold other attempts at the issue")
    for name, (placeholder, kind, purpose) in JUDGING.items():
        if kind is bool:
            add(flag(name, "--"), action="store_true", default=None, help=purpose)
        elif kind is list:
            add(flag(name, "--"), action="append", metavar=placeholder, help=purpose)
        else:
            add(flag(name, "--"), type=kind, metavar=placeholder, help=purpose)


def run(arguments: argparse.Namespace) -> int:
    case = read_case(arguments)
    try:
        row = _judge(case, arguments)
    except (InputError, StopError) as error:
        raise InputError(_without_prefix(str(error))) from None
    if arguments.json:
        columns = row.columns()
        fields = {name: columns[name] for name in _JSON_FIELDS}
        fields |= {f"p_{arm}": p for arm, p in row.scores.items()}
        source = case.attempt.patch_source
        document = {"check_version": CHECK_VERSION, **fields, "patch_source": source}
        print(msgspec.json.format(msgspec.json.encode(document)).decode())
    else:
        print(printable("\n".join(_lines(row, Subject(case.attempt)))))
    return _EXIT_STATUS[row.verdict or "review"]


def _judge(case: Case, arguments: argparse.Namespace) -> Row:
    given = {name: getattr(arguments, name) for name in JUDGING}
    settings = keyword_settings(given, flag)
    others = other_attempts(case, read_cases([arguments.cases] if arguments.cases else [], warn))
    for path in arguments.other or ():
        others.append(Attempt(issue=case.attempt.issue, patch=read_text(path, MAX_CASE_BYTES)))
    added = ["replay"] * arguments.replay + ["consensus"] * bool(others and not settings.arms)
    panel = Panel(settings, added=added)
    checkout = None
    if panel.needs_checkout and not settings.checkouts:
        checkout = Checkout.around(Path.cwd(), arguments.base)
    return judge_one(
        panel, case, lambda text: warn(_without_prefix(text)), others=others, checkout=checkout
    )


def _without_prefix(message: str) -> str:
    """The engine names an option as pytest spells it."""
    return message.replace("--pv-", "--")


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
