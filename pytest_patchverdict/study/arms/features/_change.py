"""The change itself: its size, and the marks of a fix that was guessed at."""

import re
from collections import Counter
from itertools import pairwise

from pytest_patchverdict.study.arms.features._code_change import CodeChange, CodeLine
from pytest_patchverdict.study.arms.features._feature import Feature, Measures, placed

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
        "the change is large (lines of code: {n})",
        "the change is small (lines of code: {n})",
        cap=80,
    ),
    "tokens_added": Feature("size", "it adds much new code", "it adds little new code", cap=400),
    "share_kept": Feature(
        "rewrite", "it keeps most of the code that it edits", "it rewrites the code that it edits"
    ),
    "comments_added": Feature("size", "it needs explaining (new comment lines: {n})", cap=8),
    "new_source_file": Feature("new file", "it adds a new source file"),
    "text_handling": Feature("text", "it relies on string handling or patterns", cap=4),
    "warnings_changed": Feature("warnings", "it changes warnings or deprecations"),
    "repeated_lines": Feature("repeats", "it repeats lines of its own ({n})", cap=8),
    "broken_flow": Feature("flow", "it seems to leave unreachable code or an empty block"),
}


def measure_change(change: CodeChange) -> Measures:
    added, removed = (
        Counter(token for line in lines for token in line.tokens)
        for lines in (change.added, change.removed)
    )
    copies = Counter(line.text for line in change.added if len(line.text) > _TRIVIAL_LENGTH)
    handling, handled_before = (
        _matching(_TEXT_HANDLING, x) for x in (change.added, change.removed)
    )
    measures: Measures = {
        "lines_changed": len(change.added) + len(change.removed),
        "tokens_added": (added - removed).total(),
        "comments_added": change.comments,
        "new_source_file": change.new_files > 0,
        "text_handling": placed(handling, max(0, len(handling) - len(handled_before))),
        "warnings_changed": placed(_matching(_WARNING, change.added))
        or bool(_matching(_WARNING, change.removed)),
        "repeated_lines": copies.total() - len(copies),
        "broken_flow": placed(
            [
                line.place
                for hunk in change.hunks
                for line, following in pairwise(line for line in hunk.lines if line.sign != "-")
                if _breaks_flow(line, following)
            ]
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
