"""Edits and deletions of messages that we may have taken."""

from dataclasses import replace

from assistant.core import inbox, outbox, worker
from assistant.core.inbox import State
from assistant.slack import activity, threads
from assistant.slack.bot import Bot
from assistant.slack.intake import commands
from assistant.slack.intake.admission import LOCK
from assistant.slack.posts import TOMBSTONE, Post
from assistant.store import Transaction

DELETED = "deleted"


def edit(tx: Transaction, bot: Bot, post: Post) -> None:
    """A question that still waits is answered as it reads now. Otherwise the next turn is told."""
    tx.lock(LOCK)
    new = threads.submission(bot, post)
    activity.overhear(tx, new.lane, post.edited_at)
    if (job := inbox.find(tx, new.key)) and job.kind == new.kind:
        before = threads.post_of(job)
        if before.edited_at < post.edited_at:
            now = post.model_copy(update={"called_at": before.called_at})
            tx.execute(
                "UPDATE jobs SET text = ?, payload = ?"
                " WHERE id = ? AND state = 'queued' AND attempts = 0 AND waiting_since IS NULL",
                *(new.text, threads.submission(bot, now).payload, job.id),
            )


def delete(tx: Transaction, bot: Bot, post: Post, *, may_be_coming: bool) -> None:
    """Nothing more is posted for it, and later turns no longer see it."""
    tx.lock(LOCK)
    gone = threads.submission(bot, _blank(post), commands.KIND)
    if job := inbox.find(tx, gone.key):
        worker.stop(tx, job, DELETED)
        outbox.withdraw(tx, job.id, "the question was deleted")
        if job.kind == threads.SLACK:
            blank = threads.submission(bot, _blank(threads.post_of(job))).payload
            tx.execute("UPDATE jobs SET payload = ? WHERE id = ?", blank, job.id)
    elif may_be_coming:  # the deletion has overtaken the message, or a retry of it
        inbox.use_up(tx, replace(gone, author=""), State.ABORTED, DELETED)


def _blank(post: Post) -> Post:
    return post.model_copy(update={"subtype": TOMBSTONE, "text": "", "files": (), "quotes": ()})
