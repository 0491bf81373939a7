"""Takes in a file's requests, whole or not at all, while the service goes on writing."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Sequence
from functools import partial

from assistant.desk.builtin import mirror, records, states
from assistant.desk.builtin.comparison import Comparison, Summary
from assistant.desk.builtin.records import Record
from assistant.desk.builtin.staging import staging
from assistant.desk.request import Request
from assistant.errors import Problem
from assistant.store import Store, Transaction

FILES = "file"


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
    comparison = Comparison(source, replace)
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


def _stage(tx: Transaction, source: str, batch: Sequence[Record]) -> None:
    stored = mirror.versions(tx, source, [record.request.key for record in batch], staged=True)
    mirror.retire(tx, [old.number for old in stored.values()])
    mirror.add(tx, source, batch, staged=True)


def _publish(tx: Transaction, source: str) -> None:
    mirror.advance(tx)
    states.register(tx, source, is_live=False)
    states.succeed(tx, source)
