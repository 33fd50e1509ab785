"""An objection, as results record it."""

from typing import Literal

from msgspec import Struct


class Objection(Struct, frozen=True, kw_only=True):
    claim: str
    path: str | None = None
    line: int | None = None
    test: str | None = None  # its source
    status: Literal["confirmed", "refuted", "untested"] = "untested"
    output: str = ""  # how the test failed with the patch, or why it could not settle the claim
