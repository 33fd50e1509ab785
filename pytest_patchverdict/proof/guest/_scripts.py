"""Loads changed modules, and runs a script or the statements of a snippet."""

import builtins
import contextlib
import dis
import importlib
import io
import os
import runpy
import sys
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from ._report import Report

MAX_STATEMENT_OUTPUT = 2000


def check_loads(request: "dict[str, Any]", report: Report) -> None:
    compiled = {}
    for path in request["targets"]:
        try:
            source = Path(report.copy, path).read_bytes()
            compiled[path] = compile(source, path, "exec", dont_inherit=True)
        except (SyntaxError, ValueError) as error:
            report.raised(path + "::parses", error, "syntax")
        else:
            report.note(test=path + "::parses", status="passed")
    for path, code in compiled.items():
        if request["modules"][path]:
            _check_import(path, request["modules"][path], code, report)


def _check_import(path: str, name: str, code: CodeType, report: Report) -> None:
    report.note(running=path + "::loads")
    try:
        _set_up_django()
        module = importlib.import_module(name)
    except BaseException as error:
        report.raised(path + "::loads", error, "load")
        return
    report.note(test=path + "::loads", status="passed")
    for missing in sorted(_undefined_names(code, module)):
        error_line = f"the name {missing} is not defined"
        report.note(test=f"{path}::uses {missing}", status="failed", error=error_line)


def _set_up_django() -> None:
    """A Django project's models can be imported only once its apps are."""
    if os.environ.get("DJANGO_SETTINGS_MODULE"):
        importlib.import_module("django").setup()


def _undefined_names(code: CodeType, module: ModuleType) -> "set[str]":
    used: set[str] = set()
    defined = set(vars(module)) | set(vars(builtins))
    waiting = [code]
    while waiting:
        block = waiting.pop()
        waiting += [constant for constant in block.co_consts if isinstance(constant, CodeType)]
        if defined.issuperset(block.co_names):
            continue
        for instruction in dis.get_instructions(block):
            if instruction.opname == "LOAD_GLOBAL":
                used.add(instruction.argval)
            elif instruction.opname in ("STORE_GLOBAL", "STORE_NAME"):
                defined.add(instruction.argval)
    return used - defined


def run_script(request: "dict[str, Any]", report: Report) -> None:
    (name,) = request["targets"]
    path = Path(report.copy, name)
    sys.argv = [str(path)]
    sys.path.insert(0, str(path.parent))
    report.note(running=name)
    try:
        runpy.run_path(str(path), run_name="__main__")
    except BaseException as error:
        if not (isinstance(error, SystemExit) and not error.code):
            report.raised(name, error)
            return
    report.note(test=name, status="passed")


def run_snippet(request: "dict[str, Any]", report: Report) -> None:
    """Run statements as a console would: echo values, and carry on after an exception."""
    namespace: dict[str, Any] = {"__name__": "__main__"}
    with contextlib.suppress(Exception):
        _set_up_django()
    for statement in request["prelude"]:
        with contextlib.suppress(Exception):
            exec(statement, namespace)
    for number, statement in enumerate(request["code"], 1):
        name, printed = f"{request['targets'][0]}::statement {number}", io.StringIO()
        report.note(running=name)
        try:
            with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(printed):
                exec(compile(statement + "\n\n", "<issue>", "single"), namespace)
        except BaseException as error:
            report.raised(name, error)
        else:
            output = printed.getvalue()[:MAX_STATEMENT_OUTPUT]
            report.note(test=name, status="passed", output=output)
