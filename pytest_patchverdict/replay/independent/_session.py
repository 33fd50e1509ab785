"""All that replay does with one issue's independent tests."""

from collections.abc import Sequence

from pytest_patchverdict.arms import Context
from pytest_patchverdict.replay._bench import Bench
from pytest_patchverdict.replay._change import PatchParts
from pytest_patchverdict.replay.independent._runs import IndependentRun, IndependentRunner
from pytest_patchverdict.replay.independent._soundness import outcomes
from pytest_patchverdict.replay.independent._writer import TestWriter


def run_independent(
    bench: Bench, issue: str, context: Context, patches: dict[str, PatchParts]
) -> list[IndependentRun]:
    """At the base commit, and then on each of these patched trees."""
    runner = IndependentRunner(bench, issue)
    runs = list(map(runner.start, context.tests))
    if bench.settings.write_tests and context.client:
        runs += TestWriter(runner, context.client).write(bench.settings.write_tests)
    for tree, patch in patches.items():
        for run in runs:
            runner.run_after(run, patch, tree)
        if bench.settings.prove:
            _confirm(runner, runs, patch, tree)
    return runs


def _confirm(
    runner: IndependentRunner, runs: Sequence[IndependentRun], patch: PatchParts, tree: str
) -> None:
    """Repeat the tests that would decide, until one of them holds."""

    def has(run: IndependentRun, standing: str) -> bool:
        return any(
            x.standing == standing for x in outcomes([run], tree, runner.issue, patch.source)
        )

    for standing in ("fixed", "failing"):
        for run in (run for run in runs if has(run, standing)):
            runner.repeat(run, patch, tree)
            if has(run, standing):
                return


def leave_out_given(patch: PatchParts, bench: Bench, context: Context) -> None:
    """A file of tests that lies in the working tree is not the patch's own."""
    for file in (given.file for given in context.tests):
        if file and file.is_relative_to(bench.repository):
            path = file.relative_to(bench.repository).as_posix()
            if path not in patch.source:
                for part in (patch.edits, patch.tests, patch.scratch):
                    part.pop(path, None)
