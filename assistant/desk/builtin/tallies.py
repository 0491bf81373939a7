"""Running counts of the requests. Each change to them passes through here."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from assistant.core.times import DAY
from assistant.desk.builtin import bulk
from assistant.desk.builtin.records import NAME_LENGTH, Columns, name
from assistant.desk.request import Request
from assistant.store import Transaction


class Count(NamedTuple):
    shown: str
    total: int
    unsolved: int


class Change:
    """Gathers what one transaction adds and takes away."""

    def __init__(self) -> None:
        self._rows: Counter[tuple[str, str, int, int, int]] = Counter()
        self._shown: dict[tuple[str, str], str] = {}

    def count(self, columns: Columns, now: int, then: int) -> None:
        """Adds `now` requests like this to the present generation, and `then` to the next."""
        for facet, folded in _facets(columns):
            self._rows[facet, folded, columns.is_open, now, then] += 1

    def spell(self, request: Request, columns: Columns) -> None:
        """Notes how the source writes the values that are counted in their folded form."""
        self._shown["status", columns.status] = request.status
        self._shown["assignee", columns.assignee] = request.assignee
        self._shown["priority", columns.priority] = request.priority
        for label in request.labels:
            self._shown["label", name(label)] = label

    def save(self, tx: Transaction) -> None:
        sums: dict[tuple[str, str], list[int]] = {}
        for (facet, folded, is_open, now, then), n in self._rows.items():
            counts = sums.setdefault((facet, folded), [0] * 4)
            for column, sign in enumerate((now, now * is_open, then, then * is_open)):
                counts[column] += n * sign
        rows = [
            (*key, self._shown.get(key, key[1]).strip()[:NAME_LENGTH], *counts)
            for key, counts in sums.items()
        ]
        bulk.insert(
            tx,
            "INSERT INTO request_tallies AS t"
            " (facet, folded, shown, total, unsolved, next_total, next_unsolved)"
            " VALUES {} ON CONFLICT (facet, folded) DO UPDATE SET"
            " total = t.total + excluded.total, unsolved = t.unsolved + excluded.unsolved,"
            " next_total = t.next_total + excluded.next_total,"
            " next_unsolved = t.next_unsolved + excluded.next_unsolved",
            rows,
        )
        tx.execute_many(
            "DELETE FROM request_tallies"
            " WHERE facet = ? AND folded = ? AND total = 0 AND next_total = 0",
            [key for key, counts in sums.items() if min(counts) < 0],
        )


def advance(tx: Transaction) -> None:
    """The next generation becomes the present one."""
    tx.execute(
        "UPDATE request_tallies SET total = next_total, unsolved = next_unsolved"
        " WHERE total <> next_total OR unsolved <> next_unsolved"
    )
    tx.execute("DELETE FROM request_tallies WHERE total = 0")


def counts(tx: Transaction, facet: str, limit: int = 2**31) -> list[Count]:
    """Those with the most open requests first."""
    rows = tx.rows(
        "SELECT shown, total, unsolved FROM request_tallies WHERE facet = ? AND total > 0"
        " ORDER BY unsolved DESC, total DESC, folded LIMIT ?",
        *(facet, limit),
    )
    return [Count(*row) for row in rows]


def distinct(tx: Transaction, facet: str) -> int:
    sql = "SELECT count(*) FROM request_tallies WHERE facet = ? AND total > 0"
    return int(tx.value(sql, facet))


def _facets(columns: Columns) -> Iterator[tuple[str, str]]:
    yield "status", columns.status
    yield "assignee", columns.assignee
    yield "priority", columns.priority
    yield "day", "" if columns.created_at is None else str(int(columns.created_at // DAY))
    yield "waiting", "" if columns.waiting_since is None else "yes"
    for label in columns.labels.split("\n")[1:-1]:
        yield "label", label
