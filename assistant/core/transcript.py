"""A conversation's entries, which are only ever added to."""

from dataclasses import dataclass, field
from enum import StrEnum
from functools import partial
from typing import Any, NamedTuple, Self, get_args

from pydantic import TypeAdapter

from assistant.core.attempt import Attempt
from assistant.core.budget import Usage
from assistant.store import Row, Transaction

UNKNOWN = "Outcome unknown"  # opens the result of a call that may have taken effect


@dataclass(frozen=True)
class Attachment:
    """An image or a PDF."""

    name: str
    media_type: str
    base64: str
    tokens: int  # an estimate, for the budget


@dataclass(frozen=True)
class Message:
    """What a person said. The model sees the text and the attachments."""

    text: str
    author: str = ""
    place: str = ""  # such as the channel
    attachments: tuple[Attachment, ...] = ()


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: Any
    allowed: bool = True  # decided in its turn, and kept for a replay


class Stop(StrEnum):
    FINISHED = "finished"
    CUT = "cut"  # the text ran into the output limit
    TOOLS = "tools"
    PAUSED = "paused"
    # A turn that stops for one of these is paid for, but never enters the transcript.
    EMPTY = "empty"
    DECLINED = "declined"
    OVERFLOW = "overflow"
    UNUSABLE = "unusable"


@dataclass(frozen=True)
class Turn:
    """One reply of the model."""

    model: str
    stop: Stop
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    blocks: tuple[Any, ...] = ()  # exactly as the provider sent them, to be replayed unchanged
    usage: Usage = field(default_factory=Usage)
    usd: float = 0.0
    prefix: str = ""  # a hash of the instructions and tools that its thinking is bound to
    fallback: bool = False  # whether another model stood in for the wanted one


@dataclass(frozen=True)
class ToolResult:
    call_id: str
    text: str
    is_error: bool = False

    @property
    def is_unknown(self) -> bool:
        return self.is_error and self.text.startswith(UNKNOWN)


@dataclass(frozen=True)
class Cut:
    """From here on the model sees less of what came before, and none of its thinking."""

    reason: str
    drop_jobs: tuple[int, ...] = ()
    summary: str = ""  # stands in for what is dropped
    clip: int | None = None  # characters kept of each message and tool result
    drop_attachments: bool = False
    drop_files: tuple[str, ...] = ()  # only the attachments with these digests
    note: str = ""  # stands where the cut is, for what the model must still know


type Item = Message | Turn | ToolResult | Cut
_CODECS: dict[str, TypeAdapter[Item]] = {
    kind.__name__: TypeAdapter(kind) for kind in get_args(Item.__value__)
}


class Entry(NamedTuple):
    job_id: int
    item: Item


class Transcript:
    """Stored with `load`; or, made directly, kept in memory and lost with its attempt."""

    def __init__(self, attempt: Attempt, conversation: str) -> None:
        self.conversation = conversation
        self.stored = False
        self.entries: list[Entry] = []
        self._attempt = attempt

    @classmethod
    async def load(cls, attempt: Attempt, conversation: str) -> Self:
        transcript = cls(attempt, conversation)
        transcript.stored = True
        rows = await attempt.store.write(_rows, attempt.job.lane, conversation)
        transcript.entries = [Entry(row["job_id"], decode(row)) for row in rows]
        return transcript

    @property
    def current(self) -> list[Item]:
        """What belongs to the running job."""
        return [item for job_id, item in self.entries if job_id == self._attempt.job.id]

    def append(self, item: Item) -> None:
        entry = Entry(self._attempt.job.id, item)
        self.entries.append(entry)
        if self.stored:
            self._attempt.stage(partial(record, conversation=self.conversation, entry=entry))


def record(tx: Transaction, conversation: str, entry: Entry) -> None:
    kind = type(entry.item).__name__
    body = _CODECS[kind].dump_json(entry.item, exclude_defaults=True).decode()
    tx.execute(
        "INSERT INTO entries (job_id, conversation, kind, created_at, body) VALUES (?, ?, ?, ?, ?)",
        *(entry.job_id, conversation, kind, tx.now, body),
    )


def items_of(tx: Transaction, job_id: int) -> list[Item]:
    rows = tx.rows("SELECT kind, body FROM entries WHERE job_id = ? ORDER BY id", job_id)
    return [decode(row) for row in rows]


def decode(row: Row) -> Item:
    return _CODECS[row["kind"]].validate_json(row["body"])


def _rows(tx: Transaction, lane: str, conversation: str) -> list[Row]:
    return list(
        tx.rows(
            "SELECT e.job_id, e.kind, e.body FROM jobs AS j JOIN entries AS e ON e.job_id = j.id"
            " WHERE j.lane = ? AND e.conversation = ? ORDER BY e.id",
            *(lane, conversation),
        )
    )
