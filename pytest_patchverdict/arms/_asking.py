"""What the arms that ask a model have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import NamedTuple

from pytest_patchverdict.arms._protocol import Context, Judgement, Subject
from pytest_patchverdict.providers import Answer, Questions, State

Mask = Callable[[str], str]


class Request(NamedTuple):
    state: State
    questions: Questions


class AskingArm(ABC):
    """Builds its request apart from sending it, so that requests can be counted or sent ahead."""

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
