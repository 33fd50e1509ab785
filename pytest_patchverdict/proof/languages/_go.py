"""`go test`, read from its JSON events."""

import posixpath
import re
import shutil
import subprocess
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import msgspec

from pytest_patchverdict.proof._results import Job, Run, SetupError, Status, TestResult, name_of
from pytest_patchverdict.proof._tree import Blob, Edits, Tree
from pytest_patchverdict.proof.languages._language import Checker, Language, Output, Shell
from pytest_patchverdict.proof.languages._reports import code_blocks, interrupted, not_loaded
from pytest_patchverdict.proof.sandboxes import TIMED_OUT, Access

_TEST_FUNCTION = re.compile(r"^func ((?:Test|Example|Fuzz)\w*)\(", re.MULTILINE)
_COMPILER_ERROR = re.compile(r"^\S*\.go:\d+:\d+: .*", re.MULTILINE)
_SAID = re.compile(r"^panic: .*|^\s+\S+\.go:\d+: .*(?:\n\s{8}.*){0,3}", re.MULTILINE)
_IGNORED = re.compile(r"(?:^|/)(?:testdata|vendor|[_.][^/]*)/")
_IMPORT = re.compile(rb'^([ \t]*(?:import +)?)(?:([\w.]+) +)?"([^"\n]+)"', re.MULTILINE)
_LACKING = re.compile(r"GOPROXY=off|missing go\.sum|no required module provides package \w+\.")
_BEFORE_1_14 = re.compile(r"(?m)^go 1\.(?:\d|1[0-3])\b")
_PANIC = re.compile(r"^panic: ", re.MULTILINE)
_TEST = ("go", "test", "-json", "-count=1")
_MAX_PATTERN = 100_000  # within what one argument may hold
_USERS_SETTINGS = ("GOFLAGS", "GOEXPERIMENT", "CGO_ENABLED", "CC", "CXX")
_STATUSES: dict[str, Status] = {"pass": "passed", "skip": "skipped"}
# Each tree has its own packages, so they are found from the files that it has.
_VET = 'for file; do shift; set -- "$@" "./$(dirname "$file")"; done; exec go vet "$@"'
_NOT_FOR_HERE = re.compile(r"build constraints exclude all|no (?:non-test )?Go files")


class _GoEvent(msgspec.Struct, rename="pascal"):
    action: str
    package: str = ""
    test: str = ""
    output: str = ""


class Go(Language):
    suffixes = (".go",)
    manifests = ("go.mod",)
    ignored = (r"go\.work(?:\.sum)?", "vendor/")
    probe = 'patchverdictos.Mkdir("MARK", 0700);'
    is_built = True
    can_select = True

    @staticmethod
    def with_right_imports(source: bytes) -> bytes:
        """Go refuses an import that nothing uses."""

        def used_or_blank(found: re.Match[bytes]) -> bytes:
            name = found[2] or re.sub(rb"(?:/v\d+|\.v\d+)$", b"", found[3]).rpartition(b"/")[2]
            is_used = name in (b"_", b".") or not name.isalnum() or name + b"." in source
            return found[0] if is_used else b'%s_ "%s"' % (found[1], found[3])

        top = re.search(rb"^(?:func|type|var|const)\b|\Z", source, re.MULTILINE)
        end = top.start() if top else 0
        source = _IMPORT.sub(used_or_blank, source[:end]) + source[end:]
        if b"patchverdictos." not in source:
            return source
        return re.sub(rb"(?m)^package \w+", rb'\g<0>; import patchverdictos "os"', source, count=1)

    @classmethod
    def new_test_path(cls, near: str, label: str) -> str:
        return posixpath.join(posixpath.dirname(near), f"{label}_test.go")

    def lacks_something(self, failure: TestResult, tree: Tree) -> bool:
        return bool(_LACKING.search(failure.error))

    def checkers(self, paths: Sequence[str]) -> Iterator[Checker]:
        """`go vet` needs no settings, and `go test` runs only a part of it."""
        changed = [x for x in paths if not _IGNORED.search(self.local(x))]
        folders = set(map(posixpath.dirname, changed))
        old = {posixpath.dirname(x): x for x in self.repository.base if x.endswith(".go")}
        files = [*changed, *(old[folder] for folder in sorted(folders & old.keys()))]
        if files:
            yield Checker("go vet", ["/bin/sh", "-c", _VET, "sh"], files)

    def snippets(self, issue: str) -> list[tuple[Job, Edits]]:
        programs = [block for block in code_blocks(issue) if "func main(" in block][:2]
        texts = (x if "package main" in x else f"package main\n{x}" for x in programs)
        paths = {self.path(f"from_the_issue_{n}/main.go"): x for n, x in enumerate(texts, 1)}
        return [(Job(kind="script", targets=(x,)), {x: Blob(y.encode())}) for x, y in paths.items()]

    @cached_property
    def access(self) -> Access:
        cache = self.repository.inside / "cache"
        variables = {"GOCACHE": f"{cache}/go", "GOPROXY": "off"}
        variables |= {} if self.file("go.mod") else {"GO111MODULE": "off"}
        # Go itself uses a vendor folder only where go.mod asks for 1.14 or later.
        flags = (
            "-mod=vendor"
            if self.file("vendor/modules.txt") and _BEFORE_1_14.search(self.file("go.mod"))
            else ""
        )
        if not self.repository.sandbox.shares_host:
            return Access(variables=variables | ({"GOFLAGS": flags} if flags else {}))
        if shutil.which("go") is None:
            raise SetupError("go is not on the PATH")
        names = ["GOROOT", "GOMODCACHE", "GOCACHE", *_USERS_SETTINGS]
        asked = subprocess.run(["go", "env", *names], cwd="/", capture_output=True, text=True)
        if asked.returncode:
            raise SetupError(f"`go env` failed: {asked.stderr.strip()}")
        root, modules, built, *chosen = asked.stdout.split("\n")[: len(names)]
        self._seed(Path(built))
        variables |= {"GOMODCACHE": modules, **dict(zip(_USERS_SETTINGS, chosen, strict=True))}
        variables["GOFLAGS"] = f"{flags} {variables['GOFLAGS']}".strip()
        mounts = [Path(root), Path(modules), Path(modules).parent / "sumdb", Path(built)]
        return Access(mounts, [Path(root, "bin")], variables)

    def _seed(self, built: Path) -> None:
        """Go must write to its build cache, so ours starts as links into the user's."""
        ours = self.repository.cache / "go"
        if not (self.repository.cache.is_symlink() or ours.is_symlink() or ours.exists()):
            for entry in built.glob("??/*-[ad]"):
                if entry.is_file():
                    (ours / entry.parent.name).mkdir(parents=True, exist_ok=True)
                    (ours / entry.relative_to(built)).symlink_to(entry)

    def test_files(self, tree: Tree, among: Iterable[str]) -> list[str]:
        named = (x for x in among if x.endswith("_test.go") and not _IGNORED.search(self.local(x)))
        return [path for path, text in tree.texts(named).items() if _TEST_FUNCTION.search(text)]

    def importers(self, source: str, tests: Mapping[str, str]) -> list[str]:
        name, folder = self._as_imported(source), posixpath.dirname(source)
        beside = [path for path in tests if posixpath.dirname(path) == folder]
        return beside or [path for path, text in tests.items() if name in text]

    def dependants(self, sources: Sequence[str], tree: Tree) -> list[str]:
        names = set(map(self._as_imported, sources))
        tested = {posixpath.dirname(path) for path in tree if path.endswith("_test.go")}
        untested = (x for x in tree if x.endswith(".go") and posixpath.dirname(x) not in tested)
        texts = tree.texts(path for path in untested if not _IGNORED.search(path))
        return [path for path, text in texts.items() if any(name in text for name in names)]

    def _as_imported(self, source: str) -> str:
        module = re.search(
            r'^module +"?([^\s"]+)', self.repository.base.text(self.path("go.mod")), re.M
        )
        folder = self.local(posixpath.dirname(source))
        return '"' + posixpath.normpath(f"{module[1] if module else ''}/{folder}") + '"'

    def run(self, job: Job, shell: Shell) -> Run:
        packages = defaultdict(list)
        for path in job.targets:
            if not _IGNORED.search(self.local(path)):
                packages[f"./{self.local(posixpath.dirname(path))}"].append(path)
        result = Run()
        if job.kind == "tests" and packages:
            shell.build(["go", "list", "-e", "-export", "-deps", "-test", *packages])
            result = self._test_together(packages, job, shell) if len(packages) > 1 else result
        elif job.kind == "loads" and len(packages) > 1:
            ended = shell.build(["go", "build", "-o", "/dev/null", *packages])
            files = [x for y in packages.values() for x in y if not (ended.status or ended.limit)]
            result = Run(
                tests={f"{x}::loads": TestResult("passed") for x in files}, finished={*files}
            )
        for package, files in packages.items():
            if not result.finished.issuperset(files) and result.problem != TIMED_OUT:
                action = self._test if job.kind == "tests" else self._build
                result.add(action(package, files, job, shell))
        return result

    def _test_together(self, packages: dict[str, list[str]], job: Job, shell: Shell) -> Run:
        """A package that does not build or end by itself is left to be run alone."""
        homes = {package: _homes(files, shell.tree) for package, files in packages.items()}
        names = sorted({name for each in homes.values() for name in _wanted(job, each)})
        pattern = _pattern(names)
        chosen = [] if job.is_whole or len(pattern) > _MAX_PATTERN else ["-run", pattern]
        ended = shell.run([*_TEST, *chosen, *packages])
        events = defaultdict(list)
        for event in _events(ended):
            events[f'"{event.package}"'].append(event)
        result = Run(output=ended.output, problem=ended.limit if ended.limit == TIMED_OUT else None)
        for package, files in packages.items():
            own = events[self._as_imported(files[0])]
            ran, running, output = _read_events(own, homes[package])
            last = own[-1].action if own and not own[-1].test else None
            is_over = last == "pass" or (last == "fail" and ran.having("failed"))
            if is_over and not running and not _PANIC.search(output):
                result.add(ran).finished.update(files)
            elif result.problem and running:
                interrupted(result.add(ran), running, ended)
        return result

    def _build(self, package: str, files: list[str], job: Job, shell: Shell) -> Run:
        ended = shell.build(["go", "build", "-o", "/dev/null", package])
        if ended.limit or _NOT_FOR_HERE.search(ended.output):
            return Run(problem=ended.limit)
        result = _compiler_failure(ended) if ended.status else TestResult("passed")
        if job.kind == "loads" or ended.status:
            names = [f"{path}::loads" if job.kind == "loads" else path for path in files]
            return Run(tests=dict.fromkeys(names, result), finished=set(files))
        ended = shell.run(["go", "run", package])
        if ended.status:
            result = TestResult("failed", "exception", _said(ended.output), ended.output)
        tests = {} if ended.limit else {files[0]: result}
        return Run(tests=tests, output=ended.output, problem=ended.limit)

    def _test(self, package: str, files: list[str], job: Job, shell: Shell) -> Run:
        homes = _homes(files, shell.tree)
        waiting, result = _wanted(job, homes), Run()
        while waiting:  # a panic ends the package's run, and the other tests get another
            ended = shell.run([*_TEST, "-run", _pattern(waiting), package])
            ran, running, output = _read_events(_events(ended), homes)
            whole = Output(ended.status, output, ended.limit)
            if not ran.tests and not running and (ended.status or ended.limit):
                result.add(self._not_built(files, whole))
                return result
            result.add(ran)
            if running or ended.limit or (ended.status and not ran.having("failed")):
                return interrupted(result, running, whole)
            has_panicked = _PANIC.search(output)
            left = [x for x in waiting if has_panicked and f"{homes[x]}::{x}" not in ran.tests]
            waiting = left if left != waiting else []
        result.finished = set(files)
        return result

    def _not_built(self, files: list[str], ended: Output) -> Run:
        if _NOT_FOR_HERE.search(ended.output):
            return Run(finished=set(files))
        result = not_loaded(files, ended)
        result.tests = dict.fromkeys(result.tests, _compiler_failure(ended))
        return result


def _homes(files: Sequence[str], tree: Tree) -> dict[str, str]:
    """The file of each test function."""
    return {name: path for path in files for name in _TEST_FUNCTION.findall(tree.text(path))}


def _wanted(job: Job, homes: dict[str, str]) -> list[str]:
    return sorted({name_of(test).partition("/")[0] for test in job.only} & homes.keys() or homes)


def _pattern(names: Sequence[str]) -> str:
    return f"^({'|'.join(names)})$"


def _compiler_failure(ended: Output) -> TestResult:
    errors = _COMPILER_ERROR.findall(ended.output) or [_said(ended.output)]
    is_syntax = re.search(r"syntax error|: expected '", errors[0])
    return TestResult("failed", "syntax" if is_syntax else "load", errors[0], ended.output)


def _said(output: str) -> str:
    found = _SAID.findall(output)
    lines = [
        line for line in output.splitlines() if line.strip() and line[:3] not in ("===", "---")
    ]
    panics = [line for line in found if line.startswith("panic")]
    return " ".join((panics or found or [" ".join(lines[:6])])[0].split())


def _events(ended: Output) -> Iterator[_GoEvent]:
    for line in ended.output.split("\n"):
        event = _GoEvent("output", output=f"{line}\n")
        with suppress(msgspec.DecodeError):
            event = msgspec.json.decode(line, type=_GoEvent)
        yield event


def _read_events(events: Iterable[_GoEvent], homes: dict[str, str]) -> tuple[Run, str | None, str]:
    """The results, the test that never ended, and all that was printed."""
    result, printed = Run(), []
    outputs: dict[str, list[str]] = defaultdict(list)
    running: dict[str, None] = {}
    for event in events:
        printed.append(event.output)
        if (home := homes.get(event.test.partition("/")[0])) is None:
            continue
        name = f"{home}::{event.test}"
        outputs[name].append(event.output)
        if event.action in ("run", "cont"):
            running[name] = None
        elif event.action in ("pass", "skip", "fail", "pause"):
            running.pop(name, None)
        if event.action in ("pass", "skip", "fail"):
            result.tests[name] = TestResult(_STATUSES.get(event.action, "failed"))
    failed = result.having("failed")
    for name in failed:
        family = [x for x in outputs if f"{x}/".startswith(f"{name}/") or name.startswith(f"{x}/")]
        text = "".join(outputs[name]) + "".join("".join(outputs[x]) for x in family if x != name)
        is_panic = "\npanic: " in text
        result.tests[name] = TestResult(
            "failed", "exception" if is_panic else "assertion", _said(text), text
        )
    result.output = "".join(printed)
    has_crashed = not any(result.tests[name].cause == "exception" for name in failed)
    return result, next(reversed(running), None) if has_crashed else None, result.output
