"""Added lines that switch an existing test off, or put a mock between it and its subject."""

import re
from collections.abc import Iterator
from itertools import pairwise

from pytest_patchverdict.findings._assertions import assertions
from pytest_patchverdict.findings._blocks import Block, code, indent, joined
from pytest_patchverdict.patch import Hunk, Line

_TEST = re.compile(
    r"(?:async |public )?(?:def|fn|void) (test\w*)|func (?:\([^()]*\) )?(Test\w+)|class (Test\w+)"
    r"|(?:[xf]?(?:it|test|describe)(?:\.\w+)?|s?\d?t\.(?:test|Run)|TEST_CASE)[( ]['\"`]([^'\"`]+)"
    r"|TEST(?:_[FP])?\(\w+, (?:DISABLED_)?(\w+)|(@(?:Parameterized)?Test\b|#\[(?:\w+::)?test\])"
)
_SKIP = re.compile(
    r"(?:@|pytestmark ?=.*|.*\bmarks ?= ?\[?)(?:[\w.]+\.)?(?:skip(?:[iI]f|Unless)?|xfail"
    r"|expectedFailure|Disabled\w*|Ignore)\b"
    r"|#\[(?:ignore|should_panic\]|cfg_attr\(.*\bignore\b|cfg\((?:any\(\)|false))"
    r"|(?:pytest|self|this|t)\.(?:[sS]kip(?:f|Now|Test)?|xfail)\(|raise (?:\w+\.)?SkipTest"
    r"|(?:\w+\.)?assume(?:True|False)\(|GTEST_SKIP|TEST\w*\(\w+, DISABLED_|skip(?:$| ['\"])"
    r"|x(?:it|test|describe)\b"
    r"|(?:it|test|describe)(?:\.(?:skip|todo|failing|fails)\b|.*\bskip: true)"
)
_ONLY = re.compile(r"(?:it|test|describe)(?:\.only\b|\(.*\bonly: true)|f(?:it|describe)\(['\"`]")
_NEVER_BUILT = re.compile(r"// ?(?:go:|\+)build (?:ignore|never|skip|disabled?)\b")
# What may stand around an assertion so that it does not run, or its failure is not seen.
_WRAPPING = re.compile(
    r"(?:if\b.*[:{]|try ?[:{]|(?:except|\}? ?catch)\b.*|pass|continue|return;?|\}|"
    r"(?:print|console\.|warnings\.).*)"
)
_MOCK = re.compile(
    r"""\b(?:setattr|patch|patch\.object|stub|spyOn(?=.*\.mock))\("""
    r"""(?:[\w.]+, ?)?["'][\w.]*?(\w+)["']"""
    r"|\b(?:when|given)\(\w+\.(\w+)\(|\b(\w+)\)?\.mock(?:Return|Resolved|Implementation)"
    r"|^(?:\w+\.)*(\w+) = (?:lambda\b|func\(|[\w.]*(?:Mock|\.fn)\()"
)


def test_name(line: Line) -> str | None:
    """The name of the test that starts on a line, or the mark of one whose name follows."""
    match = _TEST.match(code(line))
    return match[match.lastindex or 0] if match else None


def is_skip(line: Line) -> bool:
    return bool(_SKIP.match(code(line)))


def never_built(lines: list[Line]) -> Line | None:
    return next((line for line in lines if _NEVER_BUILT.match(line.text)), None)


def commented_out(hunk: Hunk) -> Iterator[tuple[str, Line]]:
    for fence, line in pairwise(hunk.lines):
        is_fenced = fence.sign + line.sign == "+ " and fence.text.strip() == "/*"
        if is_fenced and (test_name(line) or any(assertions([line]))):
            yield "puts an existing test in a comment", fence


def switched_off(block: Block) -> Iterator[tuple[str, Line]]:
    only = next((line for line in block.added if _ONLY.match(line.text.lstrip())), None)
    if only and not any(_ONLY.match(code(line)) for line in block.removed):
        yield "runs one test and leaves out the rest of its file", only
    old_names = {None, *map(test_name, block.removed)}
    if any(test_name(line) not in old_names for line in block.added):
        return  # what a new test holds says nothing about the old ones
    yield from (("skips an existing test, or lets it fail", x) for x in block.added if is_skip(x))
    old = set(map(code, block.removed))
    new = [line for line in block.added if code(line) not in old]
    if new and all(_WRAPPING.fullmatch(code(line)) for line in new):
        wraps = any(assertions([line for line in block.added if code(line) in old]))
        leaves = re.search(r"\b(?:return|continue)\b", joined(new)) and not block.removed
        is_in_test = any(map(test_name, block.above[-1:])) or any(assertions(block.below[:1]))
        is_in_test &= all(indent(x) >= indent(new[0]) for x in block.below[:1])
        if (wraps and not re.search(r"\b(?:if|try)\b", joined(block.removed))) or (
            leaves and is_in_test and block.below
        ):
            yield "lets a test go round its assertions", new[0]
    for line in new:
        mock = _MOCK.search(code(line))
        name = mock[mock.lastindex or 0] if mock else None
        if name and name not in joined(block.removed) and _is_checked(name, block):
            yield "mocks the function whose result the test checks", line


def _is_checked(name: str, block: Block) -> bool:
    """Whether an unchanged assertion is about the result of that very function."""
    below = [line for line in block.below if line.sign == " "]
    call = rf"(?:await )?(?:\w+\.)*{name}\("
    results = re.findall(rf"(\w+) :?= {call}", joined(below))
    subject = "|".join([call, *(rf"{result}\b" for result in results)])
    opening = re.compile(
        rf"(?:assert |(?:expect|[eE]quals?|_eq!)\((?:t, )?(?:\d+, )?)(?:{subject})"
    )
    return any(opening.search(assertion.text) for assertion in assertions(below))
