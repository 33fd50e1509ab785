"""The evidence, weighed together with how far the other attempts at the issue agree."""

from collections.abc import Iterator, Sequence
from statistics import fmean

from pytest_patchverdict._text import counted
from pytest_patchverdict.study.arms._evidence import Evidence, evidence_log_odds
from pytest_patchverdict.study.arms._protocol import Context, Judgement, Subject
from pytest_patchverdict.study.arms._weights import CONTEXT, Weights, probability
from pytest_patchverdict.study.arms.features._agreement import footprint, measure_agreement
from pytest_patchverdict.study.arms.features._catalogue import measure
from pytest_patchverdict.study.arms.features._feature import Measures


class Consensus:
    def __init__(self, weights: Weights) -> None:
        self._weights = weights
        self._evidence = Evidence(weights)

    def judge(self, subject: Subject, context: Context) -> Judgement:
        alone, peers = self._evidence.judge(subject, context), _with_patches(context.peers)
        if not peers:
            reason = "No other attempt at its issue has a patch, so the evidence alone is used."
            if not context.peers:
                reason = "This is the only attempt at its issue, so the evidence alone is used."
            return Judgement(p=alone.p, reasons=(reason, *alone.reasons))
        are_few = len(peers) < self._weights.full_trust.level
        compared = f"{CONTEXT} it was compared with {counted(len(peers), 'other attempt')}"
        compared += ", so agreement counts only in part." if are_few else "."
        reasons = self._weights.consensus.reasons(self._measure(subject, peers))[:3]
        return Judgement(
            p=probability(self.log_odds(subject, peers, self._weights.rate_shift)),
            reasons=(*reasons, *alone.reasons[:2], compared),
        )

    def log_odds(self, subject: Subject, peers: Sequence[Subject], rate_shift: float = 0) -> float:
        """The model that builds on the consensus takes it before any base rate."""
        group = [subject, *_with_patches(peers)]
        alone = [self._evidence_of(each, rate_shift) for each in group]
        together = (self._measure(each, group[:n] + group[n + 1 :]) for n, each in enumerate(group))
        return consensus_log_odds(self._weights, alone, together, rate_shift)

    def _measure(self, subject: Subject, peers: Sequence[Subject]) -> Measures:
        footprints = [peer.derive(footprint) for peer in peers]
        return consensus_measures(
            measure_agreement(subject.derive(footprint), footprints),
            self._evidence_of(subject),
            list(map(self._evidence_of, peers)),
        )

    def _evidence_of(self, subject: Subject, rate_shift: float = 0) -> float:
        return evidence_log_odds(self._weights, subject.derive(measure), rate_shift)


def _with_patches(peers: Sequence[Subject]) -> list[Subject]:
    """An attempt that gave up says nothing about which edit is right."""
    return [peer for peer in peers if peer.facts.patch.state == "readable"]


def consensus_measures(agreement: Measures, own: float, of_peers: Sequence[float]) -> Measures:
    return agreement | {"own_evidence": own, "peer_evidence": fmean(of_peers)}


def consensus_log_odds(
    weights: Weights, alone: Sequence[float], together: Iterator[Measures], rate_shift: float
) -> float:
    """For the first of an issue's attempts, given each one's evidence and its agreement.

    A few attempts may agree only because one agent made them all, so they move a score less.
    """
    peers, trust = len(alone) - 1, weights.full_trust
    if not peers:
        return alone[0]
    scores = (weights.consensus.log_odds(measures, rate_shift) for measures in together)
    if peers >= max(trust.order, trust.level):
        return next(scores)
    moves = [score - evidence for score, evidence in zip(scores, alone, strict=True)]
    shared = fmean(moves)
    level, order = min(peers / trust.level, 1), min(peers / trust.order, 1)
    return alone[0] + level * shared + order * (moves[0] - shared)
