"""Takes in a file's requests, whole or not at all, while the service goes on writing."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from assistant.desk.builtin import ids, mirror, records, states
from assistant.desk.builtin.mirror import Version
from assistant.desk.builtin.records import Record
from assistant.desk.builtin.staging import staging
from assistant.desk.builtin.tallies import DAY
from assistant.desk.request import Request
from assistant.errors import Problem
from assistant.store import Store, Transaction

FILES = "file"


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
    async with staging(store, on_wait, dry_run) as stage:
        async for batch in _read_ahead(records.batches(requests)):
            if changed := comparison.changed(batch, *await store.read(comparison.look_up, batch)):
                await stage.write(partial(_stage, source=source, batch=changed))
        if replace:
            for numbers in mirror.in_batches(await store.read(comparison.absent)):
                await stage.write(partial(mirror.retire, numbers=numbers))
        await stage.write(partial(_publish, source=source))
    return comparison.summary


async def drop_source(store: Store, source: str) -> int:
    """Removes a source and its requests, but not their drafts. Gives the number removed."""
    known = [state.name for state in await store.read(states.sources)]
    if source not in known:
        raise Problem(f"There is no source {source!r}. There are: {', '.join(known) or 'none'}.")
    async with staging(store) as stage:
        await stage.write(partial(states.reset, name=source))
        sql = "SELECT number FROM requests WHERE source = ?"
        doomed = await store.read(lambda tx: [row[0] for row in tx.rows(sql, source)])
        for numbers in mirror.in_batches(doomed):
            await stage.write(partial(mirror.delete, numbers=numbers))
        await stage.write(partial(states.remove, name=source))
    return len(doomed)


async def _read_ahead(batches: Iterator[list[Record]]) -> AsyncIterator[list[Record]]:
    """Prepares the next batch while the database works on this one."""
    read = partial(asyncio.get_running_loop().run_in_executor, None, next, batches, None)
    reading = read()
    try:
        while batch := await reading:
            reading = read()
            yield batch
    finally:
        reading.cancel()


@dataclass
class _Comparison:
    """Decides what each row of the file means for the desk."""

    source: str
    replace: bool
    summary: Summary = field(default_factory=Summary)
    _seen: dict[str, tuple[str, float | None]] = field(default_factory=dict)

    def look_up(
        self, tx: Transaction, batch: Sequence[Record]
    ) -> tuple[dict[str, Version], set[str]]:
        keys = [record.request.key for record in batch]
        stored = mirror.versions(tx, self.source, keys)
        for key, record in zip(keys, batch, strict=True):
            if key in stored and key not in self._seen and not self.replace:
                _check_same_request(tx, record.request, stored[key])
        return stored, ids.erased(tx, self.source, keys)

    def changed(
        self, batch: Sequence[Record], stored: dict[str, Version], erased: set[str]
    ) -> list[Record]:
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


def _check_same_request(tx: Transaction, new: Request, old: Version) -> None:
    """Two systems both count from 1, and the one must not overwrite the other."""
    moved = old.created_at and new.created_at and abs(old.created_at - new.created_at) > DAY
    if moved and next(mirror.load(tx, [old.number])).request.title != new.title:
        raise Problem(
            f"The desk already has a request {new.key!r} with another title and creation date, so"
            " this file seems to be from another system. Nothing was imported. Keep both with"
            " --source NAME, or only this file's with --replace."
        )


def _stage(tx: Transaction, source: str, batch: Sequence[Record]) -> None:
    stored = mirror.versions(tx, source, [record.request.key for record in batch])
    mirror.retire(tx, [old.number for old in stored.values()])
    mirror.add(tx, source, batch, staged=True)


def _publish(tx: Transaction, source: str) -> None:
    mirror.advance(tx)
    states.register(tx, source, is_live=False)
    states.succeed(tx, source)
