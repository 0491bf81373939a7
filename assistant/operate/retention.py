"""Removes whole conversations that ended long ago, a few at a time."""

import asyncio
import logging

from assistant.core.times import DAY
from assistant.operate.erasure import erase
from assistant.operate.questions import ALERT
from assistant.store import Store, Transaction, marks

log = logging.getLogger(__name__)

BATCH = 100  # jobs, give or take a conversation
PAUSE_SECONDS = 0.02
SETTLED = ("done", "dismissed", "resent")


async def remove_old(store: Store, days: int) -> int:
    """Gives the number of jobs removed."""
    removed, after = 0, 0
    while step := await store.write(_remove_some, days, after):
        after, removed = step[0], removed + step[1]
        await asyncio.sleep(PAUSE_SECONDS)
    if removed:
        log.info("old conversations removed", extra={"jobs": removed})
    return removed


def _remove_some(tx: Transaction, days: int, after: int) -> tuple[int, int] | None:
    """Gives the last id looked at and the number removed; None once the young jobs begin."""
    cutoff = tx.now - days * DAY
    sql = "SELECT id, lane, created_at FROM jobs WHERE id > ? ORDER BY id LIMIT ?"
    old = [row for row in tx.rows(sql, after, BATCH) if row["created_at"] < cutoff]
    if not old:
        return None
    doomed: list[int] = []
    seen = {ALERT}  # an alert's job is what keeps it from being sent again
    for after, lane, _ in old:  # noqa: B007
        if lane not in seen:
            seen.add(lane)
            doomed += _jobs_if_finished(tx, lane, cutoff)
        if len(doomed) >= BATCH:
            break
    erase(tx, doomed)
    return after, len(doomed)


def _jobs_if_finished(tx: Transaction, lane: str, cutoff: float) -> list[int]:
    jobs = tx.rows("SELECT id, ended_at FROM jobs WHERE lane = ?", lane)
    if any(ended_at is None or ended_at >= cutoff for _, ended_at in jobs):
        return []
    ids = [job[0] for job in jobs]
    among = f"job_id IN ({marks(ids)})"
    deliveries = tx.rows(f"SELECT state, updated_at FROM deliveries WHERE {among}", *ids)
    effects = tx.rows(f"SELECT state FROM effects WHERE {among}", *ids)
    reviews = tx.rows(f"SELECT needs_a_person FROM reviews WHERE {among}", *ids)
    busy = (
        any(state not in SETTLED or at >= cutoff for state, at in deliveries)
        or any(state == "unknown" for (state,) in effects)
        or any(undecided for (undecided,) in reviews)
    )
    return [] if busy else ids
