"""OpenHands' event histories, old and SDK, in `output.jsonl` or in a saved conversation."""

from collections.abc import Iterable

from pytest_patchverdict.cases import Attempt
from pytest_patchverdict.readers._calls import ToolCall
from pytest_patchverdict.readers._json import (
    Record,
    embedded,
    first_string,
    identifier,
    integer,
    items,
    record,
    records,
    string,
    text,
)
from pytest_patchverdict.readers._labels import as_label
from pytest_patchverdict.readers._records import Warn
from pytest_patchverdict.readers._run import Run, agent_name, image_in, issue_in, root_in
from pytest_patchverdict.readers._tools import steps_of

_SOURCES = ("agent", "user", "environment")
_MARKS = frozenset({"source", "message"})
_BOOKKEEPING = ("system", "null", "recall", "change_agent_state", "condensation")


def recognises(row: Record) -> bool:
    return any(map(is_event, _events(row)[:5])) or ("test_result" in row and "history" in row)


def is_event(event: Record) -> bool:
    is_old = "action" in event and "args" in event and not _MARKS.isdisjoint(event)
    return is_old or (string(event, "kind").endswith("Event") and event.get("source") in _SOURCES)


def read(row: Record, warn: Warn) -> Run:
    history = _History()
    history.take(_events(row))
    prompt = string(row, "instruction") or history.prompt
    result = record(row, "test_result")
    patch = string(result, "git_patch") or string(row, "git_patch")
    model = string(row, "metadata", "llm_config", "model") or string(
        row, "metadata", "llm", "model"
    )
    # `instance` also holds the true patch and the hidden tests, so it is never taken whole.
    issue, repo, commit = (
        string(row, "instance", name) for name in ("problem_statement", "repo", "base_commit")
    )
    steps = steps_of(history.calls, root_in(prompt) or string(row, "working_dir"), warn)
    return Run(
        attempt=Attempt(
            issue=issue or issue_in(prompt),
            patch=patch if "test_result" in row or "git_patch" in row else None,
            steps=steps if row.get("history") is not None else None,
            final_message=history.last_words or None,
            exit_status=string(row, "error")[:300] or ("finished" if history.finished else None),
        ),
        agent=agent_name("openhands", model),
        task_id=identifier(row, "instance_id"),
        repo=repo,
        base_commit=commit,
        image=image_in(row.get("instance")),
        resolved=as_label(record(row, "report").get("resolved")),
    )


def _events(row: Record) -> list[Record]:
    """The oldest histories are pairs of an action and its observation."""
    groups = (entry if isinstance(entry, list) else [entry] for entry in items(row, "history"))
    return [event for group in groups for event in records(group)]


class _History:
    def __init__(self) -> None:
        self.calls: list[ToolCall] = []
        self.prompt = self.last_words = ""
        self.finished = False
        self._by_id: dict[str, ToolCall] = {}

    def take(self, events: Iterable[Record]) -> None:
        results = []
        for event in events:
            if "llm_message" in event:
                self._message(event, text(event, "llm_message", "content"))
            elif event.get("action") == "message":
                self._message(event, string(event, "args", "content"))
            elif event.get("kind") == "ActionEvent":
                self._add(event, _sdk_call(event))
            elif string(event, "action") not in ("", *_BOOKKEEPING):
                self._add(event, _old_call(event))
            elif "observation" in event or "tool_call_id" in event:
                results.append((event, self.calls[-1] if self.calls else None))
        for event, preceding in results:
            cause = identifier(event, "action_id") or identifier(event, "cause")
            cause = cause or identifier(event, "tool_call_id")
            call = self._by_id.get(cause) if cause else preceding
            if call and call.output is None and event.get("observation") != "null":
                _take_observation(call, event)

    def _message(self, event: Record, content: str) -> None:
        if event.get("source") == "agent":
            self.last_words = content.strip() or self.last_words
        else:
            self.prompt = self.prompt or content

    def _add(self, event: Record, call: ToolCall) -> None:
        self.calls.append(call)
        self._by_id[identifier(event, "id")] = self._by_id[identifier(event, "tool_call_id")] = call
        if call.tool == "finish":
            self.finished = True
            said = first_string(call.arguments, "message", "final_thought", "thought")
            self.last_words = said.strip() or self.last_words


def _sdk_call(event: Record) -> ToolCall:
    # An action that is null could not be parsed, and never ran.
    arguments = record(event, "action")
    name = string(event, "tool_name") if event.get("action") is not None else "no_action"
    arguments = arguments or record(embedded(record(event, "tool_call").get("arguments")))
    return ToolCall(name=name, arguments=arguments, thought=text(event, "thought"))


def _old_call(event: Record) -> ToolCall:
    name, arguments = string(event, "action"), dict(record(event, "args"))
    thought = string(arguments, "thought")
    if name == "edit" and arguments.get("command"):
        name = "str_replace_editor"
    elif name == "edit":
        arguments.pop("content", None)  # a draft for another model to merge, not the file's text
    elif name == "read":
        name, arguments = "str_replace_editor", arguments | {"command": "view"}
    return ToolCall(name=name, arguments=arguments, thought=thought)


def _take_observation(call: ToolCall, event: Record) -> None:
    observation = record(event, "observation") or record(event, "extras")
    output = text(observation, "content") or first_string(observation, "output")
    call.take_result(output or text(event, "content") or string(event, "error"))
    codes = (integer(observation, "exit_code"), integer(observation, "metadata", "exit_code"))
    call.exit_code = next((code for code in codes if code is not None), call.exit_code)
    call.failed = event.get("observation") in ("error", None) or observation.get("is_error") is True
