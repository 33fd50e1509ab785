"""A run's recorded edits, made again on the base commit, give a diff that git applies."""

import pytest

from pytest_patchverdict.cases import Attempt, Step
from pytest_patchverdict.timeline import RebuildError, is_pieced, rebuild_patch, recover_patch
from tests.making import git, repository


def edit(old, new, line=1, path="a.py"):
    signed = [f"-{x}\n" for x in old.splitlines()] + [f"+{x}\n" for x in new.splitlines()]
    ranges = f"-{line - (not old)},{len(old.splitlines())} +{line},{len(new.splitlines())}"
    return Step(edit=path, diff=f"@@ {ranges} @@\n{''.join(signed)}")


def rebuilt(folder, before, steps):
    commit = repository(folder, {"a.py": before, "lib/b.py": "b = 1\n"})
    pieced = recover_patch(Attempt(issue="", patch=None, steps=tuple(steps)))
    attempt = rebuild_patch(pieced, folder, commit)
    assert is_pieced(pieced) and not is_pieced(attempt)
    (folder / ".git/a.diff").write_bytes(attempt.patch.encode())
    git(folder, "apply", ".git/a.diff")
    return (folder / "a.py").read_bytes().decode()


@pytest.mark.parametrize(
    ("before", "steps", "after"),
    [
        ("x = f(1)\ny = 2", [edit("f(1)", "g(1)"), edit("g(1)\ny", "h\nz")], "x = h\nz = 2"),
        ("x = 1\r\ny = 2\r\n", [edit("y = 2", "y = 3\nz = 4")], "x = 1\r\ny = 3\r\nz = 4\r\n"),
        ("x = 1\ny = 2\n", [edit("", "w = 0", line=2)], "x = 1\nw = 0\ny = 2\n"),
        ("x = 1\ny = 2\n", [edit("x = 1", "")], "y = 2\n"),
        ("x = 10\nx = 1\n", [edit("x = 1", "x = 2")], "x = 10\nx = 2\n"),
        ("x\ny\nx\n", [edit("x", "z", line=3)], "x\ny\nz\n"),
        ("x = 1\n", [Step(edit="a.py", content="x = 2\n")], "x = 2\n"),
    ],
)
def test_edits_are_made_in_order(tmp_path, before, steps, after):
    assert rebuilt(tmp_path, before, steps) == after


def test_files_that_the_run_made_and_removed_are_gone(tmp_path):
    made = [Step(edit=name, content="print(1)\n") for name in ("debug_1.py", "my notes.py")]
    rebuilt(tmp_path, "x\n", [*made, edit("x", "y"), Step(command="rm debug_1.py")])
    assert git(tmp_path, "status", "--short").split("\n") == ["M a.py", '?? "my notes.py"']


@pytest.mark.parametrize(
    "steps",
    [
        [edit("x", "y")],
        [edit("absent", "y")],
        [edit("x", "y", path="c.py")],
        [edit("z", "y"), Step(command="sed -i s/1/2/ lib/b.py")],
    ],
)
def test_what_the_record_does_not_settle_is_not_guessed(tmp_path, steps):
    with pytest.raises(RebuildError):
        rebuilt(tmp_path, "x\nz\nx\n", steps)
