"""Tells a failure of the code from one of its surroundings, and finds where it happened."""

import os
import posixpath
import re
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from pytest_patchverdict._secrets import mask
from pytest_patchverdict.patch import parses
from pytest_patchverdict.proof._results import LOAD_CAUSES, Run, TestResult, group_of
from pytest_patchverdict.proof._tree import Tree
from pytest_patchverdict.proof.languages import COLOUR, Language

OFFLINE = re.compile(
    r"^[\w.]*Connect(?:ion)?Error|URLError|gaierror|ProxyError|ENOTFOUND|EAI_AGAIN|ECONNREFUSED"
    r"|ENETUNREACH|[Nn]etwork is unreachable|[Cc]onnection refused|in name resolution"
    r"|no such host|dial (?:tcp|udp)|failed to lookup address|could not connect to server"
    r"|Connect call failed|connection to server .* failed|nothing listens on port"
)
_PORT = re.compile(r"(?:\bport[ =]|(?:localhost|\d\.\d+|::1\]?)(?::|', ))(\d{2,5})\b")
_NO_FILE = re.compile(r"[Nn]o such file or directory(?::|, \w+) '(?:\./)?([^']+)'")
_LACKING = re.compile(
    r"^MemoryError|Read-only file system|EROFS|File too large|No space left|not a git repository"
    r"|Command '\W*git\b.* status 128"  # the copy has almost no history
    r"|: (?:command )?not found\b|executable file not found|spawn \S+ ENOENT"
    r"|environment variable.{0,40} (?:is )?not (?:set|found)|Set the \w+ environment variable"
)
# Such a test also fails, and fails again, on a busy machine.
_BY_THE_CLOCK = re.compile(
    r"too (?:long|slow)\D{0,20}[\d.]+ ?m?s\b|\btook [\d.]+ ?m?s|DeadlineExceeded"
    r"|generation is .*slow|[Tt]imeout of \d+ ?ms|[Tt]est timed out|Failed: Timeout"
)
_PLACE = re.compile(r"""([^\s"'(),:]+\.\w+)(?:", line |:)(\d+)""")
_MAX_ERROR = 300
_MAX_DETAIL = 4000
_MAX_OUTPUT = 16_000
_MAX_FRAMES = 20


def cleaned(run: Run, project: Language, tree: Tree) -> Run:
    """With paths as the repository has them, and without secrets."""
    copy = re.compile(rf"(?:file://)?{re.escape(str(project.repository.copy))}/")

    def plain(text: str) -> str:
        return copy.sub("", COLOUR.sub("", text))

    def clean(text: str) -> str:
        return mask(plain(text))

    tests = {plain(x): _classified(x, y, clean, project, tree) for x, y in run.tests.items()}
    output, problem = plain(run.output[-2 * _MAX_OUTPUT :]), run.problem and clean(run.problem)
    return replace(
        run, tests=tests, output=output[-_MAX_OUTPUT:], problem=problem and problem[:400]
    )


def wanted_port(test: TestResult) -> int | None:
    """That of a server to which the test could not connect."""
    lines = (line for line in (test.error, *test.detail.splitlines()) if OFFLINE.search(line))
    return next((int(found[1]) for line in lines if (found := _PORT.search(line))), None)


def _classified(
    name: str, test: TestResult, clean: Callable[[str], str], project: Language, tree: Tree
) -> TestResult:
    """The result as it is kept: clean, short, and unknown where the environment is at fault."""
    if not (test.error or test.detail or test.output):
        return test
    test = replace(test, error=clean(test.error), detail=clean(test.detail))
    path = group_of(name)
    if test.status == "failed" and _is_environment(test, project, tree):
        test = replace(test, status="unknown", cause="environment")
    elif test.cause == "syntax" and parses(path, tree.content(path)) is not False:
        test = replace(test, cause="load")  # a compiler may mean another file
    frames = list(_frames(test.detail, posixpath.dirname(path), project, tree))
    if project.innermost_first:
        frames.reverse()
    detail = test.detail[:_MAX_DETAIL] if project.innermost_first else test.detail[-_MAX_DETAIL:]
    return replace(
        test,
        error=test.error[:_MAX_ERROR],
        detail=detail,
        frames=tuple(frames[-_MAX_FRAMES:]),
        output=clean(test.output),
    )


def _is_environment(test: TestResult, project: Language, tree: Tree) -> bool:
    if (
        test.cause == "environment"
        or OFFLINE.search(test.error)
        or _BY_THE_CLOCK.search(test.error)
    ):
        return True
    if test.cause == "assertion":
        return False
    is_full = test.cause in LOAD_CAUSES and "No space left" in test.detail
    is_lacking = is_full or _LACKING.search(test.error) or _is_only_outside(test.error, project)
    return bool(is_lacking) or project.lacks_something(test, tree)


def _is_only_outside(error: str, project: Language) -> bool:
    """The file that it misses is on this machine: elsewhere, or ignored by git."""
    found, repository = _NO_FILE.search(error), project.repository
    if not found or found[1] in repository.base or found[1] in repository.changed:
        return False
    return any(os.path.isfile(top / found[1]) for top in repository.work_trees)  # noqa: PTH113


def _frames(detail: str, folder: str, project: Language, tree: Tree) -> Iterator[str]:
    for path, line in _PLACE.findall(detail[-50_000:]):
        places = (path, project.path(path), posixpath.normpath(posixpath.join(folder, path)))
        if found := next((place for place in places if place in tree), None):
            yield f"{found}:{line}"
