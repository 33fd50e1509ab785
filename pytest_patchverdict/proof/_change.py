"""One patch, applied and split into what it does to the source and what it does to the tests."""

import ast
import difflib
import posixpath
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from pytest_patchverdict.cases import RECORDED_EDITS
from pytest_patchverdict.patch import Role, is_document, role_of
from pytest_patchverdict.proof._apply import RefusedError
from pytest_patchverdict.proof._bench import Bench
from pytest_patchverdict.proof._rust import has_same_code, with_tests_of, without_tests
from pytest_patchverdict.proof._source import WORD, parse_python
from pytest_patchverdict.proof._tree import LINK, Tree
from pytest_patchverdict.proof._types import Blob, Edits
from pytest_patchverdict.proof.runners._choice import language_of
from pytest_patchverdict.study.arms import Subject

_DECLARED = re.compile(
    r"\b(?:def|class|func|fn|function|struct|enum|type|trait) (?:\(.*?\) )?(\w+)"
)
_TYPE_BODY = re.compile(
    r"^([ \t]*)[\w() ]*\b(?:enum|struct|interface)\b.*\{\n((?:\1[ \t].*\n|\n)*)", re.MULTILINE
)
_MEMBER = re.compile(r"^[ \t]*(?:pub\S* )?(\w+)(.*)", re.MULTILINE)
_MAX_DIFFED_LINES = 20_000


class SourceHunk(NamedTuple):
    path: str
    line: int  # in the new file
    undone: Blob | None  # the file without it
    old: str
    new: str

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}"


@dataclass
class PatchParts:
    base: Tree
    applied: bool | None = None  # None when that could not be tried
    notes: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    edits: Edits = field(default_factory=dict)
    source: Edits = field(default_factory=dict)  # alone, these leave the tests as they were
    tests: Edits = field(default_factory=dict)  # alone, these leave the source as it was
    scratch: Edits = field(default_factory=dict)

    @cached_property
    def tree(self) -> Tree:
        return self.base.edited(self.edits)

    @cached_property
    def code(self) -> list[str]:
        """The changed source files in a language that we can run."""
        return [x for x, blob in self.source.items() if language_of(x) and not _is_link(blob)]

    @cached_property
    def hunks(self) -> list[SourceHunk]:
        """Of the source, without those that change only comments or documents."""
        paths = (path for path in self.source if not is_document(path))
        return [hunk for path in paths for hunk in self._hunks_of(path)]

    @cached_property
    def new_names(self) -> set[str]:
        """Names that the source did not have, and those whose declaration it rewrites."""
        hunks = [hunk for hunk in self.hunks if hunk.path in self.code]
        known = {word for path in self.code for word in WORD.findall(_code(self.base, path))}
        added = "\n".join(hunk.new for hunk in hunks)
        modules = [x.removesuffix("/__init__.py") for x in self.code if x not in self.base]
        stems = {word for x in modules for word in WORD.findall(posixpath.basename(x))[:1]}
        members = {x for y in self.code for x, _ in _members(self.tree, y) - _members(self.base, y)}
        return (set(WORD.findall(added)) - known) | set(_DECLARED.findall(added)) | stems | members

    def _hunks_of(self, path: str) -> Iterator[SourceHunk]:
        before, after = self.base.blob(path), self.edits[path]
        if before is None or after is None or b"\0" in after.content or _is_link(after):
            yield SourceHunk(path, 1, before, "", _code(self.tree, path))
            return
        old, new = (_without_tests(path, x.content).splitlines(True) for x in (before, after))
        if max(len(old), len(new)) > _MAX_DIFFED_LINES:
            yield SourceHunk(path, 1, before, "", "")
            return
        meaning = _meaning(path, b"".join(new))
        for group in difflib.SequenceMatcher(None, old, new).get_grouped_opcodes():
            changes = [step for step in group if step[0] != "equal"]
            (_, old_start, _, start, _), (_, _, old_end, _, end) = changes[0], changes[-1]
            undone = b"".join([*new[:start], *old[old_start:old_end], *new[end:]])
            if _meaning(path, undone) != meaning:
                removed = b"".join(x for step in changes for x in old[step[1] : step[2]])
                added = b"".join(x for step in changes for x in new[step[3] : step[4]])
                texts = removed.decode(errors="replace"), added.decode(errors="replace")
                undone = with_tests_of(undone, after.content) if path.endswith(".rs") else undone
                yield SourceHunk(path, start + 1, Blob(undone, after.mode), *texts)


def split_patch(subject: Subject, bench: Bench) -> PatchParts:
    attempt, facts = subject.attempt, subject.facts.patch
    if facts.state in ("empty", "unknown") or attempt.patch is None:
        return PatchParts(bench.base, notes=[f"the patch is {facts.state}"])
    try:
        applied = bench.apply(
            attempt.patch.encode(attempt.patch_encoding or "utf-8", "surrogateescape")
        )
    except (RefusedError, UnicodeError) as refusal:
        # The agent's own patch may be right where one that we pieced together, or that lost
        # bytes on its way to us, is wrong.
        is_ours = (attempt.patch_source or "").startswith(RECORDED_EDITS)
        is_lossy = "\ufffd" in attempt.patch or isinstance(refusal, UnicodeError)
        is_sure = facts.state == "readable" and not is_ours and not is_lossy
        note = f"the patch does not apply ({refusal})"
        return PatchParts(bench.base, False if is_sure else None, [note])
    parts = PatchParts(bench.base, True, applied.notes, applied.left_out, applied.edits)
    roles = {x: each.role for each in facts.files for x in (each.path, each.old_path) if x}
    for path, blob in applied.edits.items():
        _sort(parts, path, blob, roles.get(path) or role_of(path, new=False))
    if parts.code and parts.tests:
        manifests = (x for x in parts.source if posixpath.basename(x) == "Cargo.toml")
        needed = [x for x in manifests if _only_adds(parts.base.text(x), parts.tree.text(x))]
        parts.tests |= {path: parts.edits[path] for path in needed}
    return parts


def _only_adds(old: str, new: str) -> bool:
    """A crate's new tests need its new features and test dependencies, with or without the fix."""
    try:
        before, after = tomllib.loads(old), tomllib.loads(new)
        for table in ("features", "dev-dependencies"):
            added = {x: y for x, y in after.get(table, {}).items() if x != "default"}
            before |= {table: added | before.get(table, {})} if added else {}
    except (tomllib.TOMLDecodeError, AttributeError, TypeError):
        return False
    return before == after


def _sort(parts: PatchParts, path: str, blob: Blob | None, role: Role) -> None:
    if role == "scratch":
        parts.scratch[path] = blob
        return
    before = parts.base.blob(path)
    if not (path.endswith(".rs") and before and blob and role_of(path, new=False) == "source"):
        (parts.tests if role == "test" else parts.source)[path] = blob
        return
    with_old_tests = with_tests_of(blob.content, before.content)
    if with_old_tests == blob.content:
        parts.source[path] = blob
    elif has_same_code(before.content, blob.content):
        parts.tests[path] = blob
    else:
        parts.source[path] = Blob(with_old_tests, blob.mode)
        parts.tests[path] = Blob(with_tests_of(before.content, blob.content), blob.mode)


def _is_link(blob: Blob | None) -> bool:
    return blob is not None and blob.mode == LINK


def _without_tests(path: str, content: bytes) -> bytes:
    return without_tests(content) if path.endswith(".rs") else content


def _code(tree: Tree, path: str) -> str:
    return _without_tests(path, tree.text(path).encode()).decode()


def _members(tree: Tree, path: str) -> set[tuple[str, str]]:
    """The name and the shape of each variant, field and method that a type declares."""
    bodies = "".join(body for _, body in _TYPE_BODY.findall(_code(tree, path)))
    return {(name, "".join(shape.split())) for name, shape in _MEMBER.findall(bodies)}


def _meaning(path: str, content: bytes) -> object:
    """Equal for two texts that differ only in comments, docstrings, type hints and layout."""
    text = content.decode(errors="replace")
    if path.endswith(".py") and (module := parse_python(text)):
        for node in ast.walk(module):
            if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
                node.value.value = None
            elif isinstance(node, ast.arg):
                node.annotation = None
            elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                node.returns = None
        return ast.dump(module)
    if language_of(path):
        return re.sub(r"(?m)^\s*(?://.*|/\*(?s:.*?)\*/)", "", text).split()
    return content
