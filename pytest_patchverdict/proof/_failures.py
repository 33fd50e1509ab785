"""Tells a failure of the code from one of its surroundings, and finds where it happened."""

import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from pytest_patchverdict.patch import parses
from pytest_patchverdict.proof._tree import Tree
from pytest_patchverdict.proof._types import (
    LOAD_CAUSES,
    Cause,
    JobResult,
    TestResult,
    file_of,
    name_of,
)
from pytest_patchverdict.proof.runners._runner import COLOUR, Runner

OFFLINE = re.compile(
    r"^\w*Connect(?:ion)?Error|URLError|gaierror|ProxyError|ENOTFOUND|EAI_AGAIN|ECONNREFUSED"
    r"|ENETUNREACH|[Nn]etwork is unreachable|[Cc]onnection refused|in name resolution"
    r"|no such host|dial (?:tcp|udp)|failed to lookup address|could not connect to server"
)
_LACKING = re.compile(
    r"fixture '\w+' not found|PackageNotFoundError|DistributionNotFound|No package metadata"
    r"|^MemoryError|Read-only file system|EROFS|File too large|No space left|not a git repository"
    r"|setuptools.scm was unable|: (?:command )?not found\b|executable file not found"
    r"|spawn \S+ ENOENT|async def functions are not natively supported"
    r"|environment variable.{0,40} (?:is )?not (?:set|found)|Set the \w+ environment variable"
)
# What a build tool says, wherever in its output, when it cannot get a dependency or a toolchain.
_NOT_BUILDABLE = re.compile(
    r"GOPROXY=off|missing go\.sum entry|no required module provides|updates to go\.mod needed"
    r"|requires go >=|module requires Go|inconsistent vendoring|no matching package named"
    r"|--offline was specified|offline mode|failed to download|failed to select a version"
    r"|toolchain '.*' is not installed|could not download|requires rustc|linker `.*` not found"
    r"|failed to load source for dependency|failed to unpack package|C compiler .* not found"
)
_MISSING_MODULE = re.compile(
    r"No module named '(\w+)[.']"
    r"|(?:Cannot find (?:module|package)|Failed to (?:load url|resolve import))"
    r""" ['"]?([^'"\s]+)"""
)
_PLACE = re.compile(r"""([^\s"'(),:]+\.\w+)(?:", line |:)(\d+)""")
_MAX_ERROR = 300
_MAX_DETAIL = 4000
_MAX_FRAMES = 20


def classified(
    name: str, test: TestResult, clean: Callable[[str], str], runner: Runner, tree: Tree
) -> TestResult:
    """The result as it is kept: clean, short, and unknown where the environment is at fault."""
    if not (test.error or test.detail or test.output):
        return test
    error, detail = (clean(COLOUR.sub("", text)) for text in (test.error, test.detail))
    status, cause = test.status, test.cause
    if status == "failed" and _is_environment(test, error, detail, runner, tree):
        status, cause = "unknown", "environment"
    if cause == "syntax" and name_of(name) and not name.endswith(".py::parses"):
        cause = _second_opinion(name, tree)
        status = "unknown" if cause != "syntax" and name_of(name) == "parses" else status
    frames = list(_frames(detail, posixpath.dirname(file_of(name)), runner, tree))
    if not file_of(name).endswith((".py", ".go")):
        frames.reverse()
    is_traceback = detail.startswith("Traceback") or file_of(name).endswith(".py")
    detail = detail[-_MAX_DETAIL:] if is_traceback else detail[:_MAX_DETAIL]
    kept = tuple(frames[-_MAX_FRAMES:])
    return TestResult(status, cause, error[:_MAX_ERROR], detail, kept, clean(test.output))


def missing_package(error: str) -> str | None:
    found = _MISSING_MODULE.search(error)
    return found and (found[1] or found[2])


def _is_environment(test: TestResult, error: str, detail: str, runner: Runner, tree: Tree) -> bool:
    if test.cause == "environment" or OFFLINE.search(error):
        return True
    if test.cause in (*LOAD_CAUSES, "exception") and _NOT_BUILDABLE.search(detail):
        return True
    if test.cause in LOAD_CAUSES and re.search(r"(?:os\.py|os>):\d+: in __getitem__", detail):
        return True
    if package := missing_package(error):
        is_in_tree = any(
            f"/{package}/" in f"/{x}" or f"/{x}".endswith(f"/{package}.py") for x in tree
        )
        return not (runner.is_own_package(package) or (is_in_tree and "No module" in error))
    return test.cause != "assertion" and bool(_LACKING.search(error))


def _frames(detail: str, folder: str, runner: Runner, tree: Tree) -> Iterator[str]:
    for path, line in _PLACE.findall(detail[-50_000:]):
        places = (path, runner.path(path), posixpath.normpath(posixpath.join(folder, path)))
        if found := next((place for place in places if place in tree), None):
            yield f"{found}:{line}"


def _second_opinion(name: str, tree: Tree) -> Cause:
    """A compiler may mean another file, and a project may allow more syntax than Node does."""
    return "syntax" if parses(file_of(name), tree.text(file_of(name))) is False else "load"


class LoadVerdict(NamedTuple):
    failure: str | None  # of a file that the patch broke
    is_syntax: bool
    doubt: str | None  # why some file could not be tried
    lacks_package: bool  # a file that loaded now wants what the environment does not have
    new_failure: str | None  # of a file that the patch adds
    loaded: bool  # and did not merely parse


def load_verdict(before: JobResult, after: JobResult) -> LoadVerdict:
    """From a `loads` job on the base commit and on the patch."""
    broken, doubts, lacks_package, new_failure = [], [after.problem], False, None
    for name, test in after.tests.items():
        if test.status == "passed" or name_of(name).startswith("uses "):
            continue
        # A compiler names the file at fault itself, and it may be another.
        is_placed = re.search(r"\.(?:go|rs):\d", test.error)
        was = before.of(name).status
        said = test.error if is_placed else f"{file_of(name)}: {test.error}"
        # A new file may fail to load for the environment's sake, and none can tell. A new script
        # at the top is no part of the project.
        is_new = file_of(name) not in map(file_of, before.tests) and not before.problem
        is_bad_new = is_new and test.cause == "syntax" and "/" in file_of(name)
        if test.status == "failed" and (was == "passed" or is_bad_new):
            broken.append((test.cause != "syntax", said))
        else:
            doubts.append(said if was != "failed" else f"{said}, as at the base commit")
            lacks_package |= test.cause == "environment" and (was == "passed" or is_new)
            new_failure = new_failure or (said if is_new and test.status == "failed" else None)
    is_other, failure = min(broken, default=(True, None))
    loaded = any(name_of(name) == "loads" for name in after.having("passed"))
    doubt = next(filter(None, doubts), None)
    return LoadVerdict(failure, not is_other, doubt, lacks_package, new_failure, loaded)


def listed(names: Sequence[str], most: int = 5) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
