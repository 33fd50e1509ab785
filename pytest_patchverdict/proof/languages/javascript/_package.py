"""JavaScript and TypeScript packages: what their scripts say, and all that their runners share."""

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

from pytest_patchverdict.patch import is_test_path
from pytest_patchverdict.proof._ignored import Borrowed
from pytest_patchverdict.proof._results import Job, Run, SetupError, TestResult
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
from pytest_patchverdict.proof.languages.javascript._modules import lend
from pytest_patchverdict.proof.languages.javascript._snippets import statements
from pytest_patchverdict.proof.sandboxes import Access

_RUN_SCRIPT = ("npm", "pnpm", "yarn", "run-s", "run-p", "npm-run-all")
_NAMED_AS_TEST = re.compile(r"[._-](?:test|spec)\.\w+$")
_HOLDS_TESTS = re.compile(r"""\b(?:it|test|describe|suite|tape?|assert)\b["')]*[.\w]*\s*[(`]""")
_HELPERS = re.compile(
    r"(?:^|/)(?:_*(?:fixtures?|support|helpers?|mocks?)_*|node_modules)/|\.d\.ts$|-d\.ts$"
)
_IMPORTED = re.compile(r"""(?:\bfrom|\brequire\(|\bimport\(?)\s*["']([^"'\n]+)["']""")
_BUILT = re.compile(r"(?:\./)?(dist|build|lib|out|esm|cjs)/")
_ASSIGNMENT = re.compile(r"([A-Z_][A-Z0-9_]*)=(.*)")
_TEST_KEYS = ("scripts", "jest", "mocha", "ava", "tap", "vitest", "c8", "nyc")
_NOT_FOUND = re.compile(
    r"""(?:Cannot find (?:module|package)|Failed to resolve import) ["']([^"']+)"""
)
_MARK = (
    'eval("globalThis.probeNUMBER = globalThis.probeNUMBER || [process.getBuiltinModule'
    " ? process.getBuiltinModule('fs').writeFileSync('MARK', '')"
    " : process.report.writeReport('MARK')]\")"
)
_MAX_DEPTH = 4
_MAX_STATEMENTS = 60


def read_manifest(tree: Tree, path: str) -> dict[str, Any]:
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(tree.text(path), type=dict[str, Any])
    return {}


def _table(manifest: dict[str, Any], key: str) -> dict[str, str]:
    table = manifest.get(key)
    return {x: str(y) for x, y in table.items()} if isinstance(table, dict) else {}


class NodeRunner(Language):
    suffixes = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx", ".vue", ".svelte")
    manifests = ("package.json",)
    harness = (
        *("package.json", ".npmrc", ".mocharc*", "mocha.opts", ".taprc", "__mocks__/*"),
        *(
            f"{x}.{y}.*"
            for x in ("jest", "vitest", "ava")
            for y in ("config", "setup", "workspace")
        ),
        "setupTests.*",
    )
    probe = f";{_MARK};"
    probed_expression = f"({_MARK}, BODY)"
    programs: ClassVar[tuple[str, ...]]  # how a script names this runner
    kept_flags: ClassVar[tuple[str, ...]] = ()  # the script's options that say how tests must run
    kept_options: ClassVar[tuple[str, ...]] = ()  # the same, with a value

    def __init__(self, repository: Repository, root: str) -> None:
        super().__init__(repository, root)
        self.manifest = read_manifest(repository.base, self.path("package.json"))
        self.scripts = _table(self.manifest, "scripts")
        self.options: list[str] = []
        self.patterns: list[str] = []
        self.variables: dict[str, str] = {}

    @classmethod
    def borrow(cls, repository: Repository, top: Path, borrowed: Borrowed) -> None:
        manifests = (x for x in repository.base if posixpath.basename(x) == "package.json")
        for package in sorted({"", *map(posixpath.dirname, manifests)}):
            lend(top, package, repository.work_trees, borrowed)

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
        """A file that the runner is told to load first."""
        return any(
            _module(self.path(word.rpartition("=")[2])) == _module(path) for word in self.options
        )

    def checkers(self, paths: Sequence[str]) -> Iterator[Checker]:
        is_typed = any(re.search(r"\.[cm]?tsx?$", path) for path in paths)
        if is_typed and self.file("tsconfig.json") and self._installed("typescript"):
            words = ["tsc", "--noEmit", "--pretty", "false"]
            yield Checker("tsc", words, settings=("tsconfig*.json",))

    def snippets(self, issue: str) -> list[tuple[Job, Edits]]:
        code = tuple(x for block in code_blocks(issue) for x in statements(block))[:_MAX_STATEMENTS]
        job = Job(kind="snippet", targets=(self.path("issue.js"),), code=code)
        return [(job, {})] if any("(" in statement for statement in code) else []

    @classmethod
    def find_in(cls, words: list[str]) -> int | None:
        """Where a command names this runner."""
        names = (re.sub(r".*/|\.[cm]?js$", "", word) for word in words)
        return next((index for index, name in enumerate(names) if name in cls.programs), None)

    def is_dependency(self) -> bool:
        listed = _table(self.manifest, "devDependencies") | _table(self.manifest, "dependencies")
        return any(program in listed for program in self.programs)

    def commands(self, script: str, depth: int = 0) -> Iterator[list[str]]:
        """The simple commands of a script, and of the scripts that it runs."""
        for part in re.split(r"&&|\|\|?|;", self.scripts.get(script, "")):
            with suppress(ValueError):
                words = shlex.split(part)
                yield words
                if depth < _MAX_DEPTH and set(words) & set(_RUN_SCRIPT):
                    for inner in (word for word in words if word in self.scripts):
                        yield from self.commands(inner, depth + 1)

    def adopt(self, words: list[str], start: int) -> None:
        """Take from the project's own command how its tests must be run, and which they are."""
        self.variables = {x[1]: x[2] for x in map(_ASSIGNMENT.fullmatch, words[:start]) if x}
        if flags := [word for word in words[:start] if word.startswith("--experimental-")]:
            self.variables["NODE_OPTIONS"] = " ".join(
                [self.variables.get("NODE_OPTIONS", ""), *flags]
            )
        rest = words[start + 1 :]
        for before, word in zip(["", *rest], rest, strict=False):
            name = word.partition("=")[0]
            if name in (*self.kept_flags, *self.kept_options) or before in self.kept_options:
                self.options.append(word)
            elif word[:1] != "-" and re.search(r"[*/]|\.\w*[jt]s$|^(?:tests?|spec)$", word):
                self.patterns.append(posixpath.normpath(word).replace("**/", ""))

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
        if _HELPERS.search(local):
            return False
        if not self.patterns or re.search(r"[{(@]", "".join(self.patterns)):
            return is_test_path(local)
        return any(
            (fnmatch(local, x) or fnmatch(local, f"{x}/*")) and (is_test_path(local) or x == local)
            for x in self.patterns
        )

    def importers(self, source: str, tests: Mapping[str, str]) -> list[str]:
        wanted = _module(source)
        is_main = wanted == _module(self.path(str(self.manifest.get("main", "index"))))
        names = {wanted, *([_module(self.root), self.manifest.get("name")] if is_main else [])}
        return [
            path
            for path, text in tests.items()
            if any(_resolved(path, name) in names for name in _IMPORTED.findall(text))
        ]

    def lacking(self, patched: Tree) -> list[str]:
        old = _table(self.manifest, "dependencies")
        new = _table(read_manifest(patched, self.path("package.json")), "dependencies")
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

    @cached_property
    def _needs_building(self) -> bool:
        """Whether the tests load files that git does not hold and `npm run build` makes."""
        if "build" not in self.scripts or self.repository.settings.build_command:
            return False
        base = self.repository.base
        entry = str([self.manifest.get(key) for key in ("main", "exports", "bin")])
        built = {self.path(folder) for folder in _BUILT.findall(entry)}
        built = {x for x in built if not any(path.startswith(f"{x}/") for path in base)}
        if not built:
            return False
        tests = base.texts(x for x in base if x.endswith(self.suffixes) and self._may_hold_tests(x))
        imported = {_resolved(x, y) for x, text in tests.items() for y in _IMPORTED.findall(text)}
        whole = {_module(self.root), self.manifest.get("name")}
        is_tested_whole = bool(imported & whole)
        return is_tested_whole or any(f"{x}/".startswith(f"{y}/") for x in imported for y in built)

    def run(self, job: Job, shell: Shell) -> Run:
        if job.kind != "loads" and self._needs_building:
            built = shell.build(["npm", "run", "build"])
            if built.status or built.limit:
                return not_loaded(job.targets, built)
        if job.kind == "tests":
            return self.run_tests(job, shell)
        ended = self.start(["node", self.repository.guest("scripts.cjs")], job, shell)
        problem = ended.limit or (error_line(ended.output) if ended.status else None)
        return read_report(job.targets, ended) or Run(problem=problem)

    @abstractmethod
    def run_tests(self, job: Job, shell: Shell) -> Run: ...

    def start(self, words: list[str], job: Job, shell: Shell) -> Output:
        places = {"copy": str(self.repository.copy), "report": str(self.repository.report)}
        request = msgspec.to_builtins(job) | {"action": job.kind, **places}
        return shell.run(words, request, **self.variables)


def _module(path: str) -> str:
    bare = re.sub(r"\.[cm]?[jt]sx?$", "", posixpath.normpath(path))
    return re.sub(r"(?:^|/)index$", "", bare) or "."


def _resolved(path: str, imported: str) -> str:
    is_relative = imported.startswith(".")
    return _module(posixpath.join(posixpath.dirname(path), imported)) if is_relative else imported


def _allows(wanted: str, installed: str | None) -> bool:
    """Only whether it is new enough, and only for the simple ranges."""
    least = re.fullmatch(r"(?:[\^~=]|>=)? *(\d+)\.(\d+)\.(\d+)", wanted)
    if installed is None or least is None:
        return installed is not None
    return [int(x) for x in re.findall(r"\d+", installed)[:3]] >= list(map(int, least.groups()))
