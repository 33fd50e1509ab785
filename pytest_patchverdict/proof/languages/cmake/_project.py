"""CMake and CTest.

Each tree is built in an empty folder, so nothing of another tree can stand in for what it lacks.
Only object files are used again, by their preprocessed source.
"""

import os
import posixpath
import re
import shutil
import uuid
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

import msgspec

from pytest_patchverdict.patch import is_test_path
from pytest_patchverdict.proof._results import (
    PASSED_BY_STATUS,
    Job,
    Run,
    SetupError,
    TestResult,
    digest,
    name_of,
)
from pytest_patchverdict.proof._tree import Tree
from pytest_patchverdict.proof.languages._formats import read_junit
from pytest_patchverdict.proof.languages._language import Language, Output, Repository, Shell
from pytest_patchverdict.proof.languages._reports import error_line, interrupted, not_loaded
from pytest_patchverdict.proof.languages.cmake._lists import with_tests_of
from pytest_patchverdict.proof.sandboxes import Access

_LISTS = "CMakeLists.txt"
_SETTINGS = (_LISTS, ".cmake")
_SOURCES = (".c", ".cc", ".cpp", ".cxx")
_SCRIPTS = (*_SETTINGS, ".sh", ".py", ".pl")
_BUILD = "build-patchverdict"
_MAX_COMPILERS = 4  # at once, within the sandbox's memory
_HAS_TESTS = re.compile(r"(?i)\b(?:add_test|enable_testing|\w+_discover_tests) *\(|\( *CTest\b")
_HOLDS_TESTS = re.compile(r"\bmain *\(|^\s*\w*(?:TEST|Test|SCENARIO)(?!_ASSERT)\w* *\(", re.M)
_OPTION = re.compile(r"(?i)\b(?:cmake_dependent_)?option *\(\s*(\w+)")
_BUILDS_TESTS = re.compile(
    r"(?i)(?!.*(?:disable|skip|without|(?:\b|_)no_))"
    r"(?:(?:\w+_)?(?:build|enable|with)|[a-z\d]+)_?(?:unit_?)?test(?:s|ing)?"
)
_COMPILER_ERROR = re.compile(
    r"^.*(?:: (?:fatal )?error: |undefined reference to |Undefined symbols).*"
    r"|^CMake Error.*(?:\n+ +.*){0,2}",
    re.MULTILINE,
)
_LACKING = re.compile(r"Could (?:NOT|not) find|Download step|Build step for|No CMAKE_\w+_COMPILER")
_SAID = re.compile(r"(?im)^.*\b(?:assert|fail|error|expected)(?!.*\b(?:PASS|OK)\b).*")
_ENDED = re.compile(r"Test +#\d+: (.+?) \.*(?:   Passed|\*\*\*)")
_MARK = b"""#define PATCHVERDICT_TEXT(x) #x
#define PATCHVERDICT_MKDIR(prefix) __asm__(PATCHVERDICT_TEXT(prefix) "mkdir")
extern int patchverdict_mark(const char *, unsigned) PATCHVERDICT_MKDIR(__USER_LABEL_PREFIX__);
#line 1
"""


class _Path(msgspec.Struct):
    path: str


class _Target(msgspec.Struct):
    name: str
    type: str
    sources: list[_Path] = []
    artifacts: list[_Path] = []


class _Test(msgspec.Struct):
    name: str
    command: list[str] = []  # empty where its program was not built
    properties: list[dict[str, Any]] = []

    @property
    def needs(self) -> list[str]:
        return [name for x in self.properties if x["name"] == "DEPENDS" for name in x["value"]]


class CMake(Language):
    """A test's group is a source file of its program. CMakeLists.txt stands for any other test."""

    suffixes = (*_SOURCES, ".h", ".hh", ".hpp", ".hxx", *_SETTINGS)
    manifests = (_LISTS,)
    harness = ("CTest*.cmake", "CTest*.cmake.in")
    probe = 'patchverdict_mark("MARK", 0700);'
    is_built = True
    can_select = True

    @classmethod
    def choose(cls, repository: Repository, root: str) -> Language | None:
        """The outermost folder with a CMakeLists.txt, if it has tests."""
        tree, lists = repository.base.edited(repository.changed), PurePosixPath(root, _LISTS)
        if str(lists) not in tree or any(str(x / _LISTS) in tree for x in lists.parent.parents):
            return None
        project = cls(repository, root)
        return (
            project
            if any(_HAS_TESTS.search(project._settings(x)) for x in (repository.base, tree))
            else None
        )

    @staticmethod
    def with_tests_of(path: str, code: bytes, tests: bytes) -> bytes | None:
        is_mixed = path.endswith(_SETTINGS) and not is_test_path(path)
        return with_tests_of(code, tests) if is_mixed else None

    @staticmethod
    def with_right_imports(source: bytes) -> bytes:
        """A header included first would come before the file's own feature macros."""
        is_probed = b"patchverdict_mark(" in source
        return _MARK + source.removeprefix(b"\xef\xbb\xbf") if is_probed else source

    def is_harness(self, path: str) -> bool:
        is_edited = path in self.repository.base and self.repository.changed.get(path)
        return path.endswith(_SETTINGS) and bool(is_edited or is_test_path(path))

    def lacks_something(self, failure: TestResult, tree: Tree) -> bool:
        return bool(_LACKING.search(failure.error))

    @cached_property
    def access(self) -> Access:
        if not self.repository.sandbox.shares_host:
            return Access()
        if shutil.which("cmake") is None:
            raise SetupError("cmake is not on the PATH")
        variables = {x: os.environ[x] for x in ("CC", "CXX") if x in os.environ}
        names = ("cmake", "ninja", "make", "cc", "c++", *variables.values())
        prefixes = {Path(x).resolve().parents[1] for x in map(shutil.which, names) if x}
        folders = ("bin", "include", "lib", "libexec", "share/cmake*")
        return Access(
            [x for y in prefixes for name in folders for x in y.glob(name)], [], variables
        )

    def test_files(self, tree: Tree, among: Iterable[str]) -> list[str]:
        named = (path for path in among if path.endswith(_SOURCES) and is_test_path(path))
        return [path for path, text in tree.texts(named).items() if _HOLDS_TESTS.search(text)]

    def groups(self, tree: Tree, among: Sequence[str]) -> dict[str, Sequence[str]]:
        scripts = [x for x in self._own(tree, _SCRIPTS) if is_test_path(x)]
        return super().groups(tree, among) | {self.path(_LISTS): scripts}

    def importers(self, source: str, tests: Mapping[str, str]) -> list[str]:
        """Those that include its header. Failing that, any of them may link it."""
        own = [group for group in tests if not self.local(group).startswith("..")]
        include = re.compile(rf"# *include.*\b{re.escape(PurePosixPath(source).stem)}\.")
        return [group for group in own if include.search(tests[group])] or own

    def run(self, job: Job, shell: Shell) -> Run:
        names = [f"{x}::loads" for x in job.targets] if job.kind == "loads" else job.targets
        ended = shell.build(self._step("configure", self._checks(shell.tree), *self._options))
        if ended.status or ended.limit:
            # Settings that we pieced together may be at fault, which must not count as a red test.
            is_red = job.kind == "loads" or "Cannot find source file" in ended.output
            return _not_built(names, ended) if is_red else Run(problem=ended.limit or _error(ended))
        built = self._build(shell)
        if built.limit or (built.status and job.kind == "loads"):
            return _not_built(names, built)
        tests, targets = self._describe(shell)
        if job.kind == "loads":
            used = [x for x in job.targets if not x.endswith(_SOURCES) or self._users(x, targets)]
            return Run(
                tests={f"{x}::loads": TestResult("passed") for x in used}, finished=set(used)
            )
        result = Run()
        programs = [x for x in targets if x.type == "EXECUTABLE" and self._homes(x, shell.tree)]
        if built.status or not all(test.command for test in tests):
            result = self._build_each(job, programs, shell)
            tests, _ = self._describe(shell)
        files = {
            test.name: self._files_of(test, programs, shell.tree)
            for test in tests
            if test.command or not (built.status or result.tests)
        }
        result.add(self._test(job, tests, files, shell))
        for name in result.having("failed") if built.status else ():
            if name.startswith(self.path(_LISTS)):  # it may call any program that is missing
                result.tests |= _not_built([name], built).tests
        return result

    def _test(self, job: Job, tests: list[_Test], files: dict[str, list[str]], shell: Shell) -> Run:
        homes = {name: paths[0] for name, paths in files.items()}
        wanted = {x for x in files if job.is_whole or not set(job.targets).isdisjoint(files[x])}
        wanted &= set(map(name_of, job.only)) or wanted
        while more := {x for test in tests if test.name in wanted for x in test.needs} - wanted:
            wanted |= more
        numbers = [str(n) for n, test in enumerate(tests, 1) if test.name in wanted]
        if not numbers:
            return Run(finished=set(job.targets))
        chosen = ["-I", ",".join(["0,0,0", *numbers])] if len(numbers) < len(tests) else []
        report = ["--output-junit", str(self.repository.report), "--test-output-size-failed=50000"]
        ended = shell.run(["ctest", "--test-dir", _BUILD, *report, *chosen])
        result = Run(output=ended.output)
        for name, test in read_junit("", ended.report).items():
            if name_of(name) in homes:
                result.tests[f"{homes[name_of(name)]}{name}"] = _with_reason(test)
        if ended.limit or not result.tests:
            over = {x[1]: x[0].endswith("Passed") for x in _ENDED.finditer(ended.output)}
            result.tests |= {f"{homes[x]}::{x}": PASSED_BY_STATUS for x in homes if over.get(x)}
            last = re.findall(r"Start +\d+: (.*)", ended.output)[-1:]
            running = next((f"{homes[x]}::{x}" for x in last if x in homes and x not in over), None)
            return interrupted(result, running, ended)
        result.finished = set(job.targets)
        return result

    def _step(self, step: str, *words: str) -> list[str]:
        return ["/bin/sh", self.repository.guest("cmake.sh"), step, _BUILD, *words]

    def _build(self, shell: Shell, *words: str) -> Output:
        return shell.build(
            self._step("build", f"-j{min(os.cpu_count() or 1, _MAX_COMPILERS)}", *words)
        )

    def _build_each(self, job: Job, programs: list[_Target], shell: Shell) -> Run:
        """To lay an error at its own program's door, and for those that `all` leaves out."""
        result = Run()
        for program in programs:
            homes = self._homes(program, shell.tree)
            if not set(job.targets).isdisjoint(homes):
                ended = self._build(shell, "--target", program.name)
                result.add(_not_built(homes, ended) if ended.status or ended.limit else Run())
        return result

    def _describe(self, shell: Shell) -> tuple[list[_Test], list[_Target]]:
        ended = shell.run(self._step("describe", str(self.repository.report)))
        try:
            listed, *targets = msgspec.json.decode(ended.report, type=list[dict[str, Any]])
            return msgspec.convert(
                (listed.get("tests", []), targets), tuple[list[_Test], list[_Target]]
            )
        except (msgspec.DecodeError, ValueError):
            raise SetupError(ended.limit or f"CTest listed no tests ({_error(ended)})") from None

    def _users(self, path: str, targets: list[_Target]) -> list[_Target]:
        return [x for x in targets if any(self.path(source.path) == path for source in x.sources)]

    def _homes(self, program: _Target, tree: Tree) -> list[str]:
        """A test keeps its group from tree to tree, so files of the base commit come first."""
        base, changed = self.repository.base, self.repository.changed
        files = self.test_files(tree, (self.path(source.path) for source in program.sources))
        return sorted(files, key=lambda path: (path not in base, path not in changed, path))

    def _files_of(self, test: _Test, programs: list[_Target], tree: Tree) -> list[str]:
        """Those that may hold it. The first is its group."""
        words = {posixpath.basename(word) for word in test.command}
        used = (
            x for x in programs if any(posixpath.basename(y.path) in words for y in x.artifacts)
        )
        files = next((self._homes(program, tree) for program in used), [self.path(_LISTS)])
        parts = [rf"\b{re.escape(part)}\b" for part in re.split(r"[./]", test.name)]
        named = [x for x in files if all(re.search(part, tree.text(x)) for part in parts)]
        return named if len(named) == 1 and len(parts) > 1 else files

    def _own(self, tree: Tree, suffixes: tuple[str, ...]) -> list[str]:
        return [x for x in tree if x.endswith(suffixes) and not self.local(x).startswith("..")]

    def _settings(self, tree: Tree) -> str:
        return "\n".join(tree.texts(self._own(tree, _SETTINGS)).values())

    def _checks(self, tree: Tree) -> str:
        """Checks of the compiler hold within one proof, for equal settings."""
        settings = self._settings(tree)
        sees_project = "CMAKE_REQUIRED_INCLUDES" in settings
        changed = [tree.content(path) for path in self.repository.changed if sees_project]
        return f"{self._cache}/{digest(self._proof, settings, changed)}"

    @cached_property
    def _proof(self) -> str:
        return uuid.uuid4().hex

    @property
    def _cache(self) -> str:
        return f"{self.repository.inside}/cache/cmake"

    @cached_property
    def _options(self) -> list[str]:
        """Tests are turned on, and so are the options that the user's own build has on."""
        declared = set(_OPTION.findall(self._settings(self.repository.base)))
        chosen = set(filter(_BUILDS_TESTS.fullmatch, declared))
        for top in self.repository.work_trees:
            for path in sorted((top / self.root).glob("*/CMakeCache.txt"))[:1]:
                with suppress(OSError):
                    text = path.read_text(errors="replace")
                    chosen |= self._off_by_default.intersection(
                        re.findall(r"(?m)^(\w+):BOOL=ON$", text)
                    )
        launcher = f"/bin/sh;{self.repository.guest('compile.sh')};{self._cache}"
        launchers = [
            f"-DCMAKE_{language}_COMPILER_LAUNCHER={launcher}" for language in ("C", "CXX")
        ]
        return [*launchers, *(f"-D{name}=ON" for name in sorted(chosen))]

    @property
    def _off_by_default(self) -> set[str]:
        """As the patch leaves them too, or the user's build would decide what it changes."""
        base = self.repository.base
        option = re.compile(r'(?i)\boption *\(\s*(\w+)\s+"[^"]*"\s*(?:OFF\s*)?\)')
        trees = base, base.edited(self.repository.changed)
        return set.intersection(*(set(option.findall(self._settings(tree))) for tree in trees))


def _with_reason(test: TestResult) -> TestResult:
    if test.status != "failed":
        return PASSED_BY_STATUS if test.status == "passed" else test
    said = _SAID.search(test.detail)
    error = said[0].strip() if said else "its program failed"
    return msgspec.structs.replace(test, error=error)


def _error(ended: Output) -> str:
    found = _COMPILER_ERROR.search(ended.output)
    return " ".join(found[0].split()) if found else error_line(ended.output)


def _not_built(names: Sequence[str], ended: Output) -> Run:
    result = not_loaded(names, ended)
    detail = (
        ended.output[found.start() :] if (found := _COMPILER_ERROR.search(ended.output)) else ""
    )
    failure = TestResult("failed", "load", _error(ended), detail or ended.output)
    result.tests = dict.fromkeys(result.tests, failure)
    return result
