"""Runs labelled patches as a pass does, and keeps each case's row for `benchmarks.replay`.

Several copies of this may run at once.
"""

import json
import random
import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from benchmarks import dataset
from pytest_patchverdict._files import write_json
from pytest_patchverdict.cases import CaseEntry
from pytest_patchverdict.study.engine import Judge, Panel, keyword_settings

_ROUNDS = 7


def main() -> None:
    parser = dataset.parser(__doc__)
    add = parser.add_argument
    add("checkouts", type=Path, help="git repositories named owner__name")
    add("pythons", type=Path, help="a JSON object that gives an interpreter for each issue's id")
    add("kept", type=Path, help="the folder for the rows; an issue that is there is not run")
    add("--repository", default="", help="only those whose name holds this")
    add("--issues", type=int, default=100, help="the most for each repository")
    add("--patches", type=int, default=2, help=f"for each issue, up to {dataset.ATTEMPTS}")
    add("--runs", type=int, default=0, help="for each issue")
    add("--tests", type=Path, action="append", default=[], help="independent tests")
    add("--together", action="store_true", help="score an issue's attempts in view of each other")
    arguments = parser.parse_args()
    pythons = json.loads(arguments.pythons.read_text())
    usable = {task for task in pythons if arguments.repository in task}
    runs = _runs(dataset.entries(arguments.data, "runs")) if arguments.runs else {}
    settings = {"checkouts": arguments.checkouts, "tests": arguments.tests, "arms": "replay"}
    settings["prove"] = not arguments.together
    arguments.kept.mkdir(exist_ok=True)
    for patches in _drawn(dataset.entries(arguments.data, "patches"), usable, arguments.issues):
        task = patches[0].key.task_id
        entries = [*patches[: arguments.patches], *runs.get(task, [])[: arguments.runs]]
        groups = [entries] if arguments.together else [[entry] for entry in entries]
        path, start = arguments.kept / f"{task}.json", time.monotonic()
        with suppress(Timeout), FileLock(path.with_suffix(".lock"), blocking=False):
            if not path.exists():
                panel = Panel(keyword_settings(settings | {"python": pythons[task]}))
                write_json(path, [_rows(panel, group) for group in groups])
                print(task, f"{(time.monotonic() - start) / len(entries):.1f} s a case", flush=True)


def _rows(panel: Panel, entries: list[CaseEntry]) -> list[object]:
    with closing(Judge(panel, entries)) as judge:
        return list(judge.rows(entries))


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
