"""Puts independent tests into the copy, and runs them before and after a patch."""

import dataclasses
import posixpath
from collections.abc import Iterable

from msgspec import Struct, field
from msgspec.structs import replace

from pytest_patchverdict.patch import is_test_path
from pytest_patchverdict.proof._apply import RefusedError
from pytest_patchverdict.proof._bench import Bench
from pytest_patchverdict.proof._change import PatchParts
from pytest_patchverdict.proof._new_names import uses_new_name
from pytest_patchverdict.proof._rust import split_rust
from pytest_patchverdict.proof._source import changed_tests, definition, function_of
from pytest_patchverdict.proof._types import (
    LOAD_CAUSES,
    SUITE,
    Blob,
    Edits,
    Job,
    JobResult,
    TestResult,
    file_of,
    name_of,
)
from pytest_patchverdict.proof.independent._material import nearest_test, new_test_path, texts_of
from pytest_patchverdict.proof.independent._merging import merged_with
from pytest_patchverdict.proof.runners._choice import language_of
from pytest_patchverdict.study.arms import GivenTests

VARIES = TestResult("unknown", error="its outcome varies")


class IndependentRun(Struct, kw_only=True):
    """One row, diff or file of tests. Its results hold only the tests that it adds or changes."""

    name: str
    edits: Edits = {}
    diff: bytes = b""  # of those edits, if it may have to be saved
    is_written: bool = False  # by the provider
    job: Job = Job()
    problem: str | None = None  # why it cannot be run
    before: JobResult = field(default_factory=JobResult)
    after: dict[str, JobResult] = {}  # by tree
    # By tree, the tests that failed at the base commit only as their file did not load.
    bystanders: dict[str, set[str]] = {}
    unchanged: set[str] = set()  # tests that the runner may run with it, and that are not its own

    def result(self, test: str, tree: str | None = None) -> TestResult:
        """At the base commit, or on that tree. A test fails with its class, as with its file."""
        ran = self.before if tree is None else self.after[tree]
        owner = ran.tests.get(test.rpartition("::")[0])
        return owner if owner and owner.error and test not in ran.tests else ran.of(test)

    def text(self, path: str) -> str:
        blob = self.edits.get(path)
        return blob.content.decode(errors="replace") if blob else ""


@dataclasses.dataclass
class IndependentRunner:
    bench: Bench
    issue: str

    def start(self, given: GivenTests) -> IndependentRun:
        """Run them at the base commit."""
        try:
            run = IndependentRun(name=given.name, edits=self._edits(given))
        except RefusedError as refusal:
            return IndependentRun(name=given.name, problem=f"it does not apply ({refusal})")
        self._choose_tests(run, self._without(run) if given.file else {})
        if self.bench.settings.save_tests:
            run.diff = self.bench.diff(self._on(None, run))
        if run.job.files:
            self.bench.progress("Running an independent test at the base commit")
            run.before = self._run(run, None)
        if not run.before.tests:
            run.problem = run.before.problem or "no test that it adds or changes was found"
        return run

    def run_after(self, run: IndependentRun, patch: PatchParts, tree: str) -> None:
        if run.problem:
            return
        self.bench.progress("Running an independent test with the patch")
        after = run.after[tree] = self._run(run, patch)
        both = dataclasses.replace(patch, edits=self._on(patch, run), tests=run.edits)
        unloaded = [x for x in after.having("passed") if run.before.of(x).cause in LOAD_CAUSES]
        idle = {x for x in unloaded if not uses_new_name(both, x, run.before.of(x))}
        run.bystanders[tree] = idle

    def repeat(self, run: IndependentRun, patch: PatchParts, tree: str) -> None:
        """Run both sides again, and forget each outcome that differs."""
        self.bench.progress("Running an independent test again")
        for result, source in ((run.before, None), (run.after[tree], patch)):
            again = self._run(run, source, repeat=1)
            differing = [x for x, y in result.tests.items() if again.of(x).status != y.status]
            differing = [x for x in differing if result.tests[x].status in ("passed", "failed")]
            result.tests |= dict.fromkeys(differing, VARIES)

    def rebase(self, run: IndependentRun, patch: PatchParts, tree: str) -> None:
        """Make its diff one that applies after a patch to the same files, if it passes there."""
        own = self._on(None, run)
        if run.problem or not (merged := merged_with(patch, own)):
            return
        ran = self.bench.run(patch.edits | own | merged, run.job, self._seconds(run))
        if all(ran.of(test).status == "passed" for test in run.after[tree].having("passed")):
            run.diff = self.bench.diff(own | merged, after=patch.edits)

    def _edits(self, given: GivenTests) -> Edits:
        """Without any change to the source, which is the patch's to make."""
        base, content = self.bench.base, given.text.encode(errors="replace")
        if given.file:
            edits: Edits = {self._place_for(given): Blob(content)}
        else:
            edits = self.bench.apply(content).edits

        def has_tests(path: str, blob: Blob) -> bool:
            if path.endswith(".rs"):
                return _inline(blob) != _inline(None if given.file else base.blob(path))
            return path not in base and bool(changed_tests(path, "", _text(blob)))

        return {x: y for x, y in edits.items() if is_test_path(x) or (y and has_tests(x, y))}

    def _without(self, run: IndependentRun) -> Edits:
        """Takes a file's tests out of the base commit if it has them already, so that all count."""
        return {
            path: None if is_test_path(path) else Blob(split_rust(blob.content)[0])
            for path, blob in run.edits.items()
            if blob and _text(blob).split() == self.bench.base.text(path).split()
        }

    def _place_for(self, given: GivenTests) -> str:
        """Where it lies in the repository, or else beside the tests that are most like it."""
        assert given.file is not None
        if inside := path_in(self.bench, given):
            return inside
        name = given.file.name
        _, tests = texts_of(self.bench, lambda path: language_of(path) is language_of(name))
        if namesakes := [path for path in tests if posixpath.basename(path) == name]:
            tests = {path: tests[path] for path in namesakes}
        neighbour = nearest_test(f"{self.issue}\n{given.text}", tests)
        if namesakes and neighbour:
            return neighbour
        beside = new_test_path(neighbour or name, name.partition(".")[0])
        path = posixpath.join(posixpath.dirname(beside), name)
        tree = self.bench.base.edited({path: Blob(given.text.encode(errors="replace"))})
        is_found = is_test_path(name) and self.bench.runners.test_files(tree, [path])
        return path if is_found else beside

    def _choose_tests(self, run: IndependentRun, without: Edits) -> None:
        bench = self.bench
        base, tree = bench.base.edited(without), bench.base.edited(self._on(None, run))
        paths = [path for path in run.edits if path in tree]
        files = bench.runners.test_files(tree, paths) if paths else []
        changed = {x: changed_tests(x, base.text(x), tree.text(x)) for x in paths}
        if SUITE not in files:
            files += [x for x in paths if changed[x] and x not in files and bench.runners.of(x)]
        is_told = SUITE not in files and all(changed[path] for path in files)
        only = tuple(test for path in files for test in changed[path]) if is_told else ()
        run.job = Job(files=tuple(files), only=only)
        # Elsewhere a test is the row's if it is new, reads differently, or ends differently.
        if not is_told and (old := tuple(x for x in files if x == SUITE or x in base)):
            was = bench.run(without, Job(files=old), self._seconds(run))
            now = self._run(run, None)
            run.unchanged = {
                test
                for test, result in was.tests.items()
                if result.status == now.of(test).status
                and len({definition(x.text(file_of(test)), test) for x in (base, tree)}) == 1
            }

    def _on(self, patch: PatchParts | None, run: IndependentRun) -> Edits:
        """The patch's source with these tests. Its own edits to tests are left out."""
        edits = dict(patch.source) if patch else {}
        for path, blob in run.edits.items():
            source = edits.get(path) or self.bench.base.blob(path)
            if path.endswith(".rs") and blob and source and not is_test_path(path):
                code = split_rust(source.content)[0].rstrip()
                blob = Blob(code + b"\n\n" + _inline(blob), source.mode)
            edits[path] = blob
        return edits

    def _seconds(self, run: IndependentRun) -> float:
        limits = self.bench.settings.limits
        return limits.command_seconds if SUITE in run.job.files else limits.seconds

    def _run(self, run: IndependentRun, patch: PatchParts | None, repeat: int = 0) -> JobResult:
        job = replace(run.job, repeat=repeat)
        result = self.bench.run(self._on(patch, run), job, self._seconds(run))
        own = _among(result.tests, run.job.only)
        tests = {name: result.tests[name] for name in own if name not in run.unchanged}
        return replace(result, tests=tests, output="")


def path_in(bench: Bench, given: GivenTests) -> str | None:
    if given.file and given.file.is_relative_to(bench.repository):
        return given.file.relative_to(bench.repository).as_posix()
    return None


def _among(tests: Iterable[str], wanted: tuple[str, ...]) -> list[str]:
    """A file or a class that fails as a whole stands for its tests."""
    names = {name_of(test) for test in wanted}

    def is_wanted(test: str) -> bool:
        name = function_of(test).rpartition("::")[2]
        return name in names or not name.startswith(("test", "Test", "Example"))

    return [test for test in tests if not wanted or not name_of(test) or is_wanted(test)]


def _text(blob: Blob) -> str:
    return blob.content.decode(errors="replace")


def _inline(blob: Blob | None) -> bytes:
    return split_rust(blob.content)[1] if blob else b""
