"""Replay finds what a project needs, and never blames a patch for what it could not find."""

import venv

import pytest

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._files import MIB
from pytest_patchverdict.proof._settings import Limits
from pytest_patchverdict.study.arms import Checkout
from tests.making import BUGGY, FIX, FIXED, diff, git, write_files
from tests.proof.conftest import FILES, OLD_TESTS, WITH_TEST, changing, rewrite, said

GOOD = FIX + WITH_TEST


def starting_with(code):
    return FILES | {"shop/__init__.py": f"import os, subprocess\n{code}\n"}


def test_the_projects_own_environment_is_found_and_its_editable_install_redirected(prove, project):
    files = {f"code/{x}" if x.startswith("shop") else x: y for x, y in FILES.items()}
    at = project(files | {"code/shop/__init__.py": "import helper\n", ".gitignore": ".venv\n"})
    venv.create(at.repository / ".venv", symlinks=True)
    (packages,) = at.repository.glob(".venv/lib/*/site-packages")
    write_files(packages, {"helper.py": "", "shop.pth": f"{at.repository / 'code'}\n"})
    patch = diff("code/shop/basket.py", BUGGY, FIXED) + WITH_TEST
    assert prove(patch, at=at, python=None).verdict == "accept"


def test_code_may_ask_git_for_its_version_and_read_a_generated_file(prove, project):
    asks = "assert subprocess.check_output(['git', 'describe']).startswith(b'v1.2')"
    ignored = {".gitignore": "_version.py\n.env\n"}
    code = f"{asks}\nimport shop._version\nassert not os.path.exists('.env')"
    at = project(starting_with(code) | ignored)
    git(at.repository, "tag", "v1.2")
    write_files(at.repository, {"shop/_version.py": "", ".env": "KEY=mine\n"})
    assert prove(GOOD, at=at).verdict == "accept"


def test_a_missing_variable_is_named_and_can_be_given(prove, replay, project, monkeypatch):
    monkeypatch.setenv("SHOP_KEY", "a-long-secret")
    at = project(starting_with("KEY = os.environ['SHOP_KEY']"))
    proof = prove(GOOD, at=at)
    assert proof.verdict == "review" and "'SHOP_KEY' is not set" in proof.reason
    assert replay(GOOD, at=at)[0].p == replay(GOOD, at="no checkout")[0].p
    telling = rewrite("import shop\nraise ValueError(shop.KEY)")
    proof = prove(telling, at=at, env=["SHOP_KEY"])
    assert proof.verdict == "reject" and "ValueError: $SHOP_KEY" in proof.reason


def test_a_mount_shows_more(prove, project, tmp_path):
    write_files(tmp_path, {"data/rates": "1"})
    at = project(starting_with(f"open({str(tmp_path / 'data/rates')!r})"))
    assert prove(GOOD, at=at).verdict == "review"
    assert prove(GOOD, at=at, mounts=[tmp_path / "data"]).verdict == "accept"
    with pytest.raises(InputError, match="nothing to mount"):
        prove(GOOD, at=at, mounts=[tmp_path / "absent"])


def test_a_missing_dependency_is_named_and_nothing_is_said_to_load(replay, project):
    (judged,) = replay(FIX, at=project(starting_with("import absent_package")))
    assert "No module named 'absent_package'" in said(judged)
    assert "code loads" not in said(judged) and "does not load" not in said(judged)


def test_a_submodule_that_is_not_checked_out_is_named(prove, project):
    folder = project(starting_with("from shop.sums import total")).repository
    git(folder, "update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},shop/sums")
    git(folder, "commit", "-qm", "Add the sums")
    proof = prove(GOOD, at=Checkout(folder, "HEAD"))
    assert proof.verdict == "review" and "the submodule shop/sums is not checked out" in proof.text


def test_too_much_output_is_unknown(prove, project):
    uncaptured = {"pytest.ini": "[pytest]\naddopts = -s\n"}
    at = project(starting_with("print('x' * 2_000_000); __import__('time').sleep(60)") | uncaptured)
    proof = prove(GOOD, at=at, limits=Limits(output=MIB))
    assert proof.verdict == "review" and "too much output" in proof.reason


def test_every_test_file_of_the_module_runs_under_plain_replay(replay, project):
    keeps = OLD_TESTS.replace("total([]) == 0", "total")
    files = FILES | {f"tests/test_basket_{n}.py": keeps for n in range(4)}
    slow = f"import time\ntime.sleep(1)\n{OLD_TESTS}"
    at = project(files | {"tests/test_basket.py": keeps, "tests/test_basket_z.py": slow})
    assert "Breaks 1 of 6" in said(*replay(rewrite("return None"), at=at))


def test_a_runner_that_dies_after_a_passing_line_has_not_passed(replay):
    command = "echo 'test first ... ok'; grep -q -- -1 shop/basket.py || exit 101"
    assert "Breaks 1 of" in said(*replay(FIX, test_command=command))


def test_a_command_that_cannot_run_gives_its_cause(replay):
    assert "absent-runner: not found" in said(*replay(FIX, test_command="absent-runner"))


def test_a_syntax_error_is_a_hard_fact_under_plain_replay(replay):
    assert replay(rewrite("return sum(("))[0].fields["source_parses"] is False


def test_settings_come_from_the_base_commit_and_cannot_loosen_the_sandbox(prove, project):
    table = '[tool.patchverdict]\nsandbox = "none"\ntest-command = "%s"\n'
    files = FILES | {"pyproject.toml": table % "grep -q -- -1 shop/basket.py"}
    proof = prove(FIX + changing(files, {"pyproject.toml": table % "true"}), at=project(files))
    assert proof.verdict == "reject" and "pyproject.toml cannot set sandbox" in proof.text


@pytest.mark.parametrize("text", ["budget = 'soon'\n", "budget = [\n", "budget = -1\n"])
def test_settings_that_cannot_be_read_are_named(prove, project, text):
    proof = prove(GOOD, at=project(FILES | {"patchverdict.toml": text}))
    assert proof.verdict == "review" and "patchverdict.toml in the base commit" in proof.reason


def test_a_build_command_runs_on_each_tree(prove, project):
    files = {"basket.in": BUGGY, "shop/__init__.py": "", "tests/test_basket.py": OLD_TESTS}
    files["patchverdict.toml"] = '\ufeffbuild_command = "cp basket.in shop/basket.py"\r\n'
    proof = prove(diff("basket.in", BUGGY, FIXED) + WITH_TEST, at=project(files))
    assert proof.verdict == "accept", proof
