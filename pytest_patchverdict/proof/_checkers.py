"""Runs the project's own type checkers and linters, and keeps the errors that the patch brings."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from fnmatch import fnmatch

from pytest_patchverdict.proof._change import Change
from pytest_patchverdict.proof._observations import CheckerRun, Place
from pytest_patchverdict.proof._results import SetupError
from pytest_patchverdict.proof._tree import Edits
from pytest_patchverdict.proof._workspace import Workspace
from pytest_patchverdict.proof.languages import COLOUR, Checker, Language, Output, error_line
from pytest_patchverdict.proof.sandboxes import TIMED_OUT, SandboxError

_Error = tuple[Place | None, str]

_DIAGNOSTIC = re.compile(
    r"^\s*(?:\w+: )?([^\s:()]+\.\w+)[:(](\d+)(?:[:,]\d+)*\)?:? *-? *(.+)", re.M
)
_ASIDE = re.compile(r"(?:note|help|information)\b")


def run_checkers(workspace: Workspace, change: Change, seconds: float) -> Iterator[CheckerRun]:
    for project, checker in workspace.projects.checkers(change.tree, list(change.edits)):
        workspace.progress(f"Running {checker.name}")
        try:
            yield _run(workspace, change, project, checker, seconds)
        except (SetupError, SandboxError, OSError) as error:
            yield CheckerRun(name=checker.name, problem=str(error))


def _run(
    workspace: Workspace, change: Change, project: Language, checker: Checker, seconds: float
) -> CheckerRun:
    """Under the base commit's settings. The base commit is checked only if there are errors."""

    def check(edits: Edits) -> tuple[Output, list[_Error]]:
        tree = change.base.edited(edits)
        files = [project.local(path) for path in checker.files if path in tree]
        if checker.files and not files:
            return Output(0, ""), []
        output = workspace.command(
            edits, project, [*checker.words, *files], seconds, checker.access
        )
        return output, list(_errors(checker.lines(output.output), project)) if output.status else []

    def is_setting(path: str) -> bool:
        return any(fnmatch(posixpath.basename(path), pattern) for pattern in checker.settings)

    is_named = bool(workspace.settings.check_command)
    kept = {x: y for x, y in change.edits.items() if x not in change.scratch and not is_setting(x)}
    after, errors = check(kept)
    if not after.status and not after.limit:
        return CheckerRun(name=checker.name)
    before, old = (after, errors) if after.limit else check({})
    if limit := after.limit or before.limit:
        return CheckerRun(
            name=checker.name, problem=limit, is_needed=is_named or limit == TIMED_OUT
        )
    if before.status and not old:
        return CheckerRun(name=checker.name, problem=error_line(before.output), is_needed=is_named)
    errors = errors or [(None, error_line(after.output))]
    return CheckerRun(name=checker.name, new_errors=_new(old, errors, change))


def _errors(output: str, project: Language) -> Iterator[_Error]:
    output = COLOUR.sub("", output).replace(f"{project.repository.copy}/", "/")
    for path, line, message in _DIAGNOSTIC.findall(output):
        if not _ASIDE.match(message):
            place = Place(path[1:] if path.startswith("/") else project.path(path), int(line))
            yield place, message.strip()


def _new(old: list[_Error], errors: list[_Error], change: Change) -> list[_Error]:
    """Lines move and files are renamed, so errors are matched by their words."""

    def key(error: _Error) -> tuple[str, str]:
        path = error[0].path if error[0] else ""
        is_kept = path in change.base and path in change.tree
        return path if is_kept else "", re.sub(r"\d+", "", error[1])

    extra = Counter(map(key, errors)) - Counter(map(key, old))
    return [error for error in errors if key(error) in extra]
