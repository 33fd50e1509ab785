"""Sentences that come from the numbers, and claim no more than their intervals show."""

from collections.abc import Iterator, Sequence
from itertools import product

from pytest_patchverdict._text import counted
from pytest_patchverdict.study.engine import ARMS, MODEL_ARMS, arm_spec
from pytest_patchverdict.study.report._across import route_pairs, spread, two_routes
from pytest_patchverdict.study.report._bands import frozen_sentences, safety_sentences
from pytest_patchverdict.study.report._document import (
    Block,
    Bullets,
    Heading,
    dollars,
    number,
    out_of,
    p_text,
    percent,
    with_interval,
)
from pytest_patchverdict.study.report._passes import Pass, main_pass, repeated, without_repeats
from pytest_patchverdict.study.report._summary import FEWEST_OF_AN_OUTCOME, against_baseline
from pytest_patchverdict.study.results import (
    ArmSummary,
    ArmUsage,
    Interval,
    Ranking,
    arm_sample,
    is_proved,
    missing_band,
    unheard_model,
)

_COIN = 0.25  # the Brier score of always saying 0.5


def headlines(passes: Sequence[Pass], base_rate: float | None) -> Iterator[Block]:
    yield Heading("Headlines")
    main = main_pass(passes)
    yield Heading(main.title, 3)
    yield Bullets(list(_sentences(main, base_rate)))
    if sentences := list(dict.fromkeys(_across(passes))):
        yield Heading("Across passes", 3)
        yield Bullets(sentences)
    for judged in without_repeats(passes):
        if judged is not main:
            yield Heading(judged.title, 3)
            yield Bullets(list(_sentences(judged, base_rate, said=_advice(main))))


def _advice(judged: Pass) -> list[str]:
    return list(filter(None, [missing_band(judged.result), unheard_model(judged.result)]))


def _sentences(judged: Pass, base_rate: float | None, said: Sequence[str] = ()) -> Iterator[str]:
    """First what a reader came for: the best arm, chance, cost and cut-offs."""
    summary = judged.summary
    if not summary.dataset.cases:
        yield "The pass holds no case."
        return
    if reason := _why_no_claim(judged):
        yield from (reason, _cost(judged))
    else:
        yield from _best_arm(judged)
        yield from against_baseline(summary)
        yield _cost(judged)
        yield from safety_sentences(judged, base_rate)
    if any(summary.verdicts.values()):
        yield _verdicts(judged)
    yield from (text for text in _advice(judged) if text not in said)
    if not reason:
        yield from _each_arm(judged)


def _each_arm(judged: Pass) -> Iterator[str]:
    summary = judged.summary
    yield from (_ranking(name, arm) for name, arm in summary.arms.items())
    yield from _brier(judged)
    if pair := summary.mcnemar:
        conclusion = "differ" if pair.mcnemar_p < 0.05 else "are not shown to differ"
        yield (
            f"{pair.first} and {pair.second} {conclusion} in cases right at 0.5 "
            f"({pair.only_first:,} against {pair.only_second:,} that only one got right; "
            f"exact McNemar {p_text(pair.mcnemar_p)})."
        )


def _why_no_claim(judged: Pass) -> str | None:
    dataset = judged.summary.dataset
    if judged.result.mode == "mock":
        return "A mock is never a result, so nothing is claimed about accuracy."
    if judged.result.demonstration:
        return "Demonstration cases are never a result, so nothing is claimed about accuracy."
    if not dataset.labelled:
        return "No case has a label, so accuracy cannot be measured."
    unresolved = dataset.labelled - dataset.resolved
    if min(dataset.resolved, unresolved) < FEWEST_OF_AN_OUTCOME:
        return (
            f"{dataset.resolved:,} resolved and {unresolved:,} unresolved cases are too few "
            "to tell any arm from chance."
        )
    return None


def _ranked(judged: Pass) -> list[str]:
    """The arms with enough cases, best first. They may have answered different ones."""

    def has_enough(arm: str) -> bool:
        labels = arm_sample(judged.result.rows, arm).labels
        return bool(min(labels.sum(), (~labels).sum()) >= FEWEST_OF_AN_OUTCOME)

    def merit(arm: str) -> tuple[int, float]:
        leads = filter(None, (judged.lead(arm, other) for other in arms if other != arm))
        return -sum(lead.value < 0 for lead in leads), judged.summary.arms[arm].auroc or 0

    arms = list(filter(has_enough, judged.summary.arms))
    return sorted(arms, key=merit, reverse=True)


def _best_arm(judged: Pass) -> Iterator[str]:
    ranked, arms = _ranked(judged), judged.summary.arms
    if not ranked:
        return
    best, *others = ranked
    value, interval = arms[best].auroc, arms[best].auroc_ci
    title = "The best arm" if others else "The only arm with enough cases"
    if len(arms) == 1:
        title = "The only arm"
    text = f"{title} is {best}, with AUROC {with_interval(value, interval)}."
    if interval:
        text += f" {_beats_chance(interval, arms[best])}"
    if others and (lead := judged.lead(best, others[0])) and lead.interval:
        if not round(lead.value, 3):
            text += f" The {others[0]} arm ranks the cases just as well."
        else:
            firm = "is clear" if _sign(lead.interval) > 0 else "may be chance"
            text += f" Its lead over {others[0]}, {with_interval(*lead, '+.3f')}, {firm}."
    # Rounded as they are shown, so that a tie leaves the best arm first.
    within = {x: round(own.auroc, 3) for x in ranked if (own := arms[x].within_agent) and own.auroc}
    if best in within and (leader := max(within, key=within.__getitem__)) != best:
        figures = f"{number(within[leader])} against {number(within[best])}"
        text += f" Within each agent, {leader} comes first ({figures})."
    is_learned = "weights" in arm_spec(best).depends_on
    if is_learned and any(seen := [row.seen_in_training for row in judged.result.rows]):
        part = "all" if all(seen) else "some"
        text += f" This is no fair test, since {best} was trained on {part} of these issues."
    yield text


def _beats_chance(interval: Interval, arm: ArmSummary) -> str:
    if _sign(interval, 0.5) <= 0:
        return "It does not beat chance."
    where, stricter = _stricter(arm)
    if stricter and stricter.auroc_ci and _sign(stricter.auroc_ci, 0.5) <= 0:
        return f"It beats chance on all the cases together, but not clearly {where}."
    return "It beats chance."


def _stricter(arm: ArmSummary) -> tuple[str, Ranking | None]:
    """A pooled figure is flattered by empty patches, and by agents of unequal strength."""
    if arm.within_agent:
        return "within each agent and without empty patches", arm.within_agent
    return "without empty patches", arm.without_empty


def _ranking(name: str, arm: ArmSummary) -> str:
    if arm.auroc_ci is None:
        right = f" It was right in {out_of(arm.correct, arm.decided)}." if arm.decided else ""
        return f"{name}: {arm.note}{right}"
    text = (
        f"{name} is {_against_chance(arm.auroc_ci)}: "
        f"AUROC {with_interval(arm.auroc, arm.auroc_ci)} on {counted(arm.labelled, 'case')}."
    )
    where, stricter = _stricter(arm)
    if stricter and stricter.auroc_ci:
        text += (
            f" {where.capitalize()} it is {_against_chance(stricter.auroc_ci)}: "
            f"{with_interval(stricter.auroc, stricter.auroc_ci)}."
        )
    return text


def _sign(interval: Interval, level: float = 0) -> int:
    """Which side of the level the whole interval lies on, as the reader sees its ends."""
    low, high = (round(end, 3) for end in interval)
    return (low > level) - (high < level)


def _against_chance(interval: Interval) -> str:
    return {1: "better", 0: "no better", -1: "worse"}[_sign(interval, 0.5)] + " than chance"


def _brier(judged: Pass) -> Iterator[str]:
    words = {1: "worse", 0: "the same", -1: "better"}
    parts = [
        f"{name} {number(arm.brier)} ({words[_sign((arm.brier, arm.brier), _COIN)]})"
        for name, arm in judged.summary.arms.items()
        if arm.brier is not None
    ]
    if not parts:
        return
    text = f"Brier scores, against a coin's {_COIN}: {', '.join(parts)}."
    rate = judged.summary.dataset.resolved / judged.summary.dataset.labelled
    if round(guess := rate * (1 - rate), 2) < _COIN:
        text += f" Always saying {percent(rate)}, the share resolved, would score {number(guess)}."
    yield text


def _cost(judged: Pass) -> str:
    arms = judged.summary.arms
    parts = [f"{name} {_price(arm.usage)}" for name, arm in arms.items() if arm.usage]
    own = ", ".join(name for name in arms if name not in ARMS)
    unknown = f" The cost of {own} is unknown." if own else ""
    if not parts:
        requests = judged.result.metrics.requests if judged.result.metrics else 0
        if cached := judged.result.cached_answers:
            return f"The pass reused {counted(cached, 'answer')}, whose cost is not on record here."
        if requests or any(name in MODEL_ARMS for name in arms):
            return f"The pass sent {counted(requests, 'request')}, and no arm's cost is on record."
        text = "The pass cost no money, since no model was asked."
        text = f"No built-in arm cost any money.{unknown}" if own else text
        seconds = judged.result.wall_s
        return f"{text} Judging took {seconds:,.1f} seconds." if seconds else text
    free = [name for name in ("code", "evidence", "consensus") if name in arms]
    rest = f" No model was asked for {', '.join(free)}." if free else ""
    return f"For 1,000 runs, {'; '.join(parts)}.{rest}{unknown}"


def _price(usage: ArmUsage) -> str:
    if usage.requests_per_1000_runs is None:
        return f"has no known cost: its {counted(usage.requests, 'request')} got no answer"
    text = f"takes {number(usage.requests_per_1000_runs, ',.0f')} requests"
    if price := usage.route_usd_per_1000_runs:
        return f"{text} and about {dollars(price)} at this route's list price"
    if usage.usd_per_1000_runs:
        return f"{text}, which would be about {dollars(usage.usd_per_1000_runs)} at Jev's price"
    return f"{text}, at an unknown price"


def _verdicts(judged: Pass) -> str:
    summary, result = judged.summary, judged.result
    counts = summary.verdicts
    decider = "the proof" if is_proved(result) else result.deciding_arm
    text = (
        f"Of {counted(summary.dataset.cases, 'case')}, the verdicts accept {counts['accept']:,}, "
        f"reject {counts['reject']:,} and leave {counts['review']:,} to read."
    )
    wrong = [
        f"{f'{count:,}' if count else 'none'} of the {verdict}s"
        for verdict, count in (summary.wrong_verdicts or {}).items()
        if counts[verdict]
    ]
    contradicted = wrong and f"The labels contradict {' and '.join(wrong)}."
    by = decider and not is_proved(result) and f"The deciding arm is {decider}."
    return " ".join(part for part in (text, contradicted, by) if part)


def _across(passes: Sequence[Pass]) -> Iterator[str]:
    firsts = [each for each in without_repeats(passes) if not _why_no_claim(each)]
    devs = [each for each in firsts if each.result.subset == "dev"]
    tests = [each for each in firsts if each.result.subset in ("full", "test", "zen")]
    for dev, test in product(devs, tests):
        if dev.route == test.route:
            yield from _lead_on_dev(dev, test)
        yield from frozen_sentences(dev, test)
    for first, second in route_pairs(firsts):
        yield from _routes(first, second)
    for group in repeated(each for each in passes if not _why_no_claim(each)):
        yield from _repeats(group)


def _lead_on_dev(dev: Pass, test: Pass) -> Iterator[str]:
    """For the best two arms, and for the study's own pair."""
    ranked = _ranked(dev)
    pairs = ranked[:2], [arm for arm in ranked if arm in ("one_call", "staged")]
    for best, second in (pair for pair in pairs if len(pair) == 2):
        before, after = dev.lead(best, second), test.lead(best, second)
        if before and before.value > 0 and after and after.interval:
            held = "held, though it may be chance" if after.value > 0 else "did not hold"
            yield (
                f"On {dev.title}, {best} led {second} by {number(before.value)} in AUROC. On "
                f"{test.title} the lead {'held' if _sign(after.interval) > 0 else held}: "
                f"{with_interval(*after, '+.3f')}."
            )


def _routes(first: Pass, second: Pass) -> Iterator[str]:
    for each in two_routes(first, second):
        if each.first and each.second and each.difference and each.difference.interval:
            better = {1: first, -1: second}.get(_sign(each.difference.interval))
            outcome = f"{better.route} is better" if better else "neither is shown to be better"
            yield (
                f"On the same {counted(each.runs, 'run')}, {each.arm} has AUROC "
                f"{number(each.first.value)} on {first.title} and {number(each.second.value)} on "
                f"{second.title}; {outcome} ({with_interval(*each.difference, '+.3f')})."
            )


def _repeats(group: Sequence[Pass]) -> Iterator[str]:
    spreads = {arm: spread(group, arm) for arm in group[0].summary.arms}
    parts = [
        f"the AUROC of {arm} ranged from {number(each.lowest)} to {number(each.highest)}, and "
        f"{each.flipped:,} of {counted(each.runs, 'run')} flipped at 0.5"
        for arm, each in spreads.items()
        if each.largest_change and each.lowest is not None
    ]
    if any(each.runs for each in spreads.values()):
        outcome = "; ".join(parts) or "no score changed"
        yield f"Over {len(group)} repeats of {group[0].title}, {outcome}."
