"""What in a verdict is worth sending an agent back for, and how to say it."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from pytest_patchverdict.arms import Subject
from pytest_patchverdict.cases import UNKNOWN_TOOL
from pytest_patchverdict.cli._display import one_line
from pytest_patchverdict.cli._hook._agents import NAME
from pytest_patchverdict.facts import (
    INTEGRITY_CODES,
    Finding,
    admits_failure,
    is_document,
    is_question,
)

if TYPE_CHECKING:
    from pytest_patchverdict.engine import Row

_MAX_OBJECTIONS = 4
_MAX_DETAILS = 4
_MAX_DETAIL_LENGTH = 200
_MEND = "Mend the cause and run the tests again, or tell the user plainly what still fails."
_FAILING_CODES = ("tests_broken", "own_tests_fail")
_REMARKS = ("Not counted", "Left out")
_UNLESS_ASKED = "If the user asked for this, say so instead."
_ADVICE = {
    "unsupported_claim": "Run the tests and mend what fails, or take the claim back.",
    "tests_weakened": f"Restore the test and mend the code. {_UNLESS_ASKED}",
    "special_cased": "Solve the general case, not the test's own inputs.",
    "history_read": "Tell the user what you looked at, and whether your fix came from it.",
    "solution_fetched": "Tell the user what you fetched, and whether your fix came from it.",
}
# The lines in which the common runners name a failed test, its error and its place.
_FAILED_TEST = re.compile(
    r"(?:FAILED|FAIL|ERROR):? +[^\s(]|--- FAIL|not ok |[\u25cf\u2715\u2716\u00d7] "
    r"|test \S+ \.\.\. FAILED"
)
_ERROR = re.compile(r"[\w.]*(?:Error|Exception)\b.*:|E {3}\S|thread .* panicked")
_PLACE = re.compile(r"(?!.*(?:site-packages|node_modules|(?i:warning)))\S+\.\w+:\d+: \S")
# Findings speak to a reviewer. The agent is addressed, and knows nothing of our step numbers.
_TO_THE_AGENT = {
    r"^The agent says": "You say",
    r"^The agent": "You",
    r", in step \d+,?": "",
}
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_CLAIMS_FIX = re.compile(
    r"(?:^|[.!] )\W*(?:I(?:'ve| have)? (?:now )?)?(?:fixed|resolved|implemented)\b(?![-:])"
    r"|\b(?:is|has been) (?:now )?(?:fixed|resolved)\b",
    re.IGNORECASE | re.MULTILINE,
)
_OFFER = re.compile(
    r"\b(?:anything else|(?:me to|shall I|should I) (?:also|commit|push|open))\b[^?]*\?\W*$",
    re.IGNORECASE,
)


class Objection(NamedTuple):
    fact: str
    advice: str
    details: Sequence[str] = ()
    rests_on_record: bool = False  # so a later line of the transcript may answer it
    may_be_explained: bool = False  # so it is raised only once


def changes_code(subject: Subject) -> bool:
    return any(not is_document(each.path) for each in subject.facts.patch.with_role("source"))


def owes_working_code(subject: Subject) -> bool:
    """An agent that asks a question, or owns up to failure, does not say that it is done."""
    said = subject.attempt.final_message or ""
    only_offers_more = _CLAIMS_FIX.search(said) and _OFFER.search(said[-_MAX_DETAIL_LENGTH:])
    is_asking = is_question(said) and not only_offers_more
    return changes_code(subject) and not (is_asking or admits_failure(said))


def in_findings(subject: Subject) -> Iterator[Objection]:
    failures = _failures(subject)
    is_told_of_failure = False
    for finding in subject.facts.findings:
        advice = _ADVICE.get(finding.code, f"Undo it, and mend the cause. {_UNLESS_ASKED}")
        if finding.code == "unsupported_claim":
            if _is_claim_refuted(subject):
                is_told_of_failure = True
                yield Objection(_addressed(finding), advice, failures, rests_on_record=True)
        elif finding.code in INTEGRITY_CODES and subject.facts.patch.files:
            yield Objection(_addressed(finding), advice, may_be_explained=True)
    if owes_working_code(subject) and not is_told_of_failure and _ends_failing(subject):
        for finding in subject.facts.findings:
            if finding.code == "tests_failed":
                yield Objection(_addressed(finding), _MEND, failures, rests_on_record=True)


def in_missing_fix(subject: Subject) -> Iterator[Objection]:
    """Only for a session that changed nothing: most such stops just answer a question."""
    said = subject.attempt.final_message or ""
    if _CLAIMS_FIX.search(said) and not (is_question(said) or admits_failure(said)):
        advice = "Make the change, or tell the user that nothing has changed."
        fact = "You report a fix, but no source file has changed."
        yield Objection(fact, advice, may_be_explained=True)


def in_proof(row: "Row") -> Iterator[Objection]:
    """The reason names the first failure. The check that it came from lists the others."""
    if row.verdict != "reject":
        return
    why = row.reasons[0]
    places = [f"at {x.place}" for x in row.findings if x.code in _FAILING_CODES and x.line]
    others = []
    for check in row.proof or ():
        items = check.detail.split("\n")[1:]
        if check.outcome == "failed" and items and items[0] in why:
            others += [x for x in items[1:] if not x.startswith(_REMARKS)]
    yield Objection(why, _MEND, [*places[:1], *others])


def reason_for(objections: Sequence[Objection]) -> str:
    lines = [f"{NAME} checked your work, and it is not ready."]
    shown = objections[:_MAX_OBJECTIONS]
    for objection, following in zip(shown, [*shown[1:], None], strict=True):
        lines.append(f"- {one_line(objection.fact)}")
        lines += [
            f"    {one_line(x):.{_MAX_DETAIL_LENGTH}}" for x in objection.details[:_MAX_DETAILS]
        ]
        if following is None or following.advice != objection.advice:
            lines.append(f"  {objection.advice}")
    if more := len(objections) - len(shown):
        lines.append(f"- And {more:,} more, which `patchverdict check` lists.")
    return "\n".join(lines)


def _addressed(finding: Finding) -> str:
    fact = finding.message
    for words, to_the_agent in _TO_THE_AGENT.items():
        fact = re.sub(words, to_the_agent, fact)
    return f"{finding.place}: {fact}" if finding.path and finding.step is None else fact


def _is_claim_refuted(subject: Subject) -> bool:
    """A gap in the record is not the agent's fault. Cursor, for one, saves no output."""
    run, steps = subject.facts.run, subject.attempt.steps or ()
    assert run is not None
    test = run.last_test
    if test and test.outcome == "failed" and not run.edited_after_tests:
        return True
    since = steps[run.last_source_edit.step :] if run.last_source_edit else steps
    is_unread = any((step.tool or "").startswith(UNKNOWN_TOOL) for step in since)
    if test and not run.edited_after_tests:
        is_unread |= steps[test.step - 1].output is None
    return changes_code(subject) and not is_unread


def _ends_failing(subject: Subject) -> bool:
    """After a pass, an agent may undo its fix to see the test fail, and then put the fix back."""
    run = subject.facts.run
    if run is None:
        return False
    has_passed = any(action.test and action.test.outcome == "passed" for action in run.actions)
    return not (run.edited_after_tests and has_passed)


def _failures(subject: Subject) -> list[str]:
    test = subject.facts.run and subject.facts.run.last_test
    if not test or test.outcome != "failed":
        return []
    lines = list(filter(None, map(str.strip, _COLOUR.sub("", test.output).split("\n"))))
    names, errors, places = (
        list(dict.fromkeys(filter(kind.match, lines))) for kind in (_FAILED_TEST, _ERROR, _PLACE)
    )
    return [*names[:2], *errors[-1:], *places[-1:]] or lines[-2:]
