"""Runs every experiment for the attempts at one issue: on the base once, then on each tree."""

import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from pytest_patchverdict._git import resolve_commit
from pytest_patchverdict.arms import Checkout, Subject
from pytest_patchverdict.replay._bench import GUEST, Bench
from pytest_patchverdict.replay._cache import Cache, default_folder, digest
from pytest_patchverdict.replay._candidate import PreparedAttempt, prepare
from pytest_patchverdict.replay._checkouts import ReplayError
from pytest_patchverdict.replay._nearby import nearby_jobs
from pytest_patchverdict.replay._project import module_name
from pytest_patchverdict.replay._sandbox import Sandbox
from pytest_patchverdict.replay._settings import ReplaySettings
from pytest_patchverdict.replay._snippets import issue_jobs
from pytest_patchverdict.replay._types import WHOLE, Experiment, Job, Observations, PatchState

_MAX_SHARED_JOBS = 12  # each runs on every tree, so the cost would grow with the square
_MAX_SHARED_SCRIPT_SECONDS = 3
_MAX_MODULES = 20


def attempt_key(subject: Subject) -> str:
    return digest(subject.attempt)


class Observer:
    def __init__(self, settings: ReplaySettings) -> None:
        self._settings = settings
        self._sandbox = Sandbox(settings)
        guest = [path.read_bytes() for path in sorted(GUEST.glob("*.py"))]
        interpreter = self._sandbox.interpreter.fingerprint()
        self._environment = digest(interpreter, guest, settings.sandbox, settings.limits)

    def observe(self, subjects: Sequence[Subject], checkout: Checkout) -> Observations:
        try:
            commit = resolve_commit(checkout.repository, checkout.commit)
            checkout = Checkout(checkout.repository, commit)
            root = self._settings.cache or default_folder()
            cache = Cache(root, self._environment, checkout.commit)
            with (
                cache.lock,
                tempfile.TemporaryDirectory("-patchverdict", ignore_cleanup_errors=True) as name,
            ):
                folder = Path(name).resolve()
                bench = Bench(folder, checkout, self._sandbox, cache, self._settings.limits)
                return self._observe(subjects, bench)
        except (ReplayError, OSError) as error:
            return Observations(problem=str(error))

    def _observe(self, subjects: Sequence[Subject], bench: Bench) -> Observations:
        command = self._settings.test_command
        by_key = dict(
            sorted((subject.derive(attempt_key), subject) for subject in _unique(subjects))
        )
        candidates = {key: prepare(x, bench.base, command) for key, x in by_key.items()}
        copies = Counter(subject.derive(attempt_key) for subject in subjects)
        entries = {key: replace(x.entry, copies=copies[key]) for key, x in candidates.items()}
        trees = {x.entry.tree: x.edits for x in candidates.values() if x.entry.tree}
        if not any(trees.values()):
            return Observations(entries=entries)
        issue = next(iter(by_key.values())).attempt.issue
        existing = _existing(bench, list(candidates.values()), issue, command)
        for experiment, outcome in zip(
            existing, bench.warm_up([x.job for x in existing]), strict=True
        ):
            experiment.before = outcome
        if existing[0].before.foreign:
            return Observations(entries=entries, problem=existing[0].before.problem)
        written = _written(bench, candidates, issue)
        repeated = [replace(x.job, repeat=x.job.kind != "command") for x in written]
        for experiment, outcome in zip(written, bench.run({}, repeated), strict=True):
            experiment.before = outcome
        experiments = existing + written
        shared = _worth_sharing(experiments)
        for tree, edits in trees.items():
            due = [x for x in experiments if id(x) in shared or _is_own(x, tree, entries)]
            for experiment, outcome in zip(
                due, bench.run(edits, list(map(_job_after, due))), strict=True
            ):
                experiment.after[tree] = outcome
        return Observations(entries=entries, experiments=experiments)


def _unique(subjects: Sequence[Subject]) -> list[Subject]:
    return list({subject.derive(attempt_key): subject for subject in subjects}.values())


def _existing(
    bench: Bench, candidates: Sequence[PreparedAttempt], issue: str, command: str | None
) -> list[Experiment]:
    """The experiments that run nothing but the project's own code."""
    changes = [change for candidate in candidates for change in candidate.changes]
    edited = Counter(change.path for change in changes if change.path.endswith(".py"))
    # Importing a new file could run a script that the agent left, so it is only compiled.
    modules = {
        path: module_name(path, bench.roots) if (bench.base / path).is_file() else None
        for path, _ in edited.most_common(_MAX_MODULES)
    }
    nearby = [Job(kind="command", target=command)] if command else []
    return [
        Experiment(origin="imports", job=Job(kind="imports", modules=modules)),
        *(
            Experiment(origin="nearby", job=job)
            for job in nearby or nearby_jobs(bench.base, changes, issue)
        ),
    ]


def _written(
    bench: Bench, candidates: Mapping[str, PreparedAttempt], issue: str
) -> list[Experiment]:
    by_job: dict[str, Experiment] = {}
    for key, candidate in candidates.items():
        for job in candidate.jobs:
            by_job.setdefault(digest(job), Experiment(origin="attempt", job=job)).authors.add(key)
    from_issue = issue_jobs(issue, bench.base)
    return [*(Experiment(origin="issue", job=job) for job in from_issue), *by_job.values()]


def _worth_sharing(experiments: Sequence[Experiment]) -> set[int]:
    """What could tell one attempt from another. Tests that fail without a fix come first."""

    def fails(experiment: Experiment) -> bool:
        return any(check.status == "failed" for check in experiment.before.checks.values())

    def is_quick_script(experiment: Experiment) -> bool:
        return (
            experiment.job.kind == "script" and experiment.before.cpu < _MAX_SHARED_SCRIPT_SECONDS
        )

    common = [x for x in experiments if x.origin != "attempt" and x.before.checks]
    own = [x for x in experiments if x.origin == "attempt" and not x.before.problem]
    useful = [x for x in own if (fails(x) and x.job.kind != "script") or is_quick_script(x)]
    useful.sort(key=lambda experiment: (experiment.job.kind == "script", not fails(experiment)))
    return {id(x) for x in (experiments[0], *common, *useful[:_MAX_SHARED_JOBS])}


def _is_own(experiment: Experiment, tree: str, entries: Mapping[str, PatchState]) -> bool:
    return any(entries[author].tree == tree for author in experiment.authors)


def _job_after(experiment: Experiment) -> Job:
    checks = experiment.before.checks
    passed = tuple(name for name, check in checks.items() if check.status == "passed")
    job = replace(experiment.job, passed_before=passed)
    if experiment.origin == "nearby" and job.kind == "tests" and WHOLE not in checks:
        return replace(job, select=tuple(checks), budget=10 * job.budget)  # just those that ran
    return job
