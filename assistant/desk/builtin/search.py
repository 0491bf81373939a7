"""The text index, which is all that differs between the two databases."""

from collections.abc import Sequence
from typing import Protocol

from assistant.desk.builtin import bulk
from assistant.desk.builtin.words import Phrase
from assistant.store import Transaction, marks


class Index(Protocol):
    joined: str  # the index joined to `requests AS r`, where it matches the one bound query
    number: str  # the index's own column for requests.number
    rank: str  # the lowest is the best

    def query(self, needed: Sequence[Sequence[Phrase]]) -> str:
        """Matches a request that has some phrase from each of the groups."""

    def add(self, tx: Transaction, rows: Sequence[tuple[int, str, str]]) -> None:
        """Takes each request's number, its title's words and its other words."""

    def remove(self, tx: Transaction, numbers: Sequence[int]) -> None: ...

    def scrub(self, tx: Transaction) -> bool:
        """Takes one short step to drop the traces of removed text. False once there are none."""


class SQLiteIndex:
    joined = (
        "request_search CROSS JOIN requests AS r"
        " WHERE request_search MATCH ? AND r.number = request_search.rowid"
    )
    number = "request_search.rowid"
    rank = "bm25(request_search, 5, 1)"

    def query(self, needed: Sequence[Sequence[Phrase]]) -> str:
        return " AND ".join(f"({' OR '.join(map(self._phrase, group))})" for group in needed)

    def add(self, tx: Transaction, rows: Sequence[tuple[int, str, str]]) -> None:
        bulk.insert(tx, "INSERT INTO request_search (rowid, title, rest) VALUES {}", rows)

    def remove(self, tx: Transaction, numbers: Sequence[int]) -> None:
        tx.execute(f"DELETE FROM request_search WHERE rowid IN ({marks(numbers)})", *numbers)

    def scrub(self, tx: Transaction) -> bool:
        # 'optimize' in steps, which would otherwise keep the write lock for seconds.
        before = tx.value("SELECT total_changes()")
        tx.execute("INSERT INTO request_search (request_search, rank) VALUES ('merge', -200)")
        return bool(tx.value("SELECT total_changes()") - before > 1)

    def _phrase(self, phrase: Phrase) -> str:
        return f'"{" ".join(phrase.words)}"{"*" if phrase.is_prefix else ""}'


class PostgresIndex:
    joined = (
        "to_tsquery('request_words', ?) AS sought, request_vectors AS s, requests AS r"
        " WHERE s.words @@ sought AND r.number = s.number"
    )
    number = "s.number"
    rank = "-ts_rank(s.words, sought, 1)"

    def query(self, needed: Sequence[Sequence[Phrase]]) -> str:
        return " & ".join(f"({' | '.join(map(self._phrase, group))})" for group in needed)

    def add(self, tx: Transaction, rows: Sequence[tuple[int, str, str]]) -> None:
        vector = (  # cut, because one holds a megabyte at most
            "setweight(to_tsvector('request_words', left(?, 5000)), 'A')"
            " || to_tsvector('request_words', left(?, 250000))"
        )
        sql = "INSERT INTO request_vectors (number, words) VALUES {}"
        bulk.insert(tx, sql, rows, f"?, {vector}")

    def remove(self, tx: Transaction, numbers: Sequence[int]) -> None:
        tx.execute(f"DELETE FROM request_vectors WHERE number IN ({marks(numbers)})", *numbers)

    def scrub(self, tx: Transaction) -> bool:
        return False  # vacuuming does it, as for any deleted row

    def _phrase(self, phrase: Phrase) -> str:
        return f"({' <-> '.join(phrase.words)}{':*' if phrase.is_prefix else ''})"


def index(tx: Transaction) -> Index:
    return SQLiteIndex() if tx.dialect == "sqlite" else PostgresIndex()
