"""List prices in dollars per million tokens, as of January 2027."""

from collections.abc import Mapping
from typing import NamedTuple

from assistant.core.budget import Usage


class Price(NamedTuple):
    input: float
    output: float
    cache_read: float
    long_prompt_factor: float = 1  # on every price, past LONG_PROMPT tokens


LONG_PROMPT = 100_000
CACHE_WRITE_FACTOR = 1.25  # of the input price, for the five-minute cache
PRICES = {
    "claude-sonnet-5-6": Price(2, 10, 0.10),
    "claude-opus-5-6": Price(4, 20, 0.20),
    "claude-fable-5-2": Price(8, 40, 0.20),
    "claude-haiku-5-5": Price(0.10, 0.50, 0.01, long_prompt_factor=5),
    "claude-sonnet-5-5": Price(2, 10, 0.10),
    "claude-opus-5-5": Price(4, 20, 0.20),
}
# A model that is not listed is taken to be as dear as the dearest, with no cheap cache.
UNKNOWN = Price(8, 40, 0.80)


def cost(prices: Mapping[str, Price], model: str, usage: Usage) -> float:
    price = prices.get(model, UNKNOWN)
    per_million = (
        usage.input_tokens * price.input
        + usage.cache_write_tokens * price.input * CACHE_WRITE_FACTOR
        + usage.cache_read_tokens * price.cache_read
        + usage.output_tokens * price.output
    )
    factor = price.long_prompt_factor if usage.prompt_tokens > LONG_PROMPT else 1
    return per_million * factor / 1_000_000
