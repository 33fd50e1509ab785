"""Maven and Gradle, offline, read from their JUnit reports."""

import os
import posixpath
import re
import shutil
from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath

from pytest_patchverdict.patch import is_test_path
from pytest_patchverdict.proof._results import Job, Run, SetupError, TestResult
from pytest_patchverdict.proof._tree import Tree
from pytest_patchverdict.proof.languages._formats import read_junit
from pytest_patchverdict.proof.languages._language import Language, Output, Repository, Shell
from pytest_patchverdict.proof.languages._mixing import mixed
from pytest_patchverdict.proof.languages._reports import COLOUR, interrupted, not_loaded
from pytest_patchverdict.proof.sandboxes import Access

_GRADLE_FILES = ("settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts")
_HOLDS_TESTS = re.compile(r"@(?:\w+\.)*\w*Test\w*\b|\bextends \w*Test")
_PACKAGE = re.compile(r"^\s*package +([\w.]+)", re.MULTILINE)
_CLASS = re.compile(r'<testsuite [^>]*?\bname="([^"$]*)|<testcase [^>]*?\bclassname="([^"$]*)')
_COMPILER_ERROR = re.compile(
    r"(\S+\.java):(?:\[(\d+),\d+\]|(\d+): error:) (.*)(?:(?:\n.*){0,2}?\n.*?(symbol: .*))?"
)
_FAILURE = re.compile(r"^\[(?:ERROR|FATAL)\] (\w.*)|What went wrong:\n(.*(?:\n *> .*)*)", re.M)
_LACKING = re.compile(r"offline mode|could not be resolved|Could not resolve|No cached version")
_POM_PIECE = re.compile(rb"(?s)\s*<(dependency|plugin)>.*?</\1>|\s*<[^<]*|.+?")
_POM_TESTS = re.compile(rb"<scope>test<|surefire|failsafe|<skipTests>|<maven\.test\.")
_GRADLE_PIECE = re.compile(
    rb"(?ms)^(?:test\b|tasks\b[^\n]*[Tt]est)[^\n]*\{\s*$.*?^\}\n|[^\n]*\n|.+"
)
_GRADLE_TESTS = re.compile(rb"\s*(?:test|tasks\b.*[Tt]est)")
_QUICK_START = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


class Java(Language):
    """The outermost build is the project, since its modules need each other."""

    suffixes = (".java", "pom.xml", *_GRADLE_FILES)
    manifests = ("pom.xml", *_GRADLE_FILES)
    harness = ("junit-platform.properties", "testng.xml", ".mvn/maven.config")
    probe = 'new java.io.File("MARK").mkdir();'
    is_built = True

    @classmethod
    def choose(cls, repository: Repository, root: str) -> Language | None:
        for kind, names in ((Maven, ("pom.xml",)), (Gradle, _GRADLE_FILES)):
            folders = [PurePosixPath(root), *PurePosixPath(root).parents]
            if builds := [x for x in folders if any(str(x / y) in repository.base for y in names)]:
                return kind(repository, root) if builds == folders[:1] else None
        return None

    @staticmethod
    def with_tests_of(path: str, code: bytes, tests: bytes) -> bytes | None:
        if posixpath.basename(path) not in Java.manifests or is_test_path(path):
            return None
        is_pom = path.endswith(".xml")
        piece, is_test = (
            (_POM_PIECE, _POM_TESTS.search) if is_pom else (_GRADLE_PIECE, _GRADLE_TESTS.match)
        )
        ours, theirs = ([x[0] for x in piece.finditer(text)] for text in (code, tests))
        return mixed(ours, theirs, is_test)

    @classmethod
    def new_test_path(cls, near: str, label: str) -> str:
        folder = posixpath.dirname(re.sub(r"(^|/)src/main/", r"\1src/test/", near))
        return posixpath.join(folder, f"{label.title().replace('_', '')}Test.java")

    def is_harness(self, path: str) -> bool:
        is_edited = path in self.repository.base and self.repository.changed.get(path)
        return path.endswith(self.manifests) and bool(is_edited)

    def lacks_something(self, failure: TestResult, tree: Tree) -> bool:
        return bool(_LACKING.search(failure.error))

    def test_files(self, tree: Tree, among: Iterable[str]) -> list[str]:
        texts = tree.texts(
            x for x in among if x.endswith(".java") and is_test_path(x) and "/resources/" not in x
        )
        return [
            path
            for path, text in texts.items()
            if _HOLDS_TESTS.search(text) and not path.endswith(("IT.java", "ITCase.java"))
            if f"abstract class {PurePosixPath(path).stem}" not in text
        ]

    def importers(self, source: str, tests: Mapping[str, str]) -> list[str]:
        name = re.compile(rf"\b{re.escape(PurePosixPath(source).stem)}\b")
        return [path for path, text in tests.items() if name.search(text)]

    @abstractmethod
    def _compile(self) -> list[str]: ...

    @abstractmethod
    def _test(self, classes: Sequence[str]) -> list[str]:
        """Without classes, the whole suite."""

    def run(self, job: Job, shell: Shell) -> Run:
        built = shell.build(self._compile())
        names = [f"{x}::loads" for x in job.targets] if job.kind == "loads" else job.targets
        if built.status or built.limit:
            result = not_loaded(names, built)
            failure = TestResult("failed", "load", _error(built), built.output)
            result.tests = dict.fromkeys(result.tests, failure)
            return result
        if job.kind == "loads":
            compiled = (x for x in names if "/src/main/java/" in f"/{x}")
            return Run(
                tests=dict.fromkeys(compiled, TestResult("passed")), finished=set(job.targets)
            )
        homes = {_class_of(path, shell.tree): path for path in job.targets}
        ended = shell.run(self._test([] if job.is_whole else list(homes)))
        result = Run(output=ended.output)
        for report in shell.written(".xml"):
            named = (x for pair in _CLASS.findall(report) for x in pair if x in homes)
            if name := next(named, None):
                for test, outcome in read_junit(homes[name], report).items():
                    result.tests[test.replace(f"::{name}.", "::").replace("()", "")] = outcome
                result.finished.add(homes[name])
        if ended.status or ended.limit:
            crashed = re.search(r"Crashed tests:\s+\[ERROR\] ([\w.]+)", ended.output)
            running = homes.get(crashed[1]) if crashed else None
            return interrupted(result, running, ended._replace(output=_error(ended)))
        result.finished = set(job.targets)
        return result

    def _toolchain(self, program: str | Path | None, cache: Path, **variables: str) -> Access:
        java = shutil.which("java", path=os.environ.get("JAVA_HOME", "") + "/bin") or shutil.which(
            "java"
        )
        if java is None or program is None:
            raise SetupError(f"{type(self).__name__ if java else 'java'} is not on the PATH")
        home, tool = (Path(x).resolve().parents[1] for x in (java, program))
        variables["JAVA_HOME"] = str(home)
        return Access([home, tool, cache], [tool / "bin", home / "bin"], variables)


class Maven(Java):
    @cached_property
    def access(self) -> Access:
        if not self.repository.sandbox.shares_host:
            return Access()
        # Not the settings beside it, which hold passwords.
        store = (Path.home() / ".m2/repository").resolve()
        options = f"{_QUICK_START} -Dmaven.repo.local={store}"
        return self._toolchain(
            shutil.which("mvn") or _wrapped(".m2", "*", "mvn"), store, MAVEN_OPTS=options
        )

    def _compile(self) -> list[str]:
        return [*_MAVEN, "test-compile"]

    def _test(self, classes: Sequence[str]) -> list[str]:
        patterns = ",".join(f"{name},{name}$*" for name in classes)
        chosen = [
            f"-Dtest={patterns}",
            "-Dsurefire.failIfNoSpecifiedTests=false",
            "-DfailIfNoTests=false",
        ]
        return [*_MAVEN, "test", "-Dmaven.test.failure.ignore=true", *(chosen if classes else ())]


class Gradle(Java):
    @cached_property
    def access(self) -> Access:
        if not self.repository.sandbox.shares_host:
            return Access()
        wanted = re.search(
            r"gradle-[\w.]+-(?:bin|all)", self.file("gradle/wrapper/gradle-wrapper.properties")
        )
        program = (wanted and _wrapped(".gradle", wanted[0], "gradle")) or shutil.which("gradle")
        caches = Path(os.environ.get("GRADLE_USER_HOME") or Path.home() / ".gradle", "caches")
        home = f"{self.repository.inside}/cache/gradle"
        return self._toolchain(
            program, caches / "modules-2", GRADLE_USER_HOME=home, GRADLE_RO_DEP_CACHE=str(caches)
        )

    def _compile(self) -> list[str]:
        return [*_GRADLE, "testClasses"]

    def _test(self, classes: Sequence[str]) -> list[str]:
        chosen = (word for name in classes for word in ("--tests", name))
        return [*_GRADLE, "--init-script", self.repository.guest("tests.gradle"), "test", *chosen]


_MAVEN = (
    "mvn",
    "--offline",
    "--batch-mode",
    "--quiet",
    "-Daether.enhancedLocalRepository.trackingFilename=none",
)
_GRADLE = ("gradle", "--offline", "--no-daemon", "--quiet")


def _wrapped(folder: str, version: str, name: str) -> Path | None:
    """The program that a project's wrapper has downloaded."""
    return max(Path.home().glob(f"{folder}/wrapper/dists/{version}/**/bin/{name}"), default=None)


def _class_of(path: str, tree: Tree) -> str:
    return ".".join([*_PACKAGE.findall(tree.text(path))[:1], PurePosixPath(path).stem])


def _error(ended: Output) -> str:
    output = COLOUR.sub("", ended.output)
    if found := _COMPILER_ERROR.search(output):
        said = f"{found[1]}:{found[2] or found[3]}: {found[4]} {found[5] or ''}"
    else:
        said = "".join(next(iter(_FAILURE.findall(output)), output[-200:]))
    return " ".join(said.split())
