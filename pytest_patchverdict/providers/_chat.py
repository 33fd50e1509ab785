"""The chat format: one request a question, answered by the odds of the first token."""

import math
from string import ascii_uppercase
from typing import Annotated

from msgspec import Meta, Struct

from pytest_patchverdict.providers._types import (
    Answer,
    Choice,
    NoAnswerError,
    Question,
    Questions,
    Reply,
    Score,
    State,
    YesNo,
)
from pytest_patchverdict.providers._wire import decode, encode

# With less than this on the allowed words, the model was about to say something else.
MIN_MASS = 0.05
_TOP_LOGPROBS = 20  # the most that vLLM and Ollama allow
_NOT_EMPTY = Meta(min_length=1)


class _Candidate(Struct):
    token: str
    logprob: Annotated[float, Meta(le=0.001)]


class _Position(Struct):
    top_logprobs: list[_Candidate] | None = None


class _Logprobs(Struct):
    content: list[_Position] | None = None


class _Completion(Struct):
    logprobs: _Logprobs | None = None


class _Envelope(Struct):
    choices: Annotated[list[_Completion], _NOT_EMPTY]
    model: Annotated[str, Meta(max_length=500)] = "unknown"


def encode_request(model: str, state: State, questions: Questions) -> bytes:
    (question,) = questions.values()
    # The state comes first, so that a server can reuse its work on it for the next question.
    fields = [
        f"`{name}`:\n{value if isinstance(value, str) else encode(value).decode()}"
        for name, value in state.items()
    ]
    prompt = "\n\n".join([*fields, f"Question: {question.instructions}", _reply_format(question)])
    return encode(
        {
            "model": model,
            "messages": [{"role": "user", "content": prompt}],
            "max_tokens": 1,
            "temperature": 0,
            "logprobs": True,
            "top_logprobs": _TOP_LOGPROBS,
        }
    )


def _reply_format(question: Question) -> str:
    if isinstance(question, YesNo):
        sides = (("Yes", question.yes), ("No", question.no))
        lines = [f"{word}: {meaning}" for word, meaning in sides if meaning]
        return "\n".join([*lines, "Reply with one word, Yes or No."])
    meanings = question.options.values() if isinstance(question, Choice) else question.levels
    letters = ascii_uppercase[: len(meanings)]
    lines = [f"{letter}. {meaning}" for letter, meaning in zip(letters, meanings, strict=True)]
    return "\n".join([*lines, f"Reply with one letter, from A to {letters[-1]}."])


def parse_reply(body: bytes, questions: Questions) -> Reply:
    ((name, question),) = questions.items()
    envelope = decode(body, _Envelope)
    logprobs = envelope.choices[0].logprobs
    if not (logprobs and logprobs.content and logprobs.content[0].top_logprobs):
        raise NoAnswerError("the reply has no logprobs; this server or model may not give them")
    answer = _answer(question, logprobs.content[0].top_logprobs)
    return Reply(model=envelope.model, answers={name: answer})


def _answer(question: Question, candidates: list[_Candidate]) -> Answer:
    match question:
        case YesNo():
            return Answer(value=_shares(["Yes", "No"], candidates)[0])
        case Choice(options=options):
            shares = _shares(list(ascii_uppercase[: len(options)]), candidates)
            probabilities = dict(zip(options, shares, strict=True))
            choice = max(probabilities, key=probabilities.__getitem__)
            return Answer(value=probabilities[choice], choice=choice, probabilities=probabilities)
        case Score(levels=levels):
            shares = _shares(list(ascii_uppercase[: len(levels)]), candidates)
            return Answer(value=sum(level * share for level, share in enumerate(shares)))


def _shares(words: list[str], candidates: list[_Candidate]) -> list[float]:
    """Each word's share of the probability that the words have together."""
    listed = [(each.token.strip().lower(), math.exp(each.logprob)) for each in candidates]
    masses = [sum(p for token, p in listed if token == word.lower()) for word in words]
    if sum(masses) < MIN_MASS:
        raise NoAnswerError(
            f"the model gave {', '.join(words)} a probability of only {sum(masses):.2g} together; "
            "if it thinks before it answers, turn that off"
        )
    # An unlisted word is not impossible: it gets the most that it could have had.
    left_over = max(0.0, 1 - sum(p for _, p in listed)) / max(1, masses.count(0))
    unlisted = min(left_over, *(p for _, p in listed))
    masses = [mass or unlisted for mass in masses]
    return [mass / sum(masses) for mass in masses]
