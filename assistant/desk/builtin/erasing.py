"""Erases one request for good. Only its id stays, to keep refreshes from bringing it back."""

import asyncio
from dataclasses import dataclass

from assistant.desk.builtin import ids, mirror, search
from assistant.store import Store, Transaction


@dataclass(frozen=True)
class Erased:
    item_id: str
    drafts: int  # versions


def erase(tx: Transaction, given: str) -> Erased:
    """Takes the id or the source's own. `scrub` must follow."""
    tx.lock("desk")
    item_id = ids.resolve_one(tx, given)
    rows = tx.rows("SELECT number FROM requests WHERE item_id = ?", item_id)
    mirror.delete(tx, [row[0] for row in rows])
    tx.execute("UPDATE request_ids SET is_erased = 1 WHERE item_id = ?", item_id)
    return Erased(item_id, tx.execute("DELETE FROM drafts WHERE item_id = ?", item_id))


async def scrub(store: Store) -> None:
    """Rewrites the search index without the words of whatever has been removed."""
    while await store.write(lambda tx: search.index(tx).scrub(tx)):  # noqa: ASYNC110
        await asyncio.sleep(mirror.PAUSE_SECONDS)
