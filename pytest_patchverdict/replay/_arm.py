"""The replay arm: what running the patch showed, on top of the evidence and the consensus."""

from typing import NamedTuple

import msgspec

from pytest_patchverdict.arms import (
    Checkout,
    Consensus,
    Context,
    Judgement,
    Measures,
    Subject,
    Weights,
    probability,
)
from pytest_patchverdict.replay._observe import Observer, attempt_key
from pytest_patchverdict.replay._reading import describe_signals, measure_signals
from pytest_patchverdict.replay._settings import ReplaySettings
from pytest_patchverdict.replay._signals import Signals, read_signals
from pytest_patchverdict.replay._types import Observations, PatchState


class Replayed(NamedTuple):
    measures: Measures  # empty when nothing that ran says anything
    reasons: list[str]
    applied: bool | None = None
    signals: Signals | None = None


class Replay:
    def __init__(self, weights: Weights, settings: ReplaySettings) -> None:
        self._weights = weights
        self._consensus = Consensus(weights)
        self._observer = Observer(settings)
        self._latest: tuple[object, Observations] = (None, Observations())

    def judge(self, subject: Subject, context: Context) -> Judgement:
        unrun = self._consensus.judge(subject, context)
        replayed = read_replay(self._observe(subject, context), subject)
        p = unrun.p
        if replayed.measures:
            known = {"own_evidence": self._consensus.log_odds(subject, context.peers)}
            model, shift = self._weights.replay, self._weights.rate_shift
            p = probability(model.log_odds(replayed.measures | known, shift))
        weighed = [reason for reason in unrun.reasons if reason.startswith(("For:", "Against:"))]
        return Judgement(
            p=p,
            reasons=(*replayed.reasons, *weighed[:2]),
            fields={
                "patch_applied": replayed.applied,
                "replay": msgspec.to_builtins(replayed.signals),
            },
        )

    def _observe(self, subject: Subject, context: Context) -> Observations:
        if not isinstance(context.checkout, Checkout):
            return Observations(problem=context.checkout)
        subjects = [subject, *context.peers]
        # The attempts at an issue come one after another, and all need the same observations.
        group = context.checkout, sorted(each.derive(attempt_key) for each in subjects)
        if self._latest[0] != group:
            self._latest = group, self._observer.observe(subjects, context.checkout)
        return self._latest[1]


def read_replay(seen: Observations, subject: Subject) -> Replayed:
    key = subject.derive(attempt_key)
    entry = seen.entries.get(key, PatchState())
    if entry.applied is False:
        return Replayed({"cannot_run": 1}, [f"Nothing ran: {entry.note}."], applied=False)
    if seen.problem or not entry.applied or not seen.experiments:
        why = seen.problem or (not entry.applied and entry.note) or "no source was changed"
        return Replayed({}, [f"Nothing ran: {why}."], entry.applied)
    signals = read_signals(seen, key)
    reasons = list(describe_signals(signals)) or ["Nothing ran: no test or snippet could be used."]
    reasons += [f"Note: {entry.note}."] if entry.note else []
    return Replayed(measure_signals(signals), reasons, entry.applied, signals)
