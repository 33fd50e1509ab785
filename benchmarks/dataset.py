"""The labelled runs and patches that the figures are measured on; see docs/figures.md."""

import argparse
import contextlib
import io
import random
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import fmean

from pytest_patchverdict.cases import CaseEntry, index_cases
from pytest_patchverdict.cli._console import progress
from pytest_patchverdict.cli._main import main as patchverdict

ATTEMPTS = 8
REPEATS = ("mini-deepseek-a", "mini-deepseek-b", "mini-deepseek-c")  # one agent, the same issues
_LEAST_RESOLVE_RATE = 0.3  # of a system whose attempts are drawn
_SOURCES = {"runs": "trajs", "patches": "predictions.jsonl"}


def parser(description: str | None) -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(description=description)
    made.add_argument("data", type=Path, help="holds runs/, patches/ and tasks.jsonl")
    return made


def cases_folder(data: Path, kind: str) -> Path:
    """Imports `runs` or `patches` into cases/ beside them, unless that was done before."""
    folder = data / "cases" / kind
    sources = sorted(path for path in (data / kind).iterdir() if path.is_dir())
    due = [source for source in sources if not (folder / f"{source.name}.jsonl").exists()]
    for source in progress(due, f"Importing {kind}"):
        options = {
            "--labels": source / "labels.json",
            "--tasks": data / "tasks.jsonl",
            "--agent": source.name,
            "--output": folder / f"{source.name}.jsonl",
        }
        words = [f"{name}={value}" for name, value in options.items()]
        with contextlib.redirect_stdout(io.StringIO()):
            if patchverdict(["import", str(source / _SOURCES[kind]), *words]):
                raise SystemExit(f"{source} could not be imported")
    return folder


def entries(data: Path, kind: str) -> list[CaseEntry]:
    return index_cases(cases_folder(data, kind)).entries


def agent_family(agent: str | None) -> str:
    """mini-deepseek-a to -d are repeats of one agent."""
    return re.sub(r"^(mini-deepseek)-[a-d]$", r"\1", agent or "")


def draws(
    patches: Iterable[CaseEntry], seed: str = "", size: int = ATTEMPTS
) -> Iterator[list[CaseEntry]]:
    """For each issue, attempts drawn blind from the systems that resolve enough. None is empty."""
    by_agent, by_issue = defaultdict(list), defaultdict(list)
    for entry in patches:
        by_agent[entry.key.agent].append(entry)
    for _, own in sorted(by_agent.items()):
        if fmean(entry.key.resolved for entry in own) > _LEAST_RESOLVE_RATE:
            for entry in own:
                by_issue[entry.key.task_id].append(entry)
    for task_id, attempts in sorted(by_issue.items()):
        order = random.Random(f"{task_id}{seed}").sample(attempts, len(attempts))
        usable = (entry for entry in order if (entry.load().attempt.patch or "").strip())
        drawn = [entry for _, entry in zip(range(size), usable, strict=False)]
        if len(drawn) == size:
            yield drawn
