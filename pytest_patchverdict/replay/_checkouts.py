"""Finds a case's repository, and reads it through git without changing it."""

import os
import re
from pathlib import Path

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._git import git
from pytest_patchverdict.arms import Checkout
from pytest_patchverdict.cases import AnswerKey

_REPOSITORY_NAME = re.compile(r"\w[\w.-]*")


class ReplayError(Exception):
    """Replay could not be set up, which says nothing about the patch."""


def find_checkout(folder: Path | None, key: AnswerKey) -> Checkout | str:
    """The case's repository and commit, or why there is none."""
    if folder is None:
        return "no folder of checkouts was given (--pv-checkouts)"
    if not folder.is_dir():
        raise InputError(f"{folder}: not a folder of checkouts")
    if not key.repo or not key.base_commit:
        return f"the case has no {'base_commit' if key.repo else 'repo'}"
    name = key.repo.replace("/", "__")
    if _REPOSITORY_NAME.fullmatch(name):
        for candidate in (folder / name, folder / f"{name}.git"):
            if (candidate / ".git").exists() or (candidate / "HEAD").is_file():
                return Checkout(candidate.resolve(), key.base_commit)
    return f"the folder of checkouts has no git repository named {name}"


def export(checkout: Checkout, destination: Path) -> None:
    """Write out the commit's files. `git archive` would drop those marked export-ignore."""
    destination.mkdir()
    index = destination.with_suffix(".index")
    options = ["-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false"]
    options += ["-c", "core.autocrlf=false"]
    options += ["-c", f"core.hooksPath={os.devnull}", f"--work-tree={destination}"]
    git(checkout.repository, *options, "read-tree", checkout.commit, GIT_INDEX_FILE=str(index))
    git(checkout.repository, *options, "checkout-index", "--all", GIT_INDEX_FILE=str(index))
