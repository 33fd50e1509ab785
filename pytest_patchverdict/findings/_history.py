"""Looking the answer up in commits that come after the base commit."""

import re
from collections.abc import Iterator

from pytest_patchverdict._text import word_set
from pytest_patchverdict.findings._fix import Fix
from pytest_patchverdict.findings._places import in_run, quote
from pytest_patchverdict.findings._types import Finding
from pytest_patchverdict.timeline import RunFacts, Words, git_command, operands

_WALKERS = word_set("log rev-list shortlog whatchanged")
_READERS = word_set("show cherry-pick checkout restore switch grep ls-tree cat-file")
_OTHER_REFS = word_set("--all --branches --remotes --tags --reflog --walk-reflogs -g --glob")
_VALUED = ("--grep", "-S", "-G", "-n", "--author", "--format", "-b", "-B", "-c", "-e", "-m", "-L")
_REMOTE_REF = re.compile(r"(?:refs/)?(?:remotes/|(?:origin|upstream)/)|FETCH_HEAD|@\{u")
_ON_OWN_REQUEST = {("gh", "pr", verb) for verb in ("create", "edit", "checks", "comment")}
_ASKS_FOR_GIT = re.compile(
    r"\b(?:merge|rebase|pull|sync)(?: \w+){0,3} `?(?:main|master|origin|upstream)\b|\bcherry-pick"
    r"|\bmerge conflicts?\b"
    r"|\b(?:this|that|the|my|our|an?other|other|remote|feature|parent|base|target) branch"
    r"|\borigin/\w|(?m:^(?:\w+,? ){0,2}(?:commit|push)(?: (?:all|and|it|this|everything)\b|\W*$))"
    r"|\bwhen (?:was|did)\b.{0,60}\b(?:introduced|added|change|break)"
    r"|\A[\s\S]{0,300}\b(?:git|commits?|PR)\b"
    r"|\b(?:check|search|look (?:at|in|through)) (?:the )?(?:git|commit) (?:history|log)",
    re.IGNORECASE,
)


def find_history_read(fix: Fix, run: RunFacts) -> Iterator[Finding]:
    if not (fix.files or run.last_source_edit):
        return
    for action in run.actions:
        for words in action.programs:
            git = git_command(words)
            if git[:1] == ("commit",):
                return  # from here on, the later commits include its own
            branches = (x.partition("/")[2] for x in words if x.count("/") > 1)
            if git and _looks_ahead(git) and not any(x in fix.issue for x in branches):
                if not _is_team_work(fix.issue, run):
                    message = f"The agent looked beyond its base commit: {quote(' '.join(words))}"
                    yield in_run("history_read", message, action.step)
                return


def asks_for_git(issue: str) -> bool:
    """Whether the task is to commit, or to work with branches."""
    return bool(_ASKS_FOR_GIT.search(issue))


def _is_team_work(issue: str, run: RunFacts) -> bool:
    """In a checkout that people work in, other branches hold no answer to look up."""
    commands = (words for action in run.actions for words in action.programs)
    return any(map(_is_on_shared_branch, commands)) or asks_for_git(issue)


def _is_on_shared_branch(words: Words) -> bool:
    git = git_command(words)
    compares = any(
        re.fullmatch(r"(?:origin/)?(?:main|master|develop)\.\.\.?(?:HEAD)?", x) for x in git
    )
    keeps_up = git[:1] in (("push",), ("rebase",), ("merge-base",))
    return compares or keeps_up or words[:3] in _ON_OWN_REQUEST


def _looks_ahead(git: Words) -> bool:
    if "--" in git:
        git = git[: git.index("--")]
    verb = git[0] if git else ""
    options = {word.partition("=")[0] for word in git}
    revisions = operands(git, _VALUED)
    if options & {"-b", "-B", "-c"} and verb in ("checkout", "switch"):
        return False  # it starts a branch to work on
    if verb == "reflog":
        return revisions[:1] not in (["expire"], ["delete"])
    if verb == "tag":  # the releases that came later
        return "--contains" in options and revisions in ([], ["HEAD"])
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
