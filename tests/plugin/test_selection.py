"""Which items run."""

import pytest

from tests.making import case, numbered, read_pass

CASES = [
    case("a", repo="x/one", agent="left", task_id="t"),
    case("b", repo="x/one", agent="right", task_id="t"),
    case("c", repo="x/two", agent="right", task_id=7),
]


@pytest.mark.parametrize(
    ("conditions", "ids"),
    [
        (["agent=right"], "bc"),
        (["task_id=7"], "c"),
        (["agent=right", "repo=x/one"], "b"),
        (["agent=left", "agent = right"], "abc"),
    ],
)
def test_where_selects_and_marks_the_pass(pytester, give, conditions, ids):
    give(CASES)
    assert pytester.runpytest(*(f"--pv-where={each}" for each in conditions)).ret == 0
    result = read_pass(pytester.path)
    assert "".join(row["id"] for row in result["rows"]) == ids
    assert result["status"] == "complete" and conditions[0] in result["filter"]


def test_where_comes_before_the_limit_and_leaves_the_peers(pytester, give):
    give(CASES)
    pytester.runpytest("--pv-where=agent=right", "--pv-limit=1", "--pv-arms=evidence,consensus")
    (row,) = read_pass(pytester.path)["rows"]
    assert row["id"] == "b" and row["p_consensus"] != row["p_evidence"]


@pytest.mark.parametrize(
    ("condition", "words"),
    [("resolved=true", "FIELD=VALUE"), ("agent", "FIELD=VALUE"), ("agent=rihgt", "nearest: right")],
)
def test_a_wrong_condition_is_named(pytester, give, condition, words):
    give(CASES)
    run = pytester.runpytest(f"--pv-where={condition}")
    assert run.ret == 4 and words in run.stderr.str()


def test_an_option_in_addopts_keeps_the_projects_tests(pytester, give, workers):
    give(numbered(1))
    pytester.makeini("[pytest]\naddopts = --pv-cases=cases")
    pytester.makepyfile("def test_own(): assert False")
    pytester.runpytest(*workers).assert_outcomes(passed=2, failed=1)
    pytester.runpytest("--pv-arms=code").assert_outcomes(passed=1)


@pytest.mark.parametrize("option", ["--setup-only", "--setup-plan"])
def test_listing_the_fixtures_judges_nothing(pytester, give, live, server, option):
    give(numbered(2))
    assert pytester.runpytest(*live, option).ret == 0
    assert not server.requests and not (pytester.path / "results").exists()
