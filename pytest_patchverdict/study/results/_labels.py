"""Labels that came after a pass, such as the decisions exported from its triage page."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._text import counted
from pytest_patchverdict.readers import Labels, match_names, read_labels
from pytest_patchverdict.study.engine import Row
from pytest_patchverdict.study.results._types import Result


def add_labels(
    results: Sequence[Result], files: Sequence[Path], warn: Callable[[str], None]
) -> None:
    """Label the rows in memory. A file outranks the pass, and no result file is rewritten."""
    given: dict[str, tuple[Path, bool]] = {}
    for path in files:
        labels = read_labels(path, warn)
        found = dict(pair for result in results for pair in _matched(path, labels, result.rows))
        if not found:
            raise InputError(f"{path}: none of its labels is for a case that was judged here")
        for notice in _unused(labels, [row for result in results for row in result.rows]):
            warn(f"{path}: {notice}")
        for case_id, label in found.items():
            other, earlier = given.setdefault(case_id, (path, label))
            if earlier != label:
                raise InputError(f"{other} and {path} give case {case_id} different labels")
    overruled = set()
    for row in (row for result in results for row in result.rows if row.id in given):
        label = given[row.id][1]
        if row.resolved not in (None, label):
            overruled.add(row.id)
        row.resolved = label
    if overruled:
        warn(f"--labels overrules the label that {counted(len(overruled), 'case')} had")


def _unused(labels: Labels, rows: Sequence[Row]) -> Iterator[str]:
    """A mistyped name would otherwise drop its labels without a word."""
    known = {name for row in rows for name in (row.id, row.task_id)}
    if strays := [name for name in labels if name not in known]:
        yield f"no case here matches {counted(len(strays), 'id')}, such as {strays[0]!r}"
    named = set(match_names({row.agent for row in rows}, labels.agents).values())
    ids = {row.id for row in rows}
    named.update(agent for name, _, agent in labels.rows if name in ids)
    yield from (f"no agent here is called {agent!r}" for agent in sorted(labels.agents - named))


def _matched(path: Path, labels: Labels, rows: Sequence[Row]) -> Iterator[tuple[str, bool]]:
    takers, agents = defaultdict(list), {row.agent for row in rows}
    names, by_agent = match_names(agents, labels.agents), labels.of_agents(agents)
    for row in rows:
        if row.agent and labels.agents and row.agent not in names and row.id not in labels:
            continue  # the labels are for another agent's attempts
        if (label := labels.get(row.id, by_agent[row.agent].get(row.task_id or ""))) is not None:
            if row.id not in labels:
                takers[row.task_id, names.get(row.agent)].append(row.id)
            yield row.id, label
    for (task_id, _), ids in takers.items():
        if len(ids) > 1:
            raise InputError(
                f"{path}: {len(ids)} cases are attempts at {task_id}, so its label could be for "
                "any of them; add a column agent, or give each case's own id in a column case_id"
            )
