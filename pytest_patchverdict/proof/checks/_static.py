"""Do the project's own type checker and linter find anything new?"""

from pytest_patchverdict._text import counted
from pytest_patchverdict.findings import Finding
from pytest_patchverdict.proof._observations import Observations
from pytest_patchverdict.proof._results import listed
from pytest_patchverdict.proof.checks._check import Checked, items
from pytest_patchverdict.verdict import Check, Item

_NAME = "No new type or lint errors"
_MAX_FINDINGS = 10


def check_static(seen: Observations) -> Checked | None:
    if not seen.checkers:
        return None
    errors = [(each.name, place, said) for each in seen.checkers for place, said in each.new_errors]
    if errors:
        lines = [
            Item(f"{name}: {f'{place}: ' if place else ''}{said}") for name, place, said in errors
        ]
        findings = [
            Finding(
                code="new_check_errors",
                message=f"{name}: {said}",
                path=place.path if place else None,
                line=place.line if place else None,
                place=str(place or name),
            )
            for name, place, said in errors[:_MAX_FINDINGS]
        ]
        said = f"The project's own checks find {counted(len(errors), 'new error')}"
        check = Check(
            _NAME, "failed", f"{said}.", items(lines), "holds", f"{said} ({lines[0].text})."
        )
        return Checked(check, findings)
    if unrun := [each for each in seen.checkers if each.problem]:
        said = " ".join(f"{each.name} did not finish ({each.problem})." for each in unrun)
        is_needed = any(each.is_needed for each in unrun)
        return Checked(Check(_NAME, "unknown", said, [], "holds" if is_needed else None, said))
    names = listed(dict.fromkeys(each.name for each in seen.checkers))
    return Checked(Check(_NAME, "passed", f"Nothing new from {names}."))
