"""What every driver offers: a transaction is a plain function of a handle."""

import asyncio
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, ClassVar, Concatenate, Protocol

from assistant.errors import Problem


class StoreError(Problem):
    """The store can't be used."""


class Unavailable(StoreError):
    """The database is away, full or locked. A write that raises this may have committed."""


class Row(Protocol):
    """Columns by name or position; it unpacks with `*` and with `**`."""

    def __getitem__(self, column: int | str, /) -> Any: ...
    def __iter__(self) -> Iterator[Any]: ...
    def keys(self) -> Iterable[str]: ...


def marks(values: Sized) -> str:
    """Placeholders for `IN (…)`."""
    return ", ".join("?" * len(values)) or "NULL"


class Transaction(ABC):
    """Runs SQL with `?` placeholders. It can't await, so it is never cancelled halfway."""

    dialect: ClassVar[str]
    # Ends a SELECT that claims rows, so that nodes pass over each other's.
    skip_locked: ClassVar[str] = ""

    def __init__(self, now: float) -> None:
        self.now = now  # the database's clock, in seconds since 1970
        self.topics: set[str] = set()

    @abstractmethod
    def rows(self, sql: str, *values: object) -> Sequence[Row]: ...

    @abstractmethod
    def execute(self, sql: str, *values: object) -> int:
        """Returns the number of rows changed."""

    @abstractmethod
    def execute_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None: ...

    @abstractmethod
    def execute_script(self, script: str) -> None:
        """Runs a migration file, which is written in SQLite's spelling of types."""

    @abstractmethod
    def has_table(self, name: str) -> bool: ...

    @abstractmethod
    def lock(self, name: str) -> None:
        """Keeps other transactions that take this lock waiting until this one ends."""

    def row(self, sql: str, *values: object) -> Row | None:
        rows = self.rows(sql, *values)
        return rows[0] if rows else None

    def value(self, sql: str, *values: object) -> Any:
        """The first column of the first row, or None."""
        rows = self.rows(sql, *values)
        return rows[0][0] if rows else None

    def changed(self, sql: str, *values: object) -> bool:
        return self.execute(sql, *values) > 0

    def notify(self, topic: str) -> None:
        """Wakes the topic's listeners. A write that they then make comes after this one."""
        self.topics.add(topic)


_fence: ContextVar[Callable[[Transaction], None]] = ContextVar("fence", default=lambda tx: None)


class Store(ABC):
    """An open database. Wake-ups may be missed, so every listener also polls."""

    # Whether several `serve` processes may use it at once.
    shared: ClassVar[bool]

    def __init__(self) -> None:
        self.failed_at = float("-inf")  # when a write was last Unavailable, by time.monotonic()
        self._listeners: defaultdict[str, list[Callable[[], None]]] = defaultdict(list)

    @abstractmethod
    async def write[**P, T](
        self, work: Callable[Concatenate[Transaction, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Runs `work` atomically and returns once that is on disk. Keep it short."""

    @abstractmethod
    async def read[**P, T](
        self, work: Callable[Concatenate[Transaction, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Runs `work` on one snapshot, on another thread, without holding writers up."""

    @abstractmethod
    async def close(self) -> None: ...

    async def insist[**P, T](
        self, work: Callable[Concatenate[Transaction, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Writes, waiting out an outage. `work` must be harmless if it has already committed."""
        while True:
            try:
                return await self.write(work, *args, **kwargs)
            except Unavailable:
                await asyncio.sleep(0.25)

    @contextmanager
    def fenced(self, check: Callable[[Transaction], None]) -> Iterator[None]:
        """Each write that this task makes inside the block runs `check` first, which may raise."""
        token = _fence.set(check)
        try:
            yield
        finally:
            _fence.reset(token)

    def _bound[**P, T](
        self, work: Callable[Concatenate[Transaction, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> Callable[[Transaction], T]:
        """The write as a driver runs it."""
        check = _fence.get()

        def run(tx: Transaction) -> T:
            check(tx)
            return work(tx, *args, **kwargs)

        return run

    @contextmanager
    def listening(self, topic: str, wake: Callable[[], None]) -> Iterator[None]:
        self._listeners[topic].append(wake)
        try:
            yield
        finally:
            self._listeners[topic].remove(wake)

    def _announce(self, topics: Iterable[str]) -> None:
        for topic in topics:
            for wake in self._listeners.get(topic, ()):
                wake()
