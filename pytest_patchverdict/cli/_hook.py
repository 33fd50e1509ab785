"""patchverdict hook."""

from pytest_patchverdict.hook import configure, run

__all__ = ["configure", "run"]
