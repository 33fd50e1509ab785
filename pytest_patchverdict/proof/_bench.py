"""Runs jobs on one commit and on edited copies of it: the one way in which replay runs code."""

import math
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._files import read_json, write_json
from pytest_patchverdict.patch import resolve_commit
from pytest_patchverdict.proof._apply import Applied, apply_patch
from pytest_patchverdict.proof._borrowed import Borrowed, work_trees
from pytest_patchverdict.proof._copy import (
    WorkingCopy,
    cache_folder,
    free_place,
    guest_fingerprint,
    remove,
)
from pytest_patchverdict.proof._failures import classified
from pytest_patchverdict.proof._sandbox import Access, Ended, Sandbox
from pytest_patchverdict.proof._settings import ReplaySettings, read_repository_settings
from pytest_patchverdict.proof._tree import ObjectStore, Tree
from pytest_patchverdict.proof._types import (
    TIMED_OUT,
    Edits,
    Job,
    JobResult,
    ReplayError,
    digest,
    edits_digest,
    file_of,
)
from pytest_patchverdict.proof.runners._choice import Runners
from pytest_patchverdict.proof.runners._python import PythonRunner
from pytest_patchverdict.proof.runners._runner import Project, Runner, not_loaded
from pytest_patchverdict.study.arms import Checkout

_MAX_KEPT_OUTPUT = 16_000
_MAX_REPORT = 64 << 20
_SHORTEST_SECRET = 8


@contextmanager
def open_bench(checkout: Checkout, settings: ReplaySettings, sandbox: Sandbox) -> Iterator["Bench"]:
    """Raises ReplayError or OSError where the checkout or the cache cannot be used."""
    started = time.monotonic()
    repository = checkout.repository.resolve()
    commit = resolve_commit(repository, checkout.commit)
    cache = cache_folder(settings.cache, repository)
    (cache / commit).mkdir(exist_ok=True)
    # Workers that have attempts at one issue take turns, so that each job is run once.
    turn = FileLock(cache / commit / "lock")
    with suppress(Timeout):
        turn.acquire(timeout=0 if settings.prove else -1)
    try:
        with free_place(cache) as place, ThreadPoolExecutor(1) as background:
            end = started + (math.inf if settings.deadline is None else settings.deadline)
            bench = Bench(Checkout(repository, commit), place, settings, sandbox, end)
            bench.copy.begin(bench.whole, background)
            yield bench
    finally:
        turn.release()


class Bench:
    def __init__(
        self, checkout: Checkout, place: Path, settings: ReplaySettings, box: Sandbox, end: float
    ) -> None:
        self.settings, self._sandbox, self._end = settings, box, end
        self.repository, self._commit = checkout.repository, checkout.commit
        self.results = place.parent / checkout.commit
        self._store = ObjectStore(place / "git", checkout.repository)
        self._plain = self._store.git("rev-parse", f"{checkout.commit}^{{tree}}").decode().strip()
        self.whole, self._entries = self._store.with_submodules(self._plain)
        self.base = Tree(self._store, self._entries)
        self.repository_settings, self.notes = read_repository_settings(self.base)
        self.notes += [
            f"the submodule {x} is not checked out" for x in self._store.missing_submodules
        ]
        self._copy = WorkingCopy(place, self._store, checkout.repository, checkout.commit)
        self._project = Project(
            self.base,
            work_trees(checkout.repository),
            box.inside(self._copy.work),
            self._copy.work / "cache",
            settings.python,
            box.wrapper,
            self.repository_settings.build_command,
        )
        command = settings.test_command or self.repository_settings.test_command
        self.runners = Runners(self._project, command)
        self._trees: dict[str, str] = {}

    def apply(self, patch: bytes) -> Applied:
        """Raises RefusedError. Apply the patches to be judged before asking for any runner."""
        tree = self._plain if b"\n-Subproject commit " in patch else self.whole
        applied = apply_patch(self._store, tree, self._entries, patch)
        self._project.changed.update(applied.edits)
        return applied

    def diff(self, edits: Edits, after: Edits | None = None) -> bytes:
        """One that applies to the base commit, or to it with the `after` edits made."""
        start = self._store.write(self.whole, after) if after else self.whole
        edited = self._store.write(start, edits)
        return self._store.git("diff-tree", "-p", "--binary", start, edited)

    def progress(self, line: str) -> None:
        if self.settings.progress:
            self.settings.progress(line)

    @property
    def seconds_left(self) -> float:
        return self._end - time.monotonic()

    @cached_property
    def borrowed(self) -> Borrowed:
        borrowed = Borrowed(self._project.work_trees, self.base, self._sandbox.asked.mounts)
        for runner in self.runners.grouped(sorted(self._project.changed)):
            for folder, path in (
                runner.installed_copies() if isinstance(runner, PythonRunner) else ()
            ):
                borrowed.add_installed(folder, path)
        return borrowed

    def run(self, edits: Edits, job: Job, seconds: float | None = None) -> JobResult:
        """On the base commit with these edits. Building does not count against the seconds."""
        left = self.settings.limits.seconds if seconds is None else seconds
        result = JobResult()
        if job.kind == "loads":
            tree = self.base.edited(edits)
            job = msgspec.structs.replace(job, files=tuple(x for x in job.files if x in tree))
        for runner, files in self.runners.grouped(job.files).items():
            only = tuple(test for test in job.only if file_of(test) in files)
            part = msgspec.structs.replace(job, files=tuple(files), only=only)
            try:
                result.add(self._cached(runner, edits, part, left - result.seconds))
            except (ReplayError, OSError) as error:
                result.add(JobResult(problem=str(error)))
        return result

    def _cached(self, runner: Runner, edits: Edits, job: Job, seconds: float) -> JobResult:
        access, tree = self.runners.access(runner) | self.borrowed.access, self._tree(edits)
        settings = self.settings.sandbox, self.settings.limits, self.settings.test_command
        state = access.state, access.variables, self._sandbox.asked.state, _CODE
        path = self.results / f"{digest(state, settings, tree, job)}.json"
        with suppress(InputError):
            kept = read_json(path, JobResult)
            # A proof tries again what went wrong. Many attempts must not each wait for one hang.
            if not kept.problem or (not self.settings.prove and kept.seconds >= seconds):
                return kept
        if min(seconds, self.seconds_left) <= 0:
            return JobResult(problem=TIMED_OUT)
        self._copy.check_out(tree)
        shell = _BenchShell(self, runner.root, access, self.base.edited(edits), seconds)
        result = self._built(shell, job) or runner.run(job, shell)
        if not edits:
            self._copy.keep_byte_code()
        result = self._cleaned(result, runner, shell.tree)
        result.seconds = shell.spent
        write_json(path, result)
        return result

    def _built(self, shell: "_BenchShell", job: Job) -> JobResult | None:
        """The failure of the repository's build command, if it has one that fails."""
        if command := self._project.build_command:
            ended = shell.build(["/bin/sh", "-c", command], folder="")
            names = [f"{x}::loads" for x in job.files] if job.kind == "loads" else job.files
            return not_loaded(names, ended) if ended.status or ended.limit else None
        return None

    def _tree(self, edits: Edits) -> str:
        key = edits_digest(edits)
        if key not in self._trees:
            start, more = (self._tree({}), edits) if edits else (self.whole, self.borrowed.edits)
            self._trees[key] = self._store.write(start, more)
        return self._trees[key]

    def _cleaned(self, result: JobResult, runner: Runner, tree: Tree) -> JobResult:
        """With paths as the repository has them, and without the values of the user's variables."""
        asked = self._sandbox.asked.variables.items()
        hidden = {value: f"${name}" for name, value in asked if len(value) >= _SHORTEST_SECRET}
        hidden |= {f"file://{self._project.copy}/": "", f"{self._project.copy}/": ""}
        pattern = re.compile("|".join(map(re.escape, hidden)))

        def clean(text: str) -> str:
            return pattern.sub(lambda found: hidden[found[0]], text)

        result.output = clean(result.output)[-_MAX_KEPT_OUTPUT:]
        result.problem = result.problem and clean(result.problem)[:400]
        result.tests = {
            clean(name): classified(name, test, clean, runner, tree)
            for name, test in result.tests.items()
        }
        return result

    def execute(self, words: Sequence[str], folder: str, access: Access, seconds: float) -> Ended:
        if min(seconds, self.seconds_left) <= 0:
            return Ended(1, "", TIMED_OUT)
        remove(self._copy.work / "report")
        ended = self._sandbox.run(
            words,
            work=self._copy.work,
            folder=folder,
            hidden=self.repository,
            access=access,
            seconds=min(seconds, self.seconds_left),
            limits=self.settings.limits,
        )
        if ended.status and ended.output.startswith("bwrap: "):
            raise ReplayError(f"the sandbox did not start: {ended.output[:300].strip()}")
        return replace(ended, report=self._copy.read("report", _MAX_REPORT))

    @property
    def copy(self) -> WorkingCopy:
        return self._copy


class _BenchShell:
    def __init__(self, bench: Bench, root: str, access: Access, tree: Tree, seconds: float) -> None:
        self._bench, self._root, self._access, self._seconds = bench, root, access, seconds
        self.tree, self.spent = tree, 0.0

    def run(self, words: Sequence[str], request: object = None, **variables: str) -> Ended:
        path = self._bench.copy.work / "request.json"
        remove(path)
        path.write_bytes(msgspec.json.encode(request))
        access, start = self._access | Access(variables=variables), time.monotonic()
        ended = self._bench.execute(words, self._root, access, self._seconds - self.spent)
        self.spent += time.monotonic() - start
        return ended

    def build(self, words: Sequence[str], folder: str | None = None) -> Ended:
        folder, copy = self._root if folder is None else folder, self._bench.copy
        if (folder, *words) in copy.builds:
            return Ended(0, "")
        seconds = self._bench.settings.limits.build_seconds
        ended = self._bench.execute(words, folder, self._access, seconds)
        if not ended.status and not ended.limit:
            copy.keep_build((folder, *words))
        return ended

    def written(self, suffix: str) -> list[str]:
        copy = self._bench.copy
        paths: Iterable[str] = (path for path in copy.written() if path.endswith(suffix))
        return [copy.read(f"copy/{path}", _MAX_REPORT) for path in paths]


_CODE = guest_fingerprint()
