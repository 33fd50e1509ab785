"""Rows of Nebius's SWE-agent-trajectories: SWE-agent 0.x as a dialogue of `user` and `ai`."""

import re
from itertools import pairwise

from pytest_patchverdict.cases import Attempt
from pytest_patchverdict.readers._json import Record, embedded, identifier, records, string
from pytest_patchverdict.readers._labels import as_label
from pytest_patchverdict.readers._records import Warn
from pytest_patchverdict.readers._run import Run, issue_in
from pytest_patchverdict.readers._steps import StepLog
from pytest_patchverdict.readers._swe_agent import SweShell

_FENCE = re.compile(r"^```(\S*)[ \t\r]*$", re.MULTILINE)
_FOOTER = "(Open file: "
_FOLDER = re.compile(r"^\(Current directory: (.*)\)", re.MULTILINE)


def recognises(row: Record) -> bool:
    return "generated_patch" in row or any(turn.get("role") == "ai" for turn in _turns(row))


def read(row: Record, warn: Warn) -> Run:
    turns = _turns(row)
    prompt = next((string(turn, "text") for turn in turns if turn.get("role") == "user"), "")
    folder = _FOLDER.search(prompt.rpartition(_FOOTER)[2])
    log = StepLog(folder[1] if folder else "")
    shell = SweShell(log)
    thought = ""
    for turn, reply in pairwise([*turns, {}]):
        if turn.get("role") == "ai":
            thought, action = _thought_and_action(string(turn, "text"))
            log.think(thought)
            shell.run(action, _output(reply))
    return Run(
        attempt=Attempt(
            issue=issue_in(prompt),
            patch=string(row, "generated_patch"),
            steps=tuple(log.steps),
            final_message=thought or None,
            exit_status=string(row, "exit_status") or None,
        ),
        agent=string(row, "model_name") or "swe-agent",
        task_id=identifier(row, "instance_id"),
        resolved=as_label(row.get("target")),
    )


def _turns(row: Record) -> list[Record]:
    return records(embedded(row.get("trajectory")))


def _thought_and_action(reply: str) -> tuple[str, str]:
    """The action is the last outermost fenced block, as SWE-agent itself reads it."""
    opened: list[re.Match[str]] = []
    last = None
    for fence in _FENCE.finditer(reply):
        if opened and not fence[1]:
            start = opened.pop()
            last = last if opened else (start, fence)
        else:
            opened.append(fence)
    if last is None:
        return reply.strip(), ""
    start, end = last
    return (reply[: start.start()] + reply[end.end() :]).strip(), reply[start.end() : end.start()]


def _output(reply: Record) -> str | None:
    if reply.get("role") != "user":
        return None
    output, footer, rest = string(reply, "text").rpartition(_FOOTER)
    return output.rstrip("\n") if footer else rest
