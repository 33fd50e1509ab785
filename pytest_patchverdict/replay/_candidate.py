"""One attempt, split into the source that it leaves and the tests and scripts that it wrote."""

import posixpath
from dataclasses import dataclass, field
from pathlib import Path

from pytest_patchverdict.arms import Subject
from pytest_patchverdict.cases import RECORDED_EDITS
from pytest_patchverdict.facts import Edit, FileChange, PatchFacts, is_test_path, parse_hunks
from pytest_patchverdict.replay._apply import apply_patch, stays_inside
from pytest_patchverdict.replay._cache import digest
from pytest_patchverdict.replay._python import test_functions
from pytest_patchverdict.replay._types import Edits, Job, PatchState

_MAX_JOBS = 4
_MAX_FILES = 60
_MAX_FILE_BYTES = 1_000_000
_SECONDS_FOR_A_FILE = 3
_USUAL_ROOT = "/testbed"  # where SWE-bench's containers keep the repository


@dataclass
class PreparedAttempt:
    entry: PatchState
    edits: Edits = field(default_factory=dict)  # of source alone, so no patch can rig the tests
    changes: list[FileChange] = field(default_factory=list)
    jobs: list[Job] = field(default_factory=list)


def prepare(subject: Subject, base: Path, test_command: str | None) -> PreparedAttempt:
    patch = subject.facts.patch
    if patch.state != "readable":
        return PreparedAttempt(PatchState(note=f"the patch is {patch.state}"))
    applied = apply_patch(patch, base)
    if refused := [(change, why) for change, why in applied.refused if change.role == "source"]:
        # A patch that we pieced together may be wrong where the agent's own was not.
        is_ours = (subject.attempt.patch_source or "").startswith(RECORDED_EDITS)
        change, why = refused[0]
        return PreparedAttempt(
            PatchState(applied=None if is_ours else False, note=f"{change.path} {why}")
        )
    changes = patch.with_role("source")
    sources = {name for change in changes for name in (change.path, change.old_path or change.path)}
    edits = {path: content for path, content in applied.edits.items() if path in sources}
    written = {
        path: content.decode(errors="replace")
        for path, content in applied.edits.items()
        if path not in sources and content is not None and len(content) <= _MAX_FILE_BYTES
    }
    written |= {k: v for k, v in _written_in_run(subject, base).items() if k not in written}
    files = dict(list(written.items())[:_MAX_FILES])
    note = "the patch applied only with fuzz" if applied.fuzzy else None
    entry = PatchState(applied=True, tree=digest(edits), note=note)
    return PreparedAttempt(entry, edits, changes, _jobs(files, base, test_command))


def _written_in_run(subject: Subject, base: Path) -> dict[str, str]:
    """The last text of each test and script that the run wrote, deleted later or not."""
    texts: dict[str, str] = {}
    run = subject.facts.run
    for edit in (edit for action in run.actions for edit in action.edits) if run else ():
        path = posixpath.basename(edit.path) if edit.path.startswith("/tmp/") else edit.path
        if edit.role == "source" or not stays_inside(base, path):
            continue
        if edit.content is not None:
            texts[path] = edit.content
        elif edit.diff and (edited := _edited(edit, path, texts.get(path), base)) is not None:
            texts[path] = edited
    return dict(reversed(texts.items()))


def _edited(edit: Edit, path: str, text: str | None, base: Path) -> str | None:
    hunks = tuple(parse_hunks(edit.diff or ""))
    change = FileChange(path=path, status="modified", role=edit.role, hunks=hunks)
    earlier: Edits = {} if text is None else {path: text.encode(errors="replace")}
    content = apply_patch(PatchFacts(state="readable", files=(change,)), base, earlier).edits
    return (content.get(path) or b"").decode(errors="replace") or None


def _jobs(files: dict[str, str], base: Path, test_command: str | None) -> list[Job]:
    jobs = []
    tests = {path: text for path, text in files.items() if is_test_path(path)}
    if test_command and tests:
        jobs.append(Job(kind="command", target=test_command, files=tests))
    files = {path: text.replace(_USUAL_ROOT, ".") for path, text in files.items()}
    for path, text in files.items():
        if not path.endswith(".py") or path.endswith(("conftest.py", "__init__.py")):
            continue
        old = (base / path).read_text("utf-8", "replace") if (base / path).is_file() else ""
        old_tests = test_functions(old)
        changed = [
            name for name, body in test_functions(text).items() if body != old_tests.get(name)
        ]
        is_script = "/" not in path and not old and (not changed or _starts_itself(text))
        if is_script:
            jobs.append(Job(kind="script", target=path, files=files))
        elif changed and not (test_command and path in tests):
            select, budget = tuple(changed), _SECONDS_FOR_A_FILE
            jobs.append(Job(kind="tests", target=path, files=files, select=select, budget=budget))
    return sorted(jobs, key=lambda job: job.kind == "script")[:_MAX_JOBS]


def _starts_itself(text: str) -> bool:
    _, guard, body = text.rpartition("__main__")
    return bool(guard) and "unittest.main" not in body and "pytest.main" not in body
