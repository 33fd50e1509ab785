"""unittest, pytest and Django's runner, and how a project picks one."""

import posixpath
import re
from collections.abc import Iterable
from fnmatch import fnmatch
from functools import cached_property
from pathlib import PurePosixPath

from pytest_patchverdict.patch import is_test_path
from pytest_patchverdict.proof._results import Job, Run, group_of, name_of
from pytest_patchverdict.proof._tree import Tree
from pytest_patchverdict.proof.languages._language import Repository, Shell
from pytest_patchverdict.proof.languages._reports import not_loaded, read_report, without_culprits
from pytest_patchverdict.proof.languages.python._layout import CONFIGS
from pytest_patchverdict.proof.languages.python._project import PythonProject

_FAILED_SESSION = '{"failed_session": true}'  # a line of the report
_DJANGO_SCRIPTS = ("runtests.py", "tests/runtests.py")


class Python(PythonProject):
    """Picks the runner that the project uses. Where there is no other, it is unittest."""

    @classmethod
    def choose(cls, repository: Repository, root: str) -> "Python | None":
        if root and is_test_path(f"{root}/file.py"):  # a sample project, or the tests' settings
            return None
        plain = Python(repository, root)
        has = plain.interpreter.has
        scripts = plain.file("manage.py") or "django" in "".join(map(plain.file, _DJANGO_SCRIPTS))
        fixtures = plain.file("conftest.py") + plain.file("tests/conftest.py")
        is_set_up = has("pytest_django") and (plain.django_settings or "django" in fixtures.lower())
        if (scripts or (plain.django_settings and not fixtures)) and not is_set_up:
            return DjangoRunner(repository, root)
        has_pytest = has("_pytest") or "_pytest" in plain.packages
        return PytestRunner(repository, root) if has_pytest else plain

    def _run_tests(self, job: Job, shell: Shell) -> Run:
        modules = {path: _dotted(path, shell.tree) for path in job.targets}
        ended = self._guest("unittest", job, shell, modules=modules)
        return read_report(job.targets, ended) or not_loaded(job.targets, ended)


class PytestRunner(Python):
    @cached_property
    def _config(self) -> str:
        section = re.compile(r"^\[(?:tool[.:])?pytest.*?(?=^\[|\Z)", re.MULTILINE | re.DOTALL)
        return next((x[0] for name in CONFIGS if (x := section.search(self.file(name)))), "")

    def _setting(self, name: str) -> list[str]:
        found = re.search(rf"^{name} *=\s*(\[[^\]]*\]|.*(?:\n[ \t]+.*)*)", self._config, re.M)
        return re.findall(r"""[^\s"',\[\]]+""", re.sub(r"#.*", "", found[1])) if found else []

    @cached_property
    def _called_on(self) -> list[str]:
        """In place of `testpaths`, the one folder on which all its own commands run pytest."""
        calls = [re.sub(r"--cov \S+", "", call).split() for call in self.calls("pytest")]
        named = {tuple(x.rstrip("/") for x in words if self.holds_python(x)) for words in calls}
        is_one = named in ({("tests",)}, {("test",)})
        return list(named.pop()) if is_one and not self._setting("testpaths") else []

    @cached_property
    def _patterns(self) -> tuple[list[str], list[str], list[str]]:
        ignored = re.findall(r"""--ignore[= ]([^\s"',]+)""", self._config)
        unvisited = self._setting("norecursedirs")
        ignored += [f"{above}{name}/*" for name in unvisited for above in ("", "*/")]
        return self._setting("python_files"), self._setting("testpaths") or self._called_on, ignored

    def test_files(self, tree: Tree, among: Iterable[str]) -> list[str]:
        among = list(among)
        texts = tree.texts(filter(self._has_examples, among))
        return [*super().test_files(tree, among), *(x for x in texts if ">>> " in texts[x])]

    def _has_examples(self, path: str) -> bool:
        is_module = "--doctest-modules" in self._config and self.is_in_package(path)
        return is_module and self._is_searched(path) and not self._is_named_as_test(path)

    def _is_named_as_test(self, path: str) -> bool:
        is_named = any(fnmatch(f"/{self.local(path)}", f"*/{x}") for x in self._patterns[0])
        if not (is_named or super()._is_named_as_test(path)):
            return False
        return self._is_searched(path, anywhere=path not in self.repository.base)

    def _is_searched(self, path: str, anywhere: bool = False) -> bool:
        (_, folders, ignored), local = self._patterns, self.local(path)
        is_within = anywhere or not folders or _is_under(local, folders)
        return is_within and not _is_under(local, ignored)

    def _run_tests(self, job: Job, shell: Shell) -> Run:
        options = ["--no-cov"] if self.interpreter.has("pytest_cov") else []
        options += self._called_on if job.is_whole else []
        faults = set()
        for _ in range(3):
            ended = self._guest("pytest", job, shell, options=options)
            result = read_report(job.targets, ended)
            # The project's options may want a plugin that is not installed. An old project may
            # turn warnings into errors that newer libraries then raise.
            errors = (
                [x.error if x.cause == "load" else "" for x in result.tests.values()]
                if result
                else [ended.output[-500:]]
            )
            if not result and re.search(r"unrecognized arguments|minversion", ended.output):
                options += ["-o", "addopts=", "-o", "minversion=0"]
                faults.add("pytest refuses its settings here")
            elif errors and all("DeprecationWarning" in error for error in errors):
                options += ["-o", "filterwarnings="]
                faults.add("a DeprecationWarning keeps the tests from loading")
            else:
                break
        if not result:
            return not_loaded(job.targets, ended)
        if _FAILED_SESSION in ended.report:
            faults.add("pytest ends in failure, though no test fails")
        result.faults = faults
        return self._with_folders(result, job)

    def _with_folders(self, result: Run, job: Job) -> Run:
        """A conftest.py that fails is reported under its folder, and stands for the files there."""
        for name in [x for x in result.tests if not name_of(x) and not x.endswith(".py")]:
            ran, failure = set(map(group_of, result.tests)), result.tests[name]
            inside = [x for x in job.targets if name == "." or x.startswith(f"{name}/")]
            result.tests |= {path: failure for path in inside if path not in ran}
            if inside:
                del result.tests[name]
        return result


class DjangoRunner(Python):
    """`manage.py test`, a script such as that of Django itself, or `django-admin test`."""

    @cached_property
    def _script(self) -> str:
        return next((x for x in ("manage.py", *_DJANGO_SCRIPTS) if self.file(x)), "")

    @cached_property
    def _top(self) -> str:
        """The folder from which tests are named. A script among the tests may be either kind."""
        is_inner = self._script == _DJANGO_SCRIPTS[1] and not self.file("tests/__init__.py")
        return self.path("tests" if is_inner else ".")

    def _is_named_as_test(self, path: str) -> bool:
        is_within = PurePosixPath(path).is_relative_to(self._top)
        return is_within and posixpath.basename(path).startswith("test")

    def _run_tests(self, job: Job, shell: Shell) -> Run:
        modules = {
            path: posixpath.relpath(path, self._top).removesuffix(".py").replace("/", ".")
            for path in job.targets
        }
        options = ["test", "--noinput", "--parallel=1"]
        if self._script in _DJANGO_SCRIPTS:
            options = [x for x in options[1:] if x.partition("=")[0] in self.file(self._script)]
        options += () if job.is_whole else modules.values()
        script = self._script and self.path(self._script)
        ended = self._guest("django", job, shell, modules=modules, script=script, options=options)
        if result := read_report(job.targets, ended):
            return result
        result, others = without_culprits(job, ended)
        if others:
            result.add(self._run_tests(others, shell))
        return result


def _is_under(path: str, patterns: list[str]) -> bool:
    folders = (posixpath.normpath(pattern) for pattern in patterns)
    return any(x == "." or fnmatch(path, x) or fnmatch(path, f"{x}/*") for x in folders)


def _dotted(path: str, tree: Tree) -> str:
    folder, parts = PurePosixPath(path).parent, [PurePosixPath(path).stem]
    while f"{folder}/__init__.py" in tree:
        folder, parts = folder.parent, [folder.name, *parts]
    return ".".join(parts)
