"""Whole tables in and out, with COPY."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import psycopg

from assistant.store.postgres.connection import PostgresTransaction
from assistant.store.postgres.dialect import storable
from assistant.store.transaction import StoreError


def load(
    tx: PostgresTransaction, table: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]
) -> Iterator[Sequence[Any]]:
    """Gives each row as it is sent. New ids will go on after the highest of these."""
    try:
        with tx.cursor.copy(f"COPY {table} ({', '.join(columns)}) FROM STDIN") as copy:
            for row in rows:
                copy.write_row(stored := [*map(storable, row)])
                yield stored
    except (psycopg.IntegrityError, psycopg.errors.ProgramLimitExceeded) as error:
        reason = error.diag.message_primary
        raise StoreError(f"PostgreSQL refuses a row of {table}: {reason}.") from None
    for column in columns:
        if sequence := tx.value("SELECT pg_get_serial_sequence(?, ?)", table, column):
            tx.execute(f"SELECT setval(?, max({column})) FROM {table}", sequence)


def unload(tx: PostgresTransaction, table: str, columns: Sequence[str]) -> Iterator[Sequence[Any]]:
    listed = ", ".join(columns)
    tx.execute(f"SELECT {listed} FROM {table} LIMIT 0")
    types = [column.type_code for column in tx.cursor.description or ()]
    with tx.cursor.copy(f"COPY {table} ({listed}) TO STDOUT (FORMAT binary)") as copy:
        copy.set_types(types)
        yield from copy.rows()
