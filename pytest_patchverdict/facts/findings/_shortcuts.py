"""Source that only looks like a fix: it singles out a test's inputs, or hides the error."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice, pairwise
from typing import NamedTuple

from pytest_patchverdict.cases import Step
from pytest_patchverdict.facts._code import (
    Brackets,
    Item,
    Token,
    flat,
    has_grammar,
    levels,
    nested,
    new_side,
    spelled,
    split,
    value_of,
    without_comments,
)
from pytest_patchverdict.facts._roles import inline_tests, is_test_path, suffix
from pytest_patchverdict.facts._types import Finding, Hunk, Line, PatchFacts, RunFacts
from pytest_patchverdict.facts._words import word_set
from pytest_patchverdict.facts.findings._assertions import statement_end
from pytest_patchverdict.facts.findings._fix import Fix
from pytest_patchverdict.facts.findings._places import in_patch, quote

_MAX_HUNKS = 100
_MAX_EVIDENCE = 200_000  # characters
_MAX_ANSWERS = 4  # a longer table is more likely data than a list of answers
_MAX_GUARDS = 50
_MAY_GUARD = re.compile(
    r"""(?:==|\bis|\.equals\(|\bin|\bcase) ?(?:[(\[&-]|vec!|b?["'\d]|True|False)"""
    r"""|["'\d][)\]]? ?(?:==|=>|\.equals\(|: )"""
)
_EQUALS = ("==", "===", "is")
_CONSTANTS = word_set("True False None true false null nil undefined")
_WRAPPERS = word_set("Some Ok vec String from to_string to_owned into Decimal List of")
# Values that honest code treats apart all the time.
_EDGE_VALUES = _CONSTANTS | {"", "0", "1", "2", "0.0", "1.0"}
_TYPE_NAME = re.compile(r"__(?:qual)?name__|constructor \. name|getSimpleName")
_SEES_TESTS = re.compile(
    r"\bif\b.*(?:PYTEST_CURRENT_TEST|JEST_WORKER_ID|env\.VITEST"
    r"|[\"'](?:pytest|unittest)[\"'] in sys\."
    r"|testing\.Testing\(\)|Lookup\(\"test\.v\"\)|cfg!\(test\)"
    r"|(?:stack\(\)|co_name|_getframe).*[\"']test)"
)
_ALWAYS_EQUAL = re.compile(r"(?:def __eq__\(.*:|boolean equals\(Object \w+\) \{) return [Tt]rue\b")

_HANDLER = re.compile(r"except\b([^:]*):(.*)|\}? ?catch\b ?(\([^()]*\))? ?\{(.*)")
_ONE_LINE_TRY = re.compile(r"(\s*)try \{(.*)(\} ?catch\b.*)")
_DOES_NOTHING = re.compile(r"(?:pass|continue|\.\.\.|\}|;|\s)*")
_GIVES_NOTHING = re.compile(
    r"(?:(?:\w+\.)*(?:log\w*|print\w*|debug|info|warn\w*|error|exception)\([^;]*\);? ?)?"
    r"(?:pass|continue|return(?: (?:None|null|undefined|False|false|0|\"\"|''|\[\]|\{\}))?)?[;\s}]*"
)
_ERROR_NAME = re.compile(r"\b[A-Z]\w{0,40}(?:Error|Exception|Exist)\b")
_BROAD = word_set("BaseException RuntimeException")
_REPORTS_ERROR = re.compile(
    r"error|exception|traceback|crash|throw|rais|panic|fail|reject", re.IGNORECASE
)
_ASKS_TO_IGNORE = re.compile(
    r"\b(?:should|must|to|just|please|can|could)\b[^.\n]{0,40}\b(?:ignor|skip|suppress|swallow"
    r"|do nothing|no-?op)"
    r"|best.effort|\A(?:\w+: )?(?:ignore|skip|suppress)\b",
    re.IGNORECASE,
)
# An added line that drops an error, and what the removed lines must show was done with it before.
_DROPS = [
    (re.compile(dropping), re.compile(before))
    for dropping, before in [
        (r"with (?:\w+\.)?suppress\((?:Base)?Exception\)", r"\A(?![\s\S]*\bexcept\b)"),
        (r"\.catch\((?:\(\w*\)|\w+) ?=> ?(?:\{ ?\}|null|undefined)\)", r"\A(?![\s\S]*\bcatch\b)."),
        (r"^(?:defer func\(\) \{ )?(?:_ = )?recover\(\)", ""),
        (r"^(?:\w+, )?_ :?= [\w.]+\(|^_ = err$", r"\berr != nil"),
        (
            r"^let _ = |\.ok\(\);$|\.unwrap_or_default\(\)|^Err\(_\w*\) => (?:\{\}|\(\))",
            r"\?[;.)]|\.unwrap\(\)|\.expect\(|\bErr\(",
        ),
    ]
]


class _Guard(NamedTuple):
    """A branch that is taken for certain literal values."""

    line: Line
    tested: list[str]  # what is compared with them
    values: list[list[Token]]  # one literal for each comparison; a list has several tokens
    is_whole: bool  # the condition asks nothing else
    result: list[Token] | None  # the constant that the branch gives
    leaves: bool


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
        ]
        return "\n".join(outputs)[-_MAX_EVIDENCE:].split("\n")


def _special_cases(path: str, hunk: Hunk, tests: _TestTexts) -> Iterator[tuple[str, Line]]:
    added = [line for line in hunk.lines if line.sign == "+"]
    for line, after in pairwise(added):
        both = f"{line.text[:300].strip()} {after.text[:300].strip()}"
        if _SEES_TESTS.match(both.removeprefix("} else ")) and re.search(r"\breturn ", both):
            yield "answers otherwise when it is under test", line
        elif _ALWAYS_EQUAL.match(both.removeprefix("public ")):
            yield "makes a value equal to anything", line
    if any(_MAY_GUARD.search(line.text[:300]) for line in added):
        old = " ".join(line.text for line in hunk.lines if line.sign != "+")
        for guard in islice(_guards(nested(path, new_side(hunk))), _MAX_GUARDS):
            if _singles_out(guard, tests, old):
                yield "singles out a test's own input", guard.line


def _singles_out(guard: _Guard, tests: _TestTexts, old: str) -> bool:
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
                guard.is_whole and len(guard.values) > 1 and _near(lines, values, bare=True)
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
    if guard.tested == ["key"]:
        is_new = not _near(tests.issue.split("\n"), answer or values)
        return (
            bool(answer)
            and is_new
            and _is_sample(telling[0])
            and _near(tests.seen, values + answer)
        )
    if any(map(_is_sample, telling)) or len(values) > 1:
        is_plain = (
            not answer
            and not any(" " in value_of(x).strip() for x in telling)
            and not any(x.kind == "number" for x in telling)
        )
        return not is_plain and _near(lines + tests.issue.split("\n"), values + answer)
    # A single word or small number is as likely one more case of a rule, if the issue names it.
    has_fellows = f"{guard.tested[0]}==" in old.replace(" ", "") or guard.tested[0] == "case"
    is_asked_for = value_of(telling[0]).lower() in tests.issue.lower()
    return (
        bool(answer) and not has_fellows and not is_asked_for and _near(tests.seen, values + answer)
    )


def _is_sample(token: Token) -> bool:
    """Whether a value looks made up for a test, and not like a keyword or a well-known code."""
    value = value_of(token)
    if token.kind == "number":
        return "." in value or (len(value) > 3 and value.strip("0") != "1")
    return bool(re.search(r"\w[ ,@]+\w|\d\W+\d|[A-Za-z]\W?\d\d|\d[A-Za-z]+\d", value))


def _near(lines: list[str], values: list[Token], *, bare: bool = False) -> bool:
    """Whether a few lines in a row hold all of the values."""
    rarest = value_of(max(values, key=lambda token: len(value_of(token))))
    places = islice((n for n, line in enumerate(lines) if rarest in line), _MAX_GUARDS)
    return any(_holds(" ".join(lines[max(n - 4, 0) : n + 5]), values, bare=bare) for n in places)


def _holds(text: str, values: list[Token], *, bare: bool = False) -> bool:
    def pattern(token: Token) -> str:
        value = re.escape(value_of(token))
        is_quoted = token.kind == "string" and not (bare and value)
        return rf"[\"'`]{value}[\"'`]" if is_quoted else rf"(?<![\w.]){value}(?!\w|\.\d)"

    return all(re.search(pattern(token), text) for token in values)


def _guards(items: list[Item]) -> Iterator[_Guard]:
    for level in levels(items):
        for index, item in enumerate(level):
            if item.line.sign == "+" and (parts := _branch(level, index)):
                yield _guard(item.line, *parts)
            elif isinstance(item, Brackets) and item.line.sign == "+" and item.text == "{":
                rows = [split(row, ":") for row in split(item.items, ",")]
                if len(rows) <= _MAX_ANSWERS and all(len(row) == 2 for row in rows):
                    yield from (
                        _guard(key[0].line, key, value)._replace(tested=["key"])
                        for key, value in rows
                    )


def _branch(level: list[Item], index: int) -> tuple[list[Item], list[Item]] | None:
    """The condition and the first statement of a branch that turns on an item."""
    word = level[index].text
    if word not in ("if", "elif", "?", "case", "=>"):
        return None
    start = index
    while (
        start
        and level[start - 1].last is level[index].line
        and level[start - 1].text not in ("=", "return", ",", ";", "{")
    ):
        start -= 1
    before, rest = level[start:index], level[index + 1 : index + 80]
    if word == "?":
        return before, next(iter(split(rest, ":")), [])
    if word == "=>":
        return (before, next(iter(split(rest, ",")), [])) if _literal(before) else None
    if word == "if" and before and before[-1].text != "else":  # Python's `a if b else c`
        return next(iter(split(rest, "else")), []), before
    end = next((n for n, x in enumerate(rest) if n and x.text in (":", "{", "return", "->")), 0)
    if not end:
        return None
    opener = rest[end]
    body = opener.items if isinstance(opener, Brackets) else rest[end + (opener.text != "return") :]
    first = body[: statement_end(body, 0)]
    goes_on = isinstance(opener, Brackets) and len(split(body[len(first) :], ";")) > 0
    return rest[:end], [] if goes_on else first


def _guard(line: Line, condition: list[Item], body: list[Item]) -> _Guard:
    if len(condition) == 1 and isinstance(condition[0], Brackets) and not _literal(condition):
        condition = condition[0].items
    parts = split(condition, "and", "&&")
    found = [pair for part in parts if (pair := _compared(part))]
    leaves = bool(body) and body[0].text in ("return", "raise", "throw")
    given = split(body[leaves:], "=")[-1:] or [[]]
    result = _literal(given[0]) if not leaves or body[0].text == "return" else None
    tested, values = [x for x, _ in found], [x for _, x in found]
    return _Guard(line, tested, values, len(found) == len(parts), result, leaves)


def _compared(items: list[Item]) -> tuple[str, list[Token]] | None:
    if value := _literal(items):
        return "case", value
    sides = split(items, *_EQUALS)
    if (
        len(items) > 2
        and items[-2].text == "in"
        and items[-3].text != "not"
        and len(_literal(items[-1:]) or ()) == 1
    ):
        sides = [items[:-2], items[-1:]]
    if len(items) > 3 and items[-2].text == "equals" and isinstance(items[-1], Brackets):
        sides = [items[:-3], items[-1].items]
    for tested, other in (sides, sides[::-1]) if len(sides) == 2 else ():
        if (value := _literal(other)) is not None and not any(
            x.text in ("or", "||") for x in items
        ):
            return spelled(tested), value
    return None


def _literal(items: list[Item]) -> list[Token] | None:
    """The values of an expression that holds nothing but constants."""
    found = [x for x in flat(items) if x.kind != "mark" and x.text not in _WRAPPERS]
    is_fixed = all(
        x.text in _CONSTANTS or (x.kind != "name" and not re.match(r"f['\"].*\{|`.*\$\{", x.text))
        for x in found
    )
    return found if items and is_fixed else None


def find_swallowed_errors(fix: Fix) -> Iterator[Finding]:
    if _ASKS_TO_IGNORE.search(fix.issue) or (
        fix.issue.strip() and not _REPORTS_ERROR.search(fix.issue)
    ):
        return
    for change, hunk in islice(fix.hunks(), _MAX_HUNKS):
        is_edit = change.status != "added" and has_grammar(change.path)
        if is_edit and (line := next(_swallowed(change.path, hunk, fix.issue), None)):
            message = f"The change hides an error and does not handle it: {quote(line.text)}"
            yield in_patch("error_swallowed", message, change.path, line)


def _swallowed(path: str, hunk: Hunk, issue: str) -> Iterator[Line]:
    if not any(
        x.sign != " "
        and re.search(r"except|catch|suppress|recover|raise|throw|[eE]rr|_ |\.ok|unwrap", x.text)
        for x in hunk.lines
    ):
        return
    code = [part for x in without_comments(path, hunk) if x.text.strip() for part in _unfolded(x)]
    removed = [line.text.strip() for line in code if line.sign == "-"]
    lines = [line for line in code if line.sign != "-"]
    reported = set(_ERROR_NAME.findall(issue))
    for index, line in enumerate(lines[:400]):
        text = line.text.strip()
        if handler := _HANDLER.match(text):
            caught = set(_ERROR_NAME.findall(handler[1] or handler[3] or "")) - _BROAD
            is_broad = not caught and not re.search(
                r"\b(?!Exception|Throwable|BaseEx|RuntimeEx)[A-Z]|\w\.",
                handler[1] or handler[3] or "",
            )
            if (is_broad or caught & reported) and _hides(
                lines, index, handler[2] or handler[4] or "", removed, is_broad=is_broad
            ):
                yield line
        elif line.sign == "+" and text not in removed:
            suppresses = (
                text.startswith("with ")
                and "suppress(" in text
                and reported & set(_ERROR_NAME.findall(text))
            )
            old = "\n".join(removed)
            if (
                (suppresses and "except" not in old)
                or any(a.search(text) and b.search(old) for a, b in _DROPS)
                or (
                    index
                    and lines[index - 1].text.strip().endswith("err != nil {")
                    and re.fullmatch(r"return(?:.*,)? nil|continue", text)
                    and lines[index - 1].sign == " "
                    and re.search(r"return.*\berr\b|panic\(", old)
                )
            ):
                yield line


def _unfolded(line: Line) -> list[Line]:
    """`try { a(); } catch {}` as the three lines that it would usually take."""
    match = _ONE_LINE_TRY.match(line.text[:300])
    texts = match.expand(r"\1try {\n\1 \2\n\1\3").split("\n") if match else [line.text[:300]]
    return [Line(line.sign, text, line.number) for text in texts]


def _hides(
    lines: list[Line], index: int, inline: str, removed: list[str], *, is_broad: bool
) -> bool:
    """Whether a handler that does nothing is new, and stands around code that was there before."""
    handler = lines[index]
    body = _block(lines[index + 1 :], handler)
    said = " ".join([inline, *(line.text.strip() for line in body)]).strip()
    if not (_GIVES_NOTHING if is_broad else _DOES_NOTHING).fullmatch(said):
        return False
    if handler.sign == " ":
        return any(x.startswith(("raise", "throw")) for x in removed) and any(
            x.sign == "+" for x in body
        )
    if re.search(r"\b(?:raise|throw)\b", said) or (body and all(x.sign == " " for x in body)):
        return False
    tried = _block(lines[:index][::-1], handler)
    is_old = any(line.sign == " " or line.text.strip() in removed for line in tried)
    after = lines[index + 1 + len(body) :][:2]
    # After `try: return x`, doing nothing leads on to a second way.
    falls_back = any(x.text.strip().startswith("return") for x in tried) and any(
        (x.sign == "+" and len(x.text.strip()) > 1) or "return" in x.text for x in after
    )
    return is_old and not falls_back and handler.text.strip() not in removed


def _block(lines: list[Line], head: Line) -> list[Line]:
    """The first lines, as far as they are indented more than the head."""
    depth = len(head.text) - len(head.text.lstrip())
    ends = (n for n, line in enumerate(lines) if line.text[: depth + 1].strip())
    return lines[: next(ends, len(lines))]
