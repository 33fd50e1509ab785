"""A finding, and all that code can establish about an attempt."""

from msgspec import Struct

from pytest_patchverdict.patch import PatchFacts
from pytest_patchverdict.timeline import RunFacts


class Finding(Struct, frozen=True, omit_defaults=True, kw_only=True):
    code: str
    message: str
    path: str | None = None
    line: int | None = None
    removed: bool = False  # `line` counts in the old file
    step: int | None = None
    place: str = ""  # the same for people: "tests/test_a.py:3", "step 12", "final message"


class Facts(Struct, frozen=True, kw_only=True):
    patch: PatchFacts
    run: RunFacts | None  # None when the run is not on record
    findings: tuple[Finding, ...]
