"""What the user and the repository choose about replay, and the limits on the code that it runs."""

import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import msgspec

from pytest_patchverdict._files import MIB
from pytest_patchverdict.proof._tree import Tree
from pytest_patchverdict.proof._types import ReplayError


@dataclass(frozen=True)
class Limits:
    seconds: float = 30  # for a script, a snippet, or a file of tests that the base commit lacks
    command_seconds: float = 600  # under plain replay, for a test command
    test_files: int | None = None  # a proof that must be cheap adds none past this, and no hunks
    build_seconds: float = 1800
    memory: int = 4096 * MIB
    processes: int = 256
    output: int = 16 * MIB
    file_size: int = 256 * MIB


@dataclass(frozen=True)
class ReplaySettings:
    python: str | None = None  # None finds the project's own
    test_command: str | None = None
    sandbox: str = "bwrap"
    prove: bool = False
    mounts: tuple[str | Path, ...] = ()
    env: tuple[str, ...] = ()  # NAME, or NAME=VALUE
    budget: float | None = None  # seconds for one patch's existing tests; None is not given
    write_tests: int = 0  # for each issue
    save_tests: Path | None = None
    deadline: float | None = None  # seconds for all that is done for one patch
    progress: Callable[[str], None] | None = None
    cache: Path | None = None  # None is the user's cache folder
    limits: Limits = Limits()


class RepositorySettings(msgspec.Struct, frozen=True, rename="kebab"):
    """All that a repository may choose. None of it runs outside the sandbox, or widens it."""

    test_command: str | None = None
    build_command: str | None = None
    budget: Annotated[float, msgspec.Meta(gt=0)] | None = None


def read_repository_settings(base: Tree) -> tuple[RepositorySettings, list[str]]:
    """From the base commit, so that a patch cannot choose its judge. Also, notes for the user."""
    name = "patchverdict.toml" if "patchverdict.toml" in base else "pyproject.toml"
    text = base.text(name)
    if name == "pyproject.toml" and "patchverdict" not in text:
        return RepositorySettings(), []
    try:
        document = tomllib.loads(text)
        bare = document if name == "patchverdict.toml" else {}
        table = msgspec.convert(
            document.get("tool", {}).get("patchverdict", bare), dict[str, object]
        )
        table = {key.replace("_", "-"): value for key, value in table.items()}
        settings = msgspec.convert(table, RepositorySettings, strict=False)
    except (tomllib.TOMLDecodeError, msgspec.ValidationError, AttributeError) as error:
        raise ReplayError(f"{name} in the base commit cannot be read: {error}") from None
    ignored = sorted(table.keys() - set(RepositorySettings.__struct_encode_fields__))
    notes = [f"{name} cannot set {', '.join(ignored)}, so that was ignored"] if ignored else []
    return settings, notes
