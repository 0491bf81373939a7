"""Local servers and waiting: what every part of the sandbox stands on."""

import asyncio
import inspect
import socket
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any

from aiohttp import web

Json = dict[str, Any]

HOST = "127.0.0.1"
PATIENCE = 15.0


class SandboxError(RuntimeError):
    """Something did not start. The message is for a person."""


@asynccontextmanager
async def serve(app: web.Application, port: int = 0) -> AsyncIterator[str]:
    """Serve an app on loopback and give its URL, without a trailing slash."""
    # A held call never ends by itself, so shutting down must not wait for it.
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.01)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, HOST, port, backlog=1024).start()
        except OSError as error:
            raise SandboxError(f"Port {port} can't be used: {error.strerror}.") from None
        yield f"http://{HOST}:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return int(probe.getsockname()[1])


def hang_up(request: web.Request) -> web.Response:
    """Reset the connection. The response that a handler must return goes nowhere."""
    if request.transport:
        request.transport.abort()
    return web.Response()


async def until(
    condition: Callable[[], Any | Awaitable[Any]], what: str = "", *, within: float = PATIENCE
) -> Any:
    """Wait until the condition, plain or async, gives something true, and return that."""
    deadline = time.monotonic() + within
    pause = 0.002
    while True:
        value = condition()
        if inspect.isawaitable(value):
            value = await value
        if value:
            return value
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {within:g} s in vain for {what or 'the condition'}.")
        await asyncio.sleep(pause)
        pause = min(pause * 1.3, 0.02)


class Hold:
    """Keeps calls waiting until it is released."""

    def __init__(self) -> None:
        self.arrivals = 0
        self._released = asyncio.Event()

    async def reached(self, calls: int = 1) -> None:
        await until(lambda: self.arrivals >= calls, f"{calls} held call(s)")

    def release(self) -> None:
        self._released.set()

    async def keep(self) -> None:
        self.arrivals += 1
        await self._released.wait()
