"""Proves labelled patches and runs one at a time, with recorded tests, and keeps what it saw.

`benchmarks.replay_alone` makes the figures from that. Several copies of this may run at once.
"""

import json
import random
import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout
from msgspec import Struct
from pytest_patchverdict.proof._checklist import ProofCheck
from pytest_patchverdict.proof._observe import Observations

from benchmarks import dataset
from pytest_patchverdict._files import read_json, write_json
from pytest_patchverdict.cases import CaseEntry
from pytest_patchverdict.proof import Observer, ReplaySettings, find_checkout, read_tests
from pytest_patchverdict.proof._settings import Limits
from pytest_patchverdict.study.arms import Context, GivenTests, Subject

# The whole suite would take days, so only the changed modules' tests run, or else the nearest file.
_QUICK = ReplaySettings(prove=True, budget=25, limits=Limits(seconds=45, test_files=1))
_PATIENT = replace(_QUICK, budget=400)
_ROUNDS = 7


class Kept(Struct):
    checks: list[ProofCheck]
    seen: Observations


def main() -> None:
    parser = dataset.parser(__doc__)
    add = parser.add_argument
    add("checkouts", type=Path, help="git repositories named owner__name")
    add("pythons", type=Path, help="a JSON object that gives an interpreter for each issue's id")
    add("kept", type=Path, help="the folder for what was seen; a case that is there is not run")
    add("--repository", default="", help="only those whose name holds this")
    add("--issues", type=int, default=100, help="the most for each repository")
    add("--patches", type=int, default=2, help="for each issue")
    add("--runs", type=int, default=0, help="for each issue")
    add("--finish", action="store_true", help="give more time where only that stops an accept")
    arguments = parser.parse_args()
    pythons, tests = json.loads(arguments.pythons.read_text()), _recorded_tests(arguments.data)
    usable = {task for task in pythons if tests[task] and arguments.repository in task}
    patches = dataset.entries(arguments.data, "patches")
    drawn = _drawn(patches, usable, arguments.issues)
    runs = _runs(dataset.entries(arguments.data, "runs")) if arguments.runs else {}
    arguments.kept.mkdir(exist_ok=True)
    for entries in drawn:
        task = entries[0].key.task_id
        with suppress(Timeout), FileLock(arguments.kept / f"{task}.lock", blocking=False):
            for entry in [*entries[: arguments.patches], *runs.get(task, [])[: arguments.runs]]:
                path = arguments.kept / f"{entry.key.id}.json"
                if path.exists() and not (arguments.finish and _is_unfinished(path)):
                    continue
                settings = replace(_PATIENT if path.exists() else _QUICK, python=pythons[task])
                checkout = find_checkout(arguments.checkouts, entry.key)
                context = Context(checkout=checkout, tests=tests[task])
                start = time.monotonic()
                seen = Observer(settings).prove(Subject(entry.load().attempt), context)
                write_json(path, Kept(*seen))
                print(task, entry.key.agent, f"{time.monotonic() - start:.1f} s", flush=True)


def _is_unfinished(path: Path) -> bool:
    """It might be accepted, had there been time for its modules' tests."""
    kept = read_json(path, Kept)
    is_open = any(x.proves for x in kept.checks) and not any(x.rejects for x in kept.checks)
    return is_open and any(entry.unrun for entry in kept.seen.entries.values())


def _recorded_tests(data: Path) -> dict[str, list[GivenTests]]:
    by_task = defaultdict(list)
    for path in sorted((data / "written-tests").glob("*.jsonl")):
        for task, rows in read_tests(path).by_task.items():
            by_task[task] += [x for x in rows if all(x.text != y.text for y in by_task[task])]
    return by_task


def _drawn(patches: list[CaseEntry], tasks: set[str], most: int) -> list[list[CaseEntry]]:
    """In rounds that are each a fair draw, so that a run may be stopped after any of them."""
    by_repository = defaultdict(list)
    for entries in dataset.draws(patches):
        if entries[0].key.task_id in tasks:
            by_repository[entries[0].key.repo].append(entries)
    turns = []
    for repository, issues in sorted(by_repository.items()):
        chosen = random.Random(repository).sample(issues, len(issues))[:most]
        turns += [(_ROUNDS * number // len(chosen), x) for number, x in enumerate(chosen)]

    def order(turn: tuple[int, list[CaseEntry]]) -> tuple[int, str, int]:
        """By age within a round, so that the copy changes little from one issue to the next."""
        name, _, number = turn[1][0].key.task_id.rpartition("-")
        return turn[0], name, int(number) * (-1) ** turn[0]

    return [entries for _, entries in sorted(turns, key=order)]


def _runs(entries: Iterable[CaseEntry]) -> dict[str, list[CaseEntry]]:
    by_task = defaultdict(list)
    for entry in entries:
        by_task[entry.key.task_id].append(entry)
    return {task: random.Random(task).sample(own, len(own)) for task, own in by_task.items()}


if __name__ == "__main__":
    main()
