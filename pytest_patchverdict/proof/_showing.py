"""Which of the tests that the source change turns green really show a fix."""

import posixpath
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

from pytest_patchverdict.proof._change import Change
from pytest_patchverdict.proof._hunks import Site
from pytest_patchverdict.proof._observations import Flaw
from pytest_patchverdict.proof._probes import can_probe, sites_reached
from pytest_patchverdict.proof._results import LOAD_CAUSES, Run, TestResult, job_for
from pytest_patchverdict.proof._test_text import WORD
from pytest_patchverdict.proof._tree import Edits
from pytest_patchverdict.proof._workspace import Workspace

_MISSING = re.compile(
    r"Import|ModuleNotFound|AttributeError|NameError|NoMethodError|ReferenceError"
    r"|(?:unexpected|unknown) keyword|is not a (?:function|constructor)"
    r"|Cannot find module|does not exist"
)
# A compiler may name the culprit only in the line of code that it quotes.
_COMPLAINT = re.compile(r"^(?:.*(?:[Ee]rror|\.\w+:\d+:\d+:|symbol:|undefined)| *\d+ \| ).*", re.M)
_REQUEST = re.compile(
    r"(?i)\b(?:add|new\b|implement|introduc|propos|provid|expos|export|support|allow|creat|feat"
    r"|renam|would be|would like|should (?:have|accept|take|offer)|there is no|missing|lacks)"
)
_INSPECTS = re.compile(r"getsource|__code__|\bdis\.|Function\.prototype\.toString|include_str!")
_IMPORT = re.compile(r"""^# *include.*|(?:\bfrom |\brequire\()["'].*?["']""", re.MULTILINE)
_READS = re.compile(r"(?i)\bopen\b|(?<![a-z])read|\bgrep\b|\bcat\b")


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
        if reads_source(text, self.change.code):
            return "reads source"
        words, lacked = set(WORD.findall(text)), self._lacked(was)
        used = words & self.change.new_definitions
        if any(map(self._is_asked_for, used)):
            return None
        if needed := {name for name in used | lacked if not self._is_asked_for(name)}:
            unasked |= needed & (used or lacked)
            return "new name"
        return "bystander" if lacked and not lacked & words else None

    def _lacked(self, was: TestResult) -> set[str]:
        """The new names that the failure speaks of as missing."""
        if was.cause in LOAD_CAUSES:
            said = "\n".join([was.error, *_COMPLAINT.findall(was.detail)])
        else:
            said = was.error if _MISSING.search(was.error) else ""
        quoted = re.findall(r"""[`'"]([\w.:/]+)[`'"]|(?:undefined:|method|field) ([\w.]+)""", said)
        named = " ".join(x for pair in quoted for x in pair)
        return (self.change.new_names & set(WORD.findall(named))) | (
            self.change.new_definitions & set(WORD.findall(said))
        )

    def _is_asked_for(self, name: str) -> bool:
        """The issue asks for it in words, or writes as code a name that the project lacks."""
        if not self.issue.strip():
            return True
        parts = re.findall(r"[A-Z]?[a-z\d]+|[A-Z]+(?![a-z])", name)
        spelled = "(?i:" + "[-_]?".join(parts) + ")" if len(parts) > 1 else re.escape(name)
        word = rf"(?<![\w-])(?:--)?(?:{spelled}|{re.escape(name)})(?!\w)"
        sentences = [x for x in re.split(r"(?<=[.?!])\s|\n\s*\n", self.issue) if re.search(word, x)]
        if any(map(_REQUEST.search, sentences)):
            return True
        is_code = len(parts) > 1 or re.search(rf"[`.]{word}|{word}[`(=]", self.issue)
        return bool(sentences and is_code) and not self._is_defined(name)

    def _is_defined(self, name: str) -> bool:
        base, suffixes = self.change.base, tuple(posixpath.splitext(x)[1] for x in self.change.code)
        pattern = re.compile(rf"\b(?:def|class|func|fn|function|const) +{re.escape(name)}\b")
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
        is_unprobed = any(not any(map(can_probe, hunk.sites)) for hunk in hunks)
        if not hunks or (found.reached == set() and not is_unprobed):
            found.flaws |= dict.fromkeys(found.tests, "runs no change")
            found.tests = []


def reads_source(test: str, paths: Collection[str]) -> bool:
    """Whether the text of a test looks at the text of one of these files."""
    names = [posixpath.basename(path) for path in paths]
    test = _IMPORT.sub("", test)
    is_named = "__file__" in test.replace("(__file__", "") or any(name in test for name in names)
    return bool(_INSPECTS.search(test) or (is_named and _READS.search(test)))
