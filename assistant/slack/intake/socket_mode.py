"""Events over a WebSocket. Not acknowledging is this protocol's only way to say "no room"."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from typing import Any

import aiohttp

from assistant.core.effects import Failed, unwrap
from assistant.slack.api import OPEN_SOCKET, Api
from assistant.slack.errands import Errands
from assistant.slack.posts import Json

log = logging.getLogger(__name__)

PING_SECONDS = 5.0  # a connection that gives no pong within half of this again is dropped
FIRST_WAIT, LONGEST_WAIT = 0.25, 30


class SocketMode:
    def __init__(
        self,
        api: Api,  # with the app-level token
        receive: Callable[[Json, int], Awaitable[int]],
        on_connect: Callable[[], Coroutine[Any, Any, None]],
    ) -> None:
        self.connected = False
        self._api = api
        self._receive = receive
        self._on_connect = on_connect
        self._errands = Errands()

    @contextlib.asynccontextmanager
    async def open(self) -> AsyncIterator[None]:
        self._errands.start(self._stay_connected())
        async with contextlib.aclosing(self._errands):
            yield

    async def _stay_connected(self) -> None:
        wait = FIRST_WAIT
        while True:
            try:
                reason = await self._listen()
            except Exception as error:
                reason = str(error) if isinstance(error, Failed) else type(error).__name__
            wait = FIRST_WAIT if self.connected else min(2 * wait, LONGEST_WAIT)
            self.connected = False
            routine = reason in ("refresh_requested", "warning")
            log.log(
                logging.INFO if routine else logging.WARNING,
                "socket closed",
                extra={"reason": reason},
            )
            await asyncio.sleep(wait)

    async def _listen(self) -> str:
        """Gives the reason why the connection ended."""
        url = unwrap(await self._api.call(OPEN_SOCKET))["url"]
        async with asyncio.timeout(10):
            socket = await self._api.session.ws_connect(
                url,
                heartbeat=PING_SECONDS,
                proxy=self._api.client.proxy,
                timeout=aiohttp.ClientWSTimeout(ws_close=1),
            )
        async with socket:
            async for frame in socket:
                envelope: Json = frame.json() if frame.type is aiohttp.WSMsgType.TEXT else {}
                match envelope:
                    case {"type": "hello"}:
                        self.connected = True
                        log.info("socket connected")
                        self._errands.start(self._on_connect())
                    case {"type": "disconnect"}:
                        return str(envelope.get("reason"))[:40]
                    case {"envelope_id": str()}:
                        self._errands.start(self._answer(socket, envelope))
        return "silent" if isinstance(socket.exception(), TimeoutError) else "closed"

    async def _answer(self, socket: aiohttp.ClientWebSocketResponse, envelope: Json) -> None:
        payload, retry = envelope.get("payload"), envelope.get("retry_attempt")
        is_event = envelope.get("type") == "events_api" and isinstance(payload, dict)
        if is_event and await self._receive(envelope["payload"], int(retry or 0)) >= 500:
            return
        with contextlib.suppress(ConnectionError):  # Slack sends it again, and we know it then
            await socket.send_json({"envelope_id": envelope["envelope_id"]})
