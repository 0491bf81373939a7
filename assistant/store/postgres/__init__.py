"""The PostgreSQL driver, for any number of nodes."""

import asyncio
import contextlib
import logging
import secrets
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Concatenate

import psycopg
from psycopg import sql

from assistant.store.postgres.connection import Connection, PostgresTransaction, address
from assistant.store.postgres.pool import Mode, Pool, reason_of
from assistant.store.transaction import Store, StoreError, Transaction, Unavailable

log = logging.getLogger(__name__)

WRITERS = 4
READERS = 2
CHANNEL = "assistant"

# An answer comes within Slack's three seconds. A frozen node's transactions that wait for a lock
# end before the one that holds it, so they can't each hold it in turn; all end within the lease.
WRITE = Mode("READ COMMITTED", statement=2.5, lock=1, idle=2)
READ = Mode("REPEATABLE READ READ ONLY", statement=30, lock=5, idle=30, may_scan=True)
PATIENT = Mode("READ COMMITTED", statement=0, lock=0, idle=5, may_scan=True)


class PostgresStore(Store):
    """A transaction that meets a conflict is rolled back and run again, so its function must
    change nothing but the database."""

    shared = True

    def __init__(self, url: str) -> None:
        super().__init__()
        self._address = address(url)
        self._node = secrets.token_hex(8)
        self._writers = Pool(partial(Connection, self._address, writes=True), WRITERS)
        self._readers = Pool(partial(Connection, self._address, writes=False), READERS)
        self._listener: asyncio.Task[None] | None = None

    async def write[**P, T](
        self, work: Callable[Concatenate[Transaction, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        return await self._write(WRITE, self._bound(work, *args, **kwargs))

    async def read[**P, T](
        self, work: Callable[Concatenate[Transaction, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        return await self._readers.run(READ, lambda tx: work(tx, *args, **kwargs))

    async def write_patiently[T](self, work: Callable[[PostgresTransaction], T]) -> T:
        """For a migration or a copy, whose statements may take minutes."""
        return await self._write(PATIENT, work)

    async def prepare(self, migrate: Callable[[Transaction], None]) -> None:
        """Checks that the database can hold our data, and migrates it."""
        if (encoding := await self.write(lambda tx: tx.value("SHOW server_encoding"))) != "UTF8":
            raise StoreError(
                f"The PostgreSQL database has the encoding {encoding}, which can't hold every"
                " message. Make one with `createdb --encoding UTF8 --template template0`."
            )
        try:
            await self.write_patiently(migrate)
        except (psycopg.ProgrammingError, psycopg.NotSupportedError) as error:
            raise StoreError(
                f"Can't set up the tables in PostgreSQL: {error.diag.message_primary}. The"
                " assistant needs a database of its own, owned by the user in the URL."
            ) from None

    async def close(self) -> None:
        while self._listener and not self._listener.done():
            self._listener.cancel()  # again, since a breaking connection's error can replace it
            await asyncio.wait([self._listener], timeout=0.25)
        await self._writers.close()
        await self._readers.close()

    @contextlib.contextmanager
    def listening(self, topic: str, wake: Callable[[], None]) -> Iterator[None]:
        self._listener = self._listener or asyncio.create_task(self._listen())
        with super().listening(topic, wake):
            yield

    async def _write[T](self, mode: Mode, work: Callable[[PostgresTransaction], T]) -> T:
        loop = asyncio.get_running_loop()

        def commit(tx: PostgresTransaction) -> tuple[T, float]:
            result, sent_at = work(tx), time.monotonic()
            # After the commit: inside it, NOTIFY would make all nodes' commits wait for one lock.
            news = sql.quote("\n".join([self._node, *tx.topics])) if tx.topics else None
            tx.execute_text(f"COMMIT; NOTIFY {CHANNEL}, {news}" if news else "COMMIT")
            if tx.topics:
                loop.call_soon_threadsafe(self._announce, tx.topics)
            return result, sent_at

        try:
            result, sent_at = await self._writers.run(mode, commit)
            # A node that froze here must not wake and act on a lease that has ended since.
            if 0 < mode.statement < time.monotonic() - sent_at:
                raise Unavailable("PostgreSQL's answer to a commit came too late to act on.")
        except Unavailable:
            self.failed_at = time.monotonic()
            raise
        return result

    async def _listen(self) -> None:
        """A node has one listener, so this is also where an outage is logged, once."""
        away = False
        while True:
            try:
                connecting = psycopg.AsyncConnection.connect(self._address, autocommit=True)
                async with await connecting as connection:
                    await connection.execute(f"LISTEN {CHANNEL}")
                    if away:
                        log.info("PostgreSQL is back")
                    away = False
                    self._announce(list(self._listeners))  # for whatever was missed
                    async for notice in connection.notifies():
                        node, *topics = notice.payload.split("\n")
                        if node != self._node:
                            self._announce(topics)
            except psycopg.Error as error:
                if not away:
                    log.warning("PostgreSQL is away", extra={"reason": reason_of(error)})
                away = True
            await asyncio.sleep(0.25)
