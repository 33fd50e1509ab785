"""How hard the issue looks from its text alone."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from pytest_patchverdict.study.arms.features._feature import Feature, Measures
from pytest_patchverdict.study.arms.features._words import Tokens, runs_of, stems, tokenise

_MAX_LENGTH = 20_000
_MAX_TITLE_LENGTH = 200
_SHORT_ISSUE = 40  # words; an issue gets no easier by being shorter still

_TEMPLATE_COMMENT = re.compile(r"<!--.*?(-->|\Z)", re.DOTALL)
_PROPOSES_FIX = re.compile(
    r"\b(fix(ed)? (is|would|could|should|might|by|this|it)|solved by"
    r"|(simple|easy|possible|proposed|suggested|potential|quick|trivial|obvious) "
    r"(fix|solution|change)|should (be|read|use)\b.{0,30}instead"
    r"|(changing|replacing|adding|removing) .{1,80}(fix|solve|work))"
    r"|^(@@ -\d|diff --git|```diff)",
    re.MULTILINE,
)
_CRASH = re.compile(
    r"(Type|Attribute|Key|Index|Name|UnboundLocal|ZeroDivision|Import|Reference)Error"
    r"|(NullPointer|ClassCast|OutOfBounds)Exception|panic: |panicked at"
)

FEATURES = {
    "issue_words": Feature(
        "issue length",
        "the issue is longer than usual",
        "the issue is shorter than usual",
        cap=1200,
        is_context=True,
    ),
    "issue_proposes_fix": Feature("proposal", "the issue talks of a fix", is_context=True),
    "issue_reports_crash": Feature("crash", "the issue names a kind of crash", is_context=True),
}


class Issue(NamedTuple):
    text: str
    unspaced: str  # its tokens, joined
    words: set[str]
    stems: set[str]
    title_stems: set[str]
    pairs: set[Tokens]
    triples: set[Tokens]
    measures: Measures


@lru_cache(maxsize=16)  # attempts at one issue come together
def read_issue(whole: str) -> Issue:
    text = "\n".join(unicodedata.normalize("NFC", whole[: 2 * _MAX_LENGTH]).splitlines())
    text = _TEMPLATE_COMMENT.sub("", text[:_MAX_LENGTH]).strip()
    tokens = tokenise(text)
    words = set(tokens)
    return Issue(
        text=text,
        unspaced="".join(tokens),
        words=words,
        stems=stems(words),
        title_stems=stems([text.partition("\n")[0][:_MAX_TITLE_LENGTH]]),
        pairs=runs_of(2, [tokens]),
        triples=runs_of(3, [tokens]),
        measures={
            "issue_words": max(len(text.split()), _SHORT_ISSUE),
            "issue_proposes_fix": bool(_PROPOSES_FIX.search(text.lower())),
            "issue_reports_crash": bool(_CRASH.search(text)),
        },
    )
