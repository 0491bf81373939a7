"""Zendesk's API with OAuth client credentials. But for signing in, it can only GET."""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any

import httpx

from assistant.core.effects import (
    Effect,
    Failed,
    Failure,
    NotSent,
    Policy,
    Refused,
    asked_wait,
    unwrap,
)
from assistant.desk.sources.allowance import Allowance

TOKEN_SECONDS = 1800
EXPORT = "incremental/tickets/cursor"

NOT_FOUND = Refused("Zendesk has no such record")
BAD_REQUEST = Refused("Zendesk did not accept a request")
_NO_ACCOUNT = NotSent("there is no Zendesk account at ZENDESK_URL")
_BAD_TOKEN = NotSent("Zendesk does not accept the token that it gave")
_FORBIDDEN = Refused(
    "Zendesk denies access: the export needs an admin, so have one create the OAuth client"
)
_BAD_CLIENT = Refused(
    "Zendesk does not accept ZENDESK_CLIENT_ID and ZENDESK_CLIENT_SECRET: the OAuth client must be"
    " confidential and allow the scope `read`"
)


def _classify(error: Exception) -> Failure:
    if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
        return NotSent("Zendesk can't be reached; check ZENDESK_URL")
    return NotSent(f"Zendesk gave no usable answer ({type(error).__name__})")


READ = Effect("zendesk.read", Policy.READ, 120, _classify)


class Zendesk:
    def __init__(self, http: httpx.AsyncClient, client_id: str, client_secret: str) -> None:
        self.url = str(http.base_url).rstrip("/")
        self._http = http
        self._client = {"client_id": client_id, "client_secret": client_secret}
        self._token, self._renew_at = "", 0.0
        self._calls = Allowance(200, 60)  # the smallest plan's
        self._exports = Allowance(10, 60)

    async def get(self, path: str, query: dict[str, Any], *, wait: bool = True) -> Any:
        if path == EXPORT:
            await self._exports.take()
        try:
            return await self._get(path, query, wait)
        except Failed as error:
            if error.failure is not _BAD_TOKEN:
                raise
        self._renew_at = 0
        return await self._get(path, query, wait)

    async def _get(self, path: str, query: dict[str, Any], wait: bool) -> Any:
        if time.time() >= self._renew_at:
            await self._calls.take(wait=wait)
            unwrap(await READ.perform(self._sign_in))
        await self._calls.take(wait=wait)
        return unwrap(await READ.perform(partial(self._read, path, query)))

    async def _sign_in(self) -> None:
        grant = {"grant_type": "client_credentials", "scope": "read", "expires_in": TOKEN_SECONDS}
        response = await self._http.post("oauth/tokens", json=self._client | grant)
        if response.status_code in (400, 401, 403):
            raise Failed(_BAD_CLIENT)
        reply = _json(response)
        self._token = reply["access_token"]
        self._renew_at = time.time() + 0.8 * (reply.get("expires_in") or TOKEN_SECONDS)

    async def _read(self, path: str, query: dict[str, Any]) -> Any:
        headers = {"Authorization": f"Bearer {self._token}"}
        response = await self._http.get(f"api/v2/{path}", params=query, headers=headers)
        if path != EXPORT:
            with suppress(KeyError, ValueError):
                self._calls.limit = int(response.headers["x-rate-limit"])
        return _json(response)


def _json(response: httpx.Response) -> Any:
    if response.is_success:
        return response.json()
    if response.status_code == 429:
        raise Failed(NotSent("Zendesk's rate limit is used up", asked_wait(response.headers) or 60))
    if response.status_code == 404:  # a proxy's or a closed account's must not delete tickets
        raise Failed(NOT_FOUND if "RecordNotFound" in response.text else _NO_ACCOUNT)
    known: dict[int, Failure] = {
        400: BAD_REQUEST,
        401: _BAD_TOKEN,
        403: _FORBIDDEN,
        422: BAD_REQUEST,
    }
    unknown = NotSent(f"Zendesk answered with status {response.status_code}")
    raise Failed(known.get(response.status_code, unknown))


@asynccontextmanager
async def open_zendesk(url: str, client_id: str, client_secret: str) -> AsyncIterator[Zendesk]:
    async with httpx.AsyncClient(base_url=url, timeout=60) as http:  # follows no redirect
        yield Zendesk(http, client_id, client_secret)
