"""The SQLite driver: one writing connection with group commit, and a few readers."""

import asyncio
import os
import sqlite3
import time
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Concatenate, Self

import aiosqlite

from assistant.store.locks import FileLock
from assistant.store.transaction import Row, Store, StoreError, Transaction, Unavailable

FILE_NAME = "assistant.sqlite"
READERS = 4
LOCK_SECONDS = 2.5  # under the three seconds that Slack waits for an ACK
OUTAGES = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_CORRUPT,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_NOTADB,
    sqlite3.SQLITE_READONLY,
}


class SQLiteTransaction(Transaction):
    dialect = "sqlite"

    def __init__(self, database: sqlite3.Connection) -> None:
        super().__init__(time.time())
        self._database = database

    def rows(self, sql: str, *values: object) -> Sequence[Row]:
        return self._database.execute(sql, values).fetchall()

    def execute(self, sql: str, *values: object) -> int:
        return self._database.execute(sql, values).rowcount

    def execute_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        self._database.executemany(sql, rows)

    def execute_script(self, script: str) -> None:
        # Statement by statement, because executescript() would commit.
        statement = ""
        for line in script.splitlines(keepends=True):
            statement += line
            if sqlite3.complete_statement(statement):
                self.execute(statement)
                statement = ""

    def has_table(self, name: str) -> bool:
        return bool(self.value("SELECT 1 FROM sqlite_schema WHERE name = ?", name))

    def lock(self, name: str) -> None:
        """SQLite has one writer at a time already."""


class Connection(aiosqlite.Connection):
    """aiosqlite's connection, able to run a whole function in one trip to its thread."""

    def __init__(self, path: Path, mode: str) -> None:
        def connect() -> sqlite3.Connection:
            database = sqlite3.connect(
                f"{path.as_uri()}?mode={mode}",
                uri=True,
                timeout=LOCK_SECONDS,
                isolation_level=None,
                check_same_thread=False,
                cached_statements=256,
            )
            database.row_factory = sqlite3.Row
            return database

        super().__init__(connect, iter_chunk_size=64)

    async def open(self) -> Self:
        try:
            await self
        except sqlite3.Error:
            await asyncio.to_thread(self._thread.join)  # or it reports to a loop that has closed
            raise
        return self

    @property
    def database(self) -> sqlite3.Connection:
        return self._conn

    async def run[T](self, work: Callable[[sqlite3.Connection], T]) -> T:
        result: T = await self._execute(work, self._conn)  # type: ignore[no-untyped-call]
        return result


@dataclass(slots=True)
class Write:
    work: Callable[[Transaction], Any]
    future: asyncio.Future[Any]
    result: Any = None
    error: Exception | None = None


class SQLiteStore(Store):
    """Writes that arrive during one commit share the next, each in its own savepoint.

    Their statements run on the event loop, where they take microseconds; on a thread each one
    would queue for the interpreter's lock. Only the commit, which waits for the disk, is handed
    to the connection's thread.
    """

    shared = False

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path = path
        # Before SQLite 3.51.3, a checkpoint that races another connection's write can corrupt the
        # file. So every process holds this lock while it writes, checkpoints or closes.
        self._lock = FileLock(path.with_name("write.lock"))
        self._turn = asyncio.Lock()
        self._writer = Connection(path, "rw")
        self._waiting: list[Write] = []
        self._committer: asyncio.Task[None] | None = None
        self._reader_slots = asyncio.Semaphore(READERS)
        self._idle_readers: list[Connection] = []

    @classmethod
    async def open(cls, folder: Path) -> Self:
        path = _create(folder)
        store = cls(path)
        try:
            await store._writer.open()
        except sqlite3.Error as error:
            store._lock.close()
            raise store._explain(error) from None
        try:
            await store.alone(_configure)
        except BaseException:
            await store.close()
            raise
        return store

    async def write[**P, T](
        self, work: Callable[Concatenate[Transaction, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        future: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._waiting.append(Write(self._bound(work, *args, **kwargs), future))
        self._committer = self._committer or asyncio.create_task(self._commit_waiting())
        return await future

    async def read[**P, T](
        self, work: Callable[Concatenate[Transaction, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        async with self._reader_slots:
            try:
                idle = self._idle_readers
                reader = idle.pop() if idle else await Connection(self.path, "ro").open()
                try:
                    return await reader.run(partial(_read, lambda tx: work(tx, *args, **kwargs)))
                finally:
                    idle.append(reader)
            except sqlite3.Error as error:
                raise self._explain(error) from None

    async def alone[T](self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Runs `work` outside any transaction while nobody writes: for pragmas and checkpoints."""
        try:
            async with self._exclusive():
                return await self._writer.run(work)
        except sqlite3.Error as error:
            raise self._explain(error) from None

    async def close(self) -> None:
        if self._committer:
            await self._committer
        for reader in self._idle_readers:
            await reader.close()
        async with self._exclusive(patience=float("inf")):
            await self._writer.close()
        self._lock.close()

    @asynccontextmanager
    async def _exclusive(self, patience: float | None = None) -> AsyncIterator[None]:
        async with self._turn:
            deadline = time.monotonic() + (patience or LOCK_SECONDS)
            while not self._lock.try_acquire():
                if time.monotonic() > deadline:
                    raise Unavailable(f"Another process keeps {self.path} locked.")
                await asyncio.sleep(0.001)
            try:
                yield
            finally:
                self._lock.release()

    async def _commit_waiting(self) -> None:
        while self._waiting:
            batch, self._waiting = self._waiting, []
            try:
                async with self._exclusive():
                    await self._commit(batch)
            except Exception as error:
                self.failed_at = time.monotonic()
                for write in batch:
                    write.error = self._explain(error)
            for write in batch:
                if write.future.cancelled():
                    continue
                if write.error:
                    write.future.set_exception(write.error)
                else:
                    write.future.set_result(write.result)
        self._committer = None

    async def _commit(self, batch: list[Write]) -> None:
        database = self._writer.database
        changes = database.total_changes
        try:
            database.execute("BEGIN IMMEDIATE")
            if topics := _apply(database, batch):
                # Those who are woken get into this commit too: a job is claimed in the commit
                # that accepts it, and a delivery in the one that queues it.
                self._announce(topics)
                await asyncio.sleep(0)
                latecomers, self._waiting = self._waiting, []
                batch += latecomers
                self._announce(_apply(database, latecomers))
            if database.total_changes == changes:
                database.commit()  # nothing to wait for
            else:
                await self._writer.commit()
        except Exception:
            database.rollback()
            raise

    def _explain(self, error: Exception) -> Exception:
        return Unavailable(f"Can't use {self.path}: {error}.") if _is_outage(error) else error


def _apply(database: sqlite3.Connection, writes: list[Write]) -> set[str]:
    tx = SQLiteTransaction(database)
    for write in writes:
        database.execute("SAVEPOINT work")
        try:
            write.result = write.work(tx)
        except Exception as error:
            if _is_outage(error):
                raise
            write.error = error
            database.execute("ROLLBACK TO work")
        database.execute("RELEASE work")
    return tx.topics


def _is_outage(error: Exception) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in OUTAGES


def _create(folder: Path) -> Path:
    path = folder.resolve() / FILE_NAME
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Never opened when it exists: closing any handle on it would drop SQLite's own locks.
        if not path.exists():
            os.close(os.open(path, os.O_CREAT, 0o600))  # SQLite copies the mode to its WAL
    except OSError as error:
        raise StoreError(f"Can't use the data folder {folder}: {error.strerror}.") from None
    return path


def _configure(database: sqlite3.Connection) -> None:
    if database.execute("PRAGMA journal_mode = WAL").fetchone()[0] != "wal":
        raise StoreError("The data folder must be on a local disk: SQLite can't use WAL there.")
    for pragma in (
        "synchronous = FULL",  # NORMAL can lose an acknowledged question when the power fails
        "foreign_keys = ON",
        "secure_delete = ON",
        "temp_store = MEMORY",
        "journal_size_limit = 16777216",
        "busy_timeout = 100",  # a wait here would stall the event loop
    ):
        database.execute(f"PRAGMA {pragma}")


def _read[T](work: Callable[[Transaction], T], database: sqlite3.Connection) -> T:
    database.execute("BEGIN")
    try:
        return work(SQLiteTransaction(database))
    finally:
        database.rollback()
