import itertools
import signal
import subprocess
import sys

import pytest

from tests.killing import WAYS, kill_and_resume
from tests.loopback import Send, answer
from tests.making import numbered, read_pass, read_passes


def start(pytester, *options):
    command = [sys.executable, "-m", "pytest", *options]
    quiet = subprocess.DEVNULL
    return pytester.popen(command, stdin=quiet, stdout=quiet, stderr=quiet)


def answered(result):
    return sum(row["p_one_call"] is not None for row in result["rows"])


@pytest.mark.parametrize("way", [[], ["-n2"], ["--pv-concurrency=8"]])
def test_a_cap_is_exact_and_a_resume_sends_only_the_rest(pytester, give, live, server, way):
    give(numbered(12))
    server.script = [Send(503, headers={"Retry-After": "0"})]
    assert pytester.runpytest(*live, *way, "--pv-max-calls=7").ret == 2
    stopped = read_pass(pytester.path)
    assert len(server.requests) == 7
    assert (stopped["status"], stopped["stop"]["failure_class"]) == ("partial", "call_cap")
    assert answered(stopped) == 6
    assert len(list(pytester.path.glob("results/interrupted/*.json"))) == 1

    assert pytester.runpytest(*live, *way, "--pv-resume").ret == 0
    result = read_pass(pytester.path)
    assert (result["status"], answered(result), len(server.requests)) == ("complete", 12, 13)
    assert result["metrics"]["requests"] == 13


@pytest.mark.parametrize(
    ("status", "kind", "requests"),
    [(401, "auth", 1), (429, "rate_limit", 3), (500, "http_error", 3)],
)
def test_a_refusal_stops_the_pass(pytester, give, live, server, status, kind, requests):
    give(numbered(5))
    server.script, server.default = [200], Send(status, headers={"Retry-After": "0"})
    assert pytester.runpytest(*live).ret == 2
    result = read_pass(pytester.path)
    assert (result["stop"]["failure_class"], answered(result)) == (kind, 1)
    assert len(server.requests) == 1 + requests


def test_a_malformed_answer_is_an_error_on_one_item(pytester, give, live, server):
    give(numbered(3))
    server.script = [lambda request: answer(request, hidden_tests_pass=1.5), 422]
    run = pytester.runpytest(*live)
    run.assert_outcomes(passed=1, errors=2)
    assert answered(read_pass(pytester.path)) == 1


def test_a_paid_route_spends_nothing_unasked(pytester, give, live, server, monkeypatch):
    give(numbered(2))
    monkeypatch.setenv("TYPESAFE_API_KEY", "sk-test-0123456789")
    live.remove("--pv-price=0,0")
    assert pytester.runpytest(*live, "--pv-provider=typesafe").ret == 2
    assert not server.requests
    assert read_pass(pytester.path)["stop"]["failure_class"] == "spend_cap"


@pytest.mark.parametrize("change", ["model", "cases"])
def test_a_resume_names_what_changed(pytester, give, live, change):
    give(numbered(3))
    pytester.runpytest(*live, "--pv-max-calls=1")
    give(numbered(4 if change == "cases" else 3))
    run = pytester.runpytest(*live, "--pv-resume", *["--pv-model=other"] * (change == "model"))
    assert run.ret == 4
    run.stderr.fnmatch_lines([f"*{change}*"])


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_signal_loses_no_answer_and_buys_none_twice(pytester, give, live, server, how):
    give(numbered(6))
    server.script = [200, 200, 200, Send(fault="stall")]
    with start(pytester, *live) as process:
        server.wait_for(4)
        process.send_signal(how)
    assert process.returncode == (2 if how == signal.SIGINT else -how)
    assert read_pass(pytester.path)["status"] == "partial"
    assert pytester.runpytest(*live, "--pv-resume").ret == 0
    result = read_pass(pytester.path)
    assert (answered(result), len(server.requests)) == (6, 7)
    assert result["metrics"]["unknown_usage_requests"] == 1


def test_two_passes_share_the_spacing_and_keep_their_files(pytester, give, live, server):
    give(numbered(4))
    options = [*live, "--pv-min-interval=0.2"]
    with start(pytester, *options) as first, start(pytester, *options) as second:
        pass
    assert (first.returncode, second.returncode) == (0, 0)
    assert [(x["repeat"], answered(x)) for x in read_passes(pytester.path)] == [(1, 4), (2, 4)]
    arrivals = [request.arrived for request in server.requests]
    # A busy machine can delay one arrival, so the bound is on several gaps together.
    assert all(last - first > 0.6 for first, last in zip(arrivals, arrivals[4:], strict=False))


def test_concurrency_overlaps_calls_but_only_for_selected_items(pytester, give, live, server):
    give(numbered(20))
    server.delay = 0.2
    pytester.runpytest(*live, "--pv-concurrency=4", "-k", "case_0000").assert_outcomes(passed=10)
    assert len(server.requests) == 10
    assert 1 < server.most_at_once <= 4


def test_an_unwritable_results_folder_is_found_before_any_call(pytester, give, live, server):
    give(numbered(2))
    (pytester.path / "file").touch()
    run = pytester.runpytest(*live, "--pv-results-dir=file/results")
    assert run.ret == 4 and not server.requests
    run.stderr.fnmatch_lines(["*Cannot write*"])


def test_a_full_disk_keeps_the_finished_work(pytester, give, live, server):
    give(numbered(3))
    pytester.makeconftest("""
        import errno, os, pytest
        @pytest.hookimpl(wrapper=True)
        def pytest_sessionfinish():
            def full(descriptor):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            os.fsync = full
            return (yield)
    """)
    run = pytester.runpytest_subprocess(*live)
    assert run.ret == 2
    run.stdout.fnmatch_lines(["*No space left on device*"])
    assert pytester.runpytest(*live, "--pv-resume", "--noconftest").ret == 0
    assert (answered(read_pass(pytester.path)), len(server.requests)) == (3, 3)


def test_the_key_reaches_the_server_and_nothing_else(pytester, give, live, server, tmp_path):
    key = "sk-live-8f3a91c07be2d456"
    (tmp_path / "key").write_text(f"\ufeff{key}\r\n")
    give(numbered(4))
    echo = {"detail": f"bad key {key}"}
    server.script = [Send(422, echo), Send(body=key.encode()), 200, Send(401, echo, reason=key)]
    reports = ["--json-report", "--junitxml=junit.xml", "--showlocals", "--log-level=DEBUG", "-rA"]
    run = pytester.runpytest(*live, f"--pv-key-file={tmp_path / 'key'}", *reports)
    assert server.requests[0].headers["authorization"] == f"Bearer {key}"
    written = (path.read_bytes() for path in pytester.path.rglob("*") if path.is_file())
    for text in itertools.chain(written, [str(run.stdout).encode(), str(run.stderr).encode()]):
        assert key.encode() not in text


@pytest.mark.parametrize("seed", range(len(WAYS)), ids=WAYS)
def test_a_kill_at_a_random_moment(tmp_path, seed):
    kill_and_resume(tmp_path, seed)  # which holds the assertions
