"""How far an attempt agrees with the other attempts at its issue."""

import hashlib
import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import NamedTuple

from pytest_patchverdict.study.arms._protocol import Subject
from pytest_patchverdict.study.arms.features._code_change import CodeHunk, code_change
from pytest_patchverdict.study.arms.features._feature import Feature, Measures, measured, partial
from pytest_patchverdict.study.arms.features._words import Tokens, runs_of

Pieces = frozenset[Hashable]

FEATURES = {
    "edit_overlap": Feature(
        "edit",
        "its edit is more like the other attempts' than usual",
        "its edit is less like the other attempts' than usual",
    ),
    "edit_covered": Feature(
        "edit",
        "it makes more of the other attempts' changes than usual",
        "it makes fewer of the other attempts' changes than usual",
    ),
    "same_edit": Feature("edit", "another attempt makes the same edit, comments and spacing aside"),
    "lone_tokens": Feature(
        "alone",
        "it changes more than usual that no other attempt does",
        "it changes little that no other attempt does",
        cap=60,
    ),
    "context_covered": Feature(
        "place", "it edits where other attempts do", "other attempts edit places that it does not"
    ),
    "sections_covered": Feature(
        "place",
        "it edits a file that other attempts edit",
        "another attempt edits a file that it does not",
    ),
    "nearest_place": Feature(
        "place",
        "another attempt edits much the same place",
        none="no other attempt edits the same lines",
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
    places: Pieces  # those, each with its file
    paths: Pieces
    edit: bytes  # a hash of the changed lines, in their order
    is_partial: bool


def footprint(subject: Subject) -> Footprint:
    change = subject.derive(code_change)
    added, removed = ([line.tokens for line in side] for side in (change.added, change.removed))

    def net(length: int) -> Pieces:
        new, old = runs_of(length, added), runs_of(length, removed)
        return frozenset(" ".join(("+" if run in new else "-", *run)) for run in new ^ old)

    edit = [(x.path, x.sign, x.tokens) for h in change.hunks for x in h.lines if x.sign != " "]
    places = {(hunk.path, " ".join(line)) for hunk in change.hunks for line in _anchors(hunk)}
    return Footprint(
        pairs=frozenset(map(" ".join, runs_of(2, added + removed))),
        net_pairs=net(2),
        net_tokens=net(1),
        context=frozenset(line.text for line in change.context),
        sections=frozenset((hunk.path, hunk.section) for hunk in change.hunks),
        anchors=frozenset(line for _, line in places),
        places=frozenset(places),
        paths=frozenset(hunk.path for hunk in change.hunks),
        edit=hashlib.sha256(ascii(edit).encode()).digest(),
        is_partial=change.is_partial,
    )


def measure_agreement(own: Footprint, peers: Sequence[Footprint]) -> Measures:
    def mean(figure: Callable[[Footprint], float]) -> float:
        return math.fsum(map(figure, peers)) / len(peers)

    def compared(figure: Callable[[Pieces, Pieces], float], part: str, exact: str) -> float:
        """An edit that only moves, indents or spaces lines has no pieces, and so scores 0."""
        value = mean(lambda peer: figure(getattr(own, part), getattr(peer, part)))
        pieces, *others = (getattr(each, exact) for each in (own, *peers))
        figures = [figure(pieces, other) for other in others if pieces and other]
        return measured(value, math.fsum(figures) / len(figures) if figures else None)

    same = mean(lambda peer: bool(own.net_pairs) and own.net_pairs == peer.net_pairs)
    twins = mean(lambda peer: own.edit == peer.edit and not (own.is_partial or peer.is_partial))
    lone = len(own.net_tokens.difference(*(peer.net_tokens for peer in peers)))
    nearness = [(_jaccard(own.anchors, peer.anchors), own.paths & peer.paths) for peer in peers]
    nearest = max((figure for figure, shared in nearness if shared), default=0)
    measures: Measures = {
        "edit_overlap": compared(_jaccard, "pairs", "pairs"),
        "edit_covered": compared(_cover, "net_pairs", "net_pairs"),
        "same_edit": measured(same, twins),
        "lone_tokens": measured(lone, lone if own.net_tokens else None),
        "context_covered": compared(_cover, "context", "places"),
        "sections_covered": compared(_cover, "sections", "paths"),
        "nearest_place": measured(max(x for x, _ in nearness), nearest if own.anchors else None),
        "peers": len(peers),
    }
    return partial(measures) if any(each.is_partial for each in (own, *peers)) else measures


def _anchors(hunk: CodeHunk) -> Iterator[Tokens]:
    for index, line in enumerate(hunk.lines):
        around = hunk.lines[max(index - 1, 0) : index + 2]
        if line.sign != "+" and any(other.sign != " " for other in around):
            yield line.tokens


def _jaccard(own: Pieces, other: Pieces) -> float:
    return len(own & other) / (len(own | other) or 1)


def _cover(own: Pieces, other: Pieces) -> float:
    return len(own & other) / (len(other) or 1)
