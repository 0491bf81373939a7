"""A snapshot is paid for once, and the ledger of calls says whether it may have been.

So it is used up in the very commit that reserves the first call, and free again if that call
provably was not billed.
"""

from dataclasses import astuple, dataclass

from assistant.core import budget
from assistant.core.inbox import Job
from assistant.core.text import digest
from assistant.github.pulls import Pull
from assistant.review.reasons import Reason
from assistant.review.records import State
from assistant.store import Transaction


@dataclass(frozen=True)
class Snapshot:
    repo: str
    number: int
    base: str
    head: str
    policy: str  # a fingerprint of the instructions, the model and the excluded paths

    @property
    def key(self) -> str:
        return digest(*astuple(self))[:32]


def pin(tx: Transaction, job: Job, snapshot: Snapshot, pull: Pull) -> None:
    tx.execute(
        "UPDATE reviews SET snapshot = ?, base = ?, head = ?, policy = ?, branch = ?, link = ?"
        " WHERE job_id = ?",
        *(snapshot.key, snapshot.base, snapshot.head, snapshot.policy),
        *(pull.base.ref, pull.html_url, job.id),
    )


def used_up(tx: Transaction, snapshot: Snapshot, *, again: bool) -> Reason | None:
    tries = tx.rows(
        "SELECT job_id, state FROM reviews WHERE repo = ? AND number = ? AND snapshot = ?",
        *(snapshot.repo, snapshot.number, snapshot.key),
    )
    if any(state == State.COMPLETED for _, state in tries):
        return Reason.REVIEWED
    spent = tx.value("SELECT 1 FROM spent_snapshots WHERE snapshot = ?", snapshot.key)
    if not again and (spent or any(budget.chosen_model(tx, job_id) for job_id, _ in tries)):
        return Reason.SPENT
    return None


def has_seen(tx: Transaction, repo: str, pull: Pull) -> bool:
    """Whether a job has dealt with this head on this base branch, or is about to."""
    return bool(
        tx.value(
            "SELECT 1 FROM reviews AS r JOIN jobs AS j ON j.id = r.job_id"
            " WHERE repo = ? AND number = ? AND j.author = ''"
            " AND (j.state = 'queued' OR (j.state = 'running' AND head = '')"
            "   OR (head = ? AND branch = ? AND r.reason NOT IN (?, ?)))",
            *(repo, pull.number, pull.head.sha, pull.base.ref),
            *(Reason.DRAFT.value, Reason.CLOSED.value),
        )
    )


def keep_spent(tx: Transaction, job: Job) -> None:
    """Retention removes the ledger's old calls, and this stays."""
    if budget.chosen_model(tx, job.id):
        tx.execute(
            "INSERT INTO spent_snapshots (snapshot) SELECT snapshot FROM reviews WHERE job_id = ?"
            " ON CONFLICT (snapshot) DO NOTHING",
            job.id,
        )
