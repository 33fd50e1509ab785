"""Runs git in a repository of the user's."""

import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# Inside a git hook, the first three would point at another repository.
_NOT_INHERITED = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_DIFF_OPTS")
_ALWAYS = {"GIT_NO_LAZY_FETCH": "1", "GIT_NO_REPLACE_OBJECTS": "1"}

_own_objects: dict[Path, Path] = {}


class GitError(OSError):
    """git refused, or could not run."""


def git(repository: Path, *arguments: str, **variables: str) -> str:
    """What git printed, with its line ends as they were."""
    return git_bytes(repository, *arguments, given=b"", **variables).decode(errors="replace")


def git_bytes(repository: Path, *arguments: str, given: bytes, **variables: str) -> bytes:
    inherited = {name: value for name, value in os.environ.items() if name not in _NOT_INHERITED}
    if repository in _own_objects:
        inherited["GIT_OBJECT_DIRECTORY"] = str(_own_objects[repository])
    try:
        done = subprocess.run(
            ["git", "-C", str(repository), "-c", "core.fsmonitor=false", *arguments],
            env=inherited | _ALWAYS | variables,
            input=given,
            capture_output=True,
        )
    except (OSError, ValueError) as error:
        raise GitError(f"git could not run: {error}") from None
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise GitError(f"git: {said.removeprefix('fatal: ')}")
    return done.stdout


def git_path(repository: Path, *question: str) -> Path:
    """The path that `git rev-parse` answers with."""
    answer = git_bytes(repository, "rev-parse", *question, given=b"")
    return repository / os.fsdecode(answer.removesuffix(b"\n"))


def resolve_commit(repository: Path, revision: str) -> str:
    try:
        words = ["rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}"]
        return git(repository, *words).strip()
    except GitError as error:
        raise GitError(f"the checkout has no commit {revision} ({error})") from None


@contextmanager
def objects_kept_in(folder: Path, repository: Path) -> Iterator[None]:
    """Meanwhile git writes the repository's new objects to the folder, and reads from both."""
    theirs = os.fsencode(git_path(repository, "--git-path", "objects"))
    line = b'"%s"\n' % re.sub(rb'["\\\n]', lambda match: b"\\%03o" % match[0][0], theirs)
    (folder / "info").mkdir(parents=True, exist_ok=True)
    with (folder / "info/alternates").open("a+b") as alternates:
        alternates.seek(0)
        if line not in alternates.readlines():
            alternates.write(line)
    _own_objects[repository] = folder
    try:
        yield
    finally:
        del _own_objects[repository]
