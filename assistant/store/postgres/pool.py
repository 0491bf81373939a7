"""Threads that run transactions, each on a connection that is opened when it is needed."""

import asyncio
import math
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import psycopg
from psycopg import errors

from assistant.store.postgres.connection import Connection, PostgresTransaction
from assistant.store.transaction import Unavailable

# Classes of SQLSTATE: connection, resources, shutdown or cancel, and the server's disk.
OUTAGES = ("08", "53", "57", "58")
CONFLICTS = (errors.DeadlockDetected, errors.LockNotAvailable, errors.SerializationFailure)


@dataclass(frozen=True)
class Mode:
    """How long a transaction may take, in seconds. The server ends it past any limit but 0."""

    isolation: str
    statement: float  # also how long we wait for any answer
    lock: float
    idle: float  # between statements: this is what ends a frozen node's transaction
    may_scan: bool = False

    @cached_property
    def begin(self) -> str:
        # All local to the transaction, since one connection serves several modes.
        settings = {
            "statement_timeout": f"'{self.statement}s'",
            "lock_timeout": f"'{self.lock}s'",
            "idle_in_transaction_session_timeout": f"'{self.idle}s'",
            "tcp_user_timeout": f"'{self.idle}s'",  # for a node that freezes amid a long result
            "synchronous_commit": "replace(current_setting('synchronous_commit'), 'off', 'on')",
            "jit": "'off'",
            # A plan that scans a table while it is small would be kept as the table grows.
            "enable_seqscan": "'on'" if self.may_scan else "'off'",
        }
        return (
            f"BEGIN ISOLATION LEVEL {self.isolation}; SELECT date_part('epoch', clock_timestamp())"
            + "".join(f", set_config('{name}', {value}, true)" for name, value in settings.items())
        )


@dataclass
class Call:
    """One transaction, as its thread and the event loop both see it."""

    mode: Mode
    work: Callable[[PostgresTransaction], Any]
    heard_at: float = field(default_factory=time.monotonic)
    started: bool = False
    abandoned: bool = False
    connection: Connection | None = None

    def answered(self) -> None:
        self.heard_at = time.monotonic()


class Pool:
    """psycopg's own pool backs off for ever longer, where this one resumes with the database."""

    def __init__(self, connect: Callable[[], Connection], size: int) -> None:
        self._connect = connect
        self._threads = ThreadPoolExecutor(size, "postgres")
        self._idle: list[Connection] = []
        self._calls: set[asyncio.Task[Any]] = set()
        self._worked_at = -math.inf

    async def run[T](self, mode: Mode, work: Callable[[PostgresTransaction], T]) -> T:
        """`work` ends its own transaction. Once begun, it runs on if the caller is cancelled."""
        call = Call(mode, work)
        task = asyncio.create_task(self._watch(call))
        self._calls.add(task)
        task.add_done_callback(self._forget)
        try:
            result: T = await asyncio.shield(task)
        except asyncio.CancelledError:
            # Or a burst of events that have had their 503 would keep leases from being renewed.
            call.abandoned = call.abandoned or not call.started
            raise
        return result

    async def close(self) -> None:
        await asyncio.gather(*self._calls, return_exceptions=True)
        await asyncio.to_thread(self._threads.shutdown)
        while self._idle:
            self._idle.pop().close()

    def _forget(self, task: asyncio.Task[Any]) -> None:
        self._calls.discard(task)
        if not task.cancelled():
            task.exception()  # its caller may be gone, and asyncio would log it as a fault

    async def _watch(self, call: Call) -> Any:
        """A database that is frozen or cut off sends no error, so its silence must become one."""
        future = asyncio.get_running_loop().run_in_executor(self._threads, self._transact, call)
        while call.mode.statement and not future.done():
            # Waiting in a queue that moves is no outage.
            since = call.heard_at if call.started else max(call.heard_at, self._worked_at)
            if (left := since + call.mode.statement - time.monotonic()) <= 0:
                call.abandoned = True
                future.cancel()
                if connection := call.connection:
                    connection.hang_up()
                raise Unavailable(f"PostgreSQL gave no answer in {call.mode.statement} seconds.")
            await asyncio.wait([future], timeout=left)
        return await future

    def _transact(self, call: Call) -> Any:
        call.heard_at, call.started = max(call.heard_at, self._worked_at), True
        give_up_at = call.heard_at + (call.mode.statement or math.inf)
        violations = 0
        while True:
            try:
                return self._try(call)
            except CONFLICTS:  # rolled back, so it can run again
                if time.monotonic() + call.mode.lock / 2 > give_up_at:
                    raise Unavailable("Another process keeps rows in PostgreSQL locked.") from None
            except psycopg.IntegrityError:
                # If another node wrote between our check and our write, the next run sees its row.
                if (violations := violations + 1) == 3:
                    raise

    def _try(self, call: Call) -> Any:
        try:
            result = call.work(self._begin(call))
            self._worked_at = time.monotonic()
            return result
        except psycopg.Error as error:
            connection = call.connection
            if connection and not connection.database.closed:
                if not _is_outage(error, call.mode):
                    raise
                connection.close()  # the next one may reach a new primary
            raise Unavailable(f"Can't use PostgreSQL: {reason_of(error)}.") from None
        finally:
            self._put_back(call)

    def _begin(self, call: Call) -> PostgresTransaction:
        while not call.abandoned:
            try:
                call.connection, fresh = self._idle.pop(), False
            except IndexError:
                call.connection, fresh = self._connect(), True
            try:
                if not call.abandoned:
                    return PostgresTransaction(call.connection, call.mode.begin, call.answered)
            except psycopg.Error:
                if fresh:
                    raise
                call.connection.close()  # it died while idle, as in a restart of the database
            self._put_back(call)
        raise Unavailable

    def _put_back(self, call: Call) -> None:
        connection, call.connection = call.connection, None
        if connection:
            connection.roll_back()
            if connection.idle and not call.abandoned:
                self._idle.append(connection)
            else:
                connection.close()


def reason_of(error: psycopg.Error) -> str:
    return (error.diag.message_primary or str(error).partition("\n")[0]).rstrip(".")


def _is_outage(error: psycopg.Error, mode: Mode) -> bool:
    if isinstance(error, errors.ReadOnlySqlTransaction):  # the primary has become a standby
        return "READ ONLY" not in mode.isolation
    return (error.sqlstate or "").startswith(OUTAGES)
