"""One connection, and the transactions that run on it."""

import contextlib
import os
import socket
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from assistant.store.postgres import dialect
from assistant.store.transaction import Row, StoreError, Transaction

# The URL may override these. A peer that vanished without a word is noticed in about ten seconds.
DEFAULTS: dict[str, Any] = {
    "application_name": "assistant",
    "connect_timeout": 2,
    "keepalives_idle": 4,
    "keepalives_interval": 2,
    "keepalives_count": 3,
    "target_session_attrs": "read-write",  # of several hosts, the primary
}


def address(url: str) -> str:
    try:
        given = conninfo_to_dict(url)
    except psycopg.ProgrammingError:  # its message may quote the password
        given = {}
    # A bare @ or / in a password spills into the host or the database, which errors would quote.
    if not given or any("@" in str(given.get(part)) for part in ("host", "port", "dbname")):
        raise StoreError(
            "ASSISTANT_DATABASE_URL is not a PostgreSQL URL. Write it as"
            " postgresql://USER:PASSWORD@HOST:5432/DATABASE, with any of @ : / % and spaces in"
            " the password percent-encoded."
        )
    return make_conninfo("", **DEFAULTS | given | {"client_encoding": "UTF8"})


class Connection:
    """Used by one thread at a time. Only `hang_up` may be called from another."""

    def __init__(self, address: str, *, writes: bool) -> None:
        # A statement that is not prepared goes out as two messages, and no timeout of the server's
        # ends a client that freezes amid the second, with its locks held.
        self.database = psycopg.Connection.connect(
            address, autocommit=True, prepare_threshold=0 if writes else None
        )
        self.database.adapters.register_loader("numeric", dialect.NumberLoader)
        self.cursor = psycopg.RawCursor(self.database, row_factory=dialect.named_rows)
        # A handle of our own, so that hanging up can never hit a descriptor that was reused.
        self._socket = socket.socket(fileno=os.dup(self.database.fileno()))

    @property
    def idle(self) -> bool:
        return self.database.pgconn.transaction_status == psycopg.pq.TransactionStatus.IDLE

    def roll_back(self) -> None:
        with contextlib.suppress(psycopg.Error):
            self.database.rollback()

    def hang_up(self) -> None:
        """Frees the thread that waits for an answer."""
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self.database.close()
        self._socket.close()


class PostgresTransaction(Transaction):
    dialect = "postgres"
    skip_locked = "FOR UPDATE SKIP LOCKED"

    def __init__(self, connection: Connection, begin: str, answered: Callable[[], None]) -> None:
        """`begin` ends with a query for the clock. `answered` is called after each statement."""
        self.cursor = connection.cursor
        self._answered = answered
        self._locks: set[str] = set()
        self.execute_text(begin)
        self.cursor.nextset()
        super().__init__(self.cursor.fetchall()[0][0])

    def rows(self, sql: str, *values: object) -> Sequence[Row]:
        self.execute(sql, *values)
        return [] if self.cursor.rownumber is None else self.cursor.fetchall()

    def execute(self, sql: str, *values: object) -> int:
        self.cursor.execute(dialect.with_numbers(sql), [*map(dialect.storable, values)])
        self._answered()
        return self.cursor.rowcount

    def execute_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        # Not pipelined: no timeout of the server's ends a client that freezes inside a pipeline.
        for row in rows:
            self.execute(sql, *row)

    def execute_script(self, script: str) -> None:
        self.execute_text(dialect.with_types(script))

    def execute_text(self, statements: str) -> None:
        """Several statements in one round trip."""
        self.cursor.execute(statements, prepare=False)
        self._answered()

    def has_table(self, name: str) -> bool:
        sql = "SELECT 1 FROM pg_tables WHERE schemaname = current_schema() AND tablename = ?"
        return bool(self.value(sql, name))

    def lock(self, name: str) -> None:
        if name not in self._locks:
            self.execute("SELECT pg_advisory_xact_lock(hashtextextended(?, 0))", name)
            self._locks.add(name)
