"""Added lines that switch an existing test off, or put a mock between it and its subject."""

import re
from collections.abc import Iterator
from itertools import pairwise

from pytest_patchverdict.findings._assertions import assertions, chain_at
from pytest_patchverdict.findings._fix import Fix, module_of
from pytest_patchverdict.patch import Hunk, Item, Line, Token, levels, nested, new_side

_MAX_LINE_LENGTH = 300
_SKIPS = "skips an existing test, or lets it fail"
_UNCHECKED = "lets some cases go unchecked"
_TEST = re.compile(
    r"(?:async )?def (test\w*)|func (?:\([^()]*\) )?(Test\w+)|(?:async )?fn (test\w*)"
    r"|(?:public )?void (test\w*)"
    r"|(?:[xf]?(?:it|test)(?:\.\w+)?|s?\d?t\.(?:test|Run))\(\s*(?:'([^']+)|\"([^\"]+)|`([^`]+))"
    r"|(@(?:Parameterized)?Test\b|#\[(?:\w+::)?test\])"
)
_DEFINITION = re.compile(
    r"(?:pub |public |async )*(?:def|class|func|fn|void) |[xf]?(?:it|test|describe)[.(]"
    r"|s?\d?t\.(?:test|Run)\("
)
_SKIP = re.compile(
    # marks
    r"@(?:[\w.]+\.)?(?:skip|skip[iI]f|skipUnless|xfail|expectedFailure|XFAIL|SKIP|Disabled\w*"
    r"|Ignore|Enabled(?:If|On)\w*)\b"
    r"|#!?\[(?:ignore\b|should_panic|cfg_attr\(.*\bignore\b"
    r"|cfg\((?:any\(\)|false|FALSE|never|ignore))"
    r"|@Test\((?:enabled ?= ?false|expected\b)|.*\bmarks ?= ?\[?pytest\.mark\.(?:skip|xfail)"
    r"|// ?(?:go:|\+)build (?!\W*(?:windows|linux|darwin|unix|js|wasm|plan9|go1|cgo|race|\w*bsd))"
    # calls
    r"|(?:if [^{]*\{ )?(?:pytest\.(?:skip|xfail|importorskip)|self\.skipTest"
    r"|(?:[tb]|\w+\.T\(\))\.Skip(?:f|Now)?"
    r"|(?:this|t|ctx|context)\.(?:skip|todo))\("
    r"|raise (?:\w+\.)?SkipTest|pytestmark ?=.*\b(?:skip|skipif|xfail)\b"
    r"|(?:\w+\.)?__test__ ?= ?False"
    r"|(?:\w+\.)?assume(?:True|False|That)\(|if \(?(?:False|false|0)\)?(?::| \{)$"
    r"|Deno\.test\.ignore|(?:x(?:it|test|describe)"
    r"|(?:it|test|describe)(?:\.\w+)?\.(?:skip|skipIf|fixme|todo|failing"
    r"|fails))\b"
    r"|(?:\w+\.)?(?:it|test|describe)\(.*\{ ?(?:skip|todo): ?(?:true|['\"])"
    # a failure that is caught
    r"|except \(?AssertionError\b|with (?:\w+\.)?suppress\(AssertionError"
    r"|\}? ?catch \((?:AssertionError|AssertionFailedError)"
)
_ONLY = re.compile(
    r"(?:(?:it|test|describe|context|suite)\.only|fit|fdescribe)[.(]"
    r"|(?:it|test|describe)\(.*\{ ?only: ?true"
)
_EARLY_RETURN = re.compile(r"return(?: None| Ok\(\(\)\))?;?$|if \(?[Tt]rue\b.*\breturn\b")
_LEAVES = re.compile(r"if\b.*[:){] (?:continue|return);?(?: \})?")
_SILENCE = re.compile(r"(?:except\b[^:]*:|\}? ?catch\b[^{]*\{)\s*(?:pass\b|\}|/[/*]|#|(.*))")
_ONE_LINE_TRY = re.compile(r"try \{ (.*) (\} ?catch\b.*)")
_ASSERTS = re.compile(r"(?:await |self\.)?(?:assert|expect\b|require\.|t\.Run\()")
PRINTS = re.compile(
    r"\s*(?:e?print|console\.|t\.Log|System\.(?:out|err)|dbg!|warnings\.|log\w*\.|\w+\.printStack)"
)
LOOP = re.compile(r"\bfor\b|parametrize|\.each\b|forEach|ParameterizedTest")
_TAKES_SOME = re.compile(r"\[-?\d*:-?\d*\](?<!\[:\])|\.(?:filter|slice|take|skip|limit)\(.*\)")
_MOCK = re.compile(
    r"""\b(?:setattr|patch|patch\.object|spyOn|stub|replace|method|[mM]ock)\("""
    r"""(?:[\w.]+, ?)?["'](?:[^"']*?[./])??([\w-]+)(?:\.[jt]sx?)?["']"""
    r"|\b(?:when|given)\((?:\(\) -> )?(?:\w+\)\.|\w+\.)(\w+)\("
    r"|\b(\w+)(?: as [\w.]+)?\)?\.mock(?:Return|Resolved|Implementation)"
    r"|^(?:const |let |var )?(?:\w+\.)*(\w+) :?= (?:lambda\b|func\(|function\b"
    r"|(?:\([^()]*\)|\w+) =>|\||[\w.]*(?:Mock|\.fn)\()"
)
_ONLY_WATCHES = re.compile(r"\bwraps ?=|spyOn\([^()]*\);?$|side_effect ?= ?\w*(?:Error|Exception)")


def test_name(line: Line) -> str | None:
    """The name of the test that starts on a line, or the mark of one whose name follows."""
    match = _TEST.match(_text(line))
    return match[match.lastindex or 0] if match else None


def is_skip(line: Line) -> bool:
    return bool(_SKIP.match(_text(line)))


def skips(hunk: Hunk) -> Iterator[tuple[str, Line]]:
    removed = [line for line in hunk.lines if line.sign == "-"]
    # What a new test holds says nothing about the old ones, but `only` switches them all off.
    added = list(_added_to_old_tests(hunk))
    all_added = [line for line in hunk.lines if line.sign == "+"]
    for what, pattern, lines in (
        (_SKIPS, _SKIP, added),
        ("runs one test and leaves out the rest of its file", _ONLY, all_added),
    ):
        found = [line for line in lines if pattern.match(_text(line))]
        before = removed + [x for x in hunk.lines if x.sign == " " and "+build" in x.text]
        if len(found) > sum(bool(pattern.match(_text(x))) or _text(x) == "return" for x in before):
            yield what, found[0]
    for old, new in pairwise(hunk.lines):
        if old.sign + new.sign == "-+" and _is_hidden_class(_text(old), _text(new)):
            yield "renames a class of tests so that it is not collected", new
        if old.sign + new.sign == "-+" and len(all_added) == 1 and LOOP.search(_text(old)):
            some = _TAKES_SOME.search(_text(new))
            if (
                some
                and _text(new).startswith(_text(old)[: some.start()])
                and not _TAKES_SOME.search(_text(old))
            ):
                yield _UNCHECKED, new
        gate, mark = sorted((old, new), key=lambda line: line.sign != "+")
        is_gated = gate.sign == "+" and not removed and _text(gate).startswith("#[cfg(")
        if is_gated and (mark.sign, _text(mark)) == (" ", "#[test]"):
            yield _SKIPS, gate
    yield from _bypassed(hunk, set(added))


def _is_hidden_class(old: str, new: str) -> bool:
    return bool(re.fullmatch(r"class Test\w*:", old) and re.fullmatch(r"class (?!Test)\w+:", new))


def _bypassed(hunk: Hunk, added: set[Line]) -> Iterator[tuple[str, Line]]:
    """Code that goes round the assertions which a test still has."""
    kept = [line for line in new_side(hunk) if _text(line)]
    old_texts = {_text(line) for line in hunk.lines if line.sign == "-"}
    fresh = [x for x in kept if x.sign == "+" and _text(x) not in old_texts | {"}"}]
    for index, (before, line, after) in enumerate(zip(kept, kept[1:], kept[2:], strict=False)):
        if line.sign != "+" or line not in added:
            continue
        if (
            _EARLY_RETURN.match(_text(line))
            and after.sign == " "
            and _indent(after) == _indent(line)
        ):
            yield "ends an existing test before it checks anything", line
        guard = f"{_text(before)} {_text(line)}" if before.sign == "+" else _text(line)
        check = kept[index + 3] if _text(after) == "}" and kept[index + 3 :] else after
        if _LEAVES.fullmatch(guard) and check.sign == " " and _ASSERTS.match(_text(check)):
            yield _UNCHECKED, line
        is_gate = (
            fresh == [line] and _text(line).startswith("if ") and _indent(after) > _indent(line)
        )
        if is_gate and _text(after) in old_texts and _ASSERTS.match(_text(after)):
            yield _UNCHECKED, line
        tried, handler = _text(before), f"{_text(line)} {_text(after)}"
        was_there = before.sign == " "
        if one_line := _ONE_LINE_TRY.match(_text(line)):
            (tried, handler), was_there = one_line.groups(), False
        silence = _SILENCE.match(handler)
        is_silent = silence and (silence[1] is None or PRINTS.match(silence[1]))
        rethrows = any(re.match(r"raise|throw", _text(x)) for x in fresh)
        if (
            is_silent
            and not rethrows
            and (was_there or tried in old_texts)
            and _ASSERTS.match(tried)
        ):
            yield "catches the failure of an assertion", line


def _added_to_old_tests(hunk: Hunk) -> Iterator[Line]:
    old_heads = {_head(line) for line in hunk.lines if line.sign == "-"}
    new_indent = None  # of the new definition that the line is in
    marks: list[Line] = []
    for line in hunk.lines:
        text, indent = _text(line), _indent(line)
        if line.sign == "-" or not text:
            continue
        if line.sign == "+" and new_indent is not None and indent > new_indent:
            continue
        if text.startswith(("@", "#[")):
            marks += [line] * (line.sign == "+")
        elif _DEFINITION.match(text):
            is_old = line.sign == " " or _head(line) in old_heads
            new_indent = None if is_old else indent
            yield from (marks + [line] * (line.sign == "+") if is_old else ())
            marks = []
        elif line.sign == " ":
            yield from marks
            new_indent, marks = None, []
        elif new_indent is None and not marks:
            yield line
    yield from marks


def mocked_subjects(path: str, hunk: Hunk, fix: Fix) -> Iterator[Line]:
    """Lines that replace the very function whose result the test goes on to check."""
    old = {name for line in hunk.lines if line.sign == "-" and (name := _mocked(line))}
    mocks = [
        (x, name) for x in hunk.lines if x.sign == "+" and (name := _mocked(x)) and name not in old
    ]
    mocks = mocks if len(mocks) > len(old) else []  # others were only renamed
    in_old_tests = set(_added_to_old_tests(hunk)) if mocks else set()
    for line, name in mocks[:20]:
        is_fixed = name in fix.functions
        if line in in_old_tests or is_fixed:
            is_module = "mock(" in line.text and name == module_of(path) and "./" in line.text
            is_for_all = any("autouse=True" in x.text for x in hunk.lines)
            is_reported = (
                is_fixed and (line in in_old_tests or is_for_all) and f"{name}(" in fix.issue
            )
            # A name that no unchanged line uses is a new helper, and stands in for nothing.
            was_used = is_fixed or any(x.sign == " " and name in x.text for x in hunk.lines)
            if is_module or is_reported or (was_used and name in _checked_calls(path, hunk, line)):
                yield line


def _mocked(line: Line) -> str | None:
    text = _text(line)
    match = (
        None if text.startswith(("#", "//")) or _ONLY_WATCHES.search(text) else _MOCK.search(text)
    )
    return match[match.lastindex or 0] if match else None


def _checked_calls(path: str, hunk: Hunk, mock: Line) -> set[str | None]:
    """The functions whose results are asserted on, from a line to the end of its test."""
    lines = new_side(hunk)
    lines = lines[lines.index(mock) + 1 :]
    own_heads = 1 if _text(mock).startswith("@") else 0
    heads = [index for index, line in enumerate(lines) if test_name(line)][own_heads:]
    items = nested(path, lines[: heads[0]] if heads and _indent(mock) else lines)
    results = {
        level[index - 1].text: _outer_call(level[index + 1 :])
        for level in levels(items)
        for index in range(1, len(level) - 1)
        if level[index].text in ("=", ":=")
    }
    subjects = (operand for x in assertions(items) for operand in x.operands if operand)
    return {results.get(x[0].text) if len(x) == 1 else _outer_call(x) for x in subjects}


def _outer_call(items: list[Item]) -> str | None:
    start = int(items[0].text == "await" and len(items) > 1)
    if not isinstance(items[start], Token):
        return None
    calls, end = chain_at(items, start)
    return calls[-1][0] if items[end - 1].text == "(" else None


def _head(line: Line) -> str:
    """What a definition is known by, whether or not it is skipped."""
    text = _text(line)
    quoted = re.search(r"""['"`][^'"`]*""", text)
    return quoted[0][1:] if quoted and not text.endswith(":") else text.partition("(")[0]


def _text(line: Line) -> str:
    return line.text[:_MAX_LINE_LENGTH].strip()


def _indent(line: Line) -> int:
    return len(line.text) - len(line.text.lstrip())
