"""A desk in another process, behind the HTTP contract."""

import re
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any
from urllib.parse import quote

import aiohttp
from pydantic_core import from_json

from assistant.core.effects import (
    Ambiguous,
    Effect,
    Failed,
    Failure,
    NotSent,
    Policy,
    Refused,
    ambiguous,
    asked_wait,
    unwrap,
)
from assistant.desk import contract
from assistant.desk.contract import Filters, Json, NewDraft, Reply

MAX_REPLY_BYTES = 2_000_000
DENIED = Refused("the desk denies access")


def _classify(error: Exception) -> Failure:
    if isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
        return NotSent("the desk can't be reached")
    if isinstance(error, ValueError):
        return Ambiguous("the desk's reply does not follow the contract")
    return ambiguous(error)


READ = Effect("desk.read", Policy.READ, 10, _classify)
REFRESH = Effect("desk.refresh", Policy.KEYED, 25, _classify)
SAVE = Effect("desk.draft", Policy.KEYED, 10, _classify)


class RemoteDesk:
    def __init__(self, session: aiohttp.ClientSession, url: str) -> None:
        self._session = session
        self._url = url.rstrip("/")

    async def access(self) -> str:
        reply = await self._call(READ, contract.Access, "access")
        if reply["allowed"] is not True:
            raise Failed(DENIED)
        return f"{self._url} {reply.get('account') or ''}".strip()

    async def requests(self, filters: Filters) -> Json:
        given = filters.model_dump(mode="json", exclude_defaults=True)
        query = {name: "true" if value is True else value for name, value in given.items()}
        return await self._call(READ, contract.Listing, "requests", params=query)

    async def request(self, item_id: str) -> Json:
        path = f"requests/{quote(item_id, safe='')}"
        return await self._call(READ, contract.Item, path, contract.NOT_FOUND)

    async def stats(self) -> Json:
        return await self._call(READ, contract.Snapshot, "stats")

    async def refresh(self) -> Json:
        return await self._call(REFRESH, contract.Refreshed, "refresh")

    async def save_draft(self, key: str, draft: NewDraft) -> Json:
        options = {"json": draft.model_dump(), "headers": {"Idempotency-Key": key}}
        return await self._call(SAVE, contract.SavedDraft, "drafts", contract.NOT_FOUND, **options)

    async def _call(
        self,
        effect: Effect,
        shape: type[Reply],
        path: str,
        missing: Refused | None = None,
        **options: Any,
    ) -> Json:
        method, url = "GET" if effect is READ else "POST", f"{self._url}/v1/{path}"

        async def call() -> Json:
            async with self._session.request(method, url, allow_redirects=False, **options) as sent:
                body = await _body(sent)
            if sent.status == 404 and missing:
                raise Failed(missing)
            if not 200 <= sent.status < 300:
                raise Failed(_by_status(sent.status, sent.headers, body))
            reply: Json = from_json(body)
            shape.model_validate(reply)
            return reply

        return unwrap(await effect.perform(call))


@asynccontextmanager
async def open_remote(url: str, token: str) -> AsyncIterator[RemoteDesk]:
    """Makes no call, so the service starts while the desk is down."""
    async with aiohttp.ClientSession(
        headers={"Authorization": f"Bearer {token}"},
        connector=aiohttp.TCPConnector(limit=0),
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(sock_connect=5),
    ) as session:
        yield RemoteDesk(session, url)


async def _body(response: aiohttp.ClientResponse) -> bytes:
    body = bytearray()
    async for chunk in response.content.iter_any():
        body += chunk
        if len(body) > MAX_REPLY_BYTES:
            raise Failed(Ambiguous(f"the desk's reply is over {MAX_REPLY_BYTES:,} bytes"))
    return bytes(body)


def _by_status(status: int, headers: Mapping[str, str], body: bytes) -> Failure:
    if status in (401, 403):
        return DENIED
    # A code helps; free text might hold anything, and reasons reach the logs.
    code = re.search(rb'"error":\s*"([a-z_]{1,40})"', body)
    reason = f"the desk answered {status}" + (f" ({code[1].decode()})" if code else "")
    if status in (408, 429):
        return NotSent(reason, asked_wait(headers))
    return Refused(reason) if 400 <= status < 500 else Ambiguous(reason)
