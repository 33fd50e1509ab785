"""The settings, checked in the same way whichever shell they came through."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
from msgspec import Meta, Struct

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._options import OPTIONS, PATHS
from pytest_patchverdict.providers import PROVIDERS, Route, resolve_route

_VARIABLES = {
    "provider": "JEV_PROVIDER",
    "key_file": "JEV_KEY_FILE",
    "max_calls": "JEV_MAX_CALLS",
    "max_usd": "JEV_MAX_USD",
    "min_interval": "JEV_MIN_INTERVAL_S",
    "lock": "JEV_ZEN_LOCK",
}
_CHOICES = {
    "provider": ("offline", *PROVIDERS),
    "subset": ("dev", "full", "test", "zen", "all"),
    "gate": ("reject", "review"),
}

Count = Annotated[int, Meta(ge=1)]
Amount = Annotated[float, Meta(ge=0, le=1e9)]
Share = Annotated[float, Meta(ge=0, le=1)]


class Settings(Struct, frozen=True, kw_only=True):
    provider: str = "offline"
    cases: Path | None = None
    subset: str = "all"
    arms: str | None = None
    where: tuple[str, ...] = ()
    scores: tuple[str, ...] = ()
    limit: Count | None = None
    repeat: Count | None = None
    campaign: str | None = None
    plan: bool = False
    resume: bool = False
    model: str | None = None
    base_url: str | None = None
    key_file: Path | None = None
    max_calls: Annotated[int, Meta(ge=0)] | None = None
    max_usd: Amount = 0.0
    price: str | None = None
    min_interval: Amount | None = None
    lock: Path | None = None
    concurrency: Annotated[int, Meta(ge=1, le=256)] = 1
    results_dir: Path = Path("results")
    reports_dir: Path = Path("reports")
    calibration: Path | None = None
    weights: Path | None = None
    base_rate: float | None = None
    reveal_tests: bool = False
    prove: bool = False
    checkouts: Path | None = None
    python: Path | None = None
    test_command: str | None = None
    sandbox: str = "bwrap"
    mount: tuple[Path, ...] = ()
    env: tuple[str, ...] = ()
    budget: Amount | None = None
    tests: Path | None = None
    write_tests: Annotated[int, Meta(ge=0, le=50)] = 0
    save_tests: Path | None = None
    proposals: Path | None = None
    threshold: float | None = None
    gate: Literal["reject", "review"] | None = None
    min_auroc: Share | None = None

    @property
    def route(self) -> Route | None:
        if self.provider == "offline":
            return None
        return resolve_route(
            self.provider,
            model=self.model,
            base_url=self.base_url,
            min_interval=self.min_interval,
            price=self.price,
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


def keyword_settings(values: Mapping[str, Any], spelled: Callable[[str], str] = str) -> Settings:
    """For a single call, where None is "not given". It asks a model only if it names one."""
    values = {"provider": "offline", **{k: v for k, v in values.items() if v is not None}}
    here = Path.cwd()
    return read_settings({name: Given(x, spelled(name), here) for name, x in values.items()}, here)


def _checked(name: str, given: Given) -> Any:
    value, source, folder = given
    placeholder, kind, _ = OPTIONS[name]
    if name in _CHOICES and value not in _CHOICES[name]:
        raise InputError(f"{source} must be one of {', '.join(_CHOICES[name])}, not {value!r}")
    if kind is list and isinstance(value, str | Path):
        value = [value]
    try:
        if placeholder in PATHS and kind is list:
            return tuple(folder / Path(each).expanduser() for each in value)
        if placeholder in PATHS:
            path = Path(value).expanduser()
            return path if name == "python" and path.name == value else folder / path
        return msgspec.convert(value, Settings.__annotations__[name], strict=False)
    except (TypeError, msgspec.ValidationError) as error:
        raise InputError(f"{source} cannot be {value!r}: {error}") from None
