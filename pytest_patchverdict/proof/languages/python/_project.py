"""All that Python's runners share."""

import posixpath
import re
import symtable
import sys
import warnings
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePosixPath

import msgspec

from pytest_patchverdict.patch import is_test_path
from pytest_patchverdict.proof._results import Job, Run, TestResult
from pytest_patchverdict.proof._test_text import WORD
from pytest_patchverdict.proof._tree import Edits, Tree
from pytest_patchverdict.proof.languages._language import Checker, Output, Shell
from pytest_patchverdict.proof.languages._reports import error_line, not_loaded, read_report
from pytest_patchverdict.proof.languages.python._checkers import checkers_of
from pytest_patchverdict.proof.languages.python._django import (
    VARIABLE,
    default_settings,
    settings_file,
    settings_for_tests,
)
from pytest_patchverdict.proof.languages.python._extensions import Extensions
from pytest_patchverdict.proof.languages.python._interpreter import normal_name
from pytest_patchverdict.proof.languages.python._layout import CONFIGS, REQUIREMENTS, Layout
from pytest_patchverdict.proof.languages.python._snippets import snippets_of
from pytest_patchverdict.proof.sandboxes import Access

_HOLDS_TESTS = re.compile(
    r"def test|TestCase|^class Test|^test\w* = |load_tests|^(?:\w+\.)?scenarios\(", re.MULTILINE
)
_IMPORT = re.compile(r"^[ \t]*(?:from \S+ )?import (?:\([^)]*|.*)", re.MULTILINE)
_SECTION = re.compile(rb"^(?=\[)", re.MULTILINE)
_FOR_TESTS = re.compile(rb"\[(?:tool[.:])?(?:pytest|patchverdict|coverage)|.*pytest11")
_PLUGINS = re.compile(r"(?<=^pytest_plugins) *= *(?:[\[(][^\])]*|.*)|(?<=\W-p) +[\w.]+", re.M)
_NO_MODULE = re.compile(r"No module named '?(\w+)")
_NO_PACKAGE = re.compile(
    r"PackageNotFoundError|DistributionNotFound|fixture '(?:mocker|benchmark)'"
)


class PythonProject(Layout):
    suffixes = (".py",)
    manifests = ("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini", "manage.py")
    harness = (
        *("conftest.py", "sitecustomize.py", "usercustomize.py", "*.pth", "entry_points.txt"),
        *("manage.py", "runtests.py", "noxfile.py", *CONFIGS),
    )
    ignored = (r"[^/]+\.egg-info/[^/]+",)
    byte_code = ("__pycache__",)
    probe = (
        '"_probe_NUMBER" in globals() or '
        'globals().update(_probe_NUMBER=__import__("_io").open("MARK", "w").close());'
    )
    innermost_first = False
    can_list = True
    can_select = True

    @staticmethod
    def with_tests_of(path: str, code: bytes, tests: bytes) -> bytes | None:
        if posixpath.basename(path) not in ("pyproject.toml", "setup.cfg"):
            return None

        def sections(text: bytes, for_tests: bool) -> list[bytes]:
            parts = _SECTION.split(text)
            return [x.strip() for x in parts if bool(_FOR_TESTS.match(x)) == for_tests]

        if sections(code, True) == sections(tests, True):
            return code
        if sections(code, False) == sections(tests, False):
            return tests
        return b"\n\n".join([*sections(code, False), *sections(tests, True)]) + b"\n"

    @classmethod
    def new_test_path(cls, near: str, label: str) -> str:
        folder = posixpath.dirname(near) if is_test_path(near) else "tests"
        name = f"{label}_test.py" if near.endswith("_test.py") else f"test_{label}.py"
        return posixpath.join(folder, name)

    @cached_property
    def django_settings(self) -> str | None:
        is_used = self.interpreter.has("django") and "django" not in self.packages
        return settings_for_tests(self) if is_used else None

    @cached_property
    def _extensions(self) -> Extensions:
        return Extensions(self)

    def is_harness(self, path: str) -> bool:
        """A new module that hides an installed one, or the tests' package, plugin or settings."""
        if "test" in (settings := self.django_settings or "") and path == settings_file(
            self, settings
        ):
            return True
        name = self.module_name(path) or ""
        is_taken = name in sys.stdlib_module_names or self.interpreter.has(name)
        hides = is_taken and path not in self.repository.base and name not in self.packages
        is_plugin = name in self._plugins and name.partition(".")[0] not in self.packages
        return hides or is_plugin or (is_test_path(path) and path.endswith("/__init__.py"))

    @cached_property
    def _plugins(self) -> set[str]:
        """The modules that it has pytest load, unless it is a plugin itself."""
        texts = "\n".join([self.declared, *map(self.file, ("conftest.py", "tests/conftest.py"))])
        named = "" if "pytest11" in self.declared else " ".join(_PLUGINS.findall(texts))
        return set(re.findall(r"[\w.]+", named))

    def is_script(self, path: str) -> bool:
        return not path.endswith(("conftest.py", "__init__.py"))

    def checkers(self, paths: Sequence[str]) -> Iterator[Checker]:
        return checkers_of(self, paths)

    def snippets(self, issue: str) -> list[tuple[Job, Edits]]:
        return snippets_of(issue, self)

    @property
    def builds_extensions(self) -> bool:
        return self._extensions.are_built

    @cached_property
    def access(self) -> Access:
        return self.python_access | self._extensions.access

    def installed_files(self) -> Iterator[tuple[str, Path]]:
        return self._extensions.installed_files()

    def lacks_something(self, failure: TestResult, tree: Tree) -> bool:
        if found := _NO_MODULE.search(failure.error):
            ends = (f"/{found[1]}.py", f"/{found[1]}/__init__.py")
            paths = (*self.repository.base, *self.repository.changed)
            is_own = found[1] in self.interpreter.editable or any(
                f"/{x}".endswith(ends) for x in paths
            )
            return not is_own
        return bool(_NO_PACKAGE.search(failure.error))

    def test_files(self, tree: Tree, among: Iterable[str]) -> list[str]:
        texts = tree.texts(filter(self._is_named_as_test, among))
        return [path for path, text in texts.items() if _HOLDS_TESTS.search(text)]

    def _is_named_as_test(self, path: str) -> bool:
        name = posixpath.basename(path)
        is_named = name.startswith("test") or name.endswith(("_test.py", "_tests.py"))
        return is_named and is_test_path(self.local(path))

    def importers(self, source: str, tests: Mapping[str, str]) -> list[str]:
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
            names = _top_level_names(self.repository.base.text(path)) - _top_level_names(
                tree.text(path)
            )
            gone += [{module, name} for name in names] if path in tree else [{module}]
        modules = (x for x in tree if gone and x.endswith(".py") and self.is_in_package(x))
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
        for name in REQUIREMENTS:
            new = _requirements(name, patched.text(self.path(name)))
            for line in sorted(new - _requirements(name, self.file(name))):
                with suppress(InvalidRequirement, ValueError):
                    wanted = Requirement(line)
                    have = installed.get(normal_name(wanted.name))
                    is_met = have and wanted.specifier.contains(have, prereleases=True)
                    if not is_met and (not wanted.marker or wanted.marker.evaluate(python)):
                        lacking.append(line)
        return lacking

    def run(self, job: Job, shell: Shell) -> Run:
        if failed := self._extensions.build(shell):
            names = [f"{x}::loads" for x in job.targets] if job.kind == "loads" else job.targets
            return not_loaded(names, failed)
        if job.kind in ("tests", "list"):
            return self._run_tests(job, shell)
        # Importing a new file outside any package could run a script that the agent left.
        modules = {
            path: self.module_name(path) if self.is_in_package(path) else None
            for path in job.targets
        }
        ended = self._guest(job.kind, job, shell, modules=modules)
        problem = ended.limit or f"Python did not start ({error_line(ended.output)})"
        return read_report(job.targets, ended) or Run(problem=problem)

    @abstractmethod
    def _run_tests(self, job: Job, shell: Shell) -> Run: ...

    def _guest(self, action: str, job: Job, shell: Shell, **more: object) -> Output:
        places = {"copy": str(self.repository.copy), "report": str(self.repository.report)}
        request = {"action": action, "packages": list(self.packages), **places, **more}
        settings = self.django_settings
        if job.kind not in ("tests", "list"):  # manage.py may choose others for its tests
            settings = settings or default_settings(self)
        variables = {VARIABLE: settings} if settings else {}
        words = self.guest_command("_driver", f"{self.repository.inside}/request.json")
        return shell.run(words, msgspec.to_builtins(job) | request, **variables)


def _imports(path: str, text: str) -> Iterator[set[str]]:
    """The words of each import. A relative one may mean any package above."""
    for line in _IMPORT.findall(text):
        yield {*WORD.findall(line), *(path.split("/")[:-1] if "from ." in line else ())}


def _top_level_names(source: str) -> set[str]:
    """What other modules could import from this one."""
    try:
        with warnings.catch_warnings(action="ignore"):
            symbols = symtable.symtable(source, "", "exec").get_symbols()
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return set()
    return {x.get_name() for x in symbols if x.is_assigned() or x.is_imported()}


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
