"""The proof: what a careful reviewer would run by hand, and the verdict that follows from it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from pytest_patchverdict._text import counted
from pytest_patchverdict.facts import Finding, is_document
from pytest_patchverdict.replay._bench import Bench
from pytest_patchverdict.replay._change import PatchParts, SourceHunk
from pytest_patchverdict.replay._checklist import ProofCheck, failure_line, sentence
from pytest_patchverdict.replay._failures import LoadVerdict, listed, load_verdict
from pytest_patchverdict.replay._observe import Experiment, Observations, state_of
from pytest_patchverdict.replay._reproduction import check_snippets
from pytest_patchverdict.replay._snippets import issue_snippets
from pytest_patchverdict.replay._source import WORD, definition, definitions, function_of
from pytest_patchverdict.replay._trial import Trial, files_of
from pytest_patchverdict.replay._types import (
    LOAD_CAUSES,
    SUITE,
    TIMED_OUT,
    Job,
    JobResult,
    TestResult,
    file_of,
    name_of,
    shown,
)

LOADS = "Applies and loads"
SHOWS_FIX = "A test shows the fix"
STILL_PASS = "Existing tests still pass"
UNEDITED = "Existing tests pass unedited"
ALL_TESTED = "Every change is tested"

_COMPILED_FROM = (".c", ".cc", ".cpp", ".h", ".hpp", ".pyx", ".pxd", ".rs", ".f90")
_NOT_COMPILING = re.compile(
    r"ImportError|ModuleNotFound|build failed|could not compile|Cannot find module|error TS\d"
    r"|does not provide an export|cannot find symbol"
)


@dataclass
class _Failures:
    """The tests that fail under the whole patch, sorted by what that means."""

    broken: list[str] = field(default_factory=list)  # they passed at the base commit
    own: list[str] = field(default_factory=list)  # they are the patch's
    doubtful: list[str] = field(default_factory=list)  # either, but the patch may not be at fault
    flaky: list[str] = field(default_factory=list)
    anyway: list[str] = field(default_factory=list)  # they do not pass at the base commit either


class Proof:
    def __init__(self, bench: Bench, patch: PatchParts, issue: str) -> None:
        self.bench, self.patch, self._issue = bench, patch, issue
        self.trial = Trial(bench, patch, issue)

    @cached_property
    def checks(self) -> list[ProofCheck]:
        loads = self._check_loads()
        if loads.rejects:
            return [loads]
        still_pass, shows_fix = self._check_existing(), self._check_fix()
        snippet = check_snippets(self._snippets, self._issue)
        checks = [loads, shows_fix, snippet, still_pass, self._check_unedited()]
        is_worthwhile = shows_fix.proves and not any(check.rejects for check in checks)
        return [*checks, self._check_hunks()] if is_worthwhile else checks

    def observations(self, key: str) -> Observations:
        """The same runs as plain replay's experiments, for the score."""
        state, trial = state_of(self.patch), self.trial
        seen, tree = Observations(entries={key: state}), state.tree or ""
        if not self.patch.source:
            return seen
        before, after = self._loads
        job = Job(kind="loads")
        seen.experiments = [
            Experiment(origin="imports", job=job, before=before, after={tree: after})
        ]
        if self.checks[0].rejects:
            return seen
        job, base = Job(files=tuple(trial.near)), trial.base(trial.near)
        near = JobResult(tests={x: y for x, y in base.tests.items() if file_of(x) in job.files})
        own = {x: y for x, y in trial.without_fix.tests.items() if base.of(x).status != "failed"}
        mine = Experiment(origin="attempt", job=job, authors={key}, after={tree: trial.after})
        mine.before = JobResult(tests=own)
        mine.after = {
            tree: JobResult(
                tests={
                    x: y
                    for x, y in trial.after.tests.items()
                    if x in own or (file_of(x) in own and self._is_new(x))
                }
            )
        }
        nearby = Experiment(origin="nearby", job=job, before=near, after={tree: trial.old_tests})
        for experiment, result in self._snippets:
            experiment.after = {tree: result}
        seen.experiments += [nearby, *(x for x, _ in self._snippets), *([mine] if own else [])]
        state.unrun = [path for path in trial.near if path in trial.left_out]
        return seen

    @cached_property
    def _loads(self) -> tuple[JobResult, JobResult]:
        self.bench.progress("Loading the changed code")
        job = Job(kind="loads", files=tuple(self.patch.code))
        after = self.bench.run(self.patch.edits, job)
        is_clean = len(after.having("passed")) == len(after.tests)
        return after if is_clean else self.bench.run({}, job), after

    @cached_property
    def load_verdict(self) -> LoadVerdict:
        return load_verdict(*self._loads)

    @cached_property
    def _unfit(self) -> str | None:
        """Why the copy is not all that the patch would make of the project."""
        runners = self.bench.runners.grouped([*self.patch.code, *self.trial.near])
        if lacking := sorted({x for runner in runners for x in runner.lacking(self.patch.tree)}):
            return f"the environment lacks the patch's dependencies: {listed(lacking)}"
        if unknown := [path for path in self.patch.left_out if not is_document(path)]:
            return f"the new content of {listed(unknown)} is not at hand"
        compiled = [path for path in self.patch.source if path.endswith(_COMPILED_FROM)]
        is_built = self.bench.repository_settings.build_command or self.bench.runners.command
        if compiled and self.bench.borrowed.has_compiled_code and not is_built:
            return f"nothing compiles {listed(compiled)} again; set a build command"
        return None

    def _check_loads(self) -> ProofCheck:
        verdict, notes = self.load_verdict, [*self.patch.notes, *self.bench.notes]
        if verdict.failure and (verdict.is_syntax or not self._unfit):
            said = (
                f"The patched code no longer {'parses' if verdict.is_syntax else 'builds or loads'}"
            )
            reason = f"{said} ({verdict.failure})."
            return ProofCheck(LOADS, "failed", reason, notes, rejects=reason)
        if self._unfit or verdict.lacks_package:
            why = self._unfit or f"the environment lacks what the patch needs ({verdict.doubt})"
            return ProofCheck(LOADS, "unknown", f"It applies, but {why}.", notes, holds=why)
        if verdict.doubt:
            said = f"It applies, but not all of the changed code could be loaded ({verdict.doubt})."
            return ProofCheck(LOADS, "unknown", said, notes)
        does = "builds or loads" if verdict.loaded else "parses"
        said = (
            f"It applies, and the changed code {does}." if self._loads[1].tests else "It applies."
        )
        return ProofCheck(LOADS, "passed", said, notes)

    def _is_new(self, test: str) -> bool:
        base, file = self.trial.base([file_of(test)]), file_of(test)
        is_known = file in base.finished and base.of(file).status in ("unknown", "passed")
        is_known &= not base.of(file).error
        return not self.trial.existed(file) or (is_known and test not in base.tests)

    @cached_property
    def _failures(self) -> _Failures:
        trial, found = self.trial, _Failures()
        failing = [x for x, y in trial.after.tests.items() if y.status == "failed" or y.cause]
        failing = [x for x in failing if trial.after.tests[x].cause != "timeout" or self._hangs(x)]
        base = trial.base([*trial.near, *files_of(failing)])
        for test in failing:
            whose = self._whose(test, base)
            is_sure = trial.after.tests[test].status == "failed" and not self._unfit
            getattr(found, whose if is_sure or whose == "anyway" else "doubtful").append(test)
        if suspects := [*found.broken, *found.own]:
            self.bench.progress(f"Running {counted(len(suspects), 'failing test')} again")
            again = set(trial.repeating(self.patch.edits, suspects, "failed", times=2))
            named = [test for test in found.broken if test in again and name_of(test)]
            again -= set(named) - set(trial.repeating({}, named, "passed"))
            others = [test for test in suspects if test not in again]
            is_late = self.bench.seconds_left <= 0
            found.doubtful += [x for x in others if is_late or x in found.own]
            found.flaky = [x for x in others if x not in found.doubtful]
            found.broken, found.own = (
                [x for x in y if x in again] for y in (found.broken, found.own)
            )
        return found

    def _hangs(self, test: str) -> bool:
        """The time ran out in this test. Is it the test, or was the budget simply spent?"""
        job = Job(files=(file_of(test),), only=(test,))
        is_far = file_of(test) not in self.trial.near
        return is_far and self.bench.run(self.patch.edits, job).of(test).cause == "timeout"

    def _whose(self, test: str, base: JobResult) -> Literal["broken", "own", "doubtful", "anyway"]:
        file, now = file_of(test), self.trial.after.tests[test]
        passed = [name for name in base.having("passed") if file_of(name) == file]
        if base.of(test).status == "passed" or (test == file != SUITE and passed):
            return "broken"
        was_skipped = base.of(test).status == "skipped" and file in self.trial.nearby.edited
        if not (self._is_new(test) or was_skipped) or (test == SUITE and base.having("failed")):
            return "anyway" if file in base.finished or base.of(test).error else "doubtful"
        # A new test that fails just as old ones do may only share their broken surroundings.
        for name, old in base.tests.items():
            is_kin = now.cause != "assertion" or function_of(name) == function_of(test)
            if old.status != "passed" and old.error == now.error and is_kin:
                return "doubtful"
        is_all_broken = base.tests and not base.having("passed") and now.cause != "assertion"
        return "doubtful" if is_all_broken else "own"

    def _lines(self, tests: Sequence[str], result: JobResult | None = None) -> list[str]:
        return [failure_line(test, (result or self.trial.after).of(test)) for test in tests]

    def _finding(self, code: str, message: str, test: str) -> tuple[Finding, ...]:
        path = file_of(test)
        frames = [x for x in self.trial.after.of(test).frames if x.startswith(f"{path}:")]
        line = int(frames[-1].rpartition(":")[2]) if frames else None
        place = frames[-1] if frames else path
        path_or_none = path if path in self.patch.tree else None
        return (Finding(code=code, message=message, path=path_or_none, line=line, place=place),)

    def _check_existing(self) -> ProofCheck:
        trial, found = self.trial, self._failures
        passed = [x for x in trial.after.having("passed") if not self._is_own_new(x)]
        passed = [x for x in passed if name_of(x)] or passed
        remarks = self._remarks()
        if found.broken:
            lines = self._lines(found.broken)
            said = f"{counted(len(lines), 'existing test')} that passed now {_fail(lines)}"
            reason = f"{said}: mend the code or update the test. {lines[0]}"
            findings = self._finding("tests_broken", f"{said}. {lines[0]}", found.broken[0])
            return ProofCheck(
                STILL_PASS, "failed", f"{said}.", lines, remarks, reason, findings=findings
            )
        unsure = [test for test in found.doubtful if not self._is_own_new(test)]
        if why := self._gap(unsure):
            said = f"{counted(len(passed), 'existing test')} passed, but {why}."
            return ProofCheck(STILL_PASS, "unknown", said, self._lines(unsure), remarks, holds=why)
        if not passed:
            return ProofCheck(STILL_PASS, "unknown", "No existing test ran.", remarks=remarks)
        whole = "that ran" if trial.left_out else "of the suite"
        files = counted(len(files_of(passed)), "file")
        said = f"{counted(len(passed), 'test')} in {files} passed, and none {whole} broke."
        if SUITE in trial.near:
            said = (
                "The test command passes."
                if passed == [SUITE]
                else said.replace(f" in {files}", "")
            )
        return ProofCheck(STILL_PASS, "passed", said, remarks=remarks)

    def _is_own_new(self, test: str) -> bool:
        return file_of(test) in self.trial.near and self._is_new(test)

    def _gap(self, unsure: list[str]) -> str | None:
        """What stops us from saying that the changed modules' tests all ran and none broke."""
        trial = self.trial
        if unrun := [path for path in trial.near if path in trial.left_out]:
            why = self._why(unrun[0])
            return f"tests of the changed code were left unrun in {listed(unrun)} ({why})"
        if unsure:
            return f"a test fails, and the patch may not be the cause ({self._lines(unsure)[0]})"
        unloaded = [x for x in self._failures.anyway if x in trial.near and x != SUITE]
        ran = [x for x in trial.after.having("passed") if file_of(x) in trial.near]
        dead = [x for x in self._failures.anyway if file_of(x) in trial.near and not ran]
        if unloaded or dead:
            first = self._lines(unloaded or dead)[0]
            return f"the environment cannot run the changed code's tests ({first})"
        if trial.vanished:
            return f"tests that passed no longer run: {listed(list(map(shown, trial.vanished)), 3)}"
        return None

    def _why(self, file: str) -> str:
        why = self.trial.left_out[file]
        if why != TIMED_OUT:
            return why
        is_late = self.bench.seconds_left <= 0
        return (
            "the time limit was reached"
            if is_late
            else f"the budget of {self.trial.budget:g} s was spent"
        )

    def _remarks(self) -> list[str]:
        found, by_cause = self._failures, dict[str, list[str]]()
        for file in self.trial.left_out:
            by_cause.setdefault(self._why(file), []).append(file)
        remarks = [
            f"Left out, as {why}: {counted(len(files), 'file')} ({listed(files, 20)})"
            if why.startswith("the ")
            else f"Left out ({why}): {listed(files, 20)}"
            for why, files in by_cause.items()
        ]
        if found.anyway:
            some = listed(list(map(shown, found.anyway)), 3)
            remarks.append(f"Not counted, as they do not pass at the base commit either: {some}")
        if found.flaky:
            remarks.append(
                f"Not counted, as their outcome varies: {listed(list(map(shown, found.flaky)))}"
            )
        return remarks

    def _before(self, test: str) -> TestResult:
        """The test's outcome without the source change."""
        is_edited = file_of(test) in self.trial.nearby.edited
        return (self.trial.without_fix if is_edited else self.trial.base(())).of(test)

    def _fails_before(self, test: str) -> bool:
        was, file = self._before(test), file_of(test)
        # Rust's inline tests come with their file, and are simply not there without it.
        is_absent = file in self.patch.source and file not in self.bench.base
        is_unbuilt = (file == SUITE and test not in self.trial.without_fix.tests) or test == SUITE
        is_unbuilt = is_unbuilt and bool(_NOT_COMPILING.search(was.detail))
        if is_absent or is_unbuilt or (was.status == "failed" and was.cause in LOAD_CAUSES):
            return self._uses_new_name(test, None if is_absent else was)
        if file == SUITE and test != SUITE and test not in self.trial.without_fix.tests:
            return (
                self.trial.base(()).tests.get(test, was).status == "failed" and not self.patch.tests
            )
        return was.status == "failed" or (was.cause == "timeout" and name_of(test) != "")

    def _uses_new_name(self, test: str, failure: TestResult | None) -> bool:
        """Failing to import or compile shows something only of a test that uses what is new."""
        names, tree, file = self.patch.new_names, self.patch.tree, file_of(test)
        if failure and not self._is_new(test) and self.trial.base(()).of(test).cause in LOAD_CAUSES:
            return True  # it could not load before, through no doing of the patch's tests
        if failure:
            names = names & set(WORD.findall(f"{failure.error} {_errors_in(failure.detail)}"))
        texts = [tree.text(x) for x in self.patch.tests] if file == SUITE else [tree.text(file)]
        for text in texts:
            if file == SUITE and test == SUITE:
                return bool(names & set(WORD.findall("\n".join(texts))))
            body = definition(text, test.replace(".", "::") if file == SUITE else test)
            words = set(WORD.findall(body))
            words |= {
                x for word in words for x in WORD.findall(definitions(text, word) if body else "")
            }
            imports = (
                line for line in text.split("\n") if re.search(r"\b(import|require)\b", line)
            )
            aliases = {
                x
                for line in imports
                if names & set(WORD.findall(line))
                for x in _bound(line, names)
            }
            if words & (names | aliases):
                return True
        return False

    @cached_property
    def _proving(self) -> tuple[list[str], list[str]]:
        """The tests that fail without the source change and pass with it, and those that vary."""
        trial = self.trial
        if not self.patch.source:
            return [], []
        passed = trial.after.having("passed")
        trial.base(trial.near)
        found = [x for x in passed if file_of(x) in trial.near and self._fails_before(x)]
        if not found and not (self._failures.broken or self._failures.own):
            trial.base(files_of(passed))  # the suite may have had a failing test all along
            found = [
                x for x in passed if self._before(x).status == "failed" and self._fails_before(x)
            ]
        found = [test for test in found if name_of(test)] or found
        if found:
            self.bench.progress("Running the tests that show the fix again")
        tree = self.bench.base.edited(self.patch.tests)
        present = [x for x in found if file_of(x) in tree or not file_of(x).endswith(".rs")]
        varies = set(present) - set(trial.repeating(self.patch.tests, present, "failed"))
        sure = trial.repeating(self.patch.edits, [x for x in found if x not in varies], "passed")
        return sure, [test for test in found if test not in sure]

    def _check_fix(self) -> ProofCheck:
        trial, found = self.trial, self._failures
        if found.own:
            lines = self._lines(found.own)
            said = f"{len(lines):,} of the patch's own tests {_fail(lines)}"
            findings = self._finding("own_tests_fail", f"{said}. {lines[0]}", found.own[0])
            return ProofCheck(
                SHOWS_FIX,
                "failed",
                f"{said}.",
                lines,
                rejects=f"{said}. {lines[0]}",
                findings=findings,
            )
        proving, varying = self._proving
        new = [x for x in trial.after.having("passed") if name_of(x) and self._is_own_new(x)]
        either = [test for test in new if self._before(test).status == "passed"]
        remarks = (
            [f"New, and passes without the change too: {listed(list(map(shown, either)))}"]
            if either
            else []
        )
        unsure = self._lines([test for test in found.doubtful if self._is_own_new(test)])
        why = f"one of the patch's own tests does not pass here ({unsure[0]})" if unsure else None
        if proving:
            lines = [failure_line(test, self._before(test), "before: ") for test in proving]
            one = len(lines) == 1
            said = f"{counted(len(lines), 'test')} {_fail(lines)} without the source change"
            said += f" and {'passes' if one else 'pass'} with it"
            if why:
                return ProofCheck(
                    SHOWS_FIX, "unknown", f"{said}, but {why}.", lines, remarks, holds=why
                )
            return ProofCheck(SHOWS_FIX, "passed", f"{said}.", lines, remarks, proves=said)
        if why:
            return ProofCheck(SHOWS_FIX, "unknown", sentence(why), unsure[1:], holds=why)
        return self._without_proof(varying, remarks)

    def _without_proof(self, varying: list[str], remarks: list[str]) -> ProofCheck:
        trial = self.trial
        own = [x for x in trial.after.tests if file_of(x) in trial.nearby.edited]
        unknown = [x for x in own if trial.after.of(x).status == "passed" != self._before(x).status]
        if all(map(is_document, self.patch.source)):
            why = "it changes only tests or documents, so there is no fix to show"
        elif varying:
            why = f"the outcome of {shown(varying[0])} could not be repeated"
        elif unknown:
            cause = self._before(unknown[0]).error or trial.without_fix.problem or "it did not run"
            why = f"the patch's tests say nothing without the source change ({cause})"
        elif own and any(self._is_written(x) for x in trial.after.having("passed") if x in own):
            why = "every test that the patch adds or edits passes without the fix too"
            findings = self._finding("vacuous_test", sentence(why), own[0])
            return ProofCheck(
                SHOWS_FIX, "failed", sentence(why), remarks=remarks, lacks=why, findings=findings
            )
        elif not trial.after.having("passed"):
            failures = self._lines([x for x, y in trial.after.tests.items() if y.error])
            causes = [*failures, trial.after.problem, "none was found; give a test command"]
            why = f"no test could be run ({next(filter(None, causes))})"
        else:
            why = "no test fails without the source change and passes with it"
        return ProofCheck(SHOWS_FIX, "unknown", sentence(why), remarks=remarks, lacks=why)

    def _is_written(self, test: str) -> bool:
        file = file_of(test)
        texts = (tree.text(file) for tree in (self.bench.base, self.patch.tree))
        return self._is_new(test) or test == SUITE or len({definition(x, test) for x in texts}) > 1

    def _check_unedited(self) -> ProofCheck:
        trial = self.trial
        if not trial.old_files or not self.patch.source:
            edits = "source" if trial.old_files else "existing test"
            return ProofCheck(UNEDITED, "passed", f"The patch edits no {edits}.")
        base, old = trial.base(trial.old_files), trial.unedited
        passed = [x for x in base.having("passed") if file_of(x) in trial.old_files]
        passed = [x for x in passed if x != SUITE or len(passed) == 1]
        failing = [
            x for x in passed if old.of(x).status == "failed" and x not in self._failures.broken
        ]
        failing = [x for x in failing if file_of(x) not in self._failures.broken]
        if failing := trial.repeating(self.patch.source, failing, "failed"):
            lines = self._lines(
                list(dict.fromkeys(x if x in old.tests else file_of(x) for x in failing)), old
            )
            why = (
                f"{counted(len(failing), 'existing test')} {_fail(failing)} against the new source"
            )
            why += " unless edited or removed as the patch does"
            said = f"{sentence(why)} That is right only if the behaviour was meant to change."
            return ProofCheck(UNEDITED, "failed", said, lines, holds=f"{why} ({lines[0]})")
        if unrun := [x for x in trial.old_files if x not in old.finished & base.finished]:
            cause = old.problem or base.problem
            why = f"the old version of {listed(unrun)} could not be run ({cause})"
            return ProofCheck(UNEDITED, "unknown", sentence(why), holds=why)
        kept = [test for test in passed if old.of(test).status == "passed"]
        said = f"In the edited files, {counted(len(kept), 'test')} also passed as first written."
        return ProofCheck(
            UNEDITED,
            "passed" if kept else "unknown",
            said if kept else "No old test ran in the files that the patch edits.",
        )

    @cached_property
    def _snippets(self) -> list[tuple[Experiment, JobResult]]:
        ran = []
        for job, files in issue_snippets(self._issue, self.bench, self.patch.code):
            self.bench.progress("Running the issue's snippet")
            before = self.bench.run(files, job)
            experiment = Experiment(origin="issue", job=job, before=before)
            ran.append((experiment, self.bench.run(self.patch.edits | files, job)))
        return ran

    def _check_hunks(self) -> ProofCheck:
        hunks = self.patch.hunks
        outcomes = (
            [self._undo(x, n) for n, x in enumerate(hunks, 1)] if len(hunks) > 1 else ["needed"]
        )
        untested = [
            hunk for hunk, outcome in zip(hunks, outcomes, strict=False) if outcome == "untested"
        ]
        remarks = [
            f"{why}: {listed(places)}"
            for kind, why in (
                ("unbuilt", "Unknown, as the code does not build or load without it"),
                ("late", "Not tried, for want of time"),
            )
            if (
                places := [
                    f"{x.path}:{x.line}" for x, y in zip(hunks, outcomes, strict=False) if y == kind
                ]
            )
        ]
        if untested:
            message = "This hunk can be undone, and no test of the changed modules notices."
            findings = tuple(
                Finding(
                    code="untested_change",
                    message=message,
                    path=x.path,
                    line=x.line,
                    place=f"{x.path}:{x.line}",
                )
                for x in untested
            )
            said = f"{len(untested):,} of {counted(len(hunks), 'hunk')} can be undone, "
            said += "and no test of the changed modules notices."
            return ProofCheck(
                ALL_TESTED, "failed", said, [x.place for x in findings], remarks, findings=findings
            )
        said = (
            f"A test fails when any of the {len(hunks):,} changed hunks is undone."
            if len(hunks) > 1
            else "A test fails when the one changed hunk is undone."
        )
        if remarks:
            said = f"A test needs {outcomes.count('needed'):,} of {counted(len(hunks), 'hunk')}."
        return ProofCheck(ALL_TESTED, "unknown" if remarks else "passed", said, remarks=remarks)

    def _undo(self, hunk: SourceHunk, number: int) -> str:
        trial, proving = self.trial, self._proving[0]
        edits = self.patch.edits | {hunk.path: hunk.undone}
        passed = [
            x for x in trial.after.having("passed") if x in proving or file_of(x) in trial.near
        ]
        for tests in (proving, files_of(passed)):
            if trial.spent >= trial.budget or self.bench.seconds_left <= 0:
                return "late"
            self.bench.progress(f"Undoing hunk {number} of {len(self.patch.hunks)}")
            result = trial.run(edits, tests, most=trial.budget - trial.spent)
            trial.spent += result.seconds
            failures = [result.of(x) for x in passed if result.of(x).status == "failed"]
            if failures:
                return "needed" if any(x.cause not in LOAD_CAUSES for x in failures) else "unbuilt"
            if result.problem or any(x.cause == "environment" for x in map(result.of, passed)):
                return "late" if result.problem == TIMED_OUT else "unbuilt"
            if all(test in result.tests for test in passed):
                break
        return "untested"


def _fail(tests: Sequence[str]) -> str:
    return "fails" if len(tests) == 1 else "fail"


def _errors_in(detail: str) -> str:
    """The lines that complain, without the code that they quote."""
    return "\n".join(re.findall(r"(?m)^.*(?:[Ee]rror|\.go:\d+:\d+:).*", detail))


def _bound(line: str, names: set[str]) -> list[str]:
    """The other names that an import of something new brings in."""
    renamed = [new for old, new in re.findall(r"(\w+) as (\w+)", line) if old in names]
    module = re.search(r"""from +([\w.]+) +import|["'](.+)["']""", line)
    is_new_module = module and names & set(WORD.findall(module[0]))
    keywords = {"from", "import", "const", "var", "let", "require", "as"}
    return (
        [x for x in WORD.findall(line.replace(module[0], " ")) if x not in keywords]
        if module and is_new_module
        else renamed
    )
