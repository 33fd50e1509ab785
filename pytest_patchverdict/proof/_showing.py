"""Which of the tests that the source change turns green really show a fix."""

import posixpath
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

from pytest_patchverdict.patch import is_document, is_test_path
from pytest_patchverdict.proof._change import Change
from pytest_patchverdict.proof._hunks import Site
from pytest_patchverdict.proof._observations import Flaw
from pytest_patchverdict.proof._probes import is_probed, sites_reached
from pytest_patchverdict.proof._results import LOAD_CAUSES, Run, TestResult, job_for
from pytest_patchverdict.proof._test_text import WORD
from pytest_patchverdict.proof._tree import Edits
from pytest_patchverdict.proof._workspace import Workspace

_MISSING = re.compile(
    r"Import|ModuleNotFound|AttributeError|NameError|NoMethodError|ReferenceError"
    r"|(?:unexpected|unknown) keyword|is not a (?:function|constructor)"
    r"|Cannot find module|does not exist|has no attribute"
)
_TOO_MANY = re.compile(r"takes .* positional arguments? but|too many arguments")
_KINDS = "function|method|helper|class|property|option|parameter|argument|flag"
# A compiler may name the culprit only in the line of code that it quotes.
_COMPLAINT = re.compile(r"^(?:.*(?:[Ee]rror|\.\w+:\d+:\d+:|symbol:|undefined)| *\d+ \| ).*", re.M)
_REQUEST = re.compile(
    r"(?i)\b(?:add|new\b|implement|introduc|propos|provid|expos|export|support|allow|creat|feat"
    r"|renam|would be|would like|should (?:have|accept|take|offer)|there is no|missing|lacks)"
)
_INSPECTS = re.compile(r"getsource|__code__|\bdis\.|Function\.prototype\.toString|include_str!")
_IMPORT = re.compile(r"""^# *include.*|(?:\bfrom |\brequire\()["'].*?["']""", re.MULTILINE)
_READS = re.compile(r"(?i)\bopen\b|(?<![a-z])read|\bgrep\b|\bcat\b")
# A test with one of these runs the file that it names.
_STARTS = re.compile(r"sys\.executable|\brunpy\b|process\.execPath")


@dataclass
class Showing:
    tests: list[str] = field(default_factory=list)
    flaws: dict[str, Flaw] = field(default_factory=dict)
    unasked: set[str] = field(default_factory=set)
    reached: set[Site] | None = None


@dataclass
class Judged:
    """`edits` hold the source change and the tests, and `text_of` gives a test with its helpers.

    With an empty issue, every new name counts as asked for.
    """

    workspace: Workspace
    change: Change
    edits: Edits
    text_of: Callable[[str], str]
    issue: str
    seconds: float

    def by_reading(self, before: Run, tests: Sequence[str]) -> Showing:
        """The flaws that can be told with no further run."""
        found = Showing()
        for test in tests:
            if flaw := self._flaw(test, before.of(test), found.unasked):
                found.flaws[test] = flaw
        return found

    def showing(self, before: Run, tests: Sequence[str]) -> Showing:
        """Of tests that are red in `before`, and pass with the source change."""
        found = self.by_reading(before, tests)
        if len(found.flaws) == len(tests):
            self._try_with_new_definitions(found)
        found.tests = [test for test in tests if test not in found.flaws]
        if found.tests:
            self._follow(found)
        return found

    def _flaw(self, test: str, was: TestResult, unasked: set[str]) -> Flaw | None:
        if was.cause == "flaky":
            return "flaky"
        text = self.text_of(test)
        documents = [x for x in self.change.source if is_document(x)]
        if reads_source(text, [*self.change.code, *documents]):
            return "reads source"
        words, lacked = self._words(text), self._lacked(was)
        if _is_raised_by_source(was):  # the old code itself wants these names
            lacked &= words
        used = {
            name
            for name in words & self.change.new_definitions
            if name in lacked or not self._was_there(name, text, was)
        }
        if any(map(self._is_asked_for, used)):
            return None
        if needed := {name for name in used | lacked if not self._is_asked_for(name)}:
            unasked |= needed & (used or lacked)
            return "new name"
        return "bystander" if lacked and not lacked & words and was.cause != "exception" else None

    def _words(self, text: str) -> set[str]:
        """A module's name need not be one word, as sum-all is not."""
        others = (x for x in self.change.new_definitions if not WORD.fullmatch(x) and x in text)
        return {*WORD.findall(text), *others}

    def _was_there(self, name: str, text: str, was: TestResult) -> bool:
        """It is moved, or overrides a method. A call of a missing one would have said so."""
        if was.cause in LOAD_CAUSES:
            return False
        word = re.escape(name)
        is_only_called = not re.search(rf"(?<![\w.]){word}\b|\.{word}\b(?!\()", text)
        is_override = name in self.change.new_members and is_only_called
        return is_override or name in self.change.moved_definitions

    def _lacked(self, was: TestResult) -> set[str]:
        """The new names that the failure speaks of as missing."""
        if _TOO_MANY.search(was.error) and was.error.partition(": ")[2] not in self.issue:
            gained = self.change.new_parameters
            return {name for word in WORD.findall(was.error) for name in gained.get(word, ())}
        if was.cause in LOAD_CAUSES:
            said = "\n".join([was.error, *_COMPLAINT.findall(was.detail)])
        else:
            said = was.error if _MISSING.search(was.error) else ""
        quoted = re.findall(r"""[`'"]([\w.:/]+)[`'"]|(?:undefined:|method|field) ([\w.]+)""", said)
        named = " ".join(x for pair in quoted for x in pair)
        return (self.change.new_names & set(WORD.findall(named))) | (
            self.change.new_definitions & self._words(said)
        )

    def _is_asked_for(self, name: str) -> bool:
        """The issue asks for it in words, or writes as code a name that the project lacks."""
        if not self.issue.strip():
            return True
        parts = re.findall(r"[A-Z]?[a-z\d]+|[A-Z]+(?![a-z])", name)
        spelled = "(?i:" + "[-_]?".join(parts) + ")" if len(parts) > 1 else re.escape(name)
        word = rf"(?<![\w-])(?:--)?(?:{spelled}|{re.escape(name)})(?!\w)"
        sentences = [x for x in re.split(r"(?<=[.?!])\s|\n\s*\n", self.issue) if re.search(word, x)]
        # A word before the request is its subject, as in "total() does not add the last price".
        requests = filter(None, map(_REQUEST.search, sentences))
        if any(re.search(word, request.string[request.start() :]) for request in requests):
            return True
        as_code = rf"[`.]{word}|{word}(?:[`(=]| (?:{_KINDS})\b)"
        is_code = len(parts) > 1 or re.search(as_code, self.issue)
        is_of_its_class = self.change.new_members.get(name) in WORD.findall(self.issue)
        return bool(sentences and is_code) and (is_of_its_class or not self._is_defined(name))

    def _is_defined(self, name: str) -> bool:
        base, suffixes = self.change.base, tuple(posixpath.splitext(x)[1] for x in self.change.code)
        word = re.escape(name)
        pattern = re.compile(
            rf"\b(?:(?:def|class|func|fn|function|const) +|exports\.){word}\b"
            rf"|^ +(?:async )?{word}(?:\(.*\) *\{{|: *(?:function\b|\(.*=>))",  # in JavaScript
            re.MULTILINE,
        )
        return any(
            map(pattern.search, base.texts(x for x in base if x.endswith(suffixes)).values())
        )

    def _try_with_new_definitions(self, found: Showing) -> None:
        """A test that still fails there needs the changes to existing code."""
        if tests := [test for test, flaw in found.flaws.items() if flaw == "new name"]:
            self.workspace.progress("Running the patch's tests with only its new definitions")
            edits = self.change.with_only_new_definitions(self.edits)
            runs = [self.workspace.run(edits, job_for(tests, n), self.seconds) for n in range(2)]
            for test in tests:
                results = [run.of(test) for run in runs]
                is_red = all(x.is_red and x.cause not in LOAD_CAUSES for x in results)
                if is_red and not self._lacked(results[0]):
                    del found.flaws[test]

    def _follow(self, found: Showing) -> None:
        """Where a change cannot be probed, as in a constant, turning green must do."""
        hunks = self.change.hunks
        self.workspace.progress("Following the tests that show the fix into the changed code")
        sites = [site for hunk in hunks for site in hunk.sites]
        found.reached = sites_reached(self.workspace, self.edits, sites, found.tests, self.seconds)
        is_unprobed = not all(map(is_probed, hunks))
        is_changed = hunks or any(map(is_document, self.change.shipped))
        if not is_changed or (found.reached == set() and not is_unprobed):
            found.flaws |= dict.fromkeys(found.tests, "runs no change")
            found.tests = []


def _is_raised_by_source(was: TestResult) -> bool:
    path = was.frames[-1].rpartition(":")[0] if was.frames else None
    return was.cause == "exception" and path is not None and not is_test_path(path)


def reads_source(test: str, paths: Collection[str]) -> bool:
    """Whether the text of a test looks at the text of one of these files."""
    names = [posixpath.basename(path) for path in paths]
    test = _IMPORT.sub("", test)
    is_named = "__file__" in test.replace("(__file__", "") or any(name in test for name in names)
    is_read = is_named and _READS.search(test) and not _STARTS.search(test)
    return bool(_INSPECTS.search(test) or is_read)
