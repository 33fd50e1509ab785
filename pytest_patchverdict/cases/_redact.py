"""Masking a case's own names, and scrubbing emails, URLs, home paths and keys out of it.

No pattern crosses a line or takes a diff's sign, so a patch keeps its shape. Placeholders are
plain words, which mean nothing to a shell. Every scan is bounded, starts only where a word
starts, or consumes what it reads, so the time is linear.
"""

import re
from collections.abc import Callable, Iterator
from functools import partial

from msgspec.structs import asdict, replace

from pytest_patchverdict._secrets import PLACEHOLDER, mask
from pytest_patchverdict.cases._case import AnswerKey, Case, Step

MASK = "REDACTED"

# A shorter name is masked only as a word of its own: "ctl" must not spoil "exactly".
_DISTINCTIVE_LENGTH = 5
_WORD_START = r"(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))"
_WORD_END = r"(?![a-z])"
_LANGUAGE_AFFIX = re.compile(r"^(?:python|py|go|node)[-_.]|[-_.](?:python|py|go|js|rs)$", re.I)

# A word starts after a non-word, an escape such as the two characters \n, or a colour code.
_START = r"(?:(?<![\w\\])|(?<=\\[nrt])|(?<=\\)(?![nrt])|(?<=[\[;]\dm)|(?<=[\[;]\d\dm))"

_PLAIN = r"""[^\s\x00-\x1f<>"'`\\|;()\[\]{}]"""
_URL = re.compile(
    rf"(?:{_START}(?:[A-Za-z][A-Za-z0-9+]{{0,15}}://(?!/)|(?<![/.@])www\.|git@[\w.-]{{1,253}}+:)"
    rf"|https?://)(?:{_PLAIN}++|\({_PLAIN}*+\)|\[{_PLAIN}*+\]|\{{{_PLAIN}*+\}})++",
    re.ASCII,
)
_AFTER_URL = ".,:!?*&"

_ADDRESS = re.compile(
    r"(?<![\w.%+-])(?P<lead>(?:(?<=\\)[nrt]|(?<=[\[;])\d\d?m|[.%+-])*+)"
    r"(?P<address>\w(?:[\w.+-]++|%(?!40))*+(?:@|%40)"
    r"(?P<domain>[^\W_][\w-]*+(?:\.[^\W_][\w-]*+)++))"
    r"(?P<call>\(?)"
)
_DOMAIN_ENDING = re.compile(
    r"[a-z]{2}|com|org|net|edu|gov|mil|int|info|biz|name|dev|app|xyz|tech|cloud|email|mail|online"
    r"|site|codes|pro|ngo|team|studio|agency|digital|systems|solutions|software|company|museum"
    r"|local|localdomain|internal|corp|lan|test|example|invalid",
    re.IGNORECASE,
)
_RECEIVERS = ("self.", "cls.", "other.", "np.", "numpy.", "torch.", "jnp.")

_NAME = r"[\w@-]++(?:\.[\w-]++)*+"
_HOME = re.compile(
    # Clusters mount homes below other folders; a checkout's own home/ folder is nobody's.
    rf"(?:{_START}(?<![^.]\.)(?<!^\.)|(?<=\s-[IL]))(?:"
    r"(?P<mount>(?!/(?:testbed|workspace|app|repo|src)/)(?:/[a-z0-9]{1,20}){1,3}?)"
    rf"/(?:home|Users)/{_NAME}(?=/)"
    rf"|(?:/home|/Users|[A-Za-z]:/Users)/{_NAME}"
    rf"|[A-Za-z]:\\{{1,4}}[Uu]sers\\{{1,4}}(?:{_NAME}(?: {_NAME}){{1,2}}(?=\\)|{_NAME}))"
)

_UNREMOVABLE = {
    "a private key": re.compile(r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY|PuTTY-User-Key-File-"),
    "a spelled-out email": re.compile(
        r"[\[({](?:at|AT)[\])}] ?[\w-]{1,63}+ ?(?:[\[({](?:dot|DOT)[\])}]|\.(?:com|org|net|edu)\b)"
    ),
}


def masker(key: AnswerKey) -> Callable[[str], str]:
    """Hides the names from a model, which might remember how that issue was fixed.

    It hides secrets too, since its callers cut the text before the client sees it.
    """
    ids = [name for name in (key.id, key.task_id, key.base_commit) if name and _is_telling(name)]
    names = sorted({*ids, *_repository_names(key)}, key=lambda name: (-len(name), name))
    patterns = [_name_pattern(name) for name in names]
    patterns += [rf"(?<!\w){re.escape(name)}(?!\w)" for name in (key.licence, key.agent) if name]
    # The mask matches first, so masking twice changes nothing.
    known = re.compile("|".join([PLACEHOLDER, MASK, *patterns]))
    return lambda text: known.sub(lambda x: x[0] if x[0] == PLACEHOLDER else MASK, mask(text))


def _is_telling(case_id: str) -> bool:
    """An id such as 12 or "clean" says nothing, and masking it would spoil ordinary text."""
    return len(case_id) >= _DISTINCTIVE_LENGTH and not case_id.isalpha()


def _repository_names(key: AnswerKey) -> set[str]:
    names = set((key.repo or "").split("/")[-2:])
    if key.task_id and (instance := re.fullmatch(r"([^_].{0,99}?)__(.+)-\d+", key.task_id)):
        names.update(instance.groups())
    names |= {_LANGUAGE_AFFIX.sub("", name) for name in names}
    return {name for name in names if len(name.strip("-_. ")) > 1}


def _name_pattern(name: str) -> str:
    """The name in any case and with any separators, as in my-lib, my_lib and MyLib."""
    parts = [re.escape(part) for part in re.split(r"[-_. ]+", name) if part]
    spelled = f"(?i:{'[-_. ]{0,2}'.join(parts) or re.escape(name)})"
    return spelled if len(name) >= _DISTINCTIVE_LENGTH else _WORD_START + spelled + _WORD_END


def scrub_case(case: Case) -> Case:
    scrub = Scrubber()

    def optional(text: str | None) -> str | None:
        return text and scrub(text)

    def step(old: Step) -> Step:
        return replace(old, **{name: scrub(text) for name, text in _text_fields(old).items()})

    attempt = replace(
        case.attempt,
        issue=scrub(case.attempt.issue),
        patch=optional(case.attempt.patch),
        patch_source=optional(case.attempt.patch_source),
        steps=case.attempt.steps and tuple(map(step, case.attempt.steps)),
        final_message=optional(case.attempt.final_message),
        exit_status=optional(case.attempt.exit_status),
    )
    key = replace(
        case.key,
        fail_to_pass=tuple(map(scrub, case.key.fail_to_pass)),
        test_patch=optional(case.key.test_patch),
    )
    return Case(key, attempt)


def private_matter(case: Case) -> str | None:
    """What the case holds that has no clear bounds, so that scrubbing cannot take it out."""
    text = "\n".join(_texts(case))
    return next((kind for kind, pattern in _UNREMOVABLE.items() if pattern.search(text)), None)


class Scrubber:
    """Numbers its placeholders, so that a patch that swaps one URL for another still does."""

    def __init__(self) -> None:
        self._numbers: dict[str, dict[str, int]] = {"URL": {}, "EMAIL": {}, "KEY": {}}

    def __call__(self, text: str) -> str:
        # The patterns are slow beside a search for a fixed word, and most texts need few of them.
        if "://" in text or "www." in text or "git@" in text:
            text = _URL.sub(self._url, text)
        if "@" in text or "%40" in text:
            text = _ADDRESS.sub(self._email, text)
        if "/home/" in text or "Users" in text or "users\\" in text:
            text = _HOME.sub(r"\g<mount>/REDACTED_HOME", text)
        return mask(text, partial(self._placeholder, "KEY"))

    def _placeholder(self, kind: str, value: str) -> str:
        numbers = self._numbers[kind]
        return f"REDACTED_{kind}_{numbers.setdefault(value, len(numbers) + 1)}"

    def _url(self, match: re.Match[str]) -> str:
        url = match[0].rstrip(_AFTER_URL)
        return self._placeholder("URL", url) + match[0][len(url) :]

    def _email(self, match: re.Match[str]) -> str:
        """`x@layer.weight` is a matrix product: an email ends as a domain does."""
        domain = match["domain"]
        ending = domain.rpartition(".")[2].rstrip("_-")
        is_code = match["call"] or domain.startswith(_RECEIVERS) or ending in ("mT", "mH")
        if is_code or not _DOMAIN_ENDING.fullmatch(ending):
            return match[0]
        return match["lead"] + self._placeholder("EMAIL", match["address"])


def _text_fields(step: Step) -> dict[str, str]:
    return {name: value for name, value in asdict(step).items() if isinstance(value, str)}


def _texts(case: Case) -> Iterator[str]:
    values = [*asdict(case.attempt).values(), case.key.test_patch]
    yield from (value for value in values if isinstance(value, str))
    for step in case.attempt.steps or ():
        yield from _text_fields(step).values()
