"""R2E-Gym's trajectories, one a row. The row also holds the true patch and the grader's log."""

import re

from pytest_patchverdict.cases import Attempt
from pytest_patchverdict.readers._calls import ToolCall
from pytest_patchverdict.readers._chat import written_call
from pytest_patchverdict.readers._json import Record, embedded, identifier, records, string
from pytest_patchverdict.readers._labels import reward_label
from pytest_patchverdict.readers._records import Warn
from pytest_patchverdict.readers._run import Run, agent_name, image_in, issue_in
from pytest_patchverdict.readers._tools import steps_of

_HEADER = re.compile(r"(?:Exit code: (.*)\n)?Execution output of \[\w+\]:\n?")
_COUNTER = re.compile(
    r"\n(?:This is step \d+ of|Steps Remaining: |You have reached the maximum number of steps).*$"
)
_STREAM = re.compile(r"^\[STD(?:OUT|ERR)\] *\n*", re.MULTILINE)


def recognises(row: Record) -> bool:
    return "trajectory_steps" in row


def read(row: Record, warn: Warn) -> Run:
    steps, task = records(embedded(row["trajectory_steps"])), embedded(row.get("ds"))
    return Run(
        attempt=Attempt(
            issue=issue_in(string(row, "problem_statement")),
            patch=string(row, "output_patch") if "output_patch" in row else None,
            steps=steps_of(map(_call, steps), "/testbed", warn),
            final_message=(string(steps[-1], "thought").strip() or None) if steps else None,
            exit_status=string(row, "exit_reason") or None,
        ),
        agent=agent_name("r2e-gym", string(row, "agent_args", "llm_name")),
        task_id=identifier(task, "instance_id") or string(row, "docker_image"),
        repo=string(task, "repo") or string(task, "repo_name"),
        base_commit=string(task, "base_commit"),
        image=image_in(row) or image_in(task),
        resolved=reward_label(row.get("reward")),
    )


def _call(step: Record) -> ToolCall:
    output = _COUNTER.sub("", string(step, "observation"))
    header = _HEADER.match(output)
    if (call := written_call(string(step, "action"))) is None:
        is_unread = header or not isinstance(step.get("action"), str)
        call = ToolCall(name="action") if is_unread else ToolCall(name="no_action", failed=True)
    call.thought = string(step, "thought")
    if header:
        output = _STREAM.sub("", output[header.end() :])
        if code := re.fullmatch(r"(?:Error: Exit code )?(-?\d{1,9})", header[1] or ""):
            call.exit_code = int(code[1])
    call.output = output.rstrip() if "observation" in step else None
    return call
