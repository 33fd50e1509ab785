"""Aider's `.aider.chat.history.md`. Each time that Aider was started is one run.

The user's lines open with `####` and Aider's own notes with `>`. The rest is the model's reply.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise
from pathlib import PurePosixPath
from typing import Literal

from msgspec.structs import replace

from pytest_patchverdict.readers._calls import ToolCall
from pytest_patchverdict.readers._editors import search_blocks
from pytest_patchverdict.readers._json import Record
from pytest_patchverdict.readers._records import Warn
from pytest_patchverdict.readers._run import Run, agent_name
from pytest_patchverdict.readers._session import Session

HISTORY = ".aider.chat.history.md"
START = "# aider chat started at "

_MODEL = re.compile(r"^(?:Main model|Models?): (\S+)", re.MULTILINE)
_TEST_COMMAND = re.compile(r"--test-cmd[= ](.+?)(?= --(?:auto|model|yes|no-|message)|$)", re.M)
_REQUEST = re.compile(r"/(?:ask|code|architect) ")
_SHELL = re.compile(r"/run |/test |!|/(?=git )")
_SLASH_COMMAND = re.compile(r"/[a-z-]+(?:\s|$)|<blank>$")
_APPLIED = re.compile(r"^Applied edit to (.+)", re.MULTILINE)
_PARTLY_APPLIED = re.compile(r"The other \d+ SEARCH/REPLACE blocks? were applied")
_CREATED = re.compile(
    r"^(.+)\nCreate new file\?|^Allow creation of new file (.+)\?|^Creating empty file (.+)", re.M
)
_COMMIT = re.compile(r"^Commit (\w{7})", re.MULTILINE)
_UNDONE = re.compile(r"^Removed: (\w{7})", re.MULTILINE)
_RUNNING = re.compile(r"^Running (.+)", re.MULTILINE)
_FENCE = re.compile(r"(`{3,4})\S*|<(source|code|pre|codeblock|sourcecode)>")
_DIFF_FILE = re.compile(r"^--- .*\n\+\+\+ (.+)\n((?:[-+ @].*\n|\n)*?)(?=--- .*\n\+\+\+ |`)", re.M)
_THINKING = re.compile(r"</think(?:ing-content-\w+)?>")

_Speaker = Literal["user", "aider", "model"]


def read(lines: Iterable[str], warn: Warn) -> Iterator[tuple[Run, list[Record]]]:
    """Each run in which the model replied, with its text."""
    for started, chat in _chats(lines):
        said = [
            (speaker, "\n".join(line for _, line in group).strip("\n"))
            for speaker, group in groupby(_spoken(chat), key=lambda pair: pair[0])
        ]
        said = [(speaker, words) for speaker, words in said if words.strip()]
        if any(speaker == "model" for speaker, _ in said):
            run = _Chat(warn).run(said)
            name = re.sub(r"\D", "", started)
            yield replace(run, part=name), [{"started": started, "said": said}]


def _chats(lines: Iterable[str]) -> Iterator[tuple[str, list[str]]]:
    started, chat = "", list[str]()
    for line in lines:
        if line.startswith(START):
            yield started, chat
            started, chat = line.removeprefix(START).strip(), []
        elif started:
            chat.append(line.rstrip("\r\n"))
    yield started, chat


def _spoken(chat: list[str]) -> Iterator[tuple[_Speaker, str]]:
    """Aider ends what it writes with two spaces, which tells it from a reply's own Markdown."""
    end = "  " if any(line.startswith(">") and line.endswith("  ") for line in chat) else ""
    speaker: _Speaker = "aider"
    is_open = False  # in a note of several lines, of which only the first is marked
    for line in chat:
        is_note = line.partition(" ")[0] == ">"
        if is_open or (is_note and (line.endswith(end) or speaker != "model")):
            speaker, is_open = "aider", not line.endswith(end)
            yield speaker, (line[2:] if is_note else line).removesuffix(end)
        elif line.partition(" ")[0] == "####" and line.endswith(end):
            speaker = "user"
            yield speaker, line[5:].removesuffix(end)
        else:  # a reply opens with an empty line
            speaker = speaker if line and speaker == "aider" else "model"
            yield speaker, line


class _Chat:
    def __init__(self, warn: Warn) -> None:
        self._session = Session(warn)
        self._commits: dict[str, list[ToolCall]] = {}
        self._empty: set[str] = set()  # files that Aider has made, and not yet written
        self._test_command = ""

    def run(self, said: list[tuple[_Speaker, str]]) -> Run:
        opening = said[0][1] if said[0][0] == "aider" else ""
        if "--auto-test" in opening and (command := _TEST_COMMAND.search(opening)):
            self._test_command = command[1]
        for (speaker, words), (following, notes) in pairwise([*said, ("user", "")]):
            notes = notes if following == "aider" else ""
            if speaker == "user":
                self._take_request(words, notes)
            elif speaker == "model":
                self._take_reply(words, notes)
            else:
                self._empty.update(map("".join, _CREATED.findall(words)))
        model = _MODEL.search(opening)
        return self._session.run(agent_name("aider", model[1] if model else ""), "")

    def _take_request(self, words: str, notes: str) -> None:
        for commit in _UNDONE.findall(notes):
            for call in self._commits.get(commit, ()):
                call.failed, call.output = True, "The user undid this edit."
        if shell := _SHELL.match(words):
            # `/test` adds its output to the chat only when it fails.
            failed = words.startswith("/test") and " of output to the chat" in notes
            self._command(words[shell.end() :], notes, failed)
        elif request := _REQUEST.match(words):
            self._session.ask(words[request.end() :])
        elif not _SLASH_COMMAND.match(words):
            self._session.ask(words)

    def _take_reply(self, reply: str, notes: str) -> None:
        reply = _THINKING.split(reply)[-1]
        self._empty.update(map("".join, _CREATED.findall(notes)))
        edits = list(self._edits(reply, notes))
        self._session.say(_prose(reply) if edits else reply.strip())
        commits = _COMMIT.findall(notes.partition("Applied edit to")[2])
        if commits[1:]:  # the linter's, whose changes the history does not show
            edits += [ToolCall(name="edit", arguments={"path": call.path}) for call in edits]
        for call in edits:
            self._session.do(call)
        self._commits.update(dict.fromkeys(commits[:1], edits))
        for command in _RUNNING.findall(notes.partition("Run shell command")[2]):
            self._command(command, "", False)
        failed = "Attempt to fix test errors?" in notes
        if edits and self._test_command:
            self._command(self._test_command, "", failed)
        elif failed:  # by a command from a settings file, which the history does not name
            self._session.do(ToolCall(name="test command", failed=True))

    def _command(self, command: str, output: str, failed: bool) -> None:
        call = ToolCall(name="bash", arguments={"command": command}, output=output or None)
        call.exit_code = 1 if failed else None
        self._session.do(call)

    def _edits(self, reply: str, notes: str) -> Iterator[ToolCall]:
        """Only those that Aider says it made."""
        blocks = list(search_blocks(reply)) or list(_diff_hunks(reply))
        paths = [path.strip() for path in _APPLIED.findall(notes)]
        if _PARTLY_APPLIED.search(notes):  # then it quotes the blocks that failed
            quoted = "".join(notes.split())
            blocks = [x for x in blocks if "".join(f"{x[1]}======={x[2]}>".split()) not in quoted]
            paths = [path for path, _, _ in blocks]
        for path in dict.fromkeys(paths):
            changes: list[Record] = []
            for named, old, new in blocks:
                if _is_same_file(named, path, paths):
                    # With nothing to search for, the lines go after whatever the file holds.
                    is_shown = bool(old.strip()) or path in self._empty
                    changes.append({"old_string": old, "new_string": new} if is_shown else {})
                    self._empty.discard(path)
            whole = None if changes else _whole_file(reply, path, paths)
            self._empty.discard(path)
            yield ToolCall(
                name="edit", arguments={"path": path, "edits": changes, "content": whole}
            )


def _is_same_file(named: str, path: str, paths: list[str]) -> bool:
    """A model may give only the end of a file's path, or put a folder before it."""
    if named in paths:
        return named == path
    name = PurePosixPath(named.replace("\\", "/")).name
    return [x for x in dict.fromkeys(paths) if re.split(r"[/\\]", x)[-1] == name] == [path]


def _whole_file(reply: str, path: str, paths: list[str]) -> str | None:
    lines = reply.split("\n")
    for number, (before, line) in reversed(list(enumerate(pairwise(lines), 2))):
        fence = _FENCE.fullmatch(line.strip())
        if fence and line != "```diff" and _is_same_file(before.strip("#*`: "), path, paths):
            closing, rest = fence[1] or f"</{fence[2]}>", lines[number:]
            end = next((n for n, each in enumerate(rest) if each.startswith(closing)), len(rest))
            return "".join(f"{each}\n" for each in rest[:end])
    return None


def _diff_hunks(reply: str) -> Iterator[tuple[str, str, str]]:
    for path, body in _DIFF_FILE.findall(reply):
        for hunk in filter(str.strip, re.split(r"(?m)^@@.*\n", body)):
            lines = hunk.split("\n")[:-1]
            old, new = ("".join(f"{x[1:]}\n" for x in lines if x[:1] != sign) for sign in "+-")
            yield path.strip(), old, new


def _prose(reply: str) -> str:
    """The reply without its code, or the file's name above that."""
    return re.sub(r"(?m)^(?:\S+\n)?(`{3,}).*\n(?s:.*?)^\1$\n?", "", reply).strip()
