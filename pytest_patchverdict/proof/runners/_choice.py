"""Which runner each file belongs to."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

from pytest_patchverdict.proof._sandbox import Access
from pytest_patchverdict.proof._tree import Tree
from pytest_patchverdict.proof._types import SUITE, ReplayError
from pytest_patchverdict.proof.runners._cargo import CargoRunner
from pytest_patchverdict.proof.runners._command import CommandRunner
from pytest_patchverdict.proof.runners._go import GoRunner
from pytest_patchverdict.proof.runners._javascript import JavaScript
from pytest_patchverdict.proof.runners._python import PythonRunner
from pytest_patchverdict.proof.runners._runner import Project, Runner

LANGUAGES: tuple[type[Runner], ...] = (PythonRunner, JavaScript, GoRunner, CargoRunner)


def language_of(path: str) -> type[Runner] | None:
    return next((kind for kind in LANGUAGES if path.endswith(kind.suffixes)), None)


class Runners:
    def __init__(self, project: Project, test_command: str | None) -> None:
        self._project = project
        self._chosen: dict[tuple[type[Runner], str], Runner | None] = {}
        self.command = CommandRunner(project, test_command) if test_command else None

    def of(self, path: str) -> Runner | None:
        """That of the nearest folder above the file that has a manifest."""
        if path == SUITE:
            return self.command
        kind = language_of(path)
        return self._in(kind, posixpath.dirname(path)) if kind else None

    def _in(self, kind: type[Runner], folder: str) -> Runner | None:
        if (kind, folder) not in self._chosen:
            manifests = [posixpath.join(folder, name) for name in kind.manifests]
            is_root = any(x in self._project.base or x in self._project.changed for x in manifests)
            runner = kind.choose(self._project, folder) if is_root or not folder else None
            if runner is None and folder:
                runner = self._in(kind, posixpath.dirname(folder))
            self._chosen[kind, folder] = runner
        return self._chosen[kind, folder]

    def grouped(self, paths: Iterable[str]) -> dict[Runner, list[str]]:
        groups = defaultdict(list)
        for path in paths:
            if runner := self.of(path):
                groups[runner].append(path)
        return groups

    def test_files(self, tree: Tree, among: Iterable[str]) -> list[str]:
        if self.command:
            return [SUITE]
        groups = self.grouped(among).items()
        return [path for runner, paths in groups for path in runner.test_files(tree, paths)]

    def access(self, runner: Runner) -> Access:
        """A command of the user's may call on any toolchain that the repository uses."""
        if runner is not self.command and not self._project.build_command:
            return runner.access
        access = Access()
        firsts = {language_of(x): x for x in sorted(self._project.base, key=len, reverse=True)}
        for each in self.grouped([*firsts.values(), "any.py"]):
            with suppress(ReplayError):
                access |= each.access
        return access | runner.access
