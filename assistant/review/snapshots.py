"""A snapshot is paid for once, and the ledger of calls says whether it may have been.

So it is used up in the very commit that reserves the first call, and free again if that call
provably was not billed.
"""

import contextlib
import json
from collections.abc import Mapping
from dataclasses import astuple, dataclass

from assistant.core import budget, deliveries, outbox
from assistant.core.decisions import NotOpen
from assistant.core.inbox import Job
from assistant.core.text import digest
from assistant.github.posts import DESTINATION
from assistant.github.pulls import Pull
from assistant.review.reasons import Reason
from assistant.review.records import State
from assistant.review.report import Report
from assistant.review.wakes import Cause, Wake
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


def post_if_unsent(tx: Transaction, job: Job, snapshot: Snapshot) -> None:
    """Posts a result that was only printed, or withheld, so that nobody pays for it again."""
    row = tx.row(
        "SELECT r.job_id, r.address, j.reply FROM reviews AS r JOIN jobs AS j ON j.id = r.job_id"
        " WHERE repo = ? AND number = ? AND snapshot = ? AND r.state = 'completed'",
        *(snapshot.repo, snapshot.number, snapshot.key),
    )
    sent = (
        "SELECT 1 FROM reviews AS r JOIN deliveries AS d ON d.job_id = r.job_id"
        " WHERE repo = ? AND number = ? AND snapshot = ? AND r.state <> 'incomplete'"
        " AND (d.state NOT IN ('withheld', 'dismissed') OR d.tries > 0)"
    )
    if row and not tx.value(sent, snapshot.repo, snapshot.number, snapshot.key):
        queue_post(tx, job, json.loads(row["address"]), row["reply"])


def queue_post(tx: Transaction, job: Job, address: Mapping[str, str], body: str) -> None:
    outbox.enqueue(tx, job, DESTINATION, address, body, "review")


def last_posted(tx: Transaction, snapshot: Snapshot) -> Report | None:
    """The newest completed review under the same base and policy that its readers have seen."""
    report = tx.value(
        "SELECT report FROM reviews AS r"
        " WHERE repo = ? AND number = ? AND base = ? AND policy = ? AND state = 'completed'"
        " AND EXISTS (SELECT 1 FROM reviews AS s JOIN deliveries AS d ON d.job_id = s.job_id"
        "   WHERE s.repo = r.repo AND s.number = r.number AND s.snapshot = r.snapshot"
        "   AND s.state <> 'incomplete' AND d.state = 'done')"
        " ORDER BY job_id DESC LIMIT 1",
        *(snapshot.repo, snapshot.number, snapshot.base, snapshot.policy),
    )
    return Report.from_json(report) if report else None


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


def record(
    tx: Transaction,
    job: Job,
    state: State,
    reason: str,
    report: Report | None = None,
    address: Mapping[str, str] | None = None,
) -> None:
    seen_already = state is State.FAILED and Wake.of(job).cause == Cause.TERMINAL
    needs_a_person = state in (State.INCOMPLETE, State.UNKNOWN, State.FAILED) and not seen_already
    repo, number, key = tx.rows(
        "UPDATE reviews SET state = ?, reason = ?, needs_a_person = ?, report = ?, address = ?"
        " WHERE job_id = ? RETURNING repo, number, snapshot",
        *(state.value, str(reason), int(needs_a_person)),
        *(report and report.to_json(), address and json.dumps(address), job.id),
    )[0]
    if budget.chosen_model(tx, job.id):
        sql = "INSERT INTO spent_snapshots (snapshot) VALUES (?) ON CONFLICT (snapshot) DO NOTHING"
        tx.execute(sql, key)
    if state is State.COMPLETED:
        _make_up_for_earlier(tx, job, repo, number)


def _make_up_for_earlier(tx: Transaction, job: Job, repo: str, number: int) -> None:
    """Nobody needs to decide on older reviews that gave nothing, or that a push overtook."""
    earlier = "SELECT job_id FROM reviews WHERE repo = ? AND number = ? AND job_id < ?"
    tx.execute(
        f"UPDATE reviews SET needs_a_person = 0 WHERE job_id IN ({earlier}) AND needs_a_person = 1",
        *(repo, number, job.id),
    )
    withheld = f"SELECT id FROM deliveries WHERE job_id IN ({earlier}) AND state = 'withheld'"
    for (delivery_id,) in tx.rows(withheld, repo, number, job.id):
        with contextlib.suppress(NotOpen):  # an operator was first
            deliveries.dismiss(tx, delivery_id, f"review {job.id}")


def last_finding_id(tx: Transaction, snapshot: Snapshot) -> int:
    report = tx.value(
        "SELECT report FROM reviews WHERE repo = ? AND number = ? AND state = 'completed'"
        " ORDER BY job_id DESC LIMIT 1",
        *(snapshot.repo, snapshot.number),
    )
    return Report.from_json(report).last_id if report else 0
