"""What a pass buys, and what it says about it."""

import pytest

from tests.making import numbered, read_pass, read_passes


def test_added_cases_cost_only_themselves_and_a_repeat_asks_afresh(
    pytester, give, live, server, workers
):
    give(numbered(3))
    pytester.runpytest(*live)
    give(numbered(5))
    plan = pytester.runpytest(*live, "--pv-plan")
    plan.stdout.fnmatch_lines(["Total: 2 requests*", "The cache answers 3 more."])
    pytester.runpytest(*live, *workers)
    assert len(server.requests) == 5
    pytester.runpytest(*live, "--pv-plan").stdout.fnmatch_lines(["Total: 5 requests*"])
    pytester.runpytest(*live, *workers)
    assert len(server.requests) == 10
    passes = read_passes(pytester.path)
    assert sorted(each["cached_answers"] for each in passes) == [0, 0, 3]
    assert all(each["answered_by"] == ["jev-1.13.0"] for each in passes)


@pytest.mark.parametrize("arms", ["one_call", "code,evidence,one_call"])
def test_a_pass_of_nothing_but_errors_can_be_tried_again(pytester, give, live, server, arms):
    give(numbered(2))
    live = [*live, f"--pv-arms={arms}"]
    working, server.default = server.default, 400
    assert pytester.runpytest(*live).ret == 1
    assert read_pass(pytester.path)["status"] == "partial"
    server.default = working
    assert pytester.runpytest(*live, "--pv-resume").ret == 0
    result = read_pass(pytester.path)
    assert result["status"] == "complete" and not any(row["errors"] for row in result["rows"])


def test_it_says_when_the_paid_answers_decide_nothing(pytester, give, live):
    give(numbered(1))
    note = "*evidence decides the verdicts*--pv-arms=one_call*"
    printed = pytester.runpytest(*live, "--pv-arms=one_call,evidence").stdout
    printed.fnmatch_lines([note])
    assert printed.str().count("--pv-arms=one_call") == 1
    pytester.runpytest(*live).stdout.no_fnmatch_line("*decides the verdicts*")
