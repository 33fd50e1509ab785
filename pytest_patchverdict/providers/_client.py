"""Asking a model: every request passes the guards, and every attempt is recorded."""

import random
import time
from functools import partial
from hashlib import sha256
from pathlib import Path

from msgspec.structs import replace

from pytest_patchverdict._files import utc_now
from pytest_patchverdict._text import counted
from pytest_patchverdict.providers import _chat, _systemone
from pytest_patchverdict.providers._failures import Failure, classify
from pytest_patchverdict.providers._keys import ApiKey, load_key
from pytest_patchverdict.providers._rate import RateGuard, pause
from pytest_patchverdict.providers._routes import OVERHEAD_TOKENS, Route
from pytest_patchverdict.providers._spend import SpendGuard
from pytest_patchverdict.providers._systemone import MockTransport
from pytest_patchverdict.providers._types import (
    Call,
    NoAnswerError,
    Questions,
    Reply,
    State,
    StopError,
)
from pytest_patchverdict.providers._wire import NoResponseError, Response, Transport, read_usage

DEADLINE_SECONDS = 30.0
CHAT_DEADLINE_SECONDS = 300.0  # a local model on a CPU reads a long prompt slowly
_FIRST_BACKOFF_SECONDS = 0.5


class Client:
    """One route's client. Threads may share it."""

    def __init__(
        self,
        route: Route,
        spend: SpendGuard,
        rate: RateGuard,
        *,
        key_file: Path | None = None,
        retries: int = 2,
        stop_on_outage: bool = True,
        deadline: float | None = None,
        transport: Transport | None = None,
    ) -> None:
        self.route = route
        self._spend = spend
        self._rate = rate
        self._retries = retries
        self._stop_on_outage = stop_on_outage
        self._key = load_key(route, key_file)
        chat = route.provider == "chat"
        self._encode = _chat.encode_request if chat else _systemone.encode_request
        self._parse = _chat.parse_reply if chat else _systemone.parse_reply
        deadline = deadline or (CHAT_DEADLINE_SECONDS if chat else DEADLINE_SECONDS)
        self._transport = transport or _connect(route, self._key, deadline)

    def ask(self, state: State, questions: Questions, *, item: str) -> Reply:
        """Raises NoAnswerError if this item is spoilt, and StopError if the pass must stop."""
        try:
            replies = [self._request(state, part, item) for part in self.route.split(questions)]
        except StopError as stop:
            if self._stop_on_outage or stop.kind != "http_error":
                self._spend.halt(stop)
            raise
        if len({reply.model for reply in replies}) > 1:
            raise NoAnswerError("the questions were answered by different models")
        answers = {name: answer for reply in replies for name, answer in reply.answers.items()}
        return Reply(model=replies[0].model, answers=answers)

    def close(self) -> None:
        """Abandon any requests in flight. They stay counted, with unknown usage."""
        self._transport.close()

    def _request(self, state: State, questions: Questions, item: str) -> Reply:
        body = self._encode(self.route.model, state, questions)
        digest = sha256(repr((self.route.url, *questions)).encode() + body).digest()
        if reply := self._spend.recall(item, digest):
            return reply
        attempts = 0
        while isinstance(outcome := self._attempt(body, digest, questions, item), Failure):
            attempts += 1
            if outcome.stops_as is None:
                raise NoAnswerError(outcome.message)
            if not outcome.retry or attempts > self._retries:
                tries = f", after {counted(attempts, 'attempt')}" if attempts > 1 else ""
                raise StopError(outcome.stops_as, outcome.message + tries, outcome.http_status)
            wait = outcome.wait
            if wait is None:
                wait = _FIRST_BACKOFF_SECONDS * 2 ** (attempts - 1) * random.uniform(0.75, 1)
            else:
                self._rate.hold(wait)
            pause(wait, partial(self._spend.check, self._highest_price(body)))
        return outcome

    def _attempt(
        self, body: bytes, digest: bytes, questions: Questions, item: str
    ) -> Reply | Failure:
        price = self._highest_price(body)
        response: Response | NoResponseError
        with self._rate.turn(partial(self._spend.check, price)) as sent:
            call = Call(item=item, started=utc_now(), failure="in_flight")
            reservation = self._spend.reserve(digest, call, price)
            start = time.perf_counter()
            try:
                response = self._transport.post(body, sent)
            except NoResponseError as error:
                response = error
        call = replace(call, latency_ms=round((time.perf_counter() - start) * 1000, 1))
        if isinstance(response, Response):
            call = self._with_usage(call, response)
        outcome = self._read(response, questions)
        if isinstance(outcome, Reply):
            call = replace(call, ok=True, failure=None, model=outcome.model)
            self._spend.settle(reservation, call, outcome)
        else:
            self._spend.settle(reservation, replace(call, failure=outcome.kind), None)
        return outcome

    def _highest_price(self, body: bytes) -> float:
        # A token is never shorter than a byte.
        return (len(body) + OVERHEAD_TOKENS) * self.route.usd_per_input_token

    def _with_usage(self, call: Call, response: Response) -> Call:
        usage = read_usage(response.body or b"")
        tokens = usage.input_tokens
        return replace(
            call,
            http_status=response.status,
            input_tokens=tokens,
            output_tokens=usage.output_tokens,
            cost_usd=None if tokens is None else tokens * self.route.usd_per_input_token,
            reported_cost_usd=usage.cost_usd,
        )

    def _read(self, response: Response | NoResponseError, questions: Questions) -> Reply | Failure:
        if isinstance(response, NoResponseError):
            if response.failure == "interrupted":
                return Failure("interrupted", str(response), "interrupted")
            message = f"{self.route.url}: {response}"
            return Failure(response.failure, message, "http_error", retry=True)
        if not 200 <= response.status < 300:
            return classify(response, self._key)
        if response.body is None:
            return Failure("too_large", "the reply is larger than the limit of 1 MiB")
        try:
            reply = self._parse(response.body, questions)
        except NoAnswerError as error:
            return Failure("malformed", str(error))
        return replace(reply, model=self._key.hide_in(reply.model))


def _connect(route: Route, key: ApiKey, deadline: float) -> Transport:
    if route.mode == "mock":
        return MockTransport()
    from pytest_patchverdict.providers._http import HttpTransport  # httpx is slow to import

    return HttpTransport(route.url, key, deadline)
