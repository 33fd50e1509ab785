"""Measures how soon a triage page of 5,000 real runs opens, in headless Chromium."""

import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import psutil
from msgspec.structs import replace

from benchmarks import dataset
from benchmarks.processes import run_pytest
from benchmarks.tables import show
from pytest_patchverdict.cases import encode_case
from tests.browser import chromium

RUNS = 5000
_TRIES = 7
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


def _children_cpu_seconds() -> float:
    return sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children(recursive=True))


def opening(address: str, shown: str) -> tuple[float, float]:
    """The seconds until a new browser has painted `shown`: on the clock, and of all its CPU."""
    with chromium() as browser:
        page = browser.new_page()
        page.evaluate(_PAINTED)
        start, cpu = time.monotonic(), _children_cpu_seconds()
        page.goto(address, wait_until="commit")
        page.wait_for_function("shown => document.querySelector(shown)", arg=shown)
        page.evaluate(_PAINTED)
        return time.monotonic() - start, _children_cpu_seconds() - cpu


def main() -> None:
    parser = dataset.parser(__doc__)
    parser.add_argument("--keep", type=Path, help="a folder to keep the page in, or that has it")
    arguments = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        page = (arguments.keep or Path(scratch)).resolve() / "triage.html"
        if not page.exists():
            page.parent.mkdir(parents=True, exist_ok=True)
            make_page(arguments.data, page.parent)
        views = {
            "The list": ("", "tr.row"),
            "A link to the last case, with its steps": (f"#case={_id(RUNS - 1)}", ".step"),
        }
        for name, (view, shown) in views.items():
            tries = [opening(page.as_uri() + view, shown) for _ in range(_TRIES)]
            clock, cpu = zip(*tries, strict=True)
            rows.append([name, *(f"{x:.2f} s" for x in (median(clock), max(clock), median(cpu)))])
        title = f"{RUNS:,} runs, {page.stat().st_size / 1e6:.0f} MB"
    show(title, ["Opening", "Median", "Slowest", "CPU time"], rows)


if __name__ == "__main__":
    main()
