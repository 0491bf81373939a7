"""Claims rows under a lease and runs a task for each. Workers, couriers and duties are pumps."""

import asyncio
import contextlib
import logging
import math
import secrets
import time
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from typing import ClassVar, Protocol

from assistant.store import Store, Transaction, Unavailable, marks

log = logging.getLogger(__name__)

LEASE_SECONDS = 6.0
RENEW_SECONDS = 1.0
POLL_SECONDS = 0.5  # the safety net: work from this process or from PostgreSQL wakes the pump
REVOKED = "revoked"  # the topic for "some lease was taken away"


class Leased(Protocol):
    @property
    def id(self) -> int: ...
    @property
    def lease(self) -> str: ...


def new_lease() -> str:
    return secrets.token_hex(8)


class Pump[Item: Leased](ABC):
    """Only leases with a live task are renewed, so whatever is dropped anywhere comes back."""

    table: ClassVar[str]

    def __init__(self, store: Store, topic: str, concurrency: int) -> None:
        self.store = store
        self.topic = topic
        self.draining = False
        self._concurrency = concurrency
        self._running: dict[asyncio.Task[None], Item] = {}
        self._wake = asyncio.Event()
        self._renew_at = 0.0
        self._renewed_at = self._back_at = -math.inf
        self._unsure: list[Item] = []  # claimed in a commit whose outcome was lost

    @abstractmethod
    def claim(self, tx: Transaction, limit: int) -> Sequence[Item]: ...

    @abstractmethod
    def recover(self, tx: Transaction, before: float) -> None:
        """Takes back the rows whose lease ends before that time."""

    @abstractmethod
    async def handle(self, item: Item) -> None: ...

    async def run(self) -> None:
        """Returns once drained. Cancelling it drops the running tasks, as a crash would."""
        with (
            self.store.listening(self.topic, self._wake.set),
            self.store.listening(REVOKED, self._check_leases),
        ):
            try:
                while await self._tick():
                    timer = asyncio.get_running_loop().call_later(POLL_SECONDS, self._wake.set)
                    await self._wake.wait()
                    timer.cancel()
            finally:
                for task in self._running:
                    task.cancel()
                await asyncio.gather(*self._running, return_exceptions=True)

    def drain(self) -> None:
        self.draining = True
        self._wake.set()

    @property
    def free_slots(self) -> int:
        return self._concurrency - len(self._running)

    def room(self) -> int:
        return 0 if self.draining else self.free_slots

    async def _tick(self) -> bool:
        self._wake.clear()
        with contextlib.suppress(Unavailable):  # /healthz tells; the next tick tries again
            if self._unsure or time.monotonic() >= self._renew_at:
                self._renew_at = time.monotonic() + RENEW_SECONDS
                await self._keep_leases()
            if room := self.room():
                await self._fill(room)
        return bool(self._running) or not self.draining

    async def _fill(self, room: int) -> None:
        claims: list[Sequence[Item]] = []
        try:
            await self.store.write(lambda tx: claims.append(self.claim(tx, room)))
        except Unavailable:
            self._unsure = [item for claim in claims for item in claim]
            raise
        self._start(claims[-1])

    def _start(self, items: Iterable[Item]) -> None:
        for item in items:
            task = asyncio.create_task(self.handle(item))
            task.add_done_callback(self._forget)
            self._running[task] = item

    async def _keep_leases(self) -> None:
        running = dict(self._running)
        held = await self.store.write(self._renew, [*running.values(), *self._unsure])
        if time.monotonic() - self._renewed_at > LEASE_SECONDS / 2:
            self._back_at = time.monotonic()
        self._renewed_at = time.monotonic()
        self._start(item for item in self._unsure if (item.id, item.lease) in held)
        self._unsure = []
        for task, item in running.items():
            if (item.id, item.lease) not in held:
                task.cancel()

    def _renew(self, tx: Transaction, items: Collection[Item]) -> set[tuple[int, str]]:
        leases = {item.lease for item in items}
        rows = tx.rows(
            f"UPDATE {self.table} SET lease_until = ?"
            f" WHERE id IN ({marks(items)}) AND lease IN ({marks(leases)}) RETURNING id, lease",
            tx.now + LEASE_SECONDS,
            *(item.id for item in items),
            *leases,
        )
        if not (self.store.shared and self._just_back):
            self.recover(tx, tx.now)
        return {(row[0], row[1]) for row in rows}

    @property
    def _just_back(self) -> bool:
        """An outage ends every node's leases. Those that live get some time to renew theirs."""
        now, half = time.monotonic(), LEASE_SECONDS / 2
        return now - self._renewed_at > half or now - self._back_at < half

    def _check_leases(self) -> None:
        self._renew_at = 0.0
        self._wake.set()

    def _forget(self, task: asyncio.Task[None]) -> None:
        item = self._running.pop(task)
        self._wake.set()
        if not task.cancelled() and (error := task.exception()):
            log.error("task dropped", exc_info=error, extra={"table": self.table, "id": item.id})
