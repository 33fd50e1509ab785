"""Runs files of tests under pytest, unittest or Django, and reports each test."""

import importlib
import inspect
import runpy
import sys
import unittest
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from ._report import MAX_ERROR, Report, failure

_PYTEST_OPTIONS = "-q --tb=short --color=no --maxfail=1000000 --continue-on-collection-errors"
_NO_TESTS = 5  # pytest's exit status
_RUNNER = ("_pytest", "pluggy")
_IN_PART = {"status": "passed", "error": "a subtest is skipped"}


def _function_of(test: str) -> str:
    """Without its class, which may only inherit it, and without its parameters."""
    return test.partition("[")[0].rpartition("::")[2]


def _wanted(request: "dict[str, Any]") -> "set[str]":
    """Empty for all, as when a whole file or class is asked for."""
    names = {_function_of(test) for test in request["only"]}
    return names if all(name.startswith("test") and "." not in name for name in names) else set()


def _below_runner(trace: Any) -> Any:
    while trace.tb_next and trace.tb_frame.f_globals.get("__name__", "").startswith(_RUNNER):
        trace = trace.tb_next
    return trace


class _PytestPlugin:
    """In hooks that have not changed since pytest 3."""

    def __init__(self, request: "dict[str, Any]", report: Report) -> None:
        self._report = report
        self._wanted, self._is_listing = _wanted(request), request["kind"] == "list"
        self._result: dict[str, Any] = {"status": "passed"}
        self._error: dict[str, Any] = {}
        self._root = self._test = ""
        self._left: Counter[str] = Counter()
        self.has_failure = False

    def pytest_configure(self, config: Any) -> None:
        self._root = str(config.rootdir)
        if getattr(config.option, "numprocesses", None):  # workers would not have this plugin
            config.option.dist, config.option.tx, config.option.numprocesses = "no", [], 0

    def _name(self, nodeid: str) -> str:
        path, separator, name = nodeid.replace("::()", "").partition("::")
        return self._report.relative(str(Path(self._root, path))) + separator + name

    def pytest_collectreport(self, report: Any) -> None:
        name = self._name(report.nodeid).partition("::")[0]
        if report.failed:
            self.has_failure = True
            text = str(report.longrepr)
            marked = [line[1:].strip() for line in text.splitlines() if line.startswith("E ")]
            errors = [x for x in marked if "Error" in x or "Warning" in x] or marked
            error = (errors or text.splitlines())[-1][:MAX_ERROR]
            self._report.note(test=name, status="failed", cause="load", error=error, detail=text)
        elif report.skipped:
            self._report.note(test=name, status="skipped")

    def pytest_collection_finish(self, session: Any) -> None:
        if self._wanted:
            session.items[:] = [x for x in session.items if _function_of(x.nodeid) in self._wanted]
        names = [self._name(item.nodeid) for item in session.items]
        self._report.note(started=True)
        if self._is_listing:
            for name in names:
                self._report.note(test=name, status="listed")
            session.items[:] = []
        else:
            self._left = Counter(name.partition("::")[0] for name in names)

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._test = self._name(nodeid)
        self._report.note(running=self._test)

    def pytest_runtest_makereport(self, call: Any) -> None:
        if call.excinfo is not None:
            cause = "setup" if call.when == "setup" else ""
            self._error = failure(call.excinfo.value, _below_runner(call.excinfo.tb), cause)
            if call.excinfo.typename == "FixtureLookupError":
                self._error["error"] = f"fixture {call.excinfo.value.argname!r} not found"

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.outcome == "rerun":
            self._result = {"status": "passed"}
        elif report.failed and self._result["status"] != "failed":
            line = str(report.longrepr)[:MAX_ERROR]
            self._result = self._error or {"status": "failed", "cause": "assertion", "error": line}
        elif report.skipped and self._result["status"] == "passed":
            self._result = _IN_PART if hasattr(report, "context") else {"status": "skipped"}
        self._error = {}
        if report.when == "teardown":
            self.has_failure |= self._result["status"] == "failed"
            self._report.note(test=self._test, **self._result)
            self._result = {"status": "passed"}
            path = self._test.partition("::")[0]
            self._left[path] -= 1
            if not self._left[path]:
                self._report.note(finished=path)

    def pytest_sessionfinish(self) -> None:
        if any(count > 0 for count in self._left.values()):
            self._report.note(interrupted=True)


def run_pytest(request: "dict[str, Any]", report: Report) -> None:
    paths = [str(Path(report.copy, name)) for name in request["targets"]]
    paths = [] if request["is_whole"] else paths
    sys.argv = ["pytest", *paths, *_PYTEST_OPTIONS.split(), *request["options"]]
    pytest = importlib.import_module("pytest")
    plugin, status = _PytestPlugin(request, report), None
    try:
        status = pytest.main(sys.argv[1:], plugins=[plugin])
    finally:  # a plugin, or a warning at the very end, can fail a session
        if request["is_whole"] and status not in (0, _NO_TESTS) and not plugin.has_failure:
            report.note(failed_session=True)


class _Listener:
    """Hears what the first unittest result is told. Tests of test runners make further ones."""

    def __init__(self, request: "dict[str, Any]", report: Report) -> None:
        self._report, self._files = report, {y: x for x, y in request["modules"].items()}
        self._failed: set[str] = set()
        if _wanted(request):
            _load_only(_wanted(request))
        self._is_listing = request["kind"] == "list"
        self._left: Counter[str] = Counter()
        self._run = unittest.TextTestRunner.run
        unittest.TextTestRunner.run = lambda runner, suite: self._start(runner, suite)  # type: ignore[method-assign,assignment]
        self._make = unittest.TextTestRunner._makeResult
        unittest.TextTestRunner._makeResult = lambda runner: self._listen(runner)  # type: ignore[method-assign,assignment]

    def _start(self, runner: Any, suite: Any) -> Any:
        unittest.TextTestRunner.run = self._run  # type: ignore[method-assign]
        tests = list(_flattened(suite))
        if self._is_listing:
            unloaded = [test for test in tests if type(test).__name__ == "_FailedTest"]
            for name in (self._name(test) for test in tests if test not in unloaded):
                self._report.note(test=name, status="listed")
            suite = unittest.TestSuite(unloaded)
        self._left.update(self._name(test).partition("::")[0] for test in tests)
        del tests  # a suite lets go of each test that has run
        return self._run(runner, suite)

    def _listen(self, runner: Any) -> Any:
        unittest.TextTestRunner._makeResult = self._make  # type: ignore[method-assign]
        result = self._make(runner)
        events = "startTest addSuccess addError addFailure addSkip addSubTest addExpectedFailure"
        for event in [*events.split(), "addUnexpectedSuccess", "stopTest"]:
            setattr(result, event, partial(self._hear, event, getattr(result, event)))
        self._report.note(started=True)
        return result

    def _hear(self, event: str, method: Any, test: Any, *more: Any) -> Any:
        name, error = self._name(test), more[-1] if more else None
        if event == "startTest":
            self._report.note(running=name)
        elif event == "stopTest":
            path = name.partition("::")[0]
            self._left[path] -= 1
            if not self._left[path]:
                self._report.note(finished=path)
        elif name in self._failed or (event == "addSubTest" and error is None):
            pass
        elif event in ("addError", "addFailure", "addSubTest") and error:
            self._failed.add(name)
            self._report.note(test=name, **self._failure(test, error))
        elif event == "addSkip" and hasattr(test, "test_case"):
            self._report.note(test=name, **_IN_PART)
        elif event == "addUnexpectedSuccess":
            self._report.note(test=name, status="failed", error="it was expected to fail")
        else:
            self._report.note(test=name, status="passed" if event == "addSuccess" else "skipped")
        return method(test, *more)

    def _failure(self, test: Any, error: Any) -> "dict[str, Any]":
        if type(test).__name__ == "_FailedTest":
            last = str(error[1]).strip().rpartition("\n")[2][:MAX_ERROR]
            return dict(failure(error[1], error[2], "load"), error=last)
        result = failure(error[1], error[2], "")
        if result["cause"] != "environment" and ", in setUp" in result["detail"]:
            result["cause"] = "setup"
        return result

    def _name(self, test: Any) -> str:
        test = getattr(test, "test_case", test)  # of a subtest
        if type(test).__name__ == "_FailedTest":
            module = "." + test._testMethodName + "."
            return str(next((y for x, y in self._files.items() if module in f".{x}."), module))
        if hasattr(test, "_testFunc"):
            return f"{self._file(test._testFunc.__module__)}::{test._testFunc.__name__}"
        if not isinstance(test, unittest.TestCase):  # "setUpClass (module.Class)"
            dotted = test.id().partition("(")[2].rstrip(")")
            module, _, owner = dotted.rpartition(".")
            is_module = dotted in self._files
            return self._file(dotted) if is_module else f"{self._file(module)}::{owner}"
        if type(test).__module__ == "doctest":
            return f"{self._file(test.id().rpartition('.')[0])}::{test.id()}"
        kind = type(test)
        return f"{self._file(kind.__module__)}::{kind.__name__}::{test._testMethodName}"

    def _file(self, module: str) -> str:
        path = getattr(sys.modules.get(module), "__file__", None)
        return str(self._files.get(module) or (self._report.relative(path) if path else module))


def _flattened(suite: Any) -> "Iterator[Any]":
    for test in suite:
        yield from _flattened(test) if isinstance(test, unittest.TestSuite) else [test]


def _load_only(wanted: "set[str]") -> None:
    every = unittest.TestLoader.getTestCaseNames

    def chosen(loader: Any, case: Any) -> "list[str]":
        return [name for name in every(loader, case) if name in wanted]

    unittest.TestLoader.getTestCaseNames = chosen  # type: ignore[method-assign,assignment]


def run_unittest(request: "dict[str, Any]", report: Report) -> None:
    _Listener(request, report)
    suite = unittest.TestSuite()
    for path, name in request["modules"].items():
        top = Path(report.copy, path).parents[name.count(".")]
        sys.path += [] if str(top) in sys.path else [str(top)]
        try:
            module = importlib.import_module(name)
        except unittest.SkipTest:
            report.note(test=path, status="skipped")
        except BaseException as error:
            report.raised(path, error, "load")
        else:
            suite.addTests(unittest.TestLoader().loadTestsFromModule(module))
            suite.addTests(map(unittest.FunctionTestCase, _plain_functions(module)))
    unittest.TextTestRunner().run(suite)


def _plain_functions(module: Any) -> "list[Any]":
    """Tests in pytest's style that need nothing of pytest."""
    named = (value for name, value in vars(module).items() if name.startswith("test"))
    functions = (x for x in named if inspect.isfunction(x) and not inspect.iscoroutinefunction(x))
    return [x for x in functions if not inspect.signature(x).parameters]


def run_django(request: "dict[str, Any]", report: Report) -> None:
    _Listener(request, report)
    script = Path(report.copy, request["script"])
    sys.argv = [str(script), *request["options"]]
    if request["script"]:
        sys.path.insert(0, str(script.parent))
        runpy.run_path(str(script), run_name="__main__")
    else:
        runpy.run_module("django", run_name="__main__")
