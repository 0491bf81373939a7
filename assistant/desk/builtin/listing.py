"""Finds requests: filters, ranks, sorts and pages."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from assistant.core.effects import Failed
from assistant.core.text import clean
from assistant.desk.builtin import ids, mirror, records, search
from assistant.desk.builtin.statistics import FACETS
from assistant.desk.builtin.words import Phrase, is_glued, phrases, words
from assistant.desk.contract import BAD_CURSOR, NO_WORDS, Filters
from assistant.store import Transaction, marks

FEW = 3_000  # of more matches than this, only those stored last are ranked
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
    values: Sequence[object] = ()
    number: str = "r.number"  # the column that is quickest to walk

    def where(self, condition: str, *values: object) -> _Matches:
        clause = f"{self.clause} AND {condition}"
        return _Matches(self.tx, clause, [*self.values, *values], self.number)

    def count(self) -> int:
        return int(self.tx.value(f"SELECT count(*) FROM {self.clause}", *self.values))

    def page(self, order: str, start: int, limit: int, *values: object) -> list[int]:
        sql = f"SELECT r.number FROM {self.clause} ORDER BY {order} LIMIT ? OFFSET ?"
        return [row[0] for row in self.tx.rows(sql, *self.values, *values, limit, start)]


def find(tx: Transaction, filters: Filters, limit: int | None = None) -> Found:
    """`limit` overrides that of the filters, which is bounded for the model's sake."""
    if not re.fullmatch(r"[0-9]{0,12}", filters.cursor):
        raise Failed(BAD_CURSOR)
    start, limit = int(filters.cursor or 0), limit or filters.limit
    matches = _matches(tx, filters)
    # One pass counts the matches and keeps the last few, which are often all of them.
    last = matches.page(f"{matches.number} DESC", 0, FEW)
    earlier = matches.where(f"{matches.number} < {last[-1]}").count() if len(last) == FEW else 0
    total, ranks = len(last) + earlier, filters.sort == "best" and bool(filters.query.strip())
    if start >= total:
        numbers = []
    elif ranks:
        numbers = _ranked(matches, filters.query, last[-1], start, limit)
    else:
        if not earlier:
            matches = _Matches(tx, f"requests AS r WHERE r.number IN ({marks(last)})", last)
        column, way = ORDERS.get(filters.sort, ORDERS["newest"])
        numbers = matches.page(f"r.{column} {way} NULLS LAST, r.number {way}", start, limit)
    end = start + len(numbers)
    return Found(numbers, total, str(end) if end < total else None, ranks and earlier > 0)


def undated(tx: Transaction, filters: Filters) -> list[str]:
    """The dates that the filters ask about, and that some request lacks."""
    closed_only = {"created": "", "updated": "", "closed": "AND r.is_open = 0"}
    return [
        date
        for date, only in closed_only.items()
        if (getattr(filters, f"{date}_after") or getattr(filters, f"{date}_before"))
        and tx.value(
            f"SELECT 1 FROM requests AS r WHERE r.{date}_at IS NULL {only}"
            f" AND {mirror.visible(tx)} LIMIT 1"
        )
    ]


def _ranked(matches: _Matches, query: str, oldest: int, start: int, limit: int) -> list[int]:
    """The request that the query names, then those from `oldest` on by rank, then the rest."""
    named = ids.resolve(matches.tx, clean(query.strip()))
    is_ranked = f"{matches.number} >= {oldest}"
    if start + limit <= FEW and not named:
        matches = matches.where(is_ranked)
    order = (
        f"CASE WHEN r.item_id IN ({marks(named)}) THEN 0 ELSE 1 END,"
        f" CASE WHEN {is_ranked} THEN {search.index(matches.tx).rank} END NULLS LAST, r.number DESC"
    )
    return matches.page(order, start, limit, *named)


def _matches(tx: Transaction, filters: Filters) -> _Matches:
    matches = _Matches(tx, "requests AS r WHERE 1 = 1")
    if needed := _needed(filters):
        index = search.index(tx)
        matches = _Matches(tx, index.joined, [index.query(needed)], index.number)
    for condition, value in _conditions(filters):
        matches = matches.where(condition, value)
    return matches.where(mirror.visible(tx))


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
    if filters.unassigned or filters.assignee == FACETS["assignee"]:
        yield "r.assignee = ?", ""
    if filters.waiting:
        yield "r.waiting_since + 0 < ?", float("inf")
    for column in ("status", "priority"):
        if value := getattr(filters, column):
            yield f"r.{column} = ?", "" if value == FACETS[column] else records.name(value)
    for column in ("requester", "organisation", "assignee"):
        if (value := getattr(filters, column).strip()) and value != FACETS.get(column):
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
