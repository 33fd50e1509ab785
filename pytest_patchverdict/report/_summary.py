"""The short summary of one pass, for the terminal and for a pull-request comment."""

from collections.abc import Iterator

import msgspec

from pytest_patchverdict._text import counted
from pytest_patchverdict.report._document import (
    UNKNOWN,
    Block,
    Heading,
    Paragraph,
    Table,
    dollars,
    number,
    out_of,
    render_lines,
    render_markdown,
    with_interval,
)
from pytest_patchverdict.results import (
    ArmSummary,
    BestPick,
    PassSummary,
    Ranking,
    Result,
    marks,
    missing_band,
    pass_name,
)


def summary_lines(result: Result) -> list[str]:
    return render_lines(summary_blocks(result, stored_summary(result)))


def summary_markdown(result: Result) -> str:
    heading = Heading(f"Patch Verdict: {pass_name(result)}")
    return render_markdown([heading, *summary_blocks(result, stored_summary(result))])


def stored_summary(result: Result) -> PassSummary:
    return msgspec.convert(result.summary, PassSummary)


def summary_blocks(result: Result, summary: PassSummary) -> Iterator[Block]:
    yield from map(Paragraph, marks(result).values())
    if not summary.dataset.cases:
        yield Paragraph("No case was selected, so there is nothing to measure.")
        return
    yield Paragraph(_cases(result, summary))
    yield from _accuracy(summary)
    yield from _without_empty_patches(summary.arms)
    yield from _usage(summary.arms)
    yield from map(Paragraph, _counts(result, summary))


def ranking_text(ranking: Ranking | None) -> str:
    return UNKNOWN if ranking is None else with_interval(ranking.auroc, ranking.auroc_ci)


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
                for name, arm in arms.items()
            ],
        )
    elif arms:
        yield Paragraph(f"Scored: {_listed({name: arm.answered for name, arm in arms.items()})}.")
    for note in dict.fromkeys(arm.note for arm in arms.values() if arm.note):
        names = [name for name, arm in arms.items() if arm.note == note]
        yield Paragraph(note if len(names) == len(arms) else f"{', '.join(names)}: {note}")
    if pair := summary.mcnemar:
        yield Paragraph(
            f"Right at 0.5 with {pair.first} alone: {pair.only_first:,}; with {pair.second} alone: "
            f"{pair.only_second:,}. Exact McNemar p = {pair.mcnemar_p:.4f}."
        )


def _without_empty_patches(arms: dict[str, ArmSummary]) -> Iterator[Block]:
    columns = {
        "Pooled": [ranking_text(arm.without_empty) for arm in arms.values()],
        "Within agent": [ranking_text(arm.within_agent) for arm in arms.values()],
        "Same issue": [ranking_text(arm.same_issue) for arm in arms.values()],
        "Best / random": [_picks(arm.best_of_n) for arm in arms.values()],
    }
    known = {name: cells for name, cells in columns.items() if set(cells) - {UNKNOWN}}
    if known:
        yield Paragraph("AUROC without empty patches:")
        yield Table(["Arm", *known], list(zip(arms, *known.values(), strict=True)))


def _picks(best: BestPick | None) -> str:
    return UNKNOWN if best is None else f"{best.picked:.1%} / {best.random:.1%}"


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
                f"{number(usage.input_tokens, ',')} / {number(usage.output_tokens, ',')}",
                f"{number(usage.p50_latency_ms, ',.0f')} / {number(usage.p95_latency_ms, ',.0f')}",
                dollars(usage.cost_usd),
                dollars(usage.usd_per_1000_runs),
            ]
            for name, usage in used.items()
        ],
    )
    text = "Prices are estimates: the cost at this route's list price, 1,000 runs at Jev's."
    if unknown := sum(usage.unknown_usage_requests for usage in used.values()):
        text += f" They leave out {counted(unknown, 'request')} of unknown usage."
    yield Paragraph(text)


def _counts(result: Result, summary: PassSummary) -> Iterator[str]:
    rule = summary.code_rule
    if "code" in summary.arms:
        counts = {"accept": rule.accept, "reject": rule.reject, "unknown": rule.unknown}
        yield f"Code rule: {_listed(counts)}."
    if any(summary.verdicts.values()):
        wrong = summary.wrong_verdicts or {}
        parts = [
            f"{name} {count:,}" + (f" ({wrong[name]:,} wrong)" if count and name in wrong else "")
            for name, count in summary.verdicts.items()
        ]
        by = f" by {result.deciding_arm}" if result.deciding_arm else ""
        yield f"Verdicts{by}: {', '.join(parts)}."
    if advice := missing_band(result):
        yield advice
    if summary.findings:
        yield f"Findings: {_listed(summary.findings)}."
    if errors := {name: arm.errors for name, arm in summary.arms.items() if arm.errors}:
        yield f"Errors, left out of the figures: {_listed(errors)}."


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.items())
