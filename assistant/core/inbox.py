"""The only queue. One job runs in each lane, oldest first; lanes run side by side."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from assistant.core.pump import LEASE_SECONDS, new_lease
from assistant.core.text import clean
from assistant.store import Transaction, marks


class State(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    COMPLETED = "completed"
    FAILED = "failed"
    ABORTED = "aborted"


@dataclass(frozen=True)
class Submission:
    """What is asked for. However often its key is submitted, it makes one job."""

    key: str
    kind: str  # which handler runs it
    lane: str
    text: str = ""  # what was asked, as operators see it
    author: str = ""
    payload: str = "{}"  # the handler's own JSON


@dataclass(frozen=True)
class Job:
    """A submission in the inbox."""

    id: int
    key: str
    kind: str
    lane: str
    text: str
    author: str
    payload: str
    created_at: float
    attempts: int = 0  # the running one included
    waiting_since: float | None = None
    reason: str = ""  # why it was last put back
    lease: str = ""


_COLUMNS = "id, key, kind, lane, text, author, payload, created_at, attempts, waiting_since, reason"


class LeaseLost(Exception):
    """The job was stopped or taken over, so this attempt may write nothing more."""


def topic(kind: str) -> str:
    return f"jobs:{kind}"


def accept(tx: Transaction, submission: Submission, *, delay: float = 0) -> Job | None:
    """Queues a job. None if its key is used up."""
    tx.notify(topic(submission.kind))
    return _insert(tx, submission, State.QUEUED, "", tx.now + delay, None)


def use_up(tx: Transaction, submission: Submission, state: State, reason: str) -> Job | None:
    """Records a job that needs no worker, such as a refusal, so that no retry acts on it again."""
    return _insert(tx, submission, state, reason, tx.now, tx.now)


def _insert(
    tx: Transaction, new: Submission, state: State, reason: str, start: float, end: float | None
) -> Job | None:
    tx.lock(f"lane:{new.lane}")  # so that a lane's ids commit in their order
    given = (new.key, new.kind, new.lane, clean(new.text), new.author, new.payload, tx.now)
    job_id = tx.value(
        "INSERT INTO jobs (key, kind, lane, text, author, payload, created_at,"
        " state, reason, not_before, ended_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
        " ON CONFLICT (key) DO NOTHING RETURNING id",
        *given,
        *(state.value, reason, start, end),
    )
    return Job(job_id, *given) if job_id else None


def find(tx: Transaction, key: str) -> Job | None:
    row = tx.row(f"SELECT {_COLUMNS} FROM jobs WHERE key = ?", key)
    return Job(*row) if row else None


def open_in_lane(tx: Transaction, lane: str) -> list[Job]:
    sql = f"SELECT {_COLUMNS} FROM jobs WHERE lane = ? AND ended_at IS NULL ORDER BY id"
    return [Job(*row) for row in tx.rows(sql, lane)]


def unattended(tx: Transaction, kind: str, since: float) -> list[Job]:
    """Open jobs at the head of their lane, which no worker has had since that time."""
    rows = tx.rows(
        f"SELECT {_COLUMNS} FROM jobs AS j WHERE kind = ? AND ended_at IS NULL"
        " AND CASE state WHEN 'running' THEN lease_until ELSE not_before END < ? AND NOT EXISTS"
        " (SELECT 1 FROM jobs WHERE lane = j.lane AND ended_at IS NULL AND id < j.id)",
        *(kind, since),
    )
    return [Job(*row) for row in rows]


def count_running(tx: Transaction, kind: str) -> int:
    count: int = tx.value("SELECT count(*) FROM jobs WHERE lease IS NOT NULL AND kind = ?", kind)
    return count


def claim(tx: Transaction, kind: str, limit: int, lane: str | None = None) -> list[Job]:
    """Leases due jobs that head their lane. The attempt counts now, so a crash can't loop."""
    in_lane, lanes = (" AND lane = ?", [lane]) if lane else ("", [])
    due = tx.rows(
        "SELECT id FROM jobs AS j"
        " WHERE kind = ? AND ended_at IS NULL AND state = 'queued' AND not_before <= ?"
        " AND NOT EXISTS (SELECT 1 FROM jobs WHERE lane = j.lane AND ended_at IS NULL"
        "   AND (id < j.id OR state = 'running'))"
        f"{in_lane} ORDER BY id LIMIT ? {tx.skip_locked}",
        *(kind, tx.now, *lanes, limit),
    )
    if not due:
        return []
    rows = tx.rows(
        "UPDATE jobs SET state = 'running', attempts = attempts + 1, step = 0, lease = ?,"
        f" lease_until = ? WHERE id IN ({marks(due)}) RETURNING {_COLUMNS}, lease",
        *(new_lease(), tx.now + LEASE_SECONDS),
        *(row[0] for row in due),
    )
    return sorted((Job(*row) for row in rows), key=lambda job: job.id)


def advance(tx: Transaction, job: Job, step: int) -> None:
    """The fence before each of an attempt's writes: still ours, and not written already."""
    sql = "UPDATE jobs SET step = ?, lease_until = ? WHERE id = ? AND lease = ? AND step < ?"
    if not tx.changed(sql, step, tx.now + LEASE_SECONDS, job.id, job.lease, step):
        raise LeaseLost


def last_step(tx: Transaction, job: Job) -> int:
    """The attempt's last step that is on disk. Renews the lease, which also locks the row."""
    sql = "UPDATE jobs SET lease_until = ? WHERE id = ? AND lease = ? RETURNING step"
    step: int | None = tx.value(sql, tx.now + LEASE_SECONDS, job.id, job.lease)
    if step is None:
        raise LeaseLost
    return step


def postpone(tx: Transaction, job: Job, seconds: float, reason: str, since: float) -> None:
    """Puts the job back and returns its attempt."""
    tx.execute(
        "UPDATE jobs SET state = 'queued', lease = NULL, attempts = attempts - 1, not_before = ?,"
        " reason = ?, waiting_since = ? WHERE id = ? AND lease = ?",
        *(tx.now + seconds, reason, since, job.id, job.lease),
    )


def retry(tx: Transaction, job: Job, reason: str) -> None:
    """Puts the job back with its attempt used."""
    tx.execute(
        "UPDATE jobs SET state = 'queued', lease = NULL, reason = ?, waiting_since = NULL"
        " WHERE id = ? AND lease = ?",
        *(reason, job.id, job.lease),
    )


def end(tx: Transaction, job: Job, state: State, reason: str = "", reply: str = "") -> bool:
    """False if the job has its one end state already."""
    return tx.changed(
        "UPDATE jobs SET state = ?, reason = ?, reply = ?, lease = NULL, ended_at = ?"
        " WHERE id = ? AND ended_at IS NULL",
        *(state.value, reason, clean(reply), tx.now, job.id),
    )


def take_back(tx: Transaction, kind: str, before: float, guest_lanes: str = "") -> Sequence[int]:
    """Queues again the jobs whose worker is gone. A guest's lease always runs to its end."""
    rows = tx.rows(
        "UPDATE jobs SET state = 'queued', lease = NULL, reason = 'interrupted'"
        " WHERE lease IS NOT NULL AND kind = ? AND lease_until < ?"
        " AND (lease_until < ? OR lane NOT LIKE ?) RETURNING id",
        *(kind, before, tx.now, guest_lanes),
    )
    return [row[0] for row in rows]


def has_room(tx: Transaction, kind: str, limit: int) -> bool:
    """Whether fewer than `limit` jobs are pending: still open, or with a reply on its way."""
    oldest_open, oldest_unsent, newest = tx.rows(
        "SELECT (SELECT min(id) FROM jobs WHERE kind = ? AND ended_at IS NULL),"
        " (SELECT min(job_id + 0) FROM deliveries WHERE state IN ('ready', 'delivering')),"
        " (SELECT max(id) FROM jobs)",  # `+ 0` keeps the planner off the index of all deliveries
        kind,
    )[0]
    # Pending ids lie in this span, so a long queue under a high limit needs no counting.
    oldest = min(filter(None, (oldest_open, oldest_unsent)), default=None)
    if oldest is None or newest - oldest + 1 < limit:
        return limit > 0
    pending: int = tx.value(
        "SELECT count(*) FROM (SELECT id FROM jobs WHERE kind = ? AND ended_at IS NULL"
        " UNION SELECT j.id FROM deliveries AS d CROSS JOIN jobs AS j WHERE j.id = d.job_id"
        "   AND d.state IN ('ready', 'delivering') AND j.kind = ? AND j.attempts > 0) AS pending",
        *(kind, kind),
    )
    return pending < limit
