"""What in a verdict is worth sending an agent back for, and how to say it."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from pytest_patchverdict.findings import KINDS, Finding, admits_failure, claims_in, is_question
from pytest_patchverdict.hook._agents import SENT_BACK
from pytest_patchverdict.hook._unknown_tools import MAY_HAVE_TESTED
from pytest_patchverdict.patch import is_document
from pytest_patchverdict.render import one_line, quoted_lines
from pytest_patchverdict.study.arms import Subject
from pytest_patchverdict.timeline import Action, TestRun, kind_of_run, may_run_tests, parse_commands

_MAX_OBJECTIONS = 4
_MAX_DETAILS = 4
_MAX_READ = 20_000  # characters at the end of a message or an output
_MAX_DETAIL_LENGTH = 200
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
    r" in step \d+": " earlier",
}
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_SET_UP_FAULT = re.compile(
    r"(?:No module named|Cannot find module) '?([\w./@-]+)|ImproperlyConfigured"
)
_SOME_FAILED = re.compile(r"\b[1-9]\d* (?:failed|failing)\b|failures=")
_EXCUSE = r"\b(?:unrelated|not related|known|flaky)\b"
_FAILURE = r"\b(?:fail|error)"
_EXCUSED = re.compile(
    rf"{_EXCUSE}(?: \S+){{0,2}} {_FAILURE}|{_FAILURE}\w*(?: \S+){{0,5}} (?:is|are|looks?|seems?)"
    rf"(?: \w+)? {_EXCUSE}",
    re.IGNORECASE,
)
_CLAIMS_FIX = re.compile(
    r"(?:^|[.!] )\W*(?:I(?:'ve| have)? (?:now )?)?(?:fixed|resolved|implemented)\b(?![-:])"
    r"|\b(?:is|has been) (?:now )?(?:fixed|resolved)\b(?! (?:at|to|when|from|against)\b)",
    re.IGNORECASE | re.MULTILINE,
)
_NO_WORK_NEEDED = re.compile(r"\balready\b|\bnothing to\b|\bno (?:\w+ )?changes?\b", re.IGNORECASE)
_ASKS = re.compile(r"\W*(?:what|why|how|where|when was|which|who|explain)\b", re.IGNORECASE)
# Any other program may have mended something that is no source file, such as a missing package.
_ONLY_LOOKS = re.compile(r"cat|cd|echo|find|grep|head|ls|nl|pwd|rg|sed|tail|wc|python[\d.]*|node")
_OUTSIDE_SERVICE = re.compile(rf"{MAY_HAVE_TESTED}|mcp_")
_OFFER = re.compile(r"\b(?:me to|shall I|should I) also\b[^?]*\?\W*$", re.IGNORECASE)
# Only finished work is offered in this way.
_HANDS_OVER = re.compile(
    r"\b(?:anything else|(?:me to|shall I|should I) (?:commit|push|open))\b[^?]*\?\W*$",
    re.IGNORECASE,
)
_DELEGATES = re.compile(rf"Task|Agent|{MAY_HAVE_TESTED}")
_WAITS = re.compile(
    r"\b(?:I(?:['\u2019]ll| will) (?:pause|wait)|(?:wait(?:ing)? for|awaiting) your?)\b",
    re.IGNORECASE,
)
_PROMISES_MORE = re.compile(
    r"\bwait|\bI(?:['\u2019]ll| will) (?:check|report|continue|update|let you|get back|follow)"
    r"|\b(?:once|when|until) (?:\S+ ){1,4}(?:finish|complet|done)",
    re.IGNORECASE,
)
# The user's own checkout holds no later answer, so to search its history is ordinary work.
_ORDINARY_HERE = ("history_read",)


class Objection(NamedTuple):
    fact: str
    advice: str
    details: Sequence[str] = ()
    code: Sequence[str] = ()  # lines to quote as they stand
    rests_on_record: bool = False  # so a later line of the transcript may answer it
    may_be_explained: bool = False  # so it is raised only once
    path: str | None = None  # the file whose change it objects to


def changes_code(subject: Subject) -> bool:
    return any(not is_document(each.path) for each in subject.facts.patch.with_role("source"))


def owes_working_code(subject: Subject) -> bool:
    """An agent that asks, waits, or owns up to failure, does not say that it is done."""
    said = subject.attempt.final_message or ""
    end = said[-_MAX_DETAIL_LENGTH:]
    only_offers_more = _HANDS_OVER.search(end) or (_CLAIMS_FIX.search(said) and _OFFER.search(end))
    is_asking = is_question(said) and not only_offers_more
    is_waiting = _WAITS.search(end) and not _CLAIMS_FIX.search(said)
    return changes_code(subject) and not (is_asking or is_waiting or owns_up(subject))


def claims_success(subject: Subject) -> bool:
    said = subject.attempt.final_message or ""
    return bool(_CLAIMS_FIX.search(said)) or any(claims_in(said))


def waits_for(tasks: Iterable[Mapping[str, object]], subject: Subject) -> bool:
    """Whether the agent has only paused for a background task. Nobody waits for a dev server."""
    said = (subject.attempt.final_message or "")[-_MAX_DETAIL_LENGTH:]
    for task in tasks:
        commands = parse_commands(str(task.get("command", "")))
        runs_tests = any(kind_of_run(x.words) == "runner" for x in commands)
        if runs_tests or not commands or _PROMISES_MORE.search(said):
            return not claims_success(subject)
    return False


def beyond_checking(subject: Subject) -> Iterator[str]:
    """Why what the agent says can be neither borne out nor refuted."""
    run, codes = subject.facts.run, {finding.code for finding in subject.facts.findings}
    if "unsupported_claim" in codes:
        is_unsettled = not _is_claim_refuted(subject)
    else:
        is_unknown = bool(run and run.last_test and run.last_test.outcome == "unknown")
        is_unsettled = is_unknown and any(claims_in(subject.attempt.final_message))
    if is_unsettled and changes_code(subject):
        yield "the agent says that tests pass, and its record does not show how they ended"
    edits = [edit for action in run.actions for edit in action.edits] if run else []
    is_lost = not subject.facts.patch.files and any(x.role != "scratch" for x in edits)
    if is_lost and claims_success(subject):
        yield "the agent's edits are not in the files that git sees now"


def in_findings(subject: Subject, *, is_called_done: bool) -> Iterator[Objection]:
    failures, run = _failures(subject), subject.facts.run
    changed = {path for x in subject.facts.patch.files for path in (x.path, x.old_path)}
    is_told_of_failure = False
    for finding in (x for x in subject.facts.findings if x.code not in _ORDINARY_HERE):
        advice = KINDS[finding.code].advice
        if finding.code == "unsupported_claim":
            if _is_claim_refuted(subject):
                is_told_of_failure = True
                yield Objection(_addressed(finding), advice, failures, rests_on_record=True)
        elif KINDS[finding.code].is_integrity and subject.facts.patch.files:
            if finding.path and finding.step and finding.path not in changed:
                continue  # the files show that this edit was undone, by whatever means
            # To leave a test out of one command changes no file, so saying so is enough.
            is_left_out = finding.code == "tests_weakened" and not finding.path
            if not (is_left_out and owns_up(subject)):
                path = None if finding.step else finding.path
                yield Objection(_addressed(finding), advice, may_be_explained=True, path=path)
    if is_called_done and not is_told_of_failure and _ends_failing(subject):
        for finding in subject.facts.findings:
            if finding.code == "tests_failed":
                is_stale = run and run.edited_after_tests
                advice = KINDS["edited_after_tests" if is_stale else finding.code].advice
                # Once only, since it may own up in words or a language that we do not know.
                fact = _addressed(finding)
                yield Objection(fact, advice, failures, rests_on_record=True, may_be_explained=True)


def in_claim_without_code(subject: Subject, *, failed_before: bool) -> Iterator[Objection]:
    """The findings leave such a claim alone, as it may speak of earlier work.

    That is no excuse if the tests have changed, or if they last failed on these very files.
    """
    run, steps = subject.facts.run, subject.attempt.steps or ()
    if not run or run.last_test or changes_code(subject) or owns_up(subject):
        return
    if any(may_run_tests(words) for action in run.actions for words in action.programs):
        return
    if any(_DELEGATES.match(step.tool or "") for step in steps):
        return
    is_changed = bool(subject.facts.patch.with_role("test"))
    claim = next(claims_in(subject.attempt.final_message), None)
    if claim and (is_changed or failed_before):
        why = "you changed tests and ran none" if is_changed else "they failed when last run"
        fact, advice = f"You say `{claim}`, but {why}.", KINDS["unsupported_claim"].advice
        yield Objection(fact, advice, rests_on_record=True, may_be_explained=True)


def in_missing_fix(subject: Subject) -> Iterator[Objection]:
    """Only for a session that changed nothing: most such stops just answer a question."""
    asked, said = subject.attempt.issue, subject.attempt.final_message or ""
    if not _CLAIMS_FIX.search(said) or _NO_WORK_NEEDED.search(said) or admits_failure(said):
        return
    if not (is_question(said) or is_question(asked) or _ASKS.match(asked) or _acted(subject)):
        advice = KINDS["no_source_change"].advice
        fact = "You report a fix, but no source file has changed."
        yield Objection(fact, advice, may_be_explained=True)


def reason_for(objections: Sequence[Objection]) -> str:
    lines = [SENT_BACK]
    shown = objections[:_MAX_OBJECTIONS]
    for objection, following in zip(shown, [*shown[1:], None], strict=True):
        lines.append(f"- {one_line(objection.fact)}")
        lines += [
            f"    {one_line(x):.{_MAX_DETAIL_LENGTH}}" for x in objection.details[:_MAX_DETAILS]
        ]
        lines += quoted_lines("\n".join(objection.code))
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


def _acted(subject: Subject) -> bool:
    """Whether it did more than read, test and write scratch files."""
    actions = subject.facts.run.actions if subject.facts.run else ()
    edits = [edit for action in actions for edit in action.edits]
    return (
        any(_OUTSIDE_SERVICE.match(step.tool or "") for step in subject.attempt.steps or ())
        or any(x.role != "scratch" or x.path.startswith(("/", "~", "../")) for x in edits)
        or any(_does_more_than_look(action) for action in actions if not action.test)
    )


def _may_have_tested_unseen(subject: Subject) -> bool:
    """With a tool that we cannot read. That changes nothing unless something was done before it."""
    run, steps = subject.facts.run, subject.attempt.steps or ()
    assert run is not None
    since = run.last_source_edit.step if run.last_source_edit else 0
    if run.last_test and run.last_test.outcome == "failed" and not run.edited_after_tests:
        later = run.actions[run.last_test.step :]
        since = next((x.step for x in later if x.edits or _does_more_than_look(x)), len(steps))
    return any((step.tool or "").startswith(MAY_HAVE_TESTED) for step in steps[since:])


def _does_more_than_look(action: Action) -> bool:
    return any("install" in x or not _ONLY_LOOKS.fullmatch(x[0]) for x in action.programs)


def _is_claim_refuted(subject: Subject) -> bool:
    """A gap in the record is not the agent's fault. Cursor, for one, saves no output."""
    run, steps = subject.facts.run, subject.attempt.steps or ()
    assert run is not None
    test = run.last_test
    is_unread = _may_have_tested_unseen(subject)
    if test and test.outcome == "failed" and not run.edited_after_tests:
        return not is_unread
    if test and not run.edited_after_tests:
        is_unread |= steps[test.step - 1].output is None
        is_unread |= all(step.exit_code is None for step in steps)
    return changes_code(subject) and not is_unread


def owns_up(subject: Subject) -> bool:
    said = subject.attempt.final_message or ""
    return admits_failure(said) or bool(_EXCUSED.search(said[-_MAX_READ:]))


def _ends_failing(subject: Subject) -> bool:
    """Whether the last test run speaks against the agent's change."""
    run = subject.facts.run
    if run is None or run.last_test is None or _lacked_set_up(run.last_test, subject):
        return False
    if _may_have_tested_unseen(subject):
        return False
    if not run.edited_after_tests:
        return True
    # An agent may see a test fail before its fix, or undo a fix that passed and then put it back.
    earlier = run.actions[: run.last_test.step]
    had_edited = any(edit.role == "source" for action in earlier for edit in action.edits)
    return had_edited and not any(x.test and x.test.outcome == "passed" for x in run.actions)


def _lacked_set_up(test: TestRun, subject: Subject) -> bool:
    """Whether the tests could not start, for want of something that the change did not touch."""
    output, files = test.output[-_MAX_READ:], subject.facts.patch.files
    faults = _SET_UP_FAULT.findall(output)
    if not faults or _SOME_FAILED.search(output):
        return False
    if any(change.path in output for change in subject.facts.patch.with_role("source")):
        return False
    touched = [line.text for change in files for line in change.added]
    touched += [x.old_path or x.path for x in files if x.status in ("deleted", "renamed")]
    missing = {name for fault in faults for name in re.findall(r"\w+", fault)[-1:]}
    return missing.isdisjoint(re.findall(r"\w+", " ".join(touched)))


def _failures(subject: Subject) -> list[str]:
    test = subject.facts.run and subject.facts.run.last_test
    if not test or test.outcome != "failed":
        return []
    lines = list(filter(None, map(str.strip, _COLOUR.sub("", test.output).split("\n"))))
    names, errors, places = (
        list(dict.fromkeys(filter(kind.match, lines))) for kind in (_FAILED_TEST, _ERROR, _PLACE)
    )
    return [*names[:2], *errors[-1:], *places[-1:]] or lines[-2:]
