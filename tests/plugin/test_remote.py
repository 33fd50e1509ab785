"""xdist's socket workers on loopback, each in a sandbox that hides the controller's folder."""

import re
import subprocess
import sys

import execnet
import pytest

from pytest_patchverdict.plugin._link import pack, unpack
from pytest_patchverdict.providers import Message, StopError
from pytest_patchverdict.study.arms._weights import SHIPPED
from tests.making import FIX, diff, numbered, read_pass, read_passes, write_lines

SERVER = """
from execnet.gateway_base import get_execmodel
from execnet.script import socketserver
socketserver.execmodel = get_execmodel("main_thread_only")
socketserver.startserver(socketserver.bind_and_listen("127.0.0.1:0", socketserver.execmodel))
"""


@pytest.fixture
def remote(pytester, tmp_path_factory):
    """Starts that many workers, and gives the options that use them."""
    servers = []

    def start(count):
        options = ["--dist=load"]
        for _ in range(count):
            home = tmp_path_factory.mktemp("worker")
            view = ["bwrap", "--die-with-parent", "--dev-bind", "/", "/", "--clearenv"]
            view += ["--tmpfs", pytester.path, "--chdir", home, "--setenv", "HOME", home]
            with (home / "log").open("w") as log:
                server = subprocess.Popen(
                    [*view, sys.executable, "-uc", SERVER], stdout=subprocess.PIPE, stderr=log
                )
            servers.append(server)
            port = re.search(rb"(\d+)\)", server.stdout.readline())[1].decode()
            options.append(f"--tx=socket=127.0.0.1:{port}")
        return options

    yield start
    for server in servers:
        server.kill()
        server.communicate()


def test_remote_workers_give_the_same_rows_with_none_of_the_files(pytester, remote):
    cases = numbered(12)
    for n, each in enumerate(cases):
        each |= {"task_id": f"t{n % 3}", "patch": FIX + diff("a.py", "x = 0\n", f"x = {n}\n" * 300)}
    write_lines(pytester.path / "mine.jsonl", [*cases, {"id": "bad"}])
    write_lines(pytester.path / "other.jsonl", [{"id": each["id"], "score": 0.3} for each in cases])
    (pytester.path / "weights.json").write_bytes(SHIPPED.read_bytes())
    pytester.makeconftest("def pytest_patchverdict_arms(): return {'own': lambda attempt: 0.25}")
    pytester.makeini("[pytest]\npv_weights = weights.json\npv_base_rate = 0.8")
    options = ["--pv-cases", "mine.jsonl", "--pv-arms=consensus,own", "--pv-scores=o=other.jsonl"]
    pytester.runpytest(*options).assert_outcomes(passed=36, errors=3)
    pytester.runpytest(*options, *remote(2)).assert_outcomes(passed=36, errors=3)
    alone, spread = ([row | {"repeat": 0} for row in x["rows"]] for x in read_passes(pytester.path))
    assert alone == spread and (spread[1]["p_own"], spread[1]["p_o"]) == (0.25, 0.3)


def test_one_cap_holds_across_workers_and_the_key_stays_here(pytester, give, live, server, remote):
    give(numbered(12))
    (pytester.path / "key").write_text("made-up-key-123")
    live += ["--pv-key-file=key"]
    assert pytester.runpytest(*live, "--pv-max-calls=5", *remote(2), "--tx=popen").ret == 2
    assert len(server.requests) == 5
    assert read_pass(pytester.path)["stop"]["failure_class"] == "call_cap"
    assert pytester.runpytest(*live, "--pv-resume", *remote(1)).ret == 0
    result = read_pass(pytester.path)
    assert len(server.requests) == result["metrics"]["requests"] == 12
    assert all(row["p_one_call"] is not None for row in result["rows"])
    assert all("made-up-key-123" in each.headers["authorization"] for each in server.requests)


def test_the_critics_batch_requests_are_written_on_the_controller(pytester, give, remote):
    give(numbered(3))
    batch = ["--pv-provider=batch", "--pv-batch=batch", "--pv-model=any", "--pv-arms=critic"]
    assert pytester.runpytest(*batch, *remote(1)).ret == 2
    assert len((pytester.path / "batch/requests.jsonl").read_text().splitlines()) == 3


@pytest.mark.parametrize("arm", ["replay", "critic"])
def test_a_worker_that_lacks_the_checkouts_says_so(pytester, give, remote, arm):
    give(numbered(2))
    pytester.mkdir("checkouts")
    options = [f"--pv-arms={arm}", "--pv-provider=mock", "--pv-checkouts=checkouts"]
    run = pytester.runpytest(*options, *remote(1))
    assert run.ret == 2 and not read_passes(pytester.path)
    run.stdout.fnmatch_lines(["*cannot judge*checkouts*"])


def test_a_conversation_and_a_stop_cross_the_channel_whole():
    def sent(value):
        return unpack(execnet.loads(execnet.dumps(pack(value))))

    call = ([Message("user", "Is é a letter?")],), {"schema": {"required": ["list", "path"]}}
    assert sent(call) == call
    stop = sent(StopError("auth", "refused", 401))
    assert (type(stop), str(stop), stop.kind, stop.http_status) == (
        StopError,
        "refused",
        "auth",
        401,
    )


@pytest.mark.parametrize("mode", ["load", "worksteal"])
def test_an_issue_that_may_need_the_sandbox_stays_on_one_worker(pytester, give, mode):
    give([each | {"task_id": f"t{n % 4}"} for n, each in enumerate(numbered(20))])
    run = pytester.inline_run("--pv-arms=code,replay", "-n2", f"--dist={mode}")
    issues = {row["id"]: row["task_id"] for row in read_pass(pytester.path)["rows"]}
    reports = [each for each in run.getreports("pytest_runtest_logreport") if each.when == "call"]
    places = {(issues[dict(each.user_properties)["case"]], each.worker_id) for each in reports}
    assert len(reports) == 40 and len(places) == 4 and len({worker for _, worker in places}) == 2
