"""Judging one attempt that is not in a file of cases, for `check`, the hook and `judge`."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from pathlib import Path

from msgspec.structs import replace

from pytest_patchverdict._errors import InputError
from pytest_patchverdict.cases import Attempt, Case, CaseEntry, read_cases
from pytest_patchverdict.patch import GitError
from pytest_patchverdict.proof import Checkout
from pytest_patchverdict.study.engine._judge import LONE_TASK, Judge
from pytest_patchverdict.study.engine._panel import Panel
from pytest_patchverdict.study.engine._row import Row

Warn = Callable[[str], None]


def judge_one(
    panel: Panel,
    case: Case,
    warn: Warn,
    *,
    others: Sequence[Attempt] = (),
    checkout: Checkout | None = None,
) -> Row:
    """`others` are further attempts at the issue. A cap or a refused key raises StopError."""
    key = replace(case.key, task_id=case.key.task_id or LONE_TASK)
    cases = [Case(key, case.attempt)]
    cases += [Case(replace(key, id=f"{key.id}+{n}"), other) for n, other in enumerate(others)]
    entries = [CaseEntry(each.key, each.key.id, each) for each in cases]
    with closing(Judge(panel, entries, checkout=checkout)) as judge:
        for notice in judge.notices(entries[:1]):
            warn(notice)
        (row,) = judge.rows(entries[:1])
    row.task_id = case.key.task_id
    return row


def checkout_for(panel: Panel, folder: Path | None, base: str) -> Checkout | None:
    """The repository around that folder, or else around this one, if an arm has a use for it."""
    if not (panel.needs_checkout or panel.reads_checkout) or (
        panel.settings.checkouts and not folder
    ):
        return None
    try:
        return Checkout.around(folder or Path.cwd(), base)
    except GitError:
        if panel.needs_checkout or folder:
            raise
        return None


def other_attempts(case: Case, cases: Iterable[Case]) -> list[Attempt]:
    """Those at the case's issue, known by its task_id or else by its text, without the case."""

    def is_same_issue(other: Case) -> bool:
        if case.key.task_id and other.key.task_id:
            return case.key.task_id == other.key.task_id
        return case.attempt.issue.split() == other.attempt.issue.split()

    found = list(filter(is_same_issue, cases))
    # Its own copy in the file must not count as a second attempt that agrees with it.
    copies = [other for other in found if other.attempt.patch == case.attempt.patch]
    itself = max(copies, key=lambda other: other.attempt.steps == case.attempt.steps, default=None)
    return [other.attempt for other in found if other is not itself]


def read_run(path: Path, warn: Warn) -> Case:
    """The one run in an agent's own file, or in a file of one case."""
    from pytest_patchverdict.readers import Known, find_sources, read_runs

    try:
        cases = [case for file in find_sources(path) for case in read_runs(file, warn, Known())]
    except InputError:
        cases = []
        with suppress(InputError):
            cases = list(read_cases([path], warn=lambda problem: None))
        if not cases:
            raise
    if len(cases) != 1:
        raise InputError(f"{path}: holds {len(cases):,} runs, not one; see `patchverdict import`")
    return cases[0]
