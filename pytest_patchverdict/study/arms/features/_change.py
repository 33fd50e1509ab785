"""The change itself: its size, and the marks of a fix that was guessed at."""

import re
from collections import Counter
from itertools import pairwise

from pytest_patchverdict.patch import PatchFacts
from pytest_patchverdict.study.arms.features._code_change import CodeChange, CodeLine
from pytest_patchverdict.study.arms.features._feature import Feature, Measures, measured, shown_by

_TEXT_HANDLING = re.compile(
    r"\bre(gexp)?\.\w+\(|\br['\"]|\b(Pattern\.compile|RegExp|Regex::new)\("
    r"|\.(replace(all)?|split|[lr]?strip|trim\w*|join|lower|tolower\w*)\(",
    re.IGNORECASE,
)
_WARNING = re.compile(r"warn|deprecat", re.IGNORECASE)
_LEAVES = re.compile(r"(return|raise|throw)\b.*[^(\[{,\\+&|]$|return$")
_OPENS_BLOCK = re.compile(r"(if|elif|else|for|while|def|class|try|except|with)\b.*:$")
_TRIVIAL_LENGTH = 15  # shorter lines repeat in any code

FEATURES = {
    "lines_changed": Feature(
        "size",
        "the change is larger than usual (lines of source added or removed: {n})",
        "the change is smaller than usual (lines of source added or removed: {n})",
        cap=80,
    ),
    "tokens_added": Feature(
        "size", "it adds more new code than usual", "it adds less new code than usual", cap=400
    ),
    "share_kept": Feature(
        "rewrite",
        "it keeps more than usual of the lines that it edits",
        "it keeps less than usual of the lines that it edits",
    ),
    "comments_added": Feature("size", "it adds more comments than usual", cap=8),
    "new_source_file": Feature("new file", "it adds a new source file"),
    "text_handling": Feature(
        "text", "it adds a pattern, or a call such as split, join or replace", cap=4
    ),
    "warnings_changed": Feature("warnings", "a changed line mentions a warning or a deprecation"),
    "repeated_lines": Feature("repeats", "it adds the same line more than once", cap=8),
    "broken_flow": Feature("flow", "it seems to leave unreachable code or an empty block"),
}


def measure_change(change: CodeChange, patch: PatchFacts) -> Measures:
    added, removed = (
        Counter(token for line in lines for token in line.tokens)
        for lines in (change.added, change.removed)
    )
    copies = Counter(line.text for line in change.added if len(line.text) > _TRIVIAL_LENGTH)
    handling, handled_before = (
        _matching(_TEXT_HANDLING, x) for x in (change.added, change.removed)
    )
    warnings = _matching(_WARNING, change.added)
    broken = [
        (line, following)
        for hunk in change.hunks
        for line, following in pairwise(line for line in hunk.lines if line.sign != "-")
        if _breaks_flow(line, following)
    ]
    lines = sum(len(file.added) + len(file.removed) for file in patch.with_role("source"))
    measures: Measures = {
        "lines_changed": measured(len(change.added) + len(change.removed), lines),
        "tokens_added": (added - removed).total(),
        "comments_added": change.comments,
        "new_source_file": change.new_files > 0,
        "text_handling": shown_by(max(0, len(handling) - len(handled_before)), handling),
        "warnings_changed": shown_by(True, warnings)
        if warnings
        else bool(_matching(_WARNING, change.removed)),
        "repeated_lines": copies.total() - len(copies),
        # A line between the two may be a docstring, which fills a block.
        "broken_flow": shown_by(
            bool(broken), [x.place for x, following in broken if following.number == x.number + 1]
        ),
    }
    if removed:
        measures["share_kept"] = (added & removed).total() / removed.total()
    return measures


def _matching(pattern: re.Pattern[str], lines: list[CodeLine]) -> list[str]:
    return [line.place for line in lines if pattern.search(line.text)]


def _breaks_flow(line: CodeLine, following: CodeLine) -> bool:
    if "+" not in (line.sign, following.sign):
        return False
    if _OPENS_BLOCK.match(line.text):
        return following.indent <= line.indent
    return following.indent == line.indent and bool(_LEAVES.match(line.text))
