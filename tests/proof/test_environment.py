"""The proof finds what a project needs, and never blames a patch for what it could not find."""

import pytest

from pytest_patchverdict._errors import InputError
from pytest_patchverdict.proof import Checkout
from pytest_patchverdict.proof.sandboxes._sandbox import TOO_MUCH_OUTPUT
from tests.making import BUGGY, FIX, FIXED, diff, git, write_files
from tests.proof.conftest import FILES, OLD_TESTS, WITH_TEST, changing, rewrite

GOOD = FIX + WITH_TEST
LOADS, EXISTING = "Applies and loads", "Existing tests still pass"


def starting_with(code):
    return FILES | {"shop/__init__.py": f"import os, subprocess\n{code}\n"}


def test_code_may_ask_git_for_its_version_and_read_a_generated_file(prove, project):
    asks = "assert subprocess.check_output(['git', 'describe']).startswith(b'v1.2')"
    ignored = {".gitignore": "_version.py\n.env\n"}
    code = f"{asks}\nimport shop._version\nassert not os.path.exists('.env')"
    at = project(starting_with(code) | ignored)
    git(at.repository, "tag", "v1.2")
    write_files(at.repository, {"shop/_version.py": "", ".env": "KEY=mine\n"})
    assert prove(GOOD, at=at).verdict == "accept"


def test_a_missing_variable_is_named_and_can_be_given(prove, project, monkeypatch):
    monkeypatch.setenv("SHOP_KEY", "a-long-secret")
    at = project(starting_with("KEY = os.environ['SHOP_KEY']"))
    proof = prove(GOOD, at=at)
    assert proof.verdict == "review" and "SHOP_KEY" in proof.reason
    telling = rewrite("import shop\nraise ValueError(shop.KEY)")
    proof = prove(telling, at=at, env=["SHOP_KEY"])
    assert proof.verdict == "reject" and "$SHOP_KEY" in proof.reason
    assert "a-long-secret" not in repr(proof.row)


def test_a_mount_shows_more(prove, project, tmp_path):
    write_files(tmp_path, {"data/rates": "1"})
    at = project(starting_with(f"open({str(tmp_path / 'data/rates')!r})"))
    assert prove(GOOD, at=at).verdict == "review"
    assert prove(GOOD, at=at, mount=[tmp_path / "data"]).verdict == "accept"
    with pytest.raises(InputError, match="absent"):
        prove(GOOD, at=at, mount=[tmp_path / "absent"])


def test_a_missing_dependency_is_named_and_nothing_is_said_to_load(prove, project):
    proof = prove(GOOD, at=project(starting_with("import absent_package")))
    assert proof.verdict == "review" and "absent_package" in proof.reason
    assert proof.checks[LOADS].outcome == "unknown"


def test_a_submodule_that_is_not_checked_out_is_named(prove, project):
    folder = project(starting_with("from shop.sums import total")).repository
    git(folder, "update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},shop/sums")
    git(folder, "commit", "-qm", "Add the sums")
    proof = prove(GOOD, at=Checkout(folder, "HEAD"))
    assert proof.verdict == "review"
    assert any("shop/sums" in item.text for item in proof.checks[LOADS].items)


def test_too_much_output_is_unknown(prove, project):
    loud = starting_with("print('x' * 17_000_000, flush=True); __import__('time').sleep(60)")
    proof = prove(GOOD, at=project(loud))
    assert proof.verdict == "review" and TOO_MUCH_OUTPUT in proof.reason


def test_every_test_file_of_the_module_runs_under_plain_replay(replay, project):
    keeps = OLD_TESTS.replace("total([]) == 0", "total")
    files = FILES | {f"tests/test_basket_{n}.py": keeps for n in range(4)}
    slow = f"import time\ntime.sleep(1)\n{OLD_TESTS}"
    at = project(files | {"tests/test_basket.py": keeps, "tests/test_basket_z.py": slow})
    (row,) = replay(rewrite("return None"), at=at)
    assert "test_basket_z.py::test_empty" in "".join(row.arm_reasons["replay"])


def test_a_runner_that_dies_after_a_passing_line_has_not_passed(prove):
    command = "echo 'test first ... ok'; grep -q -- -1 shop/basket.py || exit 101"
    assert prove(FIX, test_command=command).effects[EXISTING] == "rejects"


def test_a_command_that_cannot_run_gives_its_cause(prove):
    proof = prove(FIX, test_command="absent-runner")
    assert proof.verdict == "review" and "absent-runner" in proof.checks[EXISTING].detail


def test_a_syntax_error_is_a_hard_fact_under_plain_replay(replay):
    assert replay(rewrite("return sum(("))[0].source_parses is False


def test_settings_come_from_the_base_commit_and_cannot_loosen_the_sandbox(prove, project):
    table = '[tool.patchverdict]\nsandbox = "none"\ntest-command = "%s"\n'
    files = FILES | {"pyproject.toml": table % "grep -q -- -1 shop/basket.py"}
    proof = prove(FIX + changing(files, {"pyproject.toml": table % "true"}), at=project(files))
    assert proof.verdict == "reject"
    assert any("sandbox" in item.text for item in proof.checks[LOADS].items)


@pytest.mark.parametrize("text", ["budget = 'soon'\n", "budget = [\n", "budget = -1\n"])
def test_settings_that_cannot_be_read_are_named(prove, project, text):
    with pytest.raises(InputError, match=r"patchverdict\.toml"):
        prove(GOOD, at=project(FILES | {"patchverdict.toml": text}))


def test_a_build_command_runs_on_each_tree(prove, project):
    files = {"basket.in": BUGGY, "shop/__init__.py": "", "tests/test_basket.py": OLD_TESTS}
    files["patchverdict.toml"] = '\ufeffbuild_command = "cp basket.in shop/basket.py"\r\n'
    proof = prove(diff("basket.in", BUGGY, FIXED) + WITH_TEST, at=project(files))
    assert proof.verdict == "accept", proof
