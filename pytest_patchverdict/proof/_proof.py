"""Everything that is run for one patch: the pipeline, and the tests that others wrote."""

from collections.abc import Sequence

from pytest_patchverdict.proof._change import Change
from pytest_patchverdict.proof._observations import Independent
from pytest_patchverdict.proof._pipeline import Pipeline
from pytest_patchverdict.proof._workspace import Workspace
from pytest_patchverdict.proof.independent._given import GivenTests
from pytest_patchverdict.proof.independent._runs import PlacedTests, path_in, place_given
from pytest_patchverdict.proof.independent._saving import save_tests
from pytest_patchverdict.proof.independent._soundness import independent_tests


class Proof(Pipeline):
    def __init__(
        self,
        workspace: Workspace,
        change: Change,
        issue: str,
        given: Sequence[GivenTests],
        is_proof: bool,
    ) -> None:
        # A new file of given tests that lies in the working tree is not the patch's own.
        for path in (path_in(workspace, tests) for tests in given):
            if path and path not in change.base and path not in change.source:
                for part in (change.edits, change.tests, change.scratch):
                    part.pop(path, None)
        super().__init__(workspace, change, issue, is_proof)
        self._given = given

    def run_given(self) -> None:
        if self.workspace.settings.tests:
            self.seen.independent = self.seen.independent or []
        for tests in self._given if self.can_run and self.seen.source else ():
            placed = place_given(self.workspace, tests, self.seen.issue, [self.change])
            ran = placed.compare(self.change)
            ran.file = tests.source
            self.add_independent(placed, ran)

    def add_independent(self, placed: PlacedTests, ran: Independent) -> None:
        seen = self.seen
        seen.independent = [*(seen.independent or ()), ran]
        if not ran.problem:
            placed.follow(ran, self.change, seen.issue, self.is_proof)
        # A diff is saved whole, so every test in it must pass, and one must have failed before.
        standings = {test.standing for test in independent_tests(seen) if test.run is ran}
        if "fixed" in standings and standings <= {"fixed", "idle"}:
            self.save(placed, ran.after.having("passed"))

    def save(self, placed: PlacedTests, passing: Sequence[str] = ()) -> None:
        if folder := self.workspace.settings.save_tests:
            self.seen.saved.append(str(save_tests(folder, placed, self.change, passing)))

    @property
    def is_shown(self) -> bool:
        fixed = (x for x in independent_tests(self.seen) if x.standing == "fixed")
        return bool(self.seen.shown_by) or any(x.test not in x.run.flaws for x in fixed)
