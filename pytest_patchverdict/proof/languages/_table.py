"""The table of languages, and the project that each file and each group of tests belongs to."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatch

from pytest_patchverdict.patch import is_document, is_test_path
from pytest_patchverdict.proof._results import Job, SetupError
from pytest_patchverdict.proof._tree import Tree
from pytest_patchverdict.proof.languages._command import Command
from pytest_patchverdict.proof.languages._go import Go
from pytest_patchverdict.proof.languages._java import Java
from pytest_patchverdict.proof.languages._language import Checker, Language, Repository
from pytest_patchverdict.proof.languages._ruby import Ruby
from pytest_patchverdict.proof.languages.cmake import CMake
from pytest_patchverdict.proof.languages.javascript import JavaScript
from pytest_patchverdict.proof.languages.python import Python
from pytest_patchverdict.proof.languages.rust import Rust
from pytest_patchverdict.proof.sandboxes import Access

LANGUAGES: tuple[type[Language], ...] = (Python, JavaScript, Go, Rust, CMake, Ruby, Java)

_HARNESS = ("patchverdict.toml", *(pattern for kind in LANGUAGES for pattern in kind.harness))


def language_of(path: str) -> type[Language] | None:
    return next((kind for kind in LANGUAGES if path.endswith(kind.suffixes)), None)


def with_tests_of(path: str, code: bytes, tests: bytes) -> bytes | None:
    """None unless the file can hold both source, and tests or their settings."""
    versions = (kind.with_tests_of(path, code, tests) for kind in LANGUAGES)
    return next((version for version in versions if version is not None), None)


class Projects:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._chosen: dict[tuple[type[Language], str], Language | None] = {}
        self._owners: dict[str, Language] = {}
        self._command = Command(repository, "")
        self._has_command = bool(repository.settings.test_command)

    def of(self, path: str) -> Language | None:
        """That of the nearest folder above the file that has a manifest."""
        kind = language_of(path)
        return self._in(kind, posixpath.dirname(path)) if kind else None

    def owner(self, group: str) -> Language | None:
        return self._owners.get(group) or self.of(group)

    def adopt(self, groups: Iterable[str], project: Language) -> None:
        """A runner may know of groups that we did not find, such as examples in a text file."""
        self._owners = dict.fromkeys(groups, project) | self._owners

    def running(self, job: Job) -> dict[Language, list[str]]:
        return _by_project(job.targets, self.owner if job.kind in ("tests", "list") else self.of)

    @property
    def touched(self) -> list[Language]:
        """Those of the changed files, and the outermost of each language that may use them."""
        found = list(_by_project(self._repository.changed, self.of))
        others = [kind for kind in self._languages() if not any(isinstance(x, kind) for x in found)]
        outermost = (self._outermost(kind) for kind in others)
        return [*found, *filter(None, outermost)]

    def groups(self, tree: Tree) -> dict[str, Sequence[str]]:
        suffixes = tuple(suffix for kind in self._languages() for suffix in kind.suffixes)
        paths = _by_project((path for path in tree if path.endswith(suffixes)), self.of)
        groups: dict[str, Sequence[str]] = {}
        for project, among in ({self._command: list(tree)} if self._has_command else paths).items():
            own = project.groups(tree, among)
            self.adopt(own, project)
            groups |= own
        return groups

    def tests_of(self, sources: Sequence[str], texts: Mapping[str, str]) -> set[str]:
        """The groups that import one of these files directly."""
        if self._has_command:
            return set(texts)
        found: set[str] = set()
        for project, paths in _by_project(sources, self.of).items():
            owners = _by_project(texts, self.owner).items()
            kin = {
                x: texts[x]
                for each, own in owners
                for x in own
                if each.suffixes == project.suffixes
            }
            found.update(group for path in paths for group in project.importers(path, kin))
        return found

    def is_harness(self, path: str) -> bool:
        if any(fnmatch(f"/{path}", f"*/{pattern}") for pattern in _HARNESS):
            return True
        return any(x and x.is_harness(path) for x in (self.of(path), self._command))

    @property
    def compiles_extensions(self) -> bool:
        has_command = bool(self._repository.settings.build_command)
        return has_command or any(project.builds_extensions for project in self.touched)

    def checkers(self, tree: Tree, paths: Sequence[str]) -> Iterator[tuple[Language, Checker]]:
        present = [path for path in paths if path in tree]
        is_chosen = self._repository.settings.check_command
        projects = {self._command: present} if is_chosen else _by_project(paths, self.of)
        for project, changed in projects.items():
            with suppress(SetupError):  # which the tests have reported
                yield from ((project, checker) for checker in project.checkers(changed))

    def access(self, project: Language) -> Access:
        """A command of the user's may call on any toolchain that the repository uses."""
        if project is not self._command and not self._repository.settings.build_command:
            return project.access
        access = Access()
        for each in filter(None, map(self._outermost, LANGUAGES)):
            with suppress(SetupError):
                access |= each.access
        return project.access | access | Access(variables=project.access.variables)

    def _languages(self) -> Sequence[type[Language]]:
        """Those that are changed. Data, and compiled code, may serve any other."""
        changed = [path for path in self._repository.changed if not is_document(path)]
        kinds = {language_of(path) for path in changed} - {None}
        sources = [language_of(path) for path in changed if not is_test_path(path)]
        is_open = not kinds or any(kind and kind.is_built for kind in sources) or not any(sources)
        return [kind for kind in LANGUAGES if is_open or kind in kinds]

    def _outermost(self, kind: type[Language]) -> Language | None:
        paths = (path for path in self._repository.base if path.endswith(kind.suffixes))
        first = min(paths, key=lambda path: path.count("/"), default=None)
        return self.of(first) if first else None

    def _in(self, kind: type[Language], folder: str) -> Language | None:
        if (kind, folder) not in self._chosen:
            repository = self._repository
            manifests = [posixpath.join(folder, name) for name in kind.manifests]
            is_root = any(x in repository.base or x in repository.changed for x in manifests)
            project = kind.choose(repository, folder) if is_root or not folder else None
            if project is None and folder:
                project = self._in(kind, posixpath.dirname(folder))
            self._chosen[kind, folder] = project
        return self._chosen[kind, folder]


def _by_project(
    names: Iterable[str], project_of: Callable[[str], Language | None]
) -> dict[Language, list[str]]:
    found = defaultdict(list)
    for name in names:
        if project := project_of(name):
            found[project].append(name)
    return found
