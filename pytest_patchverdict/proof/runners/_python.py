"""Python projects: their layout, and pytest, unittest and Django's runner."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatch
from functools import cached_property
from pathlib import Path, PurePosixPath

import msgspec

from pytest_patchverdict.patch import is_test_path
from pytest_patchverdict.proof._sandbox import Access, Ended
from pytest_patchverdict.proof._source import WORD, top_level_names
from pytest_patchverdict.proof._tree import Tree
from pytest_patchverdict.proof._types import Job, JobResult, file_of, name_of
from pytest_patchverdict.proof.runners._interpreter import (
    Interpreter,
    find_interpreter,
    normal_name,
)
from pytest_patchverdict.proof.runners._runner import (
    Project,
    Runner,
    Shell,
    error_line,
    not_loaded,
    read_report,
    without_culprits,
)

_START = (
    "import sys; sys.path[0] = sys.argv[1] + '/guest'; "
    "from patchverdict_guest._driver import main; main(sys.argv[1] + '/request.json')"
)
_SOURCE_FOLDERS = ("src", "lib", "python")
_NOT_IMPORTED = ("setup", "conf", "__main__", "manage", "noxfile", "wsgi", "asgi")
_CONFIGS = ("pytest.toml", "pytest.ini", ".pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg")
_REQUIREMENTS = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt")
_HOLDS_TESTS = re.compile(r"def test|TestCase|^class Test|^test\w* = |load_tests", re.MULTILINE)
_IMPORT = re.compile(r"^[ \t]*(?:from \S+ )?import (?:\([^)]*|.*)", re.MULTILINE)
_DJANGO_SETTINGS = re.compile(r"""DJANGO_SETTINGS_MODULE["']?\s*[,=]\s*["']?([\w.]+)""")
_DJANGO_ITSELF = "tests/runtests.py"


class PythonRunner(Runner):
    """unittest, and all that the other Python runners share with it."""

    suffixes = (".py",)
    manifests = ("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini", "manage.py")
    interpreter: Interpreter

    @classmethod
    def choose(cls, project: Project, root: str) -> "PythonRunner | None":
        if root and is_test_path(f"{root}/file.py"):  # a sample project, or the tests' settings
            return None
        plain = PythonRunner(project, root)
        declared = "\n".join(map(plain.file, {*_REQUIREMENTS, *_CONFIGS}))
        interpreter = find_interpreter(
            project, root, set(map(normal_name, re.findall(r"[\w.-]+", declared)))
        )
        is_django = plain.file("manage.py") or "django" in plain.file(_DJANGO_ITSELF)
        uses_pytest = interpreter.has("pytest_django") and _DJANGO_SETTINGS.search(declared)
        kind: type[PythonRunner] = PythonRunner
        if is_django and not uses_pytest:
            kind = DjangoRunner
        elif interpreter.has("_pytest") or "_pytest" in plain.packages:
            kind = PytestRunner
        runner = kind(project, root)
        runner.interpreter = interpreter
        return runner

    def file(self, name: str) -> str:
        return self.project.base.text(self.path(name))

    @cached_property
    def source_folders(self) -> list[str]:
        """Where this project's imports start, innermost first."""
        base = self.project.base
        inner = [
            folder
            for folder in map(self.path, _SOURCE_FOLDERS)
            if f"{folder}/__init__.py" not in base
            and any(path.startswith(f"{folder}/") and path.endswith(".py") for path in base)
        ]
        return [*inner, self.root]

    @cached_property
    def packages(self) -> dict[str, str]:
        """The project's top-level packages, with their folders."""
        folders = (posixpath.dirname(x) for x in self.project.base if x.endswith("/__init__.py"))
        return {
            posixpath.basename(folder): folder
            for folder in folders
            if posixpath.dirname(folder) in self.source_folders
            and not is_test_path(f"{self.local(folder)}/file.py")
        }

    @cached_property
    def _import_path(self) -> list[str]:
        """With the copy in place of each folder of the checkout that is installed as editable."""
        editable = [
            Path(entry).relative_to(top).as_posix()
            for entry in self.interpreter.path
            for top in self.project.work_trees
            if Path(entry).is_relative_to(top) and not re.search(r"/lib/python3", entry)
        ]
        siblings = [
            folder
            for path in self.project.changed
            if path.endswith(".py") and not is_test_path(path)
            for parent in PurePosixPath(path).parents[:-1]
            if f"{parent}/pyproject.toml" in self.project.base
            for folder in PythonRunner(self.project, str(parent)).source_folders
        ]
        return list(dict.fromkeys([*self.source_folders, *editable, *sorted(siblings)]))

    @cached_property
    def access(self) -> Access:
        access = self.interpreter.access(self.project.work_trees)
        folders = (str(self.project.copy / folder) for folder in self._import_path)
        access.variables["PYTHONPATH"] = os.pathsep.join(folders)
        return access

    def installed_copies(self) -> Iterator[tuple[str, Path]]:
        """Each package's folder in the repository, and where it is installed."""
        for name, folder in self.packages.items():
            for entry in () if self.project.wrapper else self.interpreter.path:
                if entry.endswith("-packages") and Path(entry, name).is_dir():
                    yield folder, Path(entry, name)

    def is_own_package(self, name: str) -> bool:
        names = (posixpath.join(folder, name) for folder in self.source_folders)
        paths = (path for x in names for path in (f"{x}.py", f"{x}/__init__.py"))
        return any(path in self.project.base or path in self.project.changed for path in paths)

    def module_name(self, path: str) -> str | None:
        """None for a file that is not meant to be imported."""
        source = PurePosixPath(path).with_suffix("")
        top = next((x for x in self.source_folders if source.is_relative_to(x)), self.root)
        parts = source.relative_to(top).parts
        parts = parts[:-1] if parts[-1] == "__init__" else parts
        is_module = parts and parts[-1] not in _NOT_IMPORTED and all(map(str.isidentifier, parts))
        return ".".join(parts) if is_module else None

    def test_files(self, tree: Tree, among: Iterable[str]) -> list[str]:
        texts = tree.texts(filter(self._is_named_as_test, among))
        return [path for path, text in texts.items() if _HOLDS_TESTS.search(text)]

    def _is_named_as_test(self, path: str) -> bool:
        name = posixpath.basename(path)
        is_named = name.startswith("test") or name.endswith(("_test.py", "_tests.py"))
        return is_named and is_test_path(self.local(path))

    def importers(self, source: str, tests: dict[str, str]) -> list[str]:
        module = self.module_name(source) or PurePosixPath(source).stem
        package, _, name = module.rpartition(".")
        direct = rf"(?:from|import) +(?:{re.escape(module)}|\.+{re.escape(name)})(?![\w.])"
        member = rf"from +(?:{re.escape(package)}|\.+) +import +(?:\([^)]*|.*)\b{re.escape(name)}\b"
        pattern = re.compile(f"{direct}|{member}")
        return [path for path, text in tests.items() if name in text and pattern.search(text)]

    def dependants(self, sources: Sequence[str], tree: Tree) -> list[str]:
        """The modules that import a name, or a module, that the patch takes away."""
        gone = []  # the words of an import that can no longer work
        for path in sources:
            module = (self.module_name(path) or "").rpartition(".")[2]
            names = top_level_names(self.project.base.text(path)) - top_level_names(tree.text(path))
            gone += [{module, name} for name in names] if path in tree else [{module}]
        modules = (x for x in tree if gone and x.endswith(".py") and self._is_in_package(x))
        texts = tree.texts(path for path in modules if not is_test_path(self.local(path)))
        return [
            path
            for path, text in texts.items()
            if any(words <= used for used in _imports(path, text) for words in gone)
        ]

    def lacking(self, patched: Tree) -> list[str]:
        from packaging.requirements import InvalidRequirement, Requirement

        installed, lacking = self.interpreter.installed(), []
        python = {"python_version": ".".join(map(str, self.interpreter.version[:2]))}
        for name in _REQUIREMENTS:
            new = _requirements(name, patched.text(self.path(name)))
            for line in sorted(new - _requirements(name, self.file(name))):
                with suppress(InvalidRequirement, ValueError):
                    wanted = Requirement(line)
                    have = installed.get(normal_name(wanted.name))
                    is_met = have and wanted.specifier.contains(have, prereleases=True)
                    if not is_met and (not wanted.marker or wanted.marker.evaluate(python)):
                        lacking.append(line)
        return lacking

    def run(self, job: Job, shell: Shell) -> JobResult:
        if job.kind == "tests":
            return self._run_tests(job, shell)
        # Importing a new file outside any package could run a script that the agent left.
        modules = {
            path: self.module_name(path) if self._is_in_package(path) else None
            for path in job.files
        }
        ended = self._guest(job.kind, job, shell, modules=modules)
        problem = ended.limit or f"Python did not start ({error_line(ended.output)})"
        return read_report(job.files, ended) or JobResult(problem=problem)

    def _is_in_package(self, path: str) -> bool:
        is_top = posixpath.dirname(path) in self.source_folders and path in self.project.base
        return is_top or path.startswith(tuple(f"{x}/" for x in self.packages.values()))

    def _run_tests(self, job: Job, shell: Shell) -> JobResult:
        modules = {path: _dotted(path, shell.tree) for path in job.files}
        ended = self._guest("unittest", job, shell, modules=modules)
        return read_report(job.files, ended) or not_loaded(job.files, ended)

    def _guest(self, action: str, job: Job, shell: Shell, **more: object) -> Ended:
        places = {"copy": str(self.project.copy), "report": str(self.project.report)}
        request = {"action": action, "packages": list(self.packages), **places, **more}
        found = job.kind != "tests" and _DJANGO_SETTINGS.search(self.file("manage.py"))
        variables = {"DJANGO_SETTINGS_MODULE": found[1]} if found else {}
        words = [self.interpreter.executable, "-c", _START, str(self.project.inside)]
        return shell.run(words, msgspec.to_builtins(job) | request, **variables)


class PytestRunner(PythonRunner):
    @cached_property
    def _config(self) -> str:
        section = re.compile(r"^\[(?:tool[.:])?pytest.*?(?=^\[|\Z)", re.MULTILINE | re.DOTALL)
        return next((x[0] for name in _CONFIGS if (x := section.search(self.file(name)))), "")

    def _setting(self, name: str) -> list[str]:
        found = re.search(rf"^{name} *=\s*(\[[^\]]*\]|.*(?:\n[ \t]+.*)*)", self._config, re.M)
        return re.findall(r"""[^\s"',\[\]]+""", re.sub(r"#.*", "", found[1])) if found else []

    @cached_property
    def _patterns(self) -> tuple[list[str], list[str], list[str]]:
        ignored = re.findall(r"""--ignore[= ]([^\s"',]+)""", self._config)
        unvisited = self._setting("norecursedirs")
        ignored += [f"{above}{name}/*" for name in unvisited for above in ("", "*/")]
        return self._setting("python_files"), self._setting("testpaths"), ignored

    def test_files(self, tree: Tree, among: Iterable[str]) -> list[str]:
        among = list(among)
        texts = tree.texts(filter(self.has_only_examples, among))
        return [*super().test_files(tree, among), *(x for x in texts if ">>> " in texts[x])]

    def has_only_examples(self, path: str) -> bool:
        is_module = "--doctest-modules" in self._config and self._is_in_package(path)
        return is_module and self._is_searched(path) and not self._is_named_as_test(path)

    def _is_named_as_test(self, path: str) -> bool:
        is_named = any(fnmatch(f"/{self.local(path)}", f"*/{x}") for x in self._patterns[0])
        if not (is_named or super()._is_named_as_test(path)):
            return False
        return self._is_searched(path, anywhere=path not in self.project.base)

    def _is_searched(self, path: str, anywhere: bool = False) -> bool:
        (_, folders, ignored), local = self._patterns, self.local(path)
        is_within = anywhere or not folders or _is_under(local, folders)
        return is_within and not _is_under(local, ignored)

    def _run_tests(self, job: Job, shell: Shell) -> JobResult:
        options = ["--no-cov"] if self.interpreter.has("pytest_cov") else []
        for _ in range(3):
            ended = self._guest("pytest", job, shell, options=options)
            result = read_report(job.files, ended)
            # The project's options may want a plugin that is not installed. An old project may
            # turn warnings into errors that newer libraries then raise.
            errors = (
                [x.error if x.cause == "load" else "" for x in result.tests.values()]
                if result
                else [ended.output[-500:]]
            )
            if not result and re.search(r"unrecognized arguments|minversion", ended.output):
                options += ["-o", "addopts=", "-o", "minversion=0"]
            elif errors and all("DeprecationWarning" in error for error in errors):
                options += ["-o", "filterwarnings="]
            else:
                break
        return self._with_folders(result, job) if result else not_loaded(job.files, ended)

    def _with_folders(self, result: JobResult, job: Job) -> JobResult:
        """A conftest.py that fails is reported under its folder, and stands for the files there."""
        for name in [x for x in result.tests if not name_of(x) and x not in job.files]:
            failure = result.tests.pop(name)
            ran = set(map(file_of, result.tests))
            result.tests |= {path: failure for path in job.files if path not in ran}
        return result


class DjangoRunner(PythonRunner):
    """A project's `manage.py test`, or the `tests/runtests.py` of Django itself."""

    def _is_named_as_test(self, path: str) -> bool:
        is_within = bool(self.file("manage.py")) or path.startswith(self.path("tests") + "/")
        return is_within and posixpath.basename(path).startswith("test")

    def _run_tests(self, job: Job, shell: Shell) -> JobResult:
        script = self.path("manage.py" if self.file("manage.py") else _DJANGO_ITSELF)
        top = posixpath.dirname(script)
        modules = {
            path: posixpath.relpath(path, top or ".").removesuffix(".py").replace("/", ".")
            for path in job.files
        }
        options = ["test"] if script.endswith("manage.py") else []
        options += ["--noinput", "--parallel=1", *modules.values()]
        ended = self._guest("django", job, shell, modules=modules, script=script, options=options)
        if result := read_report(job.files, ended):
            return result
        result, others = without_culprits(job, ended)
        if others:
            result.add(self._run_tests(others, shell))
        return result


def _imports(path: str, text: str) -> Iterator[set[str]]:
    """The words of each import. A relative one may mean any package above."""
    for line in _IMPORT.findall(text):
        yield {*WORD.findall(line), *(path.split("/")[:-1] if "from ." in line else ())}


def _is_under(path: str, patterns: list[str]) -> bool:
    folders = (posixpath.normpath(pattern) for pattern in patterns)
    return any(x == "." or fnmatch(path, x) or fnmatch(path, f"{x}/*") for x in folders)


def _dotted(path: str, tree: Tree) -> str:
    folder, parts = PurePosixPath(path).parent, [PurePosixPath(path).stem]
    while f"{folder}/__init__.py" in tree:
        folder, parts = folder.parent, [folder.name, *parts]
    return ".".join(parts)


def _requirements(name: str, text: str) -> set[str]:
    """Those that the project needs in order to run. Extras and tools are left out."""
    if name == "requirements.txt":
        lines = text.splitlines()
    elif name == "setup.cfg":
        lines = "".join(re.findall(r"^install_requires *=(.*(?:\n[ \t]+.*)*)", text, re.M)).split(
            "\n"
        )
    else:
        quoted = r"""(?:"[^"\n]*"|'[^'\n]*')"""
        listing = rf"(?:^dependencies|\binstall_requires) *= *\[((?:{quoted}|#.*|[^\]\"'#])*+)\]"
        listed = re.search(listing, text, re.M)
        items = re.findall(f"{quoted}|#.*", listed[1]) if listed else []
        lines = [item[1:-1] for item in items if item[0] != "#"]
    return {line.partition("#")[0].strip() for line in lines} - {""}
