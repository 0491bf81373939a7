"""Everything that the assistant will not decide by itself."""

from collections.abc import Iterator
from dataclasses import dataclass

from assistant.core import budget, decisions
from assistant.core.deliveries import NEEDS_A_PERSON, latest
from assistant.core.outbox import Delivery, State
from assistant.core.text import counted
from assistant.core.times import DAY
from assistant.desk.builtin import states
from assistant.desk.builtin.states import SourceState
from assistant.operate import glance
from assistant.operate.questions import ALERT, RESTORED, REVIEW
from assistant.operate.wording import why
from assistant.review import records
from assistant.review.records import Review
from assistant.store import Transaction, facts

REFUSALS_SEEN = "refusals_seen_until"
REFUSALS_SHOWN_FOR = 7 * DAY


@dataclass(frozen=True)
class UnknownEffect:
    id: int
    job_id: int
    key: str
    name: str
    created_at: float


@dataclass(frozen=True)
class Refusal:
    """The questions that were refused, or got no answer, for one reason."""

    reason: str
    total: int
    last_at: float
    job_id: int  # the latest


@dataclass(frozen=True)
class Concern:
    """One line for `status` or an alert. It holds nothing that a person or the model wrote."""

    kind: str
    summary: str
    since: float | None
    command: str
    key: str | None  # the same for as long as it is no news; None: it raises no alert yet


@dataclass(frozen=True)
class Attention:
    halted_since: float | None
    totals: dict[State, int]
    deliveries: list[Delivery]  # the newest of each state
    effect_total: int
    effects: list[UnknownEffect]
    reviews: list[Review]
    sources: list[SourceState]
    refusals: list[Refusal]
    refusals_seen: float

    @property
    def count(self) -> int:
        listed = len(self.reviews) + len(self.sources) + len(self.refusals)
        return bool(self.halted_since) + sum(self.totals.values()) + self.effect_total + listed

    @property
    def refusals_until(self) -> float:
        return max((refusal.last_at for refusal in self.refusals), default=0)

    def concerns(self) -> Iterator[Concern]:
        if since := self.halted_since:
            summary = "Paid calls are halted: the model's provider refused one over billing"
            yield Concern("billing_halt", summary, since, "assistant resume", f"halt:{since}")
        for d in self.deliveries:
            # A look for the marker settles most unknown ones within a second or two.
            quiet = d.lane == ALERT or (d.state is State.UNKNOWN and d.looks < 2)
            summary = f"Delivery {d.id} is {d.state}: {why(d.reason)}"
            key = None if quiet else f"delivery:{d.marker}:{d.state}"
            command = f"assistant deliveries show {d.id}"
            yield Concern(f"{d.state}_delivery", summary, d.created_at, command, key)
        for e in self.effects:
            summary = f"The tool {e.name} may or may not have run for question {e.job_id}"
            command = f"assistant status dismiss effect {e.id}"
            yield Concern("unknown_effect", summary, e.created_at, command, f"effect:{e.key}")
        for r in self.reviews:
            summary = f"Review {r.id} of {r.repo}#{r.number} is {r.state}"
            command, key = f"assistant reviews show {r.id}", f"review:{r.id}:{r.created_at}"
            yield Concern("review", summary, r.created_at, command, key)
        for s in self.sources:
            key = f"source:{s.name}:{s.succeeded_at}"
            summary = f"The source {s.name} is stale"
            yield Concern("stale_source", summary, s.succeeded_at, "assistant desk refresh", key)
        for f in self.refusals:
            summary = f"{counted(f.total, 'question')} got no answer: {why(f.reason)}"
            key = f"refusal:{f.reason}:{self.refusals_seen}:{f.last_at // DAY}"
            yield Concern("refusal", summary, f.last_at, "assistant status dismiss refusals", key)


def find(tx: Transaction, limit: int) -> Attention:
    """At most `limit` deliveries of each state, and as many effects."""
    totals = {state: glance.count_deliveries(tx, state) for state in NEEDS_A_PERSON}
    effects = tx.rows(
        "SELECT id, job_id, key, name, created_at FROM effects WHERE state = 'unknown'"
        " ORDER BY id DESC LIMIT ?",
        limit,
    )
    seen = float(facts.get(tx, REFUSALS_SEEN) or 0)
    refusals = tx.rows(
        "SELECT reason, count(*), max(ended_at), max(id) FROM jobs"
        " WHERE state = 'failed' AND ended_at > ?"
        " AND kind <> ? AND reason <> ?"  # those are listed as reviews and as unknown deliveries
        " GROUP BY reason ORDER BY 3 DESC",
        *(max(seen, tx.now - REFUSALS_SHOWN_FOR), REVIEW, RESTORED),
    )
    return Attention(
        budget.halted_since(tx),
        totals,
        [d for state in totals if totals[state] for d in latest(tx, state, limit)],
        tx.value("SELECT count(*) FROM effects WHERE state = 'unknown'"),
        [UnknownEffect(*row) for row in effects],
        records.needing_a_person(tx),
        [source for source in states.sources(tx) if source.stale],
        [Refusal(*row) for row in refusals],
        seen,
    )


def dismiss_refusals(tx: Transaction, until: float, operator: str) -> None:
    """Takes those up to that time off the list, so that one which came since stays on it."""
    tx.lock(REFUSALS_SEEN)
    if not float(facts.get(tx, REFUSALS_SEEN) or 0) < until <= tx.now:
        raise decisions.NotOpen("There are no refusals to dismiss.")
    facts.put(tx, REFUSALS_SEEN, repr(until))
    decisions.record(tx, "refusals", "dismiss", operator)
