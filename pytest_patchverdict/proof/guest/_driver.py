"""Does the one job that a request file describes."""

import contextlib
import json
import os
import sys
from pathlib import Path
from types import ModuleType

from ._report import Report
from ._scripts import check_loads, run_script, run_snippet
from ._tests import run_django, run_pytest, run_unittest

_ACTIONS = {
    "pytest": run_pytest,
    "unittest": run_unittest,
    "django": run_django,
    "loads": check_loads,
    "script": run_script,
    "snippet": run_snippet,
}


def main(path: str) -> None:
    request = json.loads(Path(path).read_text())
    report = Report(request["report"], request["copy"])
    sys.path[0] = str(Path.cwd())
    with contextlib.suppress(SystemExit):
        _ACTIONS[request["action"]](request, report)
    report.note(ended=True, foreign=_foreign_module(request["packages"], report.copy))
    for stream in (sys.__stdout__, sys.__stderr__):
        with contextlib.suppress(Exception):
            stream.flush()  # type: ignore[union-attr]
    os._exit(0)  # without waiting for threads that a test left


def _foreign_module(names: "list[str]", copy: str) -> str:
    """A module of the project that was loaded from somewhere other than the copy."""
    checkouts = os.environ.get("PATCHVERDICT_CHECKOUTS", "").splitlines()
    for name, module in list(sys.modules.items()):
        # Asking a lazy module for an attribute would load it.
        is_module = issubclass(type(module), ModuleType)
        file = is_module and ModuleType.__getattribute__(module, "__dict__").get("__file__")
        if not isinstance(file, str) or (name not in names and "/lib/python3" in file):
            continue
        origin = os.path.realpath(file)
        # The copy links to what the user mounts of the checkout.
        twins = [Path(copy, origin[len(x) :]).resolve() for x in checkouts if origin.startswith(x)]
        is_outside = not origin.startswith(copy + os.sep) and Path(origin) not in twins
        if is_outside and (name in names or twins) and Path(file).is_absolute():
            return f"{name} was imported from {origin}, not from the patched copy"
    return ""
