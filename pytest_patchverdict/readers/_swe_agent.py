"""SWE-agent 0.x and 1.x (`*.traj`), and variants such as CodeR."""

from itertools import pairwise

from pytest_patchverdict.cases import Attempt
from pytest_patchverdict.readers._json import Record, embedded, record, records, string, text
from pytest_patchverdict.readers._prompt import issue_in, root_in
from pytest_patchverdict.readers._records import Warn
from pytest_patchverdict.readers._run import Run, agent_name
from pytest_patchverdict.readers._steps import StepLog
from pytest_patchverdict.readers._swe_commands import SweShell


def recognises(document: Record) -> bool:
    if "attempts" in document:
        return any("trajectory" in attempt for attempt in records(document, "attempts"))
    if isinstance(document.get("trajectory"), list) and "info" in document:
        return True
    return any(
        "action" in step and "observation" in step for step in records(document, "trajectory")
    ) or any("action" in message and "role" in message for message in records(document, "history"))


def read(document: Record, warn: Warn) -> Run:
    if "trajectory" not in document and (attempts := records(document, "attempts")):
        document = attempts[-1] | document
    history = [message for message in records(document, "history") if not message.get("is_demo")]
    prompt = next((text(m, "content") for m in history if m.get("role") == "user"), "")
    steps = records(document, "trajectory") or _steps_in(history)
    steps = [step for step in steps if not _is_forced_exit(step)]
    folders = (string(embedded(step.get("state")), "working_dir") for step in steps)
    log = StepLog(root_in(prompt) or next(folders, ""))
    shell = SweShell(log)
    for step in steps:
        log.think(string(step, "thought"))
        shell.run(string(step, "action"), string(step, "observation"))
    settings = embedded(document.get("replay_config"))
    return Run(
        attempt=Attempt(
            issue=issue_in(prompt),
            patch=string(document, "info", "submission"),
            steps=tuple(log.steps),
            final_message=(string(steps[-1], "thought").strip() or None) if steps else None,
            exit_status=string(document, "info", "exit_status") or None,
        ),
        agent=agent_name("swe-agent", string(settings, "agent", "model", "name")),
        task_id=string(settings, "problem_statement", "id"),
        base_commit=string(record(settings, "env", "repo"), "base_commit").removeprefix("HEAD"),
    )


def _steps_in(history: list[Record]) -> list[Record]:
    return [
        message | {"observation": text(reply, "content")}
        for message, reply in pairwise([*history, {}])
        if message.get("role") == "assistant"
    ]


def _is_forced_exit(step: Record) -> bool:
    """The scaffold records its own stop as if the agent had chosen it."""
    action = string(step, "action").strip()
    return string(step, "thought").startswith("Exit due to") and action[:5] in ("", "exit_")
