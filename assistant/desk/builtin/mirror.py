"""The stored requests.

Readers see one generation. An import writes the next one in many short transactions, as new rows
and as marks on those that they replace, and then makes it the present one in a single small step.
A source's sync writes straight into the present one.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import batched
from typing import NamedTuple

from assistant.desk.builtin import bulk, ids, records, search, tallies
from assistant.desk.builtin.records import Columns, Record
from assistant.desk.request import Request
from assistant.store import Row, Transaction, facts, marks

PAUSE_SECONDS = 0.003  # between batches, for other processes to get the write lock
GENERATION = "desk_generation"
COLUMNS = ", ".join(Columns._fields)


@dataclass(frozen=True)
class Stored:
    item_id: str
    source: str
    digest: str
    request: Request


class Version(NamedTuple):
    number: int
    digest: str
    updated_at: float | None
    created_at: float | None


def generation(tx: Transaction) -> int:
    return int(facts.get(tx, GENERATION) or 0)


def visible(tx: Transaction) -> str:
    """The condition that every reader of `requests AS r` must make."""
    now = generation(tx)
    return f"r.born <= {now} AND (r.died IS NULL OR r.died > {now})"


def find(tx: Transaction, item_id: str) -> Stored | None:
    sql = f"SELECT number FROM requests AS r WHERE item_id = ? AND {visible(tx)}"
    return next(load(tx, [row[0] for row in tx.rows(sql, item_id)]), None)


def load(tx: Transaction, numbers: Sequence[int]) -> Iterator[Stored]:
    """In the order given."""
    for some in in_batches(numbers):
        rows = tx.rows(
            "SELECT number, item_id, source, digest, document"
            f" FROM requests JOIN request_documents USING (number) WHERE number IN ({marks(some)})",
            *some,
        )
        by_number = {row[0]: row for row in rows}
        for row in map(by_number.__getitem__, some):
            yield Stored(row[1], row[2], row[3], records.decode(row[4]))


def versions(
    tx: Transaction, source: str, keys: Sequence[str], *, staged: bool = False
) -> dict[str, Version]:
    """The row of each key in the present generation, or in the staged one."""
    is_wanted = "r.died IS NULL" if staged else visible(tx)
    rows = tx.rows(
        "SELECT i.key, r.number, r.digest, r.updated_at, r.created_at"
        " FROM request_ids AS i JOIN requests AS r ON r.item_id = i.item_id"
        f" WHERE i.source = ? AND i.key IN ({marks(keys)}) AND {is_wanted}",
        *(source, *keys),
    )
    return {key: Version(*version) for key, *version in rows}


def add(
    tx: Transaction, source: str, new: Sequence[Record], *, staged: bool, sweep: int = 0
) -> int:
    """Gives the number stored. Their keys' earlier rows must have been retired or deleted."""
    tx.lock("desk")
    erased = ids.erased(tx, source, [record.request.key for record in new])
    new = [record for record in new if record.request.key not in erased]
    born = generation(tx) + staged
    item_ids = ids.assign(tx, source, [record.request.key for record in new])
    numbered = list(enumerate(new, 1 + (tx.value("SELECT max(number) FROM requests") or 0)))
    bulk.insert(
        tx,
        f"INSERT INTO requests (number, born, item_id, source, sweep, {COLUMNS}) VALUES {{}}",
        [(n, born, item_ids[r.request.key], source, sweep, *r.columns) for n, r in numbered],
    )
    bulk.insert(
        tx,
        "INSERT INTO request_documents (number, document) VALUES {}",
        [(n, record.document) for n, record in numbered],
    )
    change = tallies.Change()
    for record in new:
        change.count(record.columns, now=int(not staged), then=1)
        change.spell(record.request, record.columns)
    change.save(tx)
    search.index(tx).add(tx, [(n, r.title_words, r.other_words) for n, r in numbered])
    return len(new)


def retire(tx: Transaction, numbers: Sequence[int], *, undo: bool = False) -> None:
    """Marks the rows as absent from the next generation."""
    tx.lock("desk")
    rows = tx.rows(
        f"UPDATE requests SET died = ? WHERE number IN ({marks(numbers)})"
        f" AND died IS {'NOT NULL' if undo else 'NULL'} RETURNING {COLUMNS}",
        *(None if undo else generation(tx) + 1, *numbers),
    )
    change = tallies.Change()
    for row in rows:
        change.count(Columns(*row), now=0, then=1 if undo else -1)
    change.save(tx)


def advance(tx: Transaction) -> None:
    """Shows all that is staged, and hides all that is retired."""
    tx.lock("desk")
    facts.put(tx, GENERATION, str(generation(tx) + 1))
    tallies.advance(tx)


def delete(tx: Transaction, numbers: Sequence[int]) -> int:
    """Removes rows of any generation at once, and says how many there were."""
    tx.lock("desk")
    now, change = generation(tx), tallies.Change()
    rows = tx.rows(
        f"DELETE FROM requests WHERE number IN ({marks(numbers)}) RETURNING born, died, {COLUMNS}",
        *numbers,
    )
    for born, died, *columns in rows:
        is_visible = born <= now and (died is None or died > now)
        if is_visible or died is None:
            change.count(Columns(*columns), now=-is_visible, then=-(died is None))
    change.save(tx)
    search.index(tx).remove(tx, numbers)
    return len(rows)


def reindex(tx: Transaction, after: int = 0) -> int | None:
    """Indexes the next few requests again. Gives the `after` to go on with, or None at the end."""
    sql = "SELECT number, document FROM request_documents WHERE number > ? ORDER BY number LIMIT ?"
    rows: Sequence[Row] = tx.rows(sql, after, records.BATCH_ROWS)
    made = {row[0]: records.record(records.decode(row[1])) for row in rows}
    search.index(tx).remove(tx, list(made))
    search.index(tx).add(tx, [(n, r.title_words, r.other_words) for n, r in made.items()])
    return max(made, default=None)


def in_batches[T](values: Sequence[T]) -> Iterator[Sequence[T]]:
    return batched(values, records.BATCH_ROWS, strict=False)
