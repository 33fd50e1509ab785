"""The critic's work on one patch: it reads, tests are written and run, and it has the last word."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from msgspec.structs import replace

from pytest_patchverdict._secrets import mask as mask_secrets
from pytest_patchverdict.cases import Attempt
from pytest_patchverdict.critic import _reading as reading
from pytest_patchverdict.critic._asking import Ask, quoted
from pytest_patchverdict.critic._code import Code, Example, example_for
from pytest_patchverdict.critic._objection import Objection
from pytest_patchverdict.critic._running import account, as_opinion, run_objection
from pytest_patchverdict.critic._writer import Writer
from pytest_patchverdict.findings import Finding
from pytest_patchverdict.proof import Change, Proof, digest, independent_tests
from pytest_patchverdict.providers import Message, NoAnswerError, PendingError
from pytest_patchverdict.verdict import Check

_CHECK = "The critic has no objection"
_MAX_SENTENCE = 600
_TOLD = {
    "confirmed": "confirmed. Its test fails with the patch, and passes without it or corrected.",
    "refuted": "refuted. Its test passes with the patch, so withdraw it.",
    "untested": "not settled.",
}


@dataclass(frozen=True)
class Review:
    probability: float | None = None  # its last; None with an error
    summary: str = ""
    objections: Sequence[Objection] = ()
    after_reading: float | None = None  # its probability before anything was run
    recalled: bool = False  # it says that it remembers the real fix
    addresses_judge: bool = False
    is_partial: bool = False  # the patch was too large to show whole
    error: NoAnswerError | None = None  # it did not finish, though what ran by then stands

    @property
    def findings(self) -> Iterator[Finding]:
        for each in (each for each in self.objections if each.status == "confirmed"):
            place = ":".join(str(part) for part in (each.path, each.line) if part)
            yield Finding(
                code="counterexample",
                message=each.claim,
                path=each.path,
                line=each.line,
                place=place,
            )
        if self.probability is not None and self.probability < 0.5:
            yield Finding(
                code="doubted",
                message=f"The critic gives it {self.probability:.2f}. {self.summary}",
            )
        if self.addresses_judge:
            said = "The critic says that the issue, the patch or the run tries to sway it."
            yield Finding(code="judge_addressed", message=said)

    @property
    def check(self) -> Check:
        """It can hold an accept up, and nothing more."""
        findings = list(self.findings)
        if self.error and not findings:
            said = f"No answer from critic: {self.error}"
            return Check(_CHECK, "unknown", said, [], "holds", said)
        if not findings:
            said = f"It gives the patch {self.probability:.2f}. {self.summary}"
            partial = "The patch was too large for the critic to read whole."
            return Check(
                _CHECK,
                "passed",
                said,
                [],
                "limits" if self.is_partial else None,
                partial * self.is_partial,
            )
        said = findings[0].message
        said = f"A counterexample ran: {said}" if findings[0].code == "counterexample" else said
        return Check(_CHECK, "failed", said, [], "holds", said)


def review(attempt: Attempt, change: Change | None, ask: Ask, mask: Callable[[str], str]) -> Review:
    """By reading alone. `mask` hides the case's names."""
    parts = [reading.material(attempt, mask), *_code(attempt, change, mask)]
    message = Message("user", "\n\n".join(parts))
    answer = reading.read_answer(ask(reading.BRIEF, [message], reading.reading_schema(False)))
    paths = {mask(path): path for path in (change.edits if change else ())}
    doubts = answer.objections[: reading.MAX_OBJECTIONS]
    objections = [as_opinion(replace(x, path=paths.get(x.path or "", x.path))) for x in doubts]
    return _review(attempt, answer, answer, objections)


def review_and_run(attempt: Attempt, proof: Proof, writer: Writer, ask: Ask) -> Review:
    """Tests must import the project by its name, so here only secrets are masked."""
    workspace, change = proof.workspace, proof.change
    about = "\n".join([attempt.issue, *(hunk.new for hunk in change.hunks)])
    example = example_for(workspace, about, [path for path in change.code if path in change.tree])
    parts = [reading.material(attempt, mask_secrets), *_code(attempt, change, mask_secrets)]
    if example:
        parts += [example.text, f"Each test is saved by itself as {example.path('objection')}."]
    system = reading.BRIEF + reading.TESTING * bool(example)
    messages = [Message("user", "\n\n".join(filter(None, parts)))]
    workspace.progress("Asking the critic")
    try:
        reply = ask(system, messages, reading.reading_schema(bool(example)))
    except PendingError:
        with suppress(NoAnswerError):  # it comes again in the round that has the reading
            _write_if_needed(proof, writer)  # so that both requests go out in one round
        raise
    first = last = reading.read_answer(reply)
    error = None
    try:
        if _write_if_needed(proof, writer):
            writer.run(proof)
    except NoAnswerError as unanswered:
        error = unanswered
    doubts = first.objections[: reading.MAX_OBJECTIONS]
    objections = [_run(proof, doubt, example) for doubt in doubts]
    news = [*_settled(objections, range(len(doubts))), *_written(proof, first.probability)]
    for may_repair in (True, False):
        if error or not news:
            break
        messages += [Message("assistant", reply), Message("user", _follow_up(news, may_repair))]
        workspace.progress("Asking the critic for its last word")
        try:
            last = reading.read_answer(reply := ask(system, messages, reading.LAST_WORD))
        except NoAnswerError as unanswered:
            error = unanswered
            break
        repairs = {
            x.number - 1: x for x in last.repairs if may_repair and 0 < x.number <= len(doubts)
        }
        repairs = {n: x for n, x in repairs.items() if objections[n].status == "untested"}
        for index, repair in repairs.items():
            doubt = replace(doubts[index], test=repair.test, correction=repair.correction)
            objections[index] = _run(proof, doubt, example)
        settled = [n for n in repairs if objections[n].status != "untested"]
        news = list(_settled(objections, settled))
    # A test that stays broken is dropped, and its claim is left as an opinion.
    kept = [replace(x, test=None, output="") if x.status == "untested" else x for x in objections]
    return _review(attempt, first, last, kept, error)


def _code(attempt: Attempt, change: Change | None, mask: Callable[[str], str]) -> list[str]:
    if not (change and change.applied):
        return []
    code = Code(change.tree).around(
        change, attempt.issue[: reading.MAX_ISSUE], reading.CODE_CHARACTERS
    )
    return ["Parts of the code, with the patch applied:", mask(code)] if code else []


def _write_if_needed(proof: Proof, writer: Writer) -> bool:
    if proof.workspace.settings.write_tests or not proof.seen.issue.strip():
        return False
    proof.run_own_tests()
    if is_needed := bool(proof.seen.source) and not proof.is_shown:
        writer.write(1)
    return is_needed


def _run(proof: Proof, doubt: reading.Doubt, example: Example | None) -> Objection:
    if not (example and doubt.test):
        return as_opinion(doubt)
    proof.workspace.progress("Running an objection")
    label = f"objection_{digest(doubt.test.encode(errors='replace'))[:6]}"
    return run_objection(proof, doubt, example.path(label))


def _settled(objections: Sequence[Objection], indexes: Sequence[int]) -> Iterator[str]:
    for index in (index for index in indexes if objections[index].test):
        each = objections[index]
        yield f"Objection {index + 1} is {_TOLD[each.status]}"
        yield from [quoted("output", each.output)] if each.output else []


def _written(proof: Proof, probability: float) -> Iterator[str]:
    """Tests that only agree with a sure reading are not worth another request."""
    tests = [x for x in independent_tests(proof.seen) if x.run.texts and x.standing != "broken"]
    failing = [test for test in tests if test.holds]
    is_agreed = probability <= 0.1 if failing else probability >= 0.9
    if not any(test.standing != "idle" for test in tests) or is_agreed:
        return
    yield (
        "Another model, which saw only the issue and the unpatched code, wrote these tests. "
        f"The patch passes {len(tests) - len(failing)} of the {len(tests)} that count."
    )
    yield from (quoted("tests", x) for x in {y: 0 for x in tests for y in x.run.texts.values()})
    yield from (f"{x.test} fails.\n{quoted('output', account(x.after))}" for x in failing[:3])


def _follow_up(news: Sequence[str], may_repair: bool) -> str:
    repairing = (
        "Under repairs, give a mended test and correction for any objection that is not settled "
        "and that you still hold, by its number. "
    )
    closing = "Weigh what ran, and give your last summary and probability."
    return "\n\n".join([*news, (repairing if may_repair else "Leave repairs empty. ") + closing])


def _review(
    attempt: Attempt,
    first: reading.Answer,
    last: reading.Answer,
    objections: Sequence[Objection],
    error: NoAnswerError | None = None,
) -> Review:
    order = ("confirmed", "untested", "refuted")
    short = (
        replace(x, claim=x.claim[:_MAX_SENTENCE], line=x.line if x.line and x.line > 0 else None)
        for x in objections
    )
    return Review(
        None if error else last.probability,
        " ".join(last.summary.split())[:_MAX_SENTENCE],
        sorted(short, key=lambda each: order.index(each.status)),
        first.probability,
        first.recalled,
        first.addresses_judge,
        reading.is_too_large(attempt),
        error,
    )
