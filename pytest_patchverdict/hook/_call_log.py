"""Our own record of a task for which the agent saves no transcript, in Claude Code's format."""

import uuid
from pathlib import Path

import msgspec

from pytest_patchverdict._files import utc_now
from pytest_patchverdict._secrets import mask_each
from pytest_patchverdict.hook._agents import Payload

_MAX_OUTPUT = 20_000  # characters, from the end
_DETAILS = ("backgroundTaskId", "interrupted", "returnCodeInterpretation", "structuredPatch")


class CallLog:
    def __init__(self, path: Path, payload: Payload) -> None:
        self.path, self._payload = path, payload

    def add_request(self, prompt: str) -> None:
        self._add("user", prompt)

    def add_last_words(self) -> None:
        self._add("assistant", [{"type": "text", "text": self._payload.last_assistant_message}])

    def add_call(self) -> None:
        payload, call = self._payload, uuid.uuid4().hex
        given, response = payload.tool_input, payload.tool_response
        fields = response if isinstance(response, dict) else {}
        details = {name: fields[name] for name in _DETAILS if name in fields}
        if payload.agent == "codex":
            details["returnCodeInterpretation"] = "Codex gives a hook no exit code"
            if payload.tool_name == "apply_patch" and isinstance(given, dict):
                given = {"input": given.get("command")}
        use = {"type": "tool_use", "id": call, "name": payload.tool_name, "input": given}
        result = {"type": "tool_result", "tool_use_id": call, "is_error": bool(payload.error)}
        self._add("assistant", [use])
        self._add("user", [result | {"content": _output(payload)}], toolUseResult=details)

    def _add(self, role: str, content: object, **more: object) -> None:
        content, more = mask_each(content), {name: mask_each(more[name]) for name in more}
        about = {"type": role, "sessionId": "", "cwd": self._payload.folder, "timestamp": utc_now()}
        line = {**about, "message": {"role": role, "content": content}, **more}
        with self.path.open("ab", buffering=0) as file:  # in one write, as calls run in parallel
            file.write(msgspec.json.encode(line) + b"\n")


def _output(payload: Payload) -> str:
    response = payload.error or payload.tool_response
    if isinstance(response, dict) and not payload.tool_name.startswith("mcp_"):
        response = "\n".join(str(response.get(name, "")) for name in ("stdout", "stderr"))
    text = response if isinstance(response, str) else msgspec.json.encode(response).decode()
    first, end, rest = text.partition("\n")  # the first line may hold the exit code
    return first[:_MAX_OUTPUT] + end + rest[-_MAX_OUTPUT:]
