"""Labelled attempts, measured once, and the groups in which they are compared."""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from pytest_patchverdict.cases import AnswerKey, Case
from pytest_patchverdict.study.arms._evidence import evidence_log_odds
from pytest_patchverdict.study.arms._protocol import Subject
from pytest_patchverdict.study.arms._weights import Model, Weights, issue_mark
from pytest_patchverdict.study.arms.features._agreement import (
    Footprint,
    footprint,
    measure_agreement,
)
from pytest_patchverdict.study.arms.features._catalogue import measure
from pytest_patchverdict.study.arms.features._feature import Measures

# Mixed, so that the weights suit two attempts as well as a dozen.
_GROUP_SIZES = (2, 3, 5, 8, 8, 12)


@dataclass(eq=False)
class Example:
    key: AnswerKey
    measures: Measures
    footprint: Footprint
    issue_mark: str
    answers: dict[str, float] | None = None  # a model's, to the `informed` questions
    replayed: Measures | None = None
    peers: Sequence["Example"] = ()
    agreement: Measures = field(default_factory=dict)  # with those peers
    _evidence: tuple[Model, Model, float] | None = None

    def evidence(self, weights: Weights) -> float:
        """Kept for the latest weights, since each of its peers asks for it too."""
        known = self._evidence
        if not known or known[0] is not weights.patch or known[1] is not weights.run:
            known = weights.patch, weights.run, evidence_log_odds(weights, self.measures)
        self._evidence = known
        return known[2]

    @property
    def issue(self) -> str:
        return self.key.task_id or self.key.id


def make_example(case: Case) -> Example | None:
    """None without a label or a patch. A fact rejects an empty patch, so it teaches nothing."""
    subject = Subject(case.attempt)
    if case.key.resolved is None or subject.facts.patch.state in ("empty", "unknown"):
        return None
    return Example(case.key, measure(subject), footprint(subject), issue_mark(case.attempt.issue))


def compare(group: Sequence[Example]) -> None:
    """Make these attempts at one issue each other's peers."""
    for example in group:
        example.peers = [peer for peer in group if peer is not example]
        footprints = [peer.footprint for peer in example.peers]
        example.agreement = measure_agreement(example.footprint, footprints)


def groups(examples: Iterable[Example]) -> Iterator[list[Example]]:
    """Each issue's attempts: all together if they are few, else split at random."""
    by_issue = defaultdict(list)
    for example in examples:
        by_issue[example.issue].append(example)
    for issue, attempts in by_issue.items():
        chance = random.Random(issue)
        chance.shuffle(attempts)
        while len(attempts) > max(_GROUP_SIZES):
            yield [attempts.pop() for _ in range(chance.choice(_GROUP_SIZES))]
        if len(attempts) > 1:
            yield attempts
