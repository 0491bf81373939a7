"""The built-in desk as a process of its own."""

import asyncio
import logging
import signal
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from assistant.core.logs import log_to_stderr
from assistant.desk.builtin import owner
from assistant.desk.server import application
from assistant.service.desk import open_builtin
from assistant.service.http import listening
from assistant.service.sources import open_sources
from assistant.settings import Environment
from assistant.settings.desk import DeskServerSettings
from assistant.settings.process import ProcessSettings
from assistant.settings.sources import SourcesSettings
from assistant.settings.store import StoreSettings
from assistant.store.connect import open_store

log = logging.getLogger(__name__)


async def serve(env: Environment) -> None:
    """Runs until SIGTERM or Ctrl-C. A refresh that is cut short goes on at the next start."""
    log_to_stderr(ProcessSettings.load(env).log_level)
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with running(env):
        await stop.wait()


@asynccontextmanager
async def running(env: Environment) -> AsyncIterator[None]:
    settings, storage = DeskServerSettings.load(env), StoreSettings.load(env)
    async with (
        open_store(storage.data_dir, storage.url) as store,
        open_sources(SourcesSettings.load(env)) as sources,
        open_builtin(store, sources) as desk,
    ):
        await store.write(owner.create)
        desk.refresher.start()
        app = application(desk, settings.desk_token.get_secret_value())
        async with listening(app, settings.desk_host, settings.desk_port):
            log.info("desk ready", extra={"host": settings.desk_host, "port": settings.desk_port})
            yield
