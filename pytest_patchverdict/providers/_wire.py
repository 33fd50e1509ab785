"""What the two request formats and the two transports share."""

import json
from collections.abc import Callable, Mapping
from typing import Annotated, Protocol, TypeVar

import msgspec
from msgspec import Meta, Struct

from pytest_patchverdict.providers._types import NoAnswerError, ReportedUsage

T = TypeVar("T")

_Tokens = Annotated[int, Meta(ge=0, le=10**12)]
_Dollars = Annotated[float, Meta(ge=0, le=10**6)]


class Response(Struct, frozen=True):
    status: int
    headers: Mapping[str, str]  # names in lower case
    body: bytes | None  # None when it was over the size limit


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


class _ReportedUsage(Struct):
    input_tokens: _Tokens | None = None
    output_tokens: _Tokens | None = None
    prompt_tokens: _Tokens | None = None
    completion_tokens: _Tokens | None = None
    cost: _Dollars | None = None


class _Billed(Struct):
    usage: _ReportedUsage | None = None
    cost: _Dollars | None = None  # Zen's, written as a string


def read_usage(body: bytes) -> ReportedUsage:
    """Read apart from the answers: a malformed answer is still paid for."""
    try:
        billed = msgspec.json.decode(body, type=_Billed, strict=False)
    except (ValueError, RecursionError):
        return ReportedUsage()
    usage = billed.usage or _ReportedUsage()
    return ReportedUsage(
        usage.prompt_tokens if usage.input_tokens is None else usage.input_tokens,
        usage.completion_tokens if usage.output_tokens is None else usage.output_tokens,
        billed.cost if usage.cost is None else usage.cost,
    )
