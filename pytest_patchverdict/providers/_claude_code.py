"""Claude Code as a provider, with everything off that would add to the prompt or to its price."""

from contextlib import suppress
from typing import Literal

import msgspec
from msgspec import Raw, Struct

from pytest_patchverdict.providers._failures import Failure, program_failure
from pytest_patchverdict.providers._format import Format
from pytest_patchverdict.providers._programs import MAX_TURNS, SYSTEM_PROMPT, Launch, as_one_message
from pytest_patchverdict.providers._types import NoAnswerError, Prompt, Reply, ReportedUsage
from pytest_patchverdict.providers._wire import (
    ModelId,
    Response,
    Tokens,
    decode,
    encode,
    read_usage,
)

_SWITCHES = (
    "CLAUDE_CODE_DISABLE_ATTACHMENTS",  # or it sends each file that the prompt names as @path
    "CLAUDE_CODE_DISABLE_ADVISOR_TOOL",
    "CLAUDE_CODE_DISABLE_FAST_MODE",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    "CLAUDE_CODE_NO_MODEL_FALLBACK",
    "DISABLE_COMPACT",
)


class _ModelUsage(Struct, rename="camel"):
    output_tokens: Tokens = 0


class _ClaudeResult(Struct):
    type: Literal["result"]
    subtype: str = "success"
    is_error: bool = False
    stop_reason: str | None = None
    result: str | None = None
    errors: list[str] = []
    structured_output: dict[str, Raw] | None = None
    models: dict[ModelId, _ModelUsage] = msgspec.field(name="modelUsage", default_factory=dict)


class ClaudeCode(Format):
    def encode(self, prompt: Prompt) -> bytes:
        message = as_one_message(prompt)
        limit = {"CLAUDE_CODE_MAX_OUTPUT_TOKENS": str(prompt.max_output_tokens)}
        # The user's settings may hold the login, so they are read. Their `env` outranks the
        # process's variables, and only --settings outranks them.
        settings = {"env": dict.fromkeys(_SWITCHES, "1") | limit, "language": ""}
        arguments = [
            *("-p", "--output-format", "json", "--model", self.route.model),
            *("--tools=", "--strict-mcp-config", "--safe-mode", "--no-session-persistence"),
            *("--disable-slash-commands", "--settings", encode(settings).decode()),
            *("--system-prompt", SYSTEM_PROMPT),
            # It takes a further turn to remind a model of the schema.
            *("--max-turns", str(MAX_TURNS if prompt.schema else 1)),
            *self._budget(message, prompt.max_output_tokens),
            *(("--json-schema", encode(prompt.schema).decode()) if prompt.schema else ()),
        ]
        return encode(Launch(arguments, message))

    def failure(self, response: Response) -> Failure | None:
        try:
            result = decode(_last_message(response.body or b""), _ClaudeResult)
        except NoAnswerError:
            return program_failure("claude", response.stderr)
        if result.stop_reason == "refusal":
            return Failure("refusal", "the model refused to answer")
        if result.subtype.startswith("error_max_"):
            return Failure("malformed", f"claude gave no usable answer ({result.subtype})")
        if result.is_error or result.subtype != "success":
            complaint = result.result or "; ".join(result.errors) or result.subtype
            return program_failure("claude", complaint)
        return None

    def usage(self, body: bytes) -> ReportedUsage:
        return read_usage(_last_message(body))

    def parse(self, body: bytes) -> Reply:
        result = decode(_last_message(body), _ClaudeResult)
        # A small model may be listed too, for the program's own chores.
        models = sorted(result.models, key=lambda name: -result.models[name].output_tokens)
        own = [name for name in models if self.route.is_requested_model(name)]
        structured = result.structured_output
        text = msgspec.json.encode(structured).decode() if structured else result.result or ""
        return Reply(model=[*own, *models, self.route.model][0], text=text)

    def _budget(self, message: str, output_tokens: int) -> tuple[str, ...]:
        """It asks again by itself after a cut-off reply, but not once this much is spent."""
        price = self.route.price
        if price is None or price.listing is None:  # it knows only list prices
            return ()
        usd = price.at_most(len(message.encode()) + self.route.own_prompt_tokens, output_tokens)
        return "--max-budget-usd", f"{usd:.6f}"


def _last_message(output: bytes) -> bytes:
    """With `verbose` in the user's settings, Claude Code prints a list that ends in the result."""
    with suppress(NoAnswerError, IndexError):
        return bytes(decode(output, list[Raw])[-1])
    return output
