"""Runs pytest in a folder of its own, and measures it."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

PYTEST = (sys.executable, "-m", "pytest", "-q")


class Measured(NamedTuple):
    seconds: float
    cpu_seconds: float  # of all its processes; other work on the machine changes this less
    megabytes: float  # the most that one process was seen to hold


def start_pytest(folder: Path, *options: str) -> psutil.Popen:
    quiet = subprocess.DEVNULL
    return psutil.Popen([*PYTEST, *options], cwd=folder, stdout=quiet, stderr=quiet)


def run_pytest(folder: Path, *options: str) -> Measured:
    start, cpu, most = time.monotonic(), _children_cpu(), 0
    with start_pytest(folder, *options) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                most = max(most, *(x.memory_info().rss for x in (process, *process.children())))
                process.wait(0.2)
        status = process.wait()
    if status:
        raise SystemExit(f"pytest {' '.join(options)} ended with status {status}")
    return Measured(time.monotonic() - start, _children_cpu() - cpu, most / 1e6)


def _children_cpu() -> float:
    times = os.times()
    return times.children_user + times.children_system
