"""Which changed hunks does no test run? It never changes the verdict."""

from pytest_patchverdict._text import counted
from pytest_patchverdict.findings import Finding
from pytest_patchverdict.proof._observations import Observations
from pytest_patchverdict.proof._results import listed
from pytest_patchverdict.proof.checks._check import Checked, items
from pytest_patchverdict.verdict import Check, Item

_NAME = "Every change is tested"
_UNREACHED = "None of the nearest tests runs this change."


def check_tested(seen: Observations) -> Checked | None:
    known = {
        place: is_reached for place, is_reached in seen.reached.items() if is_reached is not None
    }
    if not known:
        return None
    others = listed(str(place) for place in seen.reached if place not in known)
    remarks = [Item(f"Outside any function, so not followed: {others}")] if others else []
    missed = [place for place, is_reached in known.items() if not is_reached]
    said = f"Tests run {len(known) - len(missed):,} of {counted(len(known), 'changed hunk')}."
    findings = [
        Finding(code="untested_change", message=_UNREACHED, path=x.path, line=x.line, place=str(x))
        for x in missed
    ]
    lines = items(Item(f"Not run: {place}") for place in missed)
    return Checked(Check(_NAME, "failed" if missed else "passed", said, lines + remarks), findings)
