"""The state of the service in a few figures."""

from dataclasses import dataclass

from assistant.core.outbox import State
from assistant.core.times import DAY
from assistant.operate import tally
from assistant.store import Transaction

WATCH = "watch"  # the duty that every running service performs, so it is also their pulse
WATCH_SECONDS = 10.0
SILENT_SECONDS = 30


@dataclass(frozen=True)
class Queue:
    kind: str
    depth: int
    age: float  # of its oldest job, in seconds


@dataclass(frozen=True)
class Spend:
    cap: str
    day: int
    usd: float
    cap_usd: float


@dataclass(frozen=True)
class Glance:
    now: float
    seen_at: float | None  # when a service last showed that it runs
    queues: list[Queue]
    unsent: int  # replies on their way
    spend: list[Spend]  # today's

    @property
    def running(self) -> bool:
        return self.seen_at is not None and self.now - self.seen_at < SILENT_SECONDS


def take(tx: Transaction) -> Glance:
    due = tx.value("SELECT not_before FROM duties WHERE name = ?", WATCH)
    queues = tx.rows(
        "SELECT kind, count(*), min(created_at) FROM jobs WHERE ended_at IS NULL"
        " GROUP BY kind ORDER BY kind"
    )
    return Glance(
        tx.now,
        due - WATCH_SECONDS if due else None,
        [Queue(kind, depth, max(0.0, tx.now - oldest)) for kind, depth, oldest in queues],
        count_deliveries(tx, State.READY) + count_deliveries(tx, State.DELIVERING),
        spend_today(tx),
    )


def count_deliveries(tx: Transaction, state: State) -> int:
    if state is State.DONE:  # nearly all of them, so the rest is counted instead
        others = sum(count_deliveries(tx, other) for other in State if other is not state)
        return tally.stored_deliveries(tx) - others
    # The state is spelled out, so that PostgreSQL plans for a rare one.
    return int(tx.value(f"SELECT count(*) FROM deliveries WHERE state = '{state.value}'"))


def spend_since(tx: Transaction, first_day: int) -> list[Spend]:
    sql = "SELECT cap, day, usd, cap_usd FROM spend WHERE day >= ? ORDER BY day, cap"
    return [Spend(*row) for row in tx.rows(sql, first_day)]


def spend_today(tx: Transaction) -> list[Spend]:
    """Every cap that was used in the last 30 days, at zero if not yet today."""
    today = int(tx.now // DAY)
    last = {spend.cap: spend for spend in spend_since(tx, today - 30)}
    return [
        spend if spend.day == today else Spend(cap, today, 0.0, spend.cap_usd)
        for cap, spend in sorted(last.items())
    ]
