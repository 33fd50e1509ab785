"""Replay's signals as features for the model, and as sentences for a person."""

from collections.abc import Iterator

from pytest_patchverdict._text import counted
from pytest_patchverdict.arms import Measures
from pytest_patchverdict.replay._signals import Signals, Tally

_MAX_UNFINISHED = 2


def measure_signals(signals: Signals) -> Measures:
    """Only the signals that applied."""
    shares = {
        "own_tests_fixed": _share(signals.own_fixed),
        "other_tests_fixed": signals.others_share,
        "all_other_tests_fixed": signals.others_share and signals.others_share == 1,
        "snippet_fixed": _share(signals.issue_fixed),
        "snippet_changed": signals.issue_changed,
        "outputs_changed": _share(signals.changed),
    }
    measures = {name: 2.0 * share - 1 for name, share in shares.items() if share is not None}
    if signals.imports is False:
        measures["cannot_run"] = 1
    if signals.agreement is not None:
        measures["outputs_agree"] = signals.agreement
    if signals.nearby_broken:
        measures["breaks_nearby"] = signals.nearby_broken.yes
        measures["breaks_alone"] = signals.broken_alone
        measures["keeps_alone"] = signals.kept_alone
    return measures


def describe_signals(signals: Signals) -> Iterator[str]:
    if signals.imports is False:
        yield f"The patched code does not load ({signals.import_error})."
    if tally := signals.others_fixed:
        yield f"Passes {_of(tally, 'test')} from other attempts that fail without a fix."
    if tally := signals.own_fixed:
        yield f"Passes {_of(tally, 'test')} of its own that fail without the patch."
    if tally := signals.issue_fixed:
        yield f"In the issue's snippet, {_of(tally, 'statement')} that raised no longer do."
    elif signals.issue_changed is not None:
        behaves = "differently" if signals.issue_changed else "as it did before"
        yield f"The issue's snippet behaves {behaves}."
    if tally := signals.changed:
        yield (
            f"Changes {_of(tally, 'output')} that other attempts change; on average "
            f"{signals.agreement:.0%} of them get the same new output."
        )
    yield from _describe_nearby(signals)
    if signals.imports and not measure_signals(signals):
        yield "The changed code loads, but no test or snippet was found to try it with."
    for problem in signals.unfinished[:_MAX_UNFINISHED]:
        yield f"Unknown: {problem}."


def _describe_nearby(signals: Signals) -> Iterator[str]:
    tally = signals.nearby_broken
    if tally.yes:
        alone = signals.broken_alone
        others = f"; most other attempts keep {alone} of those passing" if alone else ""
        yield f"Breaks {_of(tally, 'nearby test')}, such as {signals.first_broken}{others}."
    elif tally:
        yield f"Breaks none of {counted(tally.of, 'nearby test')}."


def _share(tally: Tally) -> float | None:
    return tally.yes / tally.of if tally else None


def _of(tally: Tally, noun: str) -> str:
    return f"{tally.yes:,} of {counted(tally.of, noun)}"
