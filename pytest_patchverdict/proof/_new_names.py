"""A new feature's test fails beforehand by not compiling, and so do all the tests beside it."""

import re

from pytest_patchverdict.proof._change import PatchParts
from pytest_patchverdict.proof._source import WORD, definition, definitions
from pytest_patchverdict.proof._types import SUITE, TestResult, file_of

_NOT_COMPILING = re.compile(
    r"ImportError|ModuleNotFound|build failed|could not compile|Cannot find module|error TS\d"
    r"|does not provide an export|cannot find symbol"
)
# Cargo may name the culprit only in the line of code that it quotes.
_COMPLAINT = re.compile(r"^(?:.*(?:[Ee]rror|\.go:\d+:\d+:)| *\d+ \| ).*", re.MULTILINE)
_IMPORT = re.compile(r"^(?:.*\bimport *[({][^)}]*|.*\b(?:import|require)\b).*", re.MULTILINE)
_IMPORTED_MODULE = re.compile(r"""from +([\w.]+) +import|["'](.+)["']""")
_KEYWORDS = {"from", "import", "const", "var", "let", "require", "as"}


def is_not_compiling(result: TestResult) -> bool:
    """For a test command, whose failures have no known cause."""
    return bool(_NOT_COMPILING.search(result.detail))


def uses_new_name(patch: PatchParts, test: str, failure: TestResult | None) -> bool:
    """Whether the test, or a helper that it calls, uses a new name that the failure speaks of."""
    names, file = patch.new_names, file_of(test)
    if failure:
        complaints = [failure.error, *_COMPLAINT.findall(failure.detail)]
        names = names & set(WORD.findall("\n".join(complaints)))
    for text in map(patch.tree.text, patch.tests if file == SUITE else [file]):
        title = test.replace(".", "::") if file == SUITE else test
        words = set(WORD.findall(text if test == SUITE else definition(text, title)))
        if test != SUITE:
            words |= {x for word in words for x in WORD.findall(definitions(text, word))}
        if words & names.union(*(_aliases(line, names) for line in _IMPORT.findall(text))):
            return True
    return False


def _aliases(line: str, names: set[str]) -> set[str]:
    """The other names that an import of something new brings in."""
    module = _IMPORTED_MODULE.search(line)
    if module and names & set(WORD.findall(module[0])):
        return set(WORD.findall(line.replace(module[0], " "))) - _KEYWORDS
    return {new for old, new in re.findall(r"(\w+) as (\w+)", line) if old in names}
