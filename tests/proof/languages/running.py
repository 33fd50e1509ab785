"""Runs a project's own tests, without a patch."""

from pytest_patchverdict.proof import Job, open_workspace
from pytest_patchverdict.study.engine import keyword_settings


def run_suite(checkout, is_finished=True, **settings):
    with open_workspace(checkout, keyword_settings(settings)) as workspace:
        groups = tuple(workspace.projects.groups(workspace.base))
        run = workspace.run({}, Job(targets=groups, is_whole=True), 600)
    assert (run.finished >= set(groups)) == is_finished, run
    return run


def assert_read(run):
    """The suite has a test named good, one named bad that says "wrong sum", and one named later."""

    def of(word):
        tests = [y for x, y in run.tests.items() if word in x.partition("::")[2].lower()]
        assert len(tests) == 1, f"{run.problem} {run.tests}"
        return tests[0]

    assert [of(x).status for x in ("good", "bad", "later")] == ["passed", "failed", "skipped"]
    assert "wrong sum" in of("bad").error


def unloaded(run):
    return [name for name, test in run.tests.items() if test.cause in ("load", "syntax")]
