"""What a repository may choose for itself. None of it runs outside the sandbox, or widens it."""

import tomllib
from dataclasses import replace
from typing import Annotated, Any

import msgspec

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._options import Settings
from pytest_patchverdict.proof._tree import Tree


class _Chosen(msgspec.Struct, rename={"service": "services", "check_command": "check_commands"}):
    test_command: str | None = None
    build_command: str | None = None
    check_command: tuple[str, ...] = ()
    service: tuple[str, ...] = ()
    budget: Annotated[float, msgspec.Meta(gt=0)] | None = None


def with_repository_settings(settings: Settings, base: Tree) -> tuple[Settings, list[str]]:
    """From the base commit, so that a patch cannot choose its judge. Also, notes for the user."""
    name = "patchverdict.toml" if "patchverdict.toml" in base else "pyproject.toml"
    text = base.text(name)
    if name == "pyproject.toml" and "tool.patchverdict" not in text:
        return settings, []
    try:
        document = tomllib.loads(text)
        bare = document if name == "patchverdict.toml" else {}
        table = msgspec.convert(document.get("tool", {}).get("patchverdict", bare), dict[str, Any])
        table = {key.replace("-", "_"): value for key, value in table.items()}
        chosen = msgspec.structs.asdict(msgspec.convert(table, _Chosen, strict=False))
    except (tomllib.TOMLDecodeError, msgspec.ValidationError, AttributeError) as error:
        raise InputError(f"{name} in the base commit cannot be read: {error}") from None
    ignored = sorted(table.keys() - set(_Chosen.__struct_encode_fields__))
    notes = [f"{name} cannot set {', '.join(ignored)}, so that was ignored"] if ignored else []
    unset = {key: value for key, value in chosen.items() if getattr(settings, key) in (None, ())}
    return replace(settings, **unset), notes
