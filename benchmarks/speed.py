"""Measures the plugin's overhead and scaling, each figure beside its baseline. Needs valgrind."""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks import dataset
from benchmarks.processes import PYTEST, run_pytest
from benchmarks.tables import show
from pytest_patchverdict.cases import encode_case
from pytest_patchverdict.study.arms import Context, Evidence, Subject, load_weights
from tests.loopback import Loopback
from tests.making import FIX, ISSUE, numbered, write_lines

_DISABLED = ("-p", "no:pytest_patchverdict")
_COMMAND = Path(sys.executable).with_name("patchverdict")
_TRIES = 3

Figure = tuple[str, str]


def unrelated(folder: Path, data: Path) -> Iterator[Figure]:
    (folder / "test_one.py").write_text("def test_one(): pass\n")
    run_pytest(folder)  # so that neither count includes compiling

    def instructions(*options: str) -> int:
        counter = ["valgrind", "--tool=callgrind", f"--callgrind-out-file={os.devnull}"]
        seeded = os.environ | {"PYTHONHASHSEED": "0"}
        done = subprocess.run(
            [*counter, *PYTEST, *options], cwd=folder, env=seeded, capture_output=True, check=True
        )
        return int(re.search(rb"Collected : (\d+)", done.stderr)[1])

    yield "An unrelated run, instructions", f"{instructions() / instructions(*_DISABLED):.3f}x"


def small_cases(folder: Path, data: Path) -> Iterator[Figure]:
    steps = [{"edit": "shop/basket.py"}, {"command": "pytest -q", "output": "3 passed in 0.1s"}]
    write_lines(folder / "cases/a.jsonl", numbered(10_000, steps=steps))
    empty = "import pytest\n@pytest.mark.parametrize('n', range(10_000))\ndef test(n): pass\n"
    (folder / "test_empty.py").write_text(empty)
    pairs = [
        (run_pytest(folder, "--pv-arms=code").seconds, run_pytest(folder, *_DISABLED).seconds)
        for _ in range(_TRIES)
    ]
    ours, bare = map(median, zip(*pairs, strict=True))
    yield (
        "10,000 small cases against empty tests",
        f"{ours / bare:.2f}x ({ours:.1f} s, {bare:.1f} s)",
    )


def concurrency(folder: Path, data: Path) -> Iterator[Figure]:
    calls, delay = 300, 0.6
    write_lines(folder / "cases/a.jsonl", numbered(calls))
    with Loopback(delay=delay) as server:
        route = [
            "--pv-provider=systemone",
            "--pv-price=0,0",
            f"--pv-base-url={server.url}",
            "--pv-arms=one_call",
        ]
        seconds = run_pytest(folder, *route, "--pv-concurrency=16").seconds
    yield "300 calls, 16 at once", f"{calls * delay / seconds:.1f}x faster ({seconds:.1f} s)"


def real_cases(folder: Path, data: Path) -> Iterator[Figure]:
    runs = run_pytest(folder, f"--pv-cases={dataset.cases_folder(data, 'runs').resolve()}", "-n2")
    yield "All real runs, -n 2", f"{runs.seconds:.0f} s, {runs.megabytes:.0f} MB"
    with (folder / "tenth.jsonl").open("wb") as file:
        file.writelines(encode_case(x.load()) for x in dataset.entries(data, "patches")[::10])
    whole, tenth = (
        run_pytest(folder, f"--pv-cases={path}", "--pv-arms=evidence", "-n2")
        for path in (dataset.cases_folder(data, "patches").resolve(), "tenth.jsonl")
    )
    ratio = f"{whole.seconds / tenth.seconds:.1f}x a tenth of them"
    yield "All real patches, -n 2", f"{whole.seconds:.0f} s, {whole.megabytes:.0f} MB, {ratio}"


def one_case(folder: Path, data: Path) -> Iterator[Figure]:
    arm = Evidence(load_weights())
    for kind in ("runs", "patches"):
        times = []
        for entry in dataset.entries(data, kind)[:1000]:
            attempt, start = entry.load().attempt, time.perf_counter()
            arm.judge(Subject(attempt), Context())
            times.append(time.perf_counter() - start)
        yield f"Facts and evidence, median of real {kind}", f"{1000 * median(times):.1f} ms"
    (folder / "issue").write_text(ISSUE)
    (folder / "patch").write_text(FIX)
    start = time.monotonic()
    subprocess.run(
        [_COMMAND, "check", "--issue=issue", "--patch=patch"], cwd=folder, capture_output=True
    )
    yield "patchverdict check, from start to end", f"{time.monotonic() - start:.2f} s"


MEASURES = {x.__name__: x for x in (unrelated, small_cases, concurrency, real_cases, one_case)}


def main() -> None:
    parser = dataset.parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=MEASURES, default=MEASURES)
    arguments = parser.parse_args()
    rows: list[Figure] = []
    for name in arguments.only:
        with tempfile.TemporaryDirectory() as folder:
            rows += MEASURES[name](Path(folder), arguments.data)
    show("Speed", ["Measure", "Figure"], rows)


if __name__ == "__main__":
    main()
