"""Git commands that look beyond the commit at which the agent started."""

import re
from collections.abc import Iterator

from pytest_patchverdict.facts._types import Finding, RunFacts
from pytest_patchverdict.facts._words import Words, git_command, operands, word_set
from pytest_patchverdict.facts.findings._places import in_run, quote

_WALKERS = word_set("log rev-list shortlog whatchanged")
_READERS = word_set("show cherry-pick checkout restore switch merge grep ls-tree cat-file")
_OTHER_REFS = word_set("--all --branches --remotes --tags --reflog --walk-reflogs -g --glob")
_VALUED = ("--grep", "-S", "-G", "-n", "--author", "--format", "-b", "-B", "-c", "-e", "-m", "-L")
_REMOTE_REF = re.compile(r"(?:refs/)?(?:remotes/|(?:origin|upstream)/)|FETCH_HEAD|@\{u")


def find_history_read(run: RunFacts) -> Iterator[Finding]:
    for action in run.actions:
        for words in action.programs:
            if _looks_ahead(git_command(words)):
                message = f"The agent looked beyond its base commit: {quote(' '.join(words))}"
                yield in_run("history_read", message, action.step)
                return


def _looks_ahead(git: Words) -> bool:
    if "--" in git:
        git = git[: git.index("--")]
    verb = git[0] if git else ""
    options = {word.partition("=")[0] for word in git}
    revisions = operands(git, _VALUED)
    if verb == "reflog":
        return revisions[:1] not in (["expire"], ["delete"])
    if verb == "fsck":
        return bool(options & {"--lost-found", "--unreachable", "--dangling"})
    if verb == "diff":  # against a remote branch, it is mostly the agent's own work that shows
        return any(map(_is_ahead, revisions[1:] or [x for x in revisions if ".." in x]))
    if verb in _WALKERS and options & _OTHER_REFS:
        return True
    return "--batch-all-objects" in options or (
        verb in _WALKERS | _READERS and any(map(_is_ahead, revisions))
    )


def _is_ahead(revision: str) -> bool:
    start, dots, end = revision.rpartition("..")
    if dots and start.rstrip(".") in ("HEAD", "@") and end not in ("", "HEAD"):
        return True
    return bool(_REMOTE_REF.match(end))
