"""The little that is stored about a thread beside its jobs: times, and nobody's words."""

from typing import NamedTuple

from assistant.core.times import DAY
from assistant.slack.bot import Bot
from assistant.slack.threads import Thread
from assistant.store import Transaction

KEPT_SECONDS = 7 * DAY


class Activity(NamedTuple):
    asked_at: float = 0
    heard_at: float = 0
    erased_at: float = 0
    desk: str = ""


def of(tx: Transaction, lane: str) -> Activity:
    row = tx.row(
        "SELECT asked_at, heard_at, erased_at, desk FROM slack_threads WHERE lane = ?", lane
    )
    return Activity(*row) if row else Activity()


def note(tx: Transaction, lane: str, column: str, at: float) -> None:
    """Moves one of the thread's times forward."""
    tx.execute(
        f"INSERT INTO slack_threads (lane, {column}) VALUES (?, ?) ON CONFLICT (lane) DO UPDATE"
        f" SET {column} = excluded.{column} WHERE slack_threads.{column} < excluded.{column}",
        *(lane, at),
    )


def note_desk(tx: Transaction, lane: str, desk: str) -> None:
    tx.execute("UPDATE slack_threads SET desk = ? WHERE lane = ?", desk, lane)


def overhear(tx: Transaction, lane: str, at: float) -> None:
    """Like noting `heard_at`, but leaves no trace of a thread that we know nothing of."""
    tx.execute(
        "UPDATE slack_threads SET heard_at = ? WHERE lane = ? AND heard_at < ?", at, lane, at
    )


def recent(tx: Transaction, bot: Bot, channel: str) -> list[str]:
    """The channel's threads in which we were addressed, the latest first."""
    rows = tx.rows(
        "SELECT lane FROM slack_threads WHERE lane > ? AND lane < ? AND asked_at > erased_at"
        " ORDER BY asked_at DESC",
        *(Thread(bot.team, bot.id, channel, edge).lane for edge in ("", "~")),
    )
    return [Thread.from_lane(lane).ts for (lane,) in rows]


def prune(tx: Transaction) -> None:
    sql = "DELETE FROM slack_threads WHERE asked_at < ? AND heard_at < ? AND erased_at < ?"
    tx.execute(sql, *[tx.now - KEPT_SECONDS] * 3)


def erase(tx: Transaction, lane: str) -> None:
    """Goes with deleting a lane's jobs: nothing said until now is answered again."""
    note(tx, lane, "erased_at", tx.now)
