"""How each source stands: when it was last read, how much of it, and what went wrong."""

from dataclasses import dataclass

from assistant.store import Transaction

REFRESH_SECONDS = 300
STALE_SECONDS = 3 * REFRESH_SECONDS


@dataclass(frozen=True)
class SourceState:
    name: str
    is_live: bool  # a service that is refreshed, and not an imported file
    succeeded_at: float | None
    stale: bool
    error: str  # why it is stale
    coverage: str  # what has been read so far, if that is not all
    has_more: bool  # whether a sync is part-way


def sources(tx: Transaction) -> list[SourceState]:
    rows = tx.rows(
        "SELECT name, is_live, succeeded_at, error, coverage, has_more"
        " FROM request_sources ORDER BY name"
    )
    states = []
    for name, is_live, at, error, coverage, has_more in rows:
        if is_live and not error and at and tx.now - at > STALE_SECONDS:
            error = "no refresh has read it lately"
        states.append(
            SourceState(name, bool(is_live), at, bool(error), error, coverage, bool(has_more))
        )
    return states


def register(tx: Transaction, name: str, *, is_live: bool) -> None:
    tx.execute(
        "INSERT INTO request_sources (name, is_live, coverage) VALUES (?, ?, ?)"
        " ON CONFLICT (name) DO NOTHING",
        *(name, int(is_live), "nothing yet" if is_live else ""),
    )


def succeed(tx: Transaction, name: str, coverage: str = "", *, has_more: bool = False) -> None:
    tx.execute(
        "UPDATE request_sources SET succeeded_at = ?, error = '', retry_at = 0, coverage = ?,"
        " has_more = ? WHERE name = ?",
        *(tx.now, coverage, int(has_more), name),
    )


def fail(tx: Transaction, name: str, error: str, retry_after: float | None = None) -> None:
    sql = "UPDATE request_sources SET error = ?, retry_at = ?, has_more = 0 WHERE name = ?"
    tx.execute(sql, error, tx.now + (retry_after or 0), name)


def must_wait(tx: Transaction, name: str) -> bool:
    """Whether the source has asked not to be called yet."""
    sql = "SELECT 1 FROM request_sources WHERE name = ? AND retry_at > ?"
    return bool(tx.value(sql, name, tx.now))


def reset(tx: Transaction, name: str) -> None:
    """Stops a running sync, and has the next one start from the beginning."""
    sql = "UPDATE request_sources SET step = step + 1, bookmark = NULL WHERE name = ?"
    tx.execute(sql, name)


def remove(tx: Transaction, name: str) -> None:
    tx.execute("DELETE FROM request_sources WHERE name = ?", name)
