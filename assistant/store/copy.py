"""Moves a stopped SQLite installation into an empty PostgreSQL, in one verified transaction."""

import hashlib
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

from assistant.store.connect import MOVED, open_postgres, open_sqlite
from assistant.store.locks import sole_service
from assistant.store.sqlite import FILE_NAME
from assistant.store.transaction import StoreError, Transaction, Unavailable
lazy from assistant.store.postgres import bulk
lazy from assistant.store.postgres.connection import PostgresTransaction


@dataclass(frozen=True)
class Table:
    name: str
    columns: list[str]

    def read(self, database: sqlite3.Connection) -> Iterator[Sequence[Any]]:
        return database.execute(f"SELECT {', '.join(self.columns)} FROM {self.name}")


async def copy_to_postgres(
    data_dir: Path, url: str, reindex: Callable[[Transaction], None]
) -> dict[str, int]:
    """Gives each table's number of rows. `reindex` fills the search index, which differs."""
    path, moved = data_dir / FILE_NAME, data_dir / MOVED
    if not path.exists():
        raise StoreError(
            f"There is no SQLite database in {data_dir}. Set ASSISTANT_DATA_DIR to the data folder."
        )

    def move(new: PostgresTransaction) -> dict[str, int]:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as old:
            old.execute("BEGIN")
            tables = _tables(old, new)
            _check_empty(new, tables)
            counts = {table.name: _copy(old, new, table) for table in tables}
        reindex(new)
        new.execute(f"ANALYZE {', '.join(counts)}")
        moved.touch()  # before the commit, so that there is never a moment when both could serve
        return counts

    with sole_service(data_dir):
        await _check_unused(data_dir)
        async with open_postgres(url) as target:
            try:
                return await target.write_patiently(move)
            except sqlite3.Error as error:
                raise StoreError(f"Can't read {path}: {error}. Nothing was copied.") from None
            except Unavailable as error:
                raise StoreError(
                    f"{error} The copy may not have been kept. Delete {moved} if it is there, and"
                    " copy again into a new, empty database."
                ) from None


async def _check_unused(data_dir: Path) -> None:
    """Whatever another program wrote after the copy would be left behind."""
    async with open_sqlite(data_dir):  # also brings the schema up to date
        pass
    if (data_dir / f"{FILE_NAME}-wal").exists():  # the last to close removes it
        raise StoreError(
            f"Another program has {data_dir / FILE_NAME} open, such as `assistant desk serve`."
            " Stop it first. Nothing was copied."
        )


def _tables(old: sqlite3.Connection, new: PostgresTransaction) -> list[Table]:
    """Every plain table, after those that it refers to."""
    sql = (
        "SELECT name FROM pragma_table_list WHERE schema = 'main' AND type = 'table'"
        " AND name NOT LIKE 'sqlite%' AND name <> 'migrations' ORDER BY name"
    )
    names = _column(old, sql)
    if strange := [name for name in names if not new.has_table(name)]:
        raise StoreError(
            f"The SQLite database has tables that are not the assistant's: {', '.join(strange)}."
            " Move them to another file first. Nothing was copied."
        )
    parents = 'SELECT "table" FROM pragma_foreign_key_list(?1) WHERE "table" <> ?1'
    order = TopologicalSorter({name: _column(old, parents, name) for name in names}).static_order()
    return [Table(n, _column(old, "SELECT name FROM pragma_table_info(?)", n)) for n in order]


def _column(database: sqlite3.Connection, sql: str, *values: object) -> list[str]:
    return [name for (name,) in database.execute(sql, values)]


def _check_empty(new: Transaction, tables: Sequence[Table]) -> None:
    names = [table.name for table in tables]
    new.execute(f"LOCK TABLE {', '.join(names)} IN EXCLUSIVE MODE")
    if used := [name for name in names if new.value(f"SELECT 1 FROM {name} LIMIT 1")]:
        raise StoreError(
            f"The PostgreSQL database is not empty: it has rows in {', '.join(used)}. Make a new"
            " one, and start no node on it before the copy. Nothing was copied."
        )


def _copy(old: sqlite3.Connection, new: PostgresTransaction, table: Table) -> int:
    written = _fingerprint(bulk.load(new, table.name, table.columns, table.read(old)))
    if written != _fingerprint(bulk.unload(new, table.name, table.columns)):
        raise StoreError(
            f"The table {table.name} read back from PostgreSQL differs from the one in SQLite."
            " Nothing was copied."
        )
    return written[0]


def _fingerprint(rows: Iterable[Sequence[Any]]) -> tuple[int, int]:
    """The number of rows, and a hash of every value that does not depend on the rows' order."""
    count = total = 0
    for row in rows:
        count += 1
        total += int.from_bytes(hashlib.sha256(repr(tuple(row)).encode()).digest())
    return count, total
