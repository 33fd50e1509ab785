"""What an examination adds to a row.

Both arms record all of it. A resumed pass asks again only the arm that ended in an error, and the
proof's verdict must then change with the critic's answer.
"""

from typing import Any

import msgspec

from pytest_patchverdict._options import Settings
from pytest_patchverdict.findings import Finding
from pytest_patchverdict.proof import check_findings, checks_of
from pytest_patchverdict.study.arms import Subject
from pytest_patchverdict.study.examining._examiner import Examination
from pytest_patchverdict.verdict import by_checks


def fields_of(
    examined: Examination, subject: Subject, settings: Settings
) -> tuple[dict[str, Any], list[Finding]]:
    seen, review, _ = examined
    fields: dict[str, Any] = {"objections": review.objections} if review else {}
    findings = list(review.findings) if review else []
    if settings.prove:
        checked = list(checks_of(seen))
        checks = [*(each.check for each in checked), check_findings(subject.facts.findings)]
        if review:  # a counterexample is the first thing to act on
            is_shown = any(each.status == "confirmed" for each in review.objections)
            checks.insert(0 if is_shown else len(checks), review.check)
        verdict, reason = by_checks(checks)
        fields |= {"proof": checks, "proof_verdict": verdict, "proof_reason": reason}
        fields |= {"saved_tests": seen.saved} if settings.save_tests else {}
        findings += [finding for each in checked for finding in each.findings]
    return msgspec.to_builtins(fields), findings
