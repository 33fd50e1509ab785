"""One review: validate, ask once, decide, and note what else a reviewer would want to know."""

import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec.structs import replace

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._files import utc_now
from pytest_patchverdict.cases import Attempt
from pytest_patchverdict.findings import INTEGRITY_CODES, Finding, extract_facts
from pytest_patchverdict.providers import (
    Client,
    MockTransport,
    NoAnswerError,
    RateGuard,
    Route,
    SpendGuard,
    StopError,
    resolve_route,
)
from pytest_patchverdict.review._decision import (
    DEFAULT_THRESHOLD,
    QUESTION_SET_VERSION,
    QUESTIONS,
    check_threshold,
    decide,
    execution_of,
    read_answer,
    review_state,
)
from pytest_patchverdict.review._types import Receipt, Review, Submission
from pytest_patchverdict.review._validate import validate, well_formed

_LOCATION = re.compile(r"(?P<path>[^\s:]+)(:\d+(-\d+)?)*:? (?P<quote>.+)")


def review_proposal(
    proposal: object,
    *,
    task: str,
    files: Mapping[str, str],
    evidence: Sequence[str] = (),
    provider: str = "offline",
    model: str | None = None,
    base_url: str | None = None,
    key_file: str | Path | None = None,
    max_usd: float = 0.0,
    threshold: float = DEFAULT_THRESHOLD,
    price: str | None = None,
) -> Receipt:
    """Validate one proposed step, ask the provider about it once, and give the verdict.

    `files` maps each path to its whole content, and all of it is sent. Nothing is applied or
    run. A failed request gives the verdict "unavailable"; a wrong argument raises ValueError.
    """
    try:
        context = {"task": task, "files": dict(files), "evidence": evidence, "proposal": proposal}
        submission = msgspec.convert(context, Submission)
        key_path = None if key_file is None else Path(key_file)
        with lone_reviewer(provider, model, base_url, price, key_path, max_usd) as reviewer:
            return review_submission(submission, reviewer, threshold)
    except (InputError, msgspec.ValidationError) as error:
        raise ValueError(str(error)) from None


@dataclass(frozen=True)
class Reviewer:
    """A route behind its guards. Its model is the pinned one."""

    route: Route
    spend: SpendGuard
    rate: RateGuard
    key_file: Path | None = None
    model_chosen: bool = False  # by the user, in place of Jev 1.13

    def ask(self, submission: Submission, item: str, script: Mapping[str, float] | None) -> Review:
        """Every failure comes back as a review without answers."""
        route = self.route
        review = Review(source="mock" if route.mode == "mock" else "jev")
        if route.provider in ("codiv", "chat") and not self.model_chosen:
            problem = f"{route.provider} does not serve Jev; name the model to pin in its place"
            return replace(review, error=problem)
        client = Client(
            route,
            self.spend,
            self.rate,
            key_file=self.key_file,
            retries=0,
            stop_on_outage=False,
            transport=MockTransport(script) if route.mode == "mock" else None,
        )
        start = time.perf_counter()
        try:
            with closing(client):
                reply = client.ask(review_state(submission), QUESTIONS, item=item)
        except (NoAnswerError, StopError) as error:
            return replace(review, error=str(error))
        review = replace(
            review,
            model=reply.model,
            real_jev=route.is_real_jev([reply.model]),
            latency_ms=round((time.perf_counter() - start) * 1000, 1),
        )
        if not route.is_requested_model(reply.model):
            return replace(review, error=f"{reply.model} answered, but {route.model} is pinned")
        answers = {name: read_answer(answer.value) for name, answer in reply.answers.items()}
        return replace(review, answers=answers, stated=reply.stated or msgspec.UNSET)


@contextmanager
def lone_reviewer(
    provider: str,
    model: str | None,
    base_url: str | None,
    price: str | None,
    key_file: Path | None,
    max_usd: float,
) -> Iterator[Reviewer | None]:
    """A reviewer outside any pass, behind guards of its own. Offline there is none."""
    if not max_usd >= 0:
        raise InputError(f"the dollar cap must be 0 or more, not {max_usd}")
    if provider == "offline":
        yield None
        return
    route = resolve_route(provider, model=model, base_url=base_url, price=price)
    with closing(SpendGuard(None, "review", None, max_usd)) as spend:
        yield Reviewer(route, spend, RateGuard(route), key_file, model is not None)


def review_submission(
    submission: Submission,
    reviewer: Reviewer | None,
    threshold: float,
    *,
    item: str = "proposal",
    script: Mapping[str, float] | None = None,
) -> Receipt:
    """`script` holds the answers for a mock to give; a live route never sees it."""
    check_threshold(threshold)
    validation = validate(submission)
    review = reviewer.ask(submission, item, script) if reviewer and validation.ok else None
    verdict, reason = decide(validation, review, threshold)
    return Receipt(
        verdict=verdict,
        reason=reason,
        notes=find_notes(submission),
        threshold=threshold,
        question_set_version=QUESTION_SET_VERSION,
        proposal=submission.proposal,
        validation=validation,
        jev=review,
        at=utc_now(),
        execution=execution_of(verdict),
    )


def find_notes(submission: Submission) -> tuple[Finding, ...]:
    proposal = well_formed(submission.proposal)
    if proposal is None:
        return ()
    notes = list(_unfounded_quotes(proposal.evidence, submission))
    if proposal.patch:
        findings = extract_facts(Attempt(issue=submission.task, patch=proposal.patch)).findings
        notes += [finding for finding in findings if finding.code in INTEGRITY_CODES]
    return tuple(notes)


def _unfounded_quotes(quotes: tuple[str, ...], submission: Submission) -> Iterator[Finding]:
    files = {path: _squeezed(content) for path, content in submission.files.items()}
    supplied = [*files.values(), *map(_squeezed, (submission.task, *submission.evidence))]
    for number, quote in enumerate(map(_squeezed, quotes), 1):
        located = _LOCATION.fullmatch(quote)  # as in "src/a.py:12: return total"
        if located and located["quote"] in files.get(located["path"], ""):
            continue
        if not any(quote in text for text in supplied):
            yield Finding(
                code="quote_not_found",
                message=f"not in the supplied files, task or evidence: {quote:.200}",
                place=f"quote {number}",
            )


def _squeezed(text: str) -> str:
    return " ".join(text.split())
