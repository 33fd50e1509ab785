"""Extension modules: borrowed from the user's build, or compiled again where that will not do."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from pytest_patchverdict.patch import is_document, is_test_path
from pytest_patchverdict.proof._copy import remove
from pytest_patchverdict.proof._results import SetupError, digest
from pytest_patchverdict.proof.languages._language import Output, Shell
from pytest_patchverdict.proof.languages.python._layout import Layout
from pytest_patchverdict.proof.languages.rust import Rust
from pytest_patchverdict.proof.sandboxes import Access

_SETUPTOOLS = "setuptools"
_DECLARES = re.compile(r"\b(?:ext|cffi)[-_]modules|rust_extensions")
_INSTALLED = ("**/*.so", "_version.py", "version.py")
_SOURCES = re.compile(
    r".*\.(?:[ch](?:c|h|pp|xx)?|inc|px[di]|pyx|rs|f\d*|tp|src)(?:\.in)?|(?:.*/)?Cargo\.(?:toml|lock)"
)
# Each builds without optimising, and in a folder of ours, so that a second build does less.
_BACKENDS = {
    "mesonpy": {"build-dir": "FOLDER", "setup-args": "-Doptimization=0"},
    "maturin": {"build-args": "--profile dev"},
}


class Extensions:
    def __init__(self, project: Layout) -> None:
        self._project, self._repository = project, project.repository

    @cached_property
    def _backend(self) -> str | None:
        """None where it has no extensions, or nothing here can build them."""
        project, python = self._project, self._project.interpreter
        if (backend := project.setting("build-system", "build-backend")) in list(_BACKENDS):
            return str(backend) if python.has(backend) else None
        is_declared = _DECLARES.search(project.file("setup.py") + project.file("pyproject.toml"))
        can_build = python.has(_SETUPTOOLS) or python.spare_setuptools
        return _SETUPTOOLS if is_declared and can_build else None

    def installed_files(self) -> Iterator[tuple[str, Path]]:
        project = self._project
        if not self._repository.sandbox.shares_host:
            return
        entries = [entry for entry in project.interpreter.path if entry.endswith("-packages")]
        for name, folder in project.packages.items():
            for top in (Path(entry, name) for entry in entries):
                for file in (file for pattern in _INSTALLED for file in top.glob(pattern)):
                    yield f"{folder}/{file.relative_to(top).as_posix()}", file
        for build in project.interpreter.meson_builds:
            for name, file in _meson_outputs(build):
                package, _, inner = name.partition("/")
                if package in project.packages:
                    yield f"{project.packages[package]}/{inner}", file

    @cached_property
    def _borrowed(self) -> set[str]:
        """The modules that the user has compiled, as paths without an ending."""
        project, tops = self._project, self._repository.work_trees
        patterns = [(folder, "*.so") for folder in project.source_folders]
        patterns += [(folder, "**/*.so") for folder in project.packages.values()]
        files = [x.relative_to(top) for top in tops for y, z in patterns for x in (top / y).glob(z)]
        files += [Path(name) for name, _ in self.installed_files() if name.endswith(".so")]
        return {str(file.with_name(file.name.partition(".")[0])) for file in files}

    @cached_property
    def _is_stale(self) -> bool:
        """Cython and mypyc also compile Python, and then the compiled file is the one imported."""
        changed = [x for x in self._repository.changed if not is_test_path(x)]
        is_hidden = any(x.endswith(".py") and x[:-3] in self._borrowed for x in changed)
        return is_hidden or bool(self._backend and any(map(_SOURCES.fullmatch, changed)))

    @property
    def are_built(self) -> bool:
        if self._repository.settings.build_command:
            return False
        return self._is_stale or bool(self._backend and not self._borrowed)

    @property
    def access(self) -> Access:
        if self.are_built and self._project.file("Cargo.toml"):
            with suppress(SetupError):  # the build will say what it lacks
                return Rust(self._repository, self._project.root).access
        return Access()

    def build(self, shell: Shell) -> Output | None:
        """Its failure. Where the patch leaves the extensions alone, tests may do without them."""
        project, known = self._project, self._repository.known
        if not (self.are_built and self._backend) or (self, "failed") in known:
            return None
        if Extensions not in known:  # an earlier proof's tests could write there
            remove(self._repository.cache / "python")
            known[Extensions] = True
        inputs = {x: shell.tree.content(x) for x in self._repository.changed if self._is_input(x)}
        cache = self._repository.inside / "cache/python"
        folder = str(cache / digest(project.root))
        settings = _BACKENDS.get(self._backend, {})
        python = project.interpreter
        request = {
            "kept": str(cache / digest(project.root, inputs)),
            "backend": self._backend if settings else None,
            "settings": {key: value.replace("FOLDER", folder) for key, value in settings.items()},
            "setuptools": "" if python.has(_SETUPTOOLS) else python.spare_setuptools,
            "packages": {name: project.local(path) for name, path in project.packages.items()},
            "source": project.local(project.source_folders[0]),
        }
        built = shell.build(project.guest_command("_build", json.dumps(request)))
        if built.status and not (self._is_stale or built.limit or inputs):
            known[self, "failed"] = True
        return built if self._is_stale and (built.status or built.limit) else None

    def _is_input(self, path: str) -> bool:
        if path.endswith(".py"):
            compiles_python = re.search("cythonize|mypycify", self._project.file("setup.py"))
            is_used = "setup" in path or "build" in path
            is_compiled = path[:-3] in self._borrowed or (compiles_python and not self._borrowed)
            return not is_test_path(path) and bool(is_used or is_compiled)
        return not (is_document(path) or is_test_path(path))


def _meson_outputs(build: str) -> Iterator[tuple[str, Path]]:
    """What an editable install serves from its build folder, by its path in a wheel."""
    with suppress(OSError, ValueError):
        plan = json.loads(Path(build, "meson-info/intro-install_plan.json").read_bytes())
        for source, target in (pair for section in plan.values() for pair in section.items()):
            if Path(source).is_relative_to(build):
                yield target["destination"].partition("/")[2], Path(source)
