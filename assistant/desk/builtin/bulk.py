"""Many rows to a statement, since each statement costs a trip to the database."""

from collections.abc import Sequence
from itertools import batched

from assistant.store import Transaction, marks

ROWS = 100


def insert(tx: Transaction, sql: str, rows: Sequence[Sequence[object]], row: str = "") -> None:
    """`sql` has `{}` after VALUES. `row` is one row's SQL, if that is more than placeholders."""
    for some in batched(rows, ROWS, strict=False):
        values = ", ".join([f"({row or marks(some[0])})"] * len(some))
        tx.execute(sql.format(values), *[value for one in some for value in one])
