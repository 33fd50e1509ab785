"""The stop hook of a coding agent."""

from pytest_patchverdict.hook._command import configure, run

__all__ = ["configure", "run"]
