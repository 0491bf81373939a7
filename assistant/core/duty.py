"""Recurring work that runs in one process at a time, such as refreshing the desk."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial

from assistant.core.inbox import LeaseLost
from assistant.core.pump import LEASE_SECONDS, Pump, new_lease
from assistant.store import Store, Transaction

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Run:
    id: int
    lease: str


class Duty(Pump[Run]):
    """`work` must converge when it is run again: a run that is cut short is simply repeated."""

    table = "duties"

    def __init__(
        self, store: Store, name: str, every: float, work: Callable[[], Awaitable[object]]
    ) -> None:
        super().__init__(store, f"duties:{name}", concurrency=1)
        self._name = name
        self._every = every
        self._work = work

    async def request(self) -> None:
        """Has it run soon. If it is running now, it runs once more afterwards."""
        await self.store.write(self._make_due, again=True)

    async def share(self) -> None:
        """Waits for the run in progress, or for a new one. Some process must run the duty."""
        runs = await self.store.write(self._make_due, again=False)
        while await self.store.read(self._runs) == runs:  # noqa: ASYNC110
            await asyncio.sleep(0.05)

    def claim(self, tx: Transaction, limit: int) -> Sequence[Run]:
        self._create(tx)
        rows = tx.rows(
            "UPDATE duties SET lease = ?, lease_until = ?, not_before = ?"
            " WHERE name = ? AND lease IS NULL AND not_before <= ? RETURNING id, lease",
            *(new_lease(), tx.now + LEASE_SECONDS, tx.now + self._every, self._name, tx.now),
        )
        return [Run(*row) for row in rows]

    def recover(self, tx: Transaction, before: float) -> None:
        tx.execute(
            "UPDATE duties SET lease = NULL, not_before = 0"
            " WHERE name = ? AND lease IS NOT NULL AND lease_until < ?",
            *(self._name, before),
        )

    async def handle(self, item: Run) -> None:
        try:
            with self.store.fenced(partial(_still_ours, item)):
                await self._work()
        except LeaseLost:
            return
        except Exception:
            log.exception("duty raised", extra={"duty": self._name})
        sql = "UPDATE duties SET lease = NULL, runs = runs + 1 WHERE id = ? AND lease = ?"
        await self.store.insist(lambda tx: tx.execute(sql, item.id, item.lease))

    def _create(self, tx: Transaction) -> None:
        if self._runs(tx) is None:
            sql = (
                "INSERT INTO duties (name, not_before) VALUES (?, 0) ON CONFLICT (name) DO NOTHING"
            )
            tx.execute(sql, self._name)

    def _make_due(self, tx: Transaction, *, again: bool) -> int | None:
        self._create(tx)
        # Locks the row in either case, so that no run ends before `runs` is read.
        due = "0" if again else "CASE WHEN lease IS NULL THEN 0 ELSE not_before END"
        tx.execute(f"UPDATE duties SET not_before = {due} WHERE name = ?", self._name)
        tx.notify(self.topic)
        return self._runs(tx)

    def _runs(self, tx: Transaction) -> int | None:
        runs: int | None = tx.value("SELECT runs FROM duties WHERE name = ?", self._name)
        return runs


def _still_ours(run: Run, tx: Transaction) -> None:
    sql = "UPDATE duties SET lease_until = ? WHERE id = ? AND lease = ?"
    if not tx.changed(sql, tx.now + LEASE_SECONDS, run.id, run.lease):
        raise LeaseLost
