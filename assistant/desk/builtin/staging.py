"""One import at a time prepares the next generation, and clears up after any that died."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial

from assistant.core.pump import LEASE_SECONDS, RENEW_SECONDS
from assistant.desk.builtin import mirror
from assistant.errors import Problem
from assistant.store import Store, Transaction, facts

LEASE = "desk_import"


@dataclass(frozen=True)
class Stage:
    """The right to prepare the next generation, which one import has at a time."""

    store: Store
    token: str | None  # None: a dry run

    async def write(self, work: Callable[[Transaction], object]) -> None:
        def fenced(tx: Transaction) -> None:
            if not self.hold(tx):
                raise Problem("This import stalled and another took over. Run it again.")
            work(tx)

        if self.token:
            await self.store.write(fenced)
            await asyncio.sleep(mirror.PAUSE_SECONDS)

    def hold(self, tx: Transaction, *, take: bool = False) -> bool:
        tx.lock("desk")
        holder, _, until = (facts.get(tx, LEASE) or " 0").partition(" ")
        if is_ours := holder == self.token or (take and float(until) < tx.now):
            facts.put(tx, LEASE, f"{self.token} {tx.now + LEASE_SECONDS}")
        return is_ours

    async def keep(self) -> None:
        while True:
            await asyncio.sleep(RENEW_SECONDS)
            await self.store.insist(self.hold)

    async def tidy(self) -> None:
        """Deletes what no reader sees, and undoes the marks of an import that did not finish."""
        unseen, marked = await self.store.read(_leftovers)
        for numbers in mirror.in_batches(unseen):
            await self.write(partial(mirror.delete, numbers=numbers))
        for numbers in mirror.in_batches(marked):
            await self.write(partial(mirror.retire, numbers=numbers, undo=True))


@asynccontextmanager
async def staging(
    store: Store, on_wait: Callable[[], object] = lambda: None, dry_run: bool = False
) -> AsyncIterator[Stage]:
    stage = Stage(store, None if dry_run else secrets.token_hex(8))
    if dry_run:
        yield stage
        return
    while not await store.write(stage.hold, take=True):
        on_wait()
        await asyncio.sleep(0.1)
    keeping = asyncio.create_task(stage.keep())
    try:
        await stage.tidy()
        yield stage
    finally:
        keeping.cancel()  # from here on each write renews the lease
        with suppress(Problem):  # whatever is left, the next import tidies
            await stage.tidy()
            await stage.write(lambda tx: facts.remove(tx, LEASE))


def _leftovers(tx: Transaction) -> tuple[list[int], list[int]]:
    visible = mirror.visible(tx)
    unseen = tx.rows(f"SELECT number FROM requests AS r WHERE NOT ({visible})")
    marked = tx.rows(f"SELECT number FROM requests AS r WHERE died IS NOT NULL AND {visible}")
    return [row[0] for row in unseen], [row[0] for row in marked]
