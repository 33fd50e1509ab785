"""Typed questions, their answers, and the record of each request."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct


class YesNo(Struct, frozen=True):
    """A yes/no question, with optional descriptions of each outcome."""

    instructions: str
    yes: str | None = None
    no: str | None = None


class Choice(Struct, frozen=True):
    instructions: str
    options: dict[str, str]  # name to description; the order is sent as it stands


class Score(Struct, frozen=True):
    instructions: str
    levels: tuple[str, ...]


Question = YesNo | Choice | Score
Questions = Mapping[str, Question]
State = Mapping[str, object]


class Answer(Struct, frozen=True, omit_defaults=True, kw_only=True):
    value: float  # noul: P(yes); choice: P(the chosen option); score: the expected level
    choice: str | None = None
    probabilities: dict[str, float] = {}  # of every option of a choice


class Reply(Struct, frozen=True, kw_only=True):
    model: str  # the id that the server reported
    answers: dict[str, Answer]


class ReportedUsage(Struct, frozen=True):
    """What a server said that a request used. None means unknown, never zero."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None


class Call(Struct, frozen=True, kw_only=True):
    """One attempt at a request. None means unknown, never zero."""

    item: str = ""  # who asked, such as "pv_5f2c1e9a07-staged"
    started: str | None = None  # UTC, ISO 8601
    ok: bool = False
    http_status: int | None = None
    failure: str | None = None  # the class of failure; "in_flight" if it was never settled
    model: str | None = None
    latency_ms: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None  # the list-price estimate
    reported_cost_usd: float | None = None


class NoAnswerError(Exception):
    """The reply was malformed, or the request was refused for its content. It spoils one item."""


StopKind = Literal[
    "call_cap", "spend_cap", "rate_limit", "auth", "http_error", "interrupted", "storage"
]


class StopError(Exception):
    """No later request can be expected to succeed, so the pass stops."""

    def __init__(self, kind: StopKind, message: str, http_status: int | None = None) -> None:
        super().__init__(message)
        self.kind = kind
        self.http_status = http_status
