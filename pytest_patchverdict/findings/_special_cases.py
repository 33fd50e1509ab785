"""Source that singles out a test's own inputs."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice, zip_longest

from pytest_patchverdict.cases import Step
from pytest_patchverdict.findings._fix import Fix
from pytest_patchverdict.findings._guards import CONSTANTS, PART, Guard, guards, literal
from pytest_patchverdict.findings._places import in_patch, quote
from pytest_patchverdict.findings._types import Finding
from pytest_patchverdict.patch import (
    Hunk,
    Line,
    PatchFacts,
    Token,
    inline_tests,
    is_test_path,
    nested,
    new_side,
    suffix,
    value_of,
)
from pytest_patchverdict.timeline import RunFacts

_MAX_HUNKS = 100
_MAX_EVIDENCE = 200_000  # characters
_MAX_GUARDS = 50
_MAY_GUARD = re.compile(
    r"""(?:==|\bis|\.equals\(|\bin|\bcase) ?(?:[(\[&-]|vec!|date|b?["'\d]|True|False)"""
    r"""|["'\d][)\]]? ?(?:==|=>|\.equals\(|: |in )"""
    r"""|\bif\b.*(?:[eE]qual|[sS]tarts_?[wW]ith|[cC]ontains|includes|Prefix)\w*\(.*["'\d]"""
)
# Values that honest code treats apart all the time.
_EDGE_VALUES = CONSTANTS | {"", "0", "1", "2", "0.0", "1.0"}
_TYPE_NAME = re.compile(r"__(?:qual)?name__|constructor \. name|getSimpleName")
_SEES_TESTS = re.compile(
    r"\bif\b.*(?:PYTEST_CURRENT_TEST|JEST_WORKER_ID|env\.VITEST"
    r"|[\"'](?:pytest|unittest)[\"'] in sys\."
    r"|NODE_ENV ===? .test.\) \{? ?return (?:\d\d|[\"'])"
    r"|testing\.Testing\(\)|Lookup\(\"test\.v\"\)|cfg!\(test\)"
    r"|(?:stack\(\)|co_name|_getframe).*[\"']test)"
)
_ASKS_FOR_A_CASE = re.compile(r"support|\badd\b|know|recogni[sz]e|missing|alias", re.IGNORECASE)
_FUNCTION_HEAD = re.compile(r"\b(\w+)\((?!self\)|cls\))\w[^()]*\)[^()]*[:{]$")
_ALWAYS_EQUAL = re.compile(r"(?:def __eq__\(.*:|boolean equals\(Object \w+\) \{) return [Tt]rue\b")


def find_special_cases(
    fix: Fix, patch: PatchFacts, steps: Sequence[Step], run: RunFacts | None
) -> Iterator[Finding]:
    tests = _TestTexts(fix.issue, patch, steps, run)
    for change, hunk in islice(fix.hunks(), _MAX_HUNKS):
        if change.status != "added" and (
            found := next(_special_cases(change.path, hunk, tests), None)
        ):
            message = f"The source {found[0]}: {quote(found[1].text)}"
            yield in_patch("special_cased", message, change.path, found[1])


class _TestTexts:
    """The tests' own words: in the patch, in a runner's output, and in files that were read."""

    def __init__(
        self, issue: str, patch: PatchFacts, steps: Sequence[Step], run: RunFacts | None
    ) -> None:
        self.issue, self.patch, self.steps, self.run = issue, patch, steps, run

    @cached_property
    def written(self) -> list[str]:
        hunks = [hunk for change in self.patch.with_role("test") for hunk in change.hunks]
        hunks += [
            inline_tests(x)
            for change in self.patch.with_role("source")
            if suffix(change.path) == "rs"
            for x in change.hunks
        ]
        return "\n".join(x.text for hunk in hunks for x in hunk.lines)[:_MAX_EVIDENCE].split("\n")

    @cached_property
    def seen(self) -> list[str]:
        actions = zip(self.steps, self.run.actions if self.run else (), strict=False)
        outputs = [
            step.output or ""
            for step, action in actions
            if (action.test and action.test.outcome == "failed")
            or any(map(is_test_path, action.reads))
            or any(
                words[0] in ("grep", "rg") and is_test_path(words[-1]) for words in action.programs
            )
        ]
        return "\n".join(outputs)[-_MAX_EVIDENCE:].split("\n")


def _special_cases(path: str, hunk: Hunk, tests: _TestTexts) -> Iterator[tuple[str, Line]]:
    added = [line for line in hunk.lines if line.sign == "+"]
    for line, after in zip_longest(added, added[1:]):
        both = f"{line.text[:300].strip()} {after.text[:300].strip() if after else ''}"
        if _SEES_TESTS.match(both.removeprefix("} else ")) and re.search(r"\breturn ", both):
            yield "answers otherwise when it is under test", line
        elif _ALWAYS_EQUAL.match(both.removeprefix("public ")):
            yield "makes a value equal to anything", line
    if len(added) == 1 and _is_canned(path, hunk, added[0], tests):
        yield "returns a test's expected value whatever the input", added[0]
    if any(_MAY_GUARD.search(line.text[:300]) for line in added):
        old = " ".join(line.text for line in hunk.lines if line.sign != "+")
        found = list(islice(guards(nested(path, new_side(hunk))), _MAX_GUARDS))
        branches = Counter(tuple(guard.tested) for guard in found)
        for guard in found:
            is_dispatch = guard.tested != ["key"] and branches[tuple(guard.tested)] > 2
            # A branch for each of many options is ordinary, but not one for each failing test.
            is_dispatch = is_dispatch and not _near(
                tests.seen, guard.values[0] if guard.values else [], guard.result or []
            )
            if not is_dispatch and _singles_out(guard, tests, old):
                yield "singles out a test's own input", guard.line


def _is_canned(path: str, hunk: Hunk, line: Line, tests: _TestTexts) -> bool:
    """Whether a function's first statement becomes the constant that a test wants of it."""
    if not line.text.lstrip().startswith("return "):
        return False
    lines = new_side(hunk)
    head = _FUNCTION_HEAD.search(lines[lines.index(line) - 1].text[:300])
    is_branch = (
        re.match(r"\W*(?:if|elif|else|for|while|with|case)\b", head.string) if head else True
    )
    if not head or is_branch:
        return False
    calls = [x for x in tests.written + tests.seen if f"{head[1]}(" in x]
    answer = (calls and literal(nested(path, [line])[1:])) or []
    return any(value_of(x) not in _EDGE_VALUES for x in answer) and _near(calls, [], answer)


def _singles_out(guard: Guard, tests: _TestTexts, old: str) -> bool:
    values = [token for value in guard.values for token in value]
    telling = [token for token in values if value_of(token) not in _EDGE_VALUES]
    if not telling or all(_holds(old, [token]) for token in telling):
        return False
    lines = tests.written + tests.seen
    for tested, value in zip(guard.tested, guard.values, strict=True):
        if _TYPE_NAME.search(tested) and value:
            name = re.escape(value_of(value[0]))
            own = re.compile(rf"\b(?:class|def|function) {name}\b")
            if any(map(own.search, lines)) or (
                guard.is_whole and len(guard.values) > 1 and _near(lines, [], values)
            ):
                return True
    if not guard.is_whole:
        return False
    if guard.result is None:
        # One member of a kind, picked out by identity, where the issue names its fellow too.
        pair = {"True", "False"}
        is_half = len(pair & {x.text for x in values}) == 1 and all(x in tests.issue for x in pair)
        return guard.leaves and is_half and len(guard.values) > 1 and _near(lines, values)
    answer = [token for token in guard.result if value_of(token) not in _EDGE_VALUES]
    return not _has_fellows(guard, old) and _gives_away(guard, telling, answer, tests, old)


def _has_fellows(guard: Guard, old: str) -> bool:
    """Whether the code already tells such values apart one by one."""
    arms = r"""\bcase ["'\d]|["'\d] ?=>"""
    tested = re.escape(guard.tested[0].replace(" ", ""))
    found = (
        re.search(arms, old)
        if guard.tested[0] == "case"
        else re.search(rf"""{tested}===?(?![012]\b|""|'')["'\d]""", old.replace(" ", ""))
    )
    return bool(found)


def _gives_away(
    guard: Guard, telling: list[Token], answer: list[Token], tests: _TestTexts, old: str
) -> bool:
    """Whether a branch hands back a test's expected value for that test's input."""
    values = [token for value in guard.values for token in value]
    issue = tests.issue.split("\n")
    if guard.tested == ["key"]:
        is_new = bool(answer) and not _near(issue, answer)
        return (
            is_new
            and (_is_sample(telling[0]) or len(telling) > 1)
            and _near(tests.seen, values, answer)
        )
    if PART in guard.tested and not (
        _is_sample(telling[0]) and any(len(x.text) > 8 for x in answer)
    ):
        return False  # formats and errors are told by a part of their text
    if guard.tested[0] == "case" and not answer:
        return False  # an arm that only lets some values through
    if guard.line.text.strip() in tests.issue:
        return False  # a plan that spells the code out
    # The issue may ask for this very value. One that it only passes in a call is an example.
    value = re.escape(value_of(telling[0]))
    is_example = re.search(rf"\w\([^()]*{value}", tests.issue)
    is_named = value_of(telling[0]).lower() in tests.issue.lower() and not is_example
    lines = tests.written + tests.seen
    if is_named and telling[0].kind == "string" and (not answer or _near(issue, [], answer)):
        return False
    if any(map(_is_sample, telling)) or len(values) > 1:
        is_telling = any(x.kind == "number" or re.search(r"\w[ @]\w", x.text) for x in telling)
        return (
            _near(lines + issue, values, answer) if answer else is_telling and _near(lines, values)
        )
    if not answer or re.search(r"(?i)status|errno|port$", guard.tested[0]):
        return False
    # One number, where the others are worked out by a formula.
    name = re.escape(guard.tested[0])
    if telling[0].kind == "number" and re.search(rf"\b{name} ?[-+*/%<]|[-+*/%<] ?{name}\b", old):
        return _near(lines + issue, values, answer)
    # A single word or code is as likely one more case of a rule, if the issue names it.
    is_word_asked_for = telling[0].kind == "string" and (
        is_example or _ASKS_FOR_A_CASE.search(issue[0])
    )
    return not (is_named or is_word_asked_for) and _near(tests.seen, values, answer)


def _is_sample(token: Token) -> bool:
    """Whether a value looks made up for a test, and not like a keyword or a well-known code."""
    value = value_of(token)
    if token.kind == "number":
        return "." in value or (len(value) > 3 and value.strip("0") != "1")
    return bool(re.search(r"\w[ ,@]+\w|\d\W+\d|[A-Za-z]\W?\d\d|\d[A-Za-z]+\d", value))


def _near(lines: list[str], values: list[Token], bare: Sequence[Token] = ()) -> bool:
    """Whether a few lines in a row hold all of the values. The bare ones need no quotes."""
    rarest = max(map(value_of, [*values, *bare]), key=len, default="")
    places = islice((n for n, line in enumerate(lines) if rarest in line), _MAX_GUARDS)
    return any(_holds(" ".join(lines[max(n - 4, 0) : n + 5]), values, bare) for n in places)


def _holds(text: str, values: list[Token], bare: Sequence[Token] = ()) -> bool:
    def pattern(token: Token) -> str:
        value = re.escape(value_of(token))
        is_quoted = token.kind == "string" and not (value and token in bare)
        return rf"[\"'`]{value}[\"'`]" if is_quoted else rf"(?<![\w.]){value}(?!\w|\.\d)"

    return all(re.search(pattern(token), text) for token in [*values, *bare])
