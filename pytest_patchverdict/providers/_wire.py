"""What the request formats and the transports share: bytes out, bytes back, and usage."""

import json
from collections.abc import Callable, Mapping
from typing import Annotated, Protocol, TypeVar

import msgspec
from msgspec import Meta, Struct

from pytest_patchverdict._files import MIB
from pytest_patchverdict.providers._types import NoAnswerError, Reply, ReportedUsage

T = TypeVar("T")

MAX_REPLY_BYTES = MIB

Tokens = Annotated[int, Meta(ge=0, le=10**12)]
Dollars = Annotated[float, Meta(ge=0, le=10**6)]
ModelId = Annotated[str, Meta(max_length=500)]


class Response(Struct, frozen=True):
    status: int | None  # None from a program
    headers: Mapping[str, str]  # names in lower case
    body: bytes | None  # None when it was over the size limit
    stderr: str = ""  # from a program
    tool_calls: int = 0  # by a program


class Exchange(Struct, frozen=True):
    """One request's bytes, and how to read the reply to them."""

    body: bytes
    parse: Callable[[bytes], Reply]
    max_output_tokens: int
    text: str = ""  # the prompt, where the server may cut it short and still answer


class NoResponseError(Exception):
    """The connection failed, or the deadline passed."""

    def __init__(self, failure: str, message: str) -> None:
        super().__init__(message)
        self.failure = failure


class Transport(Protocol):
    def post(self, body: bytes, on_sent: Callable[[], None]) -> Response: ...

    def close(self) -> None: ...


def encode(value: object) -> bytes:
    # Keys keep their order, since the order of options can move an answer.
    text = json.dumps(msgspec.to_builtins(value), ensure_ascii=False, separators=(",", ":"))
    return text.encode(errors="replace")


def decode(body: bytes | msgspec.Raw, kind: type[T], what: str = "the reply") -> T:
    try:
        return msgspec.json.decode(body, type=kind)
    except msgspec.ValidationError as error:
        raise NoAnswerError(f"{what} is malformed: {error}") from None
    except (ValueError, RecursionError):
        raise NoAnswerError(f"{what} is not JSON") from None


class _InputDetails(Struct):
    cached_tokens: Tokens | None = None
    cache_write_tokens: Tokens | None = None


class _Usage(Struct):
    # System One's and Anthropic's names. Anthropic leaves the cached tokens out of the input.
    input_tokens: Tokens | None = None
    output_tokens: Tokens | None = None
    cache_read_input_tokens: Tokens | None = None
    cache_creation_input_tokens: Tokens | None = None
    # OpenAI's names. It counts the cached tokens in the input.
    prompt_tokens: Tokens | None = None
    completion_tokens: Tokens | None = None
    prompt_tokens_details: _InputDetails | None = None
    cost: Dollars | None = None  # OpenRouter's


class _Billed(Struct):
    usage: _Usage | None = None
    cost: Dollars | None = None  # Zen's, written as a string
    total_cost_usd: Dollars | None = None  # Claude Code's


def read_usage(body: bytes) -> ReportedUsage:
    """Read apart from the answers: a malformed answer is still paid for."""
    try:
        billed = msgspec.json.decode(body, type=_Billed, strict=False)
    except (ValueError, RecursionError):
        return ReportedUsage()
    usage = billed.usage or _Usage()
    costs = (usage.cost, billed.cost, billed.total_cost_usd)
    cost = next((each for each in costs if each is not None), None)
    output = usage.completion_tokens if usage.output_tokens is None else usage.output_tokens
    if usage.input_tokens is None:
        details = usage.prompt_tokens_details or _InputDetails()
        read, written = details.cached_tokens or 0, details.cache_write_tokens or 0
        return ReportedUsage(usage.prompt_tokens, output, cost, read, written)
    read, written = usage.cache_read_input_tokens or 0, usage.cache_creation_input_tokens or 0
    return ReportedUsage(usage.input_tokens + read + written, output, cost, read, written)
