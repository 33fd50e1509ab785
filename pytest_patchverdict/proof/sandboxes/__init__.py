"""The ways in which a patch's code is confined, one to a file."""

from pytest_patchverdict.proof.sandboxes._sandbox import (
    TIMED_OUT,
    Access,
    Ended,
    Limits,
    Sandbox,
    SandboxError,
)
from pytest_patchverdict.proof.sandboxes._table import (
    check_sandbox,
    open_sandbox,
    repository_in,
    uses_images,
)

__all__ = [
    "TIMED_OUT",
    "Access",
    "Ended",
    "Limits",
    "Sandbox",
    "SandboxError",
    "check_sandbox",
    "open_sandbox",
    "repository_in",
    "uses_images",
]
