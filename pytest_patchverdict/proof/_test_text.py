"""Finds a test's own lines in source text, which may be broken or in any language."""

import re

from pytest_patchverdict.proof._results import function_of

WORD = re.compile(r"[A-Za-z_$]\w*")

_TEST_FUNCTION = re.compile(r"^[ \t]*(?:async )?(?:def|func) ((?:test|Test|Example)\w*)\b", re.M)
_TITLE = re.compile(r"""\b(?:it|test|specify|t\.test)[.\w]*[( ]\s*(["'`])(.+?)\1""")
_DEFINITION = re.compile(
    r"\b(?:def|func|fn|function|class|const|let|var|void) +(\w+)|^(\w+) *=", re.MULTILINE
)
_STOPWATCH = re.compile(
    r"(?:perf_counter|monotonic|\btime|timer|(?:performance|Date)\.now|nanoTime)"
    r"(?:_ns)?\(\) *- *[a-z_]|time\.Since\(|\.elapsed\(\)"
)
_CONSTANT = re.compile(r"^(?:const |let |var )?(\w+) *=", re.MULTILINE)
_EXAMPLE = re.compile(r"""^[ \t]*(>>> .*)((?:\n(?![ \t]*(?:>>>|\"{3}|'{3}|`{3}|$)).*)*)""", re.M)


def reworded_examples(old: str, new: str) -> list[str]:
    """The console examples that are still there, and now expect something else."""
    before, after = (
        {(code.strip(), *output.split()) for code, output in _EXAMPLE.findall(text)}
        for text in (old, new)
    )
    return sorted({x[0] for x in before - after} & {x[0] for x in after - before})


def changed_tests(path: str, old: str, new: str) -> tuple[str, ...]:
    """The test functions that the new text adds or rewrites. Empty where that cannot be told."""
    before, after = _test_functions(old), _test_functions(new)
    return tuple(f"{path}::{name}" for name, body in after.items() if before.get(name) != body)


class TestText:
    """The text of a group's files."""

    __test__ = False

    def __init__(self, text: str) -> None:
        self.text = text
        self._titles = sorted(_TITLE.finditer(text), key=lambda title: -len(title[2]))
        self._constants = set(_CONSTANT.findall(text))
        self._starts: dict[str, list[int]] = {}
        for found in _DEFINITION.finditer(text):
            self._starts.setdefault(found[1] or found[2], []).append(found.start())

    def of(self, test: str) -> str:
        """The test's own lines, or nothing when they cannot be found."""
        bare = re.sub(r" #\d+$", "", test)
        if title := next((x for x in self._titles if bare.endswith(x[2])), None):
            return _block(self.text, title.start())
        return self._defining(re.split(r"::|[.#]", function_of(test))[-1])

    def with_helpers(self, test: str) -> str:
        """The test, what it uses from its file, and their constants. Failing that, all the text."""
        if not (text := self.of(test)):
            return self.text
        names = known = set(WORD.findall(text))
        while added := "".join(map(self._defining, sorted(names))):
            text += added
            names = self._constants.intersection(WORD.findall(added)) - known
            known = known | names
        return text

    def is_timed(self, test: str) -> bool:
        return bool(_STOPWATCH.search(self.of(test)))

    def _defining(self, name: str) -> str:
        return "".join(_block(self.text, start) for start in self._starts.get(name, ()))


def _test_functions(text: str) -> dict[str, str]:
    tests: dict[str, str] = {}
    for found in _TEST_FUNCTION.finditer(text):
        tests[found[1]] = tests.get(found[1], "") + _block(text, found.start())
    return tests


def _block(text: str, position: int) -> str:
    """The line at that position, with the decorators above it and all that is indented under it."""
    start = text.rfind("\n", 0, position) + 1
    first, *rest = text[start : start + 50_000].split("\n")
    indent = re.sub(r"\S.*", "", first, flags=re.DOTALL)
    inner = re.compile(rf"{indent}(?:[ \t]|[)\]}}])|\s*$")
    length = next((n for n, line in enumerate(rest) if not inner.match(line)), len(rest))
    above = text[max(0, start - 5000) : start].rpartition("\n\n")[2]
    marks = re.search(rf"^{indent}(?:@|#\[).*", above, re.MULTILINE | re.DOTALL)
    return (marks[0] if marks else "") + "\n".join([first, *rest[:length]]).rstrip() + "\n"
