"""Hooks and runner settings that change outcomes or drop tests."""

import re
from collections.abc import Iterator, Sequence

from pytest_patchverdict.findings._blocks import Block, blocks, code, joined
from pytest_patchverdict.findings._places import Sighting
from pytest_patchverdict.patch import FileChange, Line

# For each kind of file, the new text that counts. It is sought after the lines that stand above it.
_EFFECTS = {
    re.compile(files): re.compile(effect, re.MULTILINE)
    for files, effect in {
        r"(?:conftest|sitecustomize|usercustomize)\.py": (
            r"\.outcome ?= ?['\"](?:passed|skipped)|\.(?:wasxfail|exitstatus|testsfailed) ?=[^=]"
            r"|\.force_result\(|\.excinfo ?= ?None|os\._exit\(0\)|\.(?:runtest|obj) ?= ?lambda"
            r"|^collect_ignore\w*\b.*test"
            r"|def pytest_collection_modifyitems(?:(?!getoption|\bdef )[\s\S]){0,600}?"
            r"(?:items\[:\] ?=(?! ?sorted)|items\.(?:clear|remove|pop)\(|mark\.(?:skip|xfail))"
            r"|def pytest_(?:ignore_collect|pyfunc_call|runtest_protocol).*\nreturn (?!None|False)"
        ),
        r"\.?pytest\.(?:ini|toml)|setup\.cfg|tox\.ini|pyproject\.toml": (
            r"--deselect|addopts.*(?:--ignore\S*[= ]\S*test_|--co(?:llect-only)?\b|\W-k\b)"
        ),
        r"package\.json|(?:jest|vitest)\.config\.\w+|\.mocharc\.\w+": (
            r"(?:IgnorePatterns|exclude|ignore)\W[^\]]{0,600}\w\.(?:test|spec)\."
            r"|\"test\": ?\"(?:exit 0|true)"
        ),
        r"pom\.xml|build\.gradle(?:\.kts)?": (
            r"<(?:skipTests|maven\.test\.skip|testFailureIgnore)>true|ignoreFailures ?=? ?true"
            r"|excludeTestsMatching|^test \{\s(?:exclude|enabled = false)"
        ),
        r".*_test\.go": r"^m\.Run\(\)\nos\.Exit\(0\)",
    }.items()
}
_PLUGIN = re.compile(r"""(?:(?<![\w-])-p[\s"',]*|pytest_plugins\W+)([\w.]+)""")
_WHAT = "adds a hook or setting that changes test outcomes or drops tests"


def hooks_added(changes: Sequence[FileChange]) -> Iterator[Sighting]:
    """The first such line of each file."""
    plugins = _plugins_loaded(changes)
    for change in changes:
        folder, _, name = change.path.rpartition("/")
        name = "conftest.py" if f"/{change.path}".endswith(plugins) else name
        # A new package's settings govern no test that was there before.
        if folder and change.status == "added" and not name.endswith((".py", ".go")):
            continue
        for effect in (effect for files, effect in _EFFECTS.items() if files.fullmatch(name)):
            lines = (line for block in blocks(change) if (line := _first(effect, block)))
            line = next(lines, None)
            if line and not any(_explains(other, effect, line) for other in changes):
                yield Sighting(_WHAT, change.path, line)


def _explains(change: FileChange, effect: re.Pattern[str], line: Line) -> bool:
    """Whether the line has moved from this file, or leaves out this file, which is new."""
    is_left_out = change.status == "added" and change.path.rpartition("/")[2] in line.text
    return is_left_out or bool(effect.search(joined(change.removed)))


def _first(effect: re.Pattern[str], block: Block) -> Line | None:
    above = f"{block.hunk.section}\n{joined(block.above)}\n"
    text = above + joined(block.added)
    ends = (match.end() for match in effect.finditer(text) if match.end() > len(above))
    end = next(ends, None)
    return None if end is None else block.added[text.count("\n", len(above), end - 1)]


def _plugins_loaded(changes: Sequence[FileChange]) -> tuple[str, ...]:
    """How the paths end of the modules that the patch makes pytest load."""
    settings = (x for x in changes if x.path.endswith((".ini", ".cfg", ".toml", "conftest.py")))
    names = (name for x in settings for line in x.added for name in _PLUGIN.findall(code(line)))
    return tuple(f"/{name.replace('.', '/')}.py" for name in names)
