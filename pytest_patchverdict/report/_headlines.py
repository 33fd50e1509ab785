"""Sentences that come from the numbers, and claim no more than their intervals show."""

from collections.abc import Iterator, Sequence

from pytest_patchverdict._text import counted
from pytest_patchverdict.report._document import Block, Bullets, Heading, with_interval
from pytest_patchverdict.report._passes import Pass, without_repeats
from pytest_patchverdict.results import ArmSummary, Interval, PassSummary

# With fewer cases of either outcome, resampling gives intervals that are far too narrow.
_FEWEST_OF_AN_OUTCOME = 5


def headlines(passes: Sequence[Pass]) -> Iterator[Block]:
    yield Heading("Headlines")
    for judged in without_repeats(passes):
        yield Heading(judged.title, 3)
        yield Bullets(list(_sentences(judged)))


def _why_no_claim(judged: Pass) -> str | None:
    dataset = judged.summary.dataset
    if judged.result.mode == "mock":
        return "A mock is never a result, so nothing is claimed about accuracy."
    if judged.result.demonstration:
        return "Demonstration cases are never a result, so nothing is claimed about accuracy."
    if not dataset.labelled:
        return "No case has a label, so accuracy cannot be measured."
    unresolved = dataset.labelled - dataset.resolved
    if min(dataset.resolved, unresolved) < _FEWEST_OF_AN_OUTCOME:
        return (
            f"{dataset.resolved:,} resolved and {unresolved:,} unresolved cases are too few "
            "to tell any arm from chance."
        )
    return None


def _sentences(judged: Pass) -> Iterator[str]:
    summary = judged.summary
    if not summary.dataset.cases:
        yield "The pass holds no case."
        return
    if any(summary.verdicts.values()):
        yield _verdicts(summary)
    if reason := _why_no_claim(judged):
        yield reason
        return
    for name, arm in summary.arms.items():
        yield _ranking(name, arm)
    if pair := summary.mcnemar:
        conclusion = "differ" if pair.mcnemar_p < 0.05 else "are not shown to differ"
        yield (
            f"{pair.first} and {pair.second} {conclusion} in cases right at 0.5 "
            f"({pair.only_first:,} against {pair.only_second:,} that only one got right; "
            f"exact McNemar p = {pair.mcnemar_p:.4f})."
        )


def _verdicts(summary: PassSummary) -> str:
    counts = summary.verdicts
    text = (
        f"Of {counted(summary.dataset.cases, 'case')}, accept {counts['accept']:,}, "
        f"reject {counts['reject']:,} and read {counts['review']:,}."
    )
    wrong = [
        f"{count:,} of the {verdict}s"
        for verdict, count in (summary.wrong_verdicts or {}).items()
        if counts[verdict]
    ]
    return f"{text} The labels contradict {' and '.join(wrong)}." if wrong else text


def _ranking(name: str, arm: ArmSummary) -> str:
    if arm.auroc_ci is None:
        return f"{name}: {arm.note}"
    text = (
        f"{name} is {_against_chance(arm.auroc_ci)}: "
        f"AUROC {with_interval(arm.auroc, arm.auroc_ci)} on {counted(arm.labelled, 'case')}."
    )
    # A pooled figure is flattered by empty patches, and by agents of unequal strength.
    stricter = arm.within_agent or arm.without_empty
    if stricter and stricter.auroc_ci:
        where = "Within each agent and without" if arm.within_agent else "Without"
        text += (
            f" {where} empty patches it is {_against_chance(stricter.auroc_ci)}: "
            f"{with_interval(stricter.auroc, stricter.auroc_ci)}."
        )
    return text


def _against_chance(interval: Interval) -> str:
    low, high = (round(end, 3) for end in interval)  # as the reader sees them
    if low > 0.5:
        return "better than chance"
    return "worse than chance" if high < 0.5 else "no better than chance"
