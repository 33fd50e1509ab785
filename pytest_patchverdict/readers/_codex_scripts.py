"""Codex's code mode, in which the model writes JavaScript that calls the real tools.

A script is parsed and never run. Its calls get their results from Codex's own reports where the
rollout has them, and else from what the script printed. A call whose arguments are only known at
run time stays an unknown tool.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING

import msgspec

from pytest_patchverdict.readers._calls import POLLS, SCRIPT, SHELLS, ToolCall
from pytest_patchverdict.readers._json import Record, first_string, identifier, integer, string

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

_MAX_VALUE_CHARS = 1 << 22
# It opens a line. A search that starts with a fixed word is many times faster than one with ^.
_HEADER = re.compile(
    r"Script (?<!.Script )(completed|failed|terminated|running with cell ID \S+)\n"
    r"(?:Wall time[^\n]*\n)?Output:\n*"
)
_PATCH_FAILURE = re.compile(r"apply_patch verification failed.*|patch rejected.*")
_ESCAPES = dict(zip("nrtbfv0\n", [*"\n\r\t\b\f\v\0", ""], strict=True))
_UNREAD = f"{SCRIPT}: "  # opens the name of a call that cannot be read, so that no table knows it


class _UnknownValueError(Exception):
    pass


class Scripts:
    """Reads one run's scripts in order, since a command may end while a later script runs."""

    def __init__(self) -> None:
        self._unfinished: list[ToolCall] = []

    def calls_of(self, script: ToolCall) -> list[ToolCall]:
        calls = _parse(first_string(script.arguments, "input", "code"))
        if script.output is not None:
            calls = _with_printed(calls, script)
        calls = self._with_reports(calls, script.reports)
        self._unfinished += [x for x in calls if x.tool in SHELLS and x.exit_code is None]
        for call in calls:
            call.ended = call.ended or script.ended
        if calls:
            calls[0].thought = script.thought
        return calls

    def _with_reports(self, calls: list[ToolCall], reports: list[ToolCall]) -> list[ToolCall]:
        """What was reported comes in the order in which it happened."""
        done, waiting = [], list(calls)
        for report in reports:
            if call := _claim(waiting, report):
                done.append(call)
            elif not (call := _claim(self._unfinished[::-1], report)):
                done.append(report)
            else:
                self._unfinished = [each for each in self._unfinished if each is not call]
            if call:
                call.take_report(report)
                call.ended = report.ended
        # Where calls of a kind are reported, one with no report and no result of its own never ran.
        reported = {_kind(report) for report in done}
        rest = [
            x for x in waiting if _kind(x) not in reported or x.process or x.exit_code is not None
        ]
        place = {id(call): number for number, call in enumerate(calls)}
        for call in rest:
            later = (n for n, each in enumerate(done) if place.get(id(each), -1) > place[id(call)])
            done.insert(next(later, len(done)), call)
        return done


def _kind(call: ToolCall) -> str:
    tool = call.tool.removeprefix(_UNREAD)
    return "shell" if tool in SHELLS else tool


def _claim(calls: list[ToolCall], report: ToolCall) -> ToolCall | None:
    """Takes the first call that the report can be about out of the list."""
    for number, call in enumerate(calls):
        is_read = not call.name.startswith(_UNREAD)
        if is_read and _kind(call) == _kind(report) and call.command == report.command:
            return calls.pop(number)
    return None


def _with_printed(calls: list[ToolCall], script: ToolCall) -> list[ToolCall]:
    pieces = _HEADER.split(script.output or "")
    states = pieces[1::2]
    printed, _, error = "".join(pieces[::2]).partition("Script error:")
    patches = [call for call in calls if call.tool == "apply_patch"]
    if patches and (failure := _PATCH_FAILURE.search(printed + error)):
        named = (x for x in patches if any(path in failure[0] for path in x.paths))
        failed = next(named, patches[0])
        failed.failed, failed.output = True, failure[0]
        if "failed" in states:
            calls = calls[: next(n for n, call in enumerate(calls) if call is failed) + 1]
    elif "failed" in states and not printed.strip():
        # Nothing shows how far it got.
        names = (_UNREAD + call.name.removeprefix(_UNREAD) for call in calls)
        return [ToolCall(name=name, output=error.strip(), failed=True) for name in names]
    commands = [call for call in calls if call.tool.removeprefix(_UNREAD) in SHELLS | POLLS]
    results = list(_results_in(printed)) if '"output"' in printed else []
    if len(results) == len(commands):
        for call, result in zip(commands, results, strict=True):
            call.output, call.exit_code = string(result, "output"), integer(result, "exit_code")
            call.process = identifier(result, "session_id") if call.exit_code is None else None
    elif len(commands) > 1 and len(script.printed) == len(commands):
        for call, output in zip(commands, script.printed, strict=True):
            call.take_result(output)
    elif printed.strip():
        for call in commands:
            call.take_result(printed if len(commands) == 1 else f"\n{printed}")
    return calls


def _results_in(printed: str) -> Iterator[Record]:
    """The commands' results, where the script printed them whole."""
    decoder, end = json.JSONDecoder(), 0
    for start in re.finditer(r'^(?:\{\s*"|\[\s*\{)', printed, re.MULTILINE):
        if start.start() >= end:
            with suppress(ValueError):
                value, end = decoder.raw_decode(printed, start.start())
                yield from _results_within(value)


def _results_within(value: object) -> Iterator[Record]:
    if isinstance(value, dict) and "output" in value and value.keys() & {"exit_code", "session_id"}:
        yield value
    elif isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _results_within(member)


@cache
def _parser() -> "Parser":
    import tree_sitter_javascript
    from tree_sitter import Language, Parser

    return Parser(Language(tree_sitter_javascript.language()))


def _parse(source: str) -> list[ToolCall]:
    root = _parser().parse(source.encode(errors="replace")).root_node
    calls, names = [], dict[str, object]()
    pending = [root]
    while pending:
        node = pending.pop()
        if (kind := node.type) == "string":
            continue
        pending += reversed(node.named_children)
        if kind in ("variable_declarator", "assignment_expression"):
            name, *value = node.named_children
            try:
                names[_text(name)] = _value(value[0], names)
            except (_UnknownValueError, IndexError):
                names.pop(_text(name), None)
        elif kind == "augmented_assignment_expression":
            names.pop(_text(node.named_children[0]), None)
        elif kind == "call_expression":
            callee, arguments = node.named_children[0], node.named_children[-1]
            if tool := re.fullmatch(r"""tools(?:\.|\[["'])(\w+)(?:["']\])?""", _text(callee)):
                calls.append(_tool_call(tool[1], arguments, names))
    if not calls and (root.has_error or re.search(r"\btools\b", source)):
        return [ToolCall(name=_UNREAD + "script", arguments={"input": source})]
    return calls


def _tool_call(name: str, arguments: "Node", names: Record) -> ToolCall:
    given = _members(arguments)
    with suppress(_UnknownValueError):
        value = _value(given[0], names) if given else {}
        call = ToolCall(name=name, arguments=value if isinstance(value, dict) else {"input": value})
        if call.command or call.tool not in SHELLS:
            return call
    return ToolCall(name=_UNREAD + name, arguments={"input": _text(arguments)})


def _value(node: "Node", names: Record) -> object:
    """A literal, a name that stands for one, or text put together from those."""
    if node.type == "string":
        with suppress(ValueError):  # most are JSON too, which is read far faster than by its parts
            return msgspec.json.decode(node.text or b"")
    members = _members(node)
    match node.type:
        case "string" | "template_string":
            return _joined("", [_value(part, names) for part in members])
        case "string_fragment" | "number":
            return _text(node)
        case "escape_sequence":
            return _unescaped(_text(node)[1:])
        case "identifier" | "shorthand_property_identifier" if _text(node) in names:
            return names[_text(node)]
        case "template_substitution" | "parenthesized_expression" if members:
            return _value(members[0], names)
        case "array":
            return [_value(member, names) for member in members]
        case "object":
            return dict(_fields(members, names))
        case "binary_expression" if _text(node.child_by_field_name("operator")) == "+":
            return _joined("", [_value(member, names) for member in members])
        case "call_expression":
            return _called(members[0], members[-1], names)
    raise _UnknownValueError


def _fields(members: "list[Node]", names: Record) -> Iterator[tuple[str, object]]:
    """Those that can be read: an option that is worked out must not cost the command."""
    for member in members:
        key, value = (_members(member) * 2)[:2] if member.type == "pair" else (member, member)
        with suppress(_UnknownValueError):
            yield _text(key).strip("\"'"), _value(value, names)


def _called(callee: "Node", arguments: "Node", names: Record) -> str:
    given = _members(arguments)
    if _text(callee) == "String.raw":
        raw = (_value(x, names) if x.type == "template_substitution" else _text(x) for x in given)
        return _joined("", list(raw))
    if callee.type == "member_expression" and _text(callee).endswith(".join") and given:
        return _joined(_value(given[0], names), _value(callee.named_children[0], names))
    raise _UnknownValueError


def _joined(separator: object, parts: object) -> str:
    match separator, parts:
        case str(between), list(texts) if all(isinstance(text, str) for text in texts):
            if sum(len(text) + len(between) for text in texts) <= _MAX_VALUE_CHARS:
                # An emoji may be written as two escapes.
                joined = between.join(texts).encode("utf-16", "surrogatepass")
                return joined.decode("utf-16", "replace")
    raise _UnknownValueError


def _unescaped(escape: str) -> str:
    if escape[0] in "ux" and len(escape) > 1:
        return chr(min(int(escape[1:].strip("{}"), 16), 0x10FFFF))
    return _ESCAPES.get(escape, escape)


def _members(node: "Node") -> "list[Node]":
    return [child for child in node.named_children if child.type != "comment"]


def _text(node: "Node | None") -> str:
    return ((node and node.text) or b"").decode(errors="replace")
