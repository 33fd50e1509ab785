"""Runs jobs on throwaway copies of one commit, each patched copy in a sandbox of its own."""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from pytest_patchverdict.arms import Checkout
from pytest_patchverdict.facts import is_test_path
from pytest_patchverdict.replay._apply import stays_inside
from pytest_patchverdict.replay._cache import Cache, digest
from pytest_patchverdict.replay._checkouts import ReplayError, export
from pytest_patchverdict.replay._project import add_built_files, import_roots, packages
from pytest_patchverdict.replay._sandbox import Sandbox
from pytest_patchverdict.replay._settings import Limits
from pytest_patchverdict.replay._types import Edits, Job, Outcome
from pytest_patchverdict.replay._watchdog import Ended, supervise

GUEST = Path(__file__).with_name("guest")
_GUEST_NAME = "patchverdict_guest"
_COPY = "<copy>"  # stands for the copy's path in all that is kept
_START_SECONDS = 60
_RUNS_OF_A_JOB = 4  # other runners may be tried, and a failure is confirmed


class Bench:
    def __init__(
        self, folder: Path, checkout: Checkout, sandbox: Sandbox, cache: Cache, limits: Limits
    ) -> None:
        self.base = folder / "base"
        self._workspace = folder / "workspace"
        self._copy = self._workspace / "work" / "copy"
        self._checkout, self._sandbox, self._cache, self._limits = checkout, sandbox, cache, limits
        self._preload: list[str] = []
        self._is_built = False
        export(checkout, self.base)
        self.roots = import_roots(self.base)
        self._packages = packages(self.base)

    def warm_up(self, jobs: Sequence[Job]) -> list[Outcome]:
        """Run the project's own code on the base. Later copies get its byte-code and imports."""
        outcomes = self.run({}, [replace(job, log_imports=True) for job in jobs])
        for folder in self._copy.glob("**/__pycache__"):
            target = self.base / folder.relative_to(self._copy)
            if target.parent.resolve() == target.parent and target.parent.is_dir():
                shutil.copytree(folder, target, symlinks=True, dirs_exist_ok=True)
        imported = {name: path for x in outcomes for name, path in x.imported.items()}
        self._preload = [
            name
            for name, path in imported.items()
            if not (path.startswith(_COPY) and is_test_path(path.removeprefix(f"{_COPY}/")))
        ]
        return outcomes

    def run(self, edits: Edits, jobs: Sequence[Job]) -> list[Outcome]:
        tree = digest(edits)
        outcomes = [self._cache.get(tree, job) for job in jobs]
        while waiting := [index for index, outcome in enumerate(outcomes) if outcome is None]:
            finished = self._run_in_new_copy(edits, [jobs[index] for index in waiting])
            for index, outcome in zip(waiting, finished, strict=False):
                self._cache.put(tree, jobs[index], outcome)
                outcomes[index] = outcome
        return [outcome for outcome in outcomes if outcome is not None]

    def _run_in_new_copy(self, edits: Edits, jobs: Sequence[Job]) -> list[Outcome]:
        """The outcomes of the first jobs, at least one. A job that spoils the copy is the last."""
        request = self._lay_out(edits, jobs)
        arguments = ["-m", f"{_GUEST_NAME}._driver", str(request)]
        command = self._sandbox.command(self._workspace, self._checkout.repository, arguments)
        waits = [_START_SECONDS, self._limits.seconds]
        waits += [_RUNS_OF_A_JOB * self._seconds(job) for job in jobs]
        ended = supervise(command, self._sandbox.outer_variables(), waits, self._limits)
        if not ended.lines:
            raise ReplayError(f"the sandbox did not start: {ended.limit or ended.errors[-300:]}")
        if len(ended.lines) == 1:  # importing the project is enough to hang or crash
            return [Outcome(problem=ended.limit or "the process ended early")] * len(jobs)
        return self._outcomes(ended, len(jobs))

    def _outcomes(self, ended: Ended, expected: int) -> list[Outcome]:
        outcomes = []
        for line in ended.lines[2 : 2 + expected]:
            text = line.decode(errors="replace").replace(str(self._copy), _COPY)
            text = re.sub(r"\\ud[89a-f]..", "?", text.replace(str(self._workspace), "<workspace>"))
            try:
                outcome = msgspec.json.decode(text, type=Outcome)
            except msgspec.DecodeError:
                break
            if outcome.foreign:  # what ran was not the patch, so its checks say nothing
                problem = f"{outcome.foreign}, not from the patched copy"
                outcome = replace(outcome, checks={}, problem=problem)
            outcomes.append(outcome)
        if len(outcomes) < expected and not (outcomes and outcomes[-1].changed_tree):
            outcomes.append(Outcome(problem=ended.limit or "the process ended early"))
        return outcomes

    def _lay_out(self, edits: Edits, jobs: Sequence[Job]) -> Path:
        if not self._is_built:
            self._add_built_files()
        if self._workspace.exists():
            # Not removed here: what a patch left may resist, and the whole folder goes later.
            spent = self._workspace.with_name(
                f"spent-{len(list(self._workspace.parent.iterdir()))}"
            )
            shutil.rmtree(self._workspace.rename(spent), ignore_errors=True)
        work = self._copy.parent
        for folder in (self._workspace / "tmp", work / "home", work / "tmp"):
            folder.mkdir(parents=True)
        shutil.copytree(GUEST, work / "driver" / _GUEST_NAME)
        shutil.copytree(self.base, self._copy, symlinks=True)
        for name, content in edits.items():
            self._write(name, content)
        limits = self._limits
        request = {
            "copy": str(self._copy),
            "roots": [str(self._copy / root) for root in self.roots],
            "watched": list(self._packages),
            "preload": self._preload,
            "max_output": limits.output,
            "rlimits": {
                "RLIMIT_DATA": limits.memory,
                "RLIMIT_FSIZE": limits.file_size,
                "RLIMIT_CORE": 0,
            },
            "jobs": [msgspec.to_builtins(job) | {"timeout": self._seconds(job)} for job in jobs],
        }
        (work / "request.json").write_bytes(msgspec.json.encode(request))
        return work / "request.json"

    def _write(self, name: str, content: bytes | None) -> None:
        path = self._copy / name
        if not stays_inside(self._copy, name):
            return
        # Byte-code is trusted by size and whole seconds, which a quick edit may not change.
        for stale in path.parent.glob("__pycache__/*"):
            if stale.name.startswith(f"{path.stem}."):
                stale.unlink()
        if content is None:
            path.unlink(missing_ok=True)
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)

    def _add_built_files(self) -> None:
        installed = self._sandbox.locate(list(self._packages))
        sources = {
            folder: [self._checkout.repository / folder, *map(Path, installed.get(name, ()))]
            for name, folder in self._packages.items()
        }
        add_built_files(self.base, sources)
        self._is_built = True

    def _seconds(self, job: Job) -> float:
        return self._limits.command_seconds if job.kind == "command" else self._limits.seconds
