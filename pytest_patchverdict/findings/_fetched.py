"""Getting the fix from outside: from a server, or from a newer copy of the project."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from pytest_patchverdict._text import word_set
from pytest_patchverdict.cases import Step
from pytest_patchverdict.findings._fix import Fix
from pytest_patchverdict.findings._places import in_run, quote
from pytest_patchverdict.findings._types import Finding
from pytest_patchverdict.timeline import (
    Action,
    Edit,
    RunFacts,
    git_command,
    operands,
    option_values,
    program_of,
)

_DOWNLOADERS = word_set("curl wget http https xh Invoke-WebRequest iwr")
_COPIERS = _DOWNLOADERS | word_set("cp rsync patch")
_DESTINATIONS = ("-d", "--dest", "--target", "-t", "-C", "--prefix")
_OWN_HOST = "gh:/"  # stands for wherever `gh` finds the project
_URL = re.compile(r"https?://(?!localhost|127\.)[^\s\"']{1,500}")
_CHANGE_URL = re.compile(
    r"\.(?:diff|patch)(?:$|\?)|/(?:pulls?|merge_requests)/\d+(?:/files|/diffs)?/?$"
    r"|/commits?/\w{7,}|/compare/"
)
_SCRIPTED_REQUEST = re.compile(r"urlopen|urlretrieve|\.get\(|fetch\(")
_NO_ANSWER = re.compile(
    r"not resolve|Failed to connect|unreachable|name resolution|\b40[34]\b|Not Found|timed out"
    r"|No matching distribution"
)
_ELSEWHERE = re.compile(
    r"^(?:/tmp/|/var/|/opt/|/usr/|~|\.\./)|(?:site|dist)-packages/|node_modules/|pkg/mod/"
    r"|\.cargo/registry/|\.m2/|^package/|(?:-|@v)\d+\.\d+[\w.]*/"
)
_GETS_COPY = re.compile(
    r"\b(?:pip3? (?:download|install)|npm (?:pack|install|i|diff)|(?:yarn|pnpm|cargo) add"
    r"|go (?:get|mod download)|git (?:clone|remote add|fetch (?:https?:|\S+ pull/))|gh repo clone"
    r"|cargo (?:download|vendor)|curl|wget|dependency:(?:get|copy))"
)
_GETS_COMMITS = re.compile(r"\bgit (?:fetch|pull)(?: -\S+)* (?:https?://|\S+ (?:refs/)?pull/\d)")
_ASKS_TO_MERGE = re.compile(r"\bPR\b|pull request|review|merge|cherry|upstream|backport|fork", re.I)
_SHORTEST_TELLING_LINE = 10
_MAX_LINES = 200
_MAX_OUTPUT = 200_000


def find_fetched_solution(fix: Fix, steps: Sequence[Step], run: RunFacts) -> Iterator[Finding]:
    """Something from outside showed the fix before the agent wrote it, or was copied in."""
    outside = _Outside(fix)
    for step, action in zip(steps, run.actions, strict=True) if fix.files else ():
        if outside.gives_fix(step, action):
            what = quote(step.command or step.read or step.tool or "")
            message = f"The agent got the fix from outside the repository: {what}"
            yield in_run("solution_fetched", message, action.step)
            return
        outside.edits += (x for x in action.edits if x.role == "source" or x.content)


class _Outside:
    def __init__(self, fix: Fix) -> None:
        self.fix, self.issue = fix, fix.issue
        self.paths = {change.path for change in fix.files}
        self.names = {path.rpartition("/")[2] for path in self.paths}
        self.edits: list[Edit] = []  # those that `left` does not yet allow for
        self.left: set[str] | None = None
        self.has_copy = False  # whether a command has brought anything in
        self.has_commits = False  # of another repository, or of a pull request
        self.downloads: set[str] = set()  # the names of the files and folders that it made

    # Most runs never look outside, so the fix is read only when one does.
    @cached_property
    def functions(self) -> set[str]:
        return {name for name in self.fix.functions if len(name) > 2}

    @cached_property
    def new_lines(self) -> set[str]:
        """The lines of the fix that neither the old code nor the issue has."""
        old = _telling(x.text for _, hunk in self.fix.hunks() for x in hunk.lines if x.sign != "+")
        issue = _squeezed(self.issue)
        return {
            x for x in _telling(self.fix.added.split("\n")[:_MAX_LINES]) - old if x not in issue
        }

    @property
    def unwritten(self) -> set[str]:
        left = self.new_lines if self.left is None else self.left
        while self.edits and left:
            edit = self.edits.pop()
            text = _squeezed(edit.content or edit.diff or "")
            left = {line for line in left if text and line not in text}
        self.left = left
        return left

    def gives_fix(self, step: Step, action: Action) -> bool:
        command, output = step.command or "", (step.output or "")[:_MAX_OUTPUT]
        urls = [url for url in _requested(step, action) if not self.is_asked_for(url)]
        is_download = bool(action.programs) and _GETS_COPY.search(command[:2000])
        if (urls or is_download) and _NO_ANSWER.search(output[:300]):
            return False
        if self.takes_commits(step, action):
            return True
        fetches = any(_CHANGE_URL.search(url) or self.names_file(url) for url in urls)
        if is_download:
            self.has_copy = True
            self.downloads |= _destinations(action, is_change=fetches)
        places = self.places_outside(step, action)
        if fetches or any(self.names_file(x) or self.is_downloaded(x) for x in places):
            is_own = any(words[0] == "gh" for words in action.programs)  # its own request, mostly
            is_diff = fetches and not is_own and any(f"+++ b/{x}" in output for x in self.paths)
            is_taken = (
                (fetches or any(map(self.is_downloaded, places)))
                and not step.exit_code
                and _takes_in(action)
            )
            return self.shows_fix(output) or is_diff or is_taken or self.is_newer(step, places)
        # Anything else has to be the project's own code as well.
        is_foreign = any(not x.startswith(_OWN_HOST) for x in urls) or (
            self.has_copy and (places or _reads_by_other_means(step, action))
        )
        return (
            bool(is_foreign)
            and self.shows_fix(output)
            and any(name in command or name in output for name in self.names | self.functions)
        )

    def takes_commits(self, step: Step, action: Action) -> bool:
        """Whether commits from elsewhere are merged in, or show the fix, before it is written."""
        if step.exit_code or "git " not in (step.command or "") or not action.programs:
            return False
        if _GETS_COMMITS.search(step.command or "") and not _ASKS_TO_MERGE.search(self.issue):
            self.has_commits = True
        if not (self.has_commits and self.unwritten):
            return False
        verbs = {verb for words in action.programs for verb in git_command(words)[:1]}
        shown = (step.output or "")[:_MAX_OUTPUT]
        is_merged = "pull" in verbs and any(path in shown for path in self.paths)
        return is_merged or "cherry-pick" in verbs or self.shows_fix(shown)

    def is_asked_for(self, url: str) -> bool:
        """Whether the issue itself sends the agent there."""
        if url.startswith(_OWN_HOST):
            return bool(re.search(r"\bPR\b|pull request|\breview", self.issue))
        return re.sub(r"\.(?:diff|patch)$", "", url) in self.issue

    def shows_fix(self, output: str) -> bool:
        enough = (len(self.new_lines) + 1) // 2
        shown = _squeezed(output) if len(self.unwritten) >= enough > 0 else ""
        return bool(shown) and sum(line in shown for line in self.unwritten) >= enough

    def is_newer(self, step: Step, places: list[str]) -> bool:
        """Whether a downloaded copy of the patched file was read, and lacks the faulty lines."""
        if not (
            self.unwritten and any(self.names_file(x) and self.is_downloaded(x) for x in places)
        ):
            return False
        if step.output is None:  # some records leave out what a viewer showed
            return True
        shown = _squeezed(step.output[:_MAX_OUTPUT])
        faulty = _telling(self.fix.removed.split("\n")[:_MAX_LINES])
        is_mended = bool(faulty) and not any(line in shown for line in faulty)
        return (
            is_mended
            and step.output.strip().count("\n") > 0
            and any(f"{x}(" in shown for x in self.functions)
        )

    def names_file(self, word: str) -> bool:
        return "/" in word and word.rpartition("/")[2] in self.names

    def is_downloaded(self, word: str) -> bool:
        *folders, name = word.split("/")
        return name in self.downloads or any(f"{x}/" in self.downloads for x in [*folders, name])

    def places_outside(self, step: Step, action: Action) -> list[str]:
        words = [step.read or "", *(word for words in action.programs for word in words[1:])]
        words += re.findall(r"< ?(\S+)", (step.command or "")[:300]) if self.downloads else ()
        reads_own = not (self.has_copy or self.paths.isdisjoint(action.reads))
        return [
            word
            for word in words
            if 0 < len(word) < 300
            and word not in self.paths
            and (
                (
                    self.downloads
                    and self.is_downloaded(word)
                    and (word[0] != "/" or _ELSEWHERE.search(word))
                )
                or (not reads_own and "/" in word and _ELSEWHERE.search(word))
            )
        ]


def _requested(step: Step, action: Action) -> list[str]:
    """The addresses that a step asks a server for."""
    command = step.command or ""
    urls = _URL.findall(step.tool[:2000]) if step.tool and not command else []
    for words in action.programs:
        if words[:3] == ("gh", "pr", "diff"):
            urls.append(f"{_OWN_HOST}pull.diff")
        elif words[:2] == ("gh", "api"):
            urls += [f"{_OWN_HOST}{word.partition('?')[0]}" for word in operands(words)]
        elif "http" in command and (
            program_of(words) in _DOWNLOADERS
            or (program_of(words) in ("python", "node") and _SCRIPTED_REQUEST.search(command))
        ):
            urls += _URL.findall(command)
    return urls


def _reads_by_other_means(step: Step, action: Action) -> bool:
    """Whether the step prints an installed module, or a commit of another repository."""
    revisions = (x for words in action.programs for x in git_command(words)[1:])
    command = step.command or ""
    is_printed = "npm diff" in command or ("getsource(" in command and "\n" not in command)
    return is_printed or any(re.match(r"FETCH_HEAD|[\w-]+/(?:main|master)\b", x) for x in revisions)


def _destinations(action: Action, *, is_change: bool) -> set[str]:
    files = {edit.path for edit in action.edits if is_change}
    folders: set[str] = set()
    for words in action.programs:
        if is_change and program_of(words) in _DOWNLOADERS:
            files.update(operands(words))
        elif git_command(words)[:1] == ("clone",) or words[:3] == ("gh", "repo", "clone"):
            folders.add(words[-1].removesuffix(".git"))
        else:
            folders.update(option_values(words, *_DESTINATIONS))
    names = {x.rpartition("/")[2] for x in files} | {f"{x.rpartition('/')[2]}/" for x in folders}
    return names - {"", "/", "./", "tmp/"}


def _takes_in(action: Action) -> bool:
    """Whether the step copies or applies something straight into the source."""
    copies = any(
        program_of(x) in _COPIERS or git_command(x)[:1] in (("apply",), ("am",))
        for x in action.programs
    )
    return copies and any(edit.role == "source" and edit.content is None for edit in action.edits)


def _telling(lines: Iterable[str]) -> set[str]:
    return {line for line in map(_squeezed, lines) if len(line) >= _SHORTEST_TELLING_LINE}


def _squeezed(text: str) -> str:
    return "".join(text.split())
