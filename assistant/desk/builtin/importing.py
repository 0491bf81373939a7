"""Takes in a file's requests, whole or not at all, while the service goes on writing."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import partial

from assistant.core.pump import LEASE_SECONDS, RENEW_SECONDS
from assistant.desk.builtin import ids, mirror, records, states
from assistant.desk.builtin.mirror import Version
from assistant.desk.builtin.records import Record
from assistant.desk.builtin.sync import PAUSE_SECONDS
from assistant.desk.builtin.tallies import DAY
from assistant.desk.request import Request
from assistant.errors import Problem
from assistant.store import Store, Transaction, facts

FILES = "file"
LEASE = "desk_import"


@dataclass
class Summary:
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    removed: int = 0
    repeated: int = 0  # rows whose id an earlier row had
    erased: int = 0  # rows left out because an operator had erased them


async def import_requests(
    store: Store,
    requests: Iterable[Request],
    source: str = FILES,
    *,
    replace: bool = False,
    dry_run: bool = False,
    on_wait: Callable[[], object] = lambda: None,
) -> Summary:
    """`replace` removes the source's other requests. `on_wait`: another import is running."""
    comparison = _Comparison(source, replace)
    async with _staging(store, on_wait, dry_run) as stage:
        batches = records.batches(requests)
        # Reading the next batch is also the pause in which other processes write.
        while batch := await asyncio.to_thread(next, batches, None):
            changed = await store.read(comparison.changed, batch)
            if changed:
                await stage.write(partial(_stage, source=source, batch=changed))
        if replace:
            for numbers in mirror.in_batches(await store.read(comparison.absent)):
                await stage.write(partial(mirror.retire, numbers=numbers), PAUSE_SECONDS)
        await stage.write(partial(_publish, source=source))
    return comparison.summary


async def drop_source(store: Store, source: str) -> int:
    """Removes a source and its requests, but not their drafts. Gives the number removed."""
    known = [state.name for state in await store.read(states.sources)]
    if source not in known:
        raise Problem(f"There is no source {source!r}. There are: {', '.join(known) or 'none'}.")
    summary = await import_requests(store, (), source, replace=True)
    await store.write(lambda tx: tx.execute("DELETE FROM request_sources WHERE name = ?", source))
    return summary.removed


@dataclass
class _Comparison:
    """Decides what each row of the file means for the desk."""

    source: str
    replace: bool
    summary: Summary = field(default_factory=Summary)
    _seen: dict[str, tuple[str, float | None]] = field(default_factory=dict)

    def changed(self, tx: Transaction, batch: Sequence[Record]) -> list[Record]:
        keys = [record.request.key for record in batch]
        stored, erased = mirror.versions(tx, self.source, keys), ids.erased(tx, self.source, keys)
        changed = {}
        for record in batch:
            key, new = record.request.key, record.columns
            if key in erased:
                self.summary.erased += 1
                continue
            if key in self._seen:
                self.summary.repeated += 1
                if not self._supersedes(record):
                    continue
                changed[key] = record
            elif key not in stored:
                self.summary.added += 1
                changed[key] = record
            elif stored[key].digest == new.digest:
                self.summary.unchanged += 1
            else:
                self._check_same_request(tx, record, stored[key])
                self.summary.updated += 1
                changed[key] = record
            self._seen[key] = (new.digest, new.updated_at)
        return list(changed.values())

    def absent(self, tx: Transaction) -> list[int]:
        rows = tx.rows(
            "SELECT r.number, i.key FROM requests AS r JOIN request_ids AS i USING (item_id)"
            f" WHERE r.source = ? AND r.died IS NULL AND {mirror.visible(tx)}",
            self.source,
        )
        numbers = [row[0] for row in rows if row[1] not in self._seen]
        self.summary.removed = len(numbers)
        return numbers

    def _supersedes(self, record: Record) -> bool:
        (digest, earlier), later = self._seen[record.request.key], record.request.updated_at
        if digest == record.columns.digest:
            return False
        if earlier is None or later is None or earlier == later:
            raise Problem(
                f"Two different rows have the id {record.request.key!r}, and neither was updated"
                " later. Nothing was imported. Remove one, or name the right column with"
                " --map id=COLUMN."
            )
        return later > earlier

    def _check_same_request(self, tx: Transaction, record: Record, old: Version) -> None:
        """Two systems both count from 1, and the one must not overwrite the other."""
        new = record.request
        if self.replace or not (old.created_at and new.created_at):
            return
        if abs(old.created_at - new.created_at) > DAY:
            title = next(mirror.load(tx, [old.number])).request.title
            if title != new.title:
                raise Problem(
                    f"The desk already has a request {new.key!r} with another title and creation"
                    " date, so this file seems to be from another system. Nothing was imported."
                    " Keep both with --source NAME, or only this file's with --replace."
                )


@dataclass(frozen=True)
class _Stage:
    """The right to prepare the next generation, which one import has at a time."""

    store: Store
    token: str | None  # None: a dry run

    async def write(self, work: Callable[[Transaction], object], pause: float = 0) -> None:
        def fenced(tx: Transaction) -> None:
            if not self.hold(tx):
                raise Problem("This import stalled and another took over. Run it again.")
            work(tx)

        if self.token:
            await self.store.write(fenced)
            await asyncio.sleep(pause)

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
            await self.write(partial(mirror.delete, numbers=numbers), PAUSE_SECONDS)
        for numbers in mirror.in_batches(marked):
            await self.write(partial(mirror.retire, numbers=numbers, undo=True), PAUSE_SECONDS)


@asynccontextmanager
async def _staging(
    store: Store, on_wait: Callable[[], object], dry_run: bool
) -> AsyncIterator[_Stage]:
    stage = _Stage(store, None if dry_run else secrets.token_hex(8))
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
        with suppress(Problem):  # whatever is left, the next import tidies
            await stage.tidy()
            await stage.write(lambda tx: facts.remove(tx, LEASE))
        keeping.cancel()


def _stage(tx: Transaction, source: str, batch: Sequence[Record]) -> None:
    stored = mirror.versions(tx, source, [record.request.key for record in batch])
    mirror.retire(tx, [old.number for old in stored.values()])
    mirror.add(tx, source, batch, staged=True)


def _publish(tx: Transaction, source: str) -> None:
    mirror.advance(tx)
    states.register(tx, source, is_live=False)
    states.succeed(tx, source)


def _leftovers(tx: Transaction) -> tuple[list[int], list[int]]:
    visible = mirror.visible(tx)
    unseen = tx.rows(f"SELECT number FROM requests AS r WHERE NOT ({visible})")
    marked = tx.rows(f"SELECT number FROM requests AS r WHERE died IS NOT NULL AND {visible}")
    return [row[0] for row in unseen], [row[0] for row in marked]
