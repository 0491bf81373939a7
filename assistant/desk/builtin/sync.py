"""Mirrors one source, a page at a time, from wherever it had got to."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from assistant.core.effects import Failed, NotSent, wait_of
from assistant.desk.builtin import mirror, records, states
from assistant.desk.builtin.records import Record
from assistant.desk.source import Page, Source
from assistant.errors import Problem
from assistant.store import Row, Store, Transaction, marks

log = logging.getLogger(__name__)

TURN_SECONDS = 240  # then a long sync pauses between pages, so that the other sources stay fresh


class Overtaken(Exception):
    """Another process has gone on with this source, after this one's lease ran out."""


@dataclass
class Sync:
    store: Store
    source: Source
    step: int = 0

    async def run(self) -> bool:
        """True if there is more to read."""
        name = self.source.name
        try:
            return await self._read()
        except Overtaken:
            return False
        except Failed as error:
            failure = error.failure
        except Problem as problem:
            failure = NotSent(str(problem))
        except Exception as error:
            log.exception("source raised", extra={"source": name})
            failure = NotSent(f"unexpected {type(error).__name__}")
        log.warning("source is stale", extra={"source": name, "reason": failure.reason})
        wait = wait_of(failure)
        await self.store.insist(states.fail, name, failure.reason, wait)
        return False

    async def _read(self) -> bool:
        name, deadline = self.source.name, time.monotonic() + TURN_SECONDS
        row = await self.store.write(_begin, name)
        if not row:
            return False
        self.step, cursor, coverage = row["step"], row["bookmark"], ""
        async for page in self.source.pages(cursor):
            await self._store(page)
            coverage = page.coverage
            # A pause where the cursor stands still would start each turn on the same page.
            if page.cursor not in (None, cursor) and time.monotonic() > deadline:
                return True
            cursor = page.cursor or cursor
        await self._write(partial(states.succeed, name=name, coverage=coverage))
        return False

    async def _store(self, page: Page) -> None:
        name = self.source.name
        if page.begins_sweep:
            sql = "UPDATE request_sources SET sweep = sweep + 1 WHERE name = ?"
            await self._write(lambda tx: tx.execute(sql, name))
        batches = records.batches(page.requests)
        while batch := await asyncio.to_thread(next, batches, None):
            await self._write(partial(put, source=name, batch=batch))
        for keys in mirror.in_batches(page.present):
            await self._write(partial(_mark_present, source=name, keys=keys))
        for keys in mirror.in_batches(page.removed):
            await self._write(partial(remove, source=name, keys=keys))
        if page.ends_sweep:
            for numbers in mirror.in_batches(await self.store.read(_absent, name)):
                await self._write(partial(_delete_absent, source=name, numbers=numbers))
        await self._write(partial(_turn_page, source=name, page=page))

    async def _write(self, work: Callable[[Transaction], object]) -> None:
        def fenced(tx: Transaction) -> None:
            tx.lock("desk")
            sql = "UPDATE request_sources SET step = step WHERE name = ? AND step = ?"
            if not tx.changed(sql, self.source.name, self.step):
                raise Overtaken
            work(tx)

        await self.store.write(fenced)
        await asyncio.sleep(mirror.PAUSE_SECONDS)


def _begin(tx: Transaction, source: str) -> Row | None:
    """Fences off any earlier sync. None while the source has asked us to wait."""
    states.register(tx, source, is_live=True)
    if states.must_wait(tx, source):
        return None
    sql = "UPDATE request_sources SET step = step + 1 WHERE name = ? RETURNING step, bookmark"
    return tx.row(sql, source)


def put(tx: Transaction, source: str, batch: Sequence[Record]) -> None:
    """Stores what differs, unless the mirror already has a later state of it."""
    tx.lock("desk")
    latest = {record.request.key: record for record in batch}
    stored = mirror.versions(tx, source, list(latest))
    added = [record for key, record in latest.items() if key not in stored]
    updated = [
        latest[key]
        for key, old in stored.items()
        if (new := latest[key].columns).digest != old.digest
        and (new.updated_at or 0) >= (old.updated_at or 0)
    ]
    _mark_present(tx, source, list(stored))
    mirror.delete(tx, [stored[record.request.key].number for record in updated])
    count = mirror.add(tx, source, added + updated, staged=False, sweep=_sweep(tx, source))
    sql = "UPDATE request_sources SET added = added + ?, updated = updated + ? WHERE name = ?"
    tx.execute(sql, count - len(updated), len(updated), source)


def remove(tx: Transaction, source: str, keys: Sequence[str]) -> None:
    tx.lock("desk")
    _delete(tx, source, [old.number for old in mirror.versions(tx, source, keys).values()])


def _delete(tx: Transaction, source: str, numbers: Sequence[int]) -> None:
    sql = "UPDATE request_sources SET removed = removed + ? WHERE name = ?"
    tx.execute(sql, mirror.delete(tx, numbers), source)


def _sweep(tx: Transaction, source: str) -> int:
    return int(tx.value("SELECT sweep FROM request_sources WHERE name = ?", source) or 0)


def _mark_present(tx: Transaction, source: str, keys: Sequence[str]) -> None:
    tx.execute(
        "UPDATE requests SET sweep = ? WHERE item_id IN"
        f" (SELECT item_id FROM request_ids WHERE source = ? AND key IN ({marks(keys)}))",
        *(_sweep(tx, source), source, *keys),
    )


def _absent(tx: Transaction, source: str, among: Sequence[int] = ()) -> list[int]:
    only = f"AND number IN ({marks(among)})" if among else ""
    sql = f"SELECT number FROM requests WHERE source = ? AND sweep < ? {only}"
    return [row[0] for row in tx.rows(sql, source, _sweep(tx, source), *among)]


def _delete_absent(tx: Transaction, source: str, numbers: Sequence[int]) -> None:
    _delete(tx, source, _absent(tx, source, among=numbers))


def _turn_page(tx: Transaction, source: str, page: Page) -> None:
    states.succeed(tx, source, page.coverage, has_more=True)
    sql = "UPDATE request_sources SET bookmark = coalesce(?, bookmark) WHERE name = ?"
    tx.execute(sql, page.cursor, source)
