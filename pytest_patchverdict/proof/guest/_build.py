"""Compiles a project's extension modules, and leaves them beside its Python files."""

import importlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any

_BARE_SETUP = "import setuptools; setuptools.setup()"


def main(text: str) -> None:
    """What the build adds to the project is kept, for other trees with the same sources."""
    request, root = json.loads(text), Path.cwd()
    kept = Path(request["kept"])
    if not kept.exists():
        before = _files(root)
        with tempfile.TemporaryDirectory() as scratch:
            (_from_wheel if request["backend"] else _in_place)(request, scratch)
        draft = Path(tempfile.mkdtemp(dir=str(_made(kept.parent))))
        _copy(_files(root) - before, root, draft)
        draft.rename(kept)
    _copy(_files(kept), kept, root)


def _in_place(request: "dict[str, Any]", scratch: str) -> None:
    script = ["setup.py"] if Path("setup.py").exists() else ["-c", _BARE_SETUP]
    words = [sys.executable, *script, "build_ext", "--inplace", "-t", scratch, "-b", scratch]
    variables = dict(os.environ, CYTHON_FORCE_REGEN="1")
    if request["setuptools"]:
        spare = Path(request["setuptools"])
        if spare.is_dir():  # the other packages there must not hide the environment's own
            for name in ("setuptools", "_distutils_hack", "pkg_resources"):
                (_made(Path(scratch, "spare")) / name).symlink_to(spare / name)
            for record in spare.glob("setuptools-*-info"):
                Path(scratch, "spare", record.name).symlink_to(record)
            spare = Path(scratch, "spare")
        variables["PYTHONPATH"] += os.pathsep + str(spare)
    status = subprocess.call(words, env=variables)
    if status:
        sys.exit(status)


def _from_wheel(request: "dict[str, Any]", scratch: str) -> None:
    backend = importlib.import_module(request["backend"])
    with zipfile.ZipFile(Path(scratch, backend.build_wheel(scratch, request["settings"]))) as wheel:
        for name in (x for x in wheel.namelist() if not x.endswith("/")):
            top, _, inner = name.partition("/")
            folder = request["packages"].get(top)
            path = Path(folder, inner) if folder else Path(request["source"], name)
            if not (top.endswith((".dist-info", ".data")) or path.exists()):
                (_made(path.parent) / path.name).write_bytes(wheel.read(name))
                path.chmod(0o755)


def _files(top: Path) -> "set[Path]":
    files = (x.relative_to(top) for x in top.rglob("*") if x.is_file())
    return {file for file in files if "__pycache__" not in file.parts}


def _copy(files: "set[Path]", source: Path, target: Path) -> None:
    for file in files:
        shutil.copy(str(source / file), str(_made((target / file).parent)))


def _made(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    return folder
