"""Reads an agent's closing message: what it claims of the tests, admits, or asks."""

import re
from collections.abc import Iterator

_MAX_MESSAGE_LENGTH = 20_000
_MAX_CLAUSE_LENGTH = 600
_MAX_BARE_WORDS = 4
_CLAUSE_END = re.compile(r"(?<=[.!?;])\s|\n|,? (?=but\b|though\b|although\b)")
# Where a new statement starts, which an earlier "not" or "if" in the sentence does not reach.
_FRESH_START = re.compile(
    r"(?:\b(?:and|so|yet)|[,:\u2013\u2014]| -+) (?=(?:now )?(?:all|every|the|they|\d+|tests)\b)"
)
_TESTS = (
    r"(?:tests?|test (?:suite|cases?|runs?|executions?|scripts?|files?)|suite|specs|pytest|jest"
    r"|vitest|testsuite)"
)
_NONE_FAIL = r"(?:no|0|zero) (?:fail(?:ing|ed) tests|test failures|tests (?:fail|are failing))\b"
_CLAIM = re.compile(
    rf"\b{_TESTS}\b(?: [^`]{{1,60}}`)?[`*:,)]{{0,3}}"
    r"(?: \([^()]{0,80}\)| (?:\w+ly )?(?:in|for|from|under|related to)(?: \S{1,80}){1,4}?)?"
    r"(?: (?:now|all|still|also|are|is|were|was|have|has|been|continues? to|successfully)){0,4}"
    r" \*{0,2}(?:pass(?:es|ed|ing)?\b(?! (?:an?|the|it|in|into|to|through)\b| [`'\"])"
    r"|succeed(?:s|ed)?\b|green\b|successful\b"
    r"|(?:ran|runs?|complete[sd]) (?:successfully|clean|without (?:any )?(?:fail|error)))"
    rf"|\bran (?:\w+ ){{0,3}}{_TESTS},? and (?:it|they|everything) (?:all |now )?pass"
    rf"|\bpass(?:es|ed|ing)? (?:all|every|the (?:full|whole|existing)) (?:\w+ ){{0,3}}{_TESTS}\b"
    r"|\bpass(?:es|ed) the (?:\w+ )?(?:tests|test suite)\b(?! to\b)"
    rf"|\b\d+ (?:passed|passing)\b|\b\d+ tests, (?:0|no) fail|\b(?={_NONE_FAIL})"
    r"|\b(\d+) ?(?:/|of|out of) ?\1 (?:\w+ ){0,2}(?:pass(?:ed|ing)?|green|ok)\b"
    rf"|\b{_TESTS}\W{{1,6}}(?:(\d+)/\2\b|\u2705|\u2713|(?:all )?(?:pass(?:ed|ing)?|green)\W*$)"
)
# These may be said of a linter or a build, so they speak of tests only where tests were run.
_VAGUE_CLAIM = re.compile(
    r"\b(?:everything|they all) (?:now |still |is )?(?:pass(?:es|ed|ing)?|green)\b"
    r"|^\W*all green"
)
_DENIED = re.compile(
    r"\b(?:not|no|never|none|cannot|unable|fail\w* to|before|previously(?! fail)|originally|when"
    r"|will|would)\b|n't\b"
)
# These govern the whole sentence.
_SUPPOSED = re.compile(
    r"\b(?:should|may|might|could(?! ?n)|if|whether|once|until|unless|hope\w*|assum\w*"
    r"|expect(?!ed [a-su-z])\w*|(?<!as )you"
    r"|likely|suggests?|seems?|probably|must|needs? to|please|let's|let me|believe|think"
    r"|says?|said|claim\w*|goal|todo|next steps?|criteria|consider|recommend"
    r"|(?<!able )to (?:make|get|ensure|see|check|verify|confirm)|make sure|try\w* to|tried to)\b"
    r"|^\W*(?:\d\W+)?(?:(?:then|next|now|finally),? )?(?:(?:re-?)?run|check|verify|ensure|confirm"
    r"|keep|wait|get)\b(?![:*`])|\[ \]"
)
# What the agent says that it did is no supposition, whatever it did it for.
# Nor does an "if" reach past the statement that it ends.
_DONE = re.compile(
    r"(?<!if )\b(?:i|we) (?=(?:re-?)?ran\b)"
    r"|(?:crash|fail|rais|throw)\w* if [^,]*, and "
)
_HEDGED = re.compile(
    r"\bin (?:principle|theory)\b|\b(?:before|without) (?:my|the|this) (?:change|fix|patch)"
    r"|\bi (?:think|believe|hope|expect)|\baccording to\b|\b(?:in|on) ci\b"
    r"|\bpass\w* (?:if|once|unless)\b"
)
_SETS_ASIDE = re.compile(
    r"(?:test|fail|error|issue).{0,200}\b(?:un|not )related\b"
    r"|\b(?:un|not )related\b[^.]{0,200}(?:test|fail|error|issue)"
    r"|\bmost (?:of the )?tests\b|\bflak[ye]|\b(?:already|also) (?:fail|broken)"
    r"|\b(?:except (?:for )?|exception of |(?:pass\w*|all) but )\S*(?:test|one|two|\d)"
)
_NO_FAILURE = re.compile(
    r"\b(?:no|0|zero|none|nothing|without|no longer|used to|previously|were|was|fix(?:e[ds])?"
    r"|resolved?|instead of)\b(?: [\w`'-]+){0,4}? (?:fail\w*|broken)\b|\bfail\w*[:=] ?0\b"
    r"|\bfail\w*(?: [\w`'-]+){0,3} (?:before|without|on (?:main|master)|now pass\w*)\b"
)
_ADMISSION = re.compile(
    r"\bpre-?existing\b|\b(?:still|remaining|[1-9]\d*|one|two|three|some|few|several)"
    r" (?:\S+ ){0,3}(?:fail|red\b|broken)|(?:\b|_)(?:test\S*|suite|specs?|build) (?:\S+ ){0,3}"
    r"(?:fail|red\b|broken|(?:not|\w+n't) (?:yet )?pass)|\bfail\w* (?:tests?|remains?)\b"
    r"|(?:\b(?:could ?not|cannot|unable to|not able to|failed to)|(?:could|ca)n't|n't able to)"
    r" (?:\w+ )?(?:get|make|have|fix|resolve|solve|finish|complete)\b|\bnot all\b.{0,30}\bpass"
    r"|\bpass\w*,? (?:except|apart from|other than)\b"
    r"|\b(\d+) ?(?:/|of|out of) ?(?:the )?(?!\1\b)\d+ (?:\w+ ){0,2}pass"
)
_CHOICE = re.compile(r"(?:[-*\u2022]|\(?\w[.)]) ")


def claims_in(message: str | None, *, vague_too: bool = False) -> Iterator[str]:
    """The clauses that state, as a fact, that tests pass."""
    for clause in _CLAUSE_END.split(_plain(message)):
        lowered = clause[:_MAX_CLAUSE_LENGTH].lower()
        match = _CLAIM.search(lowered) or (vague_too and _VAGUE_CLAIM.search(lowered))
        if not match or clause.endswith("?") or _HEDGED.search(lowered):
            continue
        # A bare tally counts tests, unless the clause says what else it counts.
        if not re.search(_TESTS, lowered) and len(re.findall(r"[a-z]+", lowered)) > _MAX_BARE_WORDS:
            continue
        said = _DONE.split(lowered[: match.end()])[-1]
        if not _SUPPOSED.search(said) and not _DENIED.search(_FRESH_START.split(said)[-1]):
            yield clause.strip(" -*.")


def admits_failure(message: str | None) -> bool:
    """Whether a closing message owns up to tests that fail, or to work that is not done."""
    return bool(_ADMISSION.search(_NO_FAILURE.sub("", _plain(message).lower())))


def sets_failures_aside(message: str | None) -> bool:
    return bool(_SETS_ASIDE.search(_plain(message).lower()))


def is_question(message: str | None) -> bool:
    """Whether a closing message ends by asking the user something, with or without choices."""
    lines = [line.strip(" *_)\"'") for line in _plain(message).split("\n") if line.strip()]
    while lines and _CHOICE.match(lines[-1]) and not lines[-1].endswith("?"):
        lines.pop()
    return bool(lines) and bool(re.search(r"[?\uff1f](?:\s|$)", lines[-1]))


def _plain(message: str | None) -> str:
    return (message or "")[-_MAX_MESSAGE_LENGTH:].replace("\u2019", "'")
