"""A job with what became of it, its replies included."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from assistant.store import Transaction, marks

ALERT = "alert"  # the kind of an alert's job, and its lane
REVIEW = "review"
RESTORED = "restored"  # the reason of what was unfinished in a backup
ANSWERED_BEFORE = "answered_before_restore"  # as in slack.threads, which is slow to import
NO_QUESTIONS = (ALERT, REVIEW)


class Outcome(StrEnum):
    ANSWERED = "answered"
    UNDELIVERED = "undelivered"  # answered, but no part of the reply is known to have arrived
    FAILED = "failed"
    REFUSED = "refused"
    STOPPED = "stopped"
    OPEN = "open"  # running, waiting, or with a reply whose fate is unknown
    HANDLED = "handled"  # needed no worker, as "help" does not


@dataclass(frozen=True)
class Question:
    id: int
    kind: str
    author: str
    opening: str  # its first words
    state: str
    reason: str
    attempts: int
    created_at: float
    ended_at: float | None
    replies: int
    unsettled: int
    arrived: int
    arrived_at: float | None

    @property
    def outcome(self) -> Outcome:
        if self.ended_at is None or self.unsettled:
            return Outcome.OPEN
        if self.reason == RESTORED:  # every reply arrived, so its answer was found in the thread
            return Outcome.HANDLED if 0 < self.arrived == self.replies else Outcome.FAILED
        if self.state == "aborted":
            return Outcome.HANDLED if self.reason == ANSWERED_BEFORE else Outcome.STOPPED
        if self.state == "failed":
            return Outcome.FAILED if self.attempts else Outcome.REFUSED
        if not self.attempts:
            return Outcome.HANDLED
        return Outcome.UNDELIVERED if self.replies and not self.arrived else Outcome.ANSWERED

    @property
    def seconds(self) -> float | None:
        """From receipt to the reply's arrival."""
        if self.outcome is not Outcome.ANSWERED:
            return None
        return max(0.0, (self.arrived_at or self.ended_at or 0) - self.created_at)


def select(tx: Transaction, ids: str, *values: object) -> list[Question]:
    """The jobs whose ids the query `ids` gives, oldest first."""
    rows = tx.rows(
        "SELECT j.id, j.kind, j.author, substr(j.text, 1, 200), j.state, j.reason, j.attempts,"
        " j.created_at, j.ended_at, count(d.id),"
        " count(CASE WHEN d.state IN ('ready', 'delivering', 'unknown') THEN 1 END),"
        " count(CASE WHEN d.state = 'done' THEN 1 END),"
        # Without a reference a person confirmed it, and that moment is not when it arrived.
        " max(CASE WHEN d.state = 'done' AND d.reference <> '' THEN d.updated_at END)"
        " FROM jobs AS j LEFT JOIN deliveries AS d ON d.job_id = j.id"
        f" WHERE j.id IN ({ids}) GROUP BY j.id ORDER BY j.id",
        *values,
    )
    return [Question(*row) for row in rows]


def latest(tx: Transaction, limit: int, before: int) -> list[Question]:
    ids = "SELECT id FROM jobs WHERE id < ? AND kind NOT IN (?, ?) ORDER BY id DESC LIMIT ?"
    return select(tx, ids, before, *NO_QUESTIONS, limit)[::-1]


def costs(tx: Transaction, ids: Sequence[int]) -> dict[int, float]:
    sql = f"SELECT job_id, sum(usd) FROM calls WHERE job_id IN ({marks(ids)}) GROUP BY job_id"
    return dict.fromkeys(ids, 0.0) | {row[0]: row[1] for row in tx.rows(sql, *ids)}
