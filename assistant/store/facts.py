"""Single named values that must outlive the process, such as the billing halt."""

from assistant.store.transaction import Transaction

RESTORED_AT = "restored_at"
PROBE = "health_probe"  # written only to see whether writes work


def get(tx: Transaction, name: str) -> str | None:
    value: str | None = tx.value("SELECT value FROM facts WHERE name = ?", name)
    return value


def put(tx: Transaction, name: str, value: str) -> None:
    tx.execute(
        "INSERT INTO facts (name, value) VALUES (?, ?)"
        " ON CONFLICT (name) DO UPDATE SET value = excluded.value",
        name,
        value,
    )


def remove(tx: Transaction, name: str) -> bool:
    return tx.changed("DELETE FROM facts WHERE name = ?", name)
