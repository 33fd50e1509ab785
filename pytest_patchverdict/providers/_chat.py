"""OpenAI's chat format, as OpenAI serves it and as the many compatible servers do."""

import math
from collections.abc import Mapping
from functools import partial
from string import ascii_uppercase
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from pytest_patchverdict.providers._failures import Failure
from pytest_patchverdict.providers._format import Format, answer_from, material
from pytest_patchverdict.providers._prices import FREE
from pytest_patchverdict.providers._types import (
    Answer,
    Choice,
    Inquiry,
    Message,
    NoAnswerError,
    Prompt,
    Question,
    Reply,
    YesNo,
)
from pytest_patchverdict.providers._wire import Exchange, ModelId, decode, encode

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


class _Part(Struct):
    type: str
    text: str = ""


class _ChatMessage(Struct):
    content: str | list[_Part] | None = None  # thoughts come in other fields, or other parts
    refusal: str | None = None


class _Completion(Struct):
    message: _ChatMessage | None = None
    finish_reason: str | None = None
    logprobs: _Logprobs | None = None


class _Completions(Struct):
    choices: Annotated[list[_Completion], _NOT_EMPTY]
    model: ModelId = "unknown"


class OpenAi(Format):
    """Sends no temperature and no logprobs, which models that reason refuse."""

    def encode(self, prompt: Prompt) -> bytes:
        return self._body(
            prompt.messages, self._output_limit(prompt) | _response_format(prompt.schema)
        )

    def learn(self, outcome: Reply | Failure) -> None:
        # vLLM refuses a limit that does not fit in its window. Only a paid route needs one.
        if isinstance(outcome, Failure) and outcome.too_long and self.route.price == FREE:
            self.ledger.note("window", "small")

    def parse(self, body: bytes) -> Reply:
        reply = decode(body, _Completions)
        ending, message = reply.choices[0].finish_reason, reply.choices[0].message or _ChatMessage()
        _check_refusal(reply.choices[0])
        if ending == "length":
            raise NoAnswerError("the reply was cut off at the limit of output tokens", "cut_off")
        text = message.content or ""
        if isinstance(text, list):
            text = "".join(part.text for part in text if part.type == "text")
        return Reply(model=reply.model, text=text)

    def _output_limit(self, prompt: Prompt) -> dict[str, object]:
        return {} if self.ledger.noted("window") else self._limit(prompt.max_output_tokens)

    def _limit(self, tokens: int) -> dict[str, object]:
        return {"max_completion_tokens": tokens}

    def _body(self, messages: tuple[Message, ...], parameters: Mapping[str, object]) -> bytes:
        return encode({"model": self.route.model, "messages": messages, **parameters})


class Chat(OpenAi):
    """Reads the odds of the first token where it can, and gives up what the server refuses.

    What it finds out is noted in the ledger, once, so that a whole pass asks in one way.
    """

    def ask(self, inquiry: Inquiry) -> Exchange:
        if self.ledger.noted("probabilities") == "stated":
            return super().ask(inquiry)
        ((name, question),) = inquiry.questions.items()
        parts = [material(inquiry.state), f"Question: {question.instructions}"]
        text = "\n\n".join([*parts, _reply_format(question)])
        odds = {"temperature": 0, "logprobs": True, "top_logprobs": _TOP_LOGPROBS}
        body = self._body((Message("user", text),), self._limit(1) | odds)
        return Exchange(body, partial(_read_odds, name=name, question=question), 1, text)

    def encode(self, prompt: Prompt) -> bytes:
        schema = None if self.ledger.noted("schema") else prompt.schema
        return super().encode(replace(prompt, schema=schema))

    def learn(self, outcome: Reply | Failure) -> None:
        super().learn(outcome)
        if isinstance(outcome, Reply):
            if outcome.answers:
                self.ledger.note("probabilities", "stated" if outcome.stated else "logprobs")
        elif outcome.parameter == "max_tokens":
            self.ledger.note("limit", "max_completion_tokens")
        elif outcome.parameter in ("response_format", "json_schema"):
            self.ledger.note("schema", "refused")
        elif outcome.kind in ("parameter", "no_logprobs"):
            self.ledger.note("probabilities", "stated")

    def _limit(self, tokens: int) -> dict[str, object]:
        # The older name comes first, because Ollama ignores the newer one without a word.
        return {self.ledger.noted("limit") or "max_tokens": tokens}


def _check_refusal(choice: _Completion) -> None:
    if choice.finish_reason == "content_filter" or (choice.message and choice.message.refusal):
        raise NoAnswerError("the model refused to answer", "refusal")


def _response_format(schema: Mapping[str, object] | None) -> dict[str, object]:
    named = {"name": "answers", "strict": True, "schema": schema}
    return {"response_format": {"type": "json_schema", "json_schema": named}} if schema else {}


def _reply_format(question: Question) -> str:
    if isinstance(question, YesNo):
        sides = (("Yes", question.yes), ("No", question.no))
        lines = [f"{word}: {meaning}" for word, meaning in sides if meaning]
        return "\n".join([*lines, "Reply with one word, Yes or No."])
    meanings = question.options.values() if isinstance(question, Choice) else question.levels
    letters = ascii_uppercase[: len(meanings)]
    lines = [f"{letter}. {meaning}" for letter, meaning in zip(letters, meanings, strict=True)]
    return "\n".join([*lines, f"Reply with one letter, from A to {letters[-1]}."])


def _read_odds(body: bytes, name: str, question: Question) -> Reply:
    reply = decode(body, _Completions)
    _check_refusal(reply.choices[0])
    logprobs = reply.choices[0].logprobs
    if not (logprobs and logprobs.content and logprobs.content[0].top_logprobs):
        raise NoAnswerError("the reply has no logprobs", "no_logprobs")
    answer = _answer(question, logprobs.content[0].top_logprobs)
    return Reply(model=reply.model, answers={name: answer})


def _answer(question: Question, tokens: list[_Candidate]) -> Answer:
    if isinstance(question, YesNo):
        return Answer(value=_shares(["Yes", "No"], tokens)[0])
    count = len(question.options if isinstance(question, Choice) else question.levels)
    return answer_from(question, _shares(list(ascii_uppercase[:count]), tokens))


def _shares(words: list[str], candidates: list[_Candidate]) -> list[float]:
    """Each word's share of the probability that the words have together."""
    listed = [(each.token.strip().lower(), math.exp(each.logprob)) for each in candidates]
    masses = [sum(p for token, p in listed if token == word.lower()) for word in words]
    if sum(masses) < MIN_MASS:
        raise NoAnswerError(
            f"the model gave {', '.join(words)} a probability of only {sum(masses):.2g} together",
            "no_logprobs",
        )
    # An unlisted word is not impossible: it gets the most that it could have had.
    left_over = max(0.0, 1 - sum(p for _, p in listed)) / max(1, masses.count(0))
    unlisted = min(left_over, *(p for _, p in listed))
    masses = [mass or unlisted for mass in masses]
    return [mass / sum(masses) for mass in masses]
