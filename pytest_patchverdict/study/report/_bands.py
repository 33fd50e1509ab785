"""What bands decide, and whether they keep their precision on other cases."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

from pytest_patchverdict._text import counted
from pytest_patchverdict.study.report._document import (
    UNKNOWN,
    Block,
    Bullets,
    Heading,
    Paragraph,
    Table,
    both,
    number,
    out_of,
    percent,
)
from pytest_patchverdict.study.report._passes import Pass, without_repeats
from pytest_patchverdict.study.results import BandCheck, CrossCheck, Frozen, cross_check, freeze
from pytest_patchverdict.study.stats import (
    FOLDS,
    SIDES,
    STUDY_PRECISION,
    Bands,
    BandSearch,
    Decisions,
    Side,
    falls_short,
)

_RULES = (
    "A band is the range of scores beyond a cut-off, where every case gets one verdict. Its "
    "precision is the share of those verdicts that are right. Two rules choose bands. The "
    "published Patch Verdict study takes the widest that are 90% precise on the cases at hand, "
    "which promises nothing. A certified band is at least 90% precise on new issues like those, "
    "with 95% confidence."
)
_AGENTS_NAMED = 3


def cutoffs(bands: Bands) -> list[str]:
    return ["no band" if cut is None else number(cut) for cut in (bands.accept, bands.reject)]


def right_of(right: int, decided: int) -> str:
    """Such as "16/22 (72.7%)"."""
    return f"{out_of(right, decided)} ({percent(right / decided)})" if decided else UNKNOWN


def decision_header(base_rate: float | None) -> list[str]:
    """`base_rate`, here and below, is the share of runs that the agent usually resolves."""
    header = ["Accepts right", "Rejects right", "Wrong", "Decided"]
    return header if base_rate is None else [*header, f"Precision at {base_rate:.1%} resolved"]


def decision_cells(decisions: Decisions, base_rate: float | None) -> list[str]:
    cells = [right_of(*decisions.on(side)) for side in SIDES]
    cells += [f"{decisions.errors:,}", percent(decisions.share_decided)]
    if base_rate is not None:
        cells.append(both(*map(percent, decisions.precisions(base_rate))))
    return cells


def why_no_band(search: BandSearch, side: Side, precision: float) -> str:
    """With what would give one. It never advises a precision that guessing already has."""
    rate = search.base_rate(side)
    if rate >= precision:
        return (
            f"{side}ing every case would already be right {percent(rate)} of the time, and no "
            "cut-off is shown to do better"
        )
    needed, lower = search.labels_needed(side), search.lower_precision(side)
    text = "nothing suggests that even ten times as many labelled cases would give one"
    if needed:
        text = f"labelling about {needed:,} such cases in all might give one"
    return f"{text}; calibrate --{side}-precision {lower:g} gives one now" if lower else text


@lru_cache(maxsize=32)
def _cross_checks(judged: Pass, base_rate: float | None) -> list[CrossCheck]:
    checks = (cross_check(judged.result, arm, base_rate) for arm in judged.summary.arms)
    return list(filter(None, checks))


def safe_cutoffs(passes: Sequence[Pass], base_rate: float | None) -> Iterator[Block]:
    checked = [each for each in without_repeats(passes) if _cross_checks(each, base_rate)]
    if not checked:
        return
    yield Heading("Is any cut-off safe?")
    yield Paragraph(_RULES)
    yield Paragraph(
        f"To test both rules, the issues are split into {FOLDS} parts, and each part is decided by "
        "bands chosen on the others. Cases that need no band, such as empty patches, are left "
        "out. The cut-offs shown are certified on all the parts, and apply to uncalibrated scores."
    )
    for judged in checked:
        yield Heading(judged.title, 3)
        yield Bullets(list(safety_sentences(judged, base_rate)))
        rows = []
        for check in _cross_checks(judged, base_rate):
            certified = [*cutoffs(check.bands), *decision_cells(check.certified, base_rate)]
            study = [UNKNOWN, UNKNOWN, *decision_cells(check.study, base_rate)]
            rows += [[check.arm, "certified", *certified], [check.arm, "study", *study]]
        header = ["Arm", "Rule", "Accept from", "Reject up to", *decision_header(base_rate)]
        yield Table(header, rows, 2)


def safety_sentences(judged: Pass, base_rate: float | None) -> Iterator[str]:
    checks = _cross_checks(judged, base_rate)
    if checks and not judged.is_real:
        yield "No cut-off is safe to take from a mock or from demonstration cases."
    elif checks:
        deciding = next((x for x in checks if x.arm == judged.result.deciding_arm), checks[-1])
        yield from (_safety(checks, deciding, side, base_rate) for side in SIDES)


def _safety(
    checks: Sequence[CrossCheck], deciding: CrossCheck, side: Side, base_rate: float | None
) -> str:
    def has_held(check: CrossCheck) -> bool:
        precision = check.certified.precisions(base_rate)[SIDES.index(side)]
        return precision is not None and precision >= STUDY_PRECISION

    certified = [check for check in checks if check.bands.cutoff(side) is not None]
    if not certified:
        why = why_no_band(deciding.search, side, STUDY_PRECISION)
        return (
            f"No cut-off is shown to be safe for {side}ing (90% right). For {deciding.arm}, {why}."
        )
    check = max(
        certified, key=lambda each: (has_held(each), not each.doubt, each.certified.on(side))
    )
    right, made = check.certified.on(side)
    where = "at or above" if side == "accept" else "at or below"
    rule = f"{side.capitalize()}ing {where} {number(check.bands.cutoff(side))} by {check.arm}"
    record = f"on issues left out, bands chosen in this way were right in {right_of(right, made)}"
    if not has_held(check):
        record = record if made else "with a fifth of the issues left out, no band was found"
        return f"{rule} is certified but not confirmed: {record}. Label more cases first."
    if check.doubt:
        return f"{rule} may not be safe on new runs, though {record}. {check.doubt}"
    if base_rate is None and (failing := failing_agents(check.by_agent, side, STUDY_PRECISION)):
        return f"{rule} is safe only for this mix of agents: {record}. {failing}"
    return f"{rule} is safe for runs like these: {record}. To use it, calibrate that arm."


def failing_agents(by_agent: Mapping[str, Decisions], side: Side, precision: float) -> str | None:
    """A band's precision is a mean over agents, and a weak one's may be far lower."""
    failing = [
        f"{agent}, with {right_of(*own.on(side))}"
        for agent, own in sorted(by_agent.items(), key=lambda x: -x[1].on(side)[1])
        if falls_short(*own.on(side), precision)
    ]
    if not failing:
        return None
    return (
        f"It fails for {counted(len(failing), 'agent')}: {'; '.join(failing[:_AGENTS_NAMED])}"
        f"{'; and others' if failing[_AGENTS_NAMED:] else ''}. Calibrate each agent on its own."
    )


@lru_cache(maxsize=32)
def _frozen(dev: Pass) -> list[Frozen]:
    return list(freeze(dev.result)) if dev.result.subset == "dev" else []


def _trials(dev: Pass, other: Pass) -> list[tuple[Frozen, BandCheck]]:
    chosen = (each for each in _frozen(dev) if each.bands != Bands())
    return [(each, trial) for each in chosen if (trial := each.tried_on(other.result))]


def frozen_bands(passes: Sequence[Pass], base_rate: float | None) -> Iterator[Block]:
    devs = list(filter(_frozen, without_repeats(passes)))
    if not devs:
        return
    yield Heading("Bands frozen on dev")
    text = (
        "These bands were chosen on the dev cases, and then applied unchanged to the other passes. "
        "They use uncalibrated scores, and count empty patches as the study did."
    )
    if base_rate is None:
        text += (
            " Precision depends on the share of runs that are resolved, which a balanced set "
            "hides. Give the agent's usual share with --base-rate to see the precision there."
        )
    yield Paragraph(text)
    for dev in devs:
        yield Heading(f"Chosen on {dev.title}", 3)
        yield Table(
            ["Arm", "Rule", "Accept from", "Reject up to", *decision_header(base_rate)],
            [
                [each.arm, each.rule, *cutoffs(each.bands), *decision_cells(each.on_dev, base_rate)]
                for each in _frozen(dev)
            ],
            text_columns=2,
        )
        for other in passes:
            yield from _applied(dev, other, base_rate)


def _applied(dev: Pass, other: Pass, base_rate: float | None) -> Iterator[Block]:
    if not (trials := _trials(dev, other)):
        return
    yield Paragraph(f"Applied to {other.title}:")
    rows = [[x.arm, x.rule, *decision_cells(trial.decisions, base_rate)] for x, trial in trials]
    yield Table(["Arm", "Rule", *decision_header(base_rate)], rows, text_columns=2)
    if seen := max(trial.seen for _, trial in trials):
        yield Paragraph(f"Left out: {counted(seen, 'case')} at issues that dev holds too.")
    if carried := dict.fromkeys(each.arm for each, trial in trials if trial.carried):
        yield Paragraph(
            f"The bands of {', '.join(carried)} were carried to another route, model or set of "
            "weights, where no band is certified."
        )


def frozen_sentences(dev: Pass, other: Pass) -> Iterator[str]:
    """Whether the dev pass's bands kept their precision on the other."""
    outcomes: dict[bool, list[str]] = {True: [], False: []}
    for frozen, trial in _trials(dev, other):
        made = trial.decisions
        if made.decided:
            kept = all(x is None or x >= STUDY_PRECISION for x in made.precisions())
            counts = (f"{right_of(*made.on(x))} of {x}s" for x in SIDES if made.on(x)[1])
            rule = f"{frozen.rule} rule{', carried over' if trial.carried else ''}"
            outcomes[kept].append(f"{frozen.arm} ({rule}) was right in {' and '.join(counts)}")
    for kept, parts in outcomes.items():
        if parts:
            yield (
                f"Bands frozen on {dev.title} {'kept' if kept else 'lost'} their 90% precision "
                f"on {other.title}: {'; '.join(parts)}."
            )
    if _frozen(dev) and all(each.bands == Bands() for each in _frozen(dev)):
        yield f"No band reached 90% precision on {dev.title}, so none was frozen."
