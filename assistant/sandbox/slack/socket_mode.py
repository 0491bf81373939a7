"""Socket Mode: events in envelopes over a WebSocket, acknowledged by their id."""

import asyncio
import json
import random
import uuid
from contextlib import suppress

from aiohttp import WSMsgType, web

from assistant.sandbox.serving import Json, until


class SocketMode:
    def __init__(self) -> None:
        self.connections = 0  # how many were ever opened
        self.live: list[web.WebSocketResponse] = []
        self._unacknowledged: dict[str, asyncio.Event] = {}

    async def connected(self, connections: int = 1) -> None:
        """Wait until that many connections were opened and one is live."""
        await until(lambda: self.live and self.connections >= connections, "a socket connection")

    def go_silent(self) -> None:
        """Today's connections stay open, but carry no event and answer no ping."""
        self.live.clear()

    async def disconnect(self, reason: str | None = "refresh_requested") -> None:
        """Close every live connection, with Slack's warning first unless the reason is None."""
        closing, self.live = self.live, []
        for socket in closing:
            if reason:
                await socket.send_json({"type": "disconnect", "reason": reason})
            await socket.close()

    async def send(self, payload: Json, retry: int, patience: float) -> bool:
        """True if the envelope was acknowledged in time."""
        if not self.live:
            return False
        envelope_id = str(uuid.uuid4())
        acknowledged = self._unacknowledged[envelope_id] = asyncio.Event()
        envelope = {
            "type": "events_api",
            "envelope_id": envelope_id,
            "payload": payload,
            "accepts_response_payload": False,
            "retry_attempt": retry,
            "retry_reason": "timeout" if retry else "",
        }
        with suppress(TimeoutError, ConnectionError):
            async with asyncio.timeout(patience):
                await random.choice(self.live).send_json(envelope)
                await acknowledged.wait()
        del self._unacknowledged[envelope_id]
        return acknowledged.is_set()

    async def accept(self, request: web.Request) -> web.WebSocketResponse:
        socket = web.WebSocketResponse(autoping=False, timeout=0.1)
        await socket.prepare(request)
        await socket.send_json({"type": "hello", "num_connections": len(self.live) + 1})
        self.connections += 1
        self.live.append(socket)
        async for frame in socket:
            if socket not in self.live:
                continue
            if frame.type is WSMsgType.PING:
                await socket.pong(frame.data)
            elif frame.type is WSMsgType.TEXT:
                envelope_id = json.loads(frame.data).get("envelope_id")
                if acknowledged := self._unacknowledged.get(envelope_id):
                    acknowledged.set()
        if socket in self.live:
            self.live.remove(socket)
        return socket
