"""What the runtime needs from a model provider."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Protocol

from assistant.core.budget import Usage
from assistant.core.effects import Outcome, Refused
from assistant.core.tools import Tool
from assistant.core.transcript import Item, Turn


class Trouble(StrEnum):
    """Reasons for an unbilled failure that the runtime can do something about."""

    OVERLOADED = "overloaded"
    UNAVAILABLE = "model_unavailable"
    BILLING = "billing"
    STALE_THINKING = "stale_thinking"
    TOO_LONG = "prompt_too_long"
    BAD_ATTACHMENT = "bad_attachment"
    BAD_REQUEST = "bad_request"  # something in the messages, as far as anybody can tell


@dataclass(frozen=True)
class FilesRefused(Refused):
    """A BAD_ATTACHMENT for which the provider says which."""

    digests: tuple[str, ...]  # of each one's base64


@dataclass(frozen=True)
class Request:
    model: str
    instructions: str
    tools: Sequence[Tool]
    may_call: bool
    history: Sequence[Item]  # a turn's thinking is replayed only if it has a prefix
    prompt_tokens: int  # an estimate
    max_tokens: int
    output_schema: Mapping[str, Any] | None = None


class Model(Protocol):
    name: str
    fallbacks: Sequence[str]

    def cost(self, model: str, usage: Usage) -> float:
        """Estimated dollars. Never zero for a model that it does not know."""

    async def complete(self, request: Request) -> Outcome[Turn]:
        """Makes one paid call. NotSent and Refused mean that it was not billed."""

    async def count_tokens(self, request: Request) -> Outcome[int]:
        """The provider's own estimate of the prompt, which costs nothing."""


def worst_case(model: Model, name: str, prompt_tokens: int, max_tokens: int) -> float:
    """Nothing is read from the cache, all is written to it, and the output reaches its limit."""
    return model.cost(name, Usage(cache_write_tokens=prompt_tokens, output_tokens=max_tokens))
