"""The evidence, weighed together with how far the other attempts at the issue agree."""

from collections.abc import Sequence
from statistics import fmean

from pytest_patchverdict.arms._evidence import Evidence, evidence_log_odds
from pytest_patchverdict.arms._protocol import Context, Judgement, Subject
from pytest_patchverdict.arms._weights import Weights, probability
from pytest_patchverdict.arms.features._agreement import footprint, measure_agreement
from pytest_patchverdict.arms.features._catalogue import measure
from pytest_patchverdict.arms.features._feature import Measures


class Consensus:
    def __init__(self, weights: Weights) -> None:
        self._weights = weights
        self._evidence = Evidence(weights)

    def judge(self, subject: Subject, context: Context) -> Judgement:
        alone = self._evidence.judge(subject, context)
        measures = self._measure(subject, context.peers)
        if measures is None:
            reason = "No other attempt at its issue has a patch, so the evidence alone is used."
            if not context.peers:
                reason = "This is the only attempt at its issue, so the evidence alone is used."
            return Judgement(p=alone.p, reasons=(reason, *alone.reasons))
        model = self._weights.consensus
        return Judgement(
            p=probability(model.log_odds(measures, self._weights.rate_shift)),
            reasons=model.reasons(measures)[:3] + alone.reasons[:2],
        )

    def log_odds(self, subject: Subject, peers: Sequence[Subject]) -> float:
        """Before any base rate, as the model that builds on the consensus takes it."""
        measures = self._measure(subject, peers)
        if measures is None:
            return self._evidence_of(subject)
        return self._weights.consensus.log_odds(measures)

    def _measure(self, subject: Subject, peers: Sequence[Subject]) -> Measures | None:
        # An attempt that gave up says nothing about which edit is right.
        peers = [peer for peer in peers if peer.facts.patch.state == "readable"]
        if not peers:
            return None
        footprints = [peer.derive(footprint) for peer in peers]
        return consensus_measures(
            measure_agreement(subject.derive(footprint), footprints),
            self._evidence_of(subject),
            list(map(self._evidence_of, peers)),
        )

    def _evidence_of(self, subject: Subject) -> float:
        return evidence_log_odds(self._weights, subject.derive(measure))


def consensus_measures(agreement: Measures, own: float, of_peers: Sequence[float]) -> Measures:
    return agreement | {"own_evidence": own, "peer_evidence": fmean(of_peers)}
