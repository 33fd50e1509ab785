import json
from types import SimpleNamespace

import pytest

from pytest_patchverdict.cases import read_cases
from pytest_patchverdict.cli._main import main
from pytest_patchverdict.readers import _huggingface
from tests.cli.datasets_server import RUNS, TASKS, DatasetsServer, error


@pytest.fixture
def server():
    with DatasetsServer(rows=402) as server:
        yield server


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    asked = []
    monkeypatch.setattr(_huggingface, "time", SimpleNamespace(sleep=asked.append))
    return asked


@pytest.fixture
def fetch(server, tmp_path):
    def run(*options, name="set"):
        folder = tmp_path / name
        sizes = ["--dev=4", "--test=8", "--zen=2"]
        status = main(["fetch", f"--base-url={server.url}", *sizes, *options, "-o", str(folder)])
        assert status == (0 if folder.exists() else 2)
        return {path.name: path.read_bytes() for path in folder.glob("*")}

    return run


def manifest_of(files):
    return json.loads(files["MANIFEST.json"])


def rows_of(files):
    return {row["origin"]["row"] for row in manifest_of(files)["rows"]}


def in_turn(*replies):
    script = iter(replies)
    return lambda route, query: next(script, None)


def test_cases_come_scrubbed_with_their_licence_and_provenance(server, fetch, tmp_path):
    files = fetch()
    assert files.keys() == {"cases.jsonl", "MANIFEST.json"}
    manifest = manifest_of(files)
    assert manifest["counts"]["all"] == {"cases": 12, "resolved": 6}
    revisions = {each["name"]: each["revision"] for each in manifest["source"]["datasets"]}
    assert revisions == {RUNS: "runs-1", TASKS: "tasks-1"}
    cases = read_cases([tmp_path / "set"], pytest.fail)
    for case, entry in zip(cases, manifest["rows"], strict=True):
        row = server.runs[entry["origin"]["row"]]
        assert entry["origin"]["trajectory_id"] == row["trajectory_id"]
        assert (case.key.task_id, case.key.repo) == (row["instance_id"], row["repo"])
        assert case.key.resolved is bool(row["resolved"])
        assert (case.key.licence, case.key.base_commit) == ("MIT License", "9fceb02")
        assert case.attempt.issue.endswith(": see REDACTED_URL_1")
        assert case.attempt.patch == row["model_patch"]
        commands = [(x.command, x.exit_code) for x in case.attempt.steps if x.command]
        assert commands == [("pytest -q", 0)]
    for answer in (b"THE REFERENCE FIX", b"HIDDEN TEST", b"0.4321"):
        assert answer not in files["cases.jsonl"]


def test_only_some_pages_of_four_are_read_in_the_order_of_the_seed(server, fetch):
    first = fetch()
    pages = [query for route, query in server.requests if route == "/rows"]
    offsets = [int(query["offset"]) for query in pages]
    assert all(int(query["length"]) <= 4 for query in pages)
    assert all(offset % 4 == 0 for offset in offsets)
    assert offsets != sorted(offsets)
    assert len(offsets) < 30
    assert fetch(name="again") == first
    assert rows_of(fetch("--seed=1", name="other")) != rows_of(first)


def test_every_row_is_read_before_the_set_is_given_up(server, fetch, capsys):
    del server.runs[10:]
    assert not fetch()
    assert "too few cases" in capsys.readouterr().err
    assert {query["offset"] for _, query in server.requests} == {"0", "4", "8"}


@pytest.mark.parametrize(("route", "dataset"), [("/rows", RUNS), ("/filter", TASKS)])
def test_a_revision_that_changes_midway_stops_the_fetch(server, fetch, capsys, route, dataset):
    def move_on(*_):
        if [asked for asked, _ in server.requests].count(route) == 2:
            server.revisions[dataset] = "newer"

    server.intercept = move_on
    assert not fetch()
    assert "-1 to newer; nothing was written" in capsys.readouterr().err


def test_a_row_with_a_truncated_cell_is_dropped(server, fetch):
    server.truncated = rows_of(fetch(name="clean"))
    files = fetch()
    assert not rows_of(files) & server.truncated
    assert manifest_of(files)["dropped"] == {"a truncated cell": 12}


def test_a_busy_server_is_waited_for(server, fetch, waits):
    clean = fetch(name="clean")
    server.intercept = in_turn(
        error(500, "ResponseNotReady"),
        (502, {}, b"<html>Bad gateway</html>"),
        (429, {"Retry-After": 30}, b"Slow down"),
    )
    assert fetch() == clean
    assert waits == [1, 2, 30]


def test_a_page_that_is_too_big_is_split_and_not_retried(server, fetch, waits):
    clean = fetch(name="clean")
    server.too_big = lambda numbers: len(numbers) > 1
    assert fetch() == clean
    assert waits == []


def test_a_row_that_is_too_big_costs_only_itself(server, fetch):
    huge = min(rows_of(fetch(name="clean")))
    server.too_big = lambda numbers: huge in numbers
    files = fetch()
    assert huge not in rows_of(files)
    assert manifest_of(files)["dropped"] == {"more data than the server sends": 1}


@pytest.mark.parametrize(
    ("reply", "requests", "message"),
    [
        (error(500, "ResponseNotReady"), 9, "gave up after 9 tries"),
        (error(404, "RenamedDatasetError"), 1, "HTTP 404 RenamedDatasetError"),
        (error(401, "ExternalUnauthenticatedError"), 1, "HTTP 401"),
        ((429, {"Retry-After": 3600}, b""), 1, "try again in 3600 s"),
        ((200, {}, b"<html>"), 1, "not a page of rows"),
        ((200, {"Content-Length": 999}, b"{"), 3, "gave up after 3 tries"),
    ],
)
def test_a_lasting_failure_is_explained(server, fetch, capsys, reply, requests, message):
    server.intercept = lambda route, query: reply
    assert not fetch()
    assert message in capsys.readouterr().err
    assert len(server.requests) == requests


def test_a_changed_layout_is_noticed_early(server, fetch, capsys):
    server.runs = [{"conversation": []}] * 4000
    assert not fetch()
    assert "stopped after 100 unusable rows" in capsys.readouterr().err


@pytest.mark.parametrize(("mark", "licence"), [("'", "MIT License"), ("--", None), (";", None)])
def test_odd_ids_never_break_the_licence_filter(server, fetch, mark, licence):
    for row in server.runs:
        row["instance_id"] = row["instance_id"].replace("acme", f"ac{mark}me")
        server.licences[row["instance_id"]] = "MIT License"
    assert {row["licence"] for row in manifest_of(fetch())["rows"]} == {licence}


def test_a_missing_licence_stays_unknown(server, fetch, capsys):
    server.licences = dict.fromkeys(list(server.licences)[::2])
    assert {row["licence"] for row in manifest_of(fetch())["rows"]} == {None}
    assert "licence is unknown: 12" in capsys.readouterr().out
