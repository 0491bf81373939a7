"""The service as a whole."""

import asyncio
import logging
import signal
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from assistant.model.claude import open_claude
from assistant.service import desk, operate, review, slack
from assistant.service.http import listening
from assistant.service.parts import Parts
from assistant.settings.service import Settings
from assistant.store.connect import open_store
from assistant.store.locks import sole_service

log = logging.getLogger(__name__)


async def serve(settings: Settings) -> None:
    """Runs until SIGTERM or Ctrl-C. A second signal ends the grace period."""
    signals: asyncio.Queue[int] = asyncio.Queue()
    async with running(settings) as parts:
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, signals.put_nowait, number)
        log.info("ready", extra={"host": settings.process.host, "port": settings.process.port})
        await signals.get()
        log.info("stopping", extra={"grace_seconds": settings.process.grace_seconds})
        ends = [asyncio.create_task(parts.drain()), asyncio.create_task(signals.get())]
        await asyncio.wait(
            ends, timeout=settings.process.grace_seconds, return_when=asyncio.FIRST_COMPLETED
        )
        for task in ends:
            task.cancel()


@asynccontextmanager
async def running(settings: Settings) -> AsyncIterator[Parts]:
    """Leaving the block is a crash, unless `parts.drain()` came first."""
    async with AsyncExitStack() as resources:
        enter = resources.enter_async_context
        store = await enter(open_store(settings.store.data_dir, settings.store.url))
        if not store.shared:
            resources.enter_context(sole_service(settings.store.data_dir))
        parts = Parts(settings, store, await enter(open_claude(settings.model)), resources)
        if settings.slack:
            await slack.attach(parts, settings.slack, await desk.attach(parts))
        if settings.review:
            await review.attach(parts, settings.review)
        await operate.attach(parts)

        async def health(request: Request) -> JSONResponse:
            faults = await parts.faults()
            return JSONResponse({"ok": not faults, "faults": faults}, 503 if faults else 200)

        app = Starlette(routes=[*parts.routes, Route("/healthz", health)])
        parts.intakes.append(listening(app, settings.process.host, settings.process.port))
        resources.push_async_callback(parts.stop)
        await parts.start()
        yield parts
