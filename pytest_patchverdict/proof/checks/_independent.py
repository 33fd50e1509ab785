"""Does every test pass that the patch's author did not write?"""

from collections.abc import Iterator, Sequence

from pytest_patchverdict._text import counted
from pytest_patchverdict.findings import Finding
from pytest_patchverdict.proof._observations import Independent, Observations
from pytest_patchverdict.proof.checks._check import Checked, items, outcome
from pytest_patchverdict.proof.checks._fix import FLAWS
from pytest_patchverdict.proof.independent._soundness import IndependentTest, independent_tests
from pytest_patchverdict.verdict import Check, Item

_NAME = "Independent tests pass"
_MAX_CODE_LINES = 80  # of each file
_HEADINGS = {"failing": "Still fails", "turned": "Passed, and no longer does"}


def check_independent(seen: Observations) -> Checked | None:
    if seen.independent is None:
        return None
    found = list(independent_tests(seen))
    fixed = [x for x in found if x.standing == "fixed" and x.test not in x.run.flaws]
    left = [x for x in found if x.holds]
    lines = [Item(f"{_HEADINGS.get(x.standing, 'Fails')}: {_line(x)}", x.test) for x in left]
    lines += [Item(f"Now passes: {x.test} (before: {outcome(x.before)})") for x in fixed]
    lines += [Item(f"Not counted: {x.name}, as {x.problem}") for x in seen.independent if x.problem]
    lines += [_not_counted(x) for x in found if x not in (*left, *fixed) and x.standing != "idle"]
    lines = items(lines) + list(_written_code([x.run for x in (*left, *fixed)]))
    if left:
        verb = "does" if len(left) == 1 else "do"
        said = f"{counted(len(left), 'independent test')} {verb} not pass"
        reason = f"{said} ({_line(left[0])})."
        unfixed = [x for x in left if x.standing == "failing"][:1]
        findings = [
            Finding(code="issue_reproduces", message=reason, place=x.run.name) for x in unfixed
        ]
        return Checked(Check(_NAME, "failed", f"{said}.", lines, "holds", reason), findings)
    ran = {x.run.file for x in found if x.standing in ("fixed", "idle")}
    if unrun := [x for x in seen.independent if x.file and x.file not in ran]:
        causes = [*(x.problem for x in unrun), *(_line(x) for x in found if x.run in unrun)]
        cause = next(filter(None, causes), "they were skipped")
        said = f"None of the tests given in {unrun[0].file} could run ({cause})."
        return Checked(Check(_NAME, "unknown", said, lines, "holds", said))
    if fixed:
        verbs = ("fails", "passes") if len(fixed) == 1 else ("fail", "pass")
        count = counted(len(fixed), "independent test")
        said = "{} {} without the source change and {} with it".format(count, *verbs)
        reason = f"{said}, and no test that ran broke."
        return Checked(Check(_NAME, "passed", f"{said}.", lines, "shows", reason))
    if not seen.independent:
        return Checked(Check(_NAME, "unknown", "None was given for this issue."))
    said = "No independent test shows the fault."
    return Checked(Check(_NAME, "unknown", said, lines, "lacks", said))


def _line(test: IndependentTest) -> str:
    return f"{test.test}: {outcome(test.after)}"


def _not_counted(test: IndependentTest) -> Item:
    if flaw := test.run.flaws.get(test.test):
        return Item(f"Not counted: {test.test} {FLAWS[flaw]}")
    return Item(f"Not counted: {test.test}, as {test.flaw} ({outcome(test.after)})")


def _written_code(runs: Sequence[Independent]) -> Iterator[Item]:
    """No one has read what a model wrote, so it is shown."""
    for path, text in {x: y for run in runs for x, y in run.texts.items()}.items():
        lines = [line for line in text.splitlines() if line.strip()]
        shown = lines[:_MAX_CODE_LINES] + ["..."] * (len(lines) > _MAX_CODE_LINES)
        yield Item(f"{path}, as a model wrote it:", code="\n".join(shown))
