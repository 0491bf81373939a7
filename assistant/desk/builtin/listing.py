"""Finds requests: filters, ranks, sorts and pages."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

from assistant.core.effects import Failed
from assistant.core.text import clean
from assistant.desk.builtin import ids, mirror, records, search
from assistant.desk.builtin.words import Phrase, is_glued, phrases, words
from assistant.desk.contract import BAD_CURSOR, NO_WORDS, Filters
from assistant.store import Transaction, marks

RANKED = 3_000  # of more matches than this, only the ones stored last are ranked
FEW = 3_000  # sorting this many is quicker than walking an index past all the others
ORDERS = {
    "newest": ("created_at", "DESC"),
    "oldest": ("created_at", "ASC"),
    "updated": ("updated_at", "DESC"),
    "waiting": ("waiting_since", "ASC"),
    "priority": ("urgency", "ASC"),
}
TIMES = {
    "created_after": "r.created_at >= ?",
    "created_before": "r.created_at < ?",
    "updated_after": "r.updated_at >= ?",
    "updated_before": "r.updated_at < ?",
    "closed_after": "r.closed_at >= ?",
    "closed_before": "r.closed_at < ?",
    "waiting_before": "r.waiting_since < ?",
}


@dataclass(frozen=True)
class Found:
    numbers: list[int]  # for `mirror.load`
    total: int
    next_cursor: str | None
    partly_ranked: bool


@dataclass(frozen=True)
class _Matches:
    tx: Transaction
    clause: str  # FROM and WHERE
    values: list[object]

    def count(self) -> int:
        return int(self.tx.value(f"SELECT count(*) FROM {self.clause}", *self.values))

    def page(
        self, order: str, start: int, limit: int, *values: object, also: str = ""
    ) -> list[int]:
        sql = f"SELECT r.number FROM {self.clause} {also} ORDER BY {order} LIMIT ? OFFSET ?"
        return [row[0] for row in self.tx.rows(sql, *self.values, *values, limit, start)]


def find(tx: Transaction, filters: Filters, limit: int | None = None) -> Found:
    """`limit` overrides that of the filters, which is bounded for the model's sake."""
    if not re.fullmatch(r"[0-9]{0,12}", filters.cursor):
        raise Failed(BAD_CURSOR)
    start, limit = int(filters.cursor or 0), limit or filters.limit
    matches = _matches(tx, filters)
    total = matches.count()
    ranks = filters.sort == "best" and bool(filters.query.strip())
    if start >= total:
        numbers = []
    elif ranks:
        numbers = _ranked(matches, filters.query, total, start, limit)
    else:
        column, way = ORDERS.get(filters.sort, ORDERS["newest"])
        order = f"r.{column}{' + 0' if total <= FEW else ''} {way} NULLS LAST, r.number {way}"
        numbers = matches.page(order, start, limit)
    end = start + len(numbers)
    return Found(numbers, total, str(end) if end < total else None, ranks and total > RANKED)


def _ranked(matches: _Matches, query: str, total: int, start: int, limit: int) -> list[int]:
    """The request that the query names, then the ranked ones, then the rest."""
    tx, index = matches.tx, search.index(matches.tx)
    named = ids.resolve(tx, clean(query.strip()))
    oldest = matches.page(f"{index.number} DESC", RANKED - 1, 1)[0] if total > RANKED else 0
    is_named = f"r.item_id IN ({marks(named)})"
    rank = f"CASE WHEN {index.number} >= {oldest} THEN {index.rank} END NULLS LAST"
    order = f"CASE WHEN {is_named} THEN 0 ELSE 1 END, {rank}, r.number DESC"
    enough = start + limit <= RANKED and not named
    also = f"AND {index.number} >= {oldest}" if enough else ""
    return matches.page(order, start, limit, *named, also=also)


def _matches(tx: Transaction, filters: Filters) -> _Matches:
    clause = f"requests AS r WHERE {mirror.visible(tx)}"
    values: list[object] = []
    if needed := _needed(filters):
        index = search.index(tx)
        clause, values = f"{index.joined} AND {mirror.visible(tx)}", [index.query(needed)]
    for condition, value in _conditions(filters):
        clause += f" AND {condition}"
        values.append(value)
    return _Matches(tx, clause, values)


def _needed(filters: Filters) -> list[list[Phrase]]:
    sought = phrases(filters.query)
    if filters.query.strip() and not sought:
        raise Failed(NO_WORDS)
    groups = [sought] if sought and filters.match == "any" else [[phrase] for phrase in sought]
    # The index narrows a field's filter down, so that few documents need to be opened.
    return groups + [[phrase] for phrase in phrases(filters.field.partition("=")[2])]


def _conditions(filters: Filters) -> Iterator[tuple[str, object]]:
    if filters.state != "any":
        yield "r.is_open = ?", int(filters.state == "open")
    if filters.unassigned:
        yield "r.assignee = ?", ""
    if filters.waiting:
        yield "r.waiting_since + 0 < ?", float("inf")
    for column in ("status", "priority"):
        if value := getattr(filters, column):
            yield f"r.{column} = ?", records.name(value)
    for column in ("requester", "organisation", "assignee"):
        if value := getattr(filters, column).strip():
            for word in words(value) or [""]:
                yield f"r.{column} LIKE ?", f"%{word}%" if is_glued(word) else f"% {word} %"
    if filters.label:
        yield "r.labels LIKE ? ESCAPE '!'", _containing(f"\n{records.name(filters.label)}\n")
    for name, condition in TIMES.items():
        if moment := getattr(filters, name):
            yield condition, moment.timestamp()
    if filters.field:
        pair = (clean(part.strip()) for part in filters.field.split("=", 1))
        document = "(SELECT lower(document) FROM request_documents WHERE number = r.number)"
        as_stored = ":".join(json.dumps(part, ensure_ascii=False) for part in pair)
        yield f"{document} LIKE lower(?) ESCAPE '!'", _containing(as_stored)


def _containing(text: str) -> str:
    return f"%{re.sub('[%_!]', lambda match: '!' + match[0], text)}%"
