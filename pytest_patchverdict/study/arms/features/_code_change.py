"""A patch reduced to its change of code: no tests, documents, comments or blank lines."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from pytest_patchverdict.patch import FileChange, Hunk, Line, inline_tests, without_comments
from pytest_patchverdict.study.arms._protocol import Subject
from pytest_patchverdict.study.arms.features._words import KEYWORDS, Tokens, tokenise

# Every count has reached its cap long before these.
_MAX_LINES = 3000
_MAX_LINE_LENGTH = 300

_TEXT = re.compile(
    r"\.(md|rst|txt|adoc|pot?|lock|sum|log|html|json|csv|svg|cfg|ini|toml|ya?ml)$", re.IGNORECASE
)
_NOT_CODE = re.compile(
    rf"{_TEXT.pattern}|(^|/)(docs?|changelog|examples?)/|(^|/)[^./]*$", re.IGNORECASE
)
_DOCSTRING = re.compile(r"""\"\"\"|'''|>>>|:param|:return|---|.*\"\"\"$""")
_FOUR_WORDS = re.compile(r"([A-Za-z,.'`]+ ){3}[A-Za-z]")
_SENTENCE = re.compile(r"[A-Z]\S*( \S+){3}")
_CODE_MARK = re.compile(r"[=(\[{]")


class CodeLine(NamedTuple):
    sign: str
    text: str  # stripped
    tokens: Tokens
    indent: int
    path: str
    number: int

    @property
    def place(self) -> str:
        return f"{self.path}:{self.number}"


class CodeHunk(NamedTuple):
    path: str
    section: str
    lines: list[CodeLine]


class CodeChange(NamedTuple):
    hunks: list[CodeHunk]  # only those that change code
    added: list[CodeLine]  # a line that was only moved or indented is in neither list
    removed: list[CodeLine]
    context: list[CodeLine]
    comments: int  # lines added
    new_files: int
    is_partial: bool  # it leaves out a file that may hold code, or what lies past the limits


def code_change(subject: Subject) -> CodeChange:
    source = subject.facts.patch.with_role("source")
    code = [change for change in source if not _NOT_CODE.search(change.path)] or source
    # Beside an edit, a new file is too often a left-over script to count towards the fix.
    edited = [change for change in code if change.status != "added"] or code

    hunks, comments = [], 0
    for path, hunk in _first_hunks(edited):
        lines = without_comments(path, hunk)
        kept = [parsed for line in lines if (parsed := _code_line(path, line))]
        comments += sum(
            line.sign == "+" and bool(line.text.strip()) and not bare.text.strip()
            for line, bare in zip(hunk.lines, lines, strict=True)
        )
        if any(line.sign != " " for line in kept):
            hunks.append(CodeHunk(path, hunk.section, kept))
    added, removed, context = (
        [line for hunk in hunks for line in hunk.lines if line.sign == sign] for sign in "+- "
    )
    new_files = sum(change.status == "added" for change in code)
    every = [line for change in edited for hunk in change.hunks for line in hunk.lines]
    is_cut = len(every) > _MAX_LINES or any(len(x.text) > _MAX_LINE_LENGTH for x in every)
    read = {change.path for change in edited}
    is_cut |= any(x.path not in read and not _TEXT.search(x.path) for x in source)
    net = _without(added, removed), _without(removed, added)
    return CodeChange(hunks, *net, context, comments, new_files, is_cut)


def _first_hunks(files: list[FileChange]) -> Iterator[tuple[str, Hunk]]:
    room = _MAX_LINES
    for change in files:
        for hunk in change.hunks:
            tests = set(inline_tests(hunk).lines) if change.path.endswith(".rs") else ()
            lines = tuple(islice((line for line in hunk.lines if line not in tests), room))
            room -= len(lines)
            yield change.path[-_MAX_LINE_LENGTH:], Hunk(hunk.section[:_MAX_LINE_LENGTH], lines)


def _code_line(path: str, line: Line) -> CodeLine | None:
    clipped = line.text[:_MAX_LINE_LENGTH]
    text = clipped.strip()
    if not text or _is_prose(text):
        return None
    indent = len(clipped) - len(clipped.lstrip())
    return CodeLine(line.sign, text, tokenise(text), indent, path, line.number)


def _is_prose(text: str) -> bool:
    """A hunk seldom shows where a docstring began, so each line is judged by its own look."""
    if _DOCSTRING.match(text):
        return True
    if _FOUR_WORDS.match(text) and text.split()[0] not in KEYWORDS:
        return "=" not in text and not text.endswith((":", ";", "{", "("))
    return bool(_SENTENCE.match(text)) and not _CODE_MARK.search(text)


def _without(lines: list[CodeLine], others: list[CodeLine]) -> list[CodeLine]:
    unmatched = Counter(line.tokens for line in others)
    kept = []
    for line in lines:
        if unmatched[line.tokens] > 0:
            unmatched[line.tokens] -= 1
        else:
            kept.append(line)
    return kept
