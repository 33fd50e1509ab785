"""What tokens cost: the user's own figures, or the table that genai-prices keeps offline."""

import re
from contextlib import suppress

from msgspec import Struct

from pytest_patchverdict._errors import InputError
from pytest_patchverdict.providers._types import ReportedUsage

_MILLION = 1_000_000
# What Bedrock, Vertex and OpenRouter add to a model's name. Ollama's tags, such as :8b, stay.
_AT_GATEWAY = re.compile(
    r"^(?:[a-z-]+\.){1,2}(?=[a-z])|-v\d:\d$|@.*|:(?:online|nitro|floor|thinking|extended|exacto)$"
)


class Price(Struct, frozen=True):
    """Dollars for one token. A listed model's tiers and cache rates come from the table."""

    input: float
    output: float = 0.0
    listing: tuple[str, str] | None = None  # the vendor and the model, as the table names them

    def of(self, usage: ReportedUsage) -> float | None:
        """None unless all that is charged for was reported."""
        if usage.input_tokens is None or (self.output and usage.output_tokens is None):
            return None
        output_tokens = usage.output_tokens or 0
        if self.listing is None:
            return usage.input_tokens * self.input + output_tokens * self.output
        from genai_prices import Usage, calc_price

        read = min(usage.cache_read_tokens, usage.input_tokens)
        counts = Usage(
            input_tokens=usage.input_tokens,
            output_tokens=output_tokens,
            cache_read_tokens=read,
            cache_write_tokens=min(usage.cache_write_tokens, usage.input_tokens - read),
        )
        vendor, model = self.listing
        return float(calc_price(counts, model, provider_id=vendor).total_price)

    def at_most(self, input_tokens: int, output_tokens: int) -> float:
        # A vendor may put the input in its cache unasked, and some charge extra for that.
        return max(
            self.of(ReportedUsage(input_tokens, output_tokens, cache_write_tokens=written)) or 0.0
            for written in (0, input_tokens)
        )


FREE = Price(0.0)


def parse_price(text: str) -> Price:
    with suppress(ValueError):
        prices = [float(part.strip().removeprefix("$")) for part in text.split(",")]
        if len(prices) == 2 and all(0 <= each < _MILLION for each in prices):
            return Price(prices[0] / _MILLION, prices[1] / _MILLION)
    raise InputError(
        f"the price must be IN,OUT in dollars for a million tokens, such as 2.5,10, not {text!r}"
    )


def listed_price(model: str, url: str) -> Price | None:
    """The price at this address if the table knows it, and else at the model's own maker."""
    from genai_prices import Usage, calc_price  # it takes most of a second to load

    sample = Usage(input_tokens=1_000, output_tokens=1_000)
    last = model.rpartition("/")[2]
    for name, address in ((model, url or None), (last, None), (_AT_GATEWAY.sub("", last), None)):
        with suppress(LookupError):
            found = calc_price(sample, name, provider_api_url=address)
            prices = float(found.input_price) / 1_000, float(found.output_price) / 1_000
            return Price(*prices, listing=(found.provider.id, name))
    return None
