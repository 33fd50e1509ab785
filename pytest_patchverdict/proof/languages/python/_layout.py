"""Where a Python project's modules are, as its files and its environment tell."""

import os
import posixpath
import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from pytest_patchverdict.patch import is_test_path
from pytest_patchverdict.proof.languages._language import Language
from pytest_patchverdict.proof.languages.python._environments import find_interpreter
from pytest_patchverdict.proof.languages.python._interpreter import Interpreter, normal_name
from pytest_patchverdict.proof.sandboxes import Access

CONFIGS = ("pytest.toml", "pytest.ini", ".pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg")
REQUIREMENTS = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt")
_SOURCE_FOLDERS = ("src", "lib", "python")
_NOT_IMPORTED = ("setup", "conf", "__main__", "manage", "noxfile", "wsgi", "asgi")
_TASKS = re.compile(
    r"tox\.(?:ini|toml)|noxfile\.py|(?:GNU)?[Mm]akefile|[Jj]ustfile|pyproject\.toml|hatch\.toml"
    r"|Taskfile\.ya?ml|\.gitlab-ci\.yml|\.github/workflows/[^/]+"
    r"|(?:(?:scripts?|bin|ci)/)?[\w-]*(?:lint|check|test|typ|mypy)[\w-]*(?:\.sh)?"
)
# What may stand before a program's name in a command: nothing, a key, or a program that runs it.
_BEFORE = r"""(?:^\s*[@-]?|[:=&;]|\s-m|\brun\b(?: +--?\S+)*|\buvx|/bin/|\})[\s(\["']*"""


class Layout(Language):
    @cached_property
    def declared(self) -> str:
        return "\n".join(map(self.file, dict.fromkeys([*CONFIGS, *REQUIREMENTS])))

    @cached_property
    def tasks(self) -> list[str]:
        """The lines of the files that hold its own commands, without comments and titles."""
        base, start = self.repository.base, len(self.root) + bool(self.root)
        inside = (x for x in base if x.startswith(f"{self.root}/") or not self.root)
        text = "\n".join(base.texts(x for x in inside if _TASKS.fullmatch(x[start:])).values())
        return re.sub(r"(?<!\S)(?:#|name:|description\b).*|\\\r?\n", "", text).splitlines()

    def calls(self, program: str) -> Iterator[str]:
        """The arguments, without quotes, wherever its own commands match that pattern."""
        pattern = re.compile(rf"""{_BEFORE}{program}(?=["',]* )([^&;|]*)""")
        for said in (x for line in self.tasks for x in pattern.findall(f"{line} ")):
            said = re.sub(r"\{posargs:([^}]*)\}", r"\1", said).replace("{toxinidir}/", "")
            yield " ".join(re.sub(r"""["'\[\]]|,(?=\s)|\)\s*$""", " ", said).split())

    def holds_python(self, name: str) -> bool:
        """Whether a command's argument is such a file or folder."""
        place = self.path(name)
        is_file = place.endswith(".py") and place in self.repository.base
        return (
            is_file or name == "." or any(f"{x}/".startswith(f"{place}/") for x in self._modules_in)
        )

    @cached_property
    def _pyproject(self) -> dict[str, Any]:
        with suppress(tomllib.TOMLDecodeError):
            return tomllib.loads(self.file("pyproject.toml"))
        return {}

    def setting(self, *keys: str) -> Any:
        """Of pyproject.toml, or None."""
        value: Any = self._pyproject
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    @cached_property
    def name(self) -> str:
        older = self.file("setup.cfg") + self.file("setup.py")
        found = re.findall(r"""\bname *= *["']?([\w.-]+)""", older)
        names = [self.setting("project", "name"), self.setting("tool", "poetry", "name"), *found]
        return normal_name(str(next(filter(None, names), "")))

    @cached_property
    def interpreter(self) -> Interpreter:
        return find_interpreter(self, self.name, self.declared)

    @cached_property
    def _checkouts(self) -> dict[Path, str]:
        """The folders that the copy stands in for, innermost first, each with its place in it."""
        repository = self.repository
        found = dict.fromkeys(repository.work_trees, "")
        if not repository.sandbox.shares_host:
            found[repository.copy] = ""
        for install in self.interpreter.local:  # perhaps from another clone
            path = Path(install.path)
            is_known = any(map(path.is_relative_to, repository.work_trees))
            if normal_name(install.name) == self.name and not is_known and path.is_absolute():
                found.setdefault(path, self.root)
        return dict(sorted(found.items(), reverse=True))

    def in_repository(self, path: str) -> str | None:
        """The place of a path that the environment names, if it leads into a checkout."""
        real = Path(path).resolve() if self.repository.sandbox.shares_host else Path(path)
        for top, place in self._checkouts.items():
            if path[:1] == "/" and real.is_relative_to(top) and "/lib/python3" not in str(real):
                return "/".join(PurePosixPath(place, real.relative_to(top)).parts)
        return None

    @cached_property
    def _editable_folders(self) -> list[str]:
        return [x for x in map(self.in_repository, self.interpreter.path) if x is not None]

    @cached_property
    def _modules_in(self) -> dict[str, set[str]]:
        found = defaultdict(set)
        for folder, name in (posixpath.split(x) for x in self.repository.base if x.endswith(".py")):
            found[folder].add(name)
        return dict(found)

    @cached_property
    def _installed(self) -> dict[str, str]:
        """The repository's modules that are installed by name, with their places in it."""
        found = {}
        for install in (
            x for x in self.interpreter.local if self.in_repository(x.path) is not None
        ):
            for name, modules in install.packages.items():
                found[name] = self._folder_like(name, set(modules))
        for name, path in self.interpreter.editable.items():
            found[name] = self.in_repository(_without_ending(path))
        return {name: place for name, place in found.items() if place is not None}

    def _folder_like(self, name: str, modules: set[str]) -> str | None:
        """The one from which an installed package was copied."""
        likeness = {
            folder: len(own & modules) / len(own | modules) + (posixpath.basename(folder) == name)
            for folder, own in self._modules_in.items()
            if (own & modules) - {"__init__.py"} or posixpath.basename(folder) == name
        }
        best = max(likeness, key=lambda x: (likeness[x], -x.count("/")), default=None)
        return best if best is not None and likeness[best] > 0.5 else None

    def _is_own(self, place: str) -> bool:
        return PurePosixPath(place).is_relative_to(self.root) and place != self.root

    @cached_property
    def source_folders(self) -> list[str]:
        """Where this project's imports start, innermost first."""
        named = [*filter(self._is_own, self._editable_folders), *map(self.path, _SOURCE_FOLDERS)]
        inner = [
            folder
            for folder in dict.fromkeys(named)
            if "__init__.py" not in self._modules_in.get(folder, ())
            and any(f"{path}/".startswith(f"{folder}/") for path in self._modules_in)
        ]
        return [*inner, self.root]

    @cached_property
    def packages(self) -> dict[str, str]:
        """The project's top-level packages, with their folders."""
        folders = [x for x, names in self._modules_in.items() if "__init__.py" in names]
        installed = {x: y for x, y in self._installed.items() if y in folders and self._is_own(y)}
        found = {
            posixpath.basename(folder): folder
            for folder in folders
            if folder
            and posixpath.dirname(folder) in self.source_folders
            and folder not in installed.values()
        }
        return {
            name: folder
            for name, folder in (found | installed).items()
            if not is_test_path(f"{self.local(folder)}/file.py")
        }

    def module_name(self, path: str) -> str | None:
        """None for a file that is not meant to be imported."""
        source = PurePosixPath(path).with_suffix("")
        starts = [(folder, name.split(".")) for name, folder in self.packages.items()]
        starts += [(folder, []) for folder in self.source_folders]
        top, above = next((x for x in starts if PurePosixPath(path).is_relative_to(x[0])), ("", []))
        parts = (*above, *source.relative_to(top).parts)
        parts = parts[:-1] if parts[-1] == "__init__" else parts
        is_module = parts and parts[-1] not in _NOT_IMPORTED and all(map(str.isidentifier, parts))
        return ".".join(parts) if is_module else None

    def is_in_package(self, path: str) -> bool:
        is_top = posixpath.dirname(path) in self.source_folders and path in self.repository.base
        return is_top or path.startswith(tuple(f"{x}/" for x in self.packages.values()))

    @cached_property
    def python_access(self) -> Access:
        """With the copy in place of each checkout."""
        repository, copy = self.repository, self.repository.copy
        siblings = [
            folder
            for path in repository.changed
            if path.endswith(".py") and not is_test_path(path)
            for parent in map(str, PurePosixPath(path).parents[:-1])
            if f"{parent}/pyproject.toml" in repository.base
            for folder in type(self)(repository, parent).source_folders
        ]
        folders = dict.fromkeys([*self.source_folders, *self._editable_folders, *sorted(siblings)])
        modules = {name: _without_ending(path) for name, path in self.interpreter.editable.items()}
        modules |= {name: str(copy / place) for name, place in self._installed.items()}
        checkouts = [top for top in self._checkouts if top != copy]
        path = [repository.guest("site"), *(str(copy / folder) for folder in folders)]
        variables = {
            "PYTHONPATH": os.pathsep.join(path),
            "PATCHVERDICT_BYTE_CODE": str(repository.inside / "scratch"),
            "PATCHVERDICT_MODULES": "\n".join(map("=".join, modules.items())),
            "PATCHVERDICT_CHECKOUTS": "\n".join(f"{top}/" for top in checkouts),
        }
        return self.interpreter.access(repository, checkouts) | Access(variables=variables)

    def guest_command(self, module: str, argument: str) -> list[str]:
        """Calls the `main` of one of our modules in the sandbox."""
        start = f"from patchverdict_guest.{module} import main; main(sys.argv[2])"
        words = ["-c", f"import sys; sys.path[0] = sys.argv[1]; {start}"]
        return [self.interpreter.executable, *words, f"{self.repository.inside}/guest", argument]


def _without_ending(module: str) -> str:
    return module.removesuffix(".py").removesuffix("/__init__")
