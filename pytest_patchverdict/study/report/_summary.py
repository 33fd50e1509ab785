"""The short summary of one pass, for the terminal and for a pull-request comment."""

from collections.abc import Iterator

import msgspec

from pytest_patchverdict._text import counted
from pytest_patchverdict.study.report._document import (
    UNKNOWN,
    Block,
    Heading,
    Paragraph,
    Table,
    both,
    dollars,
    number,
    out_of,
    p_text,
    percent,
    points,
    render_lines,
    render_markdown,
    tidied,
    with_interval,
)
from pytest_patchverdict.study.results import (
    BASELINE,
    ArmSummary,
    PassSummary,
    Ranking,
    Result,
    is_proved,
    marks,
    missing_band,
    pass_name,
    unheard_model,
)

_FEWEST_MIXED_ISSUES = 10  # with fewer, resampling gives intervals that are far too narrow

# With fewer cases of either outcome, resampling gives intervals that are far too narrow.
FEWEST_OF_AN_OUTCOME = 5


def summary_lines(result: Result) -> list[str]:
    """For the end of a pass, which says in a note of its own that a model went unheard."""
    noted = Paragraph(unheard_model(result) or "")
    return render_lines(x for x in summary_blocks(result, stored_summary(result)) if x != noted)


def summary_markdown(result: Result) -> str:
    heading = Heading(f"Patch Verdict: {pass_name(result)}")
    return render_markdown([heading, *summary_blocks(result, stored_summary(result))])


def stored_summary(result: Result) -> PassSummary:
    return msgspec.convert(result.summary, PassSummary)


def summary_blocks(result: Result, summary: PassSummary) -> list[Block]:
    blocks: list[Block] = list(map(Paragraph, marks(result).values()))
    if not summary.dataset.cases:
        none = "No case has an answer yet" if result.stop else "No case was selected"
        return [*blocks, Paragraph(f"{none}, so there is nothing to measure.")]
    blocks += [
        Paragraph(_cases(result, summary)),
        *_accuracy(summary),
        *_without_empty_patches(summary.rankers),
        *picks(summary.rankers),
        *_usage(summary.arms),
        *map(Paragraph, _counts(result, summary)),
    ]
    return tidied(blocks)


def ranking_text(ranking: Ranking | None) -> str:
    return UNKNOWN if ranking is None else with_interval(ranking.auroc, ranking.auroc_ci)


def against_baseline(summary: PassSummary) -> Iterator[str]:
    pair, dataset = summary.against_baseline, summary.dataset
    if min(dataset.resolved, dataset.labelled - dataset.resolved) < FEWEST_OF_AN_OUTCOME:
        return
    if pair and pair.auroc_difference is not None and pair.auroc_difference_ci:
        low, high = (round(end, 3) for end in pair.auroc_difference_ci)
        outcome = "beats" if low > 0 else "is beaten by" if high < 0 else "is not shown to beat"
        lead = with_interval(pair.auroc_difference, pair.auroc_difference_ci, "+.3f")
        yield (
            f'On {counted(pair.cases, "run")}, {pair.first} {outcome} the baseline "{BASELINE}", '
            f"which ranks shorter runs higher. The difference in AUROC is {lead}."
        )


def _cases(result: Result, summary: PassSummary) -> str:
    dataset = summary.dataset
    text = counted(dataset.cases, "case")
    if dataset.issues < dataset.cases:
        text += f" at {counted(dataset.issues, 'issue')}"
    if dataset.labelled:
        text += f"; {dataset.labelled:,} labelled, {dataset.resolved:,} resolved"
    return f"{text}. Route: {result.label.rstrip('.')}." if result.label else f"{text}."


def _accuracy(summary: PassSummary) -> Iterator[Block]:
    arms = summary.arms
    if summary.dataset.labelled:
        yield Table(
            ["Arm", "Scored", "AUROC [95%]", "Correct at 0.5", "Brier", "ECE"],
            [
                [
                    name,
                    f"{arm.answered:,}",
                    with_interval(arm.auroc, arm.auroc_ci),
                    out_of(arm.correct, arm.decided),
                    number(arm.brier),
                    number(arm.ece),
                ]
                for name, arm in summary.rankers.items()
            ],
        )
        yield from map(Paragraph, against_baseline(summary))
    elif arms:
        yield Paragraph(f"Scored: {_listed({name: arm.answered for name, arm in arms.items()})}.")
    for note in dict.fromkeys(arm.note for arm in arms.values() if arm.note):
        names = [name for name, arm in arms.items() if arm.note == note]
        yield Paragraph(note if len(names) == len(arms) else f"{', '.join(names)}: {note}")
    if pair := summary.mcnemar:
        yield Paragraph(
            f"Cases that only {pair.first} got right at 0.5: {pair.only_first:,}; only "
            f"{pair.second}: {pair.only_second:,}. Exact McNemar {p_text(pair.mcnemar_p)}."
        )


def _without_empty_patches(arms: dict[str, ArmSummary]) -> Iterator[Block]:
    figures = {name: (x.without_empty, x.within_agent, x.same_issue) for name, x in arms.items()}
    if any(map(any, figures.values())):
        yield Paragraph("AUROC without empty patches:")
        rows = [[name, *map(ranking_text, rankings)] for name, rankings in figures.items()]
        yield Table(["Arm", "Pooled", "Within agent", "Same issue"], rows)


def picks(arms: dict[str, ArmSummary]) -> Iterator[Block]:
    """What choosing each issue's top-scoring attempt would resolve."""
    header = ["Arm", "Issues", "Top score", "At random", "Perfect pick", "Gain in points [95%]"]
    rows = [
        [
            name,
            f"{best.issues:,}",
            *map(percent, (best.picked, best.random, best.perfect)),
            points(best.picked - best.random, best.gain_ci),
        ]
        for name, arm in arms.items()
        if (best := arm.best_of_n)
    ]
    if rows:
        yield Paragraph("Issues resolved by picking one of several attempts, none of them empty:")
        yield Table(header, rows)
        yield from few_choices(arms)
    against = {name: x.against_best_agent for name, x in arms.items() if x.against_best_agent}
    for agent in dict.fromkeys(each.agent for each in against.values()):
        yield Paragraph(
            f"Does picking beat the best single agent? Of the issues that several agents tried, "
            f"{agent} resolved the most. At the ones that it tried:"
        )
        yield Table(
            [name.replace("At random", "Best agent") for name in header],
            [
                [
                    name,
                    f"{each.issues:,}",
                    *map(percent, (each.picked, each.alone, each.perfect)),
                    points(each.picked - each.alone, each.gain_ci),
                ]
                for name, each in against.items()
                if each.agent == agent
            ],
        )


def few_choices(arms: dict[str, ArmSummary]) -> Iterator[Block]:
    counts = (x.best_of_n.mixed_issues for x in arms.values() if x.best_of_n)
    mixed = max((count for count in counts if count is not None), default=_FEWEST_MIXED_ISSUES)
    if not mixed:
        yield Paragraph(
            "At each issue the labelled attempts all succeed or all fail, so nothing here shows "
            "what picking would gain."
        )
    elif mixed < _FEWEST_MIXED_ISSUES:
        yield Paragraph(
            f"Some attempts succeed and others fail at only {counted(mixed, 'issue')}. That is too "
            "few to trust the same-issue AUROC or the gain from picking, whatever their intervals."
        )


def _usage(arms: dict[str, ArmSummary]) -> Iterator[Block]:
    used = {name: arm.usage for name, arm in arms.items() if arm.usage}
    if not used:
        return
    yield Table(
        ["Arm", "Requests ok", "Tokens in / out", "p50 / p95 ms", "Cost", "Per 1,000 runs"],
        [
            [
                name,
                out_of(usage.completed_requests, usage.requests),
                both(number(usage.input_tokens, ","), number(usage.output_tokens, ",")),
                both(number(usage.p50_latency_ms, ",.0f"), number(usage.p95_latency_ms, ",.0f")),
                dollars(usage.cost_usd),
                dollars(usage.route_usd_per_1000_runs or usage.usd_per_1000_runs),
            ]
            for name, usage in used.items()
        ],
    )
    text = "Prices are estimates at this route's list price."
    if any(usage.usd_per_1000_runs and not usage.cost_usd for usage in used.values()):
        text += " Where that is zero or unknown, the 1,000 runs are at Jev's price."
    if unknown := sum(usage.unknown_usage_requests for usage in used.values()):
        text += f" They leave out {counted(unknown, 'request')} of unknown usage."
    yield Paragraph(text)


def _counts(result: Result, summary: PassSummary) -> Iterator[str]:
    rule = summary.code_rule
    if result.cached_answers:
        yield f"{counted(result.cached_answers, 'answer')} came from earlier passes, at no cost."
    if "code" in summary.arms:
        counts = {"accept": rule.accept, "reject": rule.reject, "unknown": rule.unknown}
        yield f"Code rule: {_listed(counts)}."
    if any(summary.verdicts.values()):
        wrong = summary.wrong_verdicts or {}
        parts = [
            f"{name} {count:,}" + (f" ({wrong[name]:,} wrong)" if count and name in wrong else "")
            for name, count in summary.verdicts.items()
        ]
        decider = "the proof" if is_proved(result) else result.deciding_arm
        yield f"Verdicts{f' by {decider}' if decider else ''}: {', '.join(parts)}."
    yield from filter(None, [unheard_model(result), missing_band(result)])
    if summary.findings:
        yield f"Findings: {_listed(summary.findings)}."
    if errors := {name: arm.errors for name, arm in summary.arms.items() if arm.errors}:
        yield f"Errors, left out of the figures: {_listed(errors)}."


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.items())
