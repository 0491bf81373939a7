"""The ledger. Each paid call reserves its worst case first, so caps hold under concurrency."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from assistant.core import decisions
from assistant.core.attempt import Fail, Wait, Why
from assistant.core.inbox import Job
from assistant.core.times import DAY
from assistant.store import Transaction, facts

HALT = "billing_halt"
PATIENCE = 15 * 60


@dataclass(frozen=True)
class Cap:
    """A limit on what is spent under one name in a UTC day."""

    name: str
    usd: float


@dataclass(frozen=True)
class Usage:
    input_tokens: int = 0  # without the cached ones
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0

    @property
    def prompt_tokens(self) -> int:
        return self.input_tokens + self.cache_read_tokens + self.cache_write_tokens

    @property
    def total_tokens(self) -> int:
        return self.prompt_tokens + self.output_tokens


@dataclass(frozen=True)
class Reservation:
    call_id: int
    usd: float
    day: int
    caps: Sequence[Cap]


def reserve(
    tx: Transaction, job: Job, model: str, usd: float, job_usd: float, caps: Sequence[Cap]
) -> Reservation | Fail | Wait:
    """A refusal is returned and not raised, so that the rest of the transaction stands."""
    tx.lock("spend")
    day = int(tx.now // DAY)
    if halted_since(tx):
        return Fail(Why.BILLING_HALT)
    if spent_on(tx, job.id) + usd > job_usd:
        return Fail(Why.JOB_BUDGET)
    for cap in caps:
        over = spent_today(tx, cap.name) + usd - cap.usd
        if over <= 0:
            continue
        if over < in_flight(tx, cap.name):  # running calls will give most of theirs back
            return Wait(Why.DAILY_BUDGET, PATIENCE)
        return Fail(Why.DAILY_BUDGET, room_at=(day + 1) * DAY if usd <= cap.usd else None)
    call_id = tx.value(
        "INSERT INTO calls (job_id, model, state, usd, caps, created_at)"
        " VALUES (?, ?, 'reserved', ?, ?, ?) RETURNING id",
        *(job.id, model, usd, json.dumps([cap.name for cap in caps]), tx.now),
    )
    reservation = Reservation(call_id, usd, day, caps)
    _add(tx, reservation, usd)
    return reservation


def bill(tx: Transaction, reservation: Reservation, usage: Usage, usd: float) -> None:
    _add(tx, reservation, usd - reservation.usd)
    tx.execute(
        "UPDATE calls SET state = 'billed', usd = ?, ended_at = ?, input_tokens = ?,"
        " output_tokens = ?, cache_read_tokens = ?, cache_write_tokens = ? WHERE id = ?",
        *(usd, tx.now, usage.input_tokens, usage.output_tokens),
        *(usage.cache_read_tokens, usage.cache_write_tokens, reservation.call_id),
    )


def refund(tx: Transaction, reservation: Reservation, reason: str) -> None:
    """The call provably was not billed."""
    _add(tx, reservation, -reservation.usd)
    sql = "UPDATE calls SET state = 'unbilled', usd = 0, reason = ?, ended_at = ? WHERE id = ?"
    tx.execute(sql, str(reason), tx.now, reservation.call_id)


def abandon(tx: Transaction, job_id: int, reason: str = Why.INTERRUPTED) -> None:
    """Calls whose result is lost count as spent, at their worst case."""
    tx.execute(
        "UPDATE calls SET state = 'unknown', reason = ?, ended_at = ?"
        " WHERE job_id = ? AND state = 'reserved'",
        *(str(reason), tx.now, job_id),
    )


def spent_on(tx: Transaction, job_id: int) -> float:
    return tx.value("SELECT sum(usd) FROM calls WHERE job_id = ?", job_id) or 0.0


def spent_today(tx: Transaction, cap: str) -> float:
    return (
        tx.value("SELECT usd FROM spend WHERE cap = ? AND day = ?", cap, int(tx.now // DAY)) or 0.0
    )


def chosen_model(tx: Transaction, job_id: int) -> str | None:
    """The model that an earlier attempt at the job may have paid."""
    sql = (
        "SELECT model FROM calls WHERE job_id = ? AND state <> 'unbilled' ORDER BY id DESC LIMIT 1"
    )
    model: str | None = tx.value(sql, job_id)
    return model


def halt(tx: Transaction) -> None:
    facts.put(tx, HALT, str(halted_since(tx) or tx.now))


def halted_since(tx: Transaction) -> float | None:
    since = facts.get(tx, HALT)
    return float(since) if since else None


def resume(tx: Transaction, operator: str) -> bool:
    """False if nothing was halted."""
    if halted := facts.remove(tx, HALT):
        decisions.record(tx, "billing halt", "resume", operator)
    return halted


def in_flight(tx: Transaction, cap: str) -> float:
    calls = tx.rows(
        "SELECT usd, caps FROM calls WHERE state = 'reserved'"
        " AND job_id IN (SELECT id FROM jobs WHERE lease IS NOT NULL)"
    )
    return float(sum(usd for usd, caps in calls if cap in json.loads(caps)))


def _add(tx: Transaction, reservation: Reservation, usd: float) -> None:
    tx.lock("spend")
    for cap in reservation.caps:
        tx.execute(
            "INSERT INTO spend (cap, day, usd, cap_usd) VALUES (?, ?, ?, ?) ON CONFLICT (cap, day)"
            " DO UPDATE SET usd = spend.usd + excluded.usd, cap_usd = excluded.cap_usd",
            *(cap.name, reservation.day, usd, cap.usd),
        )
