"""Does the one job that a request file describes."""

import contextlib
import json
import os
import sys
from pathlib import Path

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
    """A package of the project that was loaded from somewhere other than the copy."""
    for name in names:
        origin = getattr(sys.modules.get(name), "__file__", None)
        if origin and not os.path.realpath(origin).startswith(copy + os.sep):
            return f"{name} was imported from {origin}, not from the patched copy"
    return ""
