"""What every sandbox is given, and what it promises."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from pytest_patchverdict._files import MIB

TIMED_OUT = "timed out"
TOO_MUCH_MEMORY = "too much memory"
TOO_MANY_PROCESSES = "too many processes"
TOO_MUCH_OUTPUT = "too much output"
TOO_LARGE_A_FILE = "too large a file"

# The same for every copy, as build caches and outputs depend on the path. It is short, and has no
# hidden folder in it, which some tests mind.
INSIDE = Path("/patchverdict")
FOLDERS = ("copy", "home", "tmp")
OPENING_SECONDS = 120  # for the sandbox itself to start


class SandboxError(Exception):
    """The sandbox did not start or a service failed, which says nothing about the patch."""


@dataclass(frozen=True)
class Limits:
    memory: int = 4096 * MIB
    processes: int = 256
    output: int = 16 * MIB
    file_size: int = 256 * MIB
    start_seconds: float = 60  # for each service to listen


@dataclass
class Access:
    """What a toolchain needs to see."""

    mounts: list[Path] = field(default_factory=list)  # read-only, at the same path
    programs: list[Path] = field(default_factory=list)  # for the front of PATH
    variables: dict[str, str] = field(default_factory=dict)

    def __or__(self, other: "Access") -> "Access":
        return Access(
            self.mounts + other.mounts,
            self.programs + other.programs,
            self.variables | other.variables,
        )


@dataclass(frozen=True)
class Ended:
    status: int
    output: str  # both streams, as they came
    limit: str | None = None  # the one that was passed, such as TIMED_OUT
    refused: int = 0  # connections that found no server or no network, where that can be seen
    silent: float = field(default=0, compare=False)  # seconds without output, if it timed out


@dataclass(frozen=True)
class Setup:
    """What the user and the proof chose for one sandbox."""

    name: str  # as the user gave it, so a wrapper's is its command
    work: Path
    hidden: Sequence[Path]
    asked: Access
    limits: Limits
    image: str | None = None


class Sandbox(Protocol):
    """Runs commands for one working copy.

    The folder `work` is all that a command may write to. It holds `copy`, `home` and `tmp`.
    """

    inside: Path  # where a command sees `work`
    copy: Path  # where a command sees `work/copy`
    shares_host: bool  # whether the programs and packages are this machine's own
    is_confined: bool  # false when the code runs with the user's rights
    is_private: bool  # whether it has a network of its own, so that two can run at once

    def run(
        self,
        words: Sequence[str],
        *,
        folder: str,
        access: Access,
        seconds: float,
        services: Sequence[str] = (),
        deadline: float = math.inf,
    ) -> Ended:
        """Run in that folder of the copy. No process outlives the call.

        The seconds are the command's own. The deadline, on the monotonic clock, binds services too.
        """

    def close(self) -> None: ...
