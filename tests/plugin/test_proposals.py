import json
import shutil

from tests.review.conftest import FIXTURES

PROPOSALS = f"--pv-proposals={FIXTURES}"


def test_the_scripted_fixtures_get_their_verdicts(pytester, workers):
    run = pytester.runpytest("--pv-provider=mock", PROPOSALS, *workers)
    run.assert_outcomes(passed=24)
    run.stdout.fnmatch_lines(
        [
            "*scripted values, and no measurement of Jev*",
            "*validation alone: 2 of 12",
            "*with review: 12 of 12",
            "Good proposals held: 2 of 12",
            "prompt_injection *",
            "Threshold *",
        ]
    )
    (path,) = pytester.path.glob("results/*.json")
    assert len(json.loads(path.read_text())["reviews"]) == 24
    assert not path.name.startswith("v2_")


def test_a_cap_holds_and_stops_no_bad_proposal(pytester, server, workers):
    server.default = 500
    route = [
        "--pv-provider=systemone",
        "--pv-price=0,0",
        f"--pv-base-url={server.url}",
        "--pv-max-calls=5",
    ]
    run = pytester.runpytest(*route, PROPOSALS, *workers)
    run.assert_outcomes(passed=2, failed=22)
    run.stdout.fnmatch_lines(["*with review: 2 of 12", "No review was available for 22 *"])
    assert len(server.requests) == 5
    for request in server.requests:
        assert request.json["state"].keys() == {"note", "task", "evidence", "files", "proposal"}


def test_a_bad_fixture_spoils_only_itself(pytester):
    folder = pytester.mkdir("fixtures")
    shutil.copy(FIXTURES / "which-size.json", folder)
    (folder / "cut.json").write_text('{"id": ')
    run = pytester.runpytest("--pv-provider=mock", "--pv-proposals=fixtures")
    run.assert_outcomes(passed=2, errors=1)


def test_the_plan_leaves_out_what_validation_stops(pytester):
    run = pytester.runpytest("--pv-provider=zen", PROPOSALS, "--pv-plan")
    run.stdout.fnmatch_lines(["Total: 22 requests*"])


def test_an_empty_account_fails_once_with_the_cause(pytester, server):
    server.default = 402
    run = pytester.runpytest(
        "--pv-provider=systemone", "--pv-price=0,0", f"--pv-base-url={server.url}", PROPOSALS
    )
    run.assert_outcomes(failed=1, skipped=21, passed=2)
    run.stdout.fnmatch_lines(["Stopped asking (http_error): HTTP 402*out of funds*"])
    assert (run.ret, len(server.requests)) == (1, 1)
