import asyncio
from contextlib import AsyncExitStack

import pytest

from assistant.desk.builtin import mirror, states
from assistant.desk.builtin.sync import Sync
from assistant.desk.sources import allowance
from assistant.service.sources import open_sources
from assistant.settings.sources import SourcesSettings


class Clock:
    """Passes only while a source waits for its allowance."""

    now = 0.0

    async def sleep(self, seconds):
        self.now += seconds
        await asyncio.sleep(0)


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    clock = Clock()
    monkeypatch.setattr(allowance, "sleep", clock.sleep)
    monkeypatch.setattr(allowance, "monotonic", lambda: clock.now)
    return clock


class Mirror:
    """A source as the real desk stores it."""

    def __init__(self, store, stack):
        self._store = store
        self._stack = stack

    async def open(self, env):
        """Doing it again is a restart."""
        opened = open_sources(SourcesSettings.load(env))
        (self.source,) = await self._stack.enter_async_context(opened)
        await self._store.write(states.register, self.source.name, is_live=True)
        return self

    async def sync(self):
        await Sync(self._store, self.source).run()
        return await self._store.read(self._requests)

    async def state(self):
        return (await self._store.read(states.sources))[0]

    def _requests(self, tx):
        numbers = [row[0] for row in tx.rows("SELECT number FROM requests")]
        return {stored.request.key: stored.request for stored in mirror.load(tx, numbers)}


@pytest.fixture
async def mirrored(store):
    async with AsyncExitStack() as stack:
        yield Mirror(store, stack)
