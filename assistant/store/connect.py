"""Opens the configured database, with its schema up to date."""

from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from assistant.store.schema import migrate
from assistant.store.sqlite import SQLiteStore
from assistant.store.transaction import Store, StoreError

if TYPE_CHECKING:
    from assistant.store.postgres import PostgresStore


def open_store(
    data_dir: Path, database_url: str | None = None
) -> AbstractAsyncContextManager[Store]:
    return open_postgres(database_url) if database_url else open_sqlite(data_dir)


@asynccontextmanager
async def open_sqlite(data_dir: Path) -> AsyncIterator[SQLiteStore]:
    store = await SQLiteStore.open(data_dir)
    try:
        await store.write(migrate)
        yield store
    finally:
        await store.close()


@asynccontextmanager
async def open_postgres(url: str) -> AsyncIterator["PostgresStore"]:
    try:
        from assistant.store.postgres import PostgresStore
    except ImportError:
        raise StoreError(
            "ASSISTANT_DATABASE_URL is set, but the PostgreSQL driver is not installed. In the"
            " project's folder, run: pip install '.[postgres]'"
        ) from None
    store = PostgresStore(url)
    try:
        await store.prepare(migrate)
        yield store
    finally:
        await store.close()
