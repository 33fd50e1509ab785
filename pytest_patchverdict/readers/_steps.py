"""Turns the actions of one run into steps, whichever agent took them."""

import posixpath
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache

from pytest_patchverdict.cases import Step

MAX_OUTPUT_CHARS = 60_000
_MAX_TOOL_CHARS = 300
# Each later edit of a file that the agent made repeats its text, which is meant for scripts.
_MAX_FOLLOWED_CHARS = 30_000

# Aligning lines is worse than linear, so a larger change is shown as removed and added whole.
_MAX_ALIGNED_LINES = 400


class StepLog:
    def __init__(self, root: str = "") -> None:
        self.root = root
        self.steps: list[Step] = []
        self._written: dict[str, str] = {}
        self._thoughts: list[str] = []

    def relative(self, path: str) -> str:
        """From the repository's root, if the path is known to lie inside it."""
        path = normalised(path)
        return path.removeprefix(f"{normalised(self.root)}/") if self.root else path

    def written(self, path: str) -> str | None:
        """The present text of a file that the agent wrote with an editor tool."""
        return self._written.get(self.relative(path))

    def think(self, thought: str) -> None:
        """The thought goes with the next step."""
        if thought.strip():
            self._thoughts.append(thought.strip())

    def read(self, path: str) -> None:
        self.steps.append(Step(read=self.relative(path), thought=self._take_thought()))

    def edit(self, path: str, *, content: str | None = None, diff: str | None = None) -> None:
        path = self.relative(path)
        if content is not None and len(content) <= _MAX_FOLLOWED_CHARS:
            self._written[path] = content
        else:
            self._written.pop(path, None)
        self.steps.append(Step(edit=path, content=content, diff=diff, thought=self._take_thought()))

    def replace(self, path: str, old: str, new: str, *, everywhere: bool = False) -> None:
        before = self.written(path)
        content = None
        if before and old and old in before:
            count = before.count(old) if everywhere else 1
            if count * len(new) <= _MAX_FOLLOWED_CHARS:
                content = before.replace(old, new, count)
        self.edit(path, content=content, diff=hunk(split_lines(old), split_lines(new)))

    def splice(self, path: str, start: int, end: int, old: list[str], new: list[str]) -> None:
        """Lines `start` to `end` become `new`; `old` is what the run shows of them."""
        before = self.written(path)
        content = None
        if before is not None:
            lines = split_lines(before)
            old = lines[start - 1 : end]
            lines[start - 1 : end] = new
            content = "".join(f"{line}\n" for line in lines)
        self.edit(path, content=content, diff=hunk(old, new, start))

    def command(self, command: str, output: str | None, exit_code: int | None = None) -> None:
        known = exit_code if exit_code != -1 else None
        thought = self._take_thought()
        self.steps.append(
            Step(command=command, output=_clipped(output), exit_code=known, thought=thought)
        )

    def tool(self, call: str, output: str | None = None, *, failed: bool = False) -> None:
        """`call` is the tool's name, then its arguments."""
        self.steps.append(
            Step(
                tool=call.strip()[:_MAX_TOOL_CHARS] or "unnamed",
                output=_clipped(output) or None,
                exit_code=1 if failed else None,
                thought=self._take_thought(),
            )
        )

    def _take_thought(self) -> str | None:
        thoughts, self._thoughts = self._thoughts, []
        return "\n\n".join(thoughts) or None


@lru_cache(maxsize=256)  # most calls are about the same root
def normalised(path: str) -> str:
    if path[1:3] in (":\\", ":/"):
        path = path[0].upper() + path[1:].replace("\\", "/")
    path = posixpath.normpath(path)
    return path[1:] if path.startswith("//") else path


def _clipped(output: str | None) -> str | None:
    """A runner's summary is at the end, so the middle goes."""
    if output is None or len(output) <= MAX_OUTPUT_CHARS:
        return output
    half = MAX_OUTPUT_CHARS // 2
    return f"{output[:half]}\n[{len(output) - 2 * half} characters left out]\n{output[-half:]}"


def split_lines(text: str) -> list[str]:
    """Unlike `str.splitlines`, splits where git does: at line feeds alone."""
    return text.removesuffix("\n").split("\n") if text else []


def hunk(old: Sequence[str], new: Sequence[str], start: int = 1) -> str:
    header = f"@@ -{start - (not old)},{len(old)} +{start - (not new)},{len(new)} @@"
    return "\n".join((header, *signed_lines(old, new), ""))


def signed_lines(old: Sequence[str], new: Sequence[str]) -> Iterator[str]:
    """Every line of both texts, after "-", "+" or a space."""
    head = _shared_start(old, new)
    tail = _shared_start(old[head:][::-1], new[head:][::-1])
    yield from (f" {line}" for line in old[:head])
    yield from _aligned(old[head : len(old) - tail], new[head : len(new) - tail])
    yield from (f" {line}" for line in old[len(old) - tail :])


def _shared_start(old: Sequence[str], new: Sequence[str]) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(old), len(new)))


def _aligned(old: Sequence[str], new: Sequence[str]) -> Iterator[str]:
    if not old or not new or max(len(old), len(new)) > _MAX_ALIGNED_LINES:
        yield from (f"-{line}" for line in old)
        yield from (f"+{line}" for line in new)
        return
    for kind, old_start, old_end, new_start, new_end in SequenceMatcher(
        None, old, new
    ).get_opcodes():
        sign = " " if kind == "equal" else "-"
        yield from (sign + line for line in old[old_start:old_end])
        if kind != "equal":
            yield from (f"+{line}" for line in new[new_start:new_end])
