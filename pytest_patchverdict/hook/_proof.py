"""Runs the proof and the model on the agent's work. Nothing else in the hook reads their result."""

from collections.abc import Iterator, Mapping
from contextlib import chdir
from pathlib import Path
from typing import Any

from pytest_patchverdict.cases import AnswerKey, Attempt, Case
from pytest_patchverdict.findings import KINDS
from pytest_patchverdict.hook._agents import NAME
from pytest_patchverdict.hook._objections import Objection
from pytest_patchverdict.render import one_line
from pytest_patchverdict.study import engine
from pytest_patchverdict.study.arms import Checkout

_FAILING_CODES = ("tests_broken", "own_tests_fail")
_REMARKS = ("Not counted", "Left out")


def prove(
    attempt: Attempt, checkout: Checkout, options: Mapping[str, Any], home: Path, seconds: float
) -> tuple[list[Objection], str]:
    """What to send the agent back for, and a note for the user. Paths start from `home`."""
    arms = None if options["provider"] else "code"
    with chdir(home):
        settings = engine.keyword_settings({**options, "arms": arms, "timeout": max(seconds, 1)})
    panel = engine.Panel(settings, deadline=seconds)
    case = Case(AnswerKey(id="task"), attempt)
    row = engine.judge_one(panel, case, lambda _: None, checkout=checkout)
    return list(_objections(row)), f"{NAME}: {row.verdict}. {one_line(row.reasons[0])}"


def _objections(row: "engine.Row") -> Iterator[Objection]:
    """The reason names the first failure. The check that it came from lists the others."""
    if row.verdict != "reject" or not row.proof:
        return
    why = row.reasons[0]
    places = [f"at {x.place}" for x in row.findings if x.code in _FAILING_CODES and x.line]
    others = []
    for check in row.proof:
        items = check.detail.split("\n")[1:]
        if check.outcome == "failed" and items and items[0] in why:
            others += [x for x in items[1:] if not x.startswith(_REMARKS)]
    yield Objection(why, KINDS["tests_broken"].advice, [*places[:1], *others])
