"""An attempt as a conversation, in the form that OpenAI's fine-tuning and TRL read."""

from typing import Any

import msgspec

from pytest_patchverdict.cases._case import UNKNOWN_TOOL, Attempt, Step

_NO_OUTPUT = "(output not recorded)"


def as_messages(attempt: Attempt) -> list[dict[str, Any]]:
    """It ends with the assistant's turn, unless the agent is not known to have done anything."""
    steps, patch = attempt.steps or (), (attempt.patch or "").strip()
    messages: list[dict[str, Any]] = [{"role": "user", "content": attempt.issue}]
    for number, step in enumerate(steps, 1):
        said: dict[str, Any] = {"role": "assistant", "content": step.thought or ""}
        if function := _function(step):
            call = {"id": f"call_{number}", "type": "function", "function": function}
            result = {"role": "tool", "tool_call_id": call["id"], "content": _result(step)}
            messages += [said | {"tool_calls": [call]}, result]
        elif step.thought:
            messages.append(said)
    is_shown = any(step.content or step.diff or patch in (step.output or "") for step in steps)
    closing = [attempt.final_message, attempt.patch if patch and not is_shown else None]
    if any(closing):
        return [*messages, {"role": "assistant", "content": "\n\n".join(filter(None, closing))}]
    return messages[:-1] if messages[-1]["role"] == "tool" else messages


def _function(step: Step) -> dict[str, str] | None:
    if step.command is not None:
        name, arguments = "bash", {"command": step.command}
    elif step.edit is not None:
        change = {"diff": step.diff} if step.diff else {"content": step.content or ""}
        name, arguments = (
            "edit",
            {"path": step.edit, **(change if step.diff or step.content else {})},
        )
    elif step.read is not None:
        name, arguments = "read", {"path": step.read}
    elif step.tool is not None:
        name, arguments = "other", {"call": step.tool.removeprefix(UNKNOWN_TOOL)}
    else:
        return None
    return {"name": name, "arguments": msgspec.json.encode(arguments).decode()}


def _result(step: Step) -> str:
    output = _NO_OUTPUT if step.output is None else step.output
    return f"{output}\n(exit code {step.exit_code})" if step.exit_code else output
