"""The Python functions: thin shells over the engine. docs/python.md is their manual."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from math import isnan
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._options import JUDGING, spelled_for
from pytest_patchverdict.cases import AnswerKey, Attempt, Case, CaseEntry, parse_case, read_entries
from pytest_patchverdict.critic import Objection
from pytest_patchverdict.findings import Finding
from pytest_patchverdict.patch import GitError
from pytest_patchverdict.providers import StopError
from pytest_patchverdict.study.engine import (
    Judge,
    Panel,
    Row,
    checkout_for,
    judge_one,
    keyword_settings,
    own_arms,
    read_run,
)
from pytest_patchverdict.timeline import recover_patch
from pytest_patchverdict.verdict import Check, Verdict

AnyPath = str | PathLike[str]


@dataclass(frozen=True, kw_only=True)
class Assessment:
    """The verdict on one attempt. Each field means what it does in a result file's row."""

    id: str
    verdict: Verdict
    probability: float | None
    deciding_arm: str | None
    reasons: list[str]
    findings: list[Finding]
    proof: list[Check] | None
    objections: list[Objection]
    last_test: str | None
    scores: dict[str, float]
    arm_reasons: dict[str, list[str]]
    errors: dict[str, str]
    best: bool | None
    task_id: str | None
    resolved: bool | None


@dataclass(frozen=True, kw_only=True)
class StoredCase:
    """A case in a file. Its text stays on disk until it is used."""

    id: str
    task_id: str | None
    repo: str | None
    agent: str | None
    resolved: bool | None
    _entry: CaseEntry = field(repr=False)

    @property
    def attempt(self) -> Attempt:
        with _plain_errors():
            return self._entry.load().attempt


@dataclass(frozen=True, kw_only=True)
class Accuracy:
    """How well scores match labels. A figure that the cases cannot give is None."""

    cases: int
    auroc: float | None
    auroc_ci: tuple[float, float] | None
    brier: float | None
    ece: float | None


def judge(
    issue: str | None = None,
    patch: str | None = None,
    *,
    run: AnyPath | None = None,
    others: Iterable[str] = (),
    replay: bool = False,
    repository: AnyPath | None = None,
    base: str = "HEAD",
    **settings: Any,
) -> Assessment:
    """Judge one patch, as `patchverdict check` does.

    `issue` and `patch` are text, and `run` is the agent's own file, which may supply both.
    `others` are other patches for the issue. Under `replay` or `prove` the patch is run on the
    commit `base` of `repository`, by default the one around the current folder.
    """
    if patch is None and run is None:
        raise ValueError("give the diff as patch=, or the agent's file as run=")
    is_one_text, others = isinstance(others, str), list(others)
    if is_one_text or not all(isinstance(x, str | None) for x in (issue, patch, *others)):
        raise TypeError(
            "issue and patch are text, not paths or bytes, and others is a list of text"
        )
    with _plain_errors():
        blank = Case(AnswerKey(id="patch"), Attempt(issue="", patch=None))
        case = blank if run is None else read_run(Path(run), _warn)
        attempt = replace(case.attempt, issue=case.attempt.issue if issue is None else issue)
        if patch is None:
            attempt = recover_patch(attempt)
        else:
            attempt = replace(attempt, patch=patch, patch_source=None)
        added = ["replay"] * replay + ["consensus"] * bool(others and not settings.get("arms"))
        panel = _panel(settings, added, is_single=True)
        checkout = checkout_for(panel, Path(repository) if repository else None, base)
        peers = [Attempt(issue=attempt.issue, patch=other) for other in others]
        row = judge_one(panel, Case(case.key, attempt), _warn, others=peers, checkout=checkout)
    return _assessment(row)


def judge_many(
    cases: Iterable[StoredCase | Mapping[str, Any]], **settings: Any
) -> Iterator[Assessment]:
    """Judge each case as the plugin does, in the order given, and write nothing.

    A case comes from `read_cases`, or is a mapping with the fields of a line in a case file.
    """
    if isinstance(cases, str | PathLike | Mapping | StoredCase):
        raise TypeError("cases is a list of cases; for a file, give read_cases(path)")
    with _plain_errors():
        panel = _panel(settings)
        entries: dict[str, CaseEntry] = {}
        unknown: set[str] = set()
        for number, case in enumerate(cases, 1):
            entry = _entry(case, f"case {number}", unknown)
            if entry.key.id in entries:
                raise InputError(f"{entry.place}: another case has the id {entry.key.id}")
            entries[entry.key.id] = entry
    if unknown:
        _warn(f"ignored unknown fields: {', '.join(sorted(unknown))}")
    return _assess_all(panel, list(entries.values()))


def read_cases(path: AnyPath) -> list[StoredCase]:
    """The cases in a file or folder, by id. A bad one is left out, with a warning."""
    with _plain_errors():
        entries = [entry for entry in read_entries([Path(path)], _warn) if not entry.problem]
    return [
        StoredCase(
            id=entry.key.id,
            task_id=entry.key.task_id,
            repo=entry.key.repo,
            agent=entry.key.agent,
            resolved=entry.key.resolved,
            _entry=entry,
        )
        for entry in entries
    ]


def score(
    labels: Iterable[bool | int | None],
    scores: Iterable[float | None],
    issues: Iterable[object] | None = None,
) -> Accuracy:
    """Measure probabilities against labels, leaving out each case where either is None.

    Attempts at one issue succeed and fail together, so name `issues` to get an honest interval.
    """
    from pytest_patchverdict.study.stats import Sample, auroc_estimate, brier, ece

    labels, scores = list(labels), list(scores)
    issues = [None] * len(labels) if issues is None else list(issues)
    if not len(labels) == len(scores) == len(issues):
        raise ValueError("labels, scores and issues must be of one length")
    known = [
        (p, label, f"\n{number:09}" if issue is None else str(issue))
        for number, (label, p, issue) in enumerate(zip(labels, scores, issues, strict=True))
        if label is not None and p is not None
    ]
    for p, label, _ in known:
        if label not in (0, 1) or isinstance(p, str) or not 0 <= p <= 1:
            raise ValueError(
                f"a label is true or false and a score from 0 to 1, not {label!r}, {p!r}"
            )
    sample = Sample.of(*([row[column] for row in known] for column in range(3)))
    auroc, interval = auroc_estimate(sample) or (None, None)
    return Accuracy(
        cases=len(sample), auroc=auroc, auroc_ci=interval, brier=brier(sample), ece=ece(sample)
    )


def _panel(
    settings: Mapping[str, Any], added: Sequence[str] = (), is_single: bool = False
) -> Panel:
    if unknown := sorted(settings.keys() - set(JUDGING)):
        raise TypeError(f"there is no setting {unknown[0]!r}; choose from {', '.join(JUDGING)}")
    values, own = {name: _unboxed(value) for name, value in settings.items()}, []
    if (arms := values.get("arms")) is not None:
        listed = [arms] if isinstance(arms, str | Mapping) or callable(arms) else list(arms)
        own = [arm for arm in listed if not isinstance(arm, str)]
        values["arms"] = ",".join([*(x for x in listed if isinstance(x, str)), *own_arms(own)])
    if isinstance(price := values.get("price"), tuple | list):
        values["price"] = ",".join(map(str, price))
    return Panel(keyword_settings(values), offered=own, added=added, is_single=is_single)


def _unboxed(value: Any) -> Any:
    """numpy's scalars, such as the mean of some labels, as Python's own."""
    return value.item() if getattr(value, "shape", None) == () else value


def _entry(given: object, place: str, unknown: set[str]) -> CaseEntry:
    if isinstance(given, StoredCase):
        return given._entry
    if not isinstance(given, Mapping):
        raise TypeError(f"{place} is not from read_cases, nor a dictionary: {given!r:.60}")
    # pandas has NaN for an empty cell.
    fields = {k: _unboxed(v) for k, v in given.items() if not (isinstance(v, Real) and isnan(v))}
    try:
        case = parse_case(fields, unknown)
    except InputError as error:
        key = AnswerKey(id=str(fields.get("id", place)))
        return CaseEntry(key, place, problem=f"{place}: {error}")
    return CaseEntry(case.key, place, case)


def _assess_all(panel: Panel, entries: list[CaseEntry]) -> Iterator[Assessment]:
    with _plain_errors():
        engine = Judge(panel, entries)
        for notice in engine.notices(entries):
            _warn(notice)
    with closing(engine):
        rows = engine.rows(entries)
        for _ in entries:
            with _plain_errors():  # left before the caller's own code runs
                row = next(rows)
            yield _assessment(row)


def _assessment(row: Row) -> Assessment:
    return Assessment(**{name: getattr(row, name) for name in Assessment.__annotations__})


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=2)


@contextmanager
def _plain_errors() -> Iterator[None]:
    """Our own exception types are private."""
    try:
        with spelled_for("python"):
            yield
    except (InputError, GitError) as error:
        raise ValueError(str(error)) from None
    except StopError as error:
        raise RuntimeError(str(error)) from None
