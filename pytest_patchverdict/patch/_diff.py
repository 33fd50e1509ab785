"""Reads a unified diff as agents really write them. A bad hunk spoils nothing else."""

import codecs
import re
from collections.abc import Iterator
from itertools import takewhile
from typing import Literal

from msgspec.structs import replace

from pytest_patchverdict.patch._roles import role_in_patch, role_of
from pytest_patchverdict.patch._series import netted
from pytest_patchverdict.patch._types import FileChange, Hunk, Line, PatchFacts

_BOUNDARY = re.compile(
    r"^(?:(?P<git>diff --git )|(?P<names>--- .*\n\+\+\+ .*\n(?=@@))|@@|(?P<binary>Binary files ))",
    re.MULTILINE,
)
HUNK_HEADER = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@ ?(.*)")
_NOT_HUNK_LINE = re.compile(r"^[^-+ \\\n]", re.MULTILINE)
_HEADER_FIELD = re.compile(
    r"^(---|\+\+\+|rename from|rename to|copy to|new file mode|deleted file mode|old mode"
    r"|Binary files|GIT binary) (.*)",
    re.MULTILINE,
)
_PREFIX = re.compile(r"^(?:[abciow]/)?(?:\./)?")
# `diff -N` dates a file that does not exist to the start of 1970, in local time.
_EPOCH = re.compile(r"\t(?:1970-01-01|1969-12-31) \d\d:\d\d:00|\t\w+ Jan +1 00:00:00 1970")
_COLOUR = re.compile(r"\x1b\[[0-9;]{0,20}m")
NO_FILE = "/dev/null"


def parse_patch(text: str | None, issue: str = "") -> PatchFacts:
    """The files and their roles. A file that the issue asks for by name is never scratch."""
    if text is None:
        return PatchFacts(state="unknown")
    text = encodable(text).removeprefix("\ufeff").replace("\r\n", "\n")
    if not text.strip():
        return PatchFacts(state="empty")
    if text.startswith("\x1b["):
        text = _COLOUR.sub("", text)
    files = []
    problems: list[tuple[str | None, str]] = []
    for header, hunk_texts in _sections(text):
        read = [_read_hunk(hunk_text) for hunk_text in hunk_texts]
        change = _file_change(header, tuple(hunk for hunk, _ in read if hunk.lines))
        if change is None:
            problems.append((None, "a part of it names no file or no change"))
        else:
            files.append(change)
            problems += [(change.path, problem) for _, problem in read if problem]
    if not files and not problems:
        problems.append((None, "it holds no file header and no hunk"))
    changes = tuple(_with_role(change, issue) for change in netted(files))
    if problems:
        path, problem = problems[0]
        return PatchFacts(state="malformed", files=changes, problem=problem, problem_path=path)
    return PatchFacts(state="readable" if changes else "empty", files=changes)


def encodable(text: str) -> str:
    """The text with a question mark for each byte that could not be decoded."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def parse_hunks(diff: str) -> list[Hunk]:
    """The hunks of one file's diff, with or without its header."""
    texts = [text for _, hunks in _sections(diff.replace("\r\n", "\n")) for text in hunks]
    return [hunk for hunk, _ in map(_read_hunk, texts) if hunk.lines]


def _sections(text: str) -> list[tuple[str, list[str]]]:
    """Each file's header, with the texts of its hunks."""
    sections: list[tuple[str, list[str]]] = []
    for kind, piece in _pieces(text):
        header, hunks = sections[-1] if sections else ("", [])
        in_git_header = header.startswith("diff --git") and not hunks and "\n+++ " not in header
        if kind is None:
            if not sections:
                sections.append((header, hunks))
            hunks.append(piece)
        elif kind != "git" and in_git_header and "\nBinary files " not in header:
            sections[-1] = (header + piece, hunks)
        elif kind == "names" and hunks and _shortfall(hunks[-1]) == (1, 1) and "/" not in piece:
            hunks[-1] += piece  # a comment "-- old" that became "++ new"
        else:
            sections.append((piece, []))
    return sections


def _pieces(text: str) -> Iterator[tuple[str | None, str]]:
    marks = list(_BOUNDARY.finditer(text))
    ends = [mark.start() for mark in marks[1:]] + [len(text)]
    for mark, end in zip(marks, ends, strict=False):
        yield mark.lastgroup, text[mark.start() : end]


def _split_hunk(text: str) -> tuple[re.Match[str] | None, str]:
    """The header, and the lines up to the first that cannot belong to a hunk."""
    first, _, body = text.partition("\n")
    if stray := _NOT_HUNK_LINE.search(body):
        body = body[: stray.start()]
    return HUNK_HEADER.match(first), body if body.endswith("\n") or not body else body + "\n"


def _lengths(body: str) -> tuple[int, int]:
    marked = "\n" + body
    lines = body.count("\n") - marked.count("\n\\")
    return lines - marked.count("\n+"), lines - marked.count("\n-")


def _shortfall(text: str) -> tuple[int, int]:
    header, body = _split_hunk(text)
    old, new = _lengths(body)
    return (int(header[2] or 1) - old, int(header[4] or 1) - new) if header else (0, 0)


def _read_hunk(text: str) -> tuple[Hunk, str | None]:
    """The hunk, as far as it can be read, and what is wrong with it."""
    header, body = _split_hunk(text)
    if header is None:
        return Hunk("", tuple(_lines(body, 1, 1))), "a hunk has no line numbers"
    old_start, section = int(header[1]), header[5]
    lines = tuple(_lines(body, old_start, int(header[3])))
    old_left, new_left = int(header[2] or 1), int(header[4] or 1)
    for count, line in enumerate(lines):
        if old_left == new_left == 0:  # surplus lines are dropped, as git does
            return Hunk(section, lines[:count]), None
        old_left -= line.sign != "+"
        new_left -= line.sign != "-"
    lacks_only_context = old_left == new_left > 0 and any(line.sign != " " for line in lines)
    if old_left == new_left == 0 or lacks_only_context:
        return Hunk(section, lines), None
    problem = f"the hunk at line {old_start} does not have the length that its header states"
    return Hunk(section, lines), problem


def _lines(body: str, old: int, new: int) -> Iterator[Line]:
    for row in body.split("\n")[:-1]:
        sign = row[:1]
        if sign == "-":
            yield Line("-", row[1:], old)
            old += 1
        elif sign == "+":
            yield Line("+", row[1:], new)
            new += 1
        elif sign != "\\":
            yield Line(" ", row[1:], new)
            old, new = old + 1, new + 1


def _file_change(header: str, hunks: tuple[Hunk, ...]) -> FileChange | None:
    fields = dict(_HEADER_FIELD.findall(header))
    old, new = _names(header, fields)
    status: Literal["added", "modified", "deleted", "renamed"] = "modified"
    if "deleted file mode" in fields or new == NO_FILE:
        status = "deleted"
    elif "new file mode" in fields or "copy to" in fields or old == NO_FILE:
        status = "added"
    elif "rename to" in fields:
        status = "renamed"
    path = old if new == NO_FILE else new
    says_nothing = not hunks and status == "modified" and fields.keys() <= {"---", "+++"}
    if path in ("", NO_FILE) or says_nothing:
        return None
    return FileChange(
        path=path,
        old_path=old if status == "renamed" else None,
        status=status,
        role="source",  # until the whole patch has been read
        binary="Binary files" in fields or "GIT binary" in fields,
        hunks=tuple(sorted(hunks, key=lambda hunk: hunk.lines[0].number)),
    )


def _with_role(change: FileChange, issue: str) -> FileChange:
    if change.old_path and role_of(change.old_path, new=False) == "source":
        return change
    return replace(change, role=role_in_patch(change, issue))


def _names(header: str, fields: dict[str, str]) -> tuple[str, str]:
    if "rename from" in fields and "rename to" in fields:
        return unquote(fields["rename from"]), unquote(fields["rename to"])
    if "---" in fields and "+++" in fields:
        old, new = fields["---"], fields["+++"]
    elif header.startswith("diff --git "):
        both = header.partition("\n")[0].removeprefix("diff --git ")
        old, new = both[: len(both) // 2], fields.get("copy to", both[len(both) // 2 + 1 :])
    else:
        old, _, new = fields.get("Binary files", "").removesuffix(" differ").partition(" and ")
    old_name, new_name = (unquote(name).removeprefix("./") for name in (old, new))
    if shared := _shared_ending(old_name, new_name):  # two folders were compared
        old_name = new_name = shared
    else:
        old_name, new_name = _PREFIX.sub("", old_name), _PREFIX.sub("", new_name)
    return NO_FILE if _EPOCH.search(old) else old_name, NO_FILE if _EPOCH.search(new) else new_name


def _shared_ending(old: str, new: str) -> str:
    """`src/a.py` of `old/src/a.py` and `new/src/a.py`."""
    if old == new or NO_FILE in (old, new):
        return ""
    pairs = zip(reversed(old.split("/")), reversed(new.split("/")), strict=False)
    shared = [name for name, _ in takewhile(lambda pair: pair[0] == pair[1], pairs)]
    return "/".join(reversed(shared)).removeprefix("./")


def unquote(name: str) -> str:
    """Drop a timestamp, and undo the C-style quoting that git gives unusual paths."""
    name = name.partition("\t")[0].strip()
    if len(name) < 2 or name[0] != '"' or name[-1] != '"':
        return name
    raw = re.sub(
        rb'\\(?:[0-3][0-7]{2}|[abfnrtv"\\])',
        lambda escape: codecs.decode(escape[0], "unicode_escape").encode("latin-1"),
        name[1:-1].encode(errors="replace"),
    )
    return raw.decode(errors="replace")
