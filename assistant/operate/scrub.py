"""Removes the traces of deleted rows from the data files."""

import asyncio
import sqlite3
import time

from assistant.desk.builtin import erasing
from assistant.errors import Problem
from assistant.store import Store, Unavailable
from assistant.store.sqlite import SQLiteStore

SCRUB_SECONDS = 30


async def scrub(store: Store) -> None:
    """SQLite overwrites a deleted row, but not its words in the search index, nor the copies of
    it in the WAL and in the unused parts of pages that it has been moved out of."""
    await erasing.scrub(store)
    if not isinstance(store, SQLiteStore):
        return
    try:
        await store.alone(_rewrite)
        deadline = time.monotonic() + SCRUB_SECONDS
        while not await store.alone(_empty_wal):
            if time.monotonic() > deadline:
                raise Unavailable("A long reader, such as a backup, holds the WAL.")
            await asyncio.sleep(0.1)
    except Unavailable as error:
        raise Problem(
            f"It is deleted, but traces may be left in the files. {error} Run"
            " `assistant forget scrub` once that is mended."
        ) from None


def _rewrite(database: sqlite3.Connection) -> None:
    database.execute("PRAGMA temp_store = FILE")  # the copy is as large as the database
    database.execute("VACUUM")


def _empty_wal(database: sqlite3.Connection) -> bool:
    return not database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
