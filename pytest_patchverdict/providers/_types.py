"""What a model is asked, what it answers, and the record of each request."""

from collections.abc import Mapping
from typing import Any, Literal

from msgspec import Struct, to_builtins

from pytest_patchverdict._secrets import mask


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
Schema = Mapping[str, Any]  # a JSON schema of an object


class Inquiry(Struct, frozen=True):
    """Questions about one state, which go in one request."""

    state: State
    questions: Questions

    def masked(self) -> "Inquiry":
        return Inquiry(_masked(self.state), self.questions)


def _masked(value: Any) -> Any:
    match value:
        case str():
            return mask(value)
        case Mapping():
            return {name: _masked(each) for name, each in value.items()}
        case list() | tuple():
            return list(map(_masked, value))
        case Struct():
            return _masked(to_builtins(value))
    return value


class Message(Struct, frozen=True):
    role: Literal["system", "user", "assistant"]
    content: str


class Prompt(Struct, frozen=True):
    """A conversation for a model to continue, in JSON if there is a schema."""

    messages: tuple[Message, ...]
    max_output_tokens: int  # thinking counts too
    schema: Schema | None = None

    def masked(self) -> "Prompt":
        messages = tuple(Message(each.role, mask(each.content)) for each in self.messages)
        return Prompt(messages, self.max_output_tokens, self.schema)

    @property
    def system(self) -> str:
        return "\n\n".join(each.content for each in self.messages if each.role == "system")

    @property
    def turns(self) -> list[Message]:
        return [each for each in self.messages if each.role != "system"]


class Answer(Struct, frozen=True, omit_defaults=True, kw_only=True):
    value: float  # yes or no: P(yes); choice: P(the chosen option); score: the expected level
    choice: str | None = None
    probabilities: dict[str, float] = {}  # of every option of a choice


class Reply(Struct, frozen=True, omit_defaults=True, kw_only=True):
    model: str  # the id that the server reported
    answers: dict[str, Answer] = {}  # to an inquiry
    text: str = ""  # in reply to a prompt
    stated: bool = False  # the model wrote its probabilities down; they were not measured


class Provenance(Struct, frozen=True, kw_only=True):
    """Where the replies of one pass came from."""

    models: list[str] = []
    stated: bool = False  # at least one probability is only the model's stated one
    cached: int = 0  # replies that an earlier pass had bought, and that sent no request


class ReportedUsage(Struct, frozen=True):
    """What a server said that a request used. None means unknown, never zero."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None
    cache_read_tokens: int = 0  # these two are parts of the input, with prices of their own
    cache_write_tokens: int = 0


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

    def __init__(self, message: str, kind: str = "malformed") -> None:
        super().__init__(message)
        self.kind = kind  # as it is recorded on the call


StopKind = Literal[
    "call_cap", "spend_cap", "rate_limit", "auth", "http_error", "interrupted", "storage", "pending"
]


class StopError(Exception):
    """No later request can be expected to succeed, so the pass stops."""

    def __init__(
        self, kind: StopKind, message: str, http_status: int | None = None, *, outage: bool = False
    ) -> None:
        super().__init__(message)
        self.outage = outage  # the server may be back at any moment
        self.kind = kind
        self.http_status = http_status


class PendingError(StopError):
    """The batch provider has no answer yet. It is no fault: ask the rest, and then stop."""

    def __init__(self, message: str) -> None:
        super().__init__("pending", message)
