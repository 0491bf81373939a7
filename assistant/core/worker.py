"""Runs the jobs of one kind, each to exactly one end state."""

import asyncio
import contextlib
import logging
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import partial

from assistant.core import budget, inbox, journal
from assistant.core.attempt import Attempt, Fail, Retry, Wait, Why
from assistant.core.inbox import Job, LeaseLost, State
from assistant.core.logs import current_job
from assistant.core.pump import REVOKED, Pump
from assistant.store import Store, Transaction, Unavailable

log = logging.getLogger(__name__)


class Handler(ABC):
    """What the jobs of one kind do."""

    kind: str
    attempts: int
    seconds: float  # for each attempt, so downtime and waiting use none of it
    at_once: int | None = None  # a limit across all nodes
    lane: str | None = None  # the only one that it works on
    guest_lanes = ""  # a LIKE pattern: those that a command may be working on as `serve` starts

    @abstractmethod
    async def run(self, attempt: Attempt) -> str:
        """Returns the reply, or raises Wait, Retry or Fail. Staged writes commit either way."""

    def on_failure(self, tx: Transaction, job: Job, failure: Fail) -> None:  # noqa: B027
        """Runs in the transaction that ends the job as failed."""

    def on_wait(self, tx: Transaction, job: Job, wait: Wait, total: float) -> None:  # noqa: B027
        """Runs in the transaction that puts the job back; `total` includes the coming wait."""


class Worker(Pump[Job]):
    table = "jobs"

    def __init__(self, store: Store, handler: Handler, concurrency: int) -> None:
        super().__init__(store, inbox.topic(handler.kind), concurrency)
        self._handler = handler

    def claim(self, tx: Transaction, limit: int) -> Sequence[Job]:
        kind, at_once = self._handler.kind, self._handler.at_once
        if at_once is not None:
            tx.lock(self.topic)
            limit = min(limit, max(0, at_once - inbox.count_running(tx, kind)))
        return inbox.claim(tx, kind, limit, self._handler.lane)

    def recover(self, tx: Transaction, before: float) -> None:
        for job_id in inbox.take_back(tx, self._handler.kind, before, self._handler.guest_lanes):
            _abandon_calls(tx, job_id)

    async def handle(self, item: Job) -> None:
        current_job.set(item.id)
        attempt = Attempt(self.store, item, lambda: self.draining)
        with contextlib.suppress(LeaseLost):
            if setback := await self._try(attempt):
                await self._record(attempt, setback)

    async def _try(self, attempt: Attempt) -> Wait | Retry | Fail | None:
        if attempt.job.attempts > self._handler.attempts:
            return Fail(Why.INTERRUPTED)
        try:
            async with asyncio.timeout(self._handler.seconds):
                reply = await self._handler.run(attempt)
            await attempt.commit(lambda tx: inbox.end(tx, attempt.job, State.COMPLETED, "", reply))
        except (Wait, Retry, Fail) as setback:
            return setback
        except TimeoutError:
            return Retry(Why.TIMEOUT)
        except Unavailable:  # met by a read: an attempt's writes wait an outage out
            return Wait(Why.INTERNAL, budget.PATIENCE)
        except LeaseLost:
            raise
        except Exception:
            log.exception("attempt raised")
            return Retry(Why.INTERNAL)
        log.debug("job completed")
        return None

    async def _record(self, attempt: Attempt, setback: Wait | Retry | Fail) -> None:
        outcome = type(setback).__name__.lower()
        log.info("attempt ended", extra={"outcome": outcome, "reason": setback.reason})
        try:
            await attempt.commit(partial(self._set_back, attempt, setback))
        except LeaseLost:
            raise
        except Exception:
            # A job whose own notice can't be written must still end, or it would block its lane.
            log.exception("ending the job raised")
            await attempt.commit(lambda tx: _end_early(tx, attempt.job, State.FAILED, Why.INTERNAL))

    def _set_back(self, attempt: Attempt, setback: Wait | Retry | Fail, tx: Transaction) -> None:
        job = attempt.job
        if isinstance(setback, Wait):
            since = attempt.waiting_since or tx.now
            waited = tx.now - since
            seconds = min(max(1, waited / 2), 60) if setback.seconds is None else setback.seconds
            if waited + seconds <= setback.patience:
                inbox.postpone(tx, job, seconds, setback.reason, since)
                return self._handler.on_wait(tx, job, setback, waited + seconds)
        if isinstance(setback, Retry) and job.attempts < self._handler.attempts:
            _abandon_calls(tx, job.id)
            return inbox.retry(tx, job, setback.reason)
        failure = setback if isinstance(setback, Fail) else Fail(setback.reason)
        _end_early(tx, job, State.FAILED, failure.reason)
        return self._handler.on_failure(tx, job, failure)


def stop(tx: Transaction, job: Job, reason: str = Why.STOPPED) -> bool:
    """Aborts the job from any process. Its worker is fenced out at once, and then cancelled."""
    tx.notify(REVOKED)
    return _end_early(tx, job, State.ABORTED, reason)


def _end_early(tx: Transaction, job: Job, state: State, reason: str) -> bool:
    if ended := inbox.end(tx, job, state, str(reason)):
        _abandon_calls(tx, job.id)
    return ended


def _abandon_calls(tx: Transaction, job_id: int) -> None:
    budget.abandon(tx, job_id)
    journal.abandon(tx, job_id)
