"""Puts together the one attempt that `check` judges, and says where its patch came from."""

import argparse
import os
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._files import STANDARD_INPUT, Decoded, read_decoded, read_json, read_text
from pytest_patchverdict.cases import MAX_CASE_BYTES, AnswerKey, Attempt, Case
from pytest_patchverdict.patch import (
    GitError,
    git,
    git_path,
    parse_patch,
    resolve_commit,
    top_folder,
    working_tree,
)
from pytest_patchverdict.render import WORKING_TREE, warn
from pytest_patchverdict.study.engine import read_run
from pytest_patchverdict.timeline import recover_patch


class Span(NamedTuple):
    """Where in git a change starts and ends."""

    base: str
    end: str | None = None  # a commit; by default the index or the files on disk
    source: str = WORKING_TREE


class _Commit(Struct):
    sha: str


class _PullRequest(Struct):
    base: _Commit
    head: _Commit | None = None
    title: str = ""
    body: str | None = None


class _GitHubEvent(Struct):
    pull_request: _PullRequest | None = None


def read_case(arguments: argparse.Namespace) -> tuple[Case, str]:
    """The case, and the commit that its patch starts from."""
    named = [arguments.issue, arguments.patch, arguments.run, *(arguments.other or ())]
    if named.count(STANDARD_INPUT) > 1:
        raise InputError("only one file can be `-`, since there is one standard input")
    blank = Case(AnswerKey(id="patch"), Attempt(issue="", patch=None))
    case = read_run(arguments.run, warn) if arguments.run else blank
    attempt, span = case.attempt, Span(arguments.base or "HEAD")
    if arguments.pull_request:
        span, description = _pull_request(arguments.base)
        attempt = replace(attempt, issue=description or attempt.issue)
    elif arguments.staged:
        span = _staged(arguments.base)
    if arguments.issue:
        attempt = replace(attempt, issue=read_text(arguments.issue, MAX_CASE_BYTES))
        if not attempt.issue.strip():
            raise InputError(f"{arguments.issue}: the issue is empty; leave out --issue if so")
    return Case(case.key, _completed(attempt, span, arguments)), span.base


def _with_patch(attempt: Attempt, patch: Decoded, source: str) -> Attempt:
    return replace(
        attempt, patch=patch.text, patch_encoding=patch.patch_encoding, patch_source=source
    )


def _completed(attempt: Attempt, span: Span, arguments: argparse.Namespace) -> Attempt:
    if arguments.patch:
        source = "standard input" if arguments.patch == STANDARD_INPUT else str(arguments.patch)
        return _with_patch(attempt, read_decoded(arguments.patch, MAX_CASE_BYTES), source)
    may_use_record = arguments.run and span.source == WORKING_TREE
    try:
        patch = _change(span, arguments)
    except GitError as error:
        if not may_use_record or span.base != "HEAD":
            advice = "; give the patch with --patch FILE" if span.base == "HEAD" else ""
            raise InputError(f"{error}{advice}") from None
        patch = Decoded("", "utf_8")
    recorded = recover_patch(attempt)
    if may_use_record and not _is_same_work(patch.text, recorded.patch):
        if patch.text:
            warn("the working tree changes other files than the run does, so it is not judged")
        origin = recorded.patch_source or (None if recorded.patch is None else "the run's record")
        return replace(recorded, patch_source=origin)
    return _with_patch(attempt, patch, span.source)


def _change(span: Span, arguments: argparse.Namespace) -> Decoded:
    with working_tree(top_folder(Path.cwd()), warn) as tree:
        before = tree.committed(span.base)
        if span.end:
            after = tree.committed(span.end)
        else:
            after = tree.staged() if arguments.staged else tree.on_disk()
        ours = filter(None, (*(arguments.tests or ()), arguments.save_tests))
        # An edit to a committed file of given tests is the patch's doing, and must be seen.
        untracked = (x for x in map(Path, ours) if not tree.holds(before, x))
        return tree.diff(before, after, filter(None, (arguments.issue, arguments.run, *untracked)))


def _staged(base: str | None) -> Span:
    start, end = (os.environ.get(f"PRE_COMMIT_{side}_REF") for side in ("FROM", "TO"))
    if start and end:
        return Span(base or _fork_point(start, end), end, "the commits that pre-commit names")
    is_commit_gate = os.environ.get("PRE_COMMIT") and base is None
    if is_commit_gate and git_path(Path.cwd(), "--git-path", "MERGE_HEAD").exists():
        # What is staged is then other people's work, for which the one who merges does not answer.
        return Span("HEAD", "HEAD", "a merge, which is not judged")
    return Span(base or "HEAD", source="the staged change")


def _pull_request(base: str | None) -> tuple[Span, str]:
    """Its commits and its description, from the event that GitHub Actions saves for a job."""
    event = os.environ.get("GITHUB_EVENT_PATH")
    request = read_json(Path(event), _GitHubEvent).pull_request if event else None
    if request is None:
        if base is None:
            raise InputError("this is no GitHub Actions job for a pull request; give --base REV")
        return Span(base, "HEAD", f"the commits since {base}"), ""
    if base is None:
        # GitHub checks out a trial merge, whose first parent may be newer than the event's base.
        parents = git(Path.cwd(), "rev-parse", "HEAD^@").split()
        is_trial = request.head is not None and parents[1:] == [request.head.sha]
        base = parents[0] if is_trial else _fork_point(request.base.sha, "HEAD")
    description = f"{request.title}\n\n{request.body or ''}".strip()
    return Span(base, "HEAD", "the pull request"), description


def _fork_point(*revisions: str) -> str:
    try:
        commits = [resolve_commit(Path.cwd(), revision) for revision in revisions]
        return git(Path.cwd(), "merge-base", *commits).strip()
    except GitError:
        raise InputError(
            f"the checkout does not show where {' and '.join(revisions)} part; "
            "fetch the whole history (in actions/checkout, fetch-depth: 0)"
        ) from None


def _is_same_work(in_tree: str, recorded: str | None) -> bool:
    """A run may be judged in some other repository, whose changes are not the agent's."""
    # By name alone, since the agent may have worked from another folder.
    here, there = (
        {change.path.rpartition("/")[2] for change in parse_patch(patch).files}
        for patch in (in_tree, recorded)
    )
    return bool(here & there if there else here)
