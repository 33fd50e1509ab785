"""Prints what an interpreter has installed. Its text is run with -S, given the user's checkouts.

This may run outside any sandbox, so it never imports from a checkout, which may hold the patch.
"""

import json
import os
import site
import sys
from importlib.machinery import FileFinder
from pathlib import Path
from typing import Any
from urllib.parse import unquote

_CHECKOUTS = tuple(top + "/" for top in sys.argv[1:])


def _is_checked_out(path: str) -> bool:
    return (os.path.realpath(path) + "/").startswith(_CHECKOUTS) and "/lib/python3" not in path


def _refuse(folder: str) -> FileFinder:
    if _is_checked_out(folder):
        return FileFinder(folder)  # with no loaders
    raise ImportError


def _editable(entries: "list[Path]") -> "dict[str, str]":
    """Where the modules are that a link or an import finder serves."""
    found = {}
    for entry in (x for x in entries if x.stem.isidentifier()):
        file = entry if entry.suffix == ".py" else entry / "__init__.py"
        is_linked = os.path.islink(entry) or os.path.islink(file)  # noqa: PTH114
        if is_linked and _is_checked_out(os.path.realpath(file)):
            found[entry.stem] = os.path.realpath(file)
    for finder in (x for x in sys.meta_path if "editable" in str(x.__module__)):
        found.update(getattr(sys.modules.get(finder.__module__), "MAPPING", {}))  # setuptools
        found.update(getattr(finder, "_redirections", {}))  # Hatch and PDM
        sources = getattr(finder, "known_source_files", {})  # scikit-build-core
        found.update((name, path) for name, path in sources.items() if "." not in name)
    return found


def _local(record: Path) -> "dict[str, Any]":
    """A distribution that was installed from a path, with the names in each of its packages."""
    packages: dict[str, list[str]] = {}
    for line in (record / "RECORD").read_text("utf-8").splitlines():
        top, _, inner = line.partition(",")[0].partition("/")
        if top.isidentifier() and inner.endswith(".py") and "/" not in inner:
            packages.setdefault(top, []).append(inner)
    url = json.loads((record / "direct_url.json").read_text("utf-8"))["url"]
    path = unquote(url.partition("file://")[2])
    return {"name": record.name.partition("-")[0], "path": path, "packages": packages}


def _spare_setuptools() -> str:
    """A virtual environment often has none, and the Python that it was made from does."""
    version = "{}.{}".format(*sys.version_info)
    patterns = ("python3/dist-packages/setuptools", f"python{version}/site-packages/setuptools")
    found = [x.parent for each in patterns for x in Path(sys.base_prefix, "lib").glob(each)]
    found += Path(os.__file__).parent.glob("ensurepip/_bundled/setuptools*.whl")
    return str(found[0]) if found else ""


def main() -> None:
    sys.path_hooks.insert(0, _refuse)
    site.main()
    entries = [x for folder in map(Path, sys.path) if folder.is_dir() for x in folder.iterdir()]
    records = [x for x in entries if x.suffix == ".dist-info" and (x / "RECORD").exists()]
    described = {
        "executable": sys.executable,
        "version": sys.version_info[:3],
        "prefixes": [sys.prefix, sys.base_prefix],
        "path": sys.path,
        "user_base": site.getuserbase(),
        "editable": _editable(entries),
        "local": [_local(x) for x in records if (x / "direct_url.json").exists()],
        "meson_builds": [x._build_path for x in sys.meta_path if hasattr(x, "_build_path")],
        "spare_setuptools": _spare_setuptools(),
        "names": [x.name for x in entries if not _is_checked_out(str(x.parent))],
    }
    sys.stdout.write("\n" + json.dumps(described))


if __name__ == "__main__":
    main()
