"""A request made ready to store. This is the slow part, so it is done outside any transaction."""

import dataclasses
import hashlib
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from assistant.core.text import clean
from assistant.desk.builtin.words import fold, indexed, words
from assistant.desk.request import Comment, Request

BATCH_ROWS = 1000
BATCH_CHARACTERS = 700_000
NAME_LENGTH = 200  # what is compared of a status, a label or a person
URGENCIES = (
    "p0 urgent highest blocker critical immediate 긴급",
    "p1 high major 높음 상",
    "p2 normal medium 보통 중",
    "p3 low minor 낮음 하",
    "p4 p5 lowest trivial",
)
_URGENCY = {word: rank for rank, line in enumerate(URGENCIES) for word in line.split()}
_CODEC = TypeAdapter(Request)


class Columns(NamedTuple):
    """Those of the table `requests` that follow from the request alone."""

    is_open: int
    status: str
    assignee: str
    labels: str
    priority: str
    created_at: float | None
    organisation: str
    requester: str
    urgency: int
    updated_at: float | None
    closed_at: float | None
    waiting_since: float | None
    digest: str


class Record(NamedTuple):
    request: Request
    document: str
    columns: Columns
    title_words: str
    other_words: str


def record(request: Request) -> Record:
    try:
        document = _CODEC.dump_json(request, exclude_defaults=True)
    except ValueError:  # a lone surrogate
        document = b""
    if not document or b"\\u0000" in document:
        request = _cleaned(request)
        document = _CODEC.dump_json(request, exclude_defaults=True)
    r = request
    columns = Columns(
        int(r.is_open),
        name(r.status),
        person(r.assignee),
        "\n".join(["", *dict.fromkeys(filter(None, map(name, r.labels))), ""]),
        name(r.priority),
        r.created_at,
        person(r.organisation),
        person(r.requester),
        _urgency(r.priority),
        r.updated_at or r.created_at,
        r.closed_at,
        r.waiting_since if r.is_open else None,
        hashlib.sha256(document).hexdigest()[:16],
    )
    said = [comment.text for comment in r.conversation]
    rest = [*r.labels, r.requester, r.organisation, r.link, *r.fields.values(), r.body, *said]
    title = indexed(f"{r.key} {r.title}")
    return Record(r, document.decode(), columns, title, indexed(" ".join(rest)))


def batches(requests: Iterable[Request]) -> Iterator[list[Record]]:
    """Each small enough that storing it keeps no other writer waiting long."""
    batch: list[Record] = []
    size = 0
    for request in requests:
        batch.append(record(request))
        size += len(batch[-1].document)
        if len(batch) == BATCH_ROWS or size > BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def decode(document: str) -> Request:
    return _CODEC.validate_json(document)


@lru_cache(4096)
def name(text: str) -> str:
    """A status, label or priority as it is compared."""
    return fold(text[:NAME_LENGTH])


@lru_cache(4096)
def person(text: str) -> str:
    """Its words, each between spaces, so that "Ann" can be told from "Joanna"."""
    return f" {' '.join(words(text[:NAME_LENGTH]))} " if text.strip() else ""


@lru_cache(256)
def _urgency(priority: str) -> int:
    unknown = len(URGENCIES)
    return next((_URGENCY[word] for word in words(priority) if word in _URGENCY), unknown)


def _cleaned(value: Any) -> Any:
    if isinstance(value, str):
        return clean(value)
    if isinstance(value, Mapping):
        return {clean(key): clean(text) for key, text in value.items()}
    if isinstance(value, tuple):
        return tuple(map(_cleaned, value))
    if isinstance(value, Request | Comment):
        parts = [_cleaned(getattr(value, field.name)) for field in dataclasses.fields(value)]
        return type(value)(*parts)
    return value
