"""What requests would cost, worked out with no client, key or network."""

from collections.abc import Iterable

from msgspec import Struct

from pytest_patchverdict.providers._cache import AnswerCache, fingerprint
from pytest_patchverdict.providers._routes import OVERHEAD_TOKENS, Route
from pytest_patchverdict.providers._spend import SpendGuard
from pytest_patchverdict.providers._systemone import encode_request
from pytest_patchverdict.providers._types import Inquiry, Questions, ReportedUsage, State

_BYTES_PER_TOKEN = 3.6
_WRITING_TOKENS = 3_000  # a guess, with thinking
_THINKING_TOKENS = 1_000  # a guess: it differs widely between models


class RequestPlan(Struct, kw_only=True):
    requests: int = 0
    cached: int = 0  # further requests, which the cache would answer
    input_tokens: int = 0
    output_tokens: int = 0
    usd: float | None = None  # None when the price is unknown


def plan_requests(
    route: Route,
    asked: Iterable[tuple[str, State, Questions]],
    cache: AnswerCache | None = None,
    ledger: SpendGuard | None = None,
) -> RequestPlan:
    """`asked` is each item with what it asks. `ledger` is that of a pass to be resumed."""
    plan = RequestPlan(usd=None if route.price is None else 0.0)
    for item, state, questions in asked:
        for part in route.split(questions):
            request = fingerprint(route, Inquiry(state, part).masked())
            if ledger and ledger.recall(item, request, part):
                continue
            if cache and not route.batch and cache.get(request):
                plan.cached += 1
                continue
            input_tokens = _estimate_input_tokens(state, part) + route.own_prompt_tokens
            output_tokens = _THINKING_TOKENS if route.states_probabilities else len(part)
            plan.requests += 1
            plan.input_tokens += input_tokens
            plan.output_tokens += output_tokens
            if route.price and plan.usd is not None:
                plan.usd += route.price.of(ReportedUsage(input_tokens, output_tokens)) or 0.0
    return plan


def plan_writing(route: Route, sizes: Iterable[int]) -> RequestPlan:
    """For requests that are answered in text, each of about so many characters."""
    tokens = [round(size / _BYTES_PER_TOKEN) + route.own_prompt_tokens for size in sizes]
    usage = ReportedUsage(sum(tokens), _WRITING_TOKENS * len(tokens))
    return RequestPlan(
        requests=len(tokens),
        input_tokens=sum(tokens),
        output_tokens=_WRITING_TOKENS * len(tokens),
        usd=route.price.of(usage) if route.price else None,
    )


def _estimate_input_tokens(state: State, questions: Questions) -> int:
    """A typical count. Jev's tokenizer is not public, and the others differ."""
    return OVERHEAD_TOKENS + round(len(encode_request("", state, questions)) / _BYTES_PER_TOKEN)
