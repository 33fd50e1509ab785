"""What an arm is given and what it gives back. Nothing here can carry a label or an id."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol, TypeVar, cast

from msgspec import Struct

from pytest_patchverdict._errors import InputError
from pytest_patchverdict.cases import Attempt
from pytest_patchverdict.findings import Facts, Finding, extract_facts

if TYPE_CHECKING:  # the hook imports this module, and must start quickly
    from pytest_patchverdict.critic import Ask
    from pytest_patchverdict.proof import Checkout, GivenTests
    from pytest_patchverdict.providers import Answer, Questions, State

T = TypeVar("T")


class Subject:
    """An attempt, with everything derived from it worked out once for all arms."""

    def __init__(self, attempt: Attempt) -> None:
        self.attempt = attempt
        self._derived: dict[object, object] = {}

    @cached_property
    def facts(self) -> Facts:
        return extract_facts(self.attempt)

    def derive(self, function: Callable[[Subject], T]) -> T:
        if function not in self._derived:
            self._derived[function] = function(self)
        return cast(T, self._derived[function])


def _no_model(*_: object, **__: object) -> str:
    raise InputError("no provider is named")


@dataclass(frozen=True)
class Context:
    """What the shell prepared, each part only for the arms that need it."""

    peers: Sequence[Subject] = ()  # the other attempts at the issue; their order means nothing
    mask: Callable[[str], str] = str  # hides the case's names; all text for a model passes it
    checkout: Checkout | str = "no checkout was given"  # or why there is none
    hidden_test_files: tuple[str, ...] = ()  # only under --pv-reveal-tests
    tests: Sequence[GivenTests] = ()
    ask: Ask = _no_model  # for a review, or for tests


class Judgement(Struct, frozen=True, omit_defaults=True, kw_only=True):
    p: float | None = None  # that the patch resolves the issue; `code` alone gives none
    reasons: tuple[str, ...] = ()  # short sentences that a person can check
    findings: tuple[Finding, ...] = ()  # beyond those that reading gave
    fields: dict[str, Any] = {}  # further columns of the result row, by name


class Arm(Protocol):
    """An arm that needs no model. The others are `AskingArm`s."""

    def judge(self, subject: Subject, context: Context) -> Judgement: ...


Mask = Callable[[str], str]


class Request(NamedTuple):
    state: State
    questions: Questions


class AskingArm(ABC):
    """Builds its request apart from sending it, so that requests can be counted or sent ahead."""

    questions: ClassVar[Questions]

    def asks_about(self, attempt: Attempt) -> bool:
        """Whether there will be a request, told without building it."""
        return True

    @abstractmethod
    def request(self, subject: Subject, context: Context) -> Request | None:
        """None when code alone settles the case."""

    @abstractmethod
    def read(self, subject: Subject, answers: Mapping[str, Answer]) -> Judgement:
        """The answers are empty when there was no request."""


def head(text: str, limit: int, mask: Mask) -> str:
    """The start of the text. Masking comes first, so that a cut cannot leave half a name."""
    return mask(text[: 4 * limit])[:limit]


def tail(text: str, limit: int, mask: Mask) -> str:
    return mask(text[-4 * limit :])[-limit:]
