"""`cargo test`, one target at a time. Stable Rust has only text to read."""

import os
import posixpath
import re
import shutil
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from pytest_patchverdict.patch import is_test_path
from pytest_patchverdict.proof._results import Job, Run, SetupError, TestResult, name_of
from pytest_patchverdict.proof._tree import Blob, Edits, Tree
from pytest_patchverdict.proof.languages._language import Checker, Language, Output, Shell
from pytest_patchverdict.proof.languages._reports import (
    code_blocks,
    error_line,
    interrupted,
    not_loaded,
    unique,
)
from pytest_patchverdict.proof.languages.rust._crates import Crates, with_test_settings_of
from pytest_patchverdict.proof.languages.rust._inline_tests import with_tests_of
from pytest_patchverdict.proof.sandboxes import Access

_DOCUMENTATION = " (documentation)"  # after a library's root file, stands for its doctests
_HOLDS_TESTS = re.compile(r"#\[(?:\w+::)*\w*test\w*\b|\b\w*test\w*! *[({]")
_HOLDS_EXAMPLES = re.compile(r"```|\bdoc *= *include_str!")
_GATED_TEST = re.compile(r"(?:^[ \t]*#\[.*\n)*^[ \t]*#\[[\w:]*test\b.*\n(?:[ \t]*#.*\n)*.*", re.M)
_GATED_FILE = re.compile(r"^#!\[cfg\(.*", re.MULTILINE)
_FEATURE = re.compile(r'\bfeature *= *"([\w-]+)"')
_RESULT = re.compile(r"^test (.+?)(?: - should panic)? \.\.\. (?:(ok|FAILED|ignored)\b)?", re.M)
_FAILURE = re.compile(r"^---- (.+?) stdout ----\n(.*?)(?=^---- |^failures:$)", re.M | re.S)
_PANIC = re.compile(r"panicked at (.*(?:\n(?!note: |stack back).+){0,3})")
_PARSER_ERROR = re.compile(r"error: (?:expected |unexpected |.*(?:unclosed|closing) delimiter)")
_NOT_FOR_HERE = re.compile(r"requires the features|no (?:test|library) targets? (?:named|found)")
_LACKING = re.compile(r"--offline|no matching package|failed to (?:get|download|load source)")
_SETTINGS = re.compile(r"(?i)\.(?:toml|ya?ml)$|(?:^|/)(?:makefile|justfile)$")
_CLIPPY_CALL = re.compile(r"(?m)^[^#\n]*\bcargo (?:\+\S+ )?clippy\b([^\n&|;]*)")
_CLIPPY_FLAG = re.compile(
    r"--(?:all-targets|all-features|no-default-features|tests|examples|benches|bins|lib)\b"
)
_LINT_LEVEL = re.compile(r"(?:^|\s)(-[ADWF]|--(?:allow|deny|warn|forbid))[ =]*([\w:-]+)")
_Target = tuple[tuple[str, ...], str]  # how Cargo is asked for it, and its root file


class Rust(Language):
    suffixes = (".rs",)
    manifests = ("Cargo.toml",)
    harness = (".cargo/config", ".cargo/config.toml")
    ignored = (r"Cargo\.lock", r"\.cargo/config(?:\.toml)?")
    probe = 'let _ = { extern crate std as probe; probe::fs::create_dir("MARK") };'
    is_built = True
    can_select = True

    @staticmethod
    def with_tests_of(path: str, code: bytes, tests: bytes) -> bytes | None:
        if posixpath.basename(path) == "Cargo.toml" and not is_test_path(path):
            return with_test_settings_of(code, tests)
        is_mixed = path.endswith(".rs") and not is_test_path(path)
        return with_tests_of(code, tests) if is_mixed else None

    @classmethod
    def new_test_path(cls, near: str, label: str) -> str:
        """Only the crate's tests folder needs no `mod` line."""
        crate = re.sub(r"(?:^|/)(?:src|tests)(?:/.*)?$", "", posixpath.dirname(near))
        return posixpath.join(crate, "tests", f"{label}.rs")

    def lacks_something(self, failure: TestResult, tree: Tree) -> bool:
        return bool(_LACKING.search(failure.error))

    def checkers(self, paths: Sequence[str]) -> Iterator[Checker]:
        """With the flags of the project's own call. Settings alone make every warning count."""
        base = self.repository.base
        texts = base.texts(filter(_SETTINGS.search, base))
        calls = (call for text in texts.values() for call in _CLIPPY_CALL.findall(text))
        if any("clippy" in path + text for path, text in texts.items()):
            own, _, lints = next(calls, " -- -Dwarnings").partition(" -- ")
            flags = _CLIPPY_FLAG.findall(own)
            levels = [word for level in _LINT_LEVEL.findall(lints) for word in level]
            words = ["cargo", "clippy", "--quiet", "--no-deps", "--message-format=short", *flags]
            yield Checker(
                "Clippy", [*words, "--", *levels], settings=("*clippy.toml",), lines=self._errors
            )

    def _errors(self, output: str) -> str:
        """Cargo gives paths from the workspace's root."""
        errors = re.findall(r"(?m)^\S+: error.*", output)
        folders = [PurePosixPath(self.root), *PurePosixPath(self.root).parents]
        base = self.repository.base
        top = next(
            (x for x in folders if "[workspace" in base.text(str(x / "Cargo.toml"))), folders[0]
        )
        return "\n".join(f"{self.local(str(top))}/{line}" for line in errors) or output

    def snippets(self, issue: str) -> list[tuple[Job, Edits]]:
        programs = [block for block in code_blocks(issue) if ";" in block][:2]
        texts = (x if "fn main(" in x else f"fn main() {{\n{x}\n}}" for x in programs)
        paths = {self.path(f"examples/from_the_issue_{n}.rs"): x for n, x in enumerate(texts, 1)}
        return [(Job(kind="script", targets=(x,)), {x: Blob(y.encode())}) for x, y in paths.items()]

    @cached_property
    def access(self) -> Access:
        variables = {
            "CARGO_TARGET_DIR": f"{self.repository.inside}/cache/cargo",
            "CARGO_NET_OFFLINE": "true",
            "CARGO_TERM_COLOR": "never",
            # With debug information, a test program can pass the limit on a file's size.
            "CARGO_PROFILE_DEV_DEBUG": "0",
            "CARGO_PROFILE_TEST_DEBUG": "0",
            "RUST_TEST_THREADS": "1",  # so that a crash can be laid at one test's door
        }
        if not self.repository.sandbox.shares_host:
            return Access(variables=variables)
        home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
        rustup = Path(os.environ.get("RUSTUP_HOME") or Path.home() / ".rustup")
        cargo = shutil.which("cargo") or shutil.which("cargo", path=home / "bin")
        if cargo is None:
            raise SetupError("cargo is not on the PATH")
        variables |= {"CARGO_HOME": str(home), "RUSTUP_HOME": str(rustup)}
        variables |= {
            x: os.environ[x] for x in ("RUSTUP_TOOLCHAIN", "RUSTFLAGS") if x in os.environ
        }
        programs = Path(cargo).parent
        # Not the whole of Cargo's home, which holds the tokens for publishing.
        mounts = [home / name for name in ("bin", "registry", "git", "config", "config.toml")]
        mounts += [rustup, programs, Path(cargo).resolve().parent, *_vendored(home)]
        mounts += [Path(cargo).resolve().parent.parent / "lib"]
        return Access(mounts, [programs], variables)

    @cached_property
    def _crates(self) -> Crates:
        repository = self.repository
        if Crates not in repository.known:
            repository.known[Crates] = Crates(
                repository.base, repository.base.edited(repository.changed)
            )
        crates: Crates = repository.known[Crates]
        return crates

    @cached_property
    def _features(self) -> list[str]:
        """Those without which a patch's new tests would not even be compiled."""
        gates = []
        for path, blob in self.repository.changed.items():
            if blob and path.endswith(".rs") and not self.local(path).startswith(".."):
                old, new = self.repository.base.text(path), blob.content.decode(errors="replace")
                gates += [x[0] for x in _GATED_TEST.finditer(new) if x[0] not in old]
                gates += _GATED_FILE.findall(new)
        return sorted({x for gate in gates if "not(" not in gate for x in _FEATURE.findall(gate)})

    def _chosen_features(self, tree: Tree) -> list[str]:
        manifest = self._manifest(tree)
        known = {*manifest.get("features", ()), *manifest.get("dependencies", ())}
        return [f"--features={name}" for name in self._features if name in known]

    def _manifest(self, tree: Tree) -> dict[str, Any]:
        with suppress(tomllib.TOMLDecodeError):
            return tomllib.loads(tree.text(self.path("Cargo.toml")))
        return {}

    def _library(self, tree: Tree) -> str:
        return self.path(self._manifest(tree).get("lib", {}).get("path", "src/lib.rs"))

    def _target(self, path: str, tree: Tree) -> _Target | None:
        if path.endswith(_DOCUMENTATION):
            return ("--doc",), path
        parts, manifest = PurePosixPath(self.local(path)).parts, self._manifest(tree)
        declared = [(kind, x) for kind in ("test", "bin") for x in manifest.get(kind, [])]
        roots = {
            self.path(x["path"]): (f"--{k}", x.get("name", "")) for k, x in declared if "path" in x
        }
        if path in roots:
            return roots[path], path
        if parts[0] == "tests":
            return self._integration_target(path, tree, roots)
        if parts[:2] == ("src", "bin"):
            return ("--bin", parts[2].removesuffix(".rs")), self.path("/".join(parts[:3]))
        if parts[0] in ("examples", "benches", "build.rs", "fuzz"):
            return None
        library, main = self._library(tree), self.path("src/main.rs")
        module = re.compile(
            rf"\bmod {re.escape(PurePosixPath(parts[min(1, len(parts) - 1)]).stem)}\b"
        )
        programs = [
            x for x in (main, *roots) if x in tree and roots.get(x, ("--bin",))[0] == "--bin"
        ]
        if (
            library in tree
            and path != main
            and (
                module.search(tree.text(library))
                or not any(module.search(tree.text(x)) for x in programs)
            )
        ):
            return ("--lib",), library
        return (("--bins",), programs[0]) if programs else None

    def _integration_target(
        self, path: str, tree: Tree, roots: dict[str, tuple[str, str]]
    ) -> _Target | None:
        parts = PurePosixPath(self.local(path)).parts
        name = parts[1].removesuffix(".rs")
        declaration = re.compile(rf"\bmod {re.escape(name)}\b")
        for root, words in roots.items():
            is_within = path.startswith(posixpath.dirname(root) + "/")
            if is_within and (
                root.count("/") > self.path("tests/x").count("/")
                or declaration.search(tree.text(root))
            ):
                return words, root
        for root in (self.path(f"tests/{name}.rs"), self.path(f"tests/{name}/main.rs")):
            if root in tree:
                return ("--test", name), root
        tops = [x for x in tree if posixpath.dirname(x) == self.path("tests") and x.endswith(".rs")]
        users = [x for x, text in tree.texts(tops).items() if declaration.search(text)]
        return (("--test", PurePosixPath(users[0]).stem), users[0]) if users else None

    def test_files(self, tree: Tree, among: Iterable[str]) -> list[str]:
        return [
            path
            for path, text in tree.texts(among).items()
            if (_HOLDS_TESTS.search(text) or posixpath.dirname(path) == self.path("tests"))
            and self._target(path, tree)
        ]

    def groups(self, tree: Tree, among: Sequence[str]) -> dict[str, Sequence[str]]:
        groups, library = super().groups(tree, among), self._library(tree)
        texts = tree.texts(path for path in among if not is_test_path(path))
        documented = [path for path, text in texts.items() if _HOLDS_EXAMPLES.search(text)]
        return groups | (
            {library + _DOCUMENTATION: documented} if documented and library in tree else {}
        )

    def importers(self, source: str, tests: Mapping[str, str]) -> list[str]:
        """Integration tests and other crates see a crate as a whole."""
        name = self._manifest(self.repository.base).get("package", {}).get("name", "")
        used = re.compile(rf"\b{re.escape(name.replace('-', '_'))}::")
        return [
            path
            for path, text in tests.items()
            if self.local(path).startswith("tests/")
            or (name and not self.local(path).startswith("src/") and used.search(text))
        ]

    def dependants(self, sources: Sequence[str], tree: Tree) -> list[str]:
        users = self._crates.users_of(self.root)
        roots = (posixpath.join(x, "src", y) for x in users for y in ("lib.rs", "main.rs"))
        return [*filter(self._is_example, tree), *(path for path in roots if path in tree)]

    def _is_example(self, path: str) -> bool:
        return path.endswith(".rs") and path.startswith(self.path("examples") + "/")

    def run(self, job: Job, shell: Shell) -> Run:
        for crate in self._crates.needed_by(self.root):
            if crate.has_build_script:  # Cargo keeps what one wrote for another tree
                shell.build(["cargo", "clean", "--package", crate.name])
        if job.kind == "loads":
            return self._load(job, shell)
        if job.kind != "tests":
            return self._run_example(job.targets[0], shell)
        targets: dict[_Target, list[str]] = defaultdict(list)
        for path in job.targets:
            if target := self._target(path, shell.tree):
                targets[target].append(path)
        together = {words for words, _ in targets if words != ("--doc",)}
        command = ["cargo", "test", *self._chosen_features(shell.tree)]
        every = [word for words in sorted(together) for word in words] or ["--lib"]
        is_built = not shell.build([*command, "--no-run", *every]).status
        result = Run(finished=set(job.targets) - {x for y in targets.values() for x in y})
        for (words, root), files in targets.items():
            if not is_built and words in together:
                shell.build([*command, "--no-run", *words])
            names = [name_of(test) for test in job.only if test.partition("::")[0] in files]
            # rustdoc splits a filter at spaces, so it gets the item, or the file if none is named.
            items = sorted({re.sub(r"(?: -)?(?: #\d+)?$", "", x).split(" ")[-1] for x in names})
            chosen = ["--exact", *names] if words in together else items
            wanted = ["--", *chosen] if names and all(names) else []
            ended = shell.run([*command, "--no-fail-fast", *words, *wanted])
            result.add(self._read(ended, root, files, shell.tree))
        return result

    def _load(self, job: Job, shell: Shell) -> Run:
        result = Run(finished=set(job.targets))
        examples = list(filter(self._is_example, job.targets))
        code = [path for path in job.targets if path not in examples]
        for files, which in ((code, []), (examples, ["--examples"])):
            if files and not result.having("failed"):
                ended = shell.build(["cargo", "build", *self._chosen_features(shell.tree), *which])
                if ended.limit or ended.status in (126, 127):
                    return not_loaded((), ended)
                built = _compiler_failure(ended) if ended.status else TestResult("passed")
                result.tests |= {f"{path}::loads": built for path in files}
        return result

    def _run_example(self, path: str, shell: Shell) -> Run:
        example = ["--example", PurePosixPath(path).stem]
        ended = shell.build(["cargo", "build", *example])
        if ended.limit or ended.status in (126, 127):
            return not_loaded((), ended)
        if ended.status:
            return Run(tests={path: _compiler_failure(ended)}, finished={path})
        ended = shell.run(["cargo", "run", "-q", *example])
        output = re.sub(r"(?ms)^warning.*?\n\n", "", ended.output)
        tests = {path: _failure(output) if ended.status else TestResult("passed")}
        return Run(tests={} if ended.limit else tests, output=output, problem=ended.limit)

    def _read(self, ended: Output, root: str, files: list[str], tree: Tree) -> Run:
        result, running = Run(output=ended.output), None
        if not re.search(r"^running \d+ test", ended.output, re.MULTILINE):
            if _NOT_FOR_HERE.search(ended.output) or not (ended.status or ended.limit):
                return Run(finished=set(files))
            result = not_loaded(files, ended)
            result.tests = dict.fromkeys(result.tests, _compiler_failure(ended))
            return result
        failures = dict(_FAILURE.findall(ended.output))
        is_whole = not ended.limit and len(
            re.findall(r"^running \d+ test", ended.output, re.M)
        ) == len(re.findall(r"^test result: ", ended.output, re.M))
        for title, word in _RESULT.findall(ended.output):
            steady = re.sub(r" \(line \d+\).*", "", title)  # a doctest moves with every edit
            name = running = unique(f"{self._file_of(title, root, tree)}::{steady}", result.tests)
            # What a test's child process prints can come between its name and its outcome.
            if word == "FAILED" or title in failures:
                result.tests[name] = _failure(failures.get(title, ""))
            elif word or is_whole:
                result.tests[name] = TestResult("skipped" if word == "ignored" else "passed")
        if not is_whole or (ended.status and not result.having("failed")):
            return interrupted(result, None if running in result.tests else running, ended)
        result.finished = {*files, *(name.partition("::")[0] for name in result.tests)}
        return result

    def _file_of(self, test: str, root: str, tree: Tree) -> str:
        """The innermost module of the test's path that has a file of its own."""
        modules, folder = test.split("::")[:-1], posixpath.dirname(root)
        for length in () if root.endswith(_DOCUMENTATION) else range(len(modules), 0, -1):
            stem = posixpath.join(folder, *modules[:length])
            for path in (f"{stem}.rs", f"{stem}/mod.rs"):
                if path in tree:
                    return path
        return root


def _failure(output: str) -> TestResult:
    panic = _PANIC.search(output)
    said = " ".join(panic[1].split()) if panic else error_line(output)
    return TestResult("failed", "assertion" if "assert" in said else "exception", said, output)


def _compiler_failure(ended: Output) -> TestResult:
    errors = re.findall(r"(?ms)^error.*?(?:\n\n|\Z)", ended.output)
    line = error_line(ended.output)
    place = re.search(r"--> (\S+)", errors[0]) if errors else None
    line += f" ({place[1]})" if place else ""
    detail = "".join(errors) if place else ended.output
    return TestResult("failed", "syntax" if _PARSER_ERROR.match(line) else "load", line, detail)


def _vendored(home: Path) -> list[Path]:
    """The folders that the user's settings put in place of a registry."""
    with suppress(OSError, tomllib.TOMLDecodeError):
        sources = tomllib.loads((home / "config.toml").read_text()).get("source", {}).values()
        folders = (x.get(key) for x in sources for key in ("directory", "local-registry"))
        return [home.parent / folder for folder in folders if folder]
    return []
