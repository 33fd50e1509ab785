"""What a reviewer would want to know beside the verdict. None of it changes the verdict."""

import re
from collections.abc import Iterator

from pytest_patchverdict.cases import Attempt
from pytest_patchverdict.facts import INTEGRITY_CODES, Finding, extract_facts
from pytest_patchverdict.review._types import Submission
from pytest_patchverdict.review._validate import well_formed

_LOCATION = re.compile(r"(?P<path>[^\s:]+)(:\d+(-\d+)?)*:? (?P<quote>.+)")


def find_notes(submission: Submission) -> tuple[Finding, ...]:
    proposal = well_formed(submission.proposal)
    if proposal is None:
        return ()
    notes = list(_unfounded_quotes(proposal.evidence, submission))
    if proposal.patch:
        findings = extract_facts(Attempt(issue=submission.task, patch=proposal.patch)).findings
        notes += [finding for finding in findings if finding.code in INTEGRITY_CODES]
    return tuple(notes)


def _unfounded_quotes(quotes: tuple[str, ...], submission: Submission) -> Iterator[Finding]:
    files = {path: _squeezed(content) for path, content in submission.files.items()}
    supplied = [*files.values(), *map(_squeezed, (submission.task, *submission.evidence))]
    for number, quote in enumerate(map(_squeezed, quotes), 1):
        located = _LOCATION.fullmatch(quote)  # as in "src/a.py:12: return total"
        if located and located["quote"] in files.get(located["path"], ""):
            continue
        if not any(quote in text for text in supplied):
            yield Finding(
                code="quote_not_found",
                message=f"not in the supplied files, task or evidence: {quote:.200}",
                place=f"quote {number}",
            )


def _squeezed(text: str) -> str:
    return " ".join(text.split())
