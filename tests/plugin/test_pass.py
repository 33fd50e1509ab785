import json
import sys

import pytest

from tests.making import case, numbered, read_pass, read_passes

MOCK_DEV = ("--pv-provider=mock", "--pv-subset=dev")


def test_without_an_option_it_loads_prints_and_writes_nothing(pytester):
    pytester.makepyfile("""
        import sys
        def test_light():
            ours = {name for name in sys.modules if name.startswith("pytest_patchverdict")}
            assert len(ours) == 4 and not {"msgspec", "numpy", "httpx"} & sys.modules.keys()
    """)
    pytester.makeini("[pytest]\npv_provider = mock")
    run = pytester.runpytest_subprocess()
    run.assert_outcomes(passed=1)
    run.stdout.no_fnmatch_line("*Patch Verdict*")
    assert not (pytester.path / "results").exists()


def test_the_demonstration_pass_writes_a_marked_result_and_summary(pytester):
    pytester.makepyfile("def test_own(): assert False")
    run = pytester.runpytest(*MOCK_DEV)
    result = read_pass(pytester.path)
    run.assert_outcomes(passed=4 * len(result["rows"]))
    assert (result["mode"], result["real_jev"], result["demonstration"]) == ("mock", False, True)
    assert result["rows"] == sorted(result["rows"], key=lambda row: row["id"])
    assert {"auroc", "auroc_ci", "brier", "ece"} <= result["summary"]["arms"]["staged"].keys()
    assert "mock" in (pytester.path / "reports/v2_mock_dev_r1.md").read_text()
    assert "diff --git" not in json.dumps(result)


def test_workers_and_selection_change_no_score(pytester):
    options = [*MOCK_DEV, "--pv-arms=code,one_call,staged,evidence,informed,consensus"]
    pytester.runpytest(*options)
    pytester.runpytest(*options, "-n2")
    first, second = map(scores, read_passes(pytester.path))
    assert first == second
    rows = read_passes(pytester.path)[0]["rows"]
    chosen = next(row["id"] for row in rows if row["p_consensus"] != row["p_evidence"])
    pytester.runpytest(*options, "-k", chosen, "--pv-results-dir=one/results").assert_outcomes(6)
    assert scores(read_pass(pytester.path / "one")) == {chosen: first[chosen]}


def scores(result):
    return {
        row["id"]: {name: row[name] for name in row if name.startswith("p_") or name == "code"}
        for row in result["rows"]
    }


def test_a_filtered_pass_says_so_and_no_pass_is_overwritten(pytester, give):
    give(numbered(4))
    for options in ([], [], ["-k", "code"], ["--pv-limit=2"], ["--pv-repeat=1"]):
        assert pytester.runpytest("--pv-provider=offline", *options).ret == 0
    found = [(x["filter"] or "", x["limit"] or 0, x["repeat"]) for x in read_passes(pytester.path)]
    assert sorted(found) == [("", 0, 1), ("", 0, 2), ("", 0, 3), ("", 2, 1), ("-k code", 0, 1)]


def test_json_and_junit_reports_carry_score_and_usage(pytester, give, live, workers):
    give(numbered(2))
    pytester.runpytest(*live, *workers, "--json-report", "--junitxml=junit.xml")
    tests = json.loads((pytester.path / ".report.json").read_text())["tests"]
    recorded = {row["id"]: row["p_one_call"] for row in read_pass(pytester.path)["rows"]}
    assert {x["metadata"]["case"]: x["metadata"]["score"] for x in tests} == recorded
    assert [x["metadata"]["usage"]["requests"] for x in tests] == [1, 1]
    assert 'name="score"' in (pytester.path / "junit.xml").read_text()


@pytest.mark.parametrize("option", ["--collect-only", "--pv-plan"])
def test_looking_sends_and_writes_nothing(pytester, give, live, server, option):
    give(numbered(3))
    assert pytester.runpytest(*live, option).ret == 0
    assert not server.requests and not (pytester.path / "results").exists()


def test_the_plan_counts_the_requests_that_a_pass_sends(pytester, give, live, server):
    give([*numbered(3), case("empty", patch="")])
    options = [*live, "--pv-arms=one_call,staged"]
    plan = pytester.runpytest(*options, "--pv-plan", "--pv-min-interval=60")
    plan.stdout.fnmatch_lines(["Total: 7 requests*7.0 minutes*"])
    pytester.runpytest(*options)
    assert len(server.requests) == 7


def test_a_bad_case_spoils_only_itself(pytester, give, workers):
    path = give(numbered(2))
    path.write_text(path.read_text() + '{"id": "cut", "issue"\n')
    run = pytester.runpytest("--pv-arms=code", *workers)
    run.assert_outcomes(passed=2, errors=1)
    run.stdout.fnmatch_lines(["*cases.jsonl:3*"])
    assert run.ret == 1


def test_a_dead_worker_costs_its_own_item(pytester, give):
    give(numbered(6))
    pytester.makeconftest("""
        import os
        def pytest_runtest_setup(item):
            if "case_00002" in item.nodeid:
                os._exit(1)
    """)
    pytester.runpytest("--pv-arms=code", "-n2").assert_outcomes(passed=5, failed=1)
    rows = read_pass(pytester.path)["rows"]
    assert [row["id"] for row in rows if row["code"] is None] == ["case_00002"]


@pytest.mark.parametrize("label", [None, True])
def test_missing_classes_get_a_statement_and_no_nan(pytester, give, label):
    give([case("a", resolved=label), case("b", resolved=label)])
    run = pytester.runpytest("--pv-provider=mock")
    assert run.ret == 0
    assert read_pass(pytester.path)["summary"]["arms"]["evidence"]["auroc"] is None
    run.stdout.no_re_match_line(r"(?i).*\bnan\b")


def test_an_empty_selection_says_so(pytester, give, workers):
    give(numbered(2))
    run = pytester.runpytest("--pv-subset=zen", *workers)
    run.stdout.fnmatch_lines(["No case was selected*"])
    assert read_passes(pytester.path) == []


def test_odd_ids_and_unusable_patches_still_get_every_score(pytester, give, workers):
    give([case("é [x]::%\\", patch=""), case(7, patch="not a diff"), case("c", patch=None)])
    arms = ["one_call", "staged", "evidence", "informed", "consensus"]
    run = pytester.runpytest("--pv-provider=mock", f"--pv-arms={','.join(arms)}", *workers)
    assert run.ret == 0
    rows = read_pass(pytester.path)["rows"]
    assert all(0 <= row[f"p_{arm}"] <= 1 for row in rows for arm in arms)
    assert [row["verdict"] for row in rows] == ["review", "review", "reject"]
    assert rows[2]["p_staged"] == 0


@pytest.mark.parametrize(
    ("option", "words"),
    [
        ("--pv-provider=zne", "must be one of"),
        ("--pv-arms=one_call", "asks a model"),
        ("--pv-cases=nowhere", "no such case file"),
        ("--pv-limit=0", "cannot be 0"),
        ("--pv-base-rate=60", "between 0 and 1"),
        ("--pv-provider=systemone", "needs a base URL"),
        ("--pv-resume", "partial"),
    ],
)
def test_wrong_usage_is_named(pytester, option, words):
    run = pytester.runpytest(option)
    assert run.ret == 4
    run.stderr.fnmatch_lines([f"*{words}*"])


def test_the_command_line_outranks_the_ini_and_the_environment(pytester, give, monkeypatch):
    give(numbered(3))
    monkeypatch.setenv("JEV_PROVIDER", "mock")
    pytester.makeini("[pytest]\npv_arms = staged\npv_limit = 1")
    pytester.runpytest("--pv-limit=2").assert_outcomes(passed=2)
    assert read_pass(pytester.path)["arms"] == ["staged"]


def test_own_tests_run_when_a_path_names_them(pytester, give):
    give(numbered(1))
    path = pytester.makepyfile("def test_own(): pass")
    pytester.run(sys.executable, "-m", "pytest", "--pv-arms=code", path).assert_outcomes(passed=2)


def test_the_projects_conftest_sees_the_items(pytester, give):
    give(numbered(2))
    pytester.mkdir("tests")
    pytester.makeini("[pytest]\ntestpaths = tests")
    pytester.makeconftest("""
        import pytest
        def pytest_runtest_setup(item):
            if "case_00001" in item.nodeid:
                pytest.skip("not today")
    """)
    pytester.runpytest("--pv-arms=code").assert_outcomes(passed=1, skipped=1)


def test_last_failed_reruns_only_the_failures(pytester, give):
    give([case("fix"), case("nothing", patch="")])
    pytester.runpytest("--pv-gate=reject").assert_outcomes(passed=3, failed=1)
    pytester.runpytest("--pv-gate=reject", "--lf").assert_outcomes(failed=1)
