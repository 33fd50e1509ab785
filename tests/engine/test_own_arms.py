import json
import sys

import numpy as np
import pytest

from pytest_patchverdict import judge
from tests.making import FIX, ISSUE, case, learnable, numbered, read_pass, write_lines

JUDGES = """
def short(attempt):
    if "1 items" in attempt.issue:
        raise KeyError("no luck")
    return None if "2 items" in attempt.issue else 0.25

def tidy(attempt):
    return 0.1 if "reproduce.py" in attempt.patch else 0.9
"""


@pytest.fixture
def judges(pytester):
    write_lines(pytester.path / "cases/a.jsonl", numbered(4))
    return pytester.makepyfile(my_judges=JUDGES)


@pytest.mark.parametrize("workers", [[], ["-n2"]], ids=["alone", "workers"])
def test_by_import_path_and_by_hook(pytester, judges, workers):
    pytester.makeconftest("def pytest_patchverdict_arms(): return {'flat': lambda attempt: 0.5}")
    run = pytester.runpytest("--pv-arms=evidence,my_judges:short,flat", *workers)
    run.assert_outcomes(passed=11, errors=1)
    run.stdout.fnmatch_lines(["*short raised KeyError: 'no luck' (my_judges.py:3)*"])
    result = read_pass(pytester.path)
    assert [row.get("p_short") for row in result["rows"]] == [0.25, None, None, 0.25]
    assert all(row["p_flat"] == 0.5 and row["p_evidence"] for row in result["rows"])
    assert (result["deciding_arm"], result["status"]) == ("evidence", "complete")
    assert result["summary"]["arms"]["flat"]["auroc"] == 0.5


def test_a_hooks_arm_joins_the_defaults_and_yields_to_a_list(pytester, judges):
    pytester.makeconftest("from my_judges import tidy\ndef pytest_patchverdict_arms(): return tidy")
    pytester.runpytest("--pv-subset=all").assert_outcomes(passed=12)
    pytester.runpytest("--pv-arms=code").assert_outcomes(passed=4)


def test_a_calibration_lets_it_decide_and_notices_an_edit(pytester, judges, patchverdict):
    write_lines(pytester.path / "cases/a.jsonl", learnable(200))
    arms = "--pv-arms=evidence,my_judges:tidy"
    pytester.runpytest(arms)
    (result,) = pytester.path.glob("results/v2_*")
    assert patchverdict("calibrate", result, "--arm=tidy", "-o", "bands.json")[0] == 0
    pytester.makefile(".txt", issue=ISSUE, fix=FIX)
    check = ["check", "--issue=issue.txt", "--patch=fix.txt", "--calibration=bands.json", "--json"]
    status, printed = patchverdict(*check, arms.replace("pv-", ""))
    assert status == 0 and json.loads(printed)["deciding_arm"] == "tidy"
    judges.write_text(JUDGES + "# changed\n")
    assert (
        "another version of the scoring rules" in patchverdict(*check, arms.replace("pv-", ""))[1]
    )


def test_it_decides_only_when_it_is_alone():
    def first(attempt):
        return 0.2

    def second(attempt):
        return 0.8

    assert judge(ISSUE, FIX, arms=[first]).probability == 0.2
    assert judge(ISSUE, FIX, arms=[first, "code"]).deciding_arm == "code"
    both = judge(ISSUE, FIX, arms=[first, second])
    assert (both.verdict, both.deciding_arm, both.probability) == ("review", None, None)
    assert judge(ISSUE, "", arms=[first, second]).verdict == "reject"


@pytest.mark.parametrize(("given", "p"), [(True, 1.0), (0, 0.0), (np.float32(0.5), 0.5)])
def test_any_kind_of_number_will_do(given, p):
    def mine(attempt):
        return given

    assert judge(ISSUE, FIX, arms=[mine]).probability == p


@pytest.mark.parametrize("given", [1.01, -0.01, float("nan"), "0.5", [0.5], np.ones(2), 10**400])
def test_anything_else_is_an_error_and_no_score(given):
    def mine(attempt):
        return given

    result = judge(ISSUE, FIX, arms=[mine])
    assert result.scores == {} and "not a probability" in result.errors["mine"]
    assert result.verdict == "review"


def test_it_sees_nothing_of_the_answer_key(tmp_path):
    seen = []

    def spy(attempt):
        seen.append(repr(attempt))

    key = {"resolved": True, "repo": "secret/place", "agent": "secret", "task_id": "secret-1"}
    judge(run=write_lines(tmp_path / "a.jsonl", [case("secret_id", **key)]), arms=[spy])
    assert ISSUE in seen[0] and "secret" not in seen[0] and "resolved" not in seen[0]


@pytest.mark.parametrize(
    ("arms", "hook", "words"),
    [
        ("nowhere:short", None, "cannot be imported: ModuleNotFoundError"),
        ("my_judges:long", None, "has no attribute 'long'"),
        ("my_judges:__name__", None, "is not a function"),
        ("code", "{'evidence': len}", "two arms are called evidence"),
        ("my_judges:short", "{'short': len}", "two arms are called short"),
        ("code", "lambda attempt: 1", "cannot be called '<lambda>'"),
    ],
)
def test_a_wrong_arm_is_wrong_usage(pytester, judges, arms, hook, words):
    pytester.makeconftest(f"def pytest_patchverdict_arms(): return {hook}")
    run = pytester.runpytest(f"--pv-arms={arms}")
    assert run.ret == 4 and words in run.stderr.str()


@pytest.mark.parametrize("leave", [sys.exit, pytest.skip, pytest.fail])
def test_no_way_of_leaving_spoils_more_than_its_own_score(leave):
    result = judge(ISSUE, FIX, arms=["evidence", {"mine": lambda attempt: leave("enough")}])
    assert result.scores.keys() == {"evidence"} and "enough" in result.errors["mine"]
