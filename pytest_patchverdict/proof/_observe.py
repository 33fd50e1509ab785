"""Plain replay: runs every experiment for the attempts at one issue, before and after each."""

import posixpath
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

from pytest_patchverdict.patch import is_test_path, parse_hunks
from pytest_patchverdict.proof._bench import Bench
from pytest_patchverdict.proof._change import PatchParts, split_patch
from pytest_patchverdict.proof._nearby import NearbyTests
from pytest_patchverdict.proof._snippets import issue_snippets
from pytest_patchverdict.proof._source import changed_tests
from pytest_patchverdict.proof._types import (
    SUITE,
    Blob,
    Edits,
    Job,
    JobResult,
    TestResult,
    digest,
    edits_digest,
    file_of,
    steady,
)
from pytest_patchverdict.proof.independent._runs import IndependentRun
from pytest_patchverdict.proof.independent._session import run_independent
from pytest_patchverdict.study.arms import Context, Subject
from pytest_patchverdict.timeline import Edit

_NEARBY_SECONDS = 20
_MIN_NEARBY_FILES = 2
_MAX_NEARBY_FILES = 6
_MAX_JOBS = 4  # of one attempt
_MAX_SHARED_JOBS = 12  # each runs on every tree, so the cost would grow with the square
_MAX_SHARED_SCRIPT_SECONDS = 3
_MAX_MODULES = 20
_USUAL_ROOT = b"/testbed"  # where SWE-bench's containers keep the repository


class Experiment(Struct, kw_only=True):
    """One job on the base commit and on the patched trees."""

    origin: Literal["imports", "nearby", "attempt", "issue"]
    job: Job
    files: Edits = {}  # put into the copy for this job alone
    authors: set[str] = set()  # the attempts that wrote it
    before: JobResult = field(default_factory=JobResult)
    is_steady: bool = True  # it prints the same each time
    after: dict[str, JobResult] = {}  # by tree


class PatchState(Struct, kw_only=True):
    """What became of one attempt's patch."""

    applied: bool | None = None  # None when that could not be tried
    tree: str | None = None  # a digest of the source that it leaves
    copies: int = 1  # identical attempts
    note: str | None = None
    unrun: list[str] = []  # files that test its modules, and were not run to the end


class Observations(Struct, kw_only=True):
    """All that was seen of the attempts at one issue."""

    entries: dict[str, PatchState] = {}  # by attempt
    experiments: list[Experiment] = []
    independent: list[IndependentRun] = []
    problem: str | None = None  # with the environment, which is no fact about any patch


def attempt_key(subject: Subject) -> str:
    return digest(ascii(subject.attempt))


def state_of(patch: PatchParts, copies: int = 1) -> PatchState:
    tree = edits_digest(patch.source) if patch.applied else None
    note = "; ".join(patch.notes) or None
    return PatchState(applied=patch.applied, tree=tree, copies=copies, note=note)


def observe(subjects: Sequence[Subject], bench: Bench, context: Context) -> Observations:
    by_key = dict(sorted({x.derive(attempt_key): x for x in subjects}.items()))
    copies = Counter(subject.derive(attempt_key) for subject in subjects)
    patches = {key: split_patch(subject, bench) for key, subject in by_key.items()}
    entries = {key: state_of(patch, copies[key]) for key, patch in patches.items()}
    patches = {key: patch for key, patch in patches.items() if patch.applied}
    if not any(patch.source for patch in patches.values()):
        return Observations(entries=entries)
    issue = subjects[0].attempt.issue
    nearby = {key: NearbyTests(bench, patch, issue) for key, patch in patches.items()}
    code = [x for x, _ in Counter(x for y in patches.values() for x in y.code).most_common()]
    experiments = [
        Experiment(origin="imports", job=Job(kind="loads", files=tuple(code[:_MAX_MODULES]))),
        Experiment(origin="nearby", job=Job(files=_nearest(bench, list(nearby.values())))),
        *(
            Experiment(origin="issue", job=x, files=y)
            for x, y in issue_snippets(issue, bench, code)
        ),
        *_written(bench, by_key, patches, nearby),
    ]
    bench.progress("Running the base commit")
    loading = experiments[0]
    for experiment in experiments[1:]:
        _run_before(bench, experiment)
    shared = _worth_sharing(experiments)
    by_tree = {entries[key].tree or "": patches[key] for key in patches}
    for tree, patch in by_tree.items():
        bench.progress("Running the patch")
        for experiment in experiments:
            if id(experiment) in shared or any(entries[x].tree == tree for x in experiment.authors):
                experiment.after[tree] = _run_after(bench, experiment, patch)
        ran = experiments[1].after.get(tree, JobResult()).finished & experiments[1].before.finished
        for key in (key for key in patches if entries[key].tree == tree):
            wanted = (x for x in nearby[key].of_modules if x in bench.base or x == SUITE)
            entries[key].unrun = [path for path in wanted if path not in ran]
    # Whether the base commit loads matters only where a patch does not.
    if any(len(x.having("passed")) < len(x.tests) for x in loading.after.values()):
        _run_before(bench, loading)
    independent = run_independent(bench, issue, context, by_tree)
    return Observations(entries=entries, experiments=experiments, independent=independent)


def _nearest(bench: Bench, attempts: Sequence[NearbyTests]) -> tuple[str, ...]:
    """A file that tests what many attempts edit comes first."""
    votes: Counter[str] = Counter()
    for each in attempts:
        own = [path for path in each.of_modules if path in bench.base or path == SUITE]
        near = [x for x in (*each.edited, *each.others) if x in bench.base and x not in own]
        near = sorted((x for x in near if each.nearness[x]), key=lambda x: -each.nearness[x])
        votes.update([*own, *near[: max(0, _MIN_NEARBY_FILES - len(own))]])
    return tuple(path for path, _ in votes.most_common(_MAX_NEARBY_FILES))


def _seconds(bench: Bench, experiment: Experiment) -> float:
    limits = bench.settings.limits
    if SUITE in experiment.job.files:
        return limits.command_seconds
    if experiment.origin == "nearby":
        return bench.settings.budget or min(_NEARBY_SECONDS, limits.seconds)
    return limits.seconds


def _run_before(bench: Bench, experiment: Experiment) -> None:
    job, seconds = experiment.job, _seconds(bench, experiment)
    before = experiment.before = bench.run(experiment.files, job, seconds)
    is_written = experiment.origin in ("attempt", "issue") and SUITE not in job.files
    if is_written and not before.problem and (job.kind != "tests" or before.having("failed")):
        again = bench.run(experiment.files, replace(job, repeat=1), seconds)
        experiment.is_steady = steady(again.output) == steady(before.output)
        _forget_differences(before, again)


def _run_after(bench: Bench, experiment: Experiment, patch: PatchParts) -> JobResult:
    job, seconds, before = experiment.job, _seconds(bench, experiment), experiment.before
    edits = patch.source | experiment.files
    # A file that holds both source and tests is run as its author left it.
    edits |= {x: patch.edits[x] for x in experiment.files if x in patch.source}
    if experiment.origin == "nearby":  # just those that had time on the base commit
        job = replace(job, files=tuple(x for x in job.files if x in map(file_of, before.tests)))
    after = bench.run(edits, job, seconds)
    broken = [x for x in before.having("passed") if after.of(x).status == "failed"]
    if broken and job.kind == "tests":
        files = tuple(dict.fromkeys(map(file_of, broken)))
        again = bench.run(edits, Job(files=files, only=tuple(broken), repeat=1), seconds)
        _forget_differences(after, again)
    return after


def _forget_differences(result: JobResult, again: JobResult) -> None:
    for name in result.tests.keys() & again.tests.keys():
        first, second = result.tests[name], again.tests[name]
        if (first.status, steady(first.output)) != (second.status, steady(second.output)):
            result.tests[name] = TestResult("unknown", error="its outcome varies")


def _written(
    bench: Bench,
    subjects: Mapping[str, Subject],
    patches: Mapping[str, PatchParts],
    nearby: Mapping[str, NearbyTests],
) -> list[Experiment]:
    """The tests and scripts of each attempt, those that its run later deleted included."""
    by_job: dict[str, Experiment] = {}
    for key, patch in patches.items():
        files = _written_in_run(subjects[key], bench) | patch.scratch | patch.tests
        files = {
            x: y and y._replace(content=y.content.replace(_USUAL_ROOT, b"."))
            for x, y in files.items()
        }
        jobs = sorted(_jobs(bench, files, nearby[key]), key=lambda job: job.kind == "script")
        for job in jobs[:_MAX_JOBS]:
            experiment = Experiment(origin="attempt", job=job, files=files)
            by_job.setdefault(digest(job, edits_digest(files)), experiment).authors.add(key)
    return list(by_job.values())


def _jobs(bench: Bench, files: Edits, nearby: NearbyTests) -> Iterator[Job]:
    tree = bench.base.edited(files)
    yield from [Job(files=(SUITE,))] if SUITE in nearby.edited else []
    for path in (path for path in files if path in tree):
        text = tree.text(path)
        only = changed_tests(path, bench.base.text(path), text)
        if not path.endswith(".py"):
            yield from [Job(files=(path,), only=only)] if path in nearby.edited else []
        elif path.endswith(("conftest.py", "__init__.py")):
            continue
        elif "/" not in path and path not in bench.base and (not only or _starts_itself(text)):
            yield Job(kind="script", files=(path,))
        elif only and not (bench.runners.command and is_test_path(path)):
            yield Job(files=(path,), only=only)


def _starts_itself(text: str) -> bool:
    _, guard, body = text.rpartition("__main__")
    return bool(guard) and "unittest.main" not in body and "pytest.main" not in body


def _written_in_run(subject: Subject, bench: Bench) -> Edits:
    """The last text of each test and script that the run wrote."""
    texts: dict[str, str] = {}
    run = subject.facts.run
    for edit in (edit for action in run.actions for edit in action.edits) if run else ():
        path = posixpath.basename(edit.path) if edit.path.startswith("/tmp/") else edit.path
        parts = path.split("/")
        is_plain = path.isprintable() and not {"", ".", "..", ".git"} & set(parts)
        if edit.role != "source" and is_plain and path.endswith(".py"):
            text = _text_after(edit, texts.get(path) or bench.base.text(path))
            texts |= {} if text is None else {path: text}
    return {path: Blob(text.encode(errors="replace")) for path, text in reversed(texts.items())}


def _text_after(edit: Edit, text: str) -> str | None:
    """An editor tool's record of a change: each piece replaces text that occurs once."""
    if edit.content is not None or not edit.diff:
        return edit.content
    for hunk in parse_hunks(edit.diff):
        old, new = ("\n".join(x.text for x in hunk.lines if x.sign != sign) for sign in "+-")
        if text.count(old) != 1:
            return None
        text = text.replace(old, new)
    return text


def _worth_sharing(experiments: Sequence[Experiment]) -> set[int]:
    """What could tell one attempt from another. Tests that fail without a fix come first."""

    def is_useful(experiment: Experiment) -> bool:
        if experiment.job.kind == "script":
            return experiment.before.seconds < _MAX_SHARED_SCRIPT_SECONDS
        return bool(experiment.before.having("failed"))

    common = [x for x in experiments if x.origin != "attempt" and x.before.tests]
    own = [x for x in experiments if x.origin == "attempt" and not x.before.problem]
    useful = sorted(
        filter(is_useful, own),
        key=lambda x: (x.job.kind == "script", not x.before.having("failed")),
    )
    return {id(x) for x in (experiments[0], *common, *useful[:_MAX_SHARED_JOBS])}
