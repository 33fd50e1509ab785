"""ATIF 2.0: JSON lines of trajectories and steps, or of the events that they are merged from."""

import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pytest_patchverdict.cases import Attempt
from pytest_patchverdict.readers._calls import ToolCall
from pytest_patchverdict.readers._json import Record, dig, integer, record, records, string, text
from pytest_patchverdict.readers._labels import reward_label
from pytest_patchverdict.readers._records import Warn
from pytest_patchverdict.readers._run import Run, agent_name, issue_of
from pytest_patchverdict.readers._tools import steps_of, warn_of_rolled_back

_EVALUATION = "com.harborframework.evaluation"
_LINE_TYPES = ("meta", "trajectory", "step", "event")
_HARMLESS = frozenset(
    """subagent message_send message_read elicitation timer synthetic_context task_list task_stop
    file_search file_list search web_fetch skill_activate skill_reference""".split()  # noqa: SIM905
)
_MAX_DEPTH = 20


@dataclass
class _Trajectory:
    about: Record = field(default_factory=dict)
    steps: list[Record] = field(default_factory=list)
    actions: dict[str, Record] = field(default_factory=dict)  # by id, for later events to add to
    lengths: dict[str, int] = field(default_factory=dict)  # of `steps`, after each event


def recognises(line: Record) -> bool:
    version = string(line, "meta", "schema_version")
    kind = string(line, "type")
    return version.startswith("ATIF-v2") or (
        kind in _LINE_TYPES and kind in line and "trajectory_id" in line
    )


def read(lines: Sequence[Record], path: Path, warn: Warn) -> Iterator[Run]:
    found: dict[str, _Trajectory] = defaultdict(_Trajectory)
    for line in lines:
        if line.get("type") in _LINE_TYPES[1:]:
            _take(found[string(line, "trajectory_id")], record(line, "event") or line, warn)
    children = defaultdict(list)
    for trajectory in found.values():
        if trajectory.about.get("parent_reason") == "rewind":
            warn_of_rolled_back(_calls(trajectory.steps), warn)
        else:
            children[string(trajectory.about, "parent_trajectory_id")].append(trajectory)
    names = {id(trajectory): name for name, trajectory in found.items()}

    def whole(trajectory: _Trajectory, depth: int = 0) -> list[Record]:
        """With its subagents' actions at their step, and its continuations at the end."""
        placed: list[tuple[float, Record]] = list(enumerate(trajectory.steps, 1))
        name = names[id(trajectory)]
        for child in children[name] if name and depth < _MAX_DEPTH else ():
            steps, place = whole(child, depth + 1), float("inf")
            if child.about.get("parent_reason") == "subagent":
                steps = [{"actions": step.get("actions")} for step in steps]
                place = integer(child.about, "parent_step_id") or place
            placed += [(place, step) for step in steps]
        return [step for _, step in sorted(placed, key=lambda pair: pair[0])]

    for parent in [name for name in children if not name or name not in found]:
        for trajectory in children[parent]:
            yield _run(trajectory.about, whole(trajectory), warn)


def _take(trajectory: _Trajectory, entry: Record, warn: Warn) -> None:
    _merge(trajectory.about, record(entry, "trajectory"))
    if branch := record(entry, "branch"):
        kept = trajectory.lengths.get(string(branch, "after_event_id"), 0)
        warn_of_rolled_back(_calls(trajectory.steps[kept:]), warn)
        del trajectory.steps[kept:]
    step, update = record(entry, "step"), record(entry, "action")
    if known := trajectory.actions.get(string(update, "action_id")):
        _merge(known, update)
    elif update:
        step = {"source": "agent", "actions": [update]}
    if step and not step.get("original_trajectory_id"):
        fresh = []
        for action in records(step, "actions"):
            name = string(action, "action_id")
            if name in trajectory.actions and "event_id" in entry:
                _merge(trajectory.actions[name], action)
            else:
                fresh.append(action)
                trajectory.actions.update({name: action} if name else {})
        trajectory.steps.append(step | {"actions": fresh})
    trajectory.lengths[string(entry, "event_id")] = len(trajectory.steps)
    trajectory.lengths.pop("", None)


def _merge(known: Record, update: Record) -> None:
    for name, value in update.items():
        before = known.get(name)
        if isinstance(before, dict) and isinstance(value, dict):
            _merge(before, value)
        elif name == "output" and isinstance(before, list) and isinstance(value, list):
            before += value
        elif value is not None:
            known[name] = value


def _run(about: Record, steps: Sequence[Record], warn: Warn) -> Run:
    calls = list(_calls(steps))
    prompts, replies = (
        [said for step in steps if step.get("source") == who and (said := text(step, "content"))]
        for who in ("user", "agent")
    )
    environment = next(iter(records(about, "environments")), {})
    evaluation = record(about, "extensions", _EVALUATION)
    return Run(
        attempt=Attempt(
            issue=issue_of(prompts, calls),
            patch=None,
            steps=steps_of(calls, string(environment, "cwd"), warn),
            final_message=replies[-1] if replies else None,
            exit_status=string(about, "status") or None,
        ),
        agent=agent_name(string(about, "agent", "name"), string(about, "agent", "model", "name")),
        task_id=string(evaluation, "task_id"),
        base_commit=string(environment, "vcs", "commit"),
        resolved=reward_label(evaluation.get("reward")),
    )


def _calls(steps: Sequence[Record]) -> Iterator[ToolCall]:
    for step in steps:
        thought = text(step, "content")
        for action in records(step, "actions"):
            canonical = record(action, "canonical")
            batch = records(canonical, "multi", "actions")
            for meaning in batch or [canonical]:
                call = _call(action, meaning, {} if batch else record(action, "arguments"))
                call.thought, thought = thought, ""
                yield call


def _call(action: Record, meaning: Record, arguments: Record) -> ToolCall:
    """The canonical meaning outranks the agent's own name for the tool."""
    name, arguments = _by_meaning(meaning, arguments) or (string(action, "name"), arguments)
    call = ToolCall(name=name, arguments=arguments, failed=action.get("errored") is True)
    call.details = record(meaning, "file_write")
    if "output" in action:
        call.take_result(text(action, "output"))
    if (code := integer(meaning, "shell_command", "exit_code")) is not None:
        call.exit_code = code
    call.process = string(meaning, "shell_command", "task_id") or call.process
    if call.failed and not meaning.keys().isdisjoint(("file_delete", "file_move")):
        call.exit_code = 1
    return call


def _by_meaning(meaning: Record, arguments: Record) -> tuple[str, Record] | None:
    if shell := record(meaning, "shell_command"):
        return "shell", arguments | shell
    if path := dig(meaning, "file_write", "path"):
        return "write", arguments | {"file_path": path}
    if path := dig(meaning, "file_read", "path"):
        return "read", {"file_path": path}
    if path := string(meaning, "file_delete", "path"):
        return "shell", {"command": shlex.join(["rm", path])}
    if move := record(meaning, "file_move"):
        places = [string(move, "source"), string(move, "destination")]
        return "shell", {"command": shlex.join(["mv", *places])}
    if poll := record(meaning, "task_status") or record(meaning, "shell_send_input"):
        return "wait", poll
    return ("search", arguments) if _HARMLESS.intersection(meaning) else None
