"""Claude through the API, Bedrock or Vertex."""

import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from typing import Any

from pydantic_core import to_json

from assistant.core.budget import Usage
from assistant.core.effects import Effect, Failure, NotSent, Outcome, Policy
from assistant.core.model import Request
from assistant.core.transcript import Turn
from assistant.errors import Problem
from assistant.model import prices
from assistant.model.outcomes import classify
from assistant.model.request import body
from assistant.model.sdk import anthropic
from assistant.model.stream import collect
from assistant.settings.model import ModelSettings

type Client = (
    anthropic.AsyncAnthropic | anthropic.AsyncAnthropicBedrock | anthropic.AsyncAnthropicVertex
)

log = logging.getLogger(__name__)

CLOUD_MODULES = {"bedrock": "botocore", "vertex": "google.auth"}

_has_left: ContextVar[bool] = ContextVar("has_left")  # this task's request, for the network


class Claude:
    def __init__(self, client: Client, settings: ModelSettings) -> None:
        self.name = settings.model
        self.fallbacks: Sequence[str] = settings.fallback_models
        self._client = client
        overrides = {name: prices.Price(*given) for name, given in (settings.prices or {}).items()}
        self._prices = prices.PRICES | overrides

    def cost(self, model: str, usage: Usage) -> float:
        return prices.cost(self._prices, model, usage)

    async def complete(self, request: Request) -> Outcome[Turn]:
        fields = body(request)
        _has_left.set(False)

        async def call() -> Turn:
            events = await self._client.post(
                "/v1/messages",
                **self._encoded(fields),
                cast_to=object,
                stream=True,
                stream_cls=anthropic.AsyncStream[object],
            )
            async with events:
                turn = await collect(events, request.model)
            # A reply that reports no usage is not free.
            guess = Usage(request.prompt_tokens, request.max_tokens)
            usage = turn.usage if turn.usage.total_tokens else guess
            return replace(turn, usd=self.cost(request.model, usage))

        # The attempt has the deadline.
        effect = Effect("claude.messages", Policy.PAID, None, partial(_classify, fields))
        return await effect.perform(call)

    async def count_tokens(self, request: Request) -> Outcome[int]:
        """Free, so it also shows whether the key and the model work."""
        fields = {k: v for k, v in body(request).items() if k not in ("stream", "max_tokens")}

        async def call() -> int:
            # `client.messages` would stall the event loop while it loads 2,000 modules.
            path = "/v1/messages/count_tokens"
            counted: Any = await self._client.post(path, **self._encoded(fields), cast_to=object)
            return int(counted["input_tokens"])

        effect = Effect("claude.count_tokens", Policy.READ, 15, partial(classify, body=fields))
        return await effect.perform(call)

    def _encoded(self, fields: dict[str, Any]) -> dict[str, Any]:
        # Bytes spare the SDK a copy of the whole history. A cloud's client has to rewrite the body.
        direct = isinstance(self._client, anthropic.AsyncAnthropic)
        return {"content": to_json(fields)} if direct else {"body": fields}


def _classify(fields: dict[str, Any], error: Exception) -> Failure:
    if _has_left.get():
        return classify(error, fields)
    log.warning("the request could not be made", exc_info=error)  # as with expired credentials
    return NotSent(type(error).__name__)


async def _note_leaving(request: object) -> None:
    _has_left.set(True)


@asynccontextmanager
async def open_claude(settings: ModelSettings) -> AsyncIterator[Claude]:
    async with _client(settings) as client:
        yield Claude(client, settings)


def _client(settings: ModelSettings) -> Client:
    # Retries are off: the SDK would repeat a call that may have been billed.
    options: dict[str, Any] = {
        "max_retries": 0,
        "base_url": settings.base_url,
        "http_client": anthropic.DefaultAioHttpClient(event_hooks={"request": [_note_leaving]}),
    }
    if settings.provider == "anthropic":
        key = settings.api_key and settings.api_key.get_secret_value()
        return anthropic.AsyncAnthropic(api_key=key or None, **options)
    try:
        if not find_spec(CLOUD_MODULES[settings.provider]):
            raise ModuleNotFoundError
        if settings.provider == "bedrock":
            return anthropic.AsyncAnthropicBedrock(**options)
        return anthropic.AsyncAnthropicVertex(**options)
    except ModuleNotFoundError:
        raise Problem(f"Install this package with its extra `{settings.provider}`.") from None
    except (ValueError, anthropic.AnthropicError) as error:
        raise Problem(f"Can't set up {settings.provider}: {error}") from None
