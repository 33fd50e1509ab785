"""One patch, applied and split into what it does to the source and what it does to the tests."""

import posixpath
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from pytest_patchverdict._secrets import hide_files
from pytest_patchverdict.cases import RECORDED_EDITS, Attempt
from pytest_patchverdict.patch import PatchFacts, Role, is_document, is_test_path, role_of
from pytest_patchverdict.proof._apply import RefusedError
from pytest_patchverdict.proof._definitions import (
    Definition,
    Key,
    definitions,
    without_changes_to_old_code,
)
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
_VARIABLE = re.compile(r"""(?i:environ(?:\.get)?|getenv|\benv(?:::var)?)[.(\[]["']?([A-Z]\w+)""")
# What tests compare with, outside any folder of tests. Where no code changes, it may be the fix.
_EXPECTED = re.compile(
    r"^(?:expected|goldens?|snapshots|fixtures)/|\.(?:golden|expected|approved)\b"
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
    def shipped(self) -> list[str]:
        """The source without its documents. If that is nothing, those that the code reads."""
        if paths := [path for path in self.source if not is_document(path)]:
            return paths
        code = (
            path
            for path in (self.base if self.source else ())
            if (kind := language_of(path)) and not is_test_path(path) and not is_document(path)
            if posixpath.basename(path) not in kind.manifests
        )
        texts = self.base.texts(code).values()
        return [x for x in self.source if any(posixpath.basename(x) in text for text in texts)]

    @cached_property
    def hunks(self) -> list[Hunk]:
        paths = (path for path in self.source if not is_document(path))
        return [x for path in paths for x in hunks_of(path, *self._with_new_tests(path))]

    @cached_property
    def new_variables(self) -> set[str]:
        """Of the environment: those that it begins to read."""
        paths = list(filter(language_of, self.edits))
        old, new = (
            {
                name
                for text in tree.texts(x for x in paths if x in tree).values()
                for name in _VARIABLE.findall(text)
            }
            for tree in (self.base, self.tree)
        )
        return new - old - {"PATH"}

    @cached_property
    def adds_exit(self) -> bool:
        return any(len(_EXIT.findall(x.new)) > len(_EXIT.findall(x.old)) for x in self.hunks)

    @cached_property
    def _definitions(self) -> dict[str, list[dict[Key, Definition]]]:
        """Of each file of code, before and after."""
        return {x: [definitions(x, text) for text in self._with_new_tests(x)] for x in self.code}

    @cached_property
    def new_definitions(self) -> set[str]:
        """The names of the functions, types, constants and modules that it adds."""
        names = set()
        for path, (old, new) in self._definitions.items():
            had = {each.name for each in old.values()}
            names |= {x.name for x in new.values() if x.name not in had and len(x.name) > 1}
            if path not in self.base:
                names.add(_module_of(path))
        return names

    @cached_property
    def moved_definitions(self) -> set[str]:
        """The new ones that it takes from another file."""
        lost = {_module_of(path) for path in self.code if path not in self.tree}
        for old, new in self._definitions.values():
            lost.update(old[key].name for key in old.keys() - new.keys())
        return lost & self.new_definitions

    @cached_property
    def new_members(self) -> dict[str, str]:
        """The names that it adds to old classes, each with its class."""
        return {
            new[key].name: old[key[:-1]].name
            for old, new in self._definitions.values()
            for key in new
            if key[:-1] in old and key not in old
        }

    @cached_property
    def new_parameters(self) -> dict[str, set[str]]:
        """By the name of the old function that gains them."""
        found: dict[str, set[str]] = defaultdict(set)
        for old, new in self._definitions.values():
            for key in old.keys() & new.keys():
                found[new[key].name].update(new[key].parameters - old[key].parameters)
        return dict(found)

    @cached_property
    def new_names(self) -> set[str]:
        """Those, and the parameters, fields and other words that the changed files did not have."""
        known = {word for path in self.code for word in WORD.findall(self.base.text(path))}
        added = (hunk.new for hunk in self.hunks if hunk.place.path in self.code)
        words = set(WORD.findall("\n".join(added))) - known
        return words.union(self.new_definitions, self.new_members, *self.new_parameters.values())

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


def _module_of(path: str) -> str:
    return posixpath.basename(re.sub(r"(?:/(?:__init__|index))?\.\w+$", "", path))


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
    has_code = any(role == "source" and language_of(path) for path, role in roles.items())
    for path, blob in applied.edits.items():
        is_harness = workspace.projects.is_harness(path)
        role = roles.get(path) or role_of(path, new=False)
        is_expectation = has_code and not language_of(path) and _EXPECTED.search(path)
        _sort(change, path, blob, "test" if is_harness or is_expectation else role)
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
