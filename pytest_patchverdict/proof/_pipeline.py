"""The one way in which a patch is run. It leaves `Observations`, and draws no conclusion."""

import os
from collections.abc import Sequence
from functools import cache

from pytest_patchverdict.patch import CODE_SUFFIXES, is_document, suffix
from pytest_patchverdict.proof._change import Change
from pytest_patchverdict.proof._checkers import run_checkers
from pytest_patchverdict.proof._loads import load_verdict
from pytest_patchverdict.proof._nearby import NearbyTests
from pytest_patchverdict.proof._observations import Observations
from pytest_patchverdict.proof._probes import is_probed, sites_reached
from pytest_patchverdict.proof._repeats import Experiment, compare, repeat
from pytest_patchverdict.proof._results import (
    LOAD_CAUSES,
    Job,
    TestResult,
    group_of,
    groups_of,
    listed,
    name_of,
)
from pytest_patchverdict.proof._showing import Judged, Showing
from pytest_patchverdict.proof._suite import Suite
from pytest_patchverdict.proof._test_text import TestText, reworded_examples
from pytest_patchverdict.proof._workspace import Workspace

_PROOF_BUDGET = 120
_SCORE_BUDGET = 20
_COMPILED_FROM = (".c", ".cc", ".cpp", ".h", ".hpp", ".pyx", ".pxd", ".rs", ".f90")
_MAX_DEPENDANTS = 20  # files
_MAX_ISSUE = 30_000
_WITH_ITS_SOURCE = TestResult("failed", "load", "it stands in a file that the patch adds")


class Pipeline:
    """`load`, then `start` with what tells most, and `finish` with what only a proof needs."""

    def __init__(self, workspace: Workspace, change: Change, issue: str, is_proof: bool) -> None:
        self.workspace, self.change, self.is_proof = workspace, change, is_proof
        self.seen = seen = Observations(
            issue=issue, applied=change.applied, notes=change.notes + workspace.notes
        )
        self.can_run = bool(change.applied)
        if not change.applied:
            seen.problem = change.notes[0]
            return
        self.nearby = nearby = NearbyTests(workspace.projects, change, issue)
        seen.source = change.shipped
        seen.code = [x for x in seen.source if suffix(x) in CODE_SUFFIXES and x in change.tree]
        seen.harness, seen.adds_exit = nearby.steering, change.adds_exit
        seen.edited_tests = [
            x for x in change.tests if x in change.base and x not in change.harness
        ]
        given = {entry.partition("=")[0] for entry in workspace.settings.env}
        seen.withheld = sorted(change.new_variables.intersection(os.environ) - given)
        seen.own, seen.near = nearby.own, nearby.near
        seen.new = [group for group in nearby.now if group not in nearby.old]
        seen.in_source = [x for x, files in nearby.old.items() if change.source.keys() & files]
        budget = workspace.settings.budget or (_PROOF_BUDGET if is_proof else _SCORE_BUDGET)
        is_one_command = workspace.settings.test_command and not workspace.settings.budget
        self.suite = Suite(workspace, change, nearby, seen, 600 if is_one_command else budget)
        self._text = cache(lambda group: TestText(nearby.texts.get(group, "")))
        self._showing = Showing()

    def load(self) -> None:
        if self.can_run:
            self._load()
            verdict = load_verdict(self.seen.loads)
            is_excused = bool(self.seen.unfit or self.seen.withheld) and not verdict.is_syntax
            self.can_run = not verdict.failure or is_excused

    def run_own_tests(self) -> None:
        """Just enough to tell whether the patch shows its own fix."""
        own = [x for x in self.seen.own if x in self.nearby.now]
        self.workspace.together(lambda: self.suite.run_groups(own), lambda: self._run_before(own))
        self._find_fix(own)

    def start(self) -> None:
        if not self.can_run:
            return
        together = self.workspace.together
        own = [x for x in self.seen.own if x in self.nearby.now and self.is_proof]
        if self.is_proof:
            together(
                self.suite.run_nearest,
                lambda: self._run_before(own),
                lambda: self.suite.run_unedited(is_proof=True),
                self.suite.list_ahead,
            )
        else:
            self.suite.run_unedited(is_proof=False)
        together(self.suite.settle, lambda: self._find_fix_and_run_snippets(own))
        self._note_written()

    def finish(self) -> Observations:
        self.start()
        seen = self.seen
        if self.can_run and self.is_proof:
            self.workspace.together(self._run_rest, self._run_checkers)
            if not self.is_shown:  # the suite may have had a failing test all along
                self._find_fix([x for x in self.nearby.all if x in seen.patched.finished])
            self._note_reworded()
            self._follow_unfinished()
            self._follow_others()
        return seen

    @property
    def is_shown(self) -> bool:
        return bool(self.seen.shown_by)

    def snippets(self) -> list[Experiment]:
        """In the language of the first changed source file."""
        issue = self.seen.issue[:_MAX_ISSUE].replace("\r\n", "\n").encode(errors="replace").decode()
        project = next(filter(None, map(self.workspace.projects.of, self.change.code)), None)
        found = project.snippets(issue) if project else ()
        return [Experiment("the issue's snippet", job, files) for job, files in found]

    def _load(self) -> None:
        """The changed code and what depends on it. Before matters only if something fails after."""
        workspace, change, loads = self.workspace, self.change, self.seen.loads
        workspace.progress("Loading the changed code")
        projects = workspace.projects.running(Job(kind="loads", targets=tuple(change.code)))
        users = [
            x for project, paths in projects.items() for x in project.dependants(paths, change.tree)
        ]
        files = list(dict.fromkeys([*change.code, *users[:_MAX_DEPENDANTS]]))

        def job(among: Sequence[str]) -> Job:
            return Job(kind="loads", targets=tuple(among))

        loads.after = workspace.run(change.edits, job([x for x in files if x in change.tree]))
        if len(loads.after.having("passed")) < len(loads.after.tests):
            loads.before = workspace.run({}, job([x for x in files if x in change.base]))
        self.seen.unfit = self._unfit()

    def _unfit(self) -> str | None:
        workspace, change = self.workspace, self.change
        projects = workspace.projects
        if lacking := sorted({x for each in projects.touched for x in each.lacking(change.tree)}):
            return f"the environment lacks the patch's dependencies: {listed(lacking)}"
        if unknown := [path for path in change.left_out if not is_document(path)]:
            return f"the new content of {listed(unknown)} is not at hand"
        compiled = [path for path in change.source if path.endswith(_COMPILED_FROM)]
        if projects.compiles_extensions:
            self.seen.extensions = compiled
        elif compiled and workspace.borrowed.compiled:
            return f"nothing compiles {listed(compiled)} again; set a build command"
        return None

    def _run_before(self, groups: Sequence[str]) -> None:
        """The patch's tests without its source change."""
        change, run, seconds = self.change, self.seen.without_fix, self.suite.seconds
        wanted = [group for group in groups if group not in run.finished]
        if not wanted or not self.seen.source:
            return
        self.workspace.progress("Running tests without the source change")
        present = self.workspace.projects.groups(change.base.edited(change.tests))
        targets = tuple(sorted(group for group in wanted if group in present))
        job = Job(targets=targets, is_whole=len(targets) == len(present))
        ran = self.workspace.run(change.tests, job, min(seconds, self.workspace.seconds_left / 2))
        ran.tests |= {
            x: _WITH_ITS_SOURCE for x in wanted if x not in present and x in self.seen.new
        }
        red = [
            x for x, y in ran.tests.items() if y.status == "failed" and y.cause not in LOAD_CAUSES
        ]
        repeat(self.workspace, change.tests, ran, red, seconds)
        run.add(ran)

    def _find_fix_and_run_snippets(self, groups: Sequence[str]) -> None:
        seen = self.seen
        self._find_fix(groups)
        for experiment in self.snippets() if seen.source else ():
            self.workspace.progress("Running the issue's snippet")
            patched = self.change.source | experiment.files
            seen.snippets.append(compare(self.workspace, experiment, patched))

    def _find_fix(self, groups: Sequence[str]) -> None:
        seen, groups = self.seen, [*groups]
        self._run_before(groups)
        before = seen.without_fix
        green = [x for x in list(seen.patched.having("passed")) if x not in seen.flaws]
        turned = [x for x in green if before.of(x).is_red or before.of(x).cause == "flaky"]
        for test in turned:
            is_old = group_of(test) in self.nearby.old and not self._is_rewritten(test)
            if is_old and group_of(test) in seen.own and self._is_bystander(test):
                seen.flaws[test] = "bystander"
            elif is_old and seen.unedited.of(test).status == "failed" and seen.harness:
                seen.flaws[test] = "own harness"
        turned = [test for test in turned if test not in seen.flaws]
        seen.shown_by = []
        if not turned or not self.is_proof:
            return
        judged = Judged(
            self.workspace,
            self.change,
            self.change.edits,
            lambda test: self._text(group_of(test)).with_helpers(test),
            self.seen.issue,
            self.suite.seconds,
        )
        self._showing = showing = judged.showing(before, turned)
        if showing.reached is None:  # else the run with probes was the second pass
            repeat(
                self.workspace, self.change.edits, seen.patched, showing.tests, self.suite.seconds
            )
        seen.shown_by = [x for x in showing.tests if seen.patched.of(x).status == "passed"]
        seen.flaws |= showing.flaws
        seen.unasked = sorted(showing.unasked)

    def _is_bystander(self, test: str) -> bool:
        """An old test is red only because new ones keep its group from loading."""
        if self.seen.without_fix.of(test).cause not in LOAD_CAUSES:
            return False
        job = Job(kind="list", targets=(group_of(test),))
        written = [x for x in self.seen.patched.tests if group_of(x) == group_of(test)]
        if any(map(self._is_rewritten, written)):
            return True
        return self.workspace.run({}, job, self.suite.seconds).of(test).cause not in LOAD_CAUSES

    def _is_rewritten(self, test: str) -> bool:
        """Also where its text cannot be found in a group that the patch edits."""
        group = group_of(test)
        if group not in self.seen.own:
            return False
        now = self._text(group).of(test)
        return not now or now != self._old_text(group).of(test)

    @cache  # noqa: B019 (a pipeline lives for one patch)
    def _old_text(self, group: str) -> TestText:
        files = self.nearby.old.get(group, ())
        return TestText("\n".join(self.change.base.texts(files).values()))

    def _note_written(self) -> None:
        seen = self.seen
        own = [x for x in seen.patched.tests if group_of(x) in seen.own and name_of(x)]
        is_found = {x for x in own if self._text(group_of(x)).of(x)}
        seen.written = {
            x for x in own if seen.is_new(x) or (x in is_found and self._is_rewritten(x))
        }

    def _note_reworded(self) -> None:
        """Their old versions cannot be run apart from the old source."""
        change, seen = self.change, self.seen
        for path in (x for x in groups_of(seen.patched.tests) if x in change.source):
            examples = reworded_examples(change.base.text(path), change.tree.text(path))
            seen.reworded += [f"{path}: {example}" for example in examples]

    def _run_rest(self) -> None:
        self.suite.run_all()
        self.suite.settle()

    def _run_checkers(self) -> None:
        self.seen.checkers = list(run_checkers(self.workspace, self.change, self.suite.seconds))

    def _follow_unfinished(self) -> None:
        """A far test that lacks a service is the changed code's too, if it gets that far."""
        seen, sites = self.seen, [site for hunk in self.change.hunks for site in hunk.sites]
        unfinished = [x for x, y in seen.patched.tests.items() if y.cause == "environment"]
        far = [x for x in unfinished if name_of(x) and group_of(x) not in (*seen.near, *seen.own)]
        if far and sites_reached(self.workspace, self.change.edits, sites, far, self.suite.seconds):
            seen.reaching = far

    def _follow_others(self) -> None:
        """Which hunks the tests run, where those that show the fix leave some out."""
        seen, reached = self.seen, self._showing.reached
        if not seen.shown_by:
            return
        probed = list(filter(is_probed, self.change.hunks))
        if reached is not None and (left := [x for x in probed if not x.sites & reached]):
            groups = {*seen.own, *(self.nearby.named or seen.near[:2])}
            tests = [x for x in seen.patched.having("passed") if group_of(x) in groups]
            sites = [site for hunk in left for site in hunk.sites]
            more = sites_reached(
                self.workspace, self.change.edits, sites, tests, self.suite.seconds
            )
            probed = probed if more is not None else [x for x in probed if x not in left]
            reached = reached | (more or set())
        for hunk in (x for x in self.change.hunks if x.place.path in seen.code):
            is_known = reached is not None and hunk in probed
            seen.reached[hunk.place] = bool(hunk.sites & (reached or set())) if is_known else None
