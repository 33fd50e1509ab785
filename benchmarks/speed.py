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
from benchmarks.processes import PYTEST, Measured, run_pytest
from benchmarks.tables import show
from pytest_patchverdict.cases import encode_case
from pytest_patchverdict.study.arms import Context, Evidence, Subject, load_weights
from tests.loopback import Loopback
from tests.making import FIX, ISSUE, numbered, write_lines

_DISABLED = ("-p", "no:pytest_patchverdict")
_COMMAND = Path(sys.executable).with_name("patchverdict")
_TRIES = 3
_STEPS = [{"edit": "shop/basket.py"}, {"command": "pytest -q", "output": "3 passed in 0.1s"}]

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
    write_lines(folder / "cases/a.jsonl", numbered(10_000, steps=_STEPS))
    empty = "import pytest\n@pytest.mark.parametrize('n', range(10_000))\ndef test(n): pass\n"
    (folder / "test_empty.py").write_text(empty)
    pairs = [
        [run_pytest(folder, *options).cpu_seconds for options in (["--pv-arms=code"], _DISABLED)]
        for _ in range(_TRIES)
    ]
    ours, bare = map(median, zip(*pairs, strict=True))
    yield (
        "10,000 small cases against empty tests, CPU time",
        f"{ours / bare:.2f}x ({ours:.1f} s, {bare:.1f} s)",
    )


def many_runs(folder: Path, data: Path) -> Iterator[Figure]:
    """Ten attempts at each issue, each too long to be kept in memory."""
    steps = [{"command": "cat shop/basket.py", "output": "    prices = []\n" * 100}, *_STEPS]
    runs = (x | {"task_id": f"t{n // 10}"} for n, x in enumerate(numbered(100_000, steps=steps)))
    write_lines(folder / "cases/a.jsonl", runs)
    whole = run_pytest(folder, "--pv-arms=evidence")
    yield "100,000 runs in one process", _shown(whole)
    shard = run_pytest(folder, "--pv-arms=evidence", "--pv-shard=1/10")
    yield "One of ten shards of them", _shown(shard)


def _shown(run: Measured) -> str:
    return f"{run.seconds:.0f} s, {run.cpu_seconds:.0f} s of CPU, {run.megabytes:.0f} MB"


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
    yield "All real runs, -n 2", _shown(runs)
    with (folder / "tenth.jsonl").open("wb") as file:
        file.writelines(encode_case(x.load()) for x in dataset.entries(data, "patches")[::10])
    whole, tenth = (
        run_pytest(folder, f"--pv-cases={path}", "--pv-arms=evidence", "-n2")
        for path in (dataset.cases_folder(data, "patches").resolve(), "tenth.jsonl")
    )
    ratio = f"{whole.cpu_seconds / tenth.cpu_seconds:.1f}x a tenth of them"
    yield "All real patches, -n 2", f"{_shown(whole)}, {ratio}"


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


MEASURES = {
    x.__name__: x for x in (unrelated, small_cases, many_runs, concurrency, real_cases, one_case)
}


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
