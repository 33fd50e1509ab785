"""The layout of a Python project: where its packages start, and what its build adds to them."""

import re
import shutil
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path, PurePosixPath

from pytest_patchverdict.facts import is_test_path
from pytest_patchverdict.replay._apply import stays_inside

_ROOTS = ("src", "lib", "python")
_NOT_IMPORTED = ("setup", "conf", "__main__", "manage", "noxfile")
_DEFINED = re.compile(r"^(?:class|def) (\w+)", re.MULTILINE)
_BUILT = ("**/*.so", "_version.py", "version.py")


def import_roots(tree: Path) -> list[str]:
    """Relative to the tree, innermost first."""
    folders = [name for name in _ROOTS if (tree / name).is_dir()]
    return [*(name for name in folders if not (tree / name / "__init__.py").exists()), ""]


def module_name(path: str, roots: Sequence[str]) -> str | None:
    """None for a file that is not meant to be imported."""
    root = next(root for root in roots if PurePosixPath(path).is_relative_to(root))
    parts = PurePosixPath(path).relative_to(root).with_suffix("").parts
    parts = parts[:-1] if parts[-1] == "__init__" else parts
    is_module = parts and parts[-1] not in _NOT_IMPORTED and all(map(str.isidentifier, parts))
    return ".".join(parts) if is_module else None


def homes(tree: Path) -> dict[str, list[str]]:
    """For each class and function that only one module of the project defines, that module."""
    roots, found = import_roots(tree), defaultdict(list)
    for folder in packages(tree).values():
        for path in sorted((tree / folder).glob("**/*.py")):
            name = path.relative_to(tree).as_posix()
            module = module_name(name, roots)
            if module and not is_test_path(name) and path.is_file():
                for defined in _DEFINED.findall(path.read_text("utf-8", "replace")):
                    found[defined].append(module)
    return {name: modules for name, modules in found.items() if len(modules) == 1}


def packages(tree: Path) -> dict[str, str]:
    """The project's top-level packages, with their folders."""
    markers = (x for root in import_roots(tree) for x in (tree / root).glob("*/__init__.py"))
    folders = sorted(marker.parent.relative_to(tree).as_posix() for marker in markers)
    return {x.rpartition("/")[2]: x for x in folders if not is_test_path(f"{x}/file.py")}


def add_built_files(tree: Path, installed: Mapping[str, Iterable[Path]]) -> None:
    """Git holds no compiled extension and no generated version file, so they are borrowed."""
    for folder, sources in installed.items():
        for source in sources:
            for file in (file for pattern in _BUILT for file in source.glob(pattern)):
                name = f"{folder}/{file.relative_to(source).as_posix()}"
                if stays_inside(tree, name) and not (tree / name).exists():
                    (tree / name).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy2(file, tree / name)
