"""Who decided what, and when."""

from dataclasses import dataclass

from assistant.errors import Problem
from assistant.store import Transaction


class NotOpen(Problem):
    """There is nothing to decide, or somebody else was first."""


@dataclass(frozen=True)
class Decision:
    subject: str  # such as "delivery 7"
    action: str
    operator: str
    created_at: float


def record(tx: Transaction, subject: str, action: str, operator: str) -> None:
    tx.execute(
        "INSERT INTO decisions (subject, action, operator, created_at) VALUES (?, ?, ?, ?)",
        *(subject, action, operator, tx.now),
    )


def about(tx: Transaction, subject: str) -> list[Decision]:
    sql = (
        "SELECT subject, action, operator, created_at FROM decisions WHERE subject = ? ORDER BY id"
    )
    return [Decision(*row) for row in tx.rows(sql, subject)]
