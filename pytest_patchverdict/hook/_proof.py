"""Runs the proof and the model on the agent's work. Nothing else in the hook reads their result."""

from collections.abc import Iterator, Mapping
from contextlib import chdir
from pathlib import Path
from typing import Any

from pytest_patchverdict._secrets import hide_files
from pytest_patchverdict.cases import AnswerKey, Attempt, Case
from pytest_patchverdict.findings import KINDS
from pytest_patchverdict.hook._agents import NAME
from pytest_patchverdict.hook._objections import Objection
from pytest_patchverdict.proof import Checkout
from pytest_patchverdict.render import one_line
from pytest_patchverdict.study import engine

_FAILING_CODES = ("tests_broken", "own_tests_fail")
_MAX_LINES = 40


def prove(
    attempt: Attempt, checkout: Checkout, options: Mapping[str, Any], home: Path, seconds: float
) -> tuple[list[Objection], str]:
    """What to send the agent back for, and a note for the user. Paths start from `home`."""
    hide_files(attempt.patch or "")
    arms = None if options["provider"] else "code"
    with chdir(home):
        seconds = max(min(seconds, options["timeout"] or seconds), 1)
        settings = engine.keyword_settings({**options, "arms": arms, "timeout": seconds})
    panel = engine.Panel(settings, is_single=True)
    case = Case(AnswerKey(id="task"), attempt)
    row = engine.judge_one(panel, case, lambda _: None, checkout=checkout)
    return list(_objections(row)), f"{NAME}: {row.verdict}. {one_line(row.reasons[0])}"


def _objections(row: "engine.Row") -> Iterator[Objection]:
    """Only for what ran. A model's opinion goes to the user, in the note."""
    for each in (each for each in row.objections if each.status == "confirmed"):
        test, output = (text.splitlines()[:_MAX_LINES] for text in (each.test or "", each.output))
        lines = ["This test fails with your change:", *test, "Its output:", *output]
        fact = f"A counterexample ran: {each.claim}"
        yield Objection(fact, KINDS["counterexample"].advice, code=lines, may_be_explained=True)
    places = [f"at {x.place}" for x in row.findings if x.code in _FAILING_CODES and x.line]
    for check in (check for check in row.proof or () if check.effect == "rejects"):
        others = [item.text for item in check.items if item.test][1:]
        yield Objection(check.reason, KINDS["tests_broken"].advice, [*places[:1], *others])
        places = places[1:]
    if errors := [f"{x.place}: {x.message}" for x in row.findings if x.code == "new_check_errors"]:
        kind = KINDS["new_check_errors"]
        yield Objection(kind.meaning, kind.advice, errors, may_be_explained=True)
