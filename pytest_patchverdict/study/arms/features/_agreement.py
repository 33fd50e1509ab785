"""How far an attempt agrees with the other attempts at its issue."""

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import NamedTuple

from pytest_patchverdict.study.arms._protocol import Subject
from pytest_patchverdict.study.arms.features._code_change import CodeHunk, code_change
from pytest_patchverdict.study.arms.features._feature import Feature, Measures
from pytest_patchverdict.study.arms.features._words import Tokens, runs_of

Pieces = frozenset[Hashable]

FEATURES = {
    "edit_overlap": Feature(
        "edit", "the other attempts make a similar edit", "the other attempts edit differently"
    ),
    "edit_covered": Feature(
        "edit",
        "it contains {share} of the changes that it was compared with",
        "it contains only {share} of the changes that it was compared with",
    ),
    "same_edit": Feature("edit", "another attempt makes the very same edit"),
    "lone_tokens": Feature(
        "alone",
        "it changes things that no other attempt does",
        "it changes little that no other attempt does",
        cap=60,
    ),
    "context_covered": Feature(
        "place", "it edits where the others do", "it misses places that the others edit"
    ),
    "sections_covered": Feature(
        "place", "it edits the same functions as the others", "the others edit other functions"
    ),
    "nearest_place": Feature(
        "place", "another attempt edits the same lines", "no other attempt edits the same lines"
    ),
    "peers": Feature("peers", None, cap=15),
    "peer_evidence": Feature(
        "difficulty",
        "the other attempts look sound, so the issue may be easy",
        "the other attempts look weak, so the issue may be hard",
        signed=True,
        is_context=True,
    ),
}


class Footprint(NamedTuple):
    """An edit without its spacing, comments and line numbers."""

    pairs: Pieces  # of tokens, in the changed lines
    net_pairs: Pieces  # that only one side of the change has
    net_tokens: Pieces
    context: Pieces
    sections: Pieces
    anchors: Pieces  # the lines that it removes or writes next to


def footprint(subject: Subject) -> Footprint:
    change = subject.derive(code_change)
    added, removed = ([line.tokens for line in side] for side in (change.added, change.removed))

    def net(length: int) -> Pieces:
        new, old = runs_of(length, added), runs_of(length, removed)
        return frozenset(" ".join(("+" if run in new else "-", *run)) for run in new ^ old)

    return Footprint(
        pairs=frozenset(map(" ".join, runs_of(2, added + removed))),
        net_pairs=net(2),
        net_tokens=net(1),
        context=frozenset(line.text for line in change.context),
        sections=frozenset((hunk.path, hunk.section) for hunk in change.hunks),
        anchors=frozenset(" ".join(line) for hunk in change.hunks for line in _anchors(hunk)),
    )


def measure_agreement(own: Footprint, peers: Sequence[Footprint]) -> Measures:
    def mean(figure: Callable[[Footprint], float]) -> float:
        return math.fsum(map(figure, peers)) / len(peers)

    return {
        "edit_overlap": mean(lambda peer: _jaccard(own.pairs, peer.pairs)),
        "edit_covered": mean(lambda peer: _cover(own.net_pairs, peer.net_pairs)),
        "same_edit": mean(lambda peer: bool(own.net_pairs) and own.net_pairs == peer.net_pairs),
        "lone_tokens": len(own.net_tokens.difference(*(peer.net_tokens for peer in peers))),
        "context_covered": mean(lambda peer: _cover(own.context, peer.context)),
        "sections_covered": mean(lambda peer: _cover(own.sections, peer.sections)),
        "nearest_place": max(_jaccard(own.anchors, peer.anchors) for peer in peers),
        "peers": len(peers),
    }


def _anchors(hunk: CodeHunk) -> Iterator[Tokens]:
    for index, line in enumerate(hunk.lines):
        around = hunk.lines[max(index - 1, 0) : index + 2]
        if line.sign != "+" and any(other.sign != " " for other in around):
            yield line.tokens


def _jaccard(own: Pieces, other: Pieces) -> float:
    return len(own & other) / (len(own | other) or 1)


def _cover(own: Pieces, other: Pieces) -> float:
    return len(own & other) / (len(other) or 1)
