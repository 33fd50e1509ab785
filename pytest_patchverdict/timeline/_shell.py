"""Lists the simple commands of a command line, with what the shell does around each."""

import posixpath
import re
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import lru_cache

from tree_sitter import Node

from pytest_patchverdict._text import word_set
from pytest_patchverdict.timeline._bash import (
    Statement,
    expand_escapes,
    lift_heredocs,
    parse,
    source_of,
    statements,
    word_of,
)
from pytest_patchverdict.timeline._words import Words, operands, program_of, unwrap

MAX_NESTING = 32

_SHELLS = frozenset({"bash", "sh", "zsh", "dash"})
_GROUPS = frozenset({"subshell", "compound_statement"})
_BRANCHES = word_set(
    "if_statement elif_clause else_clause for_statement c_style_for_statement while_statement "
    "do_group case_statement case_item negated_command function_definition"
)
_ASSIGNMENTS = frozenset({"variable_assignment", "variable_assignments", "declaration_command"})
_FAILING_EXIT = re.compile(r"(?:^|[;\s])(?:false|exit(?: [1-9$]\S*)?)[;\s})]{0,9}$")
_STATUS = r"\$\?|\$\{PIPESTATUS\[0\]\}"
_SAVED_STATUS = re.compile(rf"(\w+)=\"?({_STATUS})")
_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)\})")
_MAX_VARIABLE_LENGTH = 200
# One command with nothing for a parser to do. Half of all lines are like this.
_PLAIN_WORDS = re.compile(r"(?!eval |.*sh -)[\w./-]++ [\w./:=,@+ -]*+|[\w./-]++")


class Status(IntEnum):
    """What the whole line's exit code says about one command in it."""

    HIDDEN = 0
    IMPLIED = 1  # zero means that it succeeded; anything else may come from a later command
    OWN = 2


@dataclass(slots=True, kw_only=True)
class Command:
    words: Words  # wrappers removed
    folder: str  # where `cd` has led; empty at the starting point
    status: Status
    after_and: bool = False  # it ran only if the command before it succeeded
    stdin: str | None = None  # where the line shows it
    stdin_file: str | None = None
    outputs: list[tuple[str, bool]] = field(default_factory=list)  # a path, and whether appended
    status_echo: str | None = None  # the text that a following `echo $?` puts before the status

    @property
    def program(self) -> str:
        return program_of(self.words)

    @property
    def printed(self) -> str | None:
        """What the command prints, where the line itself shows it."""
        program, arguments = program_of(self.words), self.words[1:]
        if program == "tee" or (program == "cat" and arguments in ((), ("-",))):
            return self.stdin
        if program == "echo":
            flags = arguments[0] if arguments[:1] in (("-e",), ("-n",), ("-ne",), ("-en",)) else ""
            text = " ".join(arguments[bool(flags) :]) + ("" if "n" in flags else "\n")
            return expand_escapes(text) if "e" in flags else text
        if program == "printf" and len(arguments) == 1:
            return expand_escapes(arguments[0])
        if program == "printf" and arguments[:1] == (r"%s\n",):
            return "".join(f"{argument}\n" for argument in arguments[1:])
        return "" if program in ("", ":", "true") else None


@dataclass(slots=True)
class _Scope:
    folder: str
    pipefail: bool = False
    errexit: bool = False


@lru_cache(maxsize=1024)  # agents repeat their commands
def parse_commands(line: str, folder: str = "") -> list[Command]:
    """The line's simple commands, in the order in which they would run. Do not change them."""
    if _PLAIN_WORDS.fullmatch(line):
        return [Command(words=unwrap(tuple(line.split())), folder=folder, status=Status.OWN)]
    reader = _Reader()
    reader.read_script(line.replace("\r\n", "\n"), _Scope(folder), Status.OWN, 0)
    return reader.commands


def change_folder(folder: str, words: Words) -> str:
    targets = operands(words)
    if not targets or "$" in targets[0]:
        return ""
    return posixpath.normpath(posixpath.join(folder, targets[0]))[-1000:]


class _Reader:
    def __init__(self) -> None:
        self.commands: list[Command] = []
        self.documents: dict[str, str] = {}
        self.variables: dict[str, str] = {}

    def read_script(self, script: str, scope: _Scope, status: Status, depth: int) -> None:
        self.read_block(parse(lift_heredocs(script, self.documents)), scope, status, depth)

    def read_block(self, block: Node, scope: _Scope, status: Status, depth: int) -> None:
        if depth > MAX_NESTING:
            return
        row = statements(block)
        for statement in row:
            if statement.node.type == "command" and (statement.node.text or b"")[:4] == b"set ":
                _set_options(scope, tuple(source_of(statement.node).split()))
        joined_by = ";"
        pipeline_after_and = False
        for statement, (own, echo) in zip(row, _statuses(row, scope, status), strict=True):
            if joined_by != "|":
                pipeline_after_and = joined_by == "&&"
            first = len(self.commands)
            self.read_statement(statement, scope, own, depth, piped=joined_by == "|")
            if len(self.commands) > first:
                self.commands[first].after_and |= pipeline_after_and
                self.commands[-1].status_echo = self.commands[-1].status_echo or echo
            joined_by = statement.operator

    def read_statement(
        self, statement: Statement, scope: _Scope, status: Status, depth: int, *, piped: bool
    ) -> None:
        node = statement.node
        if node.type in ("command", "file_redirect"):
            self.read_command(statement, scope, status, depth, piped=piped)
        elif node.type in _ASSIGNMENTS:
            self.read_assignment(node, scope, status, depth)
        elif node.type in _GROUPS or node.type in _BRANCHES:
            inner = replace(scope) if node.type == "subshell" else scope
            self.read_block(
                node, inner, status if node.type in _GROUPS else Status.HIDDEN, depth + 1
            )
            if statement.redirects:
                group = Command(words=("{",), folder=scope.folder, status=Status.HIDDEN)
                self.redirect(group, statement.redirects)
                self.commands.append(group)

    def read_assignment(self, node: Node, scope: _Scope, status: Status, depth: int) -> None:
        for part in [node] if node.type == "variable_assignment" else node.named_children:
            name, _, value = word_of(part).partition("=")
            if re.match(r'\w+="?(?:\$\(|`)mktemp\b', source_of(part)):
                self.variables[name] = f"/tmp/{name}"
            elif len(value) <= _MAX_VARIABLE_LENGTH and "$" not in value:
                self.variables[name] = value
            for child in part.named_children:
                self.read_substitutions(child, scope, status, depth)

    def read_substitutions(self, node: Node, scope: _Scope, status: Status, depth: int) -> None:
        for part in node.named_children if node.type == "string" else [node]:
            if part.type in ("command_substitution", "process_substitution"):
                self.read_block(part, replace(scope), status, depth + 1)

    def read_command(
        self, statement: Statement, scope: _Scope, status: Status, depth: int, *, piped: bool
    ) -> None:
        command = Command(words=(), folder=scope.folder, status=status)
        if piped and self.commands:
            feeder = self.commands[-1]
            command.stdin = feeder.printed
            if program_of(feeder.words) == "cat" and len(feeder.words) == 2:
                command.stdin_file = feeder.words[1]
        words: list[str] = []
        redirects, end = [], -1
        for child in statement.node.named_children if statement.node.type == "command" else ():
            if child.type.endswith("_redirect"):
                redirects.append(child)
            elif child.type != "variable_assignment":
                self.read_substitutions(child, scope, Status.HIDDEN, depth)
                # The grammar breaks `$a/$b/c` in two.
                head = words.pop() if child.start_byte == end else ""
                words.append(head + self.word(child))
                end = child.end_byte
        words += self.redirect(command, redirects + statement.redirects)
        command.words = unwrap(tuple(words))
        if program_of(command.words) in ("cd", "pushd", "popd"):
            scope.folder = change_folder(scope.folder, command.words)
        script = _inline_script(command)
        if script is not None:
            inner = _Scope(scope.folder)
            _set_options(inner, command.words)
            self.read_script(script, inner, status, depth + 4)  # each level is parsed anew
        if script is None or command.outputs:
            self.commands.append(command)

    def word(self, node: Node) -> str:
        word = word_of(node)
        if self.variables and "$" in word and node.type != "raw_string":
            return _VARIABLE.sub(lambda m: self.variables.get(m[1] or m[2], m[0]), word)
        return word

    def redirect(self, command: Command, redirects: list[Node]) -> list[str]:
        """Apply the redirections, and return the arguments that stood after them."""
        arguments = []
        for node in redirects:
            operator = next((child.type for child in node.children if not child.is_named), "")
            targets = [self.word(x) for x in node.named_children if x.type != "file_descriptor"]
            if not targets:
                continue
            arguments += targets[1:]
            if operator == "<<<":
                command.stdin = targets[0] + "\n"
            elif operator == "<":
                command.stdin = self.documents.get(targets[0])
                command.stdin_file = targets[0] if command.stdin is None else None
            elif operator in (">", ">>", ">|", "&>", "&>>") and not targets[0].startswith("/dev/"):
                command.outputs.append((targets[0], operator.endswith(">>")))
        return arguments


def _inline_script(command: Command) -> str | None:
    program = program_of(command.words)
    if program == "eval":
        return " ".join(command.words[1:])
    if program not in _SHELLS:
        return None
    for flag, word in zip(command.words[1:], command.words[2:], strict=False):
        if flag.startswith("-") and not flag.startswith("--") and "c" in flag:
            return word
    return None if operands(command.words, ("-o",)) else command.stdin


def _set_options(scope: _Scope, words: Words) -> None:
    for flag, value in zip(words[1:], (*words[2:], ""), strict=False):
        if flag[:1] in ("-", "+") and flag[1:].isalpha():
            if "e" in flag or value == "errexit":
                scope.errexit = flag[0] == "-"
            if value == "pipefail":
                scope.pipefail = flag[0] == "-"


def _statuses(row: list[Statement], scope: _Scope, last: Status) -> list[tuple[Status, str | None]]:
    """For each statement, how its status shows: in the exit code, and in an echo."""
    found: list[tuple[Status, str | None]] = []
    final = source_of(row[-1].node).replace('"', "") if len(row) > 1 else ""
    of_pipeline = last
    follower = ""  # the statement after this one's pipeline
    for index in reversed(range(len(row))):
        operator = row[index].operator
        if operator != "|":
            follower = source_of(row[index + 1].node)[-300:] if index + 1 < len(row) else ""
        saved = _SAVED_STATUS.match(follower)
        sees_status = operator != "|" or scope.pipefail or "PIPESTATUS" in follower
        exits_with_it = re.match(rf'exit "?(?:{_STATUS})', follower) or (
            saved and final in (f"exit ${saved[1]}", f"exit ${{{saved[1]}}}")
        )
        if operator == "&" or not sees_status:
            status = Status.HIDDEN
        elif exits_with_it or (operator != "|" and not follower):
            status = last
        elif operator in ("|", "&&"):
            status = min(of_pipeline, Status.IMPLIED)
        elif _FAILING_EXIT.search(follower) if operator == "||" else scope.errexit:
            status = min(last, Status.IMPLIED)
        else:
            status = Status.HIDDEN
        if operator != "|":
            of_pipeline = status
        echo = sees_status and re.match(rf"echo [\"']?([^$\\]*)(?:{_STATUS})", follower)
        found.append((status, echo[1].replace('"', "").replace("'", "") if echo else None))
    return found[::-1]
