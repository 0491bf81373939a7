"""The outbox as an operator sees it, and the decisions that only a person may make."""

from dataclasses import dataclass

from assistant.core import decisions, outbox
from assistant.core.decisions import Decision, NotOpen
from assistant.core.outbox import Delivery, State
from assistant.store import Transaction, marks

NEEDS_A_PERSON = (State.UNKNOWN, State.FAILED, State.WITHHELD)


@dataclass(frozen=True)
class Case:
    """All that is known about one delivery."""

    delivery: Delivery
    question: str
    author: str
    decisions: list[Decision]


def latest(tx: Transaction, state: State | None, limit: int, before: int = 2**62) -> list[Delivery]:
    only = f"AND state = '{state.value}'" if state else ""  # spelled out for PostgreSQL's planner
    sql = f"SELECT * FROM deliveries WHERE id < ? {only} ORDER BY id DESC LIMIT ?"
    return [Delivery.from_row(row) for row in tx.rows(sql, before, limit)]


def case(tx: Transaction, delivery_id: int) -> Case:
    row = tx.row("SELECT * FROM deliveries WHERE id = ?", delivery_id)
    if not row:
        raise NotOpen(f"There is no delivery {delivery_id}.")
    question, author = tx.rows("SELECT text, author FROM jobs WHERE id = ?", row["job_id"])[0]
    made = decisions.about(tx, f"delivery {delivery_id}")
    return Case(Delivery.from_row(row), question, author, made)


def look_again(tx: Transaction, delivery_id: int, operator: str) -> Delivery:
    """Has the service look for the marker once more."""
    return _decide(tx, delivery_id, "look again", operator, (State.UNKNOWN,), State.UNKNOWN)


def confirm(tx: Transaction, delivery_id: int, operator: str) -> Delivery:
    """A person saw that it arrived."""
    return _decide(tx, delivery_id, "confirm", operator, (State.UNKNOWN,), State.DONE)


def dismiss(tx: Transaction, delivery_id: int, operator: str) -> Delivery:
    return _decide(tx, delivery_id, "dismiss", operator, NEEDS_A_PERSON, State.DISMISSED)


def resend(tx: Transaction, delivery_id: int, operator: str) -> Delivery:
    """Gives a new delivery, linked to the old one, which passes the same checks."""
    old = _decide(tx, delivery_id, "resend", operator, NEEDS_A_PERSON, State.RESENT)
    job_key = tx.value("SELECT key FROM jobs WHERE id = ?", old.job_id)
    rows = tx.rows(
        "INSERT INTO deliveries (job_id, part, destination, lane, address, text, resend,"
        " resend_of, state, marker, not_before, created_at, updated_at)"
        " SELECT job_id, part, destination, lane, address, text, resend + 1, id, 'ready',"
        " ?, ?, ?, ? FROM deliveries WHERE id = ? RETURNING *",
        *(outbox.marker(job_key, old.part, old.resend + 1), tx.now, tx.now, tx.now, old.id),
    )
    return Delivery.from_row(rows[0])


def _decide(
    tx: Transaction, delivery_id: int, action: str, operator: str, was: tuple[State, ...], to: State
) -> Delivery:
    row = tx.row(
        "UPDATE deliveries SET state = ?, not_before = ?, lease = NULL, updated_at = ?"
        f" WHERE id = ? AND state IN ({marks(was)}) RETURNING *",
        *(to.value, tx.now if to is State.UNKNOWN else None, tx.now, delivery_id),
        *(state.value for state in was),
    )
    if not row:
        state = case(tx, delivery_id).delivery.state
        raise NotOpen(
            f"Delivery {delivery_id} is {state}; '{action}' is for one that is {' or '.join(was)}."
        )
    decisions.record(tx, f"delivery {delivery_id}", action, operator)
    tx.notify(outbox.topic(row["destination"]))
    return Delivery.from_row(row)
