import shutil
import subprocess
import sys
from itertools import count

import pytest
from playwright.sync_api import expect

from pytest_patchverdict.cli._main import main
from tests.browser import chromium
from tests.making import read_pass, write_lines
from tests.report.pages.judged import CASES, CROWD, write_triage

_visits = count()


@pytest.fixture(scope="package")
def reported(tmp_path_factory):
    """A folder with cases/, results/ and the pages in out/. Tests only read it."""
    folder = tmp_path_factory.mktemp("reported")
    write_lines(folder / "cases/a.jsonl", CASES)
    judge = [sys.executable, "-m", "pytest", "--pv-arms=code,evidence,consensus"]
    subprocess.run(judge, cwd=folder, check=True, capture_output=True)
    assert main(["report", str(folder / "results"), "-o", str(folder / "out")]) == 0
    return folder


@pytest.fixture(scope="package")
def crowded(reported, tmp_path_factory):
    """The page of a mock pass whose list is many screens long."""
    folder = tmp_path_factory.mktemp("crowded")
    write_lines(folder / "cases/a.jsonl", CROWD)
    result = read_pass(reported)
    rows = [result["rows"][-1] | {name: x[name] for name in ("id", "task_id")} for x in CROWD]
    return write_triage(folder, result | {"mode": "mock", "rows": rows})


@pytest.fixture
def own_copy(reported, tmp_path, monkeypatch):
    """The same folder as the working one, for a test that changes it."""
    monkeypatch.chdir(shutil.copytree(reported, tmp_path, dirs_exist_ok=True))
    return tmp_path


@pytest.fixture(scope="package")
def tab():
    expect.set_options(timeout=30_000)  # so that a busy machine fails no test
    with chromium() as browser:
        yield browser.new_page()


@pytest.fixture
def width():
    return 1280


@pytest.fixture
def visit(tab, reported, width):
    """Opens a page with nothing stored. An error, a dialog or a request fails the test."""
    trouble = []
    watchers = {
        "pageerror": lambda error: trouble.append(error),
        "dialog": lambda dialog: trouble.append(dialog),
        "request": lambda x: x.is_navigation_request() or trouble.append(x.url),
    }
    for event, watcher in watchers.items():
        tab.on(event, watcher)
    tab.set_viewport_size({"width": width, "height": 760})

    def open_page(address="", path=reported / "out/triage.html"):
        tab.goto(f"{path.as_uri()}?{next(_visits)}{address}")  # a new query forces a new load
        if path.stem == "triage":
            tab.wait_for_selector("#progress b", state="attached")
        return tab

    yield open_page
    tab.evaluate("localStorage.clear()")
    for event, watcher in watchers.items():
        tab.remove_listener(event, watcher)
    assert trouble == []
