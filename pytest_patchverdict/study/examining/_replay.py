"""The replay arm: what running the patch showed, on top of the evidence and the consensus."""

from typing import NamedTuple

import msgspec

from pytest_patchverdict.study.arms import (
    Consensus,
    Context,
    Judgement,
    Measures,
    Subject,
    Weights,
    probability,
)
from pytest_patchverdict.study.examining._attempts import Attempts, alone, attempt_key
from pytest_patchverdict.study.examining._examiner import Examiner
from pytest_patchverdict.study.examining._fields import fields_of
from pytest_patchverdict.study.examining._signals import (
    Signals,
    describe_signals,
    measure_signals,
    read_signals,
)


class Replayed(NamedTuple):
    measures: Measures  # empty when nothing that ran says anything
    reasons: list[str]
    applied: bool | None = None
    signals: Signals | None = None


class Replay:
    def __init__(self, weights: Weights, examiner: Examiner) -> None:
        self._weights, self._examiner = weights, examiner
        self._consensus = Consensus(weights)
        self._tempered = Consensus(weights.tempered)

    def judge(self, subject: Subject, context: Context) -> Judgement:
        settings, key = self._examiner.settings, subject.derive(attempt_key)
        examined = self._examiner.examine(subject, context) if settings.prove else None
        if examined and examined.pending:
            raise examined.pending
        if examined and not context.peers:
            attempts = alone(key, examined.seen)
        else:
            attempts = self._examiner.observe([subject, *context.peers], context)
        unrun, replayed = self._consensus.judge(subject, context), read_replay(attempts, subject)
        p = unrun.p
        if replayed.measures:
            known = {"own_evidence": self._tempered.log_odds(subject, context.peers)}
            model, shift = self._weights.replay, self._weights.rate_shift
            p = probability(model.log_odds(replayed.measures | known, shift))
        weighed = [reason for reason in unrun.reasons if reason.startswith(("For:", "Against:"))]
        fields, findings = fields_of(examined, subject, settings) if examined else ({}, [])
        fields |= {
            "patch_applied": replayed.applied,
            "replay": msgspec.to_builtins(replayed.signals),
        }
        if replayed.signals and replayed.signals.parses is False:
            fields["source_parses"] = False
        if settings.save_tests and not examined:
            seen = attempts.seen.get(key)
            fields["saved_tests"] = seen.saved if seen else []
        reasons = (*replayed.reasons, *weighed[:2])
        return Judgement(p=p, reasons=reasons, findings=tuple(findings), fields=fields)


def read_replay(attempts: Attempts, subject: Subject) -> Replayed:
    seen = attempts.seen.get(subject.derive(attempt_key))
    if seen and seen.applied is False:
        return Replayed({"cannot_run": 1}, [f"Nothing ran: {seen.problem}."], applied=False)
    if not seen or seen.problem or not seen.source:
        why = attempts.problem or (seen and seen.problem) or "no source was changed"
        return Replayed({}, [f"Nothing ran: {why}."], seen.applied if seen else None)
    signals = read_signals(attempts, subject)
    reasons = list(describe_signals(signals)) or ["Nothing ran: no test or snippet was found."]
    reasons += [f"Note: {note}." for note in seen.notes]
    return Replayed(measure_signals(signals), reasons, seen.applied, signals)
