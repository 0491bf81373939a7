"""Several stores on one PostgreSQL, and ways to get between a node and its database."""

import asyncio
import threading
from contextlib import AsyncExitStack, asynccontextmanager, suppress

import pytest
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from assistant.core import inbox, outbox, pump
from assistant.store.connect import open_postgres


@pytest.fixture
async def node(postgres_url):
    """`await node()` opens one more store, as another node would."""
    async with AsyncExitStack() as stack:
        yield lambda url=postgres_url: stack.enter_async_context(open_postgres(url))


@pytest.fixture
async def run(node):
    """`run(pump)` keeps it running until the test ends, and gives its task."""
    tasks = []

    def start(pump):
        tasks.append(asyncio.create_task(pump.run()))
        return tasks[-1]

    yield start
    for task in tasks:
        task.cancel()
    for end in await asyncio.gather(*tasks, return_exceptions=True):
        assert not isinstance(end, Exception), end


@pytest.fixture
def short_leases(monkeypatch):
    for module in (pump, inbox, outbox):
        monkeypatch.setattr(module, "LEASE_SECONDS", 1.2)
    monkeypatch.setattr(pump, "RENEW_SECONDS", 0.1)


@pytest.fixture
def uncommitted():
    """`async with uncommitted(store, work)`: the work is done, and commits as the block ends."""

    @asynccontextmanager
    async def hold(store, work):
        done, go_on = threading.Event(), threading.Event()

        def held(tx):
            result = work(tx)
            done.set()
            while not go_on.wait(0.2):
                tx.value("SELECT 1")  # or the server would take us for frozen
            return result

        writing = asyncio.create_task(store.write(held))
        try:
            assert await asyncio.to_thread(done.wait, 15)
            yield writing
        finally:
            go_on.set()
            await writing

    return hold


@pytest.fixture
async def blocked(node):
    """`await blocked()`: whether some transaction waits for another's lock."""
    store = await node()
    sql = (
        "SELECT count(*) FROM pg_stat_activity"
        " WHERE datname = current_database() AND wait_event_type = 'Lock'"
    )
    return lambda: store.read(lambda tx: tx.value(sql))


class Wire:
    """Carries a node's connections to the database, until told otherwise."""

    def __init__(self, url):
        self._target = conninfo_to_dict(url)
        self._writers = []
        self._marker = self._stall_marker = None
        self._connected = True
        self.stalled = False
        self.lost_commits = 0

    async def open(self):
        self._server = await asyncio.start_server(self._carry, "127.0.0.1", 0)
        port = self._server.sockets[0].getsockname()[1]
        self.url = make_conninfo(**self._target | {"port": port})

    def lose_commit_of(self, sql):
        """The next transaction with this SQL commits, but its node never hears so."""
        self._marker = sql.encode()

    def stall_amid(self, text):
        """The node stops at this text, in mid-message, as one that freezes while it sends."""
        self._stall_marker = text.encode()

    def cut(self):
        self._connected = False
        for writer in self._writers:
            writer.close()

    def mend(self):
        self._connected = True

    def close(self):
        self.cut()
        self._server.close()

    async def _carry(self, from_node, to_node):
        from_server, to_server = await asyncio.open_connection("127.0.0.1", self._target["port"])
        self._writers += [to_node, to_server]
        marked = doomed = False

        async def up():
            nonlocal marked, doomed
            stalled = False
            while self._connected and (data := await from_node.read(65536)):
                if stalled:
                    continue
                if self._stall_marker and self._stall_marker in data:
                    data = data.partition(self._stall_marker)[0]
                    stalled = self.stalled = True
                if self._marker and self._marker in data:
                    marked, self._marker = True, None
                doomed = marked and b"COMMIT" in data
                to_server.write(data)

        async def down():
            while (data := await from_server.read(65536)) and not doomed:
                to_node.write(data)
            self.lost_commits += doomed

        async def until_either_ends(direction):
            with suppress(ConnectionError):
                await direction()
            to_node.close()
            if not self.stalled:  # a frozen node hangs up on nobody
                to_server.close()

        await asyncio.gather(until_either_ends(up), until_either_ends(down))


@pytest.fixture
async def wire(postgres_url):
    wire = Wire(postgres_url)
    await wire.open()
    yield wire
    wire.close()
