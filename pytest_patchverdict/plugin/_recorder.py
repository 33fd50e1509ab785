"""The controller's part: it learns everything from test reports, and alone writes files."""

import traceback
import uuid
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Literal

import msgspec
import pytest

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._files import write_text
from pytest_patchverdict._text import counted, printable
from pytest_patchverdict.plugin._collection import OUTCOME, ROOT, name_in
from pytest_patchverdict.plugin._folders import cannot_write, check_writable, shown
from pytest_patchverdict.plugin._gates import auroc_failure, gate_summary
from pytest_patchverdict.plugin._pass import PassSetup
from pytest_patchverdict.plugin._plan import recorded_plan
from pytest_patchverdict.plugin._shared import SHARED, Shared, open_spend_guard
from pytest_patchverdict.providers import Call, Provenance, SpendGuard, StopError, write_requests
from pytest_patchverdict.study.engine import Pair, Record
from pytest_patchverdict.study.report import summary_lines, summary_markdown
from pytest_patchverdict.study.results import PassWriter, Result, Stop, find_partial


class Recorder:
    def __init__(self, setup: PassSetup) -> None:
        self._setup = setup
        self._pairs = setup.pairs
        self._selected: list[Pair] | None = None  # until the items are collected
        self._reported: set[str] = set()
        self._stop: Stop | None = None
        self._spend: SpendGuard | None = None
        self._lines: list[str] = []

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        try:
            self._begin(session.config)
        except (InputError, StopError) as error:
            raise pytest.UsageError(printable(str(error))) from None
        except OSError as error:
            raise pytest.UsageError(cannot_write(error)) from None

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._select(item.nodeid for item in session.items)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: Sequence[str]) -> None:
        self._select(ids)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        outcome = vars(report).pop(OUTCOME, {})
        name = name_in(report.nodeid)
        if report.when in ("call", "teardown") or name not in self._pairs:
            return
        if "stop" in outcome:
            kind, message, status = outcome["stop"]
            self._stop = self._stop or Stop(failure_class=kind, message=message, http_status=status)
        elif "record" in outcome:
            self._writer.add(msgspec.convert(outcome["record"], Record))
            self._reported.add(name)
        elif report.failed and name not in self._reported:
            self._record_crash(self._pairs[name], report)

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        if excinfo.type is KeyboardInterrupt:
            self._stop = self._stop or Stop(failure_class="interrupted", message="Ctrl-C")
            if self._spend:
                self._spend.halt()

    @pytest.hookimpl(tryfirst=True)  # before the JSON and JUnit reports are written
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        calls, origin = self._close_ledger()
        if self._setup.shard and self._selected == []:  # `merge` needs every shard's result
            if session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
                session.exitstatus = pytest.ExitCode.OK
        elif not self._selected and not self._stop:
            self._writer.abandon()
            self._lines = ["No case was selected, so there is nothing to measure."]
            if session.exitstatus == pytest.ExitCode.INTERRUPTED:
                self._lines = ["The pass stopped before any case was judged."]
            return
        result = self._conclude(calls, origin)
        settings = self._setup.settings
        if too_low := auroc_failure(result, settings) if self._selected else None:
            _report_failure(session, "min_auroc", too_low)
        failures = list(filter(None, [gate_summary(result, settings), too_low]))
        self._lines = [*summary_lines(result), *failures]
        saved = self._save(result)
        if not saved or (self._stop and result.stop):
            session.exitstatus = pytest.ExitCode.INTERRUPTED
        elif failures and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
        self._hand_over(result, session)

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        terminalreporter.section("Patch Verdict")
        for line in self._lines:
            terminalreporter.line(printable(line))

    def _begin(self, config: pytest.Config) -> None:
        setup, settings = self._setup, self._setup.settings
        folder, result = settings.results_dir, setup.blank_result()
        partial = find_partial(folder, setup.identity, settings.repeat) if settings.resume else None
        for output in (folder, settings.reports_dir):
            check_writable(output)
        if partial:
            self._writer = PassWriter.resume(partial, result, setup.keys)
        else:
            self._writer = PassWriter.begin(folder, result, setup.keys)
        work = str(self._writer.claim.work)
        config.stash[SHARED] = Shared(
            uuid.uuid4().hex, work, str(partial) if partial else None, self._writer.result.repeat
        )
        if setup.panel.needs_model:
            self._spend = open_spend_guard(config, settings)
            self._spend.supersede()

    def _select(self, nodeids: Iterable[str]) -> None:
        names = map(name_in, nodeids)
        self._selected = [self._pairs[name] for name in names if name in self._pairs]

    def _record_crash(self, pair: Pair, report: pytest.TestReport) -> None:
        """The item counts as not run, so that a resume tries it again."""
        row = self._writer.rows.get(pair.entry.key.id)
        if row is None or not row.is_answered_by(pair.arm):
            error = "its worker died" if report.when != "setup" else "an unexpected error"
            self._writer.add(Record(id=pair.entry.key.id, arm=pair.arm, error=error))

    def _write_requests(self, ledger: SpendGuard) -> None:
        """Those that the batch provider has no answer to."""
        route = self._setup.panel.route
        stop: StopError | None
        try:
            stop = write_requests(route, ledger, self._setup.identity) if route else None
        except StopError as error:
            stop = error
        if stop and (self._stop is None or self._stop.failure_class == "pending"):
            self._stop = Stop(failure_class=stop.kind, message=str(stop))

    def _close_ledger(self) -> tuple[list[Call], Provenance]:
        found: tuple[list[Call], Provenance] = [], Provenance()
        if self._spend:
            self._write_requests(self._spend)
            self._spend.halt()
            with suppress(StopError):
                found = self._spend.calls(), self._spend.provenance()
            self._spend.close()
        return found

    def _conclude(self, calls: Sequence[Call], origin: Provenance) -> Result:
        setup, writer = self._setup, self._writer
        due = list(self._pairs.values())
        if setup.selection and self._selected is not None:
            due = self._selected
        arms = {pair.arm for pair in due}
        writer.result.arms = [arm for arm in setup.panel.arms if arm in arms]
        writer.result.summary = {"dataset": {"plan": recorded_plan(due, setup.panel)}}
        stop = None
        if missing := sum(not self._is_done(pair) for pair in due):
            message = f"{counted(missing, 'item')} did not finish"
            stop = self._stop or Stop(failure_class="unfinished", message=message)
        elif due and not any(row.arm_reasons for row in writer.rows.values()):
            stop = Stop(failure_class="errors", message="every item ended in an error")
        elif calls and not origin.cached and not any(x.ok for x in (*writer.result.calls, *calls)):
            stop = Stop(failure_class="errors", message="every request ended in an error")
        result = writer.conclude(setup.panel.decider(arms or {"code"}), calls, origin, stop)
        result.real_jev = bool(
            setup.panel.route and setup.panel.route.is_real_jev(result.answered_by)
        )
        return result

    def _hand_over(self, result: Result, session: pytest.Session) -> None:
        """The result is saved by now, so a plugin that fails loses nothing."""
        on_row = session.config.hook.pytest_patchverdict_row
        on_finish = session.config.hook.pytest_patchverdict_finished
        try:
            for row in result.rows if on_row.get_hookimpls() else ():
                on_row(row=_as_read(row.columns()))
            if on_finish.get_hookimpls():
                on_finish(result=_as_read(result.as_saved()))
        except Exception:
            self._lines += ["A plugin's hook failed.", *traceback.format_exc(-1).splitlines()]
            session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED

    def _is_done(self, pair: Pair) -> bool:
        row = self._writer.rows.get(pair.entry.key.id)
        return pair.name in self._reported or (row is not None and row.is_answered_by(pair.arm))

    def _save(self, result: Result) -> bool:
        settings, path = self._setup.settings, self._writer.claim.path
        summary = settings.reports_dir / f"{path.stem}.md"
        if settings.repeat not in (None, result.repeat):
            self._lines.append(f"Repeat {settings.repeat} exists, so this is {result.repeat}.")
        try:
            self._writer.save()
        except OSError as error:
            self._lines += [cannot_write(error, path), "Make room, then add --pv-resume."]
            return False
        self._lines.append(f"Result: {shown(path)}")
        try:
            write_text(summary, summary_markdown(result))
            self._lines.append(f"Summary: {shown(summary)}")
        except OSError as error:
            self._lines.append(cannot_write(error, summary))
        if stop := result.stop:
            self._lines.append(f"Stopped ({stop.failure_class}): {stop.message}.")
            if stop.failure_class != "pending":
                self._lines.append("To continue, run the same command with --pv-resume.")
        return True


def _as_read(value: object) -> object:
    return msgspec.json.decode(msgspec.json.encode(value))


def _report_failure(session: pytest.Session, name: str, message: str) -> None:
    """A check on the whole pass is no item, so its failure is shown to the reporters as one."""
    nodeid, location = f"{ROOT}_pass::{name}", (ROOT, None, name)
    for when in ("setup", "call", "teardown"):
        failed = when == "call"
        outcome: Literal["failed", "passed"] = "failed" if failed else "passed"
        report = pytest.TestReport(nodeid, location, {}, outcome, message if failed else None, when)
        session.config.hook.pytest_runtest_logreport(report=report)
