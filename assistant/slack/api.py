"""The Web API. Each method has its policy, and every reply becomes one of the four outcomes."""

import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any
from urllib.parse import urlsplit
from urllib.request import proxy_bypass

import aiohttp
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse

from assistant.core.effects import (
    Ambiguous,
    Done,
    Effect,
    Failure,
    NotSent,
    Outcome,
    Policy,
    Refused,
    ambiguous,
    asked_wait,
    unwrap,
)
from assistant.slack.posts import Json

BAD_CONTENT = (
    *("invalid_blocks", "msg_blocks_too_long", "no_text", "markdown_text_conflict"),
    *("invalid_arguments", "invalid_metadata", "metadata_too_large"),
)
BAD_PLACE = (
    *("channel_not_found", "not_in_channel", "is_archived", "cannot_reply_to_message"),
    *("restricted_action", "messages_tab_disabled", "ekm_access_denied", "message_limit_exceeded"),
    *("thread_not_found", "message_not_found", "user_not_found", "file_not_found", "file_deleted"),
    *("already_reacted", "no_reaction"),
)
BAD_TOKEN = (
    *("invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive"),
    "not_allowed_token_type",
)
NO_RIGHT = ("missing_scope", "no_permission", "access_denied")
RATE_LIMITED = "ratelimited"
NO_THREAD = Refused("thread_not_found")


def classify(error: Exception) -> Failure:
    if isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
        return NotSent("no connection")
    if isinstance(error, aiohttp.ClientConnectionError):
        return Ambiguous("the connection dropped before Slack replied")
    if not (isinstance(error, SlackApiError) and isinstance(error.response, AsyncSlackResponse)):
        return ambiguous(error)
    status, body = error.response.status_code, error.response.data
    code = str(body.get("error") or "")[:60] if isinstance(body, dict) else ""
    if status == 429 or (status < 500 and code in (RATE_LIMITED, "rate_limited")):
        return NotSent(RATE_LIMITED, asked_wait(error.response.headers) or 1)
    if status < 500 and code.startswith((*BAD_CONTENT, *BAD_PLACE, *BAD_TOKEN, *NO_RIGHT)):
        return Refused(code)
    return Ambiguous(code or f"HTTP {status}")


def _method(name: str, policy: Policy = Policy.READ, seconds: float = 10) -> Effect:
    return Effect(name, policy, seconds, classify)


WHO_AM_I = _method("auth.test")
OPEN_SOCKET = _method("apps.connections.open")
CHANNEL = _method("conversations.info")
CHANNELS = _method("conversations.list")
HISTORY = _method("conversations.history")
REPLIES = _method("conversations.replies")
PERSON = _method("users.info", seconds=3)
PEOPLE = _method("users.list")
FILE = _method("files.info")
OPEN_DIRECT = _method("conversations.open", Policy.KEYED)  # each of these four converges
REACT = _method("reactions.add", Policy.KEYED, seconds=5)
UNREACT = _method("reactions.remove", Policy.KEYED, seconds=5)
DELETE = _method("chat.delete", Policy.KEYED)
POST = _method("chat.postMessage", Policy.ONCE, seconds=30)
WHISPER = _method("chat.postEphemeral", Policy.ONCE)


class Api:
    def __init__(self, client: AsyncWebClient, session: aiohttp.ClientSession) -> None:
        self.client = client
        self.session = session
        self.token_works = True  # as of the last call that told
        self.headers: Mapping[str, str] = {}  # of the last good reply
        self._paused_until: dict[tuple[str, str], float] = {}

    def pause(self, method: Effect, channel: str = "") -> NotSent | None:
        """What is left of the wait that Slack asked for."""
        left = self._paused_until.get(_bucket(method, channel), 0) - time.monotonic()
        return NotSent(RATE_LIMITED, left) if left > 0 else None

    async def call(self, method: Effect, **arguments: Any) -> Outcome[Json]:
        channel = arguments.get("channel", "")
        outcome = self.pause(method, channel) or await method.perform(
            lambda: self._request(method, arguments)
        )
        match outcome:
            case Done():
                self.token_works = True
            case Refused(code) if code in BAD_TOKEN:
                self.token_works = False
            case NotSent(_, wait) if wait:
                self._paused_until[_bucket(method, channel)] = time.monotonic() + wait
        return outcome

    async def each(self, method: Effect, key: str, **arguments: Any) -> AsyncIterator[Json]:
        """The items of all pages. Raises Failed, so that a part is never taken for the whole."""
        cursor = None
        while True:
            page = unwrap(await self.call(method, limit=200, cursor=cursor, **arguments))
            for item in page.get(key) or ():
                yield item
            if not (cursor := next_cursor(page)):
                return

    async def _request(self, method: Effect, arguments: Json) -> Json:
        given = {name: value for name, value in arguments.items() if value is not None}
        # Slack's reading methods take no JSON.
        body: Json = {"data" if method.policy is Policy.READ else "json": given}
        response = await self.client.api_call(method.name, **body)
        self.headers = response.headers
        return response.data if isinstance(response.data, dict) else {}


def next_cursor(page: Json) -> str | None:
    return (page.get("response_metadata") or {}).get("next_cursor") or None


def _bucket(method: Effect, channel: str) -> tuple[str, str]:
    return method.name, channel if method is POST else ""


@asynccontextmanager
async def open_api(token: str, url: str) -> AsyncIterator[Api]:
    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),  # a wait for the pool would pass for a timeout
        timeout=aiohttp.ClientTimeout(connect=8),
        cookie_jar=aiohttp.DummyCookieJar(),
    ) as session:
        # The SDK's default handler would post again after a dropped connection.
        client = AsyncWebClient(token, url, session=session, retry_handlers=[])
        if client.proxy and proxy_bypass(urlsplit(url).hostname or ""):
            client.proxy = None  # the SDK reads HTTPS_PROXY, but not NO_PROXY
        yield Api(client, session)
