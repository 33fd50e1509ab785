"""patchverdict check: one verdict, with its reasons."""

import argparse
import os
import shutil
import sys
from contextlib import redirect_stdout
from pathlib import Path

from pytest_patchverdict import render as display
from pytest_patchverdict._arguments import add_settings
from pytest_patchverdict._errors import InputError
from pytest_patchverdict._files import read_text
from pytest_patchverdict._options import JUDGING, spelled_for
from pytest_patchverdict.cases import MAX_CASE_BYTES, Attempt, Case, read_cases
from pytest_patchverdict.cli._attempt import read_case
from pytest_patchverdict.findings import INTEGRITY_CODES, KINDS
from pytest_patchverdict.patch import only_documents_or_tests
from pytest_patchverdict.providers import StopError
from pytest_patchverdict.study.arms import Subject
from pytest_patchverdict.study.engine import (
    Panel,
    Row,
    checkout_for,
    judge_one,
    keyword_settings,
    other_attempts,
)

_EXIT_STATUS = {"accept": 0, "reject": 1, "review": 3}
_FORMATS = ("text", "json", "markdown", "github")
# Jobs for these events hold the repository's secrets, even when the code comes from a fork.
_PRIVILEGED_EVENTS = ("pull_request_target", "workflow_run", "issue_comment")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "One FILE may be - for standard input. Exit status: 0 accept, 1 reject, 2 bad input, "
        "3 review. With --fail-on: 1 if it matches, 2 bad input, else 0."
    )
    add = parser.add_argument_group("what to judge").add_argument
    add("--issue", type=Path, metavar="FILE", help="the issue's text, if there is one")
    add("--run", type=Path, metavar="FILE", help="the agent's own record of the run")
    add("--base", metavar="REV", help="the commit that the change starts from (default: HEAD)")
    add("--other", action="append", type=Path, metavar="FILE", help="another attempt's diff")
    add("--cases", type=Path, metavar="PATH", help="cases that hold other attempts at the issue")
    group = parser.add_argument_group("where the patch is (default: the git working tree)")
    add = group.add_mutually_exclusive_group().add_argument
    add("--patch", type=Path, metavar="FILE", help="a diff")
    add("--staged", action="store_true", help="what is staged for the next commit")
    add("--pull-request", action="store_true", help="the pull request of a GitHub Actions job")
    add = parser.add_argument_group("the answer").add_argument
    add("--format", choices=_FORMATS, default="text", help="how to print it (default: text)")
    add("--json", dest="format", action="store_const", const="json", help="as --format json")
    add("--fail-on", metavar="LIST", help="exit 1 only on these verdicts or finding codes")
    add(
        "--allow-no-source",
        action="store_true",
        help="do not reject a change for being empty, or only documents or tests",
    )
    how = parser.add_argument_group("how to judge")
    how.add_argument("--replay", action="store_true", help="also run the patch, in a sandbox")
    add_settings(how, JUDGING)


@spelled_for("command")
def run(arguments: argparse.Namespace) -> int:
    failing = None if arguments.fail_on is None else _failing(arguments.fail_on)
    try:
        case, base = read_case(arguments)
        with redirect_stdout(sys.stderr):  # an arm of the user's own may print
            row = _judge(case, base, arguments)
    except (InputError, StopError) as error:
        raise InputError(str(error).replace("##[", "## [")) from None
    subject = Subject(case.attempt)
    _show(row, subject, arguments.format, INTEGRITY_CODES if failing is None else failing)
    is_mock = arguments.provider == "mock"  # which never passes a gate
    if failing is None:
        return _EXIT_STATUS[row.verdict or "review"] or is_mock * _EXIT_STATUS["review"]
    found = {str(row.verdict), *(finding.code for finding in row.findings)}
    if matched := sorted(found & failing) or ["a mock"] * (is_mock and failing != {"none"}):
        sys.stdout.flush()
        if arguments.format != "json":
            print(f"\nFailed on: {', '.join(matched)}", file=sys.stderr)
    return int(bool(matched))


def _failing(listed: str) -> frozenset[str]:
    """A slip in the list would open the gate for good, so it is refused."""
    words = frozenset(listed.lower().replace(",", " ").split())
    known = [*_EXIT_STATUS, "integrity", "none", *sorted(KINDS)]
    if not words or words.difference(known):
        raise InputError(f"--fail-on cannot be {listed!r}; choose from {', '.join(known)}")
    return words | INTEGRITY_CODES if "integrity" in words else words


def _judge(case: Case, base: str, arguments: argparse.Namespace) -> Row:
    given = {name: getattr(arguments, name) for name in JUDGING}
    given["provider"] = given["provider"] or "offline"  # no variable sends a user's code away
    settings = keyword_settings(given)
    files = [arguments.cases] if arguments.cases else []
    others = other_attempts(case, read_cases(files, display.warn))
    for path in arguments.other or ():
        others.append(Attempt(issue=case.attempt.issue, patch=read_text(path, MAX_CASE_BYTES)))
    added = ["replay"] * arguments.replay + ["consensus"] * bool(others and not settings.arms)
    with display.progress() as progress:
        panel = Panel(settings, added=added, progress=progress, is_single=True)
        event = os.environ.get("GITHUB_EVENT_NAME")
        if panel.needs_checkout and arguments.pull_request and event in _PRIVILEGED_EVENTS:
            raise InputError(f"a {event} job holds secrets, so it runs no patch; use pull_request")
        checkout = checkout_for(panel, None, base)
        row = judge_one(panel, case, display.warn, others=others, checkout=checkout)
    if arguments.allow_no_source:
        _allow_no_source(row, Subject(case.attempt), panel)
    return row


def _allow_no_source(row: Row, subject: Subject, panel: Panel) -> None:
    """A commit or a pull request need not be a fix."""
    if row.empty_patch or only_documents_or_tests(subject.facts.patch):
        row.findings = [finding for finding in row.findings if finding.code != "no_source_change"]
        panel.decider(panel.arms).decide(row, "empty" if row.empty_patch else "documents")
        if row.empty_patch or not row.proof:
            row.proof, row.probability, row.reasons = None, None, row.reasons[:1]


def _show(row: Row, subject: Subject, form: str, failing: frozenset[str]) -> None:
    if form == "json":
        print(display.as_json(row, subject))
    elif form == "text":
        width = shutil.get_terminal_size().columns if sys.stdout.isatty() else None
        colour = bool(width) and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        print(display.as_text(row, subject, width=width, colour=colour))
    else:
        print(markdown := display.as_markdown(row, subject))
        if form == "github":
            print("", *display.as_annotations(row, lambda each: each.code in failing), sep="\n")
            if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
                with Path(summary).open("a", encoding="utf-8") as file:
                    file.write(f"{markdown}\n\n")
