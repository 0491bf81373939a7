"""A conversation's questions, each from its receipt to the delivery of its reply."""

from collections.abc import Iterator
from dataclasses import dataclass

from assistant.core import decisions, transcript
from assistant.core.budget import Usage
from assistant.core.decisions import Decision, NotOpen
from assistant.core.outbox import Delivery
from assistant.core.transcript import ToolCall, ToolResult, Turn
from assistant.operate import questions
from assistant.operate.questions import Question
from assistant.store import Transaction

AROUND = 10  # questions shown on each side of the chosen one


@dataclass(frozen=True)
class ModelCall:
    created_at: float
    ended_at: float | None
    model: str
    state: str
    reason: str
    usd: float
    usage: Usage


@dataclass(frozen=True)
class ToolUse:
    created_at: float
    ended_at: float | None
    call: ToolCall
    result: ToolResult | None


@dataclass(frozen=True)
class End:
    created_at: float


Step = ToolUse | ModelCall | End | Delivery | Decision


@dataclass(frozen=True)
class Timeline:
    question: Question
    text: str
    reply: str
    steps: list[Step]

    @property
    def usd(self) -> float:
        return sum(step.usd for step in self.steps if isinstance(step, ModelCall))


@dataclass(frozen=True)
class Conversation:
    timelines: list[Timeline]
    total: int
    earlier: int | None  # ids of questions beyond those shown
    later: int | None
    link: str


def conversation(tx: Transaction, job_id: int) -> Conversation:
    lane = tx.value("SELECT lane FROM jobs WHERE id = ?", job_id)
    if lane is None:
        raise NotOpen(f"There is no question {job_id}. It may have been erased.")
    ids = sorted(row[0] for row in tx.rows("SELECT id FROM jobs WHERE lane = ?", lane))
    first, last = max(0, ids.index(job_id) - AROUND), ids.index(job_id) + AROUND + 1
    timelines = [_timeline(tx, each) for each in ids[first:last]]
    sent = (step for each in timelines for step in each.steps if isinstance(step, Delivery))
    return Conversation(
        timelines,
        len(ids),
        ids[first - 1] if first else None,
        ids[last] if last < len(ids) else None,
        next((delivery.address.get("link", "") for delivery in sent), ""),
    )


def _timeline(tx: Transaction, job_id: int) -> Timeline:
    (question,) = questions.select(tx, "?", job_id)
    text, reply = tx.rows("SELECT text, reply FROM jobs WHERE id = ?", job_id)[0]
    rows = tx.rows("SELECT * FROM deliveries WHERE job_id = ?", job_id)
    sent = sorted(map(Delivery.from_row, rows), key=lambda delivery: delivery.id)
    # Steps that were written in one commit have one time, and stay in this order.
    steps: list[Step] = [
        *_tool_uses(tx, job_id),
        *_model_calls(tx, job_id),
        *([End(question.ended_at)] if question.ended_at else []),
        *(made for delivery in sent for made in decisions.about(tx, f"delivery {delivery.id}")),
        *sent,
    ]
    return Timeline(question, text, reply, sorted(steps, key=lambda step: step.created_at))


def _model_calls(tx: Transaction, job_id: int) -> Iterator[ModelCall]:
    for began, ended, model, state, reason, usd, *tokens in tx.rows(
        "SELECT created_at, ended_at, model, state, reason, usd, input_tokens, output_tokens,"
        " cache_read_tokens, cache_write_tokens FROM calls WHERE job_id = ? ORDER BY id",
        job_id,
    ):
        yield ModelCall(began, ended, model, state, reason, usd, Usage(*tokens))


def _tool_uses(tx: Transaction, job_id: int) -> Iterator[ToolUse]:
    rows = tx.rows(
        "SELECT kind, body, created_at FROM entries"
        " WHERE job_id = ? AND kind IN ('Turn', 'ToolResult') ORDER BY id",
        job_id,
    )
    items = [(row["created_at"], transcript.decode(row)) for row in rows]
    results = {item.call_id: (at, item) for at, item in items if isinstance(item, ToolResult)}
    for began, item in items:
        for call in item.calls if isinstance(item, Turn) else ():
            ended, result = results.get(call.id, (None, None))
            yield ToolUse(began, ended, call, result)
