"""The limit of questions in 24 hours."""

from dataclasses import dataclass
from typing import Self

from assistant.core.times import DAY
from assistant.settings.slack import PER_PERSON_PER_DAY, SlackSettings
from assistant.store import Transaction


@dataclass(frozen=True)
class Allowance:
    """One person's, or everybody's if the settings give a total."""

    author: str
    limit: int
    shared: bool

    @classmethod
    def of(cls, settings: SlackSettings, author: str) -> Self:
        return cls(author, settings.max_per_day or PER_PERSON_PER_DAY, bool(settings.max_per_day))

    def room_at(self, tx: Transaction) -> float | None:
        """When the admission `limit` places back is a day old. None if there is room now."""
        number, mine, values = self._scope
        then = tx.value(
            f"SELECT created_at FROM slack_admissions WHERE {mine} AND {number} ="
            f" (SELECT max({number}) FROM slack_admissions WHERE {mine}) + 1 - ?",
            *(*values, *values, self.limit),
        )
        return then + DAY if then and then + DAY > tx.now else None

    def left(self, tx: Transaction) -> int:
        _, mine, values = self._scope
        sql = f"SELECT count(*) FROM slack_admissions WHERE {mine} AND created_at > ?"
        return max(0, self.limit - int(tx.value(sql, *values, tx.now - DAY)))

    def use(self, tx: Transaction) -> None:
        tx.execute(
            "INSERT INTO slack_admissions (number, authors_number, author, created_at) VALUES ("
            " 1 + coalesce((SELECT max(number) FROM slack_admissions), 0),"
            " 1 + coalesce((SELECT max(authors_number) FROM slack_admissions WHERE author = ?), 0),"
            " ?, ?)",
            *(self.author, self.author, tx.now),
        )

    @property
    def _scope(self) -> tuple[str, str, tuple[str, ...]]:
        if self.shared:
            return "number", "TRUE", ()
        return "authors_number", "author = ?", (self.author,)


def prune(tx: Transaction) -> None:
    tx.execute(
        "DELETE FROM slack_admissions WHERE number <"
        " (SELECT number FROM slack_admissions WHERE created_at > ? ORDER BY number LIMIT 1)",
        tx.now - DAY,
    )


def fullest(tx: Transaction, settings: SlackSettings) -> tuple[int, int]:
    """Questions used and allowed, for the allowance that is nearest to its limit."""
    authors = settings.allowed_users[:1] if settings.max_per_day else settings.allowed_users
    allowances = [Allowance.of(settings, author) for author in authors]
    return max((one.limit - one.left(tx), one.limit) for one in allowances)
