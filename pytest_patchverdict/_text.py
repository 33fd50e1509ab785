"""Small helpers for showing users' text."""

import re

_NAME_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Spell out control characters, so that the text cannot drive a terminal."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def name_words(name: str) -> list[str]:
    """The words of a name in any case style, in lower case."""
    return [word.lower() for word in _NAME_WORD.findall(name)]
