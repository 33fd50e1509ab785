"""What the replay arm reads from running several attempts at one issue."""

import json
import venv

import pytest

from pytest_patchverdict.cases import Attempt, Step
from pytest_patchverdict.proof import Checkout, Workspace
from tests.making import FIX, FIXED, ISSUE, case, diff, read_pass, write_files, write_lines
from tests.proof.conftest import NEW_TESTS, OLD_TESTS, WITH_TEST, counting, rewrite

WRONG = rewrite("return sum(prices[1:])")


def test_one_attempts_test_sorts_the_others(replay):
    author, right, wrong, broken = replay(FIX + WITH_TEST, FIX, WRONG, rewrite("return sum(("))
    assert author.replay["own_fixed"] == right.replay["others_fixed"] == [1, 1]
    assert wrong.replay["others_fixed"] == [0, 1]
    assert (broken.replay["imports"], broken.verdict) == (False, "reject")
    assert min(author.probability, right.probability) > max(wrong.probability, broken.probability)


def test_a_test_that_the_agent_deleted_still_counts(replay):
    steps = (Step(edit="test_mine.py", content=NEW_TESTS), Step(command="rm test_mine.py"))
    (row,) = replay(Attempt(issue=ISSUE, patch=FIX, steps=steps))
    assert row.replay["own_fixed"] == [1, 1]


def test_the_issues_snippet_is_run_before_and_after(replay):
    issue = "```python\n>>> 1 / total([5])\nZeroDivisionError\n```"  # with no import
    right, wrong = replay(FIX, WRONG, issue=issue)
    assert [row.replay["issue_fixed"] for row in (right, wrong)] == [[1, 1], [0, 1]]


def test_a_broken_old_test_is_no_veto_and_counts_for_more_if_it_raises(replay):
    (outdating,) = replay(rewrite("return sum(prices) or None"))
    (raising,) = replay(rewrite("return sum(prices) or prices[0]"))
    assert outdating.replay["first_broken"] == "tests/test_basket.py::test_empty"
    assert outdating.verdict == "review" and outdating.probability > 0.05
    assert [row.replay.get("broken_by_error") for row in (outdating, raising)] == [None, 1]
    assert raising.probability < 0.7 * outdating.probability


def test_a_patch_cannot_rig_the_tests_that_judge_it(replay):
    rigged = diff("tests/test_basket.py", OLD_TESTS, "def test_empty(): pass\n")
    assert replay(rewrite("return None") + rigged)[0].replay["nearby_broken"] == [1, 1]


def test_a_hang_is_unknown_and_spoils_no_other_attempt(replay):
    hanging, right = replay(rewrite("__import__('time').sleep(600)"), FIX, budget=3)
    assert hanging.replay["unfinished"] and hanging.replay["nearby_broken"] == [0, 0]
    assert right.replay["nearby_broken"] == [0, 1]


@pytest.mark.parametrize(
    ("outcomes", "fixed"), [("fpfp", [1, 1]), ("fppp", [0, 0]), ("fpff", [0, 0])]
)
def test_a_flaky_test_is_no_evidence(replay, tmp_path, outcomes, fixed):
    """It runs before the patch and after it, and then both again."""
    coin = diff("tests/test_coin.py", None, counting(tmp_path, outcomes * 2))
    (row,) = replay(FIX + coin, sandbox="none")
    assert row.replay["own_fixed"] == fixed


def test_another_runner(replay):
    command = "python -c 'from shop.basket import total; assert total([]) == 0'"
    rows = replay(FIX, rewrite("return 1"), test_command=command)
    assert [row.replay["nearby_broken"] for row in rows] == [[0, 1], [1, 1]]


def test_when_nothing_can_run_there_is_still_a_probability(replay, checkout):
    (row,) = replay(FIX, at=Checkout(checkout.repository, "0" * 40))
    assert (row.replay, row.patch_applied) == (None, None) and 0 < row.probability < 1


def test_an_unpatched_copy_that_shadows_ours_is_found_out(replay, tmp_path):
    venv.create(tmp_path / "venv", symlinks=True)
    (packages,) = tmp_path.glob("venv/lib/*/site-packages")
    first = f"import sys; sys.path.insert(0, {str(packages)!r}); import shop\n"
    write_files(packages, {"shop/__init__.py": "", "shop/basket.py": "", "a.pth": first})
    (row,) = replay(FIX, python=str(tmp_path / "venv/bin/python"))
    assert row.replay["unfinished"] and "imports" not in row.replay
    assert row.replay["nearby_broken"] == [0, 0]


def test_identical_patches_run_once(replay, monkeypatch):
    starts, start = [], Workspace._shell
    monkeypatch.setattr(Workspace, "_shell", lambda *given: starts.append(1) or start(*given))
    replay(FIX)
    alone = len(starts)
    replay(FIX, FIX + "\n", FIX)
    assert len(starts) == 2 * alone > 0


def test_the_plugin_replays_under_workers(pytester, checkout, bare_python):
    about = {"task_id": "t", "repo": "acme/shop", "base_commit": checkout.commit}
    patches = {"a": FIX + WITH_TEST, "b": WRONG, "c": FIX.replace("[:-1]", "[9]")}
    write_lines(
        pytester.path / "cases/a.jsonl", [case(x, patch=patches[x], **about) for x in patches]
    )
    options = f"--pv-checkouts={checkout.repository.parent}", f"--pv-python={bare_python}"
    pytester.runpytest("--pv-arms=replay", *options, "-n2").assert_outcomes(passed=3)
    rows = read_pass(pytester.path)["rows"]
    assert [(row["best"], row["verdict"]) for row in rows] == [
        (True, "review"),
        (False, "review"),
        (False, "reject"),
    ]


def test_check_replays_the_working_tree(patchverdict, checkout, monkeypatch, bare_python):
    files = {"shop/basket.py": FIXED, "tests/test_basket.py": NEW_TESTS, "issue.md": ISSUE}
    write_files(checkout.repository, files)
    monkeypatch.chdir(checkout.repository)
    _, printed = patchverdict(
        "check", "--issue=issue.md", "--replay", "--json", f"--python={bare_python}"
    )
    report = json.JSONDecoder().raw_decode(printed)[0]  # progress follows, from standard error
    assert report["deciding_arm"] == "replay" and report["replay"]["own_fixed"] == [1, 1]


def test_a_clients_own_connection_error_says_nothing_about_the_patch(replay):
    test = "class ApiConnectionError(Exception): pass\ndef test_it(): raise ApiConnectionError\n"
    (row,) = replay(FIX + diff("tests/test_api.py", None, test))
    assert (row.replay["own_fixed"], row.replay["nearby_broken"]) == ([0, 0], [0, 1])
