"""Tells source from tests and scratch files.

When in doubt a file is source: a patch without any source change is rejected outright.
"""

import re
from collections.abc import Iterable

from pytest_patchverdict._text import name_words, word_set
from pytest_patchverdict.patch._types import FileChange, Hunk, Line, PatchFacts, Role

CODE_SUFFIXES = word_set(
    "py pyi pyx pxd go rs java kt scala js jsx mjs cjs ts tsx mts cts vue svelte c h cc cpp hpp "
    "cxx hh hxx cs rb php swift sh"
)
_PROSE_SUFFIXES = word_set("md mdx markdown rst txt adoc")

_TEST_FOLDERS = word_set(
    "tests __tests__ __test__ __mocks__ __snapshots__ __fixtures__ testdata unittests "
    "unit_tests integration_tests"
)
# Deeper down these are often shipped code: django/test, numpy/testing, openapi/spec.
_TOP_TEST_FOLDERS = word_set("test testing e2e cypress")
_TEST_NAME = re.compile(
    r"(?:test_.*|.*_tests?|tests|conftest|unittest_.*)\.py"
    r"|.*_test\.(?:go|rs)|tests\.rs|(?:test_.*|.*_test|.*_spec|spec_helper)\.rb"
    r"|(?:test[_-].*|.*[._-](?:unit)?tests?|.*[a-z]Tests?|tests?)\.(?:c|cc|cpp|cxx)"
    r"|.*[._-](?:test|spec)\.[cm]?[jt]sx?|.*\.snap|test\.[cm]?[jt]s"
    r"|(?:.*(?:Tests?|TestCase|[a-z]IT)|Test[A-Z].*)\.(?:java|kt|scala)"
)
# The language or its runners give these names no other use. The rest may be shipped code, as
# jinja2/tests.py and cargo_test.rs are.
_SURE_TEST_NAME = re.compile(
    r"conftest\.py|.*_test\.go|.*\.(?:test|spec)\.[cm]?[jt]sx?|.*\.snap|(?:spec|test)_helper\.rb"
)
_STEERS_TESTS = re.compile(
    r"conftest\.py|(?:site|user)customize\.py|.*\.pth|\.?pytest\.(?:ini|toml)|tox\.ini|setup\.cfg"
    r"|pyproject\.toml|noxfile\.py|package\.json|\.mocharc\.\w+|\.taprc"
    r"|(?:jest|vitest|vite|ava|playwright)\.(?:config|setup|workspace)\.\w+|Cargo\.toml|nextest\.toml"
    r"|pom\.xml|(?:build|settings)\.gradle(?:\.kts)?|junit-platform\.properties|testng\.xml"
    r"|CMakeLists\.txt|CMakePresets\.json|CTest\w*\.cmake|meson\.build|(?:GNUm|[Mm])akefile(?:\.am)?"
    r"|[Jj]ustfile|Rakefile|\.rspec|(?:spec|rails|test)_helper\.rb"
)
_TESTING = re.compile(
    r"\b(?:self|t|st|assert|Assert|Assertions)\.(?:assert|equal|deepEqual|strictEqual|ok\b)"
    r"|\bclass (?:Test|\w+\(.{0,80}Test)|@(?:pytest|unittest|mock)\.|pytest\.raises|@Test\b"
    r"|def test\w*\((?:self\b|\))|#\[(?:\w+::)?test\]|\bassert_(?:eq|ne)!|\bassert[A-Z]\w*\("
    r"|^\s*(?:it|test|describe|expect|assert|TEST(?:_[A-Z]+)?|REQUIRE|CHECK)(?:\.\w+)?\("
    r"|^\s*(?:(?:TEST_|CU_)?(?:ASSERT|EXPECT)_\w+\(|(?:assert|refute)_\w+ |def test_\w+$)"
    r"|^\s*(?:it|test|context|(?:RSpec\.)?describe) .* do$|< (?:Minitest::Test|[\w:]*TestCase)",
    re.MULTILINE,
)
_FRAMEWORK = re.compile(r"\b(?:pytest|unittest|mock|django\.test)\b")
# Go's testing/fake.go, or the src/commands/test/run.ts of a tool that runs tests.
_DOUBTFUL_FOLDER = re.compile(
    r"^(?:testing/|spec/(?!.*\.rb$))"
    r"|(?:^|/)(?:src|lib)/(?:.*/)?test/(?!java/|kotlin/|scala/|resources/)"
)
_RUST_TESTS = re.compile(r"\s*(?:(?:pub(?:\(\w+\))? )?mod tests? \{|#\[cfg\(test\)\]$)")
_RUST_TEST = re.compile(r"\s*#\[(?:(?:\w+::)?test|rstest|test_case)\b")
_DOCUMENT_FOLDERS = word_set("doc docs documentation changelog changelog.d .changeset")

_REPRODUCTION_WORDS = word_set("repro reproduce reproduction reproducer mre mwe mcve")
_THROWAWAY_WORDS = word_set(
    "bug debug scratch tmp temp poc issue fix fixed fixes verify verification quick final "
    "investigate diagnose explore edge comprehensive minimal"
)
_SCRIPT_WORDS = word_set(
    "test tests check demo example script try validate apply patch simple inspect analyze run "
    "manual sample"
)
_LEFTOVER_SUFFIXES = word_set("bak backup orig rej tmp swp pyc o gcda gcno")
# What running a program or its tests leaves behind.
_LITTER = re.compile(
    r"(?:^|/)(?:__pycache__|\.(?:pytest|mypy|ruff)_cache|\.hypothesis|[^/]*\.egg-info|htmlcov|CMakeFiles)/"
    r"|(?:^|/)(?:\.coverage|\.DS_Store|nohup\.out|dump\.rdb|CMakeCache\.txt)$"
    r"|\.(?:db|sqlite3?|duckdb)(?:-(?:journal|wal|shm))?$"
)
_DATA_FOLDERS = word_set("data fixtures resources assets static share")
_OUTPUT_SUFFIXES = word_set("patch diff log out")
_SCRIPT_LINE = re.compile(
    r"if __name__ ?==|print\(|console\.log\(|package main\b|(?:pub )?fn main\(|.{0,20}void main\("
    r"|int main\(|puts "
)
_TEST_LINE = re.compile(
    r"(?:async )?def test|func Test|#\[test\]|@Test|(?:it|test|describe)(?:\(| ['\"])|TEST\w*\("
)
# Where an issue quotes code or output, or goes on to tell how to reproduce a fault, it asks for
# nothing.
_NOT_ASKING = re.compile(r"```.*?(?:```|\Z)|(?i:reproduc|traceback).*", re.DOTALL)
_ASKS_FOR_FILE = re.compile(
    r"\b(?:create|write|add|save|implement|put|place|store|generate|produce|provide|output|called"
    r"|named|should|must)\b",
    re.IGNORECASE,
)


def suffix(path: str) -> str:
    _, dot, ending = path.rpartition("/")[2].rpartition(".")
    return ending.lower() if dot else ""


def is_prose(path: str) -> bool:
    name = path.rpartition("/")[2].lower()
    if name.startswith(("requirements", "cmakelists")):
        return False
    return suffix(name) in _PROSE_SUFFIXES or name in ("changes", "changelog", "authors", "news")


def is_test_path(path: str) -> bool:
    """Whether a path, relative to the repository, holds tests or their data."""
    *folders, name = path.removeprefix("./").split("/")
    if _TEST_FOLDERS.intersection(folders) or (folders and folders[0] in _TOP_TEST_FOLDERS):
        return "/src/main/" not in f"/{path}"
    if "/src/test/" in f"/{path}":
        return True
    if "/src/main/" in f"/{path}":
        return False
    in_spec = "spec" in (folders if suffix(name) == "rb" and "lib" not in folders else folders[:1])
    if suffix(name) not in ("py", "pyi", "go") and (
        "test" in folders or (in_spec and suffix(name) in CODE_SUFFIXES)
    ):
        return True
    return path == "test.py" or _TEST_NAME.fullmatch(name) is not None


def steers_tests(path: str) -> bool:
    """Whether a file decides which tests run, or how: a runner's hook, setting or build file."""
    return _STEERS_TESTS.fullmatch(path.rpartition("/")[2]) is not None


def role_of(path: str, *, new: bool, lines: Iterable[str] = ()) -> Role:
    """The role of a file. Only a new file can be scratch; its lines settle a doubtful name."""
    if new and _is_scratch(path, lines):
        return "scratch"
    return "test" if is_test_path(path) else "source"


def role_in_patch(change: FileChange, issue: str) -> Role:
    """The role of a changed file. Where its name may mislead, the hunks have to bear it out."""
    path, hunks, new = change.path, change.hunks, change.status == "added"
    lines = [line.text[:300] for hunk in hunks for line in hunk.lines]
    role = role_of(path, new=new, lines=lines)
    if role == "scratch" or (new and not hunks and _is_left_by_a_program(change)):
        return "source" if _is_asked_for(path, issue) else "scratch"
    if role == "source" and suffix(path) == "rs" and hunks:
        changed = sum(
            line.sign != " " and bool(line.text.strip()) for x in hunks for line in x.lines
        )
        in_tests = (line for hunk in hunks for line in inline_tests(hunk).lines)
        only_tests = 0 < changed == sum(x.sign != " " and bool(x.text.strip()) for x in in_tests)
        return "test" if only_tests else role
    if role == "test" and hunks and _may_be_shipped(path):
        text = "\n".join([*(hunk.section for hunk in hunks), *lines])
        has_test = re.search(r"\b(?:def|fn) test", text)
        gives_a_value = re.search(r"(?m)^    return \S", text)  # as no test does
        is_asserting = has_test and not gives_a_value and (new or re.search(r"\bassert\b", text))
        if not (_TESTING.search(text) or is_asserting or (new and _FRAMEWORK.search(text))):
            return "source"
    return role


def _is_left_by_a_program(change: FileChange) -> bool:
    """Of a new file with no text: whether it is a database or a compiled program."""
    if change.binary:
        return "/" not in change.path and not suffix(change.path)
    is_unnamed_kind = "." not in change.path.rpartition("/")[2]
    return (is_unnamed_kind or bool(_LITTER.search(change.path))) and not is_test_path(change.path)


def _is_asked_for(path: str, issue: str) -> bool:
    name = path.rpartition("/")[2]
    if name not in issue:
        return False
    # A name with no ending may be an ordinary word, so it has to be quoted or end a path.
    before = r"(?<![\w.-])" if "." in name else r"(?<=[/`'\"])"
    named = re.compile(rf"{before}{re.escape(name)}(?![\w/-]|\.\w)")
    paragraphs = _NOT_ASKING.sub("", issue).replace("\r", "").split("\n\n")
    return any(named.search(text) and _ASKS_FOR_FILE.search(text) for text in paragraphs)


def _may_be_shipped(path: str) -> bool:
    """Whether a path that looks like a test's has only one sign of it, and that a doubtful one."""
    folder, _, name = path.rpartition("/")
    if _SURE_TEST_NAME.fullmatch(name) or suffix(name) not in CODE_SUFFIXES:
        return False
    if not is_test_path(f"{folder}/file.{suffix(name)}".lstrip("/")):
        return True
    return bool(_DOUBTFUL_FOLDER.search(path)) and not _TEST_NAME.fullmatch(name)


def inline_tests(hunk: Hunk) -> Hunk:
    """The part of a Rust hunk that it shows to lie in a test or a module of tests."""
    depth = 0 if _RUST_TESTS.match(hunk.section) else None  # the indent at which the tests end
    kept: list[Line] = []
    for line, after in zip(hunk.lines, [*hunk.lines[1:], hunk.lines[-1]], strict=True):
        indent = len(line.text) - len(line.text.lstrip())
        is_module = _RUST_TESTS.match(line.text) and "mod " in line.text + after.text
        is_module = is_module or (line.text.startswith("#[cfg(") and after.text == "mod tests {")
        if is_module or _RUST_TEST.match(line.text):
            depth = indent if depth is None else depth
        elif not kept and line.text.strip() and indent == 0 and line.text != "}":
            depth = None  # git names the last heading above the hunk, even one that has ended
        if depth is not None:
            kept.append(line)
            if indent == depth and line.text.strip() == "}":
                depth = None
    return Hunk(hunk.section, tuple(kept))


def is_document(path: str) -> bool:
    in_folder = path.partition("/")[0].lower() in _DOCUMENT_FOLDERS
    is_licence = path.rpartition("/")[2].upper() in ("LICENSE", "LICENCE", "COPYING", "README")
    return is_prose(path) or is_licence or (in_folder and suffix(path) not in CODE_SUFFIXES)


def only_documents_or_tests(patch: PatchFacts) -> bool:
    """Whether the patch changes documents or tests, and no other source."""
    kept = [change for change in patch.files if change.role != "scratch"]
    harmless = all(change.role == "test" or is_document(change.path) for change in kept)
    return patch.state == "readable" and bool(kept) and harmless


def _is_scratch(path: str, lines: Iterable[str]) -> bool:
    folder, _, name = path.rpartition("/")
    ending = suffix(name)
    if ending in _LEFTOVER_SUFFIXES:
        return True
    if _LITTER.search(path):
        return not is_test_path(path) and _DATA_FOLDERS.isdisjoint(folder.split("/"))
    words = name_words(name.rpartition(".")[0] or name)
    if not words:
        return False
    if folder:
        top = folder.partition("/")[0].lower()
        if top in ("tmp", "scratch") or _REPRODUCTION_WORDS.intersection(top.split("_")):
            return True
        named_so = words[0] in _REPRODUCTION_WORDS or words[:2] in (
            ["debug", "issue"],
            ["verify", "fix"],
        )
        return named_so and ending in CODE_SUFFIXES and not _holds_only_tests(lines)
    if ending in _OUTPUT_SUFFIXES or name == "patch.txt" or _REPRODUCTION_WORDS.intersection(words):
        return True
    return ending in CODE_SUFFIXES and _is_top_level_script(name, words, lines)


def _is_top_level_script(name: str, words: list[str], lines: Iterable[str]) -> bool:
    if is_test_path(name):
        return name != "conftest.py" and not _holds_only_tests(lines)
    if not (_THROWAWAY_WORDS.intersection(words) or _SCRIPT_WORDS.intersection(words)):
        return False
    # debug.go or verify.js may well be a module of a project that keeps its code at the top.
    if suffix(name) in ("py", "sh") and len(words) > 1 and words[0] in _THROWAWAY_WORDS:
        return True
    return words[0] in ("scratch", "tmp") or any(_SCRIPT_LINE.match(x.lstrip()) for x in lines)


def _holds_only_tests(lines: Iterable[str]) -> bool:
    found = False
    for line in map(str.lstrip, lines):
        if line.startswith(("print(", "console.log(")):
            return False
        found = found or _TEST_LINE.match(line) is not None
    return found
