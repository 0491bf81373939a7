"""One review from the command line, under the service's own ledger, cap, halt and outbox."""

import asyncio
import math
import time
import uuid
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from assistant.core import inbox, worker
from assistant.core.attempt import Fail, Why
from assistant.core.courier import Courier
from assistant.core.inbox import Job
from assistant.core.model import Model
from assistant.core.pump import Pump
from assistant.github.client import GitHub
from assistant.github.sender import Sender
from assistant.review import records, wakes
from assistant.review.handler import Reviewer
from assistant.review.records import Review
from assistant.review.wakes import Cause, Wake
from assistant.settings.review import ReviewerSettings
from assistant.store import Store, Transaction

POST_SECONDS = 120
POLL_SECONDS = 0.05


class _OneJob(worker.Worker):
    """Submits its job and claims it in one commit, so that it takes no other and loses none."""

    def __init__(self, store: Store, handler: Reviewer, wake: Wake) -> None:
        super().__init__(store, handler, concurrency=1)
        self._name = wakes.TERMINAL + uuid.uuid4().hex
        self._asked = wake

    def claim(self, tx: Transaction, limit: int) -> Sequence[Job]:
        tx.lock(self.topic)
        if inbox.count_running(tx, wakes.KIND):
            return []
        wakes.submit(tx, self._name, self._asked)
        job = self.job(tx)
        for other in inbox.unattended(tx, wakes.KIND, since=tx.now):
            # A terminal that was killed left it, and there may be no service to end it.
            if other != job and Wake.of(other).cause == Cause.TERMINAL:
                self._end(tx, other, Why.INTERRUPTED)
        return inbox.claim(tx, wakes.KIND, 1, job.lane) if job else []

    def job(self, tx: Transaction) -> Job | None:
        return inbox.find(tx, f"{wakes.KIND}:{self._name}")

    def has_ended(self, tx: Transaction) -> bool:
        job = self.job(tx)
        return job is not None and not inbox.open_in_lane(tx, job.lane)

    def result(self, tx: Transaction) -> Review:
        job = self.job(tx)
        return records.get(tx, job.id if job else 0)

    def give_up(self, tx: Transaction) -> None:
        if job := self.job(tx):
            self._end(tx, job, Why.STOPPED)

    def _end(self, tx: Transaction, job: Job, reason: Why) -> None:
        if worker.stop(tx, job, reason):
            self._handler.on_failure(tx, job, Fail(reason))


async def review(
    store: Store, github: GitHub, model: Model, settings: ReviewerSettings, wake: Wake
) -> Review:
    """Returns once the review has ended and, if it is to be posted, that has been tried."""
    one = _OneJob(store, Reviewer(github, model, settings, [wake.repo]), wake)
    try:
        await _run(one, until=one.has_ended)
    except asyncio.CancelledError:
        await store.write(one.give_up)
        raise
    found = await store.read(records.with_result, await store.read(one.result))
    if wake.post and found.post:
        courier = Courier(store, Sender(github), concurrency=1)
        await _run(courier, partial(_post_is_settled, job_id=found.id), POST_SECONDS)
    return await store.read(one.result)


def _post_is_settled(tx: Transaction, job_id: int) -> bool:
    """Or its marker has been looked for twice."""
    return not tx.value(
        "SELECT 1 FROM deliveries WHERE job_id = ?"
        " AND (state IN ('ready', 'delivering') OR (state = 'unknown' AND looks < 2))",
        job_id,
    )


async def _run(
    pump: Pump[Any], until: Callable[[Transaction], bool], seconds: float = math.inf
) -> None:
    task, deadline = asyncio.create_task(pump.run()), time.monotonic() + seconds
    try:
        while not (task.done() or time.monotonic() > deadline or await pump.store.read(until)):
            await asyncio.wait([task], timeout=POLL_SECONDS)
        pump.drain()
        await task
    finally:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)
