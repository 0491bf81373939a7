"""Deletes jobs with all that hangs on them. Retention and `forget` share it."""

from collections.abc import Sequence

from assistant.operate import tally
from assistant.store import Transaction, marks


def erase(tx: Transaction, job_ids: Sequence[int]) -> None:
    among = f"IN ({marks(job_ids)})"
    deliveries, effects = (
        [row[0] for row in tx.rows(f"SELECT id FROM {table} WHERE job_id {among}", *job_ids)]
        for table in ("deliveries", "effects")
    )
    tx.execute(f"DELETE FROM jobs WHERE id {among}", *job_ids)
    tally.discount(tx, deliveries)
    # Decisions stay on record, but must not pass to a new row that gets one of these ids.
    for name, ids in (("delivery", deliveries), ("effect", effects), ("review", job_ids)):
        tx.execute(
            "UPDATE decisions SET subject = subject || ' (erased)'"
            f" WHERE subject IN ({marks(ids)})",
            *(f"{name} {each}" for each in ids),
        )
