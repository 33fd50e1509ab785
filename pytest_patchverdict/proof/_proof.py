"""The proof: what a careful reviewer would run by hand, check by check."""

from functools import cached_property

from pytest_patchverdict.proof._bench import Bench
from pytest_patchverdict.proof._change import PatchParts
from pytest_patchverdict.proof._checklist import ProofCheck
from pytest_patchverdict.proof._observe import Experiment, Observations, state_of
from pytest_patchverdict.proof._snippets import issue_snippets
from pytest_patchverdict.proof._trial import Trial
from pytest_patchverdict.proof._types import Job, JobResult, file_of
from pytest_patchverdict.proof.checks._blame import assign_blame
from pytest_patchverdict.proof.checks._existing import check_existing
from pytest_patchverdict.proof.checks._fix import check_fix, find_witnesses
from pytest_patchverdict.proof.checks._hunks import check_hunks
from pytest_patchverdict.proof.checks._loading import check_loading
from pytest_patchverdict.proof.checks._snippet import check_snippets
from pytest_patchverdict.proof.checks._unedited import check_unedited


class Proof:
    def __init__(self, bench: Bench, patch: PatchParts, issue: str) -> None:
        self.bench, self.patch, self._issue = bench, patch, issue
        self.trial = Trial(bench, patch, issue)

    @cached_property
    def checks(self) -> list[ProofCheck]:
        trial = self.trial
        checks = [check_loading(trial)]
        if checks[0].rejects:
            return checks
        blame = assign_blame(trial)
        witnesses = find_witnesses(trial, blame)
        checks += [
            check_fix(trial, blame, witnesses),
            check_snippets(self._snippets, self._issue),
            check_existing(trial, blame),
            check_unedited(trial, blame),
        ]
        is_cut_short = trial.bench.settings.limits.test_files is not None
        if witnesses.steady and not is_cut_short and not any(check.rejects for check in checks):
            checks.append(check_hunks(trial, witnesses.steady))
        return checks

    def observations(self, key: str) -> Observations:
        """The same runs as plain replay's experiments, for the score."""
        state, trial = state_of(self.patch), self.trial
        seen, tree = Observations(entries={key: state}), state.tree or ""
        if not self.patch.source:
            return seen
        (before, after), job = trial.loads, Job(kind="loads")
        seen.experiments = [
            Experiment(origin="imports", job=job, before=before, after={tree: after})
        ]
        if self.checks[0].rejects:
            return seen
        job, base = Job(files=tuple(trial.near)), trial.base(trial.near)
        near = JobResult(tests={x: y for x, y in base.tests.items() if file_of(x) in job.files})
        nearby = Experiment(origin="nearby", job=job, before=near, after={tree: trial.old_tests})
        for experiment, result in self._snippets:
            experiment.after = {tree: result}
        seen.experiments += [nearby, *(experiment for experiment, _ in self._snippets)]
        own = {x: y for x, y in trial.without_fix.tests.items() if base.of(x).status != "failed"}
        if own:
            now = {
                name: test
                for name, test in trial.after.tests.items()
                if name in own or (file_of(name) in own and trial.is_new(name))
            }
            written = Experiment(origin="attempt", job=job, authors={key})
            written.before, written.after = JobResult(tests=own), {tree: JobResult(tests=now)}
            seen.experiments.append(written)
        state.unrun = [path for path in trial.near if path in trial.left_out]
        return seen

    @cached_property
    def _snippets(self) -> list[tuple[Experiment, JobResult]]:
        ran = []
        for job, files in issue_snippets(self._issue, self.bench, self.patch.code):
            self.bench.progress("Running the issue's snippet")
            experiment = Experiment(origin="issue", job=job, before=self.bench.run(files, job))
            ran.append((experiment, self.bench.run(self.patch.edits | files, job)))
        return ran
