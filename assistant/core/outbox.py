"""Replies on their way out: first in, first out in each lane.

    ready ──▶ delivering ──▶ done
      │  ▲       │ │ └─────▶ failed
      │  └───────┘ └───────▶ unknown ──▶ done | dismissed | resent
      └──▶ withheld

Nothing leads from `unknown` back to `ready`.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from assistant.core.inbox import Job
from assistant.core.pump import LEASE_SECONDS, new_lease
from assistant.core.text import clean, digest
from assistant.store import Row, Transaction, marks


class State(StrEnum):
    READY = "ready"
    DELIVERING = "delivering"
    DONE = "done"
    FAILED = "failed"
    WITHHELD = "withheld"
    UNKNOWN = "unknown"
    DISMISSED = "dismissed"
    RESENT = "resent"


@dataclass(frozen=True)
class Delivery:
    id: int
    job_id: int
    part: str
    resend: int
    resend_of: int | None
    marker: str  # travels with the post; finding it on the far side proves `done`
    destination: str
    lane: str
    state: State
    reason: str
    evidence: str  # what the last look for the marker showed
    reference: str  # the far side's id for the post
    tries: int
    looks: int
    lease: str
    lease_until: float | None
    not_before: float | None
    held_since: float | None
    created_at: float
    updated_at: float
    address: Mapping[str, str]  # the destination's own; "link" is shown to operators
    text: str

    @classmethod
    def from_row(cls, row: Row) -> Delivery:
        parsed = {"state": State(row["state"]), "address": json.loads(row["address"])}
        return cls(**{**row, **parsed, "lease": row["lease"] or ""})


def topic(destination: str) -> str:
    return f"deliveries:{destination}"


def marker(job_key: str, part: str, resend: int = 0) -> str:
    """Made from no row id, so it still holds after a restore."""
    return digest(job_key, part, resend)[:32]


def enqueue(
    tx: Transaction, job: Job, destination: str, address: Mapping[str, str], text: str, part: str
) -> bool:
    """Queues one part of a job's reply. False if the job has a part of that name already."""
    tx.notify(topic(destination))
    return tx.changed(
        "INSERT INTO deliveries (job_id, part, marker, destination, lane, address, text, state,"
        " not_before, created_at, updated_at) VALUES (?, ?, ?, ?, ?, ?, ?, 'ready', ?, ?, ?)"
        " ON CONFLICT (job_id, part, resend) DO NOTHING",
        *(job.id, part, marker(job.key, part), destination, job.lane),
        *(json.dumps(address), clean(text), tx.now, tx.now, tx.now),
    )


def withdraw(tx: Transaction, job_id: int, reason: str) -> int:
    """Drops the job's replies that have not left, as when its question is deleted."""
    return tx.execute(
        "UPDATE deliveries SET state = 'dismissed', reason = ?, not_before = NULL, lease = NULL,"
        " updated_at = ? WHERE job_id = ? AND state = 'ready'",
        *(reason, tx.now, job_id),
    )


def claim(
    tx: Transaction, destination: str, limit: int, due_by: float | None = None
) -> list[Delivery]:
    """Leases ready rows that head their lane, and unknown ones that are due for a look."""
    due = tx.rows(
        "SELECT id FROM deliveries AS d"
        " WHERE not_before <= ? AND lease IS NULL AND destination = ?"
        " AND (state = 'unknown' OR NOT EXISTS (SELECT 1 FROM deliveries"
        "   WHERE lane = d.lane AND not_before IS NOT NULL AND state <> 'unknown'"
        "   AND (id < d.id OR lease IS NOT NULL)))"
        f" ORDER BY not_before LIMIT ? {tx.skip_locked}",
        *(due_by or tx.now, destination, limit),
    )
    if not due:
        return []
    rows = tx.rows(
        f"UPDATE deliveries SET lease = ?, lease_until = ? WHERE id IN ({marks(due)}) RETURNING *",
        *(new_lease(), tx.now + LEASE_SECONDS),
        *(row[0] for row in due),
    )
    return [Delivery.from_row(row) for row in rows]


def begin_sending(tx: Transaction, delivery: Delivery) -> bool:
    # Committed before the request leaves: after a crash this row is the only trace of it.
    return tx.changed(
        "UPDATE deliveries SET state = 'delivering', tries = tries + 1, held_since = NULL,"
        " updated_at = ?, lease_until = ? WHERE id = ? AND lease = ? AND state = 'ready'",
        *(tx.now, tx.now + LEASE_SECONDS, delivery.id, delivery.lease),
    )


def release(
    tx: Transaction, /, delivery: Delivery, state: State, due_in: float | None, **columns: object
) -> None:
    """Records what the lease's holder found, unless the lease has been lost meanwhile."""
    assignments = "".join(f", {column} = ?" for column in columns)
    tx.execute(
        "UPDATE deliveries SET lease = NULL, state = ?, not_before = ?, updated_at = ?"
        f"{assignments} WHERE id = ? AND lease = ?",
        *(state.value, None if due_in is None else tx.now + due_in, tx.now),
        *columns.values(),
        *(delivery.id, delivery.lease),
    )


def take_back(tx: Transaction, destination: str, before: float) -> None:
    """Frees rows whose courier is gone. One that was being sent may have gone out."""
    tx.execute(
        "UPDATE deliveries SET lease = NULL, updated_at = ?,"
        " reason = CASE state WHEN 'delivering' THEN 'interrupted while sending' ELSE reason END,"
        " state = CASE state WHEN 'delivering' THEN 'unknown' ELSE state END"
        " WHERE not_before IS NOT NULL AND lease IS NOT NULL AND destination = ?"
        " AND lease_until < ?",
        *(tx.now, destination, before),
    )
