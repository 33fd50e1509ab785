"""Makes every Python in the sandbox import the project from the copy, however it was installed."""

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder

# The user's checkouts, and the path of each module that the import path does not lead to.
_CHECKOUTS = tuple(os.environ.get("PATCHVERDICT_CHECKOUTS", "").splitlines())
_MODULES = dict(x.split("=", 1) for x in os.environ.get("PATCHVERDICT_MODULES", "").splitlines())


class _Finder:
    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> "ModuleSpec | None":
        if name not in _MODULES:
            return None
        from importlib.util import spec_from_file_location

        stem = _MODULES[name]
        for file in filter(os.path.isfile, (f"{stem}/__init__.py", f"{stem}.py")):
            return spec_from_file_location(name, file)
        spec = ModuleSpec(name, None, is_package=True)
        spec.submodule_search_locations = [stem]
        return spec if os.path.isdir(stem) else None  # noqa: PTH112


def _is_checked_out(folder: str) -> bool:
    is_ours = folder in os.environ.get("PYTHONPATH", "").split(os.pathsep)
    is_inside = (os.path.realpath(folder) + "/").startswith(_CHECKOUTS)
    return is_inside and folder[:1] == "/" and not is_ours and "/lib/python3" not in folder


def _keep_byte_code(folder: str) -> None:
    """Packages are read-only here, so one with no byte-code would be compiled in every run."""
    loader = sys.modules["_frozen_importlib_external"]
    usual, exists = loader.cache_from_source, os.path.exists

    def cache_from_source(path: str, *more: object, **options: object) -> str:
        found: str = usual(path, *more, **options)
        return folder + found if "-packages/" in found and not exists(found) else found

    loader.cache_from_source = cache_from_source  # type: ignore[attr-defined]


if "PATCHVERDICT_BYTE_CODE" in os.environ:
    _keep_byte_code(os.environ["PATCHVERDICT_BYTE_CODE"])
sys.path[:] = [folder for folder in sys.path if not _is_checked_out(folder)]
sys.meta_path[:] = [_Finder, *(x for x in sys.meta_path if "editable" not in str(x.__module__))]

# This file hides the installation's own, by which Homebrew and Nix complete the path.
_own = PathFinder.find_spec(__name__, [x for x in sys.path if "/lib/python3" in x])
if _own and _own.loader:
    from importlib.util import module_from_spec

    _own.loader.exec_module(module_from_spec(_own))
