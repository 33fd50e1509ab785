"""Makes every Python in the sandbox import an editable install from the copy, not the checkout."""

import os
import sys

_MODULES = os.environ.get("PATCHVERDICT_MODULES", "{}")


class _Finder:
    def __init__(self, paths: "dict[str, str]") -> None:
        self._paths = paths

    def find_spec(self, name: str, path: object = None, target: object = None) -> object:
        from importlib.util import spec_from_file_location

        stem = self._paths.get(name)
        files = (f"{stem}/__init__.py", f"{stem}.py") if stem else ()
        return next((spec_from_file_location(name, x) for x in filter(os.path.isfile, files)), None)


if _MODULES != "{}":
    import ast

    sys.meta_path.insert(0, _Finder(ast.literal_eval(_MODULES)))  # type: ignore[arg-type]
