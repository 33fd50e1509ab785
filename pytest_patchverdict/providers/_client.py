"""Asking a model: every request passes the guards, and every attempt is recorded."""

import random
import re
import time
from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from uuid import uuid4

from msgspec.structs import replace

from pytest_patchverdict._files import utc_now
from pytest_patchverdict._secrets import mask
from pytest_patchverdict._text import counted
from pytest_patchverdict.providers._anthropic import Anthropic
from pytest_patchverdict.providers._batch import Batch, BatchTransport, write_requests
from pytest_patchverdict.providers._cache import AnswerCache, fingerprint
from pytest_patchverdict.providers._chat import Chat, OpenAi
from pytest_patchverdict.providers._claude_code import ClaudeCode
from pytest_patchverdict.providers._codex import Codex, CodexTransport
from pytest_patchverdict.providers._failures import Failure
from pytest_patchverdict.providers._format import Format, ask_for_json
from pytest_patchverdict.providers._keys import ApiKey, load_key
from pytest_patchverdict.providers._programs import MAX_TURNS, ProgramTransport
from pytest_patchverdict.providers._rate import RateGuard, pause
from pytest_patchverdict.providers._routes import OVERHEAD_TOKENS, Route
from pytest_patchverdict.providers._spend import SpendGuard
from pytest_patchverdict.providers._systemone import MockTransport, SystemOne
from pytest_patchverdict.providers._types import (
    Call,
    Inquiry,
    Message,
    NoAnswerError,
    PendingError,
    Prompt,
    Questions,
    Reply,
    Schema,
    State,
    StopError,
)
from pytest_patchverdict.providers._wire import Exchange, NoResponseError, Response, Transport

_FIRST_BACKOFF_SECONDS = 0.5
_LONGEST_REPLY_TOKENS = 128_000  # the most that current models write
_FORMATS: dict[str, type[Format]] = {
    "chat": Chat,
    "openai": OpenAi,
    "batch": Batch,
    "anthropic": Anthropic,
    "claude-cli": ClaudeCode,
    "codex-cli": Codex,
}


class Client:
    """One route's client. Threads may share it.

    Asking raises NoAnswerError if the item is spoilt, and StopError if the pass must stop.
    PendingError is a StopError that lets other requests go on until `end_round`.
    """

    def __init__(
        self,
        route: Route,
        spend: SpendGuard,
        rate: RateGuard,
        *,
        key_file: Path | None = None,
        cache: AnswerCache | None = None,
        retries: int = 2,
        stop_on_outage: bool = True,
        transport: Transport | None = None,
    ) -> None:
        self.route = route
        self._spend = spend
        self._rate = rate
        self._cache = None if route.batch else cache  # its folder holds the answers already
        self._retries = retries
        self._stop_on_outage = stop_on_outage
        self._key = load_key(route, key_file)
        self._format = _FORMATS.get(route.provider, SystemOne)(route, spend)
        self._transport = transport or _connect(route, self._key, spend)

    def ask(self, state: State, questions: Questions, *, item: str) -> Reply:
        replies = [self._reply(Inquiry(state, part), item) for part in self.route.split(questions)]
        if len({reply.model for reply in replies}) > 1:
            raise NoAnswerError("the questions were answered by different models")
        return Reply(
            model=replies[0].model,
            answers={name: answer for reply in replies for name, answer in reply.answers.items()},
            stated=any(reply.stated for reply in replies),
        )

    def complete(
        self,
        messages: Sequence[Message],
        *,
        item: str,
        system: str = "",
        schema: Schema | None = None,
        max_output_tokens: int = 16_000,
    ) -> str:
        """The model's next message, without its thoughts. Another item gets another sample.

        With a schema it is one JSON object that has the required fields; check their types.
        Hosted routes take only a schema whose objects require every field and allow no other.
        """
        self.route.require_text()
        system = "\n\n".join(filter(None, [system, ask_for_json(schema) if schema else ""]))
        opening = [Message("system", system)] if system else []
        return self._reply(Prompt((*opening, *messages), max_output_tokens, schema), item).text

    def end_round(self, asker: object) -> None:
        """On the batch provider, write out the requests that wait, and stop if there are any."""
        if pending := write_requests(self.route, self._spend, asker):
            raise pending

    def close(self) -> None:
        """Abandon any requests in flight. They stay counted, with unknown usage."""
        self._transport.close()

    @cached_property
    def _pass_id(self) -> str:
        self._spend.note("pass", uuid4().hex)
        return self._spend.noted("pass") or ""

    def _reply(self, job: Inquiry | Prompt, item: str) -> Reply:
        """From this pass's ledger, else from the cache, else from the provider."""
        job = job.masked()  # the one place that every text passes on its way to a provider
        request = fingerprint(self.route, job, item)
        questions = job.questions if isinstance(job, Inquiry) else ()
        try:
            if reply := self._spend.recall(item, request, questions):
                pass
            elif self._cache and (reply := self._cache.get(request, self._pass_id)):
                self._spend.reuse(item, request, reply)
            else:
                reply = self._buy(job, request, item)
                if self._cache:
                    self._cache.put(request, reply, self._pass_id)
        except PendingError:
            raise
        except StopError as stop:
            if self._stop_on_outage or not stop.outage:
                self._spend.halt(stop)
            raise
        self._format.learn(reply)
        return reply

    def _buy(self, job: Inquiry | Prompt, request: str, item: str) -> Reply:
        exchange, attempts = self._exchange(job), 0
        while isinstance(outcome := self._attempt(exchange, request, item), Failure):
            self._format.learn(outcome)
            refused, exchange = exchange, self._exchange(job)
            if exchange.body == refused.body:
                attempts += 1
                self._back_off(outcome, attempts, self._highest_price(exchange))
        return outcome

    def _exchange(self, job: Inquiry | Prompt) -> Exchange:
        return self._format.ask(job) if isinstance(job, Inquiry) else self._format.write(job)

    def _back_off(self, failure: Failure, attempts: int, usd: float) -> None:
        """Wait until it is time to try again, or raise if that would be no use."""
        if failure.kind == "pending":
            raise PendingError(failure.message)
        if failure.stops_as is None:
            raise NoAnswerError(failure.message, failure.kind)
        if not failure.retry or attempts > self._retries:
            tries = f", after {counted(attempts, 'attempt')}" if attempts > 1 else ""
            outage = failure.retry and failure.stops_as == "http_error"
            message = failure.message.removesuffix(".") + tries
            raise StopError(failure.stops_as, message, failure.http_status, outage=outage)
        wait = failure.wait
        if wait is None:
            wait = _FIRST_BACKOFF_SECONDS * 2 ** (attempts - 1) * random.uniform(0.75, 1)
        else:
            self._rate.hold(wait)
        pause(wait, partial(self._spend.check, usd))

    def _attempt(self, exchange: Exchange, request: str, item: str) -> Reply | Failure:
        usd = self._highest_price(exchange)
        worst = self._highest_price(exchange, unlimited=bool(self.route.program))
        response: Response | NoResponseError
        with self._rate.turn(partial(self._spend.check, usd)) as sent:
            call = Call(item=item, started=utc_now(), failure="in_flight")
            reservation = self._spend.reserve(request, call, usd, worst)
            start = time.perf_counter()
            try:
                response = self._transport.post(exchange.body, sent)
            except NoResponseError as error:
                response = error
        call = replace(call, latency_ms=round((time.perf_counter() - start) * 1000, 1))
        if isinstance(response, Response):
            call = self._with_usage(call, response)
            outcome = self._read(response, exchange, call.input_tokens)
        elif response.failure in ("interrupted", "pending"):
            outcome = Failure(response.failure, str(response), "interrupted")
        else:
            message = f"{self.route.url or self.route.program}: {response}"
            outcome = Failure(response.failure, message, "http_error", retry=True)
        if isinstance(outcome, Reply):
            call = replace(call, ok=True, failure=None, model=outcome.model)
            self._spend.settle(reservation, call, outcome)
        else:
            self._spend.settle(reservation, replace(call, failure=outcome.kind), None)
        return outcome

    def _highest_price(self, exchange: Exchange, *, unlimited: bool = False) -> float:
        """A program may write past our limit, and take several turns."""
        route = self.route
        if route.price is None:
            raise StopError("spend_cap", route.notices[0].removesuffix("."))
        # A token is never shorter than a byte.
        tokens = len(exchange.body) + OVERHEAD_TOKENS + route.own_prompt_tokens
        if unlimited:
            return route.price.at_most(MAX_TURNS * tokens, _LONGEST_REPLY_TOKENS)
        return route.price.at_most(tokens, exchange.max_output_tokens)

    def _with_usage(self, call: Call, response: Response) -> Call:
        usage = self._format.usage(response.body or b"")
        return replace(
            call,
            http_status=response.status,
            input_tokens=usage.input_tokens,
            output_tokens=usage.output_tokens,
            cost_usd=self.route.price.of(usage) if self.route.price else None,
            reported_cost_usd=usage.cost_usd,
        )

    def _read(self, response: Response, exchange: Exchange, tokens: int | None) -> Reply | Failure:
        if response.body is None and (response.status or 200) < 300:
            return Failure("too_large", "the reply is larger than the limit of 1 MiB")
        if failure := self._format.failure(response):
            return failure
        if tokens and self.route.url and _was_cut_short(exchange.text, tokens):
            return Failure(
                "prompt_cut",
                f"the server cut the prompt short: it read {tokens:,} tokens of "
                f"{len(exchange.text):,} characters; give it a longer context "
                "(for Ollama, set OLLAMA_CONTEXT_LENGTH)",
            )
        try:
            reply = exchange.parse(response.body or b"")
        except NoAnswerError as error:
            return Failure(error.kind, mask(str(error)))
        return replace(reply, model=mask(reply.model), text=self._key.remove_from(reply.text))


def _was_cut_short(prompt: str, tokens: int) -> bool:
    """Whether the server's count is too low for this prompt, whatever its tokenizer."""
    # A run of spaces or of one character can be a single token. Other text has 3 to 5 a token.
    characters = len(re.sub(r"\s+|(.)\1{3,}", " ", prompt))
    # A cut prompt fills the window, which is usually a power of two. Any other count has to be
    # far too low, because some servers leave out what they had already read for an earlier request.
    fills_a_window = any(abs(tokens - 2**power) <= 4 for power in range(8, 21))
    return characters > (5 * tokens if fills_a_window else 6 * tokens + 8_000)


def _connect(route: Route, key: ApiKey, ledger: SpendGuard) -> Transport:
    if route.batch:
        return BatchTransport(route.batch, ledger)
    if route.mode == "mock":
        return MockTransport()
    if route.program:
        return (CodexTransport if route.program == "codex" else ProgramTransport)(route)
    from pytest_patchverdict.providers._http import HttpTransport

    return HttpTransport(route, key)
