import json
import sys

import pytest

from pytest_patchverdict.cases import Attempt, Step
from pytest_patchverdict.proof import _sandbox
from pytest_patchverdict.proof._settings import Limits
from pytest_patchverdict.study.arms import Checkout
from tests.making import FIX, FIXED, ISSUE, case, diff, read_pass, write_files, write_lines
from tests.proof.conftest import NEW_TESTS, OLD_TESTS, WITH_TEST, rewrite, said

WRONG = rewrite("return sum(prices[1:])")


def test_one_attempts_test_sorts_the_others(replay):
    author, right, wrong, broken = replay(FIX + WITH_TEST, FIX, WRONG, rewrite("return sum(("))
    assert "Passes 1 of 1 test of its own" in said(author)
    assert "Passes 1 of 1 test from other attempts" in said(right)
    assert "Passes 0 of 1 test from other attempts" in said(wrong)
    assert "does not load" in said(broken)
    assert min(author.p, right.p) > max(wrong.p, broken.p)


def test_a_test_that_the_agent_deleted_still_counts(replay):
    steps = (Step(edit="test_mine.py", content=NEW_TESTS), Step(command="rm test_mine.py"))
    (judged,) = replay(Attempt(issue=ISSUE, patch=FIX, steps=steps))
    assert judged.fields["replay"]["own_fixed"] == [1, 1]


def test_the_issues_snippet_is_run_before_and_after(replay):
    issue = "```python\n>>> 1 / total([5])\nZeroDivisionError\n```"  # with no import
    right, wrong = replay(FIX, WRONG, issue=issue)
    assert [x.fields["replay"]["issue_fixed"] for x in (right, wrong)] == [[1, 1], [0, 1]]


def test_a_broken_old_test_is_evidence_and_no_veto(replay):
    (judged,) = replay(rewrite("return sum(prices) or None"))
    assert "Breaks 1 of 1 nearby test, such as tests/test_basket.py::test_empty" in said(judged)
    assert judged.fields["patch_applied"] is True and judged.p > 0.05


def test_making_an_old_test_raise_counts_for_more_than_outdating_it(replay):
    (outdating,) = replay(rewrite("return sum(prices) or None"))
    (raising,) = replay(rewrite("return sum(prices) or prices[0]"))
    assert [x.fields["replay"].get("broken_by_error") for x in (outdating, raising)] == [None, 1]
    assert raising.p < 0.7 * outdating.p


def test_a_patch_cannot_rig_the_tests_that_judge_it(replay):
    rigged = rewrite("return None") + diff(
        "tests/test_basket.py", OLD_TESTS, "def test_empty(): pass\n"
    )
    assert "Breaks 1 of 1" in said(replay(rigged)[0])


def test_a_hang_is_unknown_and_spoils_no_other_attempt(replay):
    limits = Limits(seconds=3)
    hanging, right = replay(rewrite("while True:\n    pass"), FIX, limits=limits)
    assert "Unknown:" in said(hanging) and "Breaks" not in said(hanging)
    assert "Breaks none of 1" in said(right)


def test_a_flaky_test_is_no_evidence(replay, tmp_path):
    flaky = (
        f"import pathlib\ndef test_coin():\n    mark = pathlib.Path('{tmp_path}/mark')\n"
        "    was = mark.exists()\n    mark.touch()\n    assert was\n"
    )
    (judged,) = replay(FIX + diff("tests/test_coin.py", None, flaky), sandbox="none")
    assert "of its own" not in said(judged)


def test_another_runner(replay):
    command = "python -c 'from shop.basket import total; assert total([]) == 0'"
    right, wrong = replay(FIX, rewrite("return 1"), test_command=command)
    assert "Breaks none" in said(right) and "Breaks 1 of 1" in said(wrong)


@pytest.mark.parametrize("commit", [None, "0" * 40])
def test_when_nothing_can_run_there_is_a_probability_and_a_reason(replay, checkout, commit):
    (judged,) = replay(FIX, at=Checkout(checkout.repository, commit) if commit else "no checkout")
    assert judged.reasons[0].startswith("Nothing ran: ") and 0 < judged.p < 1
    assert judged.fields["patch_applied"] is None


def test_an_unpatched_copy_that_shadows_ours_is_found_out(replay, checkout, pytester):
    venv = pytester.path / "venv"
    pytester.run(sys.executable, "-m", "venv", "--without-pip", venv)
    (packages,) = venv.glob("lib/*/site-packages")
    first = f"import sys; sys.path.insert(0, {str(packages)!r}); import shop\n"
    write_files(packages, {"shop/__init__.py": "", "shop/basket.py": "", "a.pth": first})
    (judged,) = replay(FIX, python=str(venv / "bin/python"))
    assert "not from the patched copy" in said(judged)


def test_identical_patches_run_once_and_a_rerun_runs_nothing(replay, monkeypatch):
    starts, supervise = [], _sandbox._supervise
    monkeypatch.setattr(_sandbox, "_supervise", lambda *x: starts.append(1) or supervise(*x))
    first = replay(FIX, FIX + "\n", FIX)
    assert len(starts) == 3  # the base is tested; one patched copy is loaded and tested
    assert replay(FIX, FIX + "\n", FIX) == first and len(starts) == 3


def test_the_plugin_replays_under_workers(pytester, checkout):
    about = {"task_id": "t", "repo": "acme/shop", "base_commit": checkout.commit}
    patches = {"a": FIX + WITH_TEST, "b": WRONG, "c": FIX.replace("[:-1]", "[9]")}
    write_lines(
        pytester.path / "cases/a.jsonl", [case(x, patch=patches[x], **about) for x in patches]
    )
    folder = f"--pv-checkouts={checkout.repository.parent}"
    pytester.runpytest("--pv-arms=replay", folder, "-n2").assert_outcomes(passed=3)
    rows = read_pass(pytester.path)["rows"]
    assert [(row["best"], row["verdict"]) for row in rows] == [
        (True, "review"),
        (False, "review"),
        (False, "reject"),
    ]


def test_check_replays_the_working_tree(patchverdict, checkout, monkeypatch):
    files = {"shop/basket.py": FIXED, "tests/test_basket.py": NEW_TESTS, "issue.md": ISSUE}
    write_files(checkout.repository, files)
    monkeypatch.chdir(checkout.repository)
    _, printed = patchverdict("check", "--issue=issue.md", "--replay", "--json")
    report = json.JSONDecoder().raw_decode(printed)[0]  # progress follows, from standard error
    assert report["deciding_arm"] == "replay" and report["replay"]["own_fixed"] == [1, 1]


def test_a_clients_own_connection_error_says_nothing_about_the_patch(replay):
    test = "class ApiConnectionError(Exception): pass\ndef test_it(): raise ApiConnectionError\n"
    (judged,) = replay(FIX + diff("tests/test_api.py", None, test))
    assert "of its own" not in said(judged) and "Breaks none" in said(judged)
