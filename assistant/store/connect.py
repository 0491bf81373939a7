"""Opens the configured database, with its schema up to date."""

import os
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from assistant.store.schema import migrate
from assistant.store.sqlite import SQLiteStore
from assistant.store.transaction import Store, StoreError

if TYPE_CHECKING:
    from assistant.store.postgres import PostgresStore

MOVED = "moved-to-postgres"  # the file that `assistant db copy` leaves in the data folder


def open_store(
    data_dir: Path, database_url: str | None = None
) -> AbstractAsyncContextManager[Store]:
    return open_postgres(database_url) if database_url else open_sqlite(data_dir)


@asynccontextmanager
async def open_sqlite(data_dir: Path) -> AsyncIterator[SQLiteStore]:
    if os.path.exists(data_dir / MOVED):  # noqa: ASYNC240, PTH110 (Path.exists can raise)
        raise StoreError(
            f"The database in {data_dir} was copied to PostgreSQL, so using it could send replies"
            " twice. Set ASSISTANT_DATABASE_URL. If no node has ever run on the copy, you can go"
            f" back by deleting {data_dir / MOVED}."
        )
    store = await SQLiteStore.open(data_dir)
    try:
        await store.write(migrate)
        yield store
    finally:
        await store.close()


@asynccontextmanager
async def open_postgres(url: str) -> AsyncIterator[PostgresStore]:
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
