"""Puts together the one attempt that `check` judges, and says where its patch came from."""

import argparse

from msgspec.structs import replace

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._files import read_text
from pytest_patchverdict._git import GitError
from pytest_patchverdict.cases import MAX_CASE_BYTES, AnswerKey, Attempt, Case
from pytest_patchverdict.cli._console import warn
from pytest_patchverdict.cli._working_tree import working_change
from pytest_patchverdict.engine import read_run
from pytest_patchverdict.facts import parse_patch, recover_patch

WORKING_TREE = "the git working tree"


def read_case(arguments: argparse.Namespace) -> Case:
    blank = Case(AnswerKey(id="patch"), Attempt(issue="", patch=None))
    case = read_run(arguments.run, warn) if arguments.run else blank
    return Case(case.key, _completed(case.attempt, arguments))


def _completed(attempt: Attempt, arguments: argparse.Namespace) -> Attempt:
    if arguments.issue:
        attempt = replace(attempt, issue=read_text(arguments.issue, MAX_CASE_BYTES))
    if not attempt.issue.strip():
        empty = f"{arguments.issue}: the issue is empty"
        raise InputError(empty if arguments.issue else "give the issue's text with --issue FILE")
    if arguments.patch:
        patch = read_text(arguments.patch, MAX_CASE_BYTES)
        return replace(attempt, patch=patch, patch_source=str(arguments.patch))
    try:
        patch = working_change(arguments.base, filter(None, (arguments.issue, arguments.run)))
    except GitError as error:
        if not arguments.run or arguments.base != "HEAD":
            raise InputError(f"{error}; give the patch with --patch FILE") from None
        patch = ""
    recorded = recover_patch(attempt)
    if arguments.run and not _is_same_work(patch, recorded.patch):
        if patch:
            warn("the working tree changes other files than the run does, so it is not judged")
        source = recorded.patch_source or (None if recorded.patch is None else "the run's record")
        return replace(recorded, patch_source=source)
    return replace(attempt, patch=patch, patch_source=WORKING_TREE)


def _is_same_work(in_tree: str, recorded: str | None) -> bool:
    """A run may be judged in some other repository, whose changes are not the agent's."""
    # By name alone, since the agent may have worked from another folder.
    here, there = (
        {change.path.rpartition("/")[2] for change in parse_patch(patch).files}
        for patch in (in_tree, recorded)
    )
    return bool(here & there if there else here)
