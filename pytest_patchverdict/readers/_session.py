"""A conversation with an agent at a terminal or in an editor, which can hold several tasks."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import accumulate, chain
from pathlib import PurePosixPath

from pytest_patchverdict.cases import Attempt
from pytest_patchverdict.readers._calls import ToolCall
from pytest_patchverdict.readers._records import Warn
from pytest_patchverdict.readers._run import Run, Turn, issue_of
from pytest_patchverdict.readers._steps import normalised
from pytest_patchverdict.readers._tools import steps_by_turn, warn_of_rolled_back

# A stop hook's reason comes back as a message of the user's. Some agents mark it; ours has a name.
_HOOK_FEEDBACK = re.compile(
    r"<hook_prompt|\w*Stop hook (?:feedback|blocking)|Patch Verdict checked your work"
)
_WORD = re.compile(r"""[^\s'";&|()]+""")
_CD = re.compile(r"cd (\S+)")


@dataclass
class _PromptAndWork:
    prompt: str = ""
    started: str = ""
    calls: list[ToolCall] = field(default_factory=list)
    last_words: str = ""
    ending: str | None = None

    @property
    def is_answered(self) -> bool:
        return bool(self.calls or self.last_words or self.ending)


class Session:
    """Takes what was said and done, in order."""

    def __init__(self, warn: Warn) -> None:
        self.interrupted = False
        self._exchanges = [_PromptAndWork()]
        self._thoughts: list[str] = []
        self._warn = warn
        self._rolled_back = False

    @property
    def calls(self) -> list[ToolCall]:
        return [call for exchange in self._exchanges for call in exchange.calls]

    def ask(self, prompt: str, started: str = "") -> None:
        prompt, last = prompt.strip(), self._exchanges[-1]
        is_echo = prompt == last.prompt and not last.is_answered
        if prompt and not is_echo and not _HOOK_FEEDBACK.match(prompt):
            self._exchanges.append(_PromptAndWork(prompt, started))
            self.interrupted = False

    def add_to_request(self, words: str) -> None:
        """What the user says while the agent works."""
        last = self._exchanges[-1]
        last.prompt = f"{last.prompt}\n\n{words}".strip()

    def think(self, thought: str) -> None:
        if thought:
            self._thoughts.append(thought)

    def say(self, words: str) -> None:
        """The thought behind the next call, or the final message if none follows."""
        if words.strip():
            self._thoughts = [words]
            self.conclude(words)

    def conclude(self, words: str) -> None:
        """The final message, unless another follows."""
        if words:
            self._exchanges[-1].last_words = words
            self.interrupted = False

    def do(self, call: ToolCall) -> None:
        call.thought, self._thoughts = "\n\n".join(self._thoughts), []
        self._exchanges[-1].calls.append(call)
        self.interrupted = False

    def end(self, status: str, last_words: str = "") -> None:
        last = self._exchanges[-1]
        last.ending, last.last_words = status or None, last_words or last.last_words

    def roll_back(self, turns: int) -> None:
        kept = max(1, len(self._exchanges) - turns)
        self.leave_out([call for each in self._exchanges[kept:] for call in each.calls])
        del self._exchanges[kept:]

    def leave_out(self, rolled_back: list[ToolCall]) -> None:
        warn_of_rolled_back(rolled_back, self._warn)
        self._rolled_back |= bool(rolled_back)

    def forget_earlier_calls(self) -> None:
        """Keeps those of the latest request that led to any."""
        for exchange in [each for each in self._exchanges if each.calls][:-1]:
            exchange.calls.clear()

    def run(self, agent: str, cwd: str, base_commit: str = "") -> Run:
        exchanges = list(self._exchanges)
        steps, times = steps_by_turn([each.calls for each in exchanges], cwd, self._warn)
        starts = accumulate(map(len, steps), initial=0)
        turns = tuple(
            Turn(each.prompt, start, each.started, each.last_words)
            for each, start in zip(exchanges, starts, strict=False)
            if each.prompt
        )
        # Nothing was done about a last request that got no answer, so it is no part of the issue.
        while any(each.is_answered for each in exchanges) and not exchanges[-1].is_answered:
            exchanges.pop()
        return Run(
            attempt=Attempt(
                issue=issue_of([each.prompt for each in exchanges if each.prompt], self.calls),
                patch=None,
                steps=tuple(chain.from_iterable(steps)),
                final_message=exchanges[-1].last_words or None,
                exit_status=exchanges[-1].ending,
            ),
            agent=agent,
            base_commit=base_commit,
            cwd=cwd,
            turns=turns,
            step_times=tuple(times),
            interrupted=self.interrupted,
            rolled_back=self._rolled_back,
        )


def likely_folder(calls: Iterable[ToolCall], is_it: Callable[[str], bool] | None = None) -> str:
    """Where the agent worked, if its record does not say: a folder above the files it named.

    Without a sure test for it, the folder is one that a command enters or names a file from.
    """
    calls = list(calls)
    paths = dict.fromkeys(path for call in calls for path in call.paths)
    above = [pair for path in paths for pair in _splits(path)]
    if sure := next((folder for folder, _ in above if is_it and is_it(folder)), ""):
        return sure
    commands = {call.command for call in calls}
    words = set(_WORD.findall(" ".join(commands)))
    words = {normalised(word) for word in words if "/" in word or "." in word}
    entered = {call.folder for call in calls} | {x[1] for x in map(_CD.match, commands) if x}
    entered = set(map(normalised, entered))
    fitting = (folder for folder, rest in above if folder in entered or rest in words)
    return min(fitting, key=len, default="")


def _splits(path: str) -> Iterator[tuple[str, str]]:
    """An absolute path as each folder above it and the rest."""
    path = normalised(path)
    if path.startswith("/") or path[1:3] == ":/":
        for folder in map(str, PurePosixPath(path).parents[:-1]):
            yield folder, path[len(folder) + 1 :]
