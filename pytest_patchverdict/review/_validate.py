"""The checks that come before any request. They read the supplied files, never the disk.

`facts` reads what it can of a flawed diff, because that diff is already history. A proposal can
still be refused, so here nothing is repaired or skipped.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import msgspec

from pytest_patchverdict.patch import HUNK_HEADER, NO_FILE, unquote
from pytest_patchverdict.review._types import Proposal, Submission, Validation

_TOOLS = ("read_file", "propose_patch")
_LENGTHS = {"path": (1, 200), "patch": (0, 20_000), "rationale": (1, 2_000)}
_MAX_QUOTES = 20
_MAX_QUOTE_LENGTH = 2_000
_MAX_HUNKS = 200
_MAX_HUNK_LENGTH = 12_000
_MAX_PATH_LENGTH = 1_024
_NO_NEWLINE = "\\ No newline at end of file"
_GIT = "diff --git "


def validate(submission: Submission) -> Validation:
    proposal = well_formed(submission.proposal)
    if proposal is None:
        errors = _shape_errors(submission.proposal)
    else:
        errors = _content_errors(proposal, submission.files)
    distinct = tuple(dict.fromkeys(errors))
    return Validation(not distinct, distinct)


def well_formed(value: object) -> Proposal | None:
    return None if any(_shape_errors(value)) else msgspec.convert(value, Proposal)


def _shape_errors(value: object) -> Iterator[str]:
    if not isinstance(value, dict):
        yield "the proposal must be an object"
        return
    if unknown := [repr(name) for name in value if name not in Proposal.__struct_fields__]:
        yield f"the proposal has unknown keys: {', '.join(unknown):.200}"
    if value.get("tool") not in _TOOLS:
        yield f"tool must be {' or '.join(_TOOLS)}"
    for name, (least, most) in _LENGTHS.items():
        if (name in value or name != "patch") and not _is_text(value.get(name), least, most):
            yield f"{name} must be text of {least} to {most:,} characters"
    quotes = value.get("evidence")
    if not isinstance(quotes, list | tuple):
        yield "evidence must be a list, which may be empty"
        return
    if len(quotes) > _MAX_QUOTES:
        yield f"evidence may hold at most {_MAX_QUOTES} quotes"
    if not all(_is_text(quote, 0, _MAX_QUOTE_LENGTH) for quote in quotes):
        yield f"each quote in evidence must be text of at most {_MAX_QUOTE_LENGTH:,} characters"


def _is_text(value: object, least: int, most: int) -> bool:
    return isinstance(value, str) and least <= len(value) <= most


def _content_errors(proposal: Proposal, files: Mapping[str, str]) -> Iterator[str]:
    path_errors = list(_path_errors(proposal.path))
    yield from path_errors
    if not path_errors and proposal.path not in files:
        yield f"the path {proposal.path!r} is not one of the supplied files"
    if proposal.tool == "read_file":
        if proposal.patch is not None:
            yield "read_file may not have a patch"
    elif proposal.patch is None or not proposal.patch.strip():
        yield "propose_patch needs a patch"
    else:
        yield from patch_errors(proposal.patch, proposal.path, files.get(proposal.path))


def _path_errors(path: str) -> Iterator[str]:
    if re.search(r"[\x00-\x1f\x7f-\x9f\\]", path):
        yield "the path holds a control character or a backslash"
    if re.match(r"/|[A-Za-z]:", path):
        yield "the path is absolute"
    segments = path.removeprefix("/").split("/")
    if ".." in segments:
        yield "the path has a `..` segment"
    if "" in segments or "." in segments:
        yield "the path has an empty or `.` segment"


@dataclass
class _ProposedHunk:
    lines: list[str]  # the header, then the body
    old_due: int  # how many lines the header still promises
    new_due: int

    def add(self, line: str) -> None:
        self.lines.append(line)
        self.old_due -= line.startswith((" ", "-"))
        self.new_due -= line.startswith((" ", "+"))


@dataclass
class _File:
    header: list[str] = field(default_factory=list)
    hunks: list[_ProposedHunk] = field(default_factory=list)

    def named_by(self, prefix: str) -> list[str]:
        return [line.removeprefix(prefix) for line in self.header if line.startswith(prefix)]


def patch_errors(patch: str, path: str, content: str | None) -> Iterator[str]:
    """`content` is the file at `path`, or None when no such file was supplied."""
    lines = patch.replace("\r\n", "\n").split("\n")
    if any(line.startswith(("diff --cc ", "diff --combined ", "@@@")) for line in lines):
        yield "the patch is a merge diff"
        return
    if not lines[0].startswith("--- ") and not any(line.startswith(_GIT) for line in lines):
        yield "the patch is not a unified diff: it must start with `--- ` or have `diff --git`"
        return
    files = _split(lines)
    if len(files) != 1:
        yield f"the patch touches {len(files)} files; it must touch exactly one"
        content = None
    if sum(len(file.hunks) for file in files) > _MAX_HUNKS:
        yield f"the patch has more than {_MAX_HUNKS} hunks"
        return
    yield from _header_errors(files[0], path)
    if not files[0].hunks:
        yield "the patch has no hunk"
    text = None if content is None else "\n" + content.replace("\r\n", "\n") + "\n"
    for hunk in files[0].hunks:
        yield from _hunk_errors(hunk, text)


def _split(lines: list[str]) -> list[_File]:
    files: list[_File] = []
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        if _starts_file(line, following, files[-1] if files else None):
            files.append(_File([line]))
        elif not files:
            continue  # a commit message before the first file
        elif line.startswith("@@"):
            counts = HUNK_HEADER.fullmatch(line)
            old, new = (int(counts[2] or 1), int(counts[4] or 1)) if counts else (0, 0)
            files[-1].hunks.append(_ProposedHunk([line], old, new))
        elif files[-1].hunks:
            files[-1].hunks[-1].add(line)
        else:
            files[-1].header.append(line)
    return files


def _starts_file(line: str, following: str, current: _File | None) -> bool:
    if not line.startswith("--- "):
        return line.startswith(_GIT)
    if current is None:
        return True
    if not current.hunks:
        return bool(current.named_by("--- "))
    # While a hunk has lines to come, this is a removed line that began with two dashes.
    return following.startswith("+++ ") and current.hunks[-1].old_due <= 0


def _header_errors(file: _File, path: str) -> Iterator[str]:
    if file.named_by("rename ") or file.named_by("copy "):
        yield "the patch renames or copies a file"
        return
    written = [name.partition("\t")[0] for name in file.named_by("--- ") + file.named_by("+++ ")]
    if file.hunks and not (len(written) == 2 and file.header[-1].startswith("+++ ")):
        yield "the patch needs one `--- ` line and one `+++ ` line before its first hunk"
    for both in file.named_by(_GIT):
        written += _git_names(both)
    if any(
        len(name) > _MAX_PATH_LENGTH or re.search(r"[\x00-\x1f\x7f]|\\[0-7]", name)
        for name in written
    ):
        yield "a path in the patch's header is too long, or holds a control character or an escape"
        return
    names = {re.sub("^[ab]/", "", unquote(name)) for name in written} - {NO_FILE}
    if len(names) > 1:
        yield "the patch renames a file: its header names more than one path"
    elif names != {path}:
        yield f"the patch's header names {next(iter(names), NO_FILE)!r:.200}, not {path!r}"


def _git_names(both: str) -> list[str]:
    # Names may hold spaces, but the two are of one length unless the file is renamed.
    middle = len(both) // 2
    return [both[:middle], both[middle + 1 :]] if both[middle : middle + 1] == " " else both.split()


def _hunk_errors(hunk: _ProposedHunk, text: str | None) -> Iterator[str]:
    header, *body = hunk.lines
    body = [line for line in body if line != _NO_NEWLINE]
    while body and not body[-1]:
        body.pop()
    old = [line[1:] for line in body if line.startswith((" ", "-"))]
    if not HUNK_HEADER.fullmatch(header):
        yield "a hunk's header is not of the form `@@ -1,2 +1,3 @@`"
    elif len("\n".join([header, *body])) > _MAX_HUNK_LENGTH:
        yield f"a hunk is longer than {_MAX_HUNK_LENGTH:,} characters"
    elif not all(line.startswith((" ", "+", "-")) for line in body):
        yield "a hunk has a line that does not start with a space, + or -"
    elif hunk.old_due or hunk.new_due:
        yield "a hunk's line counts do not match its header"
    elif not old:
        yield "a hunk has no context or removed line"
    elif text is not None and "\n".join(["", *old, ""]) not in text:
        yield "a hunk's context and removed lines are not in the file, together and in order"
