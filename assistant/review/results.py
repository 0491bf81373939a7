"""How a review's end is recorded, and how its result gets to the outbox."""

import contextlib
import json
from collections.abc import Mapping
from typing import cast

from assistant.core import deliveries, inbox, outbox
from assistant.core.decisions import NotOpen
from assistant.core.inbox import Job
from assistant.github.posts import DESTINATION, Post
from assistant.review import snapshots
from assistant.review.reasons import Reason
from assistant.review.records import State
from assistant.review.report import Report
from assistant.review.snapshots import Snapshot
from assistant.review.wakes import Cause, Wake
from assistant.store import Transaction


def record(tx: Transaction, job: Job, state: State, reason: str) -> None:
    seen_already = state is State.FAILED and Wake.of(job).cause == Cause.TERMINAL
    needs_a_person = state in (State.INCOMPLETE, State.UNKNOWN, State.FAILED) and not seen_already
    tx.execute(
        "UPDATE reviews SET state = ?, reason = ?, needs_a_person = ? WHERE job_id = ?",
        *(state.value, str(reason), int(needs_a_person), job.id),
    )
    snapshots.keep_spent(tx, job)


def publish(tx: Transaction, job: Job, report: Report, post: Post, body: str) -> None:
    states = {"": State.COMPLETED, Reason.NOTHING_TO_READ: State.SKIPPED}
    state, wake = states.get(report.failure, State.INCOMPLETE), Wake.of(job)
    record(tx, job, state, report.failure)
    tx.execute(
        "UPDATE reviews SET report = ?, address = ? WHERE job_id = ?",
        *(report.to_json(), json.dumps(post.address), job.id),
    )
    if state is State.COMPLETED:
        _make_up_for_earlier(tx, job, wake)
    # That a push of lock files had nothing to read is worth a post only to one who asked.
    if wake.post and (state is not State.SKIPPED or wake.cause != Cause.PUSH):
        _queue(tx, job, post.address, body, asked_by=job)


def post_if_unsent(tx: Transaction, job: Job, snapshot: Snapshot) -> None:
    """Posts a result that provably never arrived, so that nobody pays for it again."""
    paid = tx.row(
        "SELECT j.id, j.key, j.reply, r.address FROM reviews AS r JOIN jobs AS j ON j.id = r.job_id"
        " WHERE repo = ? AND number = ? AND snapshot = ? AND r.state = 'completed'",
        *(snapshot.repo, snapshot.number, snapshot.key),
    )
    if not paid:
        return
    sql = "SELECT id, state, tries FROM deliveries WHERE job_id = ? ORDER BY id DESC LIMIT 1"
    last = tx.row(sql, paid["id"])
    if last and last["state"] in (outbox.State.WITHHELD, outbox.State.FAILED):
        if not _dismiss(tx, last["id"], job):
            return
    elif last and (last["state"] != outbox.State.DISMISSED or last["tries"]):
        return
    owner = cast(Job, inbox.find(tx, paid["key"]))
    _queue(tx, owner, json.loads(paid["address"]), paid["reply"], asked_by=job)


def last_posted(tx: Transaction, snapshot: Snapshot) -> Report | None:
    """The newest completed review under the same base and policy that its readers have seen."""
    report = tx.value(
        "SELECT report FROM reviews AS r"
        " WHERE repo = ? AND number = ? AND base = ? AND policy = ? AND state = 'completed'"
        " AND EXISTS (SELECT 1 FROM deliveries WHERE job_id = r.job_id AND state = 'done')"
        " ORDER BY job_id DESC LIMIT 1",
        *(snapshot.repo, snapshot.number, snapshot.base, snapshot.policy),
    )
    return Report.from_json(report) if report else None


def last_finding_id(tx: Transaction, snapshot: Snapshot) -> int:
    report = tx.value(
        "SELECT report FROM reviews WHERE repo = ? AND number = ? AND state = 'completed'"
        " ORDER BY job_id DESC LIMIT 1",
        *(snapshot.repo, snapshot.number),
    )
    return Report.from_json(report).last_id if report else 0


def _queue(tx: Transaction, job: Job, address: Mapping[str, str], body: str, asked_by: Job) -> None:
    outbox.enqueue(tx, job, DESTINATION, address, body, part=asked_by.key)


def _make_up_for_earlier(tx: Transaction, job: Job, wake: Wake) -> None:
    """Nobody needs to decide on older reviews that gave nothing, or that a push overtook."""
    earlier = "SELECT job_id FROM reviews WHERE repo = ? AND number = ? AND job_id < ?"
    tx.execute(
        f"UPDATE reviews SET needs_a_person = 0 WHERE job_id IN ({earlier}) AND needs_a_person = 1",
        *(wake.repo, wake.number, job.id),
    )
    withheld = f"SELECT id FROM deliveries WHERE job_id IN ({earlier}) AND state = 'withheld'"
    for (delivery_id,) in tx.rows(withheld, wake.repo, wake.number, job.id):
        _dismiss(tx, delivery_id, job)


def _dismiss(tx: Transaction, delivery_id: int, job: Job) -> bool:
    """False if an operator was first."""
    with contextlib.suppress(NotOpen):
        deliveries.dismiss(tx, delivery_id, f"review {job.id}")
        return True
    return False
