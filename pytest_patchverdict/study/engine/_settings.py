"""The settings, checked in the same way whichever shell they came through."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import Meta

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._options import OPTIONS, Settings, flag
from pytest_patchverdict.providers import PROVIDERS, Route, resolve_route

_VARIABLES = {
    "provider": "JEV_PROVIDER",
    "key_file": "JEV_KEY_FILE",
    "max_calls": "JEV_MAX_CALLS",
    "max_usd": "JEV_MAX_USD",
    "min_interval": "JEV_MIN_INTERVAL_S",
    "lock": "JEV_ZEN_LOCK",
}


def route_of(settings: Settings) -> Route | None:
    if settings.provider == "offline":
        return None
    return resolve_route(
        settings.provider,
        model=settings.model,
        base_url=settings.base_url,
        min_interval=settings.min_interval,
        price=settings.price,
        batch=settings.batch,
    )


class Given(NamedTuple):
    value: Any
    source: str  # as the user wrote it, such as "--pv-limit"
    folder: Path  # that a relative path starts from


def read_settings(given: Mapping[str, Given], here: Path) -> Settings:
    """The study's environment variables stand in for what was not given."""
    from_environment = {
        name: Given(value, variable, here)
        for name, variable in _VARIABLES.items()
        if (value := os.environ.get(variable, "").strip())
    }
    values = {name: _checked(name, each) for name, each in {**from_environment, **given}.items()}
    if values.get("subset") == "test":
        values["subset"] = "full"
    return Settings(**{"results_dir": here / "results", "reports_dir": here / "reports", **values})


def keyword_settings(values: Mapping[str, Any]) -> Settings:
    """For a single call, where None is "not given". It asks a model only if it names one."""
    values = {"provider": "offline", **{k: v for k, v in values.items() if v is not None}}
    here = Path.cwd()
    return read_settings({name: Given(x, flag(name), here) for name, x in values.items()}, here)


def _checked(name: str, given: Given) -> Any:
    value, source, _ = given
    option = OPTIONS[name]
    choices = ("offline", *PROVIDERS) if name == "provider" else option.choices
    if choices and value not in choices:
        raise InputError(f"{source} must be one of {', '.join(choices)}, not {value!r}")
    try:
        if not option.repeats:
            return _converted(name, value, given.folder)
        values = [value] if isinstance(value, str | Path) else value
        return tuple(_converted(name, each, given.folder) for each in values)
    except (TypeError, msgspec.ValidationError) as error:
        raise InputError(f"{source} cannot be {value!r}: {error}") from None


def _converted(name: str, value: Any, folder: Path) -> Any:
    option = OPTIONS[name]
    kind: Any = option.kind
    if kind is Path:
        path = Path(value).expanduser()
        return path if name == "python" and path.name == value else folder / path
    if option.least is not None:
        kind = Annotated[kind, Meta(ge=kind(option.least), le=kind(option.most))]
    return msgspec.convert(value, kind, strict=False)
