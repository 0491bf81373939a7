"""Rows as the service would have left them, and ways to get the service into trouble."""

import uuid

from assistant.core import inbox, outbox
from assistant.core.deliveries import latest
from assistant.core.inbox import Submission
from assistant.core.outbox import State
from assistant.sandbox import until

DAY = 86_400


def question(tx, lane=None, *, state="completed", reason="", delivery="done", age=0, text="Hi?"):
    """A job that took two seconds, with one delivery. Gives the job's id."""
    key = uuid.uuid4().hex
    job = inbox.accept(tx, Submission(key, "test", lane or key, text, "U0ALICE"))
    began = tx.now - age - 2
    tx.execute(
        "UPDATE jobs SET state = ?, reason = ?, attempts = 1, created_at = ?, ended_at = ?"
        " WHERE id = ?",
        *(state, reason, began, None if state == "queued" else began + 2, job.id),
    )
    if delivery:
        outbox.enqueue(tx, job, "test", {}, f"The reply to {text}", "reply")
        tx.execute(
            "UPDATE deliveries SET state = ?, not_before = ?, updated_at = ?, created_at = ?,"
            " reference = 'x', reason = 'timeout', looks = 6 WHERE job_id = ?",
            *(delivery, began if delivery == "ready" else None, began + 2, began + 2, job.id),
        )
    return job.id


def unknown_effect(tx, job_id):
    return tx.value(
        "INSERT INTO effects (job_id, key, name, policy, state, created_at)"
        " VALUES (?, ?, 'page_on_call', 'once', 'unknown', ?) RETURNING id",
        *(job_id, uuid.uuid4().hex, tx.now),
    )


async def column(store, sql, *values):
    return await store.read(lambda tx: [row[0] for row in tx.rows(sql, *values)])


async def all_sent(store):
    """Waits until no job is open and no reply is on its way."""

    def idle(tx):
        return not tx.value(
            "SELECT 1 FROM jobs WHERE ended_at IS NULL UNION ALL"
            " SELECT 1 FROM deliveries WHERE state IN ('ready', 'delivering')"
        )

    await until(lambda: store.read(idle))


async def lose_a_reply(sandbox, store, text="Is anything urgent?", reply="Two are urgent.", age=0):
    """Slack swallows the post. Gives the question and its unknown delivery."""
    sandbox.model.queue(reply)
    sandbox.slack.swallow_next()
    said = await sandbox.mention(text, age=age)

    async def looked_for():
        found = await store.read(latest, State.UNKNOWN, 100)
        return [d for d in found if d.looks and d.address["thread_ts"] == said.thread_ts]

    return said, (await until(looked_for))[0]
