"""Source that singles out a test's own inputs."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from pytest_patchverdict.cases import Step
from pytest_patchverdict.findings._blocks import STRING, Block, blocks, code, joined
from pytest_patchverdict.findings._fix import Fix
from pytest_patchverdict.findings._places import in_patch, quote
from pytest_patchverdict.findings._types import Finding
from pytest_patchverdict.patch import Line, PatchFacts, is_test_path
from pytest_patchverdict.timeline import RunFacts

_MAX_EVIDENCE = 200_000  # characters
_MAX_ADDED = 12  # lines of one block; more are a table or a parser
_LITERAL = r"""b?"[^"]*"|b?'[^']*'|(?<![\w.\[])\d+(?:\.\d+)?\b|\bTrue\b|\bnull\b"""
_MAY_MATTER = re.compile(
    r"""(?:== ?|case |^\s*return |quals\(.*)[(\[]?b?["'\d]|["'\d]\)?(?: ?==|\.equals| =>)"""
    r"|PYTEST|JEST|VITEST|in sys\.|Testing\(|cfg!|stack\(|co_name|__eq__|boolean equals"
)
_COMPARED = re.compile(
    rf"(?:===? ?|\bis |[eE]quals\((?:\w+, )?|^case )[(\[]?((?:(?:{_LITERAL})(?:, )?)+)"
    rf"|^(?:if \(?)?({_LITERAL})(?:\.equals\(| ?===?| =>)|^\(([^()]*)\) =>"
)
_OTHER_CONDITION = re.compile(r"\bor\b|\|\||!=|\bnot\b| [<>%]=? ")
_ANSWER = re.compile(rf"(?:\breturn |\? |=> )(?:Some\(|Ok\(|\[|\{{ \w+: )?({_LITERAL})")
# A value that looks made up for a test, and not like a keyword or a well-known code.
_SAMPLE = re.compile(r"\w[ ,@]+\w|\d\W+\d|[A-Za-z]\W?\d\d|^(?!10*$)\d{4,}$")
_EDGES = ('""', "''", "0", "1", "2", "True", "null")
_CONSTANT = re.compile(rf"return ({_LITERAL});?")
_FUNCTION_HEAD = re.compile(r"\b(?:def|function|func|fn) (\w+)\((?!self\))\w")
_SEES_TESTS = re.compile(
    r"\bif\b.*(?:PYTEST_CURRENT_TEST|JEST_WORKER_ID|env\.VITEST|[\"']pytest[\"'] in sys\."
    r"|testing\.Testing\(\)|cfg!\(test\)|(?:stack\(\)|co_name|_getframe).*[\"']test).*\s+return \S"
)
_ALWAYS_EQUAL = re.compile(
    r"(?:def __eq__\(.*:|boolean equals\(Object \w+\) \{)\s+return [Tt]rue\b"
)


def find_special_cases(
    fix: Fix, patch: PatchFacts, steps: Sequence[Step], run: RunFacts | None
) -> Iterator[Finding]:
    tests = _TestTexts(patch, steps, run)
    for change in fix.code:
        if change.status != "added" and any(_MAY_MATTER.search(x.text[:300]) for x in change.added):
            found = (x for block in blocks(change) for x in _special_cases(block, tests, fix))
            if first := next(found, None):
                message = f"The source {first[0]}: {quote(first[1].text)}"
                yield in_patch("special_cased", message, change.path, first[1])


class _TestTexts:
    """The tests' own words: in the patch, in a failure, and in the files that were read."""

    def __init__(self, patch: PatchFacts, steps: Sequence[Step], run: RunFacts | None) -> None:
        self.patch, self.steps, self.run = patch, steps, run

    @cached_property
    def lines(self) -> list[str]:
        hunks = (hunk for change in self.patch.with_role("test") for hunk in change.hunks)
        texts = [line.text for hunk in hunks for line in hunk.lines]
        for step, action in zip(self.steps, self.run.actions if self.run else (), strict=False):
            has_failed = action.test and action.test.outcome == "failed"
            if has_failed or any(map(is_test_path, action.reads)):
                texts.append(step.output or "")
        return "\n".join(texts)[-_MAX_EVIDENCE:].replace("'", '"').split("\n")

    @property
    def failed(self) -> bool:
        actions = self.run.actions if self.run else ()
        return any(action.test and action.test.outcome == "failed" for action in actions)

    def hold(self, values: list[str], reach: int) -> bool:
        """Whether that many lines in a row hold all of the values, in any kind of quotes."""
        values = [value.replace("'", '"') for value in values]
        patterns = [re.compile(rf"(?<!\w){re.escape(x)}(?!\w|\.\d)") for x in values]
        places = (n for n, line in enumerate(self.lines) if max(values, key=len) in line)
        texts = (" ".join(self.lines[max(n - reach + 1, 0) : n + reach]) for n in places)
        return any(all(pattern.search(text) for pattern in patterns) for text in texts)


def _special_cases(block: Block, tests: _TestTexts, fix: Fix) -> Iterator[tuple[str, Line]]:
    if _is_canned(block, tests):
        yield "returns a test's expected value whatever the input", block.added[0]
    for index, line in enumerate(block.added if len(block.added) <= _MAX_ADDED else ()):
        text, branch = code(line), joined(block.added[index : index + 2])
        if _SEES_TESTS.match(branch):
            yield "answers otherwise when it is under test", line
        elif _ALWAYS_EQUAL.match(branch.removeprefix("public ")):
            yield "makes a value equal to anything", line
        elif text not in fix.issue and _singles_out(text, branch, block, tests):
            yield "has a branch for a test's own input", line


def _is_canned(block: Block, tests: _TestTexts) -> bool:
    """Whether a function's first statement becomes the constant that a test wants of it."""
    answer = _CONSTANT.fullmatch(joined(block.added))
    head = _FUNCTION_HEAD.search(joined(block.above[-1:])) if answer else None
    return bool(answer and head and answer[1] not in _EDGES and tests.hold([head[1], answer[1]], 1))


def _singles_out(text: str, branch: str, block: Block, tests: _TestTexts) -> bool:
    values = [x for match in _COMPARED.findall(text) for x in re.findall(_LITERAL, "".join(match))]
    if not values or _OTHER_CONDITION.search(STRING.sub("", text)):
        return False
    old = joined(x for x in block.above + block.removed + block.below if x.sign != "+")
    if all(value in _EDGES or value in old for value in values):
        return False
    if "__name__" in text:  # tests write the name of a class without quotes
        values = [value.strip("\"'") if value.strip("\"'").isalnum() else value for value in values]
        if tests.hold([f"class {values[0]}"], 1):
            return True
    answer = _ANSWER.search(branch)
    answers = [answer[1]] if answer and answer[1] not in _EDGES else []
    if len(values) > 1:  # several inputs at once, as one test gives them
        last = joined(block.added[-1:]) if text.startswith(("if", "elif")) else ""
        leaves = answer or re.search(r"\b(?:return|raise)\b", last)
        return bool(leaves) and tests.hold(values + answers, 4)
    is_made_up = _SAMPLE.search(values[0]) or "".join(values + answers).isdigit()
    is_one_of_many = (
        len(_COMPARED.findall(joined(block.above + block.added + block.below))) > 1
        and not tests.failed
    )
    return bool(answers and is_made_up) and not is_one_of_many and tests.hold(values + answers, 2)
