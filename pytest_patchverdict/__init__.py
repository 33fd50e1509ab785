"""Did the coding agent's patch really fix the issue? All that is public is named in __all__."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pytest_patchverdict._api import (
        Accuracy,
        Assessment,
        StoredCase,
        judge,
        judge_many,
        read_cases,
        score,
    )
    from pytest_patchverdict.cases import Attempt
    from pytest_patchverdict.review import Receipt, review_proposal

__all__ = [
    "Accuracy",
    "Assessment",
    "Attempt",
    "Receipt",
    "StoredCase",
    "judge",
    "judge_many",
    "read_cases",
    "review_proposal",
    "score",
]


def __getattr__(name: str) -> object:
    """Every pytest run imports this package, so nothing loads until it is asked for."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    home = "review" if name in ("Receipt", "review_proposal") else "_api"
    return getattr(import_module(f"{__name__}.{home}"), name)
