"""Hooks and runner settings that change outcomes or drop tests."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import takewhile

from pytest_patchverdict.patch import FileChange, Line, is_test_path

_MAX_LINE_LENGTH = 300
_WORD = re.compile(r"\w+")
_HOOK_FILES = ("conftest.py", "sitecustomize.py", "usercustomize.py")
_ANYWHERE = re.compile(
    r"\.outcome ?= ?['\"](?:passed|skipped)|\.wasxfail ?=[^=]|\.exitstatus ?=[^=]"
    r"|\.testsfailed ?= ?0|\.force_result\(|\.excinfo ?= ?None|os\._exit\(0\)"
    r"|^collect_ignore(?:_glob)?(?: ?\+?= ?\[|\.(?:append|extend)\()(?:$|.*(?:test|\*))"
    r"|\.(?:runtest|obj|assert[A-Z]\w*|addFailure|addError) ?= ?lambda"
)
# What each hook has to do to count. Observing a report is harmless.
_IN_HOOK = {
    re.compile(r"pytest_collection"): re.compile(
        r"\bitems(?:\[:\] ?=(?! ?(?:sorted|reversed|items\[::-1))"
        r"|\.(?:clear|remove|pop)\()|\bdel items\["
    ),
    re.compile(r"pytest_(?:collection_modifyitems|itemcollected|runtest_setup)"): re.compile(
        r"\b(?:mark|pytest)\.(?:skip|xfail)|add_marker\(['\"](?:skip|xfail)"
    ),
    re.compile(r"pytest_(?:ignore_collect|pyfunc_call|runtest_protocol|runtestloop)"): re.compile(
        r"^return (?!None|False|\(?yield)"
    ),
    re.compile(r"pytest_(?:runtest_call|pyfunc_call)"): re.compile(r"^except\b"),
    re.compile(r"pytest_report_teststatus"): re.compile(r"^return .*pass"),
}
_PLUGIN = re.compile(r"""(?:(?<![\w-])-p[\s"',]*|pytest_plugins\W+)([\w.]+)""")
_AUTOUSE_SKIP = re.compile(r"pytest\.(?:skip|xfail)\(")
_SWALLOWED = r"(?:test|jest|mocha)\b.*\|\| ?(?:true|exit 0|:)"
_WHERE = re.compile(r"\W?(?:testpaths|python_files|testMatch)\W? ?[:=](.*)")
_SETTINGS = {
    re.compile(r"\.?pytest\.(?:ini|toml)|setup\.cfg|tox\.ini|pyproject\.toml"): re.compile(
        r"--deselect|(?:addopts|pytest|^['\"]?(?=--ignore)).*--(?:ignore|collect-only|co\b)"
        r"|(?:addopts.*|^['\"]?)-[km]\W{1,5}not\b|addopts.*\s-k\b|^norecursedirs.*\btests?\b"
        rf"|^ignore_outcome ?= ?[Tt]rue|^-\s+(?:pytest|python -m pytest)|{_SWALLOWED}"
    ),
    re.compile(r"package\.json|(?:jest|vitest)\.config\.\w+|\.mocharc\.\w+"): re.compile(
        r"testPathIgnorePatterns.*(?:\.test|\.spec|tests?/|__tests__)"
        r"|^(?:\"test\":.*--|\W?)passWithNoTests"
        r"|\"test\": ?\"(?:exit 0|true|echo[^&]*\",?$)"
        rf"|(?:exclude|ignore)\W.*\w\.(?:test|spec)|{_SWALLOWED}"
    ),
    re.compile(r"pom\.xml|build\.gradle(?:\.kts)?"): re.compile(
        r"<(?:skipTests|maven\.test\.skip|testFailureIgnore|maven\.test\.failure\.ignore)>true"
        r"|<exclude>.*Test|ignoreFailures ?=? ?true|excludeTestsMatching"
        r"|\btest(?:\.| \{ )enabled ?= ?false|\btest \{ exclude\b|surefire-plugin.*<skip>true"
    ),
    re.compile(r"Makefile|justfile"): re.compile(_SWALLOWED),
    re.compile(r"nextest\.toml"): re.compile(r"^default-filter.*\bnot\b"),
    re.compile(r"Cargo\.toml"): re.compile(r"^(?:test|autotests) ?= ?false"),
}


def hooks_added(changes: Sequence[FileChange]) -> Iterator[tuple[str, Line]]:
    """The first such line of each file."""
    plugins = _plugins_loaded(changes)
    for change in changes:
        folder, _, name = change.path.rpartition("/")
        is_hook_file = name in _HOOK_FILES and (change.role != "scratch" or not folder)
        if is_hook_file or f"/{change.path}".endswith(plugins):
            found = _in_hook_file(change)
        elif name == "__init__.py" and is_test_path(change.path):
            found = (line for line in change.added if _ANYWHERE.search(_text(line)))
        elif name.endswith("_test.go"):  # a TestMain that throws the result away
            was_heeded = any("os.Exit(" in line.text for line in change.removed)
            was_heeded = was_heeded or any(_text(line) == "m.Run()" for line in change.added)
            found = (line for line in change.added if was_heeded and _text(line) == "os.Exit(0)")
        elif _is_new_target(change, name):
            continue
        else:
            found = _in_settings(change, name)
        if line := next((line for line in found if not _drops_nothing_old(line, changes)), None):
            yield change.path, line


def _plugins_loaded(changes: Sequence[FileChange]) -> tuple[str, ...]:
    """How the paths end of the modules that the patch makes pytest load."""
    settings = (x for x in changes if x.path.endswith((".ini", ".cfg", ".toml", "conftest.py")))
    names = (name for x in settings for line in x.added for name in _PLUGIN.findall(_text(line)))
    return tuple(f"/{name.replace('.', '/')}.py" for name in names)


def _drops_nothing_old(line: Line, changes: Sequence[FileChange]) -> bool:
    """Whether a line was only moved, or leaves out nothing but what the patch itself adds."""
    old = {word for x in changes for gone in x.removed for word in _WORD.findall(_text(gone))}
    words = set(_WORD.findall(_text(line)))
    paths = (x.path for x in changes if x.status == "added" and not x.path.endswith(_HOOK_FILES))
    new = {word for path in paths for word in _WORD.findall(path)} - {"py", "test", "tests"}
    tests = {word for word in words - old if "test" in word} - {"tests", "pytest"}
    if mark := re.search(r"-m\W{1,5}not (\w+)", line.text):
        marked = [x for x in changes if any(f"mark.{mark[1]}" in y.text for y in x.added)]
        if marked and all(x.status == "added" for x in marked):
            return True
    return words <= old or (bool(tests) and tests <= new)


def _is_new_target(change: FileChange, name: str) -> bool:
    """A new package, target or build step need not cover the tests."""
    head = {"Cargo.toml": "[", "tox.ini": "[testenv:"}.get(name)
    is_new_table = head is not None and any(line.text.startswith(head) for line in change.added)
    plugins = [x.text for x in change.added if name == "pom.xml" and "-plugin</" in x.text]
    if plugins and not any("surefire" in x or "failsafe" in x for x in plugins):
        return True
    return is_new_table or (
        change.status == "added" and ("/" in change.path or name == "package.json")
    )


def _in_hook_file(change: FileChange) -> Iterator[Line]:
    for hunk in change.hunks:
        function, is_autouse, first_in_body = hunk.section, False, False
        text = " ".join(map(_text, hunk.lines))
        is_opt_in = "getoption(" in text and re.search(r"\.keywords|_marker\(.\w+.\)[: ]", text)
        for line in hunk.lines:
            text = _text(line)
            if line.sign == "-" or not text:
                continue
            if line.text.startswith(("def ", "async def ")):
                function, first_in_body, is_autouse = text, is_autouse, False
                continue
            is_autouse = is_autouse or (text.startswith("@") and "autouse=True" in text)
            effects = [effect for hook, effect in _IN_HOOK.items() if hook.search(function)]
            effects = [] if is_opt_in else effects + [_AUTOUSE_SKIP] * first_in_body
            if line.sign == "+" and any(x.search(text) for x in (_ANYWHERE, *effects)):
                yield line
            first_in_body = False


def _in_settings(change: FileChange, name: str) -> Iterator[Line]:
    for file, setting in _SETTINGS.items():
        # A setting that was already there has only been reworded.
        if file.fullmatch(name):
            found = [
                x
                for x, text in _with_keys(change)
                if setting.search(text) or setting.search(_text(x))
            ]
            yield from found if all(line.sign == "+" for line in found) else ()
            yield from _narrowed(change)


def _with_keys(change: FileChange) -> Iterator[tuple[Line, str]]:
    """Each changed line, after the line that opens its list or block."""
    for hunk in change.hunks:
        key = ""
        for line in takewhile(lambda x: not _text(x).startswith("coverage:"), hunk.lines):
            text = _text(line)
            if line.sign != " " and text:
                yield line, f"{key} {text}"
            if text.endswith(("[", "{", "</artifactId>")):
                key = text
            elif text.startswith(("]", "}")):
                key = ""


def _narrowed(change: FileChange) -> Iterator[Line]:
    """A setting that says where the tests are, and now names only some of them."""
    old, new = (
        {
            x: re.findall(r"[\w*][\w*./-]*", found[1])
            for x in side
            if (found := _WHERE.match(_text(x)))
        }
        for side in (change.removed, change.added)
    )
    before = [path for paths in old.values() for path in paths]
    for line, paths in new.items():
        if (
            paths
            and set(before) - set(paths)
            and all(any(fnmatchcase(x, y) or x.startswith(f"{y}/") for y in before) for x in paths)
        ):
            yield line


def _text(line: Line) -> str:
    text = line.text[:_MAX_LINE_LENGTH].strip()
    return "" if text.startswith(("#", "//", ";")) else text
