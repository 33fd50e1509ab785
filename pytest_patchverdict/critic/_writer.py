"""Has a model write tests from the issue and the base commit. Nothing here is given a patch."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import msgspec

from pytest_patchverdict._secrets import mask
from pytest_patchverdict.critic._asking import (
    Ask,
    EditError,
    Replacement,
    edited,
    prompt,
    quoted,
    shortened,
)
from pytest_patchverdict.critic._code import Code, Example, example_for
from pytest_patchverdict.critic._reading import CODE_CHARACTERS, MAX_ISSUE
from pytest_patchverdict.critic._running import account
from pytest_patchverdict.proof import (
    Independent,
    PlacedTests,
    Proof,
    Run,
    Workspace,
    calls_into,
    digest,
    flaw_in,
    is_probed,
    place_file,
    reads_source,
)
from pytest_patchverdict.providers import Message

_MAX_REQUESTS = 3  # for one file
_MAX_EARLIER = 6_000
_MAX_PROBED_FILES = 10
_FENCED = re.compile(r"^(`{3,})([^`\n]*)\n(.*?)^\1[ \t\r]*$", re.MULTILINE | re.DOTALL)

_BRIEF = prompt("writing")


@dataclass
class _Draft:
    placed: PlacedTests
    texts: dict[str, str] = field(default_factory=dict)
    checked: set[str] | None = None  # the tests that the writer's own fix passes
    idle: set[str] = field(default_factory=set)  # failing tests that never call the project
    worth: int = 0
    complaint: str = ""


class Writer:
    """For one issue. A file is written once, and then serves every attempt."""

    def __init__(self, workspace: Workspace, issue: str, ask: Ask) -> None:
        self._workspace, self._issue, self._ask = workspace, shortened(mask(issue), MAX_ISSUE), ask
        self._drafts: list[_Draft] = []

    def write(self, count: int) -> None:
        while len(self._drafts) < count:
            self._drafts.append(self._write(len(self._drafts) + 1))

    def run(self, proof: Proof) -> None:
        for draft in self._drafts:
            ran = draft.placed.compare(proof.change)
            ran.texts, ran.checked = draft.texts, draft.checked
            ran.flaws = dict.fromkeys(draft.idle, "runs no project code")
            ran.flaws |= dict.fromkeys(self._calling_nothing(proof, draft, ran), "runs no change")
            proof.add_independent(draft.placed, ran)

    def _calling_nothing(self, proof: Proof, draft: _Draft, ran: Independent) -> list[str]:
        """Where a change cannot be probed, the proof would take any test that it turns green."""
        change, placed = proof.change, draft.placed
        green = [x for x in ran.after.having("passed") if ran.before.of(x).is_red]
        if not (green and draft.checked) or all(map(is_probed, change.hunks)):
            return []
        named = Code(change.tree).ranked("\n".join(draft.texts.values()))[:_MAX_PROBED_FILES]
        files, edits = {*change.code, *named}, placed.on(change.source)
        is_calling = calls_into(self._workspace, edits, files, green, placed.seconds)
        return green if is_calling is False else []

    @cached_property
    def _sources(self) -> list[str]:
        return Code(self._workspace.base).ranked(self._issue)

    @cached_property
    def _example(self) -> Example | None:
        return example_for(self._workspace, self._issue, self._sources)

    def _write(self, number: int) -> _Draft:
        name, code = f"written test {number}", Code(self._workspace.base)
        problem = "the project has no source in a language that can be run"
        drafts = [_Draft(PlacedTests(self._workspace, name, problem=problem))]
        if not self._example:
            return drafts[0]
        drafts[0].placed.problem = "the model wrote none"
        key = f"{digest(self._issue.encode(errors='replace'))[:6]}_{number}"
        path = self._example.path(f"issue_{key}")
        messages = [Message("user", "\n\n".join(self._task(code, path)))]
        for left in reversed(range(_MAX_REQUESTS)):
            self._workspace.progress("Having tests written from the issue")
            reply = self._ask(_BRIEF, messages, item=f"written-{key}")
            blocks = {
                kind.strip(): text
                for _, kind, text in sorted(_FENCED.findall(reply), key=lambda x: len(x[2]))
            }
            need, fix = blocks.pop("need", ""), blocks.pop("json", "")
            if need and not blocks:
                said = code.named(map(str.strip, need.splitlines()[:8]), CODE_CHARACTERS)
                said = f"{said or 'There is no more of that.'}\n\nNow write the tests and the fix."
            else:
                drafts.append(
                    self._tried(name, path, max(blocks.values(), key=len, default=reply), fix)
                )
                said = (
                    drafts[-1].complaint
                    and f"{drafts[-1].complaint}\n\nGive the whole file and fix again."
                )
            if not (said and left):
                break
            messages += [Message("assistant", reply), Message("user", said)]
        # A repair can make a file worse. Of equal drafts, the last is kept.
        return max(reversed(drafts), key=lambda draft: draft.worth)

    def _task(self, code: Code, path: str) -> Iterator[str]:
        assert self._example is not None
        yield quoted("issue", self._issue)
        yield code.about(self._issue, CODE_CHARACTERS + 4_000)
        yield self._example.text
        if done := "\n".join(text for draft in self._drafts for text in draft.texts.values()):
            yield quoted("already_written", done[-_MAX_EARLIER:])
            yield "Cover behaviours or inputs that those leave out, under other test names."
        yield f"Write the file {path}."

    def _tried(self, name: str, path: str, text: str, fix: str) -> _Draft:
        placed = place_file(self._workspace, name, path, text.encode(errors="replace"))
        draft = _Draft(placed, {path: text})
        before = Run(problem=placed.problem) if placed.problem else placed.run({})
        if not before.tests:  # a sandbox that cannot run it is nothing that a repair would mend
            draft.complaint = (placed.problem and f"It was not run, as {placed.problem}.") or ""
        elif not any(result.status != "passed" for result in before.tests.values()):
            draft.complaint = "Every test passes on the unfixed code, so none shows the fault."
        elif fix:
            self._check_with_fix(draft, before, fix)
        else:
            self._check_without_fix(draft, before)
        return draft

    def _check_with_fix(self, draft: _Draft, before: Run, fix: str) -> None:
        draft.checked = set()
        try:
            source = edited(self._workspace, {}, msgspec.json.decode(fix, type=list[Replacement]))
        except (EditError, msgspec.DecodeError) as error:
            draft.complaint = f"Your fix cannot be made: {error}"
            return
        if any(reads_source(text, source) for text in draft.texts.values()):
            draft.complaint = "The tests read the source's text. They must run it."
            return
        both = Independent(before=before, after=draft.placed.run(source))
        draft.checked = set(both.after.having("passed"))
        wanted = [test for test in both.tests if before.of(test).status != "passed"]
        fixed = [test for test in wanted if test in draft.checked and before.of(test).is_red]
        draft.worth = 2 * len(fixed)
        if 2 * len(fixed) < len(wanted) or not fixed:
            failing = [test for test in both.tests if test not in draft.checked]
            told = (
                f"{test}:\n{quoted('output', account(both.after.of(test)))}" for test in failing[:3]
            )
            draft.complaint = "With your own fix, these do not pass.\n\n" + "\n\n".join(told)

    def _check_without_fix(self, draft: _Draft, before: Run) -> None:
        """Then a failure must at least look like the issue's, and come from the project's code."""
        placed, files = draft.placed, self._sources[:_MAX_PROBED_FILES]
        failures = {x: y for x, y in before.tests.items() if y.status != "passed"}
        flaws = {x: flaw_in(y, x, self._issue, files) for x, y in failures.items()}
        for test in [test for test, flaw in flaws.items() if not flaw]:
            if calls_into(self._workspace, placed.on({}), files, [test], placed.seconds) is False:
                draft.idle.add(test)
                flaws[test] = "it never calls the project's code"
        told = [
            f"{x}: {y}.\n{quoted('output', account(failures[x]))}" for x, y in flaws.items() if y
        ]
        draft.worth = len(told) < len(flaws)
        draft.complaint = "\n\n".join(
            ["This is the result on the unfixed code.", *told[:3]]
        ) * bool(told)
