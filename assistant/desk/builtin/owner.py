"""The one account on whose behalf `assistant desk serve` answers."""

import secrets
from dataclasses import dataclass

from assistant.core import decisions
from assistant.store import Transaction


@dataclass(frozen=True)
class Owner:
    account: str
    is_active: bool
    has_right: bool


def get(tx: Transaction) -> Owner | None:
    row = tx.row("SELECT account, is_active, has_right FROM desk_owner")
    return Owner(row[0], bool(row[1]), bool(row[2])) if row else None


def create(tx: Transaction) -> None:
    """Leaves an existing owner as it is, so that no restart undoes a revocation."""
    # Named at random: another desk at the same address must not inherit this one's conversations.
    tx.execute(
        "INSERT INTO desk_owner (slot, account, is_active, has_right) VALUES (1, ?, 1, 1)"
        " ON CONFLICT (slot) DO NOTHING",
        f"owner-{secrets.token_hex(4)}",
    )


def grant(tx: Transaction, operator: str, account: str | None = None) -> None:
    create(tx)
    sql = "UPDATE desk_owner SET is_active = 1, has_right = 1, account = coalesce(?, account)"
    tx.execute(sql, account)
    decisions.record(tx, "desk owner", "grant", operator)


def revoke(tx: Transaction, operator: str, *, deactivate: bool = False) -> None:
    create(tx)
    tx.execute(f"UPDATE desk_owner SET {'is_active' if deactivate else 'has_right'} = 0")
    decisions.record(tx, "desk owner", "deactivate" if deactivate else "revoke", operator)
