"""JavaScript and TypeScript packages: all that their runners share."""

import posixpath
import re
import shlex
import shutil
import subprocess
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatch
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import msgspec
from msgspec.structs import replace

from pytest_patchverdict.patch import is_test_path
from pytest_patchverdict.proof._ignored import Borrowed
from pytest_patchverdict.proof._results import Job, Run, SetupError, TestResult, group_of, groups_of
from pytest_patchverdict.proof._tree import Edits, Tree
from pytest_patchverdict.proof.languages._language import (
    Checker,
    Language,
    Output,
    Repository,
    Shell,
)
from pytest_patchverdict.proof.languages._reports import (
    code_blocks,
    error_line,
    not_loaded,
    read_report,
)
from pytest_patchverdict.proof.languages.javascript._checkers import linters, type_checkers
from pytest_patchverdict.proof.languages.javascript._imports import (
    doubtful_imports,
    imported,
    module_of,
    resolved,
)
from pytest_patchverdict.proof.languages.javascript._modules import DEPENDENCIES, Packages
from pytest_patchverdict.proof.languages.javascript._scripts import (
    Command,
    command_of,
    read_manifest,
    steps,
    table,
)
from pytest_patchverdict.proof.languages.javascript._snippets import statements
from pytest_patchverdict.proof.sandboxes import Access

_NAMED_AS_TEST = re.compile(r"[._-](?:test|spec)\.\w+$")
_HOLDS_TESTS = re.compile(r"""\b(?:it|test|describe|suite|tape?|assert)\b["')]*[.\w]*\s*[(`]""")
_HELPERS = re.compile(
    r"(?:^|/)(?:_*(?:fixtures?|support|helpers?|mocks?)_*|node_modules)/|\.d\.ts$|-d\.ts$"
)
_TEST_KEYS = ("scripts", "jest", "mocha", "ava", "tap", "vitest", "c8", "nyc")
_SETTINGS = (
    *(".mocharc*", "mocha.opts", ".taprc", "jest*.json"),
    *(f"{x}.{y}.*" for x in ("jest", "vitest", "ava") for y in ("config", "*.config", "workspace")),
)
_LOADED_FIRST = re.compile(
    r"(?:\b(?:setupFiles\w*|global(?:Setup|Teardown)|test(?:Environment|Runner|Sequencer)|preset"
    r"""|require|file)["']?\s*:|--require)\s*(\[[^]]*\]|(?:\([^)]*\)|[^\n,])*(?:\n\s*- .*)*)"""
)
_NOT_FOUND = re.compile(
    r"(?:Cannot find (?:module|package)|Failed to resolve (?:import|entry for package))"
    r""" ["']([^"']+)"""
)
# In `eval`, it needs no import and no types. Tests seldom mock `symlinkSync`, and cannot mock
# a report, which is slower.
_MARK = (
    'eval("(function (p) { if (!p || p.probeNUMBER) return; p.probeNUMBER = 1;'
    " try { p.getBuiltinModule('fs').symlinkSync('none', 'MARK') }"
    " catch (e) { if (e.code != 'EEXIST') p.report.writeReport('MARK') } })(globalThis.process)\")"
)
_MAX_STATEMENTS = 60
_MAX_SELECTED = 200
_MAX_CHECKED_USERS = 5  # packages


def _packages(repository: Repository) -> Packages:
    if Packages not in repository.known:
        repository.known[Packages] = Packages(repository.base)
    packages: Packages = repository.known[Packages]
    return packages


class NodeRunner(Language):
    suffixes = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx", ".vue", ".svelte")
    manifests = ("package.json",)
    harness = (
        *_SETTINGS,
        *(
            "package.json",
            ".npmrc",
            "__mocks__/*",
            "jest.setup.*",
            "vitest.setup.*",
            "setupTests.*",
        ),
    )
    probe = f";{_MARK};"
    probed_expression = f"({_MARK}, BODY)"
    programs: ClassVar[tuple[str, ...]]  # how a script names this runner; the last is the usual way
    overruled: ClassVar[str] = ""  # a pattern for the script's options that ours replace
    settings: ClassVar[tuple[str, ...]] = _SETTINGS

    def __init__(self, repository: Repository, root: str, script: str = "") -> None:
        """`script` is the one that starts this runner, if any does."""
        super().__init__(repository, root)
        self.manifest = read_manifest(repository.base, root)
        self.script, self._packages = script, _packages(repository)
        self._builds = self._packages.builds(root, [], [root]) if self._builds_first() else []

    @classmethod
    def borrow(cls, repository: Repository, top: Path, borrowed: Borrowed) -> None:
        _packages(repository).lend(top, repository.work_trees, borrowed)

    @staticmethod
    def with_tests_of(path: str, code: bytes, tests: bytes) -> bytes | None:
        if posixpath.basename(path) != "package.json":
            return None
        with suppress(msgspec.DecodeError):
            ours, theirs = (msgspec.json.decode(x, type=dict[str, Any]) for x in (code, tests))
            mixed = {x: y for x, y in ours.items() if x not in _TEST_KEYS}
            mixed |= {x: y for x, y in theirs.items() if x in _TEST_KEYS}
            return (
                code if mixed == ours else tests if mixed == theirs else msgspec.json.encode(mixed)
            )
        return None

    def is_harness(self, path: str) -> bool:
        is_settings = any(fnmatch(posixpath.basename(path), x) for x in self.settings)
        return is_settings or module_of(path) in self._loaded_first

    @cached_property
    def _loaded_first(self) -> set[str]:
        """The modules that the runner's options name, and the setup files in its settings."""
        base = self.repository.base
        given = {self.path(x) for command in self._own_commands for x in command.values}
        usual = (x for x in base if any(fnmatch(x, self.path(y)) for y in self.settings))
        texts = base.texts({*usual, *(x for x in given if x in base)})
        texts[self.path("package.json")] = str([self.manifest.get(x) for x in _TEST_KEYS[1:]])
        for path, text in texts.items():
            for name in re.findall(r"[\w./-]+", " ".join(_LOADED_FIRST.findall(text))):
                folders = (self.root, posixpath.dirname(path)) if "." in name or "/" in name else ()
                given |= {posixpath.join(x, name.lstrip("/")) for x in folders}
        return set(map(module_of, given)) - {module_of(self.root), module_of(self.path("src"))}

    def checkers(self, paths: Sequence[str]) -> Iterator[Checker]:
        if self._installed("typescript"):
            program = "vue-tsc" if self._installed("vue-tsc") else "tsc"
            sources = [path for path in paths if not is_test_path(path)]
            users = self._packages.source_users(sources)[:_MAX_CHECKED_USERS]
            yield from type_checkers(self, paths, users, program)
        if self._installed("eslint"):
            yield from linters(self, paths)

    def snippets(self, issue: str) -> list[tuple[Job, Edits]]:
        code = tuple(x for block in code_blocks(issue) for x in statements(block))[:_MAX_STATEMENTS]
        job = Job(kind="snippet", targets=(self.path("issue.js"),), code=code)
        return [(job, {})] if any("(" in statement for statement in code) else []

    @classmethod
    def command(cls, words: list[str]) -> Command | None:
        return command_of(words, cls.programs)

    def commands(self, tree: Tree) -> list[Command]:
        """Those of the script that start this runner."""
        scripts = table(read_manifest(tree, self.root), "scripts")
        found = filter(None, map(self.command, steps(scripts, self.script)))
        return [command.without(self.overruled) for command in found]

    @cached_property
    def _own_commands(self) -> list[Command]:
        usual = Command(list(self.programs[-1:] or ["node"]), [], [])
        return self.commands(self.repository.base) or [usual]

    def is_dependency(self) -> bool:
        return any(program in table(self.manifest, *DEPENDENCIES) for program in self.programs)

    @cached_property
    def access(self) -> Access:
        folders = [self.root, *map(str, Path(self.root).parents)]
        programs = [self.repository.copy / folder / "node_modules/.bin" for folder in folders]
        access = Access(programs=programs, variables={"CI": "true"})
        if not self.repository.sandbox.shares_host:
            return access
        if shutil.which("node") is None:
            raise SetupError("node is not on the PATH")
        asked = ["node", "-p", "process.execPath"]
        said = subprocess.run(asked, capture_output=True, text=True).stdout.strip()
        folder = Path(said).parent
        return access | Access([folder, folder.parent / "lib"], [folder])

    def test_files(self, tree: Tree, among: Iterable[str]) -> list[str]:
        texts = tree.texts(filter(self._may_hold_tests, among))
        return [x for x in texts if _NAMED_AS_TEST.search(x) or _HOLDS_TESTS.search(texts[x])]

    def _may_hold_tests(self, path: str) -> bool:
        local = self.local(path)
        if any(local in map(posixpath.normpath, x.paths) for x in self._own_commands):
            return True
        is_covered = any(self.covers(command, path) for command in self._own_commands)
        return is_covered and is_test_path(local) and not _HELPERS.search(local)

    def covers(self, command: Command, path: str) -> bool:
        return command.covers(self.local(path))

    def importers(self, source: str, tests: Mapping[str, str]) -> list[str]:
        wanted = module_of(source)
        is_main = wanted == module_of(self.path(str(self.manifest.get("main", "index"))))
        names = {wanted, *([module_of(self.root), self.manifest.get("name")] if is_main else [])}
        return [path for path, text in tests.items() if imported(path, text) & names]

    def dependants(self, sources: Sequence[str], tree: Tree) -> list[str]:
        gone = {module_of(path) for path in sources if path not in tree}
        texts = tree.texts(x for x in tree if gone and x.endswith(self.suffixes))
        return [path for path, text in texts.items() if imported(path, text) & gone]

    def lacking(self, patched: Tree) -> list[str]:
        old = table(self.manifest, "dependencies")
        new = table(read_manifest(patched, self.root), "dependencies")
        changed = {name: wanted for name, wanted in new.items() if old.get(name) != wanted}
        return [f"{x}@{y}" for x, y in changed.items() if not _allows(y, self._installed(x))]

    def _installed(self, name: str) -> str | None:
        for top in self.repository.work_trees:
            for folder in (Path(self.root), *Path(self.root).parents):
                with suppress(OSError, msgspec.DecodeError):
                    data = (top / folder / "node_modules" / name / "package.json").read_bytes()
                    return str(msgspec.json.decode(data, type=dict[str, Any]).get("version"))
        return None

    def lacks_something(self, failure: TestResult, tree: Tree) -> bool:
        found = _NOT_FOUND.search(failure.error)
        name = found[1] if found else "."
        return "node_modules" in name or not name.startswith((".", "/", "#", "@/", "~"))

    def _builds_first(self) -> bool:
        scripts = table(self.manifest, "scripts")
        tested = [x for name in (f"pre{self.script}", self.script) for x in steps(scripts, name)]
        build = list(steps(scripts, "build"))
        return bool(self._packages.built(self.root)) and all(step in tested for step in build)

    def run(self, job: Job, shell: Shell) -> Run:
        """Builds are slow, so a package is built only once the tests are seen to miss it."""
        if job.kind == "loads":
            found = doubtful_imports(job.targets, shell.tree, self.repository.base, self.suffixes)
            return self._run_script(job, shell, imports=found)
        builds = self._builds
        for folder in () if self.repository.settings.build_command else builds:
            built = shell.build(["npm", "--prefix", self.local(folder), "run", "build"])
            if built.status not in (0, 127) or built.limit:  # tests may do without a missing tool
                return not_loaded(job.targets, built)
        run = self._run_script(job, shell) if job.kind == "snippet" else self._run_tests(job, shell)
        missed = [
            resolved(group_of(name), wanted.removeprefix(f"{self.repository.copy}/"))
            for name, test in run.tests.items()
            for wanted in _NOT_FOUND.findall(test.error)
        ]
        needed = self._packages.builds(self.root, missed, builds) if missed else builds
        if needed == builds:
            return run
        self._builds = needed
        return self.run(job, shell)

    def _run_script(self, job: Job, shell: Shell, **more: object) -> Run:
        words = ["node", self.repository.guest("scripts.cjs")]
        ended = shell.run(words, self._request(job) | more)
        problem = ended.limit or (error_line(ended.output) if ended.status else None)
        return read_report(job.targets, ended) or Run(problem=problem)

    def _run_tests(self, job: Job, shell: Shell) -> Run:
        """By the tree's own script. A file that several of its commands run must pass in each."""
        commands, result = self.commands(shell.tree) or self._own_commands, Run()
        only = job.only if len(job.only) <= _MAX_SELECTED else ()
        job = replace(job, only=only, is_whole=job.is_whole and bool(self.script) and not only)
        strays = [x for x in job.targets if not any(self.covers(y, x) for y in commands)]
        for number, command in enumerate(commands):
            own = [
                x for x in job.targets if self.covers(command, x) or (x in strays and not number)
            ]
            if own:
                run = self.run_command(command, replace(job, targets=tuple(own)), shell)
                kept = {
                    x: y for x, y in result.tests.items() if y.status not in ("skipped", "listed")
                }
                run.tests |= {x: y for x, y in kept.items() if not run.of(x).is_red}
                result.add(run).finished -= set(own) - run.finished
        # A test that we failed to select looks like one that is skipped.
        unseen = [x for x in only if result.of(x) in (TestResult("skipped"), TestResult("unknown"))]
        if unseen and not result.problem:
            result.add(self._run_tests(Job(targets=groups_of(unseen)), shell))
        return result

    @abstractmethod
    def run_command(self, command: Command, job: Job, shell: Shell) -> Run: ...

    def start(self, command: Command, ours: Sequence[str], job: Job, shell: Shell) -> Output:
        """With our options, and with the script's own paths if the job is the whole suite."""
        files = (
            command.paths if job.is_whole else [shlex.quote(self.file_word(x)) for x in job.targets]
        )
        options = (word for option in command.options for word in option)
        line = " ".join([*command.program, *options, shlex.join(ours), *files])
        return shell.run(
            ["/bin/sh", "-c", line],
            self._request(job),
            npm_lifecycle_event=self.script or "test",
            **{f"npm_package_{x}": str(self.manifest.get(x, "")) for x in ("name", "version")},
        )

    def file_word(self, path: str) -> str:
        return f"./{self.local(path)}"

    def _request(self, job: Job) -> dict[str, object]:
        places = {"copy": str(self.repository.copy), "report": str(self.repository.report)}
        return {**msgspec.to_builtins(job), **places}


def _allows(wanted: str, installed: str | None) -> bool:
    """Only whether it is new enough, and only for the simple ranges."""
    least = re.fullmatch(r"(?:[\^~=]|>=)? *(\d+)\.(\d+)\.(\d+)", wanted)
    if installed is None or least is None:
        return installed is not None
    return [int(x) for x in re.findall(r"\d+", installed)[:3]] >= list(map(int, least.groups()))
