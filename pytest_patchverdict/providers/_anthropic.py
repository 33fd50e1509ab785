"""Anthropic's Messages format."""

from msgspec import Struct

from pytest_patchverdict.providers._format import Format
from pytest_patchverdict.providers._types import NoAnswerError, Prompt, Reply
from pytest_patchverdict.providers._wire import ModelId, decode, encode

_ENDINGS = {
    "refusal": ("the model refused to answer", "refusal"),
    "max_tokens": ("the reply was cut off at the limit of output tokens", "cut_off"),
    "model_context_window_exceeded": ("the reply was cut off by the context window", "cut_off"),
    "schema_enforcement_failed": ("the model could not keep to the schema", "malformed"),
}


class _ContentBlock(Struct):
    type: str
    text: str = ""


class _AnthropicReply(Struct):
    model: ModelId
    content: list[_ContentBlock]
    stop_reason: str | None = None


class Anthropic(Format):
    """Sends no sampling parameter and forces no tool, since recent models refuse both."""

    def encode(self, prompt: Prompt) -> bytes:
        request: dict[str, object] = {
            "model": self.route.model,
            "max_tokens": prompt.max_output_tokens,
            "messages": prompt.turns,
        }
        if prompt.system:
            request["system"] = prompt.system
        if prompt.schema:
            request["output_config"] = {"format": {"type": "json_schema", "schema": prompt.schema}}
        return encode(request)

    def parse(self, body: bytes) -> Reply:
        reply = decode(body, _AnthropicReply)
        if reply.stop_reason != "end_turn":
            unknown = ("the model did not finish its turn", "malformed")
            raise NoAnswerError(*_ENDINGS.get(reply.stop_reason or "", unknown))
        text = "".join(block.text for block in reply.content if block.type == "text")
        return Reply(model=reply.model, text=text)
