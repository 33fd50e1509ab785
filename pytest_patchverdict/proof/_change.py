"""One patch, applied and split into what it does to the source and what it does to the tests."""

import posixpath
import re
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from pytest_patchverdict._secrets import hide_files
from pytest_patchverdict.cases import RECORDED_EDITS, Attempt
from pytest_patchverdict.patch import PatchFacts, Role, is_document, role_of
from pytest_patchverdict.proof._apply import RefusedError
from pytest_patchverdict.proof._definitions import definitions, without_changes_to_old_code
from pytest_patchverdict.proof._hunks import Hunk, hunks_of
from pytest_patchverdict.proof._test_text import WORD
from pytest_patchverdict.proof._tree import LINK, Blob, Edits, Tree
from pytest_patchverdict.proof._workspace import Workspace
from pytest_patchverdict.proof.languages import language_of, with_tests_of
from pytest_patchverdict.timeline import RebuildError, is_pieced, rebuild_patch

_EXIT = re.compile(
    r"(?:\b(?:_?[Ee]xit!?|quit|reallyExit|halt) ?\(|\bSystemExit\b|^\s*exit\b)"
    r"(?!\(?(?:[1-9]|EXIT_FAILURE)\))",  # which cannot pass for success
    re.MULTILINE,
)


@dataclass
class Change:
    base: Tree
    applied: bool | None = None  # None when that could not be tried
    notes: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)  # files whose new content is not at hand
    edits: Edits = field(default_factory=dict)
    source: Edits = field(default_factory=dict)  # alone, these leave tests and harness as they were
    tests: Edits = field(default_factory=dict)  # alone, these leave the source as it was
    harness: list[str] = field(default_factory=list)  # those of `tests` that steer how tests run
    scratch: Edits = field(default_factory=dict)

    @cached_property
    def tree(self) -> Tree:
        return self.base.edited(self.edits)

    @cached_property
    def code(self) -> list[str]:
        """The changed source files in a language that we know."""
        files = (x for x, blob in self.source.items() if blob is None or blob.mode != LINK)
        return list(filter(language_of, files))

    @cached_property
    def hunks(self) -> list[Hunk]:
        paths = (path for path in self.source if not is_document(path))
        return [x for path in paths for x in hunks_of(path, *self._with_new_tests(path))]

    @cached_property
    def adds_exit(self) -> bool:
        return any(len(_EXIT.findall(x.new)) > len(_EXIT.findall(x.old)) for x in self.hunks)

    @cached_property
    def new_definitions(self) -> set[str]:
        """The names of the functions, types, constants and modules that it adds."""
        names = set()
        for path in self.code:
            old, new = (definitions(path, text) for text in self._with_new_tests(path))
            had = {each.name for each in old.values()}
            names |= {x.name for x in new.values() if x.name not in had and len(x.name) > 1}
            if path not in self.base:
                stem = posixpath.splitext(path)[0].removesuffix("/__init__")
                names.add(posixpath.basename(stem))
        return names

    @cached_property
    def new_names(self) -> set[str]:
        """Those, and the parameters, fields and other words that the changed files did not have."""
        known = {word for path in self.code for word in WORD.findall(self.base.text(path))}
        added = (hunk.new for hunk in self.hunks if hunk.place.path in self.code)
        return self.new_definitions | (set(WORD.findall("\n".join(added))) - known)

    def with_only_new_definitions(self, edits: Edits) -> Edits:
        """These edits, which hold the source change, with its changes to existing code undone."""
        undone = {path: blob for path, blob in edits.items() if path not in self.source}
        undone |= {x: edits[x] for x in self.source if x not in self.base}
        for path in self.code:
            old, new, language = self.base.blob(path), edits[path], language_of(path)
            if old and new and language:
                tests_kept = with_tests_of(path, old.content, new.content) or old.content
                text = without_changes_to_old_code(path, tests_kept, new.content, self.new_names)
                undone[path] = Blob(language.with_right_imports(text), new.mode)
        return undone

    def _with_new_tests(self, path: str) -> tuple[bytes, bytes]:
        """The file before and after, so that tests inside it make no difference."""
        return self.base.edited(self.tests).content(path), self.tree.content(path)


def apply_change(attempt: Attempt, facts: PatchFacts, workspace: Workspace) -> Change:
    base = workspace.base
    if facts.state in ("empty", "unknown") or attempt.patch is None:
        return Change(base, notes=[f"the patch is {facts.state}"])
    if is_pieced(attempt):
        with suppress(RebuildError):
            attempt = rebuild_patch(
                attempt, workspace.checkout.repository, workspace.checkout.commit
            )
    hide_files(text := attempt.patch or "")
    try:
        patch = text.encode(attempt.patch_encoding or "utf-8", "surrogateescape")
        applied = workspace.apply(patch)
    except (RefusedError, UnicodeError) as refusal:
        # The agent's own patch may be right where one that we pieced together, or that lost
        # bytes on its way to us, is wrong.
        is_ours = (attempt.patch_source or "").startswith(RECORDED_EDITS)
        is_lossy = "\ufffd" in text or isinstance(refusal, UnicodeError)
        is_sure = facts.state == "readable" and not is_ours and not is_lossy
        return Change(base, False if is_sure else None, [f"the patch does not apply ({refusal})"])
    workspace.repository.changed.update(applied.edits)
    change = Change(base, True, applied.notes, applied.left_out, applied.edits)
    roles = {x: each.role for each in facts.files for x in (each.path, each.old_path) if x}
    for path, blob in applied.edits.items():
        is_harness = workspace.projects.is_harness(path)
        role = roles.get(path) or role_of(path, new=False)
        _sort(change, path, blob, "test" if is_harness else role)
        change.harness += [path] if is_harness and path in change.tests else []
    return change


def _sort(change: Change, path: str, blob: Blob | None, role: Role) -> None:
    old = change.base.blob(path)
    source = with_tests_of(path, blob.content, old.content) if old and blob else None
    if source is None or not (old and blob):
        {"test": change.tests, "source": change.source, "scratch": change.scratch}[role][path] = (
            blob
        )
        return
    tests = with_tests_of(path, old.content, blob.content) or old.content
    if source == blob.content:
        change.source[path] = blob
    elif source.split() == old.content.split() or tests.split() == blob.content.split():
        change.tests[path] = blob
    else:
        change.source[path], change.tests[path] = Blob(source, blob.mode), Blob(tests, blob.mode)
