"""The world has moved on since a backup: what was unfinished then may have been finished since."""

from dataclasses import dataclass

from assistant.core import budget, decisions, inbox, journal
from assistant.core.inbox import Job, State
from assistant.operate.questions import RESTORED, REVIEW
from assistant.slack import notices, replies
from assistant.slack.bot import Bot
from assistant.slack.threads import SLACK, Thread
from assistant.store import Transaction, facts

STANDS_IN = "stands_in"  # the reason of a notice that takes the place of an answer we don't have


@dataclass(frozen=True)
class Settled:
    jobs: int
    deliveries: int


def settle(tx: Transaction, operator: str) -> Settled:
    """Leaves nothing that would be paid for, run or sent by itself."""
    deliveries = _doubt_unsent(tx, RESTORED)
    # Reviews stay: one that has begun to pay becomes unknown at the start, and any other looks
    # for its marker before it pays.
    keys = tx.rows("SELECT key FROM jobs WHERE ended_at IS NULL AND kind <> ?", REVIEW)
    for job in filter(None, [inbox.find(tx, key) for (key,) in keys]):
        inbox.end(tx, job, State.FAILED, RESTORED)
        budget.abandon(tx, job.id, RESTORED)
        journal.abandon(tx, job.id)
        if job.kind == SLACK:
            _queue_notice(tx, job)
    _doubt_unsent(tx, STANDS_IN)
    tx.execute(
        "UPDATE deliveries SET evidence = '', looks = 0, lease = NULL, not_before = ?"
        " WHERE state = 'unknown'",
        tx.now,
    )
    tx.execute("UPDATE duties SET lease = NULL, not_before = 0")
    facts.put(tx, facts.RESTORED_AT, str(tx.now))
    decisions.record(tx, "database", "restore", operator)
    return Settled(len(keys), deliveries)


def _doubt_unsent(tx: Transaction, reason: str) -> int:
    return tx.execute(
        "UPDATE deliveries SET state = 'unknown', reason = ?, updated_at = ?"
        " WHERE state IN ('ready', 'delivering')",
        *(reason, tx.now),
    )


def _queue_notice(tx: Transaction, job: Job) -> None:
    """It has the marker that the answer had. If that is not found, a person may send it."""
    thread = Thread.from_lane(job.lane)
    bot = Bot(thread.team, thread.bot, user="", site="https://slack.com/")
    replies.tell(tx, bot, job, notices.refusal(RESTORED, notices.language_of(job.text), None))
