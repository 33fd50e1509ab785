"""Kills a live pass at a random moment, resumes it, and checks what must still hold."""

import json
import random
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress

import psutil

from tests.loopback import Loopback
from tests.making import numbered, read_pass, write_lines

CASES, CAP = 24, 20
WAYS = ("alone", "concurrent", "controller", "worker")
_OPTIONS = {"alone": [], "concurrent": ["--pv-concurrency=4"]}


def kill_and_resume(folder, seed):
    """Gives the number of requests that were in flight at the kill."""
    chance, way = random.Random(seed), WAYS[seed % len(WAYS)]
    write_lines(folder / "cases/a.jsonl", numbered(CASES))
    with Loopback(delay=0.03) as server:
        route = [
            "--pv-provider=systemone",
            "--pv-price=0,0",
            f"--pv-base-url={server.url}",
            "--pv-arms=one_call",
        ]
        command = [sys.executable, "-m", "pytest", *route, "--pv-min-interval=0.01"]
        first = [*command, *_OPTIONS.get(way, ["-n2"]), f"--pv-max-calls={CAP}"]
        with psutil.Popen(
            first, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as run:
            server.wait_for(1)
            workers = run.children()
            server.wait_for(chance.randint(1, CAP))
            time.sleep(chance.uniform(0, 0.06))
            with suppress(psutil.NoSuchProcess):
                (chance.choice(workers) if way == "worker" else run).kill()
        psutil.wait_procs(workers, timeout=10)
        assert len(server.requests) <= CAP
        for path in folder.glob("results/**/*.json"):
            json.loads(path.read_text())
        resumed = subprocess.run(
            [*command, "--pv-resume"], cwd=folder, capture_output=True, timeout=120
        )
        assert resumed.returncode == 0, resumed.stdout + resumed.stderr

    result = read_pass(folder)
    assert result["status"] == "complete"
    assert sum(row["p_one_call"] is not None for row in result["rows"]) == CASES
    assert set(Counter(call["item"] for call in result["calls"] if call["ok"]).values()) == {1}
    in_flight = result["metrics"]["unknown_usage_requests"]
    assert result["metrics"]["requests"] == CASES + in_flight >= len(server.requests)
    assert in_flight <= {"alone": 1, "worker": 1, "controller": 2, "concurrent": 4}[way]
    return in_flight
