"""The System One format, with strict checks on the answers, and a mock that speaks it."""

import random
from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Annotated, Any
from zlib import crc32

import msgspec
from msgspec import Meta, Raw, Struct

from pytest_patchverdict.providers._format import Format
from pytest_patchverdict.providers._types import (
    Answer,
    Choice,
    Inquiry,
    NoAnswerError,
    Prompt,
    Question,
    Questions,
    Reply,
    Schema,
    Score,
    State,
    YesNo,
)
from pytest_patchverdict.providers._wire import Exchange, Response, decode, encode

_Probability = Annotated[float, Meta(ge=0, le=1)]
_OUTPUT_TOKENS_PER_QUESTION = 100
_MOCK_TEXT = "A mock writes nothing of use."
_TYPES = {YesNo: "noul", Choice: "choice", Score: "score"}


class _Envelope(Struct):
    model: Annotated[str, Meta(min_length=1, max_length=500)]
    answers: dict[str, Raw]


class _WireAnswer(Struct):
    type: str
    noul: _Probability | None = None
    choice: str | None = None
    score: float | None = None
    probabilities: dict[str, _Probability] | None = None


class SystemOne(Format):
    def ask(self, inquiry: Inquiry) -> Exchange:
        body = encode_request(self.route.model, inquiry.state, inquiry.questions)
        parse = partial(_parse_reply, questions=inquiry.questions)
        return Exchange(body, parse, _OUTPUT_TOKENS_PER_QUESTION * len(inquiry.questions))

    # The protocol has no prompts. Only the mock is sent one.
    def encode(self, prompt: Prompt) -> bytes:
        return encode(
            {"model": self.route.model, "messages": prompt.messages, "schema": prompt.schema}
        )

    def parse(self, body: bytes) -> Reply:
        return decode(body, Reply)


def encode_request(model: str, state: State, questions: Questions) -> bytes:
    asked = {name: _question(question) for name, question in questions.items()}
    return encode({"model": model, "state": dict(state), "questions": asked})


def _question(question: Question) -> dict[str, object]:
    criteria: Collection[str]
    match question:
        case YesNo(yes=yes, no=no):
            criteria = {side: text for side, text in (("true", yes), ("false", no)) if text}
        case Choice(options=options):
            criteria = options
        case Score(levels=levels):
            criteria = levels
    fields = {"type": _TYPES[type(question)], "instructions": question.instructions}
    return {**fields, "criteria": criteria} if criteria else {**fields}


def _parse_reply(body: bytes, questions: Questions) -> Reply:
    envelope = decode(body, _Envelope)
    answers = {}
    for name, question in questions.items():
        what = f"the answer to {name}"
        if name not in envelope.answers:
            raise NoAnswerError(f"{what} is missing")
        answers[name] = _check(decode(envelope.answers[name], _WireAnswer, what), question, what)
    return Reply(model=envelope.model, answers=answers)


def _check(answer: _WireAnswer, question: Question, what: str) -> Answer:
    if answer.type == "refusal":
        raise NoAnswerError(f"{what} is a refusal")
    if answer.type != _TYPES[type(question)]:
        raise NoAnswerError(f"{what} is not a {_TYPES[type(question)]}")
    match question:
        case YesNo():
            if answer.noul is None:
                raise NoAnswerError(f"{what} has no probability")
            return Answer(value=answer.noul)
        case Choice(options=options):
            if answer.choice not in options:
                raise NoAnswerError(f"{what} is not one of the options offered")
            probabilities = _distribution(answer, options, what)
            return Answer(
                value=probabilities[answer.choice],
                choice=answer.choice,
                probabilities=probabilities,
            )
        case Score(levels=levels):
            if answer.score is None or not 0 <= answer.score <= len(levels) - 1:
                raise NoAnswerError(f"{what} has no score from 0 to {len(levels) - 1}")
            if answer.probabilities:  # gateways may leave them out, and a score needs none
                _distribution(answer, [str(level) for level in range(len(levels))], what)
            return Answer(value=answer.score)


def _distribution(answer: _WireAnswer, names: Collection[str], what: str) -> dict[str, float]:
    given = answer.probabilities or {}
    if given.keys() != set(names):
        raise NoAnswerError(f"{what} does not give one probability for each option")
    total = sum(given.values())
    # Jev rounds each value to two decimals.
    if round(abs(total - 1), 9) > max(0.02, 0.005 * len(names)):
        raise NoAnswerError(f"{what} has probabilities that sum to {total:.3g}")
    return {name: given[name] for name in names}


class _Question(msgspec.Struct):
    type: str
    criteria: dict[str, object] | list[object] = {}


class _WireRequest(msgspec.Struct):
    model: str
    questions: dict[str, _Question] = {}  # none in a prompt
    schema: dict[str, Any] | None = None


class MockTransport:
    def __init__(self, script: Mapping[str, float] | None = None) -> None:
        self._script = script

    def post(self, body: bytes, on_sent: Callable[[], None]) -> Response:
        on_sent()
        return Response(200, {}, msgspec.json.encode(made_up_reply(body, self._script)))

    def close(self) -> None:
        """There is nothing to release."""


def made_up_reply(body: bytes, script: Mapping[str, float] | None = None) -> dict[str, object]:
    """A System One reply that depends only on the request, or on the nouls in `script`."""
    request = msgspec.json.decode(body, type=_WireRequest)
    dice = random.Random(crc32(body))
    answers = {name: _answer(question, dice) for name, question in request.questions.items()}
    if script is not None:
        answers = {name: {"type": "noul", "noul": p} for name, p in script.items()}
    usage = {"input_tokens": len(body) // 4, "output_tokens": len(answers)}
    reply: dict[str, object] = {"model": request.model, "answers": answers, "usage": usage}
    text = encode(_example(request.schema, dice)).decode() if request.schema else _MOCK_TEXT
    return reply if request.questions else reply | {"text": text}


def _example(schema: Schema, dice: random.Random) -> object:
    """A value that fits the schema."""
    match schema:
        case {"enum": [first, *_]} | {"const": first}:
            return first
        case {"anyOf": [first, *_]}:
            return _example(first, dice)
        case {"properties": properties}:
            return {name: _example(each, dice) for name, each in properties.items()}
        case {"type": [kind, *_]} | {"type": kind}:
            number = round(dice.random(), 2)
            values = {"string": _MOCK_TEXT, "number": number, "integer": 1, "boolean": False}
            return {"array": [], "object": {}, **values}.get(kind)
    return None


def _answer(question: _Question, dice: random.Random) -> dict[str, object]:
    if question.type == "noul":
        return {"type": "noul", "noul": round(dice.random(), 2)}
    weights = [1 - dice.random() for _ in question.criteria]
    shares = [weight / sum(weights) for weight in weights]
    top = shares.index(max(shares))
    names = [str(each) for each in question.criteria]
    fields: dict[str, object] = {"choice": names[top]}
    if question.type == "score":
        names = [str(level) for level in range(len(shares))]
        fields = {
            "score": round(sum(level * share for level, share in enumerate(shares)), 2),
            "legend": dict(zip(names, question.criteria, strict=True)),
        }
    probabilities = {name: round(share, 2) for name, share in zip(names, shares, strict=True)}
    confidence = round(shares[top], 2)
    return {
        "type": question.type,
        **fields,
        "confidence": confidence,
        "probabilities": probabilities,
    }
