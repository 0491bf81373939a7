"""Opens the configured database, with its schema up to date."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from assistant.store.schema import migrate
from assistant.store.sqlite import SQLiteStore
from assistant.store.transaction import Store


@asynccontextmanager
async def open_store(data_dir: Path, database_url: str | None = None) -> AsyncIterator[Store]:
    store = await SQLiteStore.open(data_dir)
    try:
        await store.write(migrate)
        yield store
    finally:
        await store.close()
