"""Reviews as an operator sees them, and the decisions that only a person may make."""

import json
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from assistant.core import decisions
from assistant.core.decisions import NotOpen
from assistant.review import wakes
from assistant.review.reasons import Reason, in_words
from assistant.review.wakes import Cause, Wake
from assistant.store import Row, Transaction


class State(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    COMPLETED = "completed"
    INCOMPLETE = "incomplete"  # it ended without a usable answer, and its post says so
    UNKNOWN = "unknown"  # it may have been paid for, and its result is lost
    FAILED = "failed"  # before anything was paid
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Review:
    id: int  # its job's
    repo: str
    number: int
    state: State
    reason: str
    why: str
    needs_a_person: bool
    base: str
    head: str
    snapshot: str
    link: str
    coverage: str  # "full", "partial", or empty without a report
    files_read: int
    files_total: int
    unread: dict[str, str]  # path, and why
    limits: list[str]
    findings: int
    usd: float
    post: str  # the state of its delivery
    created_at: float
    text: str  # Markdown: the post's body, then its inline comments


_SELECT = (
    "SELECT r.*, j.state AS job_state, j.reason AS job_reason, j.created_at, j.reply,"
    " (SELECT sum(usd) FROM calls WHERE job_id = j.id) AS usd,"
    " (SELECT state FROM deliveries WHERE job_id = j.id ORDER BY id DESC LIMIT 1) AS post"
    " FROM reviews AS r JOIN jobs AS j ON j.id = r.job_id"
)


def latest(tx: Transaction, limit: int, before: int | None = None) -> list[Review]:
    """Newest first, without the pushes that gave way to a later one."""
    sql = f"{_SELECT} WHERE r.job_id < ? AND r.reason <> ? ORDER BY r.job_id DESC LIMIT ?"
    return [_review(row) for row in tx.rows(sql, before or 2**62, Reason.SUPERSEDED.value, limit)]


def needing_a_person(tx: Transaction, limit: int = 100) -> list[Review]:
    sql = f"{_SELECT} WHERE r.needs_a_person = 1 ORDER BY r.job_id DESC LIMIT ?"
    return [_review(row) for row in tx.rows(sql, limit)]


def get(tx: Transaction, review_id: int) -> Review:
    if not (row := tx.row(f"{_SELECT} WHERE r.job_id = ?", review_id)):
        raise NotOpen(f"There is no review {review_id}.")
    return _review(row)


def with_result(tx: Transaction, review: Review) -> Review:
    """The completed review of the same snapshot, or else this one."""
    sql = f"{_SELECT} WHERE repo = ? AND number = ? AND snapshot = ? AND r.state = 'completed'"
    row = tx.row(sql, review.repo, review.number, review.snapshot)
    return _review(row) if row else review


def dismiss(tx: Transaction, review_id: int, operator: str) -> Review:
    return _decide(tx, review_id, "dismiss", operator)


def retry(tx: Transaction, review_id: int, operator: str) -> Review:
    """Gives a new review of the pull request as it is now, which may pay again."""
    old = _decide(tx, review_id, "retry", operator)
    # One that was only to be printed is not posted by its retry either.
    post = json.loads(tx.value("SELECT payload FROM jobs WHERE id = ?", old.id))["post"]
    wake = Wake(old.repo, old.number, Cause.RETRY, operator, again=True, post=post)
    job = wakes.submit(tx, f"retry:{old.id}:{tx.now}", wake)
    return get(tx, job.id if job else old.id)


def _decide(tx: Transaction, review_id: int, action: str, operator: str) -> Review:
    sql = "UPDATE reviews SET needs_a_person = 0 WHERE job_id = ? AND needs_a_person = 1"
    if not tx.changed(sql, review_id):
        raise NotOpen(
            f"Review {review_id} is {get(tx, review_id).state} and needs no decision. '{action}' is"
            " for an unknown, incomplete or failed one that is not yet retried, dismissed or"
            " followed by a completed review."
        )
    decisions.record(tx, f"review {review_id}", action, operator)
    return get(tx, review_id)


def _review(row: Row) -> Review:
    state, reason = row["state"], row["reason"]
    if state == "open":
        state, reason = row["job_state"], row["job_reason"]
        # Ended from outside; or paid for and dropped, with no service up to record that.
        if state != State.RUNNING and (state != State.QUEUED or row["usd"]):
            state = State.UNKNOWN if row["usd"] else State.FAILED
        elif state == State.RUNNING:
            reason = ""  # why it had waited
    report: dict[str, Any] = json.loads(row["report"] or "{}")
    post = json.loads(json.loads(row["address"])["post"]) if row["address"] else {}
    comments = [comment["body"] for comment in post.get("comments", ())]
    return Review(
        id=row["job_id"],
        repo=row["repo"],
        number=row["number"],
        state=State(state),
        reason=reason,
        why=in_words(reason),
        needs_a_person=bool(row["needs_a_person"]),
        base=row["base"],
        head=row["head"],
        snapshot=row["snapshot"],
        link=row["link"],
        coverage=report.get("coverage", ""),
        files_read=report.get("files_read", 0),
        files_total=report.get("files_total", 0),
        unread=report.get("unread", {}),
        limits=report.get("limits", []),
        findings=len(report.get("findings", ())),
        usd=row["usd"] or 0.0,
        post=row["post"] or "",
        created_at=row["created_at"],
        text="\n\n".join([row["reply"], *comments]),
    )
