"""One review: validate, ask once, decide."""

import time
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._files import utc_now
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
from pytest_patchverdict.review._notes import find_notes
from pytest_patchverdict.review._questions import QUESTION_SET_VERSION, QUESTIONS, review_state
from pytest_patchverdict.review._table import check_threshold, decide, execution_of, read_answer
from pytest_patchverdict.review._types import Receipt, Review, Submission
from pytest_patchverdict.review._validate import validate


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
        return replace(review, answers=answers)


def review_once(
    submission: Submission,
    provider: str,
    *,
    model: str | None,
    base_url: str | None,
    key_file: Path | None,
    max_usd: float,
    threshold: float,
    script: Mapping[str, float] | None = None,
) -> tuple[Receipt, str | None]:
    """A review outside any pass, behind guards of its own, and the model that it asked for."""
    if not max_usd >= 0:
        raise InputError(f"the dollar cap must be 0 or more, not {max_usd}")
    if provider == "offline":
        return review_submission(submission, None, threshold), None
    route = resolve_route(provider, model=model, base_url=base_url)
    with closing(SpendGuard(None, "review", None, max_usd)) as spend:
        reviewer = Reviewer(route, spend, RateGuard(route), key_file, model is not None)
        return review_submission(submission, reviewer, threshold, script=script), route.model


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
