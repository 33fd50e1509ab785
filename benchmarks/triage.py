"""Measures how soon a triage page of 5,000 real runs opens, in headless Chromium."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from statistics import median

from msgspec.structs import replace
from playwright.sync_api import Browser

from benchmarks import dataset
from benchmarks.processes import run_pytest
from benchmarks.tables import show
from pytest_patchverdict.cases import encode_case
from tests.browser import chromium

RUNS = 5000
_TRIES = 5
_COMMAND = Path(sys.executable).with_name("patchverdict")
_PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


def make_page(data: Path, folder: Path) -> None:
    """There are fewer real runs than the page needs, so some stand twice, under another id."""
    entries = sorted(dataset.entries(data, "runs"), key=lambda entry: entry.key.id)
    with (folder / "cases.jsonl").open("wb") as file:
        for number, entry in enumerate(islice(cycle(entries), RUNS)):
            case = entry.load()
            file.write(encode_case(replace(case, key=replace(case.key, id=_id(number)))))
    run_pytest(folder, "--pv-cases=cases.jsonl")
    subprocess.run([_COMMAND, "report", "results", "-o", "."], cwd=folder, check=True)


def _id(number: int) -> str:
    return f"run_{number:04}"


def opening(browser: Browser, address: str, shown: str) -> tuple[float, float]:
    """The seconds until a new tab has painted `shown`: on the clock, and of its main thread."""
    with browser.new_context() as context:
        page = context.new_page()
        page.evaluate(_PAINTED)
        tools = context.new_cdp_session(page)
        tools.send("Performance.enable")
        start = time.monotonic()
        page.goto(address, wait_until="commit")
        page.wait_for_function("shown => !!document.querySelector(shown)", arg=shown, timeout=3e5)
        page.evaluate(_PAINTED)
        seconds = time.monotonic() - start
        metrics = {x["name"]: x["value"] for x in tools.send("Performance.getMetrics")["metrics"]}
        return seconds, metrics["ThreadTime"]


def figures(page: Path) -> Iterator[list[str]]:
    views = {
        "The list": ("", "tr.row"),
        "A link to the last case, with its steps": (f"#case={_id(RUNS - 1)}", ".step"),
    }
    with chromium() as browser:
        opening(browser, "data:text/html,<p>", "p")  # lets the browser finish starting
        for name, (view, shown) in views.items():
            tries = [opening(browser, page.as_uri() + view, shown) for _ in range(_TRIES)]
            clock, cpu = zip(*tries, strict=True)
            yield [name, *(f"{x:.2f} s" for x in (median(clock), max(clock), median(cpu)))]


def main() -> None:
    parser = dataset.parser(__doc__)
    parser.add_argument("--keep", type=Path, help="a folder to keep the page in, or that has it")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        page = (arguments.keep or Path(scratch)).resolve() / "triage.html"
        if not page.exists():
            page.parent.mkdir(parents=True, exist_ok=True)
            make_page(arguments.data, page.parent)
        rows = list(figures(page))
        title = f"{RUNS:,} runs, {page.stat().st_size / 1e6:.0f} MB, load {os.getloadavg()[0]:.1f}"
    show(title, ["Opening", "Median", "Slowest", "The page's CPU time"], rows)


if __name__ == "__main__":
    main()
