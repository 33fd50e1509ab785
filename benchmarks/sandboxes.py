"""Times what a sandbox adds to a run, by running `true` in it."""

import argparse
import os
import resource
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median

from benchmarks.tables import show
from pytest_patchverdict._options import Settings
from pytest_patchverdict.proof.sandboxes import Access, open_sandbox

_RUNS = 20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sandboxes", nargs="+")
    parser.add_argument("--image", help="for docker and podman")
    arguments = parser.parse_args()
    rows = [[name, *_measure(name, arguments.image)] for name in arguments.sandboxes]
    header = ["Sandbox", "First run", "Later runs", "CPU of a later run"]
    show(f"Milliseconds, at a load of {os.getloadavg()[0]:.1f}", header, rows)


def _measure(name: str, image: str | None) -> list[int]:
    with tempfile.TemporaryDirectory() as work:
        times = [_clocks()]
        opened = open_sandbox(Settings(sandbox=name), Path(work), hidden=[], image=image)
        with closing(opened) as sandbox:
            for _ in range(1 + _RUNS):
                sandbox.run(["true"], folder="", access=Access(), seconds=60)
                times.append(_clocks())
    first, *later = (times[n + 1][0] - times[n][0] for n in range(1 + _RUNS))
    cpu = (times[-1][1] - times[1][1]) / _RUNS
    return [round(1000 * seconds) for seconds in (first, median(later), cpu)]


def _clocks() -> tuple[float, float]:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.monotonic(), time.process_time() + children.ru_utime + children.ru_stime


if __name__ == "__main__":
    main()
