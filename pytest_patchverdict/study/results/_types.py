"""The result file: the study's schema version 2, with our own fields added to it."""

from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import asdict

from pytest_patchverdict.providers import Call
from pytest_patchverdict.study.engine import Metrics, Row, arm_spec
from pytest_patchverdict.study.stats import Bands

FORMAT_VERSION = 1


class Stop(Struct, kw_only=True):
    """Why an invocation ended early, with each detail only where it was recorded."""

    failure_class: str | None = None
    message: str | None = None
    http_status: int | None = None
    started: str | None = None
    stopped: str | None = None
    completed_pairs: int | None = None
    requests: int | None = None
    completed_requests: int | None = None


class Result(Struct, kw_only=True):
    """One pass."""

    schema_version: int = 2
    project: str = "patch-verdict"
    format_version: int | None = None  # of our added fields; None in the study's own files
    subset: str = "all"
    repeat: int = 1
    limit: int | None = None
    filter: str | None = None  # such as "-k staged"; None for a whole pass
    campaign: str | None = None
    timestamp: str = ""
    status: Literal["complete", "partial"] = "complete"
    label: str = ""  # the route, in words
    mode: Literal["code", "mock", "live"] = "code"
    provider: str = "offline"
    model: str | None = None  # as requested
    answered_by: list[str] = []  # the model ids that the server reported
    stated_probabilities: bool = False  # some are only what the model said they were
    cached_answers: int = 0  # that an earlier pass had bought
    real_jev: bool | None = None
    demonstration: bool = False  # the bundled cases
    revealed_tests: bool = False
    arms: list[str] = []
    deciding_arm: str | None = None
    bands: Bands | None = None  # that it decided by
    settings: dict[str, Any] = {}  # passes are repeats only when these are equal
    cases_path: str | None = None  # relative to the result file's folder
    checkouts_path: str | None = None  # likewise
    input_hashes: dict[str, str] = {}
    source_hashes: dict[str, str] = {}
    original_source_hashes: dict[str, str] | None = None
    resumed_after: Stop | None = None
    call_cap: int | None = None
    policy: dict[str, Any] = {}
    stop: Stop | None = None  # of a partial pass
    stops: list[Stop] = []  # of every invocation that stopped, in order
    summary: dict[str, Any] = {}
    metrics: Metrics | None = None
    wall_s: float | None = None
    rows: list[Row] = []
    calls: list[Call] = []

    def tied_settings(self, arm: str) -> dict[str, Any]:
        """The settings that the arm's scores depend on."""
        # The study's own files have no settings, and name their route at the top.
        settings = self.settings or {"provider": self.provider, "model": self.model}
        return {name: settings.get(name) for name in arm_spec(arm).depends_on}

    def as_saved(self) -> dict[str, Any]:
        return asdict(self) | {"rows": [row.columns() for row in self.rows]}
