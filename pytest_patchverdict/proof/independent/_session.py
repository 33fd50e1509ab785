"""All that replay does with one issue's independent tests."""

from collections.abc import Collection, Iterator, Sequence

from pytest_patchverdict.proof._bench import Bench
from pytest_patchverdict.proof._change import PatchParts
from pytest_patchverdict.proof.independent._runs import IndependentRun, IndependentRunner, path_in
from pytest_patchverdict.proof.independent._soundness import outcomes
from pytest_patchverdict.proof.independent._writer import TestWriter
from pytest_patchverdict.study.arms import Context, GivenTests


def run_independent(
    bench: Bench, issue: str, context: Context, patches: dict[str, PatchParts]
) -> list[IndependentRun]:
    """At the base commit, and then on each of these patched trees."""
    runner = IndependentRunner(bench, issue)
    runs = [run for given in context.tests for run in _start(runner, given, patches.values())]
    if bench.settings.write_tests and context.client:
        runs += TestWriter(runner, context.client).write(bench.settings.write_tests)
    for tree, patch in patches.items():
        for run in runs:
            runner.run_after(run, patch, tree)
            if bench.settings.save_tests and len(patches) == 1:
                runner.rebase(run, patch, tree)
        if bench.settings.prove:
            _confirm(runner, runs, patch, tree)
    return runs


def _start(
    runner: IndependentRunner, given: GivenTests, patches: Collection[PatchParts]
) -> Iterator[IndependentRun]:
    """Where a patch edits a committed file of tests, what lies on disk may be its version."""
    base, path = runner.bench.base, path_in(runner.bench, given)
    edited = (patch.tree.text(path) for patch in patches if path and path in patch.edits)
    if path and path in base and any(text.split() == given.text.split() for text in edited):
        yield runner.start(given._replace(text=base.text(path)))
        why = "it is part of the patch; the file was run as committed"
        yield IndependentRun(name=f"the edit to {path}", problem=why)
    else:
        yield runner.start(given)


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
    """A new file of tests that lies in the working tree is not the patch's own."""
    for path in (path_in(bench, given) for given in context.tests):
        if path and path not in bench.base and path not in patch.source:
            for part in (patch.edits, patch.tests, patch.scratch):
                part.pop(path, None)
