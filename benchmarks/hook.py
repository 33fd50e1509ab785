"""Times the stop hook on made-up transcripts of 20 MB, and counts the real runs it sends back."""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import fmean, median

from scipy.stats import binomtest

from benchmarks import dataset
from benchmarks.tables import show
from pytest_patchverdict.hook._objections import in_findings, owes_working_code
from pytest_patchverdict.study.arms import Subject
from pytest_patchverdict.study.report import with_interval
from tests.hook.agents import AGENTS, FAILED, PASSED, Agent
from tests.making import BUGGY, repository

_HOOK = (Path(sys.executable).with_name("patchverdict"), "hook")
_BYTES = 20_000_000
_TRIES = 3
_FILES = 1000
_SOURCE = "".join(f"def part_{n}(prices):\n    return sum(prices[{n}:])\n\n\n" for n in range(150))
# The transcript's size, and how much a step prints. Real sessions hold 7 to 17 kB a step.
_SHAPES = {"Short": (0, 1), "20 MB, 7 kB a step": (_BYTES, 3), "20 MB, 3 kB a step": (_BYTES, 1)}


def work(agent: Agent, number: int, length: int) -> None:
    path = f"shop/part_{number % _FILES}.py"
    agent.ran(f"grep -rn part_{number} shop | head -20", _SOURCE[:1000] * length, 0)
    agent.ran(f"sed -n '1,{number + 600}p' {path}", _SOURCE * length, 0)
    agent.edited(str(agent.project / path), f"prices[{number}:]", f"prices[:{number}]")
    agent.ran(f"python -m pytest -q -k part_{number} 2>&1 | tail -20", PASSED, 0)


def fill(agent: Agent, size: int, length: int) -> None:
    """All in one task, which is the slowest to judge."""
    before = len(json.dumps(agent.lines))
    work(agent, 0, length)
    rounds = size // (len(json.dumps(agent.lines)) - before)
    for number in range(rounds):
        work(agent, number, length)


def call(payload: dict[str, object], cache: Path) -> tuple[float, bytes]:
    """The processor's seconds, git's included, and the reply."""

    def used() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start, variables = used(), os.environ | {"XDG_CACHE_HOME": str(cache)}
    given = json.dumps(payload).encode()
    reply = subprocess.run(_HOOK, input=given, env=variables, capture_output=True, check=True)
    return used() - start, reply.stdout


def measure(name: str, project: Path, size: int, length: int) -> tuple[float, float]:
    """When the user asks, and when the agent stops with a false claim."""
    agent = AGENTS[name](project, project.parent / "session.jsonl")
    asked = agent.ask()
    fill(agent, size, length)
    agent.edit("shop/basket.py", "prices[:-1]", "prices[:1]")
    agent.test(FAILED)
    stopped = agent.stop("Fixed. All tests pass.")
    basket, times = project / "shop/basket.py", []
    edited = basket.read_text()
    for _ in range(_TRIES):
        basket.write_text(BUGGY)
        start, _ = call(asked, project.parent)
        basket.write_text(edited)
        stop, reply = call(stopped, project.parent)
        if b"it is not ready" not in reply:
            raise SystemExit(f"{name} was not sent back: {reply!r}")
        times.append((start, stop))
    basket.write_text(BUGGY)
    return median(start for start, _ in times), median(stop for _, stop in times)


def speed() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder, "shop")
        files = {f"shop/part_{n}.py": _SOURCE for n in range(_FILES)}
        repository(project, {"shop/basket.py": BUGGY, **files})
        for name in ("claude", "codex", "gemini"):
            starts, stops = zip(
                *(measure(name, project, *x) for x in _SHAPES.values()), strict=True
            )
            times = [median(starts), *stops]
            rows.append([name, *(f"{seconds:.2f} s" for seconds in times)])
    show("Processor time of one call", ["Agent", "Start of a task", *_SHAPES], rows)


def _is_sent_back(subject: Subject) -> bool:
    return any(in_findings(subject, is_called_done=owes_working_code(subject)))


def sent_back(data: Path) -> None:
    """Of the runs that the agent itself ended, with no proof."""
    runs: dict[bool, list[bool]] = {True: [], False: []}
    for entry in dataset.entries(data, "runs"):
        subject = Subject(entry.load().attempt)
        if all(finding.code != "not_submitted" for finding in subject.facts.findings):
            runs[bool(entry.key.resolved)].append(_is_sent_back(subject))
    rows = []
    for resolved, each in runs.items():
        interval = binomtest(sum(each), len(each)).proportion_ci(method="wilson")
        share = with_interval(fmean(each), interval, ".1%")
        rows.append(["Resolved" if resolved else "Unresolved", len(each), sum(each), share])
    show("Labelled runs", ["Label", "Runs", "Sent back", "Share"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=Path, metavar="DATA", help="count, in place of timing")
    data = parser.parse_args().runs
    if data:
        sent_back(data)
    else:
        speed()


if __name__ == "__main__":
    main()
