"""One try at a job, and the ways in which it can stop short of an answer."""

import asyncio
import time
from collections.abc import Callable
from enum import StrEnum
from typing import overload

from assistant.core import inbox
from assistant.core.inbox import Job
from assistant.store import Store, Transaction

type Write = Callable[[Transaction], object]


class Why(StrEnum):
    """Why the runtime ended a job without an answer. Handlers may add reasons of their own."""

    INTERRUPTED = "interrupted"  # crashes used up the attempts
    TIMEOUT = "timeout"
    INTERNAL = "internal_error"
    MODEL_LOST = "model_lost"  # a call that may have been billed gave no result
    MODEL_BUSY = "model_busy"
    MODEL_REJECTED = "model_rejected"
    MODEL_DECLINED = "model_declined"
    EMPTY_ANSWER = "empty_answer"
    UNUSABLE_ANSWER = "unusable_answer"
    TOO_LONG = "too_long"
    TURN_LIMIT = "turn_limit"
    JOB_BUDGET = "job_budget"
    DAILY_BUDGET = "daily_budget"
    BILLING_HALT = "billing_halt"
    SHUTDOWN = "shutdown"
    STOPPED = "stopped"


class Fail(Exception):
    """Ends the job as failed. `room_at` says when asking again can help."""

    def __init__(self, reason: str, room_at: float | None = None) -> None:
        super().__init__(reason)
        self.reason = str(reason)
        self.room_at = room_at


class Retry(Exception):
    """Uses up this attempt. So does any unexpected exception."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = str(reason)


class Wait(Exception):
    """Puts the job back at no cost. It fails once it has waited `patience` seconds in a row."""

    def __init__(self, reason: str, patience: float, seconds: float | None = None) -> None:
        super().__init__(reason)
        self.reason = str(reason)
        self.patience = patience
        self.seconds = seconds  # None: longer each time


class Attempt:
    """Everything a running job writes goes through here, behind the fence of its lease."""

    def __init__(self, store: Store, job: Job, draining: Callable[[], bool]) -> None:
        self.store = store
        self.job = job
        self.draining = draining  # whether the process is shutting down
        # The time between a shutdown and the next start is no part of any wait.
        self.waiting_since = None if job.reason == Why.SHUTDOWN else job.waiting_since
        self._began = time.monotonic()
        self._step = 0
        self._turn = asyncio.Lock()
        self._staged: list[Write] = []
        self._unsure: dict[int, list[Write]] = {}  # by step: staged, and not known to be on disk

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began

    def stage(self, write: Write) -> None:
        """Adds a write to the next commit: a result rides with the next intent, or with the end."""
        self._staged.append(write)

    @overload
    async def commit(self) -> None: ...
    @overload
    async def commit[T](self, work: Callable[[Transaction], T]) -> T: ...
    async def commit(self, work: Write = lambda tx: None) -> object:
        """Commits what is staged, then `work`. Waits out an outage, to keep what was paid for.

        If a deadline cancels the wait, the next commit takes the staged writes along.
        """
        async with self._turn:
            step = self._step = self._step + 1
            unsure = self._unsure = {**self._unsure, step: self._staged}
            self._staged = []
            results: list[object] = []

            def fenced(tx: Transaction) -> object:
                in_doubt = results or len(unsure) > 1
                reached = inbox.last_step(tx, self.job) if in_doubt else step - 1
                if reached == step:
                    return results[-1]  # that run did commit, and only the answer was lost
                inbox.advance(tx, self.job, step)
                for number, writes in unsure.items():
                    for write in writes if number > reached else ():
                        write(tx)
                results.append(work(tx))
                return results[-1]

            try:
                result = await self.store.insist(fenced)
            except Exception:
                self._unsure = {}  # a write that raises would fail every later commit too
                raise
            self._unsure = {}
            return result
