"""What the user chooses about replay, and the limits on the code that it runs."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from pytest_patchverdict._files import MIB


@dataclass(frozen=True)
class Limits:
    seconds: float = 30  # for one file of tests or one script
    command_seconds: float = 600  # for the test command, which may run a whole suite
    memory: int = 4096 * MIB
    processes: int = 256
    output: int = 16 * MIB
    file_size: int = 256 * MIB


@dataclass(frozen=True)
class ReplaySettings:
    python: str | None = None  # None is the interpreter that runs Patch Verdict
    test_command: str | None = None
    sandbox: str = "bwrap"
    prove: bool = False
    mounts: tuple[str | Path, ...] = ()
    env: tuple[str, ...] = ()  # NAME, or NAME=VALUE
    budget: float | None = None  # seconds for one patch's existing tests; None is not given
    deadline: float | None = None  # seconds for all that is done for one patch
    progress: Callable[[str], None] | None = None
    cache: Path | None = None  # None is the user's cache folder
    limits: Limits = Limits()
