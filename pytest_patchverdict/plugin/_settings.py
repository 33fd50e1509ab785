"""The settings of one invocation: the command line, then the ini section, then the environment."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import pytest
from msgspec import Meta, Struct

from pytest_patchverdict._errors import InputError
from pytest_patchverdict.plugin._entry import OPTIONS, flag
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
_PATHS = [name for name, option in OPTIONS.items() if option[0] in ("PATH", "FILE", "DIR")]

Count = Annotated[int, Meta(ge=1)]
Amount = Annotated[float, Meta(ge=0, le=1e9)]
Share = Annotated[float, Meta(ge=0, le=1)]


class Settings(Struct, frozen=True, kw_only=True):
    provider: str = "offline"
    cases: Path | None = None
    subset: str = "all"
    arms: str | None = None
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
    min_interval: Amount | None = None
    lock: Path | None = None
    concurrency: Annotated[int, Meta(ge=1, le=256)] = 1
    results_dir: Path = Path("results")
    reports_dir: Path = Path("reports")
    calibration: Path | None = None
    weights: Path | None = None
    base_rate: float | None = None
    reveal_tests: bool = False
    checkouts: Path | None = None
    python: Path | None = None
    test_command: str | None = None
    sandbox: str = "bwrap"
    proposals: Path | None = None
    threshold: float | None = None
    gate: Literal["reject", "review"] | None = None
    min_auroc: Share | None = None

    @property
    def route(self) -> Route | None:
        if self.provider == "offline":
            return None
        return resolve_route(
            self.provider, model=self.model, base_url=self.base_url, min_interval=self.min_interval
        )


def read_settings(config: pytest.Config) -> Settings:
    here = config.invocation_params.dir
    types = {field.name: field.type for field in msgspec.structs.fields(Settings)}
    values: dict[str, Any] = {"results_dir": here / "results", "reports_dir": here / "reports"}
    for name in OPTIONS:
        value, source, folder = _given(config, name)
        if value is None:
            continue
        if name in _CHOICES and value not in _CHOICES[name]:
            raise InputError(f"{source} must be one of {', '.join(_CHOICES[name])}, not {value!r}")
        if name in _PATHS:
            path = Path(value).expanduser()
            on_search_path = name == "python" and path.name == value
            values[name] = path if on_search_path else folder / path
            continue
        try:
            values[name] = msgspec.convert(value, types[name], strict=False)
        except msgspec.ValidationError as error:
            raise InputError(f"{source} cannot be {value!r}: {error}") from None
    if values.get("subset") == "test":
        values["subset"] = "full"
    return Settings(**values)


def _given(config: pytest.Config, name: str) -> tuple[Any, str, Path]:
    """The value, where it was set, and the folder that a relative path starts from."""
    here = config.invocation_params.dir
    if (value := config.getoption(f"pv_{name}")) is not None:
        return value, flag(name), here
    try:
        if (value := config.getini(f"pv_{name}")) not in (None, ""):
            return value, f"pv_{name}", config.inipath.parent if config.inipath else here
    except (TypeError, ValueError) as error:
        raise InputError(f"pv_{name} in the ini section: {error}") from None
    variable = _VARIABLES.get(name, "")
    return os.environ.get(variable, "").strip() or None, variable, here
