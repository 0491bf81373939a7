"""The Events API: building events, and delivering them signed or over a socket."""

import asyncio
import hmac
import json
import secrets
import time

import aiohttp

from assistant.sandbox.serving import Json
from assistant.sandbox.slack.socket_mode import SocketMode
from assistant.sandbox.slack.workspace import APP, BOT_USER, TEAM, Channel, Message, Workspace

SIGNING_SECRET = "sandbox-signing-secret"
NO_ANSWER = 0  # the status of an attempt that met a dead service, a timeout or no ACK


def signed_headers(body: bytes, *, age: float = 0, secret: str = SIGNING_SECRET) -> dict[str, str]:
    timestamp = str(int(time.time() - age))
    digest = hmac.digest(secret.encode(), f"v0:{timestamp}:".encode() + body, "sha256")
    return {
        "content-type": "application/json",
        "x-slack-request-timestamp": timestamp,
        "x-slack-signature": f"v0={digest.hex()}",
    }


def callback(event: Json, channel: Channel | None = None) -> Json:
    """Wrap an event as Slack does."""
    return {
        "type": "event_callback",
        "team_id": TEAM,
        "api_app_id": APP,
        "event": event,
        "event_id": f"Ev{secrets.token_hex(6).upper()}",
        "event_time": int(time.time()),
        "authorizations": [
            {"enterprise_id": None, "team_id": TEAM, "user_id": BOT_USER, "is_bot": True}
        ],
        "is_ext_shared_channel": bool(channel and channel.is_ext_shared),
    }


def message_event(message: Message, channel: Channel) -> Json:
    place = {"channel": channel.id, "channel_type": channel.kind, "event_ts": message.ts}
    return callback(message.to_json(with_payload=True) | place, channel)


def mention_event(message: Message, channel: Channel) -> Json:
    place = {"type": "app_mention", "channel": channel.id, "event_ts": message.ts}
    event = message.to_json() | place
    if event.get("subtype") == "file_share":
        del event["subtype"]
    return callback(event, channel)


def change_event(workspace: Workspace, message: Message, previous: Json) -> Json:
    change = {"subtype": "message_changed", "message": message.to_json()}
    return _hidden_event(workspace, message, change | {"previous_message": previous})


def deletion_event(workspace: Workspace, message: Message) -> Json:
    """Delete the message, and give the event that tells of it."""
    previous = message.to_json()
    workspace.remove(message)
    if message.answers:
        return change_event(workspace, message, previous)
    change = {"subtype": "message_deleted", "deleted_ts": message.ts, "previous_message": previous}
    return _hidden_event(workspace, message, change)


def _hidden_event(workspace: Workspace, message: Message, change: Json) -> Json:
    channel, ts = workspace.channels[message.channel], workspace.next_ts()
    place = {"channel": channel.id, "channel_type": channel.kind, "ts": ts, "event_ts": ts}
    return callback({"type": "message", "hidden": True} | place | change, channel)


class Events:
    def __init__(self, socket: SocketMode) -> None:
        self.url: str | None = None
        self.over_socket = False
        self.echoes = True
        self.ack_seconds = 3.0
        self.retry_delays = (0.0, 0.2, 1.0)  # Slack waits 0 s, 1 min and 5 min
        self._socket = socket
        self._client: aiohttp.ClientSession | None = None
        self._echoing: set[asyncio.Task[list[int]]] = set()

    async def deliver(self, payload: Json, *, retry: int = 0, retries: bool = False) -> list[int]:
        """The status of each attempt. Over a socket an ACK counts as 200."""
        statuses: list[int] = []
        while True:
            status, final = await self._attempt(payload, retry)
            statuses.append(status)
            if final or not retries or retry >= len(self.retry_delays):
                return statuses
            await asyncio.sleep(self.retry_delays[retry])
            retry += 1

    def echo(self, payload: Json) -> None:
        """Tell the app of its own doing, in the background."""
        if self.echoes and (self.url or self.over_socket):
            task = asyncio.create_task(self.deliver(payload))
            self._echoing.add(task)
            task.add_done_callback(self._echoing.discard)

    async def close(self) -> None:
        self.echoes = False
        for task in self._echoing:
            task.cancel()
        await asyncio.gather(*self._echoing, return_exceptions=True)
        if self._client:
            await self._client.close()

    async def _attempt(self, payload: Json, retry: int) -> tuple[int, bool]:
        if self.over_socket:
            acknowledged = await self._socket.send(payload, retry, self.ack_seconds)
            return (200 if acknowledged else NO_ANSWER), acknowledged
        if not self.url:
            return NO_ANSWER, False
        body = json.dumps(payload).encode()
        headers = signed_headers(body)
        if retry:
            headers |= {"x-slack-retry-num": str(retry), "x-slack-retry-reason": "http_error"}
        self._client = self._client or aiohttp.ClientSession()
        timeout = aiohttp.ClientTimeout(total=self.ack_seconds)
        try:
            async with self._client.post(
                self.url, data=body, headers=headers, timeout=timeout
            ) as reply:
                await reply.read()
                return reply.status, reply.ok or reply.headers.get("x-slack-no-retry") == "1"
        except aiohttp.ClientError, TimeoutError:
            return NO_ANSWER, False
