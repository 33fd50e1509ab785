"""Did the coding agent's patch really fix the issue? All that is public is named in __all__."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pytest_patchverdict.review import Receipt, review_proposal

__all__ = ["Receipt", "review_proposal"]


def __getattr__(name: str) -> object:
    """Every pytest run imports this package, so nothing loads until it is asked for."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from pytest_patchverdict import review

    return getattr(review, name)
