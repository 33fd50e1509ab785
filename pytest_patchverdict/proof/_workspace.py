"""Runs jobs on one commit and on edited copies of it: the one way to run a patch's code."""

import itertools
import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cached_property
from pathlib import Path

import msgspec
from msgspec.structs import replace

from pytest_patchverdict._options import Settings
from pytest_patchverdict.patch import resolve_commit
from pytest_patchverdict.proof._apply import Applied, apply_patch
from pytest_patchverdict.proof._checkout import Checkout
from pytest_patchverdict.proof._copy import (
    WorkingCopy,
    cache_folder,
    free_place,
    remove,
    short_history,
)
from pytest_patchverdict.proof._failures import cleaned
from pytest_patchverdict.proof._ignored import Borrowed, work_trees
from pytest_patchverdict.proof._results import Job, Run, SetupError, group_of, groups_of
from pytest_patchverdict.proof._settings import with_repository_settings
from pytest_patchverdict.proof._tree import Edits, ObjectStore, Tree, edits_digest
from pytest_patchverdict.proof.languages import (
    LANGUAGES,
    Language,
    Output,
    Projects,
    Repository,
    not_loaded,
)
from pytest_patchverdict.proof.sandboxes import (
    TIMED_OUT,
    Access,
    Limits,
    Sandbox,
    SandboxError,
    open_sandbox,
)

Progress = Callable[[str], None]

SHORT_SECONDS = 30  # for a script or a snippet
_BUILD_SECONDS = 1800
_HANG_SHARE = 0.25  # of its time, for which a job that hangs has said nothing
_MAX_FILES_TWICE = 3000  # in a repository of which a second copy is worth making


@contextmanager
def open_workspace(
    checkout: Checkout, settings: Settings, progress: Progress | None = None, patches: int = 1
) -> Iterator["Workspace"]:
    """Raises SetupError or OSError where the checkout or the cache cannot be used."""
    end = time.monotonic() + (math.inf if settings.timeout is None else settings.timeout * patches)
    repository = checkout.repository.resolve()
    checkout = Checkout(repository, resolve_commit(repository, checkout.commit), checkout.image)
    with ExitStack() as opened:
        place = opened.enter_context(free_place(cache_folder(repository, checkout.image)))
        try:
            workspace = Workspace(checkout, settings, place, opened, end)
        except SandboxError as error:
            raise SetupError(str(error)) from None
        workspace.progress = progress or workspace.progress
        try:
            yield workspace
        finally:
            workspace.end = 0


class Workspace:
    """Equal jobs on equal trees are run once, as long as it is open."""

    def __init__(
        self, checkout: Checkout, settings: Settings, place: Path, opened: ExitStack, end: float
    ) -> None:
        self.checkout, self.end = checkout, end
        self.progress: Progress = lambda _: None
        self._place, self._opened = place, opened
        self._store = ObjectStore(place / "git", checkout.repository)
        self._plain = self._store.git("rev-parse", f"{checkout.commit}^{{tree}}").decode().strip()
        self._whole, self._entries = self._store.with_submodules(self._plain)
        self.base = Tree(self._store, self._entries)
        self.settings, self.notes = with_repository_settings(settings, self.base)
        self.notes += [
            f"the submodule {x} is not checked out" for x in self._store.missing_submodules
        ]
        self._history = short_history(place / "history", checkout.repository, checkout.commit)
        self._work_trees = work_trees(checkout.repository)
        self._main = self._open_copy("work")
        self._threads = threading.local()
        self._trees: dict[str, str] = {}
        self._runs: dict[tuple[str, Job], Run] = {}
        copy, self.sandbox = self._main
        self.repository = Repository(
            self.base, self._work_trees, self.sandbox, copy.work / "cache", self.settings, self._ask
        )
        self.projects = Projects(self.repository)

    def apply(self, patch: bytes) -> Applied:
        """Raises RefusedError. Apply the patches to be judged before running anything."""
        tree = self._plain if b"\n-Subproject commit " in patch else self._whole
        return apply_patch(self._store, tree, self._entries, patch)

    def diff(self, edits: Edits, after: Edits | None = None) -> bytes:
        """One that applies to the base commit, or to it with the `after` edits made."""
        start = self._store.write(self._whole, after) if after else self._whole
        edited = self._store.write(start, edits)
        return self._store.git("diff-tree", "-p", "--binary", start, edited)

    @property
    def seconds_left(self) -> float:
        return self.end - time.monotonic()

    @cached_property
    def borrowed(self) -> Borrowed:
        borrowed = Borrowed(self.base)
        for top in self._work_trees:
            for language in LANGUAGES:
                language.borrow(self.repository, top, borrowed)
            borrowed.add_ignored(top, (x for language in LANGUAGES for x in language.ignored))
            for path in self.settings.mount:
                if path.is_relative_to(top) and path != top:
                    borrowed.link(path.relative_to(top).as_posix(), path)
        for project in self.projects.touched:
            for name, path in project.installed_files():
                borrowed.copy(name, path)
        return borrowed

    def run(self, edits: Edits, job: Job, seconds: float = SHORT_SECONDS) -> Run:
        """On the base commit with these edits. Building does not count against the seconds."""
        run = Run()
        for project, targets in self.projects.running(job).items():
            only = tuple(x for x in job.only if group_of(x) in targets and project.can_select)
            part = replace(job, targets=tuple(targets), only=only)
            if part.kind == "list" and not project.can_list:
                part = replace(part, kind="tests")
            if part.kind in ("tests", "list") and not project.can_select_groups:
                part = replace(part, is_whole=True)
            try:
                for each in self._run_past_hangs(project, edits, part, seconds - run.seconds):
                    run.add(each)
            except (SetupError, SandboxError, OSError) as error:
                run.add(Run(problem=str(error)))
        return run

    def command(
        self,
        edits: Edits,
        project: Language,
        words: Sequence[str],
        seconds: float,
        access: Access | None = None,
    ) -> Output:
        """Raises SetupError, SandboxError or OSError where it cannot be started."""
        shell = self._shell(project, edits, seconds)
        shell.services, shell.access = (), shell.access | (access or Access())
        return self._build(shell) or shell.run(words)

    def together(self, *steps: Callable[[], None]) -> None:
        """Two at a time in two copies, where none can disturb another and nothing is built."""
        is_built = self.projects.compiles_extensions or any(
            x.is_built for x in self.projects.touched
        )
        is_shared = not (self.sandbox.is_private and self.sandbox.shares_host)
        waiting = iter(steps)

        def work() -> None:
            for step in waiting:
                step()

        if is_built or is_shared or len(self._entries) > _MAX_FILES_TWICE:
            work()
            return
        self._tree({})
        errors: list[BaseException] = []

        def beside() -> None:
            try:
                self._threads.copy = self._second
                work()
            except BaseException as error:
                errors.append(error)

        # A daemon, so that an interrupt does not wait for its tests.
        thread = threading.Thread(target=beside, daemon=True)
        first = next(waiting)
        thread.start()
        first()
        work()
        thread.join()
        if errors:
            raise errors[0]

    @cached_property
    def _second(self) -> tuple[WorkingCopy, Sandbox]:
        return self._open_copy("second")

    def _open_copy(self, name: str) -> tuple[WorkingCopy, Sandbox]:
        byte_code = [folder for language in LANGUAGES for folder in language.byte_code]
        copy = WorkingCopy(self._place / name, self._store, self._history, byte_code)
        self._opened.enter_context(closing(copy))
        sandbox = open_sandbox(
            self.settings, copy.work, hidden=self._work_trees, image=self.checkout.image,
            limits=Limits(),
        )  # fmt: skip
        return copy, self._opened.enter_context(closing(sandbox))

    def _run_past_hangs(
        self, project: Language, edits: Edits, job: Job, seconds: float
    ) -> Iterator[Run]:
        """The other groups get the time that a hang took, and half as much for each further one."""
        for hangs in itertools.count():
            yield (run := self._run_once(project, edits, job, seconds))
            hung = {group_of(x) for x, y in run.tests.items() if y.cause == "timeout"}
            rest = tuple(x for x in job.targets if x not in hung and x not in run.finished)
            is_hang = run.silent > _HANG_SHARE * seconds and not hung.isdisjoint(job.targets)
            if not (is_hang and rest and job.kind == "tests" and project.can_select_groups):
                return
            only = tuple(test for test in job.only if group_of(test) in rest)
            job = replace(job, targets=rest, only=only, is_whole=False)
            seconds = min(run.silent / 2**hangs, self.seconds_left / 2)

    def _run_once(self, project: Language, edits: Edits, job: Job, seconds: float) -> Run:
        key = self._tree(edits), job
        kept = self._runs.get(key)
        if kept and (kept.problem != TIMED_OUT or kept.seconds >= seconds):
            return kept
        if min(seconds, self.seconds_left) <= 0:
            return Run(problem=TIMED_OUT)
        shell = self._shell(project, edits, seconds)
        if failed := self._build(shell):
            names = [f"{x}::loads" for x in job.targets] if job.kind == "loads" else job.targets
            run = not_loaded(names, failed)
        else:
            run = project.run(job, shell)
        run.seconds, run.refused, run.marks = shell.spent, shell.refused, shell.copy.marks()
        run.silent = shell.silent
        run = self._runs[key] = cleaned(run, project, shell.tree)
        if job.is_whole:
            self.projects.adopt(groups_of(run.tests), project)
        return run

    def _shell(self, project: Language, edits: Edits, seconds: float) -> "_Shell":
        access = self.projects.access(project) | self.borrowed.access
        copy, sandbox = getattr(self._threads, "copy", self._main)
        copy.check_out(self._tree(edits))
        tree = self.base.edited(self.borrowed.edits | edits)
        return _Shell(self, copy, sandbox, project.root, access, tree, seconds)

    def _build(self, shell: "_Shell") -> Output | None:
        """The failure of the repository's build command, if it has one that fails."""
        if command := self.settings.build_command:
            built = shell.build(["/bin/sh", "-c", command], folder="")
            return built if built.status or built.limit else None
        return None

    def _tree(self, edits: Edits) -> str:
        key = edits_digest(edits)
        if key not in self._trees:
            start, more = (self._tree({}), edits) if edits else (self._whole, self._lent())
            self._trees[key] = self._store.write(start, more)
        return self._trees[key]

    def _lent(self) -> Edits:
        """What the user compiled must not stand in for what each tree compiles to."""
        stale = self.borrowed.compiled if self.projects.compiles_extensions else ()
        return {name: blob for name, blob in self.borrowed.edits.items() if name not in stale}

    def _ask(self, words: Sequence[str]) -> Output:
        copy, sandbox = getattr(self._threads, "copy", self._main)
        return _Shell(self, copy, sandbox, "", Access(), self.base, 0).execute(words, "", 120)


class _Shell:
    def __init__(
        self,
        workspace: Workspace,
        copy: WorkingCopy,
        sandbox: Sandbox,
        root: str,
        access: Access,
        tree: Tree,
        seconds: float,
    ) -> None:
        self._workspace, self.copy, self._sandbox = workspace, copy, sandbox
        self._root, self.access, self.tree, self._seconds = root, access, tree, seconds
        self.services = workspace.settings.service
        self.spent, self.silent, self.refused, self._started = 0.0, 0.0, 0, 0.0

    def run(self, words: Sequence[str], request: object = None, **variables: str) -> Output:
        path = self.copy.work / "request.json"
        remove(path)
        path.write_bytes(msgspec.json.encode(request))
        self._started, start = path.stat().st_ctime, time.monotonic()
        left = self._seconds - self.spent
        output = self.execute(words, self._root, left, self.services, **variables)
        self.spent += time.monotonic() - start
        self.refused += output.refused
        return output

    def build(self, words: Sequence[str], folder: str | None = None) -> Output:
        folder = self._root if folder is None else folder
        if (folder, *words) in self.copy.builds:
            return Output(0, "")
        output = self.execute(words, folder, _BUILD_SECONDS)
        if not output.status and not output.limit:
            self.copy.keep_build((folder, *words))
        return output

    def written(self, suffix: str) -> list[str]:
        return self.copy.written_since(self._started, suffix)

    def execute(
        self,
        words: Sequence[str],
        folder: str,
        seconds: float,
        services: Sequence[str] = (),
        /,
        **variables: str,
    ) -> Output:
        if min(seconds, self._workspace.seconds_left) <= 0:
            return Output(1, "", TIMED_OUT)
        remove(self.copy.work / "report")
        access = self.access | Access(variables=variables)
        ended = self._sandbox.run(
            words, folder=folder, access=access, seconds=seconds, services=services,
            deadline=self._workspace.end,
        )  # fmt: skip
        self.silent = ended.silent
        with suppress(OSError):
            reported = (self.copy.work / "report").lstat().st_mtime
            self.silent = min(ended.silent, time.time() - reported)
        report = self.copy.read("report")
        return Output(ended.status, ended.output, ended.limit, report, ended.refused)
