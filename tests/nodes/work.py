"""The least that a worker and a courier need, with a record of what they did."""

import asyncio

from assistant.core import budget, inbox, outbox
from assistant.core.effects import Done
from assistant.core.inbox import State, Submission
from assistant.core.worker import Handler

KIND = "test"


def submit(tx, key, lane=None):
    return inbox.accept(tx, Submission(key, KIND, lane or key))


def reply(tx, key):
    job = inbox.use_up(tx, Submission(key, KIND, key), State.COMPLETED, "")
    outbox.enqueue(tx, job, Posts.name, {}, key, "reply")


async def table(store, sql):
    return [tuple(row) for row in await store.read(lambda tx: tx.rows(sql))]


async def all_ended(store):
    return not await table(store, "SELECT id FROM jobs WHERE ended_at IS NULL")


class Pays(Handler):
    """Pays for one call, which lasts while `answering` is clear."""

    kind, attempts, seconds = KIND, 1, 60

    def __init__(self):
        self.calls = []
        self.running = self.most_at_once = 0
        self.answering = asyncio.Event()
        self.answering.set()

    async def run(self, attempt):
        job = attempt.job
        held = await attempt.commit(lambda tx: budget.reserve(tx, job, "model", 1, 9, ()))
        self.calls.append(job.key)
        self.running += 1
        self.most_at_once = max(self.most_at_once, self.running)
        try:
            await asyncio.sleep(0.002)
            await self.answering.wait()
        finally:
            self.running -= 1
        attempt.stage(lambda tx: budget.bill(tx, held, budget.Usage(), 0.5))
        return "answer"


class Posts:
    """A destination whose posts last while `answering` is clear."""

    name = "posts"

    def __init__(self):
        self.sent = []
        self.answering = asyncio.Event()
        self.answering.set()

    async def may_send(self, delivery):
        return Done(None)

    async def send(self, delivery):
        self.sent.append(delivery.text)
        await self.answering.wait()
        return Done("posted")

    async def find(self, delivery):
        return Done(None)
