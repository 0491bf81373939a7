"""The record of tool calls that change something: intent first, then steps, then the end."""

from typing import NamedTuple

from assistant.core import decisions
from assistant.core.effects import Policy
from assistant.store import Row, Transaction


class Intent(NamedTuple):
    effect_id: int
    is_replay: bool  # an earlier attempt began this call, and it may have taken effect


def begin(tx: Transaction, job_id: int, key: str, name: str, policy: Policy) -> Intent | None:
    """Records the intent. None if the call must not run again."""
    if earlier := find(tx, job_id, key):
        repeatable = earlier["policy"] == policy == Policy.KEYED
        return Intent(earlier["id"], is_replay=True) if repeatable else None
    effect_id: int = tx.value(
        "INSERT INTO effects (job_id, key, name, policy, state, created_at)"
        " VALUES (?, ?, ?, ?, 'started', ?) RETURNING id",
        *(job_id, key, name, policy.value, tx.now),
    )
    return Intent(effect_id, is_replay=False)


def find(tx: Transaction, job_id: int, key: str) -> Row | None:
    return tx.row("SELECT id, policy FROM effects WHERE job_id = ? AND key = ?", job_id, key)


def finish(tx: Transaction, effect_id: int, state: str) -> None:
    tx.execute("UPDATE effects SET state = ? WHERE id = ?", state, effect_id)


def abandon(tx: Transaction, job_id: int) -> None:
    """The job's attempt is gone. A keyed call is run again, unless the job has ended."""
    tx.execute(
        "UPDATE effects SET state = 'unknown' WHERE job_id = ? AND state = 'started'"
        " AND (policy = 'once' OR (SELECT ended_at FROM jobs WHERE id = job_id) IS NOT NULL)",
        job_id,
    )


def dismiss(tx: Transaction, effect_id: int, operator: str) -> None:
    """An operator has checked what became of an unknown effect."""
    sql = "UPDATE effects SET state = 'dismissed' WHERE id = ? AND state = 'unknown'"
    if not tx.changed(sql, effect_id):
        raise decisions.NotOpen(f"There is no unknown effect {effect_id}.")
    decisions.record(tx, f"effect {effect_id}", "dismiss", operator)


def step_value(tx: Transaction, effect_id: int, name: str) -> str | None:
    sql = "SELECT value FROM steps WHERE effect_id = ? AND name = ?"
    value: str | None = tx.value(sql, effect_id, name)
    return value


def record_step(tx: Transaction, effect_id: int, name: str, value: str) -> None:
    sql = "INSERT INTO steps (effect_id, name, value) VALUES (?, ?, ?)"
    tx.execute(sql, effect_id, name, value)
